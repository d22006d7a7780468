"""The earlier bytes of edited files: one ZIP a change under `.curate/history/`."""

import glob
import hashlib
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec

from curate.core.errors import CurateError
from curate.core.files import check_version, replacing

VERSION = 1
FOLDER = ".curate/history"
_MANIFEST = "change.json"


class Entry(msgspec.Struct):
    """One change. Each file that existed before it is in the ZIP, under `before/`."""

    what: str
    time: str
    files: dict[str, str | None]
    """Relative path -> digest of what the change left there; None where it removed the file."""
    version: int = VERSION


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def entries(root: Path) -> list[Path]:
    """The changes, oldest first."""
    return [root / FOLDER / name for name in sorted(_names(root))]


def _names(root: Path) -> list[str]:
    return glob.glob("[0-9]" * 8 + ".zip", root_dir=root / FOLDER)  # noqa: PTH207 - a review makes thousands


def next_path(root: Path) -> Path:
    return root / FOLDER / f"{int(max(_names(root), default='0.zip').removesuffix('.zip')) + 1:08}.zip"


def write_entry(path: Path, entry: Entry, before: Mapping[str, bytes]) -> None:
    """Returns once the entry is safely on disk."""
    with replacing(path) as temporary, temporary.open("wb") as file:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(_MANIFEST, msgspec.json.encode(entry))
            for name, data in before.items():
                archive.writestr(f"before/{name}", data)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, KeyError, EOFError, msgspec.DecodeError) as error:
        help = "restore it from a backup, or delete it to give up undoing that change"
        raise CurateError(f"the record of a change is damaged: {error}", help, path) from None


def read_entry(path: Path) -> tuple[Entry, dict[str, bytes]]:
    """The change, and the earlier bytes of each of its files that existed."""
    with _damage(path), zipfile.ZipFile(path) as archive:
        entry = msgspec.json.decode(archive.read(_MANIFEST), type=Entry)
        check_version(entry.version, VERSION, path)
        if outside := [name for name in entry.files if ".." in Path(name).parts or Path(name).anchor]:
            raise KeyError(outside[0])
        kept = set(archive.namelist())
        return entry, {
            name: archive.read(f"before/{name}") for name in entry.files if f"before/{name}" in kept
        }

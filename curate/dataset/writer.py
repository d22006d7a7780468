"""The one writer of annotations, settings and split lists.

A change runs under the dataset's lock. It checks that each file is as it was read, keeps the earlier bytes,
and only then replaces each file by a rename. A kill at any point leaves every file whole, old or new.
"""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from curate.core.errors import ChangedOnDiskError, CurateError
from curate.core.files import replacing, write_atomic
from curate.core.progress import Progress, silent, track
from curate.dataset import history
from curate.formats.voc_document import VocDocument

UNDONE = ".curate/undone"
# Waiting for the disk after each of thousands of files takes minutes, and their earlier bytes are safe.
_MOST_SYNCED_FILES = 50


@contextmanager
def lock(root: Path, name: str = "write", wait_seconds: float = 60) -> Iterator[None]:
    """Hold a lock that other commands on this dataset respect. The system frees it if the process dies."""
    from filelock import FileLock, Timeout

    (root / ".curate").mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(root.absolute() / ".curate" / f"{name}.lock", is_singleton=True).acquire(wait_seconds)
    except Timeout:
        doing = "writing to" if name == "write" else f"running `{name}` on"
        raise CurateError(
            f"another command is {doing} this dataset", "try again once it ends", root
        ) from None
    with held:
        yield


def current_bytes(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


class Change:
    """Edits that `curate undo` takes back together. Nothing is written until `commit`."""

    def __init__(self, root: Path, what: str) -> None:
        self._root = root
        self._what = what
        self._before: dict[str, bytes | None] = {}
        self._after: dict[str, bytes | None] = {}
        self._copies: dict[str, tuple[Path, str]] = {}

    @property
    def files(self) -> list[str]:
        """Relative paths of the files that change."""
        return [*self._copies, *self._after]

    def save(self, document: VocDocument) -> None:
        """Write a document's edits. Without any, nothing is written."""
        name = document.path.relative_to(self._root).as_posix()
        self.write(name, document.to_bytes(), document.original)

    def write(self, name: str, data: bytes | None, expected: bytes | None) -> None:
        """Replace the file at the relative path `name`, which holds `expected`. None stands for no file."""
        if data != expected:
            self._before.setdefault(name, expected)
            self._after[name] = data

    def replace(self, name: str, data: bytes | None) -> None:
        """Like `write`, for a file that is made anew from the dataset, whatever it holds."""
        self.write(name, data, current_bytes(self._root / name))

    def copy(self, source: Path, name: str, digest: str) -> None:
        """Bring in a new picture, whose `history.digest` is given."""
        self._copies[name] = (source, digest)

    def commit(self, progress: Progress = silent) -> None:
        if not self.files:
            return
        with lock(self._root):
            for name, expected in (dict.fromkeys(self._copies) | self._before).items():
                self._check(name, expected)
            files = {name: digest for name, (_, digest) in self._copies.items()} | {
                name: None if data is None else history.digest(data) for name, data in self._after.items()
            }
            entry = history.Entry(self._what, time.strftime("%Y-%m-%dT%H:%M:%S%z"), files)
            before = {name: data for name, data in self._before.items() if data is not None}
            history.write_entry(history.next_path(self._root), entry, before)
            for name in track(self.files, "Writing", progress):
                if name in self._copies:
                    with replacing(self._root / name) as temporary:
                        shutil.copyfile(self._copies[name][0], temporary)
                else:
                    if name in before:  # a long change gives another program time to save
                        self._check(name, before[name])
                    _put(self._root / name, self._after[name], durable=len(files) <= _MOST_SYNCED_FILES)

    def _check(self, name: str, expected: bytes | None) -> None:
        if current_bytes(self._root / name) != expected:
            message = "another program changed it after it was read, so it was left as it is"
            raise ChangedOnDiskError(message, "run the command again", self._root / name)


def _put(path: Path, data: bytes | None, *, durable: bool) -> None:
    if data is None:
        path.unlink(missing_ok=True)
    elif path.is_file() and not path.is_symlink():
        mode = path.stat().st_mode
        write_atomic(path, data, durable=durable)
        path.chmod(mode)
    else:
        write_atomic(path, data, durable=durable)


def undo_last(root: Path, *, force: bool = False, progress: Progress = silent) -> history.Entry:
    """Restore the bytes from before the last change. What they displace is moved to `.curate/undone/`.

    Refuses, unless forced, if another program has changed one of the files since.
    """
    if not history.entries(root):
        raise CurateError("there is no change to undo", "only changes made by curate can be undone", root)
    with lock(root):
        path = history.entries(root)[-1]
        entry, before = history.read_entry(path)
        # A file still as it was before belongs to a change, or an undo, that was cut short.
        pending = []
        for name, left in track(entry.files.items(), "Comparing", progress):
            now = current_bytes(root / name)
            if now == before.get(name):
                continue
            if now is not None and history.digest(now) != left and not force:
                message = f"it was edited after `{entry.what}`, and undoing would lose that edit"
                raise ChangedOnDiskError(message, f"`--force` moves the edit to {UNDONE}/", root / name)
            pending.append(name)
        kept = root / UNDONE / f"{path.stem}-{time.time_ns()}"
        for name in track(pending, "Restoring", progress):
            if (root / name).exists():
                (kept / name).parent.mkdir(parents=True, exist_ok=True)
                (shutil.copyfile if name in before else shutil.move)(root / name, kept / name)
            _put(root / name, before.get(name), durable=len(pending) <= _MOST_SYNCED_FILES)
        path.unlink()
    return entry

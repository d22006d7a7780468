"""Reading with a limit, writing without half-written files, and versioned JSON."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from curate.core import limits
from curate.core.errors import CurateError, NewerVersionError

_T = TypeVar("_T")


def read_bytes(path: str | Path, limit: int) -> bytes:
    """The file's bytes. Raises CurateError if it cannot be read or is longer than `limit`."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - a Path costs more than a small read
            size = os.fstat(file.fileno()).st_size
            if size > limit:
                message = f"the file has {size / 2**20:,.1f} MB, and the limit is {limit / 2**20:,.0f} MB"
                raise CurateError(message, "check that it is the right file, or split it", path)
            return file.readall()
    except OSError as error:
        raise CurateError(
            f"cannot read it: {error.strerror}", "check the path and its rights", path
        ) from None


def read_text(path: Path, limit: int = limits.TEXT_BYTES, encoding: str | None = None) -> str:
    """The text of a file in `encoding`; by default UTF-8, with or without a byte order mark."""
    try:
        text = read_bytes(path, limit).decode(encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise CurateError(f"the text is not {encoding or 'UTF-8'}", "save the file as UTF-8", path)
    return text


def decode_json(text: str, kind: type[_T], name: str, help: str, path: Path) -> _T:
    """Another tool's JSON `text`, in which numbers may be strings. `name` is its format's, for the error."""
    try:
        return msgspec.json.decode(text, type=kind, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        place = re.search(r"\(byte (\d+)\)", str(error))
        there = f", at {text.encode()[int(place[1]) :][:20].decode(errors='ignore')!r}" if place else ""
        raise CurateError(f"it is not {name} JSON: {error}{there}", help, path) from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden temporary path that becomes `path` if the block ends well, and is removed if not."""
    temporary = path.with_name(f".{os.urandom(6).hex()}.tmp{path.suffix}")
    try:
        if not os.path.isdir(os.path.dirname(path)):  # noqa: PTH112, PTH120 - this runs for every file written
            path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        os.replace(temporary, path)  # noqa: PTH105
    except BaseException as error:
        with suppress(OSError):
            temporary.unlink()
        if isinstance(error, OSError) and error.filename in (None, str(temporary)):
            error.filename = str(path)
        raise


def write_atomic(path: Path, data: bytes | memoryview, *, durable: bool = False) -> None:
    """Write all of `data` or nothing. With `durable`, also across a power cut, at some cost in time."""
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.write(data)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def check_version(found: object, supported: int, path: str | Path) -> None:
    """Refuse a stored file that a later release wrote."""
    if isinstance(found, int) and found > supported:
        message = f"it has format version {found}, and this curate reads up to {supported}"
        raise NewerVersionError(message, "upgrade curate", path)


class _Versioned(msgspec.Struct):
    version: int


def read_stored(
    path: Path, kind: type[_T], *, version: int = 1, help: str = "restore it from a backup"
) -> _T:
    """Read JSON that `write_stored` wrote. `help` is the remedy if the file is damaged."""
    data = read_bytes(path, limits.TEXT_BYTES)
    try:
        check_version(msgspec.json.decode(data, type=_Versioned).version, version, path)
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise CurateError(f"the file is damaged: {error}", help, path) from None


def encode_stored(value: msgspec.Struct) -> bytes:
    """A struct that has a `version` field, as indented JSON."""
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"


def write_stored(path: Path, value: msgspec.Struct, *, durable: bool = False) -> None:
    write_atomic(path, encode_stored(value), durable=durable)

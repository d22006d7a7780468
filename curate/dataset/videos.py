"""`Videos/NAME.json`: where each frame came from."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from curate.core.errors import CurateError
from curate.core.files import read_stored, write_stored
from curate.core.spelling import choose_from

FOLDER = "Videos"
_NAME_BYTES = 100


class VideoFrame(msgspec.Struct):
    id: str
    time_seconds: float
    estimated: bool = False
    """The video does not state this time."""
    number: int | None = None
    """Its place among all the video's frames, from 0."""


class Sampling(msgspec.Struct):
    """The settings of one run of `curate sample`."""

    every_seconds: float | None
    count: int | None
    keyframes: bool
    spans_seconds: list[tuple[float, float | None]]
    """The time that was not cut out. None is the video's end."""
    drop: list[str]


class VideoRecord(msgspec.Struct):
    """One video. Frames that were cut elsewhere have a record with a name and times alone."""

    name: str
    """Unique in the dataset, and the stem of the record's file."""
    frames: list[VideoFrame]
    digest: str | None = None
    path: str | None = None
    """Where the video was last seen."""
    relative_path: str | None = None
    """The same from the dataset's folder, for when the two move together."""
    size_bytes: int | None = None
    duration_seconds: float | None = None
    frame_count: int | None = None
    """Of the whole video."""
    settings: list[Sampling] = []
    dropped: dict[int, str] = {}
    """Why frames were left out, by number: blank, blurred or duplicate."""
    withdrawn: bool = False
    version: int = 1


class Origin(NamedTuple):
    video: str
    time_seconds: float


def record_path(root: Path, name: str) -> Path:
    return root / FOLDER / f"{name}.json"


def read_videos(root: Path) -> list[VideoRecord]:
    """The records of the videos that have not been withdrawn, by name."""
    return [record for record in _read_records(root) if not record.withdrawn]


def _read_records(root: Path) -> list[VideoRecord]:
    paths = sorted(path for path in (root / FOLDER).glob("*.json") if not path.name.startswith("."))
    return [read_stored(path, VideoRecord) for path in paths]


def frame_origins(root: Path) -> dict[str, Origin]:
    """The video and time of each frame that has them, by frame id."""
    return {f.id: Origin(video.name, f.time_seconds) for video in read_videos(root) for f in video.frames}


def write_video(root: Path, record: VideoRecord) -> None:
    write_stored(record_path(root, record.name), record)


def withdraw_video(root: Path, name: str) -> None:
    """Leave of a video's record only what `sample` needs to pass the video over."""
    digest = read_stored(record_path(root, name), VideoRecord).digest
    if digest is None:
        record_path(root, name).unlink()
    else:
        write_video(root, VideoRecord(name, [], digest, withdrawn=True))


def find_source(root: Path, record: VideoRecord) -> Path:
    """The video that a record was made from. Raises CurateError if it has moved or changed in size."""
    if found := _present_source(root, record):
        return found
    message = f'the video "{record.name}" is ' + (
        f"no longer at {record.path}" if record.path else "not known"
    )
    raise CurateError(
        message, "run `curate sample` on the video where it is now", record_path(root, record.name)
    )


def _present_source(root: Path, record: VideoRecord) -> Path | None:
    for place in filter(None, [record.path, record.relative_path]):
        with suppress(OSError):
            if (root / place).stat().st_size == record.size_bytes:
                return root / place
    return None


def frame_id(video: str, number: int) -> str:
    return f"{video}_{number:06d}"


def printable(path: str | Path) -> str:
    """A path as text that JSON can hold, also where its bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="replace")


class Catalogue:
    """Tells videos that a dataset knows from new ones, and gives those a name that nothing there has."""

    def __init__(self, root: Path, frame_ids: Iterable[str]) -> None:
        self._root = root
        self._records = _read_records(root)
        # Compared without case, as Windows and macOS compare file names.
        self._taken = {record.name.casefold() for record in self._records}
        self._taken.update(id.rpartition("_")[0].casefold() for id in frame_ids)

    def withdrawal_of(self, digest: str) -> Path | None:
        """The record that says that this video was withdrawn, if there is one."""
        names = (record.name for record in self._records if record.withdrawn and record.digest == digest)
        return next((record_path(self._root, name) for name in names), None)

    def record_of(self, path: Path, digest: str, frame_count: int) -> VideoRecord:
        """The record of a video, with its present place. Nothing is written.

        A video is known by its digest together with its file name; by the digest alone if the earlier file
        is gone. A copy that has lost frames numbers the rest differently, and so is another video.
        """
        place = printable(path.resolve())
        alike = [r for r in self._records if (r.digest, r.frame_count) == (digest, frame_count)]
        known = [record for record in alike if Path(record.path or "").name == Path(place).name]
        known += [record for record in alike if not _present_source(self._root, record)]
        record = known[0] if known else self._add(path, digest)
        record.path, record.size_bytes, record.frame_count = place, path.stat().st_size, frame_count
        with suppress(ValueError):  # on Windows, no relative path leads to another drive
            record.relative_path = Path(os.path.relpath(place, printable(self._root.resolve()))).as_posix()
        return record

    def _add(self, path: Path, digest: str) -> VideoRecord:
        stem = safe_name(path.stem) or "video"
        names = [stem, f"{safe_name(path.parent.resolve().name) or 'folder'}-{stem}"]
        names += [f"{stem}-{digest[:length]}" for length in range(6, len(digest))]
        name = next(name for name in names if name.casefold() not in self._taken)
        self._taken.add(name.casefold())
        self._records.append(VideoRecord(name, [], digest))
        return self._records[-1]


def safe_name(text: str) -> str:
    """Letters of any script, digits, `-` and `_`: fit for each file system, and for split lists."""
    kept = (
        c if c == "-" or unicodedata.category(c)[0] in "LMN" else "_"
        for c in unicodedata.normalize("NFC", text)
    )
    return re.sub("_+", "_", "".join(kept)).strip("_-").encode()[:_NAME_BYTES].decode(errors="ignore")


def video_named(typed: str, names: Collection[str], root: Path) -> str:
    """A video by its name in the dataset, or by its file's name."""
    for name in (typed, Path(typed).stem):
        if name in names:
            return name
    raise CurateError(f'there is no video "{typed}"', choose_from(typed, names), root)

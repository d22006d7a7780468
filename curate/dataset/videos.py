"""`Videos/NAME.json`: where each frame came from."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from curate.core.files import read_stored

FOLDER = "Videos"


class VideoFrame(msgspec.Struct):
    id: str
    time_seconds: float
    estimated: bool = False


class VideoRecord(msgspec.Struct):
    """One video. Frames that were cut elsewhere have a record with a name and times alone."""

    name: str
    """Unique in the dataset, and the stem of the record's file."""
    frames: list[VideoFrame]
    digest: str | None = None
    version: int = 1


class Origin(NamedTuple):
    video: str
    time_seconds: float


def record_path(root: Path, name: str) -> Path:
    return root / FOLDER / f"{name}.json"


def read_videos(root: Path) -> list[VideoRecord]:
    paths = sorted(path for path in (root / FOLDER).glob("*.json") if not path.name.startswith("."))
    return [read_stored(path, VideoRecord) for path in paths]


def frame_origins(root: Path) -> dict[str, Origin]:
    """The video and time of each frame that has them, by frame id."""
    return {f.id: Origin(video.name, f.time_seconds) for video in read_videos(root) for f in video.frames}

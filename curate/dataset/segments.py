"""`Segments/`, which holds what a person vouches for, and the guesses beside the predictions."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from curate.core.files import read_stored, write_stored
from curate.core.segments import NOTHING, SegmentGuesses, VideoSegments
from curate.dataset.lesson_files import SEGMENTS, VouchedFile, guesses_path, vouched_videos
from curate.dataset.writer import Change


def open_segments(root: Path, video: str) -> VouchedFile[VideoSegments]:
    return VouchedFile(root, SEGMENTS, video, VideoSegments)


def read_segments(root: Path) -> dict[str, VideoSegments]:
    """By video."""
    return {video: open_segments(root, video).value for video in vouched_videos(root, SEGMENTS)}


def rename_classes(root: Path, change: Change, fates: Mapping[str, str | None]) -> None:
    """The time of a class whose fate is None stays reviewed, with nothing in it."""
    for video in vouched_videos(root, SEGMENTS):
        file = open_segments(root, video)
        segments = [replace(s, label=fates.get(s.label, s.label) or NOTHING) for s in file.value.segments]
        file.save(change, replace(file.value, segments=segments))


def read_guesses(root: Path, video: str) -> SegmentGuesses | None:
    path = guesses_path(root, SEGMENTS, video)
    return read_stored(path, SegmentGuesses, help="run `curate segments` again") if path.exists() else None


def write_guesses(root: Path, video: str, guesses: SegmentGuesses) -> None:
    write_stored(guesses_path(root, SEGMENTS, video), guesses)

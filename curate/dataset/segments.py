"""`Segments/`, which holds what a person vouches for, and the guesses beside the predictions."""

from pathlib import Path

from curate.core.files import read_stored, write_stored
from curate.core.segments import SegmentGuesses, VideoSegments
from curate.dataset.lesson_files import SEGMENTS, VouchedFile, guesses_path, vouched_videos


def open_segments(root: Path, video: str) -> VouchedFile[VideoSegments]:
    return VouchedFile(root, SEGMENTS, video, VideoSegments)


def read_segments(root: Path) -> dict[str, VideoSegments]:
    """By video."""
    return {video: open_segments(root, video).value for video in vouched_videos(root, SEGMENTS)}


def read_guesses(root: Path, video: str) -> SegmentGuesses | None:
    path = guesses_path(root, SEGMENTS, video)
    return read_stored(path, SegmentGuesses, help="run `curate segments` again") if path.exists() else None


def write_guesses(root: Path, video: str, guesses: SegmentGuesses) -> None:
    write_stored(guesses_path(root, SEGMENTS, video), guesses)

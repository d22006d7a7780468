"""Where a video's segments, clips and their caches are. As with boxes, guesses lie apart from labels."""

import shutil
from pathlib import Path

from curate.dataset.layout import PREDICTIONS
from curate.dataset.reports import forget_lesson

SEGMENTS = "Segments"
CLIPS = "Clips"
_CACHE = ".curate/cache/lessons"


def vouched_name(kind: str, video: str) -> str:
    """The file, relative to the dataset, of what a person vouches for. `kind` is SEGMENTS or CLIPS."""
    return f"{kind}/{video}.json"


def vouched_names(video: str) -> list[str]:
    """The video's files that go through the one writer, which keeps their earlier copies."""
    return [vouched_name(kind, video) for kind in (SEGMENTS, CLIPS)]


def guesses_path(root: Path, kind: str, video: str) -> Path:
    return root / PREDICTIONS / kind / f"{video}.json"


def clips_folder(root: Path, video: str) -> Path:
    return root / CLIPS / video


def cache_folder(root: Path, video: str) -> Path:
    """For the video's playable copy and its features."""
    return root / _CACHE / video


def forget_video(root: Path, name: str) -> None:
    """Remove a video's segments, clips, playable copies and report rows for good."""
    forget_lesson(root, name)
    for kind in (SEGMENTS, CLIPS):
        guesses_path(root, kind, name).unlink(missing_ok=True)
        (root / vouched_name(kind, name)).unlink(missing_ok=True)
    for folder in (clips_folder(root, name), cache_folder(root, name)):
        # Compared, since the name comes from a file and must not lead out of the dataset.
        if folder.is_dir() and folder.name == name != "..":
            shutil.rmtree(folder)

"""Where a video's segments, clips and their caches are. As with boxes, guesses lie apart from labels."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from curate.core.errors import CurateError
from curate.core.files import encode_stored, read_stored
from curate.dataset.layout import PREDICTIONS
from curate.dataset.reports import forget_lesson
from curate.dataset.videos import VideoRecord, safe_name
from curate.dataset.writer import Change, current_bytes

SEGMENTS = "Segments"
CLIPS = "Clips"
_CACHE = ".curate/cache/lessons"


_T = TypeVar("_T", bound=msgspec.Struct)


class VouchedFile(Generic[_T]):
    """A video's segments or clip labels as they were read; empty if there is no file."""

    def __init__(self, root: Path, kind: str, video: str, struct: type[_T]) -> None:
        self.name = vouched_name(kind, video)
        self.data = current_bytes(root / self.name)  # first, so that a change in between is noticed
        help = "run `curate undo`, or restore it from a backup"
        self.value = struct() if self.data is None else read_stored(root / self.name, struct, help=help)

    def save(self, change: Change, value: _T) -> None:
        """The change fails if the file is no longer as it was read."""
        if value != self.value:
            change.write(self.name, encode_stored(value), self.data)


class VideoNames:
    """Finds the dataset's name for a video that another tool's file names."""

    def __init__(self, records: Iterable[VideoRecord], others: Iterable[str]) -> None:
        records = list(records)
        self._known = {name.casefold(): name for name in [*others, *(record.name for record in records)]}
        self.withdrawn = {record.name for record in records if record.withdrawn}

    def find(self, id: str, file: Path) -> str:
        """With or without a folder, a video's ending, or ActivityNet's `v_`. A new one is only made safe."""
        stem = re.sub(r"(?i)\.(mp4|avi|mov|mkv|webm|m4v|wmv|mpe?g|m?ts|flv)$", "", re.split(r"[/\\]", id)[-1])
        forms = [id, stem, *map(safe_name, (stem, stem.removeprefix("v_"), f"v_{stem}"))]
        name = next(
            (self._known[f.casefold()] for f in forms if f.casefold() in self._known), safe_name(stem)
        )
        if not name:
            raise CurateError(f'"{id}" cannot name a video', "use letters or digits", file)
        return self._known.setdefault(name.casefold(), name)


def vouched_videos(root: Path, kind: str) -> list[str]:
    return sorted(path.stem for path in (root / kind).glob("[!.]*.json"))


def guessed_videos(root: Path, kind: str) -> list[str]:
    return vouched_videos(root / PREDICTIONS, kind)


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

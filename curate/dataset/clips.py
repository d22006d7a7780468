"""`Clips/`: each video's clips in a folder, and beside it the levels that a person vouches for."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from curate.core.files import read_stored, write_stored
from curate.core.segments import Places
from curate.dataset.lesson_files import CLIPS, VouchedFile, clips_folder, guesses_path, vouched_videos
from curate.dataset.settings import Settings, read_class_list
from curate.dataset.writer import Change

_ID = re.compile(r"(.+)_seat(\d{2,7})_(\d{9,11})-(\d{9,11})")
_SEATS = "seats.json"


class Clip(NamedTuple):
    """Its id, which is also its file's name, says all of this."""

    video: str
    seat: int
    start_ms: int
    end_ms: int

    @classmethod
    def from_id(cls, id: str) -> Self | None:
        found = _ID.fullmatch(id)
        return cls(found[1], int(found[2]), int(found[3]), int(found[4])) if found else None

    @property
    def id(self) -> str:
        return f"{self.video}_seat{self.seat:02}_{self.start_ms:09}-{self.end_ms:09}"

    def path(self, root: Path) -> Path:
        return clips_folder(root, self.video) / f"{self.id}.mp4"


class ClipLabel(msgspec.Struct, frozen=True, omit_defaults=True):
    level: str
    prelabelled: bool = False
    """True if it is a model's guess that was accepted."""
    others: dict[str, int] = {}
    """An imported file's other ratings, kept for the export."""
    imported_as: str | None = None


class ClipLabels(msgspec.Struct):
    """`Clips/VIDEO.json`."""

    clips: dict[str, ClipLabel] = {}
    whole_video: ClipLabel | None = None
    """As in DAiSEE. It holds for those clips of a video with one subject that have no label of their own."""
    seats: Places = {}
    """So that the seats keep their numbers if the clips are deleted and cut again."""
    version: int = 1


class ClipSeats(msgspec.Struct):
    """`Clips/VIDEO/seats.json`: where each seat's clips are cut."""

    seats: Places = {}
    version: int = 1


class ClipGuess(msgspec.Struct, frozen=True):
    level: str
    score: float


class ClipGuesses(msgspec.Struct):
    """`Predictions/Clips/VIDEO.json`. No guess comes from a model that learned from its clip."""

    model: str = ""
    clips: dict[str, ClipGuess] = {}
    version: int = 1


def levels_of(settings: Settings) -> list[str]:
    """Lowest first."""
    own = settings.clips.levels or (settings.classes if settings.ordered else [])
    return own or read_class_list("engagement").classes


def list_clips(root: Path) -> dict[str, list[Clip]]:
    """The clips that are cut, by video, in the order of seat and time."""
    videos = sorted(path.name for path in (root / CLIPS).glob("[!.]*") if path.is_dir())
    return {video: clips for video in videos if (clips := clips_of(root, video))}


def clips_of(root: Path, video: str) -> list[Clip]:
    named = (Clip.from_id(path.stem) for path in clips_folder(root, video).glob("*.mp4"))
    return sorted(clip for clip in named if clip and clip.video == video)


def open_labels(root: Path, video: str) -> VouchedFile[ClipLabels]:
    return VouchedFile(root, CLIPS, video, ClipLabels)


def labels_by_clip(labels: ClipLabels, clips: list[Clip]) -> dict[Clip, ClipLabel]:
    """The label of each of one video's clips that has one."""
    whole = labels.whole_video if len({clip.seat for clip in clips}) == 1 else None
    return {clip: label for clip in clips if (label := labels.clips.get(clip.id, whole))}


def rename_levels(root: Path, change: Change, fates: Mapping[str, str | None]) -> None:
    """Clips of a level whose fate is None lose their label."""

    def renamed(label: ClipLabel | None) -> ClipLabel | None:
        level = label and fates.get(label.level, label.level)
        return msgspec.structs.replace(label, level=level) if label and level else None

    for video in vouched_videos(root, CLIPS):
        file = open_labels(root, video)
        clips = {id: new for id, old in file.value.clips.items() if (new := renamed(old))}
        file.save(change, ClipLabels(clips, renamed(file.value.whole_video), file.value.seats))


def read_seats(root: Path, video: str) -> Places:
    path = clips_folder(root, video) / _SEATS
    help = "delete its folder, and run `curate clips` again"
    return read_stored(path, ClipSeats, help=help).seats if path.exists() else {}


def write_seats(root: Path, video: str, seats: Places) -> None:
    write_stored(clips_folder(root, video) / _SEATS, ClipSeats(seats))


def read_guesses(root: Path, video: str) -> ClipGuesses:
    path = guesses_path(root, CLIPS, video)
    help = "run `curate train --task clips` again"
    return read_stored(path, ClipGuesses, help=help) if path.exists() else ClipGuesses()


def write_guesses(root: Path, video: str, guesses: ClipGuesses) -> None:
    write_stored(guesses_path(root, CLIPS, video), guesses)

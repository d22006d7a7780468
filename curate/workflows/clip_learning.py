"""`curate train --task clips`: learn the levels from the labelled clips, and pre-label the others."""

import hashlib
import io
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np

from curate.analysis.levels import LevelScores, score_levels
from curate.core.errors import CurateError
from curate.core.files import write_atomic
from curate.core.findings import Finding
from curate.core.geometry import Array
from curate.core.progress import Progress, track
from curate.core.tasks import open_pool, run_tasks
from curate.dataset import Dataset
from curate.dataset import clips as store
from curate.dataset.clips import Clip, ClipGuess, ClipGuesses
from curate.dataset.lesson_files import cache_folder
from curate.dataset.videos import read_videos
from curate.models.classifier import CropDescriber
from curate.models.clip_features import describe_clip
from curate.models.runtime import parallel_frames
from curate.video.decoding import read_frames
from curate.workflows.clip_exchange import level_number
from curate.workflows.lesson_frames import held_out_videos, videos_of_split

_LEAST_CLIPS = 10
_FOLDS = 5
_CLIPS_AT_ONCE = 500


class ClipTrainResult(msgspec.Struct):
    model: str
    """What the guesses are marked with."""
    levels: dict[str, int]
    """Training clips of each level."""
    prelabelled: int
    """Clips without a label that now have a guess."""
    scores: LevelScores
    """On the training clips, each seat's held back from the model in turn."""
    seconds: float
    skipped: list[Finding]


def train_clips(dataset: str | Path, split: str | None, seed: int, progress: Progress) -> ClipTrainResult:
    """Learn from the labelled clips of videos outside val and test, or of those in `split`."""
    started, data = time.monotonic(), Dataset(dataset)
    root, levels = data.root, store.levels_of(data.settings)
    cut = store.list_clips(root)
    if not cut:
        raise CurateError("there are no clips", "cut some with `curate clips`", root)
    held_out = held_out_videos(data, {record.name: record for record in read_videos(root)})
    teaching = cut.keys() - held_out if split is None else videos_of_split(data, split)
    labelled = {
        clip: level_number(data, video, label, levels)
        for video, own in cut.items()
        for clip, label in store.labels_by_clip(store.open_labels(root, video).value, own).items()
    }
    truth = {clip: level for clip, level in labelled.items() if clip.video in teaching}
    _require_enough(truth.values(), root)
    with data.lock("train"):
        skipped: list[Finding] = []
        readable = describe_clips(root, [clip for own in cut.values() for clip in own], skipped, progress)
        taught = [clip for clip in readable if clip in truth]
        _require_enough([truth[clip] for clip in taught], root)
        progress("Learning the levels", 0, 0)
        from curate.models.ordinal import train_levels

        features, targets = load_features(root, taught), np.array([truth[clip] for clip in taught])
        chances, folds = np.zeros((len(taught), len(levels))), _folds(taught)
        for fold in track(np.unique(folds).tolist(), "Checking on held-back clips", progress):
            held = folds == fold
            model = train_levels(features[~held], targets[~held], len(levels), seed)
            chances[held] = model.probabilities(features[held])
        guessed = dict(zip(taught, chances, strict=True))
        model = train_levels(features, targets, len(levels), seed)
        others = [clip for clip in readable if clip not in guessed]
        for first in range(0, len(others), _CLIPS_AT_ONCE):
            some = others[first : first + _CLIPS_AT_ONCE]
            guessed.update(zip(some, model.probabilities(load_features(root, some)), strict=True))
        id = "levels-" + hashlib.sha256(repr((sorted(truth.items()), levels, seed)).encode()).hexdigest()[:6]
        by_video: dict[str, ClipGuesses] = defaultdict(lambda: ClipGuesses(id))
        for clip, row in sorted(guessed.items()):
            by_video[clip.video].clips[clip.id] = ClipGuess(levels[row.argmax()], round(float(row.max()), 3))
        for video, guesses in by_video.items():
            store.write_guesses(root, video, guesses)
    return ClipTrainResult(
        model=id,
        levels={name: int((targets == number).sum()) for number, name in enumerate(levels)},
        prelabelled=sum(clip not in labelled for clip in others),
        scores=score_levels(targets, chances.argmax(axis=1), len(levels)),
        seconds=round(time.monotonic() - started, 1),
        skipped=skipped,
    )


def _require_enough(levels: Collection[int], root: Path) -> None:
    if len(levels) < _LEAST_CLIPS or len(set(levels)) < 2:
        message = f"clips to learn from: {len(levels)}; levels among them: {len(set(levels))}"
        help = f"label {_LEAST_CLIPS} or more, of at least two levels, in `curate review --task clips`"
        raise CurateError(message, help, root)


def _folds(clips: Sequence[Clip]) -> Array:
    """A seat's clips are held back together. With a single seat, runs of its clips are."""
    seats = {seat: number for number, seat in enumerate(Counter(clip[:2] for clip in clips))}
    if len(seats) == 1:
        return np.arange(len(clips)) * _FOLDS // len(clips)
    numbers = np.array([seats[clip[:2]] for clip in clips])
    return np.asarray(np.random.default_rng(0).permutation(len(seats))[numbers] % _FOLDS)


def _features_path(root: Path, clip: Clip) -> Path:
    return cache_folder(root, clip.video) / f"{clip.id}-{clip.path(root).stat().st_size}-1.npy"


def load_features(root: Path, clips: Sequence[Clip]) -> Array:
    """(N, D) for clips that `describe_clips` has returned."""
    return np.stack([np.load(_features_path(root, clip)) for clip in clips])


def describe_clips(
    root: Path, clips: Sequence[Clip], skipped: list[Finding], progress: Progress
) -> list[Clip]:
    """Work out and keep the features of the clips that have none. Returns those that can be read."""

    def is_described(clip: Clip) -> bool:
        with suppress(OSError, ValueError, EOFError):
            return bool(np.load(_features_path(root, clip)).size)
        return False

    def describe(clip: Clip) -> CurateError | None:
        with suppress(CurateError):
            if frames := [np.asarray(frame.image) for frame in read_frames(clip.path(root)) if frame.image]:
                buffer = io.BytesIO()
                np.save(buffer, describe_clip(frames, describer))
                write_atomic(_features_path(root, clip), buffer.getvalue())
                return None
        return CurateError("the clip is damaged", "delete it, and run `curate clips`", clip.path(root))

    damaged = set()
    if due := [clip for clip in clips if not is_described(clip)]:
        describer = CropDescriber(progress)
        with open_pool(workers=parallel_frames()) as pool:
            for clip, error in run_tasks(pool, describe, track(due, "Describing clips", progress)):
                if error:
                    damaged.add(clip)
                    skipped.append(Finding.from_error("video-unreadable", error))
    return [clip for clip in clips if clip not in damaged]

"""`curate eval --task clips`: accuracy, mean absolute error and weighted kappa."""

from pathlib import Path

import msgspec
import numpy as np

from curate.analysis.levels import LevelScores, score_levels
from curate.core.errors import CurateError
from curate.core.findings import Finding
from curate.dataset import Dataset
from curate.dataset import clips as store
from curate.dataset.lesson_files import CLIPS, vouched_videos
from curate.workflows.clip_exchange import level_number, read_rated
from curate.workflows.lesson_frames import videos_of_split


class ClipEvalResult(LevelScores):
    dataset: str
    model: str
    """Empty for another tool's file."""
    levels: list[str]
    notes: list[str]
    skipped: list[Finding]


def eval_clips(dataset: str | Path, predictions: str | Path | None, split: str | None) -> ClipEvalResult:
    """Score a CSV in DAiSEE's layout, or else the stored guesses, against the vouched levels."""
    data = Dataset(dataset, may_be_new=Path(dataset).expanduser().is_dir())
    root, levels, cut = data.root, store.levels_of(data.settings), store.list_clips(data.root)
    given, skipped = ({}, []) if predictions is None else read_rated(data, Path(predictions).expanduser())
    wanted = None if split is None else videos_of_split(data, split)
    pairs, models, labelled, accepted = [], set(), 0, 0
    for video in (name for name in vouched_videos(root, CLIPS) if wanted is None or name in wanted):
        labels = store.open_labels(root, video).value
        truth = {clip.id: label for clip, label in store.labels_by_clip(labels, cut.get(video, [])).items()}
        truth = labels.clips | truth
        if predictions is None:
            stored = store.read_guesses(root, video)
            guesses = {id: guess.level for id, guess in stored.clips.items()}
            models.add(stored.model)
        else:
            theirs = given.get(video, store.ClipLabels())
            guesses = {id: label.level for id, label in theirs.clips.items()}
            if theirs.whole_video and labels.whole_video:
                truth, guesses = {video: labels.whole_video}, {video: theirs.whole_video.level}
        labelled += len(truth) or 1
        for id, label in truth.items():
            if guesses.get(id) in levels:
                pairs.append((level_number(data, video, label, levels), levels.index(guesses[id])))
                accepted += label.prelabelled
    if not labelled:
        raise CurateError("no clip to score is labelled", "label some in `curate review --task clips`", root)
    if not pairs:
        help = "run `curate train --task clips`" if predictions is None else "name clips as `--export` does"
        raise CurateError("no labelled clip has a guess", help, predictions or root)
    notes = []
    if accepted:
        notes.append(f"{accepted / len(pairs):.0%} of the true levels began as guesses, which flatters them.")
    if labelled > len(pairs):
        notes.append(f"Labelled clips without a guess, left out: {labelled - len(pairs):,}.")
    true_levels, guessed_levels = np.array(pairs).T
    return ClipEvalResult(
        **msgspec.structs.asdict(score_levels(true_levels, guessed_levels, len(levels))),
        dataset=str(root),
        model=", ".join(sorted(models - {""})),
        levels=levels,
        notes=notes,
        skipped=skipped,
    )

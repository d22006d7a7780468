"""`curate train`: learn the dataset's own boxes and classes from its labelled frames."""

import time
from pathlib import Path
from typing import Literal

import msgspec

from curate.core.errors import CurateError
from curate.core.findings import Finding
from curate.core.progress import Progress, silent
from curate.dataset.folder import Dataset
from curate.models.budget import READING_SHARE, USUAL_ANCHORS, check_budget, plan_budget
from curate.models.cards import MODELS, Scores, read_cards
from curate.workflows.clip_learning import ClipTrainResult, train_clips
from curate.workflows.labelled_frames import read_labelled_frames
from curate.workflows.task_choice import choose_task, refuse_box_options

_CHECKPOINTS = ".curate/cache/train"
_ANCHORS = (3, 30)


class TrainResult(msgspec.Struct):
    model: str
    """The new model's id."""
    in_use: bool
    """Whether `prelabel` now uses it."""
    verdict: str
    """Why it is or is not in use, in a sentence."""
    frames: int
    held_back: int
    classes: dict[str, int]
    """Training boxes of each class."""
    threshold: float
    scores: Scores | None
    """None if there were too few frames to hold one back."""
    previous_model: str | None
    previous_edits_per_box: float | None
    """On the same held-back frames."""
    steps: int
    planned_steps: int
    """More than `steps` if the time ran out first."""
    seconds: float
    boxes_left_out: dict[str, int]
    skipped: list[Finding]


def train(
    dataset: str | Path,
    *,
    task: Literal["boxes", "clips"] | None = None,
    split: str | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    k: int = USUAL_ANCHORS,
    seed: int = 0,
    progress: Progress = silent,
) -> TrainResult | ClipTrainResult:
    """Train a locator and a classifier on the labelled frames outside val and test, or on those of `split`.

    Training ends when more of it would gain little, or after `minutes`: by default 4 to 14, by the number
    of frames. `steps` fixes the amount of work in place of the time. `k` is the number of anchors. The
    model goes into use unless it needs more edits on held-back frames than the one in use.

    For the `task` clips, it learns the ordered levels from the labelled clips and pre-labels the others.
    """
    check_budget(minutes, steps)
    if not _ANCHORS[0] <= k <= _ANCHORS[1]:
        raise CurateError(f"-k is {k}", f"give from {_ANCHORS[0]} to {_ANCHORS[1]} anchors")
    if not 0 <= seed < 2**32:
        raise CurateError(f"--seed is {seed}", f"give a number from 0 to {2**32 - 1}")
    if choose_task(dataset, task) == "clips":
        refuse_box_options("clips", {"--minutes": minutes, "--steps": steps})
        return train_clips(dataset, split, seed, progress)
    return _train_boxes(dataset, split, minutes, steps, k, seed, progress)


def _train_boxes(
    dataset: str | Path,
    split: str | None,
    minutes: float | None,
    steps: int | None,
    k: int,
    seed: int,
    progress: Progress,
) -> TrainResult:
    started, folder = time.monotonic(), Dataset(dataset)
    table, _, pictures, left_out, skipped = read_labelled_frames(folder, folder.training_ids(split), progress)
    read_cards(folder.root / MODELS)  # a damaged or newer card stops the command before any work
    with folder.lock("train"):
        from curate.models.examples import prepare_backbones, read_examples

        describer = prepare_backbones(table, progress)
        budget = plan_budget(len(table), len(table.boxes), minutes, steps)
        examples = read_examples(table, pictures, describer, budget.deadline(READING_SHARE), progress)

        from curate.models.training import train_model

        models, cache = folder.root / MODELS, folder.root / _CHECKPOINTS
        card, rival = train_model(
            examples, describer, models, cache, budget, k=k, seed=seed, progress=progress
        )
    return TrainResult(
        model=card.id,
        in_use=card.adopted,
        verdict=_verdict(card.id, card.adopted, card.scores, *rival),
        frames=len(card.frames),
        held_back=len(card.held_back),
        classes={
            name: card.classes[name] for name in folder.class_order(card.classes) if name in card.classes
        },
        threshold=card.threshold,
        scores=card.scores,
        previous_model=rival.id,
        previous_edits_per_box=rival.edits_per_box if rival.id else None,
        steps=card.steps,
        planned_steps=budget.steps,
        seconds=round(time.monotonic() - started, 1),
        boxes_left_out=left_out,
        skipped=skipped + examples.skipped,
    )


def _verdict(
    id: str, adopted: bool, scores: Scores | None, rival: str | None, rival_edits: float | None
) -> str:
    outcome = f"{id} is {'now' if adopted else 'not'} in use"
    if scores is None:
        return f"{outcome}: with one labelled frame that has boxes, it cannot be checked."
    return (
        f"{outcome}: it needs {scores.edits_per_box:.2f} edits a box on held-back frames, "
        f"and {rival or 'labelling from nothing'} needs {rival_edits:.2f}."
    )

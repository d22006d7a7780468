"""From labelled frames to a stored model: train, check on held-back frames, then learn from those too."""

import hashlib
import re
import shutil
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from curate.core.boxes import Boxes
from curate.core.files import write_atomic, write_stored
from curate.core.progress import Progress
from curate.models import held_back
from curate.models.budget import Budget
from curate.models.cards import CARD, Card, model_in_use, read_card, write_held_back
from curate.models.classifier import CropDescriber
from curate.models.examples import Example, Examples
from curate.models.learned import BACKBONES, WEIGHTS, LearnedDetector, encode_weights
from curate.models.locator_training import LocatorTraining
from curate.models.stock import PERSON, StockDetector

_SHARE_BEFORE_CHECK = 0.7
_HELD_BACK_EMPHASIS = 2
# Storing and converting the model takes about as long as so many steps, on any machine.
_STEPS_TO_FINISH = 50


class Rival(NamedTuple):
    """What a new model has to match: the model in use, or else labelling from nothing (no id)."""

    id: str | None
    edits_per_box: float | None
    """On the new model's held-back frames; None if it has none."""


def train_model(
    examples: Examples,
    describer: CropDescriber | None,
    models: Path,
    cache: Path,
    budget: Budget,
    *,
    k: int,
    seed: int,
    progress: Progress,
) -> tuple[Card, Rival]:
    """Add a model to the folder `models`. Checkpoints stay in `cache` until it is there."""
    in_use = model_in_use(models)
    held = held_back.choose_held_back(examples.frames, read_card(in_use) if in_use else None)
    held_ids = [frame.id for frame in held]
    rival = _measure_rival(in_use, held, progress)
    progress("Training the classifier", 0, 0)
    classifier = examples.fit_classifier()
    anchors = examples.anchors(k, seed)
    training = LocatorTraining(anchors, len(examples.classes), budget.steps, seed)
    stem = examples.digest(held_ids, k, seed, budget.steps)

    threshold, scores, found = held_back.USUAL_THRESHOLD, None, {}
    if held:
        rest = examples.without(held_ids)
        trial_classifier = rest.fit_classifier()
        now = time.monotonic()
        deadline = now + 0.85 * _SHARE_BEFORE_CHECK * (budget.deadline() - now)
        checkpoint = cache / f"{stem}-trial.safetensors"
        training.run(
            rest.windows(), _SHARE_BEFORE_CHECK, deadline, checkpoint, "Training the locator", progress
        )
        lowest = held_back.THRESHOLDS[0]
        trial = LearnedDetector(
            "",
            examples.classes,
            examples.frame_pixels,
            lowest,
            training.network(),
            describer,
            trial_classifier,
        )
        found = held_back.predict(trial, held, progress, weak=True)
        threshold = held_back.best_threshold(held, found)
        scores = held_back.score(held, found, threshold)

    emphasis = np.where(np.isin([frame.id for frame in examples.frames], held_ids), _HELD_BACK_EMPHASIS, 1)
    deadline = budget.deadline() - max(_STEPS_TO_FINISH * training.step_seconds, 3)
    checkpoint = cache / f"{stem}-final.safetensors"
    training.run(examples.windows(emphasis), 1, deadline, checkpoint, "Training on every frame", progress)

    weights = encode_weights(training.averaged, classifier)
    digest = hashlib.sha256(weights).hexdigest()
    counts = Counter(name for frame in examples.frames for name in frame.boxes.names)
    adopted = in_use is None
    if scores and rival.edits_per_box is not None:
        adopted = scores.edits_per_box <= rival.edits_per_box
    card = Card(
        id=f"{_next_number(models)}-{digest[:6]}",
        created=datetime.now(UTC).isoformat(timespec="milliseconds"),
        adopted=adopted,
        classes={name: counts[name] for name in examples.classes},
        frame_pixels=examples.frame_pixels,
        anchors=[(width, height) for width, height in anchors.tolist()],
        threshold=threshold,
        scores=scores,
        seed=seed,
        steps=training.step,
        backbones=list(BACKBONES if classifier else BACKBONES[:1]),
        weights_sha256=digest,
        held_back=held_ids,
        frames=[frame.id for frame in examples.frames],
    )
    _store(models, card, weights, held_back.above(found, threshold), progress)
    shutil.rmtree(cache, ignore_errors=True)
    return card, rival


def _measure_rival(in_use: Path | None, held: list[Example], progress: Progress) -> Rival:
    id = read_card(in_use).id if in_use else None
    if not held:
        return Rival(id, None)
    if in_use:
        offered = held_back.rival_predictions(in_use, held, progress)
    elif any(PERSON in frame.boxes.names for frame in held):
        id, offered = "stock", held_back.predict(StockDetector(progress), held, progress, weak=False)
    else:
        return Rival(None, 1.0)  # the stock detector would get no class right
    return Rival(id, round(held_back.total_edits(held, offered).per_box, 4))


def _next_number(models: Path) -> str:
    numbers = (re.match(r"m(\d+)-", folder.name) for folder in models.glob("*"))
    return f"m{max((int(number[1]) for number in numbers if number), default=0) + 1}"


def _store(models: Path, card: Card, weights: bytes, offered: dict[str, Boxes], progress: Progress) -> None:
    """The folder appears whole, and only once the model has been loaded from it."""
    unfinished = models / ".unfinished"
    shutil.rmtree(unfinished, ignore_errors=True)
    try:
        write_atomic(unfinished / WEIGHTS, weights, durable=True)
        write_held_back(unfinished, offered)
        write_stored(unfinished / CARD, card, durable=True)
        LearnedDetector.load(unfinished, progress)
        unfinished.rename(models / card.id)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)

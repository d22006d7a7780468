"""A prediction for every labelled frame, each from models that never learned from that frame."""

import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from curate.core.boxes import Boxes, FrameTable
from curate.core.errors import CurateError
from curate.core.findings import Finding
from curate.core.geometry import Array, pairwise_iou
from curate.core.images import read_image
from curate.core.progress import Progress
from curate.core.tasks import open_pool, run_tasks
from curate.models.budget import USUAL_ANCHORS, Budget
from curate.models.classifier import CropDescriber
from curate.models.examples import Examples
from curate.models.learned import LearnedDetector, blend
from curate.models.locator import locate
from curate.models.locator_training import LocatorTraining
from curate.models.runtime import parallel_frames

FOLDS = 3

_TRAINING_SHARE = 0.85
_WORTH_A_CROP = 0.45


class Opinion(NamedTuple):
    """What the models make of one frame."""

    probabilities: Array
    """(N, C) for the annotated boxes; NaN for a class that only this fold's frames have."""
    found: Boxes


def predict_out_of_fold(
    table: FrameTable,
    pictures: Mapping[str, Path],
    examples: Examples,
    describer: CropDescriber | None,
    cache: Path,
    budget: Budget,
    progress: Progress,
) -> dict[str, Opinion | Finding]:
    """By frame id. `examples` is all of `table` or a sample of it, with boxes in two frames at least."""
    learnable = [frame.id for frame in examples.frames if len(frame.boxes)]
    if len(learnable) < 2:
        message = "an audit checks each frame against the others, and only one frame has boxes"
        raise CurateError(message, "label more frames in `curate review`")
    folds = min(FOLDS, len(learnable))
    dealt = list(dict.fromkeys([*learnable, *table.ids]))
    rows = {id: row for row, id in enumerate(table.ids)}
    features = {frame.id: frame.features for frame in examples.frames}
    stem = examples.digest(budget.steps)
    opinions: dict[str, Opinion | Finding] = {}
    for fold in range(folds):
        ids, name = dealt[fold::folds], f"Fold {fold + 1} of {folds}"
        rest = examples.without(ids)
        classifier = rest.fit_classifier()
        training = LocatorTraining(
            rest.anchors(USUAL_ANCHORS, 0), len(rest.classes), max(budget.steps // folds, 1), fold
        )
        now = time.monotonic()
        deadline = now + _TRAINING_SHARE * (budget.deadline() - now) / (folds - fold)
        training.run(
            rest.windows(), 1, deadline, cache / f"{stem}-{fold}.safetensors", f"{name}: training", progress
        )
        detector = LearnedDetector(
            "", rest.classes, rest.frame_pixels, 0, training.network(), describer, classifier
        )
        unseen = ~np.isin(rest.classes, np.concatenate([frame.boxes.names for frame in rest.frames]))

        def judge(id: str, detector: LearnedDetector = detector, unseen: Array = unseen) -> Opinion | Finding:
            try:
                image = read_image(pictures[id])
            except CurateError as error:
                return Finding.from_error("image-unreadable", error)
            opinion = _opinion(detector, image, table.boxes_of(rows[id]).xyxy, features.get(id))
            opinion.probabilities[:, unseen] = np.nan
            return opinion

        with open_pool(workers=parallel_frames()) as pool:
            for done, (id, opinion) in enumerate(run_tasks(pool, judge, ids), 1):
                opinions[id] = opinion
                progress(f"{name}: checking frames", done, len(ids))
    shutil.rmtree(cache, ignore_errors=True)
    return {id: opinions[id] for id in table.ids}


def _opinion(detector: LearnedDetector, image: Array, annotated: Array, features: Array | None) -> Opinion:
    xyxy, scores, found = locate(detector.locator, image, detector.frame_pixels)
    same = pairwise_iou(annotated, xyxy) >= 0.5
    probabilities = np.full((len(annotated), len(detector.classes)), 1 / len(detector.classes))
    if detector.describer and detector.classifier:
        if features is None:
            features = detector.describer.describe(image, annotated)
        probabilities = detector.classifier.probabilities(features)
        for row in np.flatnonzero(same.any(axis=1)):
            partner = same[row].argmax()
            probabilities[row] = found[partner] = blend(found[partner], probabilities[row])
        new = ~same.any(axis=0) & (scores >= _WORTH_A_CROP)
        found[new] = blend(
            found[new], detector.classifier.probabilities(detector.describer.describe(image, xyxy[new]))
        )
    names = np.array(detector.classes, object)[found.argmax(axis=1)]
    return Opinion(probabilities, Boxes.of(xyxy, names, score=scores, class_score=found.max(axis=1)))

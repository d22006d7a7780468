"""Frames that a model has not learned from set its threshold, and decide whether it is the better one."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from curate.analysis.metrics import Edits, ScoredFrame, count_edits, mean_average_precision, precision_curves
from curate.core.boxes import Boxes
from curate.core.images import read_image
from curate.core.progress import Progress
from curate.core.tasks import open_pool, run_tasks
from curate.models.cards import Card, Scores, read_held_back
from curate.models.detector import Detector
from curate.models.examples import Example
from curate.models.learned import LearnedDetector
from curate.models.runtime import parallel_frames

THRESHOLDS = np.linspace(0.2, 0.7, 51)
USUAL_THRESHOLD = 0.45

_SHARE = 0.2
_MOST_FRAMES = 16
_SMOOTHING = 0.04


def choose_held_back(frames: Sequence[Example], rival: Card | None) -> list[Example]:
    """A fifth of the frames with boxes, evenly spread; where possible, ones that are fair to `rival` too."""
    filled = [frame for frame in frames if len(frame.boxes)]
    learned = set(rival.frames) - set(rival.held_back) if rival else set()
    fair = [frame for frame in filled if frame.id not in learned] or filled
    count = min(max(round(_SHARE * len(filled)), 1), _MOST_FRAMES, len(fair), len(filled) - 1)
    return [fair[int((index + 0.5) * len(fair) / count)] for index in range(count)]


def predict(
    detector: Detector, frames: Sequence[Example], progress: Progress, *, weak: bool
) -> dict[str, Boxes]:
    """Each frame's offered boxes, and with `weak` the candidates too."""
    found = {}
    with open_pool(workers=parallel_frames()) as pool:
        for frame, detections in run_tasks(pool, lambda f: detector.detect(read_image(f.picture)), frames):
            found[frame.id] = Boxes.concatenate(detections) if weak else detections.boxes
            progress("Checking on held-back frames", len(found), len(frames))
    return {frame.id: found[frame.id] for frame in frames}


def total_edits(frames: Sequence[Example], offered: Mapping[str, Boxes]) -> Edits:
    pairs = ((frame.boxes, offered[frame.id]) for frame in frames)
    return sum(
        (count_edits(true.xyxy, true.names, guess.xyxy, guess.names) for true, guess in pairs), Edits()
    )


def above(found: Mapping[str, Boxes], threshold: float) -> dict[str, Boxes]:
    return {id: boxes[boxes.score >= threshold] for id, boxes in found.items()}


def best_threshold(frames: Sequence[Example], found: Mapping[str, Boxes]) -> float:
    """The threshold with the fewest edits. The curve is smoothed, since a few frames give a jagged one."""
    edits = np.array([total_edits(frames, above(found, threshold)).total for threshold in THRESHOLDS])
    kernel = np.exp(-0.5 * ((THRESHOLDS[:, None] - THRESHOLDS) / _SMOOTHING) ** 2)
    # Straying from the usual value by 0.1 has to save one edit.
    doubt = ((THRESHOLDS - USUAL_THRESHOLD) / 0.1) ** 2
    return round(float(THRESHOLDS[np.argmin(kernel @ edits / kernel.sum(axis=1) + doubt)]), 2)


def score(frames: Sequence[Example], found: Mapping[str, Boxes], threshold: float) -> Scores:
    edits = total_edits(frames, above(found, threshold))
    pairs = ((frame.boxes, found[frame.id]) for frame in frames)
    curves = precision_curves(ScoredFrame(t.xyxy, t.names, g.xyxy, g.names, g.score) for t, g in pairs)
    map50 = mean_average_precision(list(curves.values()))[0]
    figures = (edits.per_box, edits.recall, edits.precision, edits.right / max(edits.matched, 1), map50)
    return Scores(edits.true_boxes, *(round(figure, 4) for figure in figures))


def rival_predictions(folder: Path, frames: Sequence[Example], progress: Progress) -> dict[str, Boxes]:
    """What an earlier model offers on the frames; on those that it held back, what it offered then."""
    stored = read_held_back(folder)
    rest = [frame for frame in frames if frame.id not in stored]
    return stored | (
        predict(LearnedDetector.load(folder, progress), rest, progress, weak=False) if rest else {}
    )

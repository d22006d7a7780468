"""Likely mistakes in one frame's annotations, judged by a model that never learned from that frame.

Each score estimates the chance of a mistake, so that the three kinds can share one ranking.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit

from curate.analysis.metrics import MATCH_IOU, match_boxes
from curate.core.boxes import Boxes
from curate.core.geometry import Array, iou

LEAST_SCORE = 0.2

_MISTAKE_ODDS = 0.05
"""Of a mistake in any one box, before the model is asked."""
_FAINT_BOX_SCORE = 0.35
_EVEN_BOX_SCORE = 0.42
_BOX_SCORE_SLOPE = 14
_SAME_OBJECT_IOU = 0.25
_LOOSENESS_WIDTH = 0.05


class Mistake(NamedTuple):
    kind: Literal["wrong-class", "missing-box", "loose-box"]
    score: float
    row: int | None
    """The annotation's index in its frame; None for a missing box."""
    proposed_xyxy: Array
    proposed_name: str


def find_mistakes(
    annotated: Boxes, probabilities: Array, classes: Sequence[str], found: Boxes
) -> list[Mistake]:
    """Those that score LEAST_SCORE or more.

    `probabilities` (N, C) is the model's opinion of each annotated box's class, with NaN for a class that
    it could not learn. `found` is what it detects in the frame, with scores.
    """
    mistakes = [
        *_wrong_classes(annotated, probabilities, classes),
        *_wrong_boxes(annotated, found[found.score >= _FAINT_BOX_SCORE]),
    ]
    return [mistake for mistake in mistakes if mistake.score >= LEAST_SCORE]


def _chance(odds: float) -> float:
    return float(odds / (1 + odds))


def _wrong_classes(annotated: Boxes, probabilities: Array, classes: Sequence[str]) -> Iterator[Mistake]:
    for row, (name, opinion) in enumerate(zip(annotated.names, probabilities, strict=True)):
        given, best = classes.index(name), int(np.nan_to_num(opinion).argmax())
        if best != given and not np.isnan(opinion[given]):
            # A slip lands on any other class alike.
            odds = _MISTAKE_ODDS / (len(classes) - 1) * (1 - opinion[given]) / max(opinion[given], 1e-6)
            yield Mistake("wrong-class", _chance(odds), row, annotated.xyxy[row], classes[best])


def _wrong_boxes(annotated: Boxes, found: Boxes) -> Iterator[Mistake]:
    # Good pairs go first, so that a crowd's loose overlaps cannot break them up.
    rows, partners = match_boxes(annotated.xyxy, found.xyxy)
    spare_rows = np.setdiff1d(np.arange(len(annotated)), rows)
    spare_found = np.setdiff1d(np.arange(len(found)), partners)
    loose_rows, loose_found = match_boxes(
        annotated.xyxy[spare_rows], found.xyxy[spare_found], _SAME_OBJECT_IOU
    )
    row_of = dict(zip([*partners, *spare_found[loose_found]], [*rows, *spare_rows[loose_rows]], strict=True))
    for index, (xyxy, name, score) in enumerate(zip(found.xyxy, found.names, found.score, strict=True)):
        chance = _chance(_MISTAKE_ODDS * np.exp(_BOX_SCORE_SLOPE * (score - _EVEN_BOX_SCORE)))
        if index in row_of:
            row = int(row_of[index])
            looseness = float(expit((MATCH_IOU - iou(annotated.xyxy[row], xyxy)) / _LOOSENESS_WIDTH))
            yield Mistake("loose-box", chance * looseness, row, xyxy, annotated.names[row])
        else:
            yield Mistake("missing-box", chance, None, xyxy, name)

"""How far predicted boxes are from true ones: edits a box, and COCO's average precision."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from curate.core.boxes import Boxes
from curate.core.geometry import pairwise_iou

MATCH_IOU = 0.5
IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
RECALL_STEPS = np.linspace(0.0, 1.0, 101)


def confidence(boxes: Boxes) -> NDArray[np.float64]:
    """The chance that each box is right in both place and class. A score that is not given counts as 1."""
    return np.asarray(np.nan_to_num(boxes.score, nan=1) * np.nan_to_num(boxes.class_score, nan=1))


def match_boxes(
    truth_xyxy: ArrayLike, guess_xyxy: ArrayLike, iou: float = MATCH_IOU
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Indices of the one-to-one pairs, each overlapping by `iou` or more, of greatest total IoU."""
    from scipy.optimize import (
        linear_sum_assignment,  # a third of a second that the stock detector does not need
    )

    overlap = pairwise_iou(_as_xyxy(truth_xyxy), _as_xyxy(guess_xyxy))
    truth, guess = linear_sum_assignment(np.where(overlap >= iou, overlap, 0), maximize=True)
    paired = overlap[truth, guess] >= iou
    return truth[paired], guess[paired]


@dataclass(frozen=True)
class Edits:
    """What a reviewer does with some predictions: keeps, relabels, draws or deletes."""

    right: int = 0
    mislabelled: int = 0
    missed: int = 0
    spurious: int = 0

    def __add__(self, other: "Edits") -> "Edits":
        return Edits(
            self.right + other.right,
            self.mislabelled + other.mislabelled,
            self.missed + other.missed,
            self.spurious + other.spurious,
        )

    def __str__(self) -> str:
        return f"{self.mislabelled:,} to relabel, {self.missed:,} to draw, {self.spurious:,} to delete"

    @property
    def matched(self) -> int:
        return self.right + self.mislabelled

    @property
    def true_boxes(self) -> int:
        return self.matched + self.missed

    @property
    def total(self) -> int:
        return self.mislabelled + self.missed + self.spurious

    @property
    def per_box(self) -> float:
        """Edits for each true box. Labelling from nothing is 1.0."""
        return self.total / max(self.true_boxes, 1)

    @property
    def recall(self) -> float:
        """Share of the true boxes that were found, under any class."""
        return self.matched / max(self.true_boxes, 1)

    @property
    def precision(self) -> float:
        """Share of the predictions that lie on a true box, of any class."""
        return self.matched / max(self.matched + self.spurious, 1)

    @property
    def f1(self) -> float:
        return 2 * self.matched / max(self.true_boxes + self.matched + self.spurious, 1)


def count_edits(
    truth_xyxy: ArrayLike, truth_labels: ArrayLike, guess_xyxy: ArrayLike, guess_labels: ArrayLike
) -> Edits:
    """The edits that turn one frame's guesses into its truth."""
    true_labels, guessed_labels = np.asarray(truth_labels), np.asarray(guess_labels)
    truth, guess = match_boxes(truth_xyxy, guess_xyxy)
    right = int(np.sum(true_labels[truth] == guessed_labels[guess]))
    return Edits(
        right=right,
        mislabelled=len(truth) - right,
        missed=len(true_labels) - len(truth),
        spurious=len(guessed_labels) - len(guess),
    )


@dataclass(frozen=True)
class ScoredFrame:
    """One frame's true boxes and all its guesses, down to the weakest candidates."""

    truth_xyxy: ArrayLike
    truth_labels: ArrayLike
    guess_xyxy: ArrayLike
    guess_labels: ArrayLike
    scores: ArrayLike


def precision_curves(frames: Iterable[ScoredFrame]) -> dict[str, NDArray[np.float64]]:
    """For each class with a true box, precision at IOU_THRESHOLDS x RECALL_STEPS.

    This is COCO's definition without its limit of 100 guesses a frame, which a full lecture hall
    would exceed. A curve's mean is its average precision.
    """
    true_labels, labels, scores, hits = [], [], [], []
    for frame in frames:
        order = np.argsort(-np.asarray(frame.scores, dtype=float), kind="stable")
        true_labels.append(np.asarray(frame.truth_labels, dtype=str))
        labels.append(np.asarray(frame.guess_labels, dtype=str)[order])
        scores.append(np.asarray(frame.scores, dtype=float)[order])
        overlap = pairwise_iou(_as_xyxy(frame.guess_xyxy)[order], _as_xyxy(frame.truth_xyxy))
        hits.append(greedy_hits(overlap * (labels[-1][:, None] == true_labels[-1]), IOU_THRESHOLDS))
    if not labels:
        return {}
    order = np.argsort(-np.concatenate(scores), kind="stable")
    ranked_labels, ranked_hits = np.concatenate(labels)[order], np.concatenate(hits)[order]
    names, counts = np.unique(np.concatenate(true_labels), return_counts=True)
    return {
        str(name): _precision_envelope(ranked_hits[ranked_labels == name], int(count))
        for name, count in zip(names, counts, strict=True)
    }


def mean_average_precision(curves: Sequence[NDArray[np.float64]]) -> tuple[float, float]:
    """mAP50 and mAP50-95 of some classes' `precision_curves`. Zero for no class."""
    if not curves:
        return 0.0, 0.0
    stacked = np.stack(curves)
    return float(stacked[:, 0].mean()), float(stacked.mean())


def greedy_hits(overlap: NDArray[np.floating], thresholds: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Whether each of G guesses, best first, claims a free truth at each threshold. Shape (G, T).

    `overlap` has a row for each guess and a column for each truth.
    """
    # Most guesses have no rival for any truth that they touch, and need not take turns.
    touches = overlap >= thresholds.min()
    hits: NDArray[np.bool_] = overlap.max(axis=1, initial=0)[:, None] >= thresholds
    free = np.ones((len(thresholds), overlap.shape[1]), dtype=bool)
    levels = np.arange(len(thresholds))
    # Of equal overlaps COCO takes the last truth, and argmax the first.
    overlap = overlap[:, ::-1]
    for guess in np.flatnonzero(touches[:, touches.sum(axis=0) > 1].any(axis=1)):
        available = overlap[guess] * free
        best = available.argmax(axis=1)
        hits[guess] = available[levels, best] >= thresholds
        free[levels, best] &= ~hits[guess]
    return hits


def _precision_envelope(hits: NDArray[np.bool_], true_boxes: int) -> NDArray[np.float64]:
    found = np.cumsum(hits, axis=0)
    precision = found / np.arange(1, len(hits) + 1)[:, None]
    best_later = np.maximum.accumulate(precision[::-1], axis=0)[::-1]
    # A recall that is never reached indexes one past the end, and gets zero.
    padded = np.vstack([best_later, np.zeros(hits.shape[1])])
    return np.array(
        [
            padded[np.searchsorted(found[:, level] / true_boxes, RECALL_STEPS), level]
            for level in range(hits.shape[1])
        ]
    )


def _as_xyxy(xyxy: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(xyxy, dtype=np.float64).reshape(-1, 4)

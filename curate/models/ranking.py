"""Which frames teach a model most: those it is unsure of, that look unlike any labelled so far."""

import cv2
import numpy as np

from curate.analysis.metrics import confidence
from curate.core.boxes import Boxes
from curate.core.geometry import Array

THUMBNAIL_WH = (24, 14)

# Each pick is compared with every frame. Nobody reviews more than this many before the next training.
_SPREAD_PICKS = 200


def thumbnail(image: Array) -> Array:
    """What a frame looks like from afar, as a flat uint8 vector. A change in a row of seats shows in it."""
    step = max(min(image.shape[:2]) // 200, 1)
    return cv2.resize(image[::step, ::step], THUMBNAIL_WH, interpolation=cv2.INTER_AREA).ravel()


def expected_edits(boxes: Boxes, candidates: Boxes) -> float:
    """Offered boxes likely to be wrong, plus candidates likely to be right, taking scores as chances."""
    return float((1 - confidence(boxes)).sum() + np.nansum(candidates.score))


def rank_frames(doubts: Array, thumbnails: Array, labelled_thumbnails: Array) -> Array:
    """Indices of N frames, best first, from their `expected_edits` and (N, D) thumbnails.

    A frame's worth is its doubt times its distance to the nearest frame that is labelled or ranked
    before it, so the first few cover every room and arrangement instead of one hard minute.
    """
    points = thumbnails.astype(np.float32) - 128
    lengths = np.einsum("nd,nd->n", points, points)

    def distances_to(others: Array) -> Array:
        squared = lengths[:, None] - 2 * points @ others.T + np.einsum("nd,nd->n", others, others)
        return np.asarray(np.sqrt(squared.min(axis=1).clip(0)))

    nearest = np.full(len(points), 255 * np.sqrt(points.shape[1]))
    for start in range(0, len(labelled_thumbnails), 512):
        seen = labelled_thumbnails[start : start + 512].astype(np.float32) - 128
        nearest = np.minimum(nearest, distances_to(seen))
    # The root keeps one crowded room from filling the list; the 1 gives a frame with no box a turn.
    weights = np.sqrt(1 + doubts)
    waiting = np.ones(len(points), bool)
    picks = []
    for _ in range(min(_SPREAD_PICKS, len(points))):
        pick = int(np.argmax(np.where(waiting, weights * nearest, -1)))
        picks.append(pick)
        waiting[pick] = False
        nearest = np.minimum(nearest, distances_to(points[pick : pick + 1]))
    rest = np.argsort(-weights * nearest, kind="stable")
    return np.concatenate([np.array(picks, np.intp), rest[waiting[rest]]])

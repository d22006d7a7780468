"""Box geometry. A box is `xyxy`: left, top, right and bottom edges, in pixels from the top left corner."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def sizes(xyxy: Array) -> Array:
    """Width and height of each box. Shape (..., 2)."""
    return np.asarray(xyxy[..., 2:] - xyxy[..., :2])


def centres(xyxy: Array) -> Array:
    """Shape (..., 2)."""
    return np.asarray((xyxy[..., :2] + xyxy[..., 2:]) / 2)


def areas(xyxy: Array) -> Array:
    """Shape (...). An inverted box has no area."""
    sides = np.maximum(sizes(xyxy), 0)
    return np.asarray(sides[..., 0] * sides[..., 1])


def clip(xyxy: Array, image_wh: ArrayLike) -> Array:
    """The boxes cut to the image. `image_wh` has shape (2,) or (N, 2)."""
    return np.asarray(np.clip(xyxy, 0, np.tile(image_wh, 2)))


def intersection(a: Array, b: Array) -> Array:
    """Area shared by each box of `a` and its partner in `b`; the two broadcast."""
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.asarray(np.maximum(width, 0) * np.maximum(height, 0))


def iou(a: Array, b: Array) -> Array:
    """IoU of each box of `a` with its partner in `b`; the two broadcast. 0 where both are empty."""
    shared = intersection(a, b)
    return np.asarray(shared / np.maximum(areas(a) + areas(b) - shared, 1e-12))


def pairwise_intersection(a: Array, b: Array) -> Array:
    """Area that each of N boxes shares with each of M. Shape (N, M)."""
    return intersection(a[:, None], b[None])


def pairwise_iou(a: Array, b: Array) -> Array:
    """IoU of each of N boxes with each of M. Shape (N, M)."""
    return iou(a[:, None], b[None])


def shape_iou(sizes_wh: Array, anchors_wh: Array) -> Array:
    """IoU of each of N sizes with each of K anchors, centred on one point. Shape (N, K)."""
    (width, height), (anchor_width, anchor_height) = sizes_wh.T[:, :, None], anchors_wh.T
    shared = np.minimum(width, anchor_width) * np.minimum(height, anchor_height)
    return np.asarray(shared / (width * height + anchor_width * anchor_height - shared))


def nms(xyxy: Array, scores: Array, max_iou: float) -> Array:
    """Indices, best first, of the boxes that no better kept box overlaps by more than `max_iou`."""
    order = np.argsort(-scores, kind="stable")
    kept = []
    while len(order):
        best, order = order[0], order[1:]
        kept.append(best)
        order = order[iou(xyxy[best], xyxy[order]) <= max_iou]
    return np.array(kept, dtype=np.intp)


def overlapping_pairs(xyxy: Array, frame: Array) -> Iterator[tuple[Array, Array]]:
    """Row indices of every two boxes that share a frame and some area, in batches.

    Within one batch, no row is twice on the same side. The cost follows the number of boxes that lie
    above one another, not the square of a frame's boxes.
    """
    order = np.lexsort((xyxy[:, 0], frame))
    left, top, right, bottom = np.ascontiguousarray(xyxy[order].T)
    frames = np.append(frame[order], -1)
    left = np.append(left, np.inf)
    first = second = np.arange(len(order))
    while len(first):
        second = second + 1
        reached = (frames[first] == frames[second]) & (left[second] < right[first])
        first, second = first[reached], second[reached]
        meet = (top[first] < bottom[second]) & (top[second] < bottom[first])
        yield order[first[meet]], order[second[meet]]

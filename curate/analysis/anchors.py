"""Anchor sizes: k-means++ with distance 1 - IoU, then refined on mean IoU itself.

k-means moves an anchor to the middle of its cluster, which is not where its IoU is highest, and it stops
at the first local optimum. So many seeded starts climb the mean IoU together on a coarse summary of the
sizes, and the best go on to a fine one. The summaries are sorted, so the order of the boxes has no effect.
"""

from typing import Literal, NamedTuple

import numpy as np

from curate.core import geometry
from curate.core.boxes import FrameTable
from curate.core.geometry import Array, shape_iou

Fit = Literal["letterbox", "stretch"]

_COARSE_CELLS = 600
_FINE_CELLS = 8000
_STARTS_A_FINALIST = 12
_SMALLEST_PIXELS = 1e-3


class Sizes(NamedTuple):
    """M distinct sizes (M, 2), and the number of boxes (M,) that each stands for."""

    wh: Array
    counts: Array


def input_sizes(table: FrameTable, input_wh: tuple[int, int], fit: Fit = "letterbox") -> tuple[Array, Array]:
    """Sizes (M, 2) in pixels of a network's input, and a mask (N,) of the boxes whose image has a size."""
    scale = np.asarray(input_wh) / table.sizes_wh
    if fit == "letterbox":
        scale = scale.min(axis=1, keepdims=True)
    scaled = geometry.sizes(table.boxes.xyxy) * scale[table.boxes.frame]
    known = np.isfinite(scaled[:, 0])
    return np.maximum(scaled[known], _SMALLEST_PIXELS).astype(np.float32), known


def _distinct_sizes(sizes_wh: Array) -> Sizes:
    # A float32 pair read as one integer sorts many times faster than rows do.
    keys, counts = np.unique(np.ascontiguousarray(sizes_wh, np.float32).view(np.uint64), return_counts=True)
    return Sizes(keys.view(np.float32).reshape(-1, 2), counts)


def cluster_anchors(sizes_wh: Array, k: int, *, seed: int = 0) -> Array:
    """K whole-pixel anchors (K, 2) for N sizes, smallest first; fewer if there are fewer distinct sizes."""
    return AnchorSearch(sizes_wh).best(k, seed=seed)


class AnchorSearch:
    """The summaries of one set of sizes, to be searched for several k."""

    def __init__(self, sizes_wh: Array) -> None:
        distinct = _distinct_sizes(sizes_wh)
        self._whole = _distinct_sizes(np.maximum(np.rint(distinct.wh), 1)).wh
        self._fine = _summarise(distinct, _FINE_CELLS)
        self._coarse = _summarise(self._fine, _COARSE_CELLS)

    def best(self, k: int, *, seed: int = 0, restarts: int = 48) -> Array:
        if len(self._whole) <= k:
            return _by_area(self._whole)
        random = np.random.default_rng(seed)
        anchors = _kmeans(self._coarse, _seed(self._coarse, k, restarts, random))
        anchors, scores = _climb(self._coarse, anchors, first_step=0.08, steps=40)
        # Many starts reach the same optimum; the finalists are the best of those that differ.
        ranked = np.unique((-scores / self._coarse.counts.sum()).round(4), return_index=True)[1]
        finalists = anchors[ranked[: max(restarts // _STARTS_A_FINALIST, 1)]]
        climbed = _climb(self._fine, finalists, first_step=0.02, steps=30)[0]
        rounded = [_whole_pixels(self._fine, found, self._whole) for found in climbed]
        return _by_area(max(rounded, key=lambda found: best_iou(self._fine.wh, found) @ self._fine.counts))


def best_iou(sizes_wh: Array, anchors_wh: Array) -> Array:
    """Each size's IoU with the anchor that suits it best. Shape (N,)."""
    best = np.zeros(len(sizes_wh), sizes_wh.dtype)
    for anchor in anchors_wh.astype(sizes_wh.dtype):
        np.maximum(best, shape_iou(sizes_wh, anchor[None])[:, 0], out=best)
    return best


def _by_area(anchors: Array) -> Array:
    return np.asarray(anchors[np.lexsort((anchors[:, 0], anchors.prod(axis=1)))], np.int64)


def _summarise(sizes: Sizes, most: int) -> Sizes:
    """At most `most` sizes: the mean of each cell of a grid over log width and log height."""
    if len(sizes.wh) <= most:
        return sizes
    logs = np.log(sizes.wh)
    width, height = (logs - logs.min(axis=0)).T
    step = max(width.max(), height.max(), 1e-6) / 512
    while True:
        cells = (width / step).astype(np.int32) * 513 + (height / step).astype(np.int32)
        counts = np.bincount(cells, sizes.counts)
        used = np.flatnonzero(counts)
        if len(used) <= most:
            sums = np.stack([np.bincount(cells, sizes.counts * side)[used] for side in logs.T], axis=1)
            return Sizes(np.exp(sums / counts[used, None]).astype(np.float32), counts[used])
        step *= max(np.sqrt(len(used) / most), 1.1)


def _nearest(sizes: Sizes, anchors: Array) -> tuple[Array, Array]:
    """For R sets of anchors (R, K, 2): each size's best IoU (R, M), and that anchor's flat index (R, M)."""
    restarts, k, _ = anchors.shape
    ious = shape_iou(anchors.reshape(-1, 2), sizes.wh).reshape(restarts, k, -1)
    best = ious.max(axis=1)
    # argmax over a middle axis is many times slower than this.
    index = ((ious == best[:, None]) * np.arange(k, dtype=np.uint8)[:, None]).max(axis=1)
    return best, index + k * np.arange(restarts)[:, None]


def _sum_by_anchor(index: Array, values: Array, anchors: Array) -> Array:
    """Sums (R, K) of per-size values (R, M) over each anchor's cluster."""
    flat = np.broadcast_to(values, index.shape).ravel()
    return np.bincount(index.ravel(), flat, anchors.size // 2).reshape(anchors.shape[:2])


def _seed(sizes: Sizes, k: int, restarts: int, random: np.random.Generator) -> Array:
    """k-means++: each next anchor is a size drawn in proportion to its squared distance. Shape (R, K, 2)."""
    distance = np.ones((restarts, len(sizes.wh)))
    chosen = []
    for _ in range(k):
        cumulative = np.cumsum(distance**2 * sizes.counts, axis=1)
        drawn = (cumulative < random.random((restarts, 1)) * cumulative[:, -1:]).sum(axis=1)
        chosen.append(sizes.wh[drawn])
        distance = np.minimum(distance, 1 - shape_iou(chosen[-1], sizes.wh))
    return np.stack(chosen, axis=1)


def _kmeans(sizes: Sizes, anchors: Array, rounds: int = 8) -> Array:
    """Move each anchor to the geometric mean of its cluster, since IoU depends on ratios alone."""
    weighted_logs = np.log(sizes.wh).T * sizes.counts
    for _ in range(rounds):
        index = _nearest(sizes, anchors)[1]
        counts = _sum_by_anchor(index, sizes.counts, anchors)[..., None]
        sums = np.stack([_sum_by_anchor(index, side, anchors) for side in weighted_logs], axis=-1)
        anchors = np.where(counts > 0, np.exp(sums / np.maximum(counts, 1)), anchors).astype(np.float32)
    return anchors


def _climb(sizes: Sizes, anchors: Array, first_step: float, steps: int) -> tuple[Array, Array]:
    """Gradient ascent on total IoU, with sign-based steps (Rprop) since IoU has corners.

    Returns the best anchors (R, K, 2) seen by each start, and their total IoU (R,).
    """
    step = np.full(anchors.shape, first_step)
    previous = np.zeros(anchors.shape)
    best, best_score = anchors.copy(), np.zeros(len(anchors))
    area = sizes.wh.prod(axis=1)
    for _ in range(steps):
        iou, index = _nearest(sizes, anchors)
        score = (iou * sizes.counts).sum(axis=1)
        better = score > best_score
        best[better], best_score[better] = anchors[better], score[better]
        # d IoU / d log(side) = IoU (1 + IoU) ([anchor's side < box's side] - anchor's share of both areas)
        own = [anchors[..., side].ravel()[index] for side in (0, 1)]
        weight, share = iou * (1 + iou) * sizes.counts, 1 - area / (area + own[0] * own[1])
        slopes = [weight * ((own[side] < sizes.wh[:, side]) - share) for side in (0, 1)]
        direction = np.sign(np.stack([_sum_by_anchor(index, slope, anchors) for slope in slopes], axis=-1))
        step *= np.where(direction * previous < 0, 0.6, np.where(direction * previous > 0, 1.2, 1))
        anchors = (anchors * np.exp(direction * np.minimum(step, 0.2))).astype(np.float32)
        previous = direction
    return best, best_score


def _whole_pixels(sizes: Sizes, anchors: Array, spare: Array) -> Array:
    """Round the anchors, then move one at a time by a pixel while that helps. No two end up equal."""
    rounded = dict.fromkeys(map(tuple, np.maximum(np.rint(anchors), 1).tolist()))
    for size in spare[: 2 * len(anchors)].tolist():
        if len(rounded) < len(anchors):
            rounded[tuple(size)] = None
    whole = np.array(list(rounded), np.float32)
    moves = np.array([(x, y) for x in (0, -1, 1) for y in (0, -1, 1)], np.float32)
    ious = shape_iou(whole, sizes.wh)
    for _ in range(8):
        before = whole.copy()
        for index in range(len(whole)):
            others = np.delete(ious, index, axis=0).max(axis=0, initial=0)
            options = np.maximum(whole[index] + moves, 1)
            tried = shape_iou(options, sizes.wh)
            choice = (np.maximum(tried, others) * sizes.counts).sum(axis=1).argmax()
            whole[index], ious[index] = options[choice], tried[choice]
        if (whole == before).all():
            break
    return whole

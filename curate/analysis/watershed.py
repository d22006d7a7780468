"""From one seat's class scores over time to segments: proposals, their ranking, and what to offer."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from curate.core.geometry import Array

_STEPS = 20  # levels and shares both sweep (0, 1) in steps of 1 / 20
_MOST_BASINS = 48  # that one proposal absorbs
_SAME_PROPOSAL_IOU = 0.95
_RIVAL_IOU = 0.5
_LEAST_SCORE = 0.02
_LEAST_OFFERED = 0.1
_FLANK = 0.25


class Stream(NamedTuple):
    """Values that are constant between edges, and 0 outside them."""

    edges: Array
    """(T + 1,) rising seconds."""
    sums: Array
    """(T + 1, D) the integral up to each edge."""

    @classmethod
    def of(cls, edges: Array, values: Array) -> Self:
        """`values` has shape (T, D)."""
        return cls(edges, np.r_[np.zeros_like(values[:1]), np.cumsum(values * np.diff(edges)[:, None], 0)])

    def pool(self, cuts: Array) -> Array:
        """(..., K, D) the means between each two of the (..., K + 1) rising times."""
        place = np.interp(cuts, self.edges, np.arange(len(self.edges)))
        before = np.minimum(place.astype(int), len(self.edges) - 2)
        low = self.sums[before]
        sums = low + (place - before)[..., None] * (self.sums[before + 1] - low)
        return np.asarray(np.diff(sums, axis=-2) / np.maximum(np.diff(cuts), 1e-9)[..., None])


class Guesses(NamedTuple):
    """N segments at one seat."""

    spans: Array
    codes: Array
    scores: Array

    def take(self, rows: Array) -> Self:
        return type(self)(*(column[rows] for column in self))


def runs_above(scores: Array, level: float) -> tuple[Array, Array]:
    """The first index of each run of scores above the level, and the index after its last."""
    changes = np.flatnonzero(np.diff(np.r_[False, scores > level, False]))
    return changes[::2], changes[1::2]


def watershed(edges: Array, scores: Array) -> Array:
    """(N, 2) distinct spans for one class's (T,) scores.

    Runs above a level are basins. From each basin, the following ones are absorbed until basins would
    cover less than a share of the span.
    """
    found, earlier = [np.empty(0, int)], -1
    for level in np.arange(1, _STEPS) / _STEPS:
        if (above := int((scores > level).sum())) in (earlier, 0):
            continue
        earlier = above
        starts, ends = runs_above(scores, level)
        filled = np.r_[0, np.cumsum(edges[ends] - edges[starts])]
        last = np.arange(len(starts))[:, None] + np.arange(min(len(starts), _MOST_BASINS))
        exists = last < len(starts)
        last = np.minimum(last, len(starts) - 1)
        cover = (filled[last + 1] - filled[:-1, None]) / (edges[ends[last]] - edges[starts, None])
        # How many of the shares each span, and every shorter one, still meets.
        met = np.minimum(np.minimum.accumulate(cover * exists, axis=1) * _STEPS + 1e-9, _STEPS - 1) // 1
        rows, columns = np.nonzero(np.diff(met, append=0, axis=1))
        found.append(starts[rows] * len(edges) + ends[last[rows, columns]])
    return np.asarray(edges[np.stack(np.divmod(np.unique(np.concatenate(found)), len(edges)), axis=1)])


def propose(edges: Array, scores: Array) -> Guesses:
    """Every class's proposals from (T, C) scores, each scored by how it stands out from its flanks."""
    parts = []
    for code, column in enumerate(scores.T):
        spans = watershed(edges, column)
        flank = _FLANK * np.diff(spans)
        cuts = np.c_[spans[:, :1] - flank, spans, spans[:, 1:] + flank]
        before, inside, after = Stream.of(edges, column[:, None]).pool(cuts)[..., 0].T
        contrast = np.clip(inside - (before + after) / 2, 0, 1)
        parts.append(Guesses(spans, np.full(len(spans), code), contrast))
    return suppress(Guesses(*map(np.concatenate, zip(*parts, strict=True))), _SAME_PROPOSAL_IOU)


def suppress(guesses: Guesses, max_iou: float = _RIVAL_IOU) -> Guesses:
    """Best first, those that no better one of their class overlaps by more than `max_iou`."""
    kept = [np.empty(0, int)]
    for code in np.unique(guesses.codes):
        rows = np.flatnonzero(guesses.codes == code)
        starts, ends = guesses.spans[rows].T
        boxes = np.c_[starts, np.zeros(len(rows)), ends - starts, np.ones(len(rows))].tolist()
        best = cv2.dnn.NMSBoxes(boxes, guesses.scores[rows].tolist(), _LEAST_SCORE, max_iou)
        kept.append(rows[np.array(best, int)])
    rows = np.concatenate(kept)
    return guesses.take(rows[np.argsort(-guesses.scores[rows], kind="stable")])


def offer(ranked: Guesses, shortest: float) -> Guesses:
    """Segments that do not overlap, in time order: each moment goes to the best guess that covers it.

    A sliver under `shortest` seconds, or a gap, is shared between the two segments that it parts.
    """
    ranked = ranked.take(ranked.scores >= _LEAST_OFFERED)
    edges = np.unique(ranked.spans)
    owner = np.full(max(len(edges) - 1, 0), -1)
    for row, (first, last) in reversed(list(enumerate(np.searchsorted(edges, ranked.spans)))):
        owner[first:last] = row
    kept: list[list[float]] = []
    firsts = np.flatnonzero(np.diff(owner, prepend=-2))
    for first, last in zip(firsts, [*firsts[1:], len(owner)], strict=False):
        row, start, end = owner[first], edges[first], edges[last]
        if row < 0 or end - start < min(shortest, np.ptp(ranked.spans[row])):
            continue
        code, score = ranked.codes[row], ranked.scores[row]
        if kept and start - kept[-1][1] < 2 * shortest:
            if kept[-1][2] == code:
                start, _, _, earlier = kept.pop()
                score = max(score, earlier)
            else:
                start = kept[-1][1] = (start + kept[-1][1]) / 2
        kept.append([start, end, code, score])
    table = np.array(kept).reshape(-1, 4)
    return Guesses(table[:, :2], table[:, 2].astype(int), table[:, 3])

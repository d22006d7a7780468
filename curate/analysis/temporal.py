"""Scoring segments: ActivityNet's mAP by temporal IoU, with guesses held to their seat."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from curate.analysis.metrics import greedy_hits
from curate.analysis.seats import as_places, number_seats
from curate.core.geometry import Array
from curate.core.segments import (
    NO_SEAT,
    NOTHING,
    Segment,
    SegmentGuesses,
    VideoSegments,
    by_seat,
    pairwise_overlap,
    pairwise_temporal_iou,
    spans_of,
)

TEMPORAL_IOUS = np.r_[0.1, 0.2, 0.3, 0.4, np.linspace(0.5, 0.95, 10)]
"""THUMOS14's five end where ActivityNet's ten begin."""
_HALF = 4


class SegmentClassScore(msgspec.Struct):
    segments: int
    ap50: float
    ap50_95: float


class TemporalScores(msgspec.Struct):
    true_segments: int
    guesses: int
    map50: float
    map50_95: float
    """The mean over temporal IoU 0.5, 0.55 ... 0.95, as ActivityNet gives it."""
    map10_50: float
    """The mean over 0.1, 0.2 ... 0.5, THUMOS14's thresholds."""
    map_by_iou: dict[str, float]
    classes: dict[str, SegmentClassScore]


def renumbered(guesses: SegmentGuesses, truth: VideoSegments) -> SegmentGuesses:
    """The guesses with the numbers that `truth` has for the seats at the same places."""
    if not (guesses.seats and truth.seats):
        return guesses
    xyxy = np.array(list(guesses.seats.values()))
    numbers = dict(zip(guesses.seats, number_seats(xyxy, truth.seats), strict=True))
    offered, ranked = (
        [msgspec.structs.replace(s, seat=numbers.get(s.seat, s.seat)) for s in segments]
        for segments in (guesses.offered, guesses.ranked)
    )
    seats = as_places(numbers.values(), xyxy)
    return msgspec.structs.replace(guesses, offered=offered, ranked=ranked, seats=seats)


def are_reviewed(spans: Array, vouched: Sequence[Segment], complete: bool) -> Array:
    """(N,) whether most of each span lies in time that was reviewed at its seat."""
    covered = pairwise_overlap(spans, spans_of(vouched)).sum(axis=1)
    return np.asarray(complete | (covered > np.diff(spans)[:, 0] / 2))


def score_segments(videos: Iterable[tuple[VideoSegments, Sequence[Segment]]]) -> TemporalScores:
    """mAP of each video's guesses against its truth. Guesses in time that nobody reviewed do not count.

    Where the truth has no seats, the guesses' seats do not matter.
    """
    true_counts: Counter[str] = Counter()
    found: dict[str, list[tuple[Array, Array]]] = defaultdict(list)
    for truth, guesses in videos:
        vouched = by_seat(truth.segments)
        true_counts.update(segment.label for segment in truth.segments if segment.label != NOTHING)
        for seat, at_seat in ({NO_SEAT: guesses} if set(vouched) <= {NO_SEAT} else by_seat(guesses)).items():
            ranked = sorted(at_seat, key=lambda guess: -_score(guess))
            spans, labels = spans_of(ranked), np.array([guess.label for guess in ranked], object)
            scores = np.array([_score(guess) for guess in ranked])
            counted = are_reviewed(spans, vouched[seat], truth.complete)
            for label in set(labels):
                rows = counted & (labels == label)
                true = spans_of(segment for segment in vouched[seat] if segment.label == label)
                hits = greedy_hits(pairwise_temporal_iou(spans[rows], true), TEMPORAL_IOUS)
                found[label].append((scores[rows], hits))
    precisions = {label: _average_precision(found[label], n) for label, n in sorted(true_counts.items())}
    means = np.mean(list(precisions.values()), axis=0) if precisions else np.zeros(len(TEMPORAL_IOUS))
    return TemporalScores(
        true_segments=true_counts.total(),
        guesses=sum(len(scores) for parts in found.values() for scores, _ in parts),
        map50=float(means[_HALF]),
        map50_95=float(means[_HALF:].mean()),
        map10_50=float(means[: _HALF + 1].mean()),
        map_by_iou={f"{iou:.2f}": float(mean) for iou, mean in zip(TEMPORAL_IOUS, means, strict=True)},
        classes={
            label: SegmentClassScore(true_counts[label], float(row[_HALF]), float(row[_HALF:].mean()))
            for label, row in precisions.items()
        },
    )


def _score(guess: Segment) -> float:
    return 1 if guess.score is None else guess.score


def _average_precision(parts: Sequence[tuple[Array, Array]], true_segments: int) -> Array:
    """At each threshold, the whole area under the precision's envelope: not COCO's 101 samples of it."""
    if not parts:
        return np.zeros(len(TEMPORAL_IOUS))
    scores, hits = map(np.concatenate, zip(*parts, strict=True))
    hits = hits[np.argsort(-scores, kind="stable")]
    precision = np.cumsum(hits, axis=0) / np.arange(1, len(hits) + 1)[:, None]
    return np.asarray((np.maximum.accumulate(precision[::-1])[::-1] * hits).sum(axis=0) / true_segments)

"""Segments: when a behaviour starts and ends at a seat."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec
import numpy as np

from curate.core.geometry import Array

NO_SEAT = 0
"""The seat of a segment that belongs to the whole picture."""
NOTHING = ""
"""The label of reviewed time in which none of the classes happens."""
Places = dict[int, tuple[float, float, float, float]]
"""Each seat's usual box in pixels, by its number."""


class Segment(msgspec.Struct, frozen=True, omit_defaults=True):
    label: str
    start_seconds: float
    end_seconds: float
    seat: int = NO_SEAT
    score: float | None = None
    """A guess's confidence."""
    prelabelled: bool = False
    """True for a vouched segment that began as a guess."""


class VideoSegments(msgspec.Struct):
    """`Segments/VIDEO.json`: what a person vouches for."""

    segments: list[Segment] = []
    seats: Places = {}
    complete: bool = False
    """Whether time without a segment has none. If not, it has not been reviewed."""
    duration_seconds: float | None = None
    subset: str | None = None
    imported_as: str | None = None
    """The video's id in the file that it came from, if that is not its name."""
    version: int = 1


class SegmentGuesses(msgspec.Struct):
    """`Predictions/Segments/VIDEO.json`. No guess comes from a model that learned from its seat."""

    method: str
    offered: list[Segment] = []
    """For review: at one seat they do not overlap."""
    ranked: list[Segment] = []
    """For mAP: rival guesses as well."""
    seats: Places = {}
    labelled_share: float = 0
    """The share of the frames behind them that were annotated or trained on."""
    version: int = 1


def spans_of(segments: Iterable[Segment]) -> Array:
    """(N, 2) starts and ends."""
    return np.array([(s.start_seconds, s.end_seconds) for s in segments], float).reshape(-1, 2)


def by_seat(segments: Iterable[Segment]) -> defaultdict[int, list[Segment]]:
    groups = defaultdict(list)
    for segment in segments:
        groups[segment.seat].append(segment)
    return groups


def pairwise_overlap(a: Array, b: Array) -> Array:
    """Seconds that each of N spans shares with each of M. Shape (N, M)."""
    return np.asarray(np.maximum(np.minimum(a[:, 1:], b[:, 1]) - np.maximum(a[:, :1], b[:, 0]), 0))


def pairwise_temporal_iou(a: Array, b: Array) -> Array:
    """Shape (N, M)."""
    shared = pairwise_overlap(a, b)
    return np.asarray(shared / np.maximum(np.diff(a) + np.diff(b).T - shared, 1e-12))


def outside(segment: Segment, taken: Iterable[Segment]) -> list[Segment]:
    """The parts of a segment that none of `taken` covers, whatever their seats."""
    parts, start = [], segment.start_seconds
    for other in sorted(taken, key=lambda other: other.start_seconds):
        if other.end_seconds > start and other.start_seconds < segment.end_seconds:
            parts.append((start, other.start_seconds))
            start = other.end_seconds
    parts.append((start, segment.end_seconds))
    return [msgspec.structs.replace(segment, start_seconds=a, end_seconds=b) for a, b in parts if b > a]

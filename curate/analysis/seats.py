"""Linking a lesson's boxes into seats. A seat is a place in the picture, never a person."""

from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from curate.core.boxes import FrameTable
from curate.core.geometry import Array, areas, centres, sizes
from curate.core.segments import Places

_REACH = 1.0
"""A box belongs to no seat that is farther away, as `pairwise_distance` measures it."""
_LEAST_SHARE = 0.15  # of the frames; anything rarer is somebody passing, or a false box
_MOST_SHARED = 0.2
_ROUNDS = 3
_FRAMES_TO_FIND = 120


class Seats(NamedTuple):
    xyxy: Array
    """(S, 4) each seat's usual box, row by row from the bottom of the picture."""
    of_box: Array
    """(N,) each box's seat, or -1. No seat has two boxes in one frame."""


def pairwise_distance(a: Array, b: Array) -> Array:
    """(N, M) how far apart boxes are, in box sizes, with a little added for a difference in size."""
    usual = (sizes(a)[:, None] + sizes(b)) / 2
    apart = np.linalg.norm((centres(a)[:, None] - centres(b)) / np.maximum(usual, 1e-9), axis=2)
    scale = np.log(np.maximum(areas(a), 1e-9))[:, None] - np.log(np.maximum(areas(b), 1e-9))
    return np.asarray(np.hypot(apart, scale / 4))


def match_places(xyxy: Array, places: Array) -> Array:
    """(N,) the place of each box, one box a place, or -1 where none is in reach."""
    distance = pairwise_distance(xyxy, places)
    rows, columns = linear_sum_assignment(np.minimum(distance, _REACH))
    matched = np.full(len(xyxy), -1)
    matched[rows] = np.where(distance[rows, columns] < _REACH, columns, -1)
    return matched


def link_seats(table: FrameTable) -> Seats:
    """Cluster the boxes by place, as k-means would if a cluster could take only one box a frame."""
    frames = [table.boxes.xyxy[start:end] for start, end in zip(table.starts, table.starts[1:], strict=False)]
    peopled = [xyxy for xyxy in frames if len(xyxy)]
    if not peopled:
        return Seats(np.empty((0, 4)), np.empty(0, int))
    spread = peopled[:: -(-len(peopled) // _FRAMES_TO_FIND)]
    places = _first_places(spread)
    for _ in range(_ROUNDS):
        places = _settle(spread, places)
    places = places[_row_by_row(places)]
    return Seats(places, np.concatenate([match_places(xyxy, places) for xyxy in frames]))


def _first_places(frames: list[Array]) -> Array:
    """Each box that no place can take starts one. A place is the mean of its boxes."""
    places, counts = np.empty((0, 4)), np.empty(0)
    for xyxy in frames:
        seat = match_places(xyxy, places)
        taken = seat[seat >= 0]
        counts[taken] += 1
        places[taken] += (xyxy[seat >= 0] - places[taken]) / counts[taken, None]
        places, counts = np.r_[places, xyxy[seat < 0]], np.r_[counts, np.ones((seat < 0).sum())]
    return places


def _settle(frames: list[Array], places: Array) -> Array:
    """Move places to the median of their boxes, join those that are taken in turn, drop rare ones."""
    held = np.full((len(places), len(frames), 4), np.nan)
    for column, xyxy in enumerate(frames):
        seat = match_places(xyxy, places)
        held[seat[seat >= 0], column] = xyxy[seat >= 0]
    taken = ~np.isnan(held[..., 0])
    distance = pairwise_distance(places, places)
    near = np.argwhere(np.triu(distance < _REACH, 1))
    for a, b in near[np.argsort(distance[near[:, 0], near[:, 1]])]:
        rarer = min(taken[a].sum(), taken[b].sum())
        if rarer and (taken[a] & taken[b]).sum() <= _MOST_SHARED * rarer:
            held[a, ~taken[a]] = held[b, ~taken[a]]
            taken[a] |= taken[b]
            taken[b] = False
    counts = taken.sum(axis=1)
    kept = counts >= max(min(_LEAST_SHARE * len(frames), counts.max()), 1)
    return np.asarray(np.nanmedian(held[kept], axis=1))


def _row_by_row(places: Array) -> Array:
    """A row takes the seats whose centres lie within half a box of its lowest."""
    (x, y), heights = centres(places).T, sizes(places)[:, 1]
    rows, top = np.zeros(len(places)), np.inf
    for seat in np.argsort(-y):
        top = top if y[seat] > top else y[seat] - heights[seat] / 2
        rows[seat] = -top
    return np.lexsort((x, rows))


def number_seats(xyxy: Array, known: Places) -> list[int]:
    """The number of the `known` seat at each of these places, or else one that none of those has."""
    numbers = list(known)
    unused = (number for number in count(1) if number not in known)
    matched = match_places(xyxy, np.array(list(known.values()), float).reshape(-1, 4))
    return [numbers[index] if index >= 0 else next(unused) for index in matched]


def as_places(numbers: Iterable[int], xyxy: Array) -> Places:
    return {number: tuple(box) for number, box in zip(numbers, xyxy.round(1).tolist(), strict=True)}

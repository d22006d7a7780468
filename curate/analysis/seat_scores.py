"""The classifier's scores at each seat over time, as the stored boxes give them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from curate.analysis.lessons import Lesson
from curate.analysis.seats import Seats
from curate.core.geometry import Array


class SeatScores(NamedTuple):
    edges: Array
    """(T + 1,) the seconds that part the frames' spans, and the breaks."""
    frames: Array
    """(T,) the frame that stands for each of those cells; -1 in a break."""
    by_frame: Array
    """(S, F, C) all 0 where the seat has no box."""

    def of_seat(self, seat: int) -> Array:
        """(T, C)"""
        return np.asarray(self.by_frame[seat, self.frames] * (self.frames >= 0)[:, None])

    def parts(self) -> list[slice]:
        """The runs of cells between the breaks."""
        changes = np.flatnonzero(np.diff(np.r_[False, self.frames >= 0, False]))
        return [slice(first, last) for first, last in changes.reshape(-1, 2)]


def seat_scores(lesson: Lesson, seats: Seats, classes: Sequence[str]) -> SeatScores:
    """A box gives its class its confidence, or 1 if it is an annotation. The others share the rest."""
    codes = {name: code for code, name in enumerate(classes)}
    rows = (seats.of_box >= 0) & ~lesson.table.boxes.unclassified
    boxes, seat = lesson.table.boxes[rows], seats.of_box[rows]
    sure = np.clip(np.nan_to_num(boxes.class_score, nan=1), 0, 1)
    by_frame = np.zeros((len(seats.xyxy), len(lesson.table), len(classes)))
    by_frame[seat, boxes.frame] = ((1 - sure) / max(len(classes) - 1, 1))[:, None]
    by_frame[seat, boxes.frame, np.array([codes[name] for name in boxes.names], int)] = sure
    edges = np.unique(lesson.spans_seconds.round(3))
    middles = (edges[1:] + edges[:-1]) / 2
    frames = lesson.frame_at(middles)
    return SeatScores(edges, np.where(middles < lesson.spans_seconds[frames, 1], frames, -1), by_frame)

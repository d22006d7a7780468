"""One video's frames in time order, with their boxes and the time that each stands for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from curate.core.boxes import FrameTable
from curate.core.geometry import Array

# A gap between frames that is longer than both is a break in the lesson.
_BREAK_SECONDS = 120
_BREAK_GAPS = 4


@dataclass(frozen=True, eq=False)
class Lesson:
    """The F frames of a video that have an annotation or a prediction."""

    video: str
    table: FrameTable
    """Students only: ignored and unusable boxes are left out."""
    models: list[str | None]
    """For each frame, the model whose prediction it is; None for an annotation."""
    times_seconds: Array | None
    """(F,) rising. None for frames of no known video."""
    duration_seconds: float | None = None
    sampled_seconds: Sequence[tuple[float, float | None]] = ()
    """The spans that were not cut out, if that is known."""
    unlabelled: int = 0
    """Its other frames, which have neither."""

    @cached_property
    def reviewed(self) -> Array:
        """(F,) true for the frames that have an annotation."""
        return np.array([model is None for model in self.models], bool)

    @cached_property
    def _reach(self) -> Array:
        times = np.arange(len(self.table), dtype=float) if self.times_seconds is None else self.times_seconds
        return frame_spans(times, self.sampled_seconds)

    @cached_property
    def weights(self) -> Array:
        """(F,) each frame's share of the lesson. Evenly spaced frames weigh the same."""
        lengths = np.diff(self._reach)[:, 0]
        return np.asarray(lengths / lengths.sum())

    @cached_property
    def spans_seconds(self) -> Array:
        """(F, 2) the part of the video that each frame stands for."""
        spans = np.clip(self._reach, 0, self.duration_seconds)
        if self.times_seconds is None or not (self.sampled_seconds or self.duration_seconds):
            return np.asarray(spans)
        # The first and last frames of a sampled part stand for the time up to its ends, and no further.
        times, steps = self.times_seconds, np.diff(self._reach)[:, 0]
        if len(times) == 1:
            steps[:] = np.inf
        opens = np.r_[True, spans[1:, 0] > spans[:-1, 1] + 1e-6]
        for start, end in self.sampled_seconds or [(0, None)]:
            end = end or self.duration_seconds or np.inf
            if len(times) == 1 and not (start - 1 < times[0] < end < np.inf):
                continue
            spans[opens & (np.abs(times - start) <= 0.51 * steps), 0] = start
            spans[np.roll(opens, -1) & (times < end) & (end <= times + 1.01 * steps), 1] = end
        spans[:-1, 1] = np.minimum(spans[:-1, 1], spans[1:, 0])
        return np.asarray(spans)

    def frame_at(self, seconds: ArrayLike) -> Array:
        """The frame that stands for each time; in a break, the one before it."""
        return np.asarray(np.maximum(np.searchsorted(self.spans_seconds[:, 0], seconds, "right") - 1, 0))


def frame_spans(times: Array, sampled: Sequence[tuple[float, float | None]] = ()) -> Array:
    """(F, 2) each frame stands for the time half way to its neighbours, but not for a break.

    At a break, and at both ends, it reaches as far as it does on its other side.
    """
    gaps = np.diff(times)
    usual = float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0
    joined = gaps <= max(_BREAK_SECONDS, _BREAK_GAPS * usual)
    if sampled:
        inside = [(times[1:] > start) & (times[1:] <= (end or np.inf)) for start, end in sampled]
        joined &= np.any(
            [
                rows & (times[:-1] > start - usual / 2)
                for rows, (start, _) in zip(inside, sampled, strict=True)
            ],
            axis=0,
        )
    if joined.any() and gaps[joined].any():
        usual = float(np.median(gaps[joined & (gaps > 0)]))
    known = np.r_[np.nan, np.where(joined, gaps, np.nan), np.nan]
    sides = np.stack([known[:-1], known[1:]], axis=1)
    sides = np.where(np.isnan(sides), sides[:, ::-1], sides)
    sides = np.where(np.isnan(sides) | (sides.sum(axis=1, keepdims=True) == 0), usual, sides)
    room = np.r_[np.inf, np.where(gaps > 0, gaps, np.inf), np.inf]
    return np.asarray(
        times[:, None] + np.minimum(sides, np.stack([room[:-1], room[1:]], axis=1)) * [-0.5, 0.5]
    )

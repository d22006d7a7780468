"""Which frames to take."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from curate.video.packets import Column, column
from curate.video.timeline import MICROSECONDS, Timeline

Span = tuple[float, float]
"""Seconds from, included, and to, not included."""

# A frame that stays longer than this marks a pause in the recording, which is not footage.
_LONGEST_FRAME_US = 10 * MICROSECONDS


def kept_spans(start: float, end: float, skipped: Iterable[Span]) -> list[Span]:
    """What is left of the time from `start` to `end`, in order."""
    kept = []
    for cut_start, cut_end in [*sorted(skipped), (end, end)]:
        if start < min(cut_start, end):
            kept.append((start, min(cut_start, end)))
        start = max(start, cut_end)
    return kept


def every(timeline: Timeline, spans: Sequence[Span], seconds: float, keyframes: bool) -> list[int]:
    """The frames on screen at those multiples of `seconds` that fall in the spans, once each."""
    step = seconds * MICROSECONDS
    chosen: set[int] = set()
    for start, end in _in_microseconds(timeline, spans):
        keys = _keyframes(timeline, start, end) if keyframes else []
        key_times = [timeline.times_us[key] for key in keys]
        index = math.ceil((start - 0.5) / step)
        while (moment := round(index * step)) < end:
            frame = timeline.frame_at(moment / MICROSECONDS)
            chosen.add(keys[_nearest(key_times, moment)] if keys else frame)
            # Leap over the moments that would give this frame again.
            gone = timeline.times_us[frame + 1] if frame + 1 < len(timeline) else end
            index = max(index + 1, math.floor((gone - 1) / step))
    return sorted(chosen)


def footage(timeline: Timeline, spans: Sequence[Span], keyframes: bool) -> tuple[int, int]:
    """Microseconds of footage in the spans, and the number of frames to choose from."""
    candidates, _, length = _candidates(timeline, spans, keyframes)
    return length, len(candidates)


def share_out(count: int, footages: Sequence[tuple[int, int]]) -> list[int]:
    """Divide `count` among videos by length. What one has too few frames for goes to the others."""
    shares = [0] * len(footages)
    while (left := count - sum(shares)) > 0:
        lengths = [max(1, us) * (n < most) for n, (us, most) in zip(shares, footages, strict=True)]
        if not (total := sum(lengths)):
            break
        # Rounding the running total spreads a few frames evenly over many videos.
        edges = [0, *((2 * left * edge + total) // (2 * total) for edge in accumulate(lengths))]
        for video, (_, most) in enumerate(footages):
            shares[video] = min(most, shares[video] + edges[video + 1] - edges[video])
    return shares


def spread(timeline: Timeline, spans: Sequence[Span], count: int, keyframes: bool) -> list[int]:
    """`count` different frames, from the middles of equal parts of the footage in the spans."""
    candidates, offsets, length = _candidates(timeline, spans, keyframes)
    count = min(count, len(candidates))
    chosen, index = [], -1
    for part in range(count):
        moment = length * (2 * part + 1) // (2 * count)
        ideal = _nearest(offsets, moment) if keyframes else bisect_left(offsets, moment + 1) - 1
        index = min(max(ideal, index + 1), len(candidates) - count + part)
        chosen.append(candidates[index])
    return chosen


def _candidates(timeline: Timeline, spans: Sequence[Span], keyframes: bool) -> tuple[Column, Column, int]:
    """Frames to choose from, the footage before each, and all the footage, in microseconds."""
    times = timeline.times_us
    candidates, offsets, length = column(), column(), 0
    for start, end in _in_microseconds(timeline, spans):
        keys = set(_keyframes(timeline, start, end)) if keyframes else None
        stop = bisect_left(times, end)
        for frame in range(bisect_left(times, start), stop):
            if not keys or frame in keys:
                candidates.append(frame)
                offsets.append(length)
            gone = times[frame + 1] if frame + 1 < stop else end
            length += min(gone - times[frame], _LONGEST_FRAME_US)
    return candidates, offsets, length


def _in_microseconds(timeline: Timeline, spans: Sequence[Span]) -> Iterator[tuple[int, int]]:
    for start, end in spans:
        if start < timeline.duration_seconds:
            yield round(start * MICROSECONDS), round(min(end * MICROSECONDS, timeline.duration_us))


def _keyframes(timeline: Timeline, start_us: int, end_us: int) -> list[int]:
    return [
        frame
        for frame, packet in zip(timeline.key_frames, timeline.key_packets, strict=True)
        if frame < len(timeline)
        and (timeline.counted or timeline.packets[frame] == packet)
        and start_us <= timeline.times_us[frame] < end_us
    ]


def _nearest(values: Sequence[int], value: int) -> int:
    after = min(bisect_left(values, value), len(values) - 1)
    before = max(0, after - 1)
    return before if value - values[before] <= values[after] - value else after

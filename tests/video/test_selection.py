"""Properties of the clock and of the choice of frames."""

import math
from array import array
from itertools import accumulate

from hypothesis import given
from hypothesis import strategies as st

from curate.video import selection
from curate.video.clock import MISSING, build_clock, without_wild
from curate.video.packets import column
from curate.video.timeline import Timeline

ALL = [(0, math.inf)]
steps_ms = st.lists(st.sampled_from([1, 33, 40, 500, 60_000]), min_size=1, max_size=40)


def timeline_of(steps):
    *times, end = accumulate((step * 1000 for step in steps), initial=0)
    every, keys = column(range(len(times))), column(range(0, len(times), 4))
    return Timeline(
        column(times), bytes(len(times)), every, every, keys, keys, keys, keys, column(), column(), [], end,
        counted=False, field_pairs=False, reorder_depth=0, pixel_aspect=1, cut_short=False,
    )  # fmt: skip


@given(steps_ms, st.sampled_from([100, 333, 1000, 10_600]))
def test_every_gives_the_frame_on_screen_once(steps, every_ms):
    times = list(accumulate(steps, initial=0))
    on_screen = {sum(time <= moment for time in times) - 1 for moment in range(0, times[-1], every_ms)}
    assert selection.every(timeline_of(steps), ALL, every_ms / 1000, False) == sorted(on_screen)


@given(st.lists(steps_ms, min_size=1, max_size=4), st.integers(1, 100), st.booleans())
def test_count_gives_that_many_different_frames(videos, count, keyframes):
    timelines = [timeline_of(steps) for steps in videos]
    shares = selection.share_out(count, [selection.footage(t, ALL, keyframes) for t in timelines])
    chosen = [set(selection.spread(t, ALL, n, keyframes)) for t, n in zip(timelines, shares, strict=True)]
    available = sum(len(t.key_frames) if keyframes else len(t) for t in timelines)
    assert sum(map(len, chosen)) == min(count, available)


def test_few_frames_are_spread_over_many_videos():
    assert selection.share_out(3, [(1000, 50)] * 9) == [0, 1, 0] * 3


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 9)), max_size=5), st.integers(0, 30))
def test_kept_time_is_what_nothing_cuts(cuts, moment):
    skipped = [(start, start + length) for start, length in cuts]
    kept = sum(start <= moment < end for start, end in selection.kept_spans(3, 25, skipped))
    assert kept == (3 <= moment < 25 and not any(start <= moment < end for start, end in skipped))


@given(st.lists(st.integers(-500, 5000) | st.just(MISSING), min_size=1, max_size=80), st.booleans())
def test_clock_starts_at_zero_and_never_goes_back(stamps, reorders):
    clock = build_clock(stamps, set(range(0, len(stamps), 5)), 40, reorders)
    assert sorted(clock.order) == list(range(len(stamps)))
    assert list(clock.times) == sorted(clock.times)
    assert clock.times[0] == 0


def test_one_wild_or_repeated_stamp_does_not_move_the_rest():
    stamps = without_wild(array("q", [0, 40, 9_999_999, 120, 200, 200, 240]), 40)
    clock = build_clock(stamps, {0}, 40, False)
    assert list(clock.times) == list(range(0, 280, 40))
    assert list(clock.estimated) == [0, 0, 1, 0, 1, 0, 0]

"""From the timestamps that a recorder wrote to one clock that starts at 0 and never goes back."""

from array import array
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

MISSING = -(2**63)
"""Stands for a packet without a timestamp."""

# No codec shows a frame before all of the 32 frames stored ahead of it.
_REORDER_LIMIT = 32
_WILD_STEPS = 250


class Clock(NamedTuple):
    """Packets in the order they are shown, with their times in the unit of the stamps."""

    order: "array[int]"
    times: "array[int]"
    estimated: bytearray


def usual_step(stamps: Sequence[int]) -> int | None:
    """The median time from one frame to the next, or None if the stamps do not tell."""
    first = stamps[:2000]
    known = [stamp for stamp in first if stamp != MISSING]
    # Stamps that are mostly absent or mostly equal are no clock.
    if not known or 2 * sum(a != b for a, b in pairwise(known)) < len(first):
        return None
    # Sorting a stretch at a time undoes reordering without mixing the two sides of a jump.
    stretches = (sorted(known[at : at + 64]) for at in range(0, len(known), 64))
    steps = [b - a for stretch in stretches for a, b in pairwise(stretch) if b > a]
    return sorted(steps)[len(steps) // 2] if steps else None


def without_wild(stamps: "array[int]", step: float) -> "array[int]":
    """The stamps, less each one that the next repeats or that is far from all around it."""
    tame = stamps[:]
    far, near = _WILD_STEPS * step, _REORDER_LIMIT * step
    triples = zip(stamps, stamps[1:], stamps[2:], strict=False)
    for index, (before, stamp, after) in enumerate(triples, start=1):
        if stamp == after:
            tame[index] = MISSING
        elif abs(stamp - before) > far and abs(after - before) < near and before != MISSING:
            # B-frames that straddle a pause look wild too, but they have company.
            around = stamps[max(0, index - _REORDER_LIMIT) : index + _REORDER_LIMIT]
            if sum(abs(stamp - other) < near for other in around) == 1:
                tame[index] = MISSING
    return tame


def build_clock(stamps: Sequence[int], keys: Collection[int], step: float, reorders: bool) -> Clock:
    """Order and time packets by their stamps, given in stored order.

    With `reorders`, stamps may run a little out of order, as those of B-frames do. Where they jump
    back, time goes on `step` after the frame before, and is an estimate from there on. A packet
    without a stamp gets an estimate between its neighbours.
    """
    filled = _filled(stamps, step)
    clock = Clock(array("q"), array("q"), bytearray())
    jumps = set(_jumps(filled, keys, reorders))
    shift, has_jumped = 0, False
    # Reordering never crosses a keyframe, so a day's recording is sorted a few frames at a time.
    for start, stop in pairwise(sorted({0, *keys, *jumps, len(filled)})):
        order = sorted(range(start, stop), key=filled.__getitem__)
        if not start:
            shift = -filled[order[0]]
        elif start in jumps or filled[order[0]] + shift < clock.times[-1]:
            shift, has_jumped = clock.times[-1] + round(step) - filled[order[0]], True
        clock.order.extend(order)
        clock.times.extend([filled[packet] + shift for packet in order])
        clock.estimated.extend([has_jumped or stamps[packet] == MISSING for packet in order])
    return clock


def _filled(stamps: Sequence[int], step: float) -> Sequence[int]:
    if MISSING not in stamps:
        return stamps
    known = array("q", (index for index, stamp in enumerate(stamps) if stamp != MISSING))
    filled = array("q", stamps)
    first, origin = (known[0], stamps[known[0]]) if known else (0, 0)
    for index in range(first + 1):
        filled[index] = origin - round((first - index) * step)
    for before, after in pairwise(chain([first], known[1:], [len(stamps)])):
        slope = (stamps[after] - filled[before]) / (after - before) if after < len(stamps) else 0
        if not 0 < slope < 4 * step:  # the end, a pause or a jump: nothing to lean on
            slope = step
        for index in range(before + 1, after):
            filled[index] = filled[before] + round((index - before) * slope)
    return filled


def _jumps(stamps: Sequence[int], keys: Collection[int], reorders: bool) -> Iterator[int]:
    start, latest = 0, stamps[0]
    for index, stamp in enumerate(stamps):
        if stamp < latest and (
            not reorders
            or index in keys
            or (index - start >= _REORDER_LIMIT and stamp < min(stamps[index - _REORDER_LIMIT : index]))
        ):
            yield index
            start, latest = index, stamp
        latest = max(latest, stamp)

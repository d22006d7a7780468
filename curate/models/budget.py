"""How much training a set of labels is worth, and how long it may take."""

import math
import time
from dataclasses import dataclass, field

from curate.core.errors import CurateError

USUAL_ANCHORS = 6
"""More score no better, and make a short run less steady."""
READING_SHARE = 0.35
"""Of the time, at most, goes to reading frames and describing their crops."""

_MINUTES = (4, 14)
_MINUTES_A_FRAME = 0.14
_MOST_MINUTES = 7 * 24 * 60
_STEPS_A_ROOT_BOX = 45
_LEAST_STEPS = 300


def usual_minutes(frames: int) -> float:
    return min(max(_MINUTES_A_FRAME * frames, _MINUTES[0]), _MINUTES[1])


def usual_steps(boxes: int) -> int:
    """The steps past which the locator learns little more from so many boxes."""
    return max(round(_STEPS_A_ROOT_BOX * math.sqrt(boxes)), _LEAST_STEPS)


def check_budget(minutes: float | None, steps: int | None) -> None:
    if minutes is not None and not 0 < minutes <= _MOST_MINUTES:
        raise CurateError(f"--minutes is {minutes:g}", f"give a number above 0 and up to {_MOST_MINUTES:,}")
    if steps is not None and steps < 1:
        raise CurateError(f"--steps is {steps}", "give 1 or more")


@dataclass(frozen=True)
class Budget:
    """Work ends after `steps` or `seconds`, whichever comes first."""

    steps: int
    seconds: float
    started: float = field(default_factory=time.monotonic)

    def deadline(self, share: float = 1) -> float:
        """The value of `time.monotonic` when this share of the time has passed."""
        return self.started + share * self.seconds


def plan_budget(frames: int, boxes: int, minutes: float | None, steps: int | None) -> Budget:
    """Starts the clock. More minutes than usual buy more steps; steps without minutes ignore the clock."""
    if steps is not None:
        return Budget(steps, 60 * (minutes or _MOST_MINUTES))
    usual = usual_minutes(frames)
    minutes = minutes or usual
    return Budget(round(usual_steps(boxes) * max(minutes / usual, 1)), 60 * minutes)

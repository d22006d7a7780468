"""Who does what when: each seat's behaviours, and the poses that act them out."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from .poses import CLASSES, Pose, engaged_pose, fidget, random_pose

LEVELS = (0, 1, 2, 3)
_MOVE_SECONDS = 0.6
_USUAL_SHARES = np.array([0.4, 0.25, 0.14, 0.09, 0.12])
_SPELL_SECONDS = {
    "normal": (8, 26),
    "read": (8, 22),
    "phone": (7, 18),
    "sleep": (10, 26),
    "abnormal": (4, 10),
}


@dataclass(frozen=True)
class Spell:
    """One behaviour at one seat, from its start up to but not including its end."""

    behaviour: str
    start_seconds: float
    end_seconds: float


@dataclass(frozen=True)
class Timetable:
    """One student's spells, and the poses taken at `pose_seconds`, of which the first is 0."""

    spells: list[Spell]
    pose_seconds: list[float]
    poses: list[Pose]

    def behaviour(self, time_seconds: float) -> str:
        """The true class at a time."""
        return next(s.behaviour for s in reversed(self.spells) if s.start_seconds <= time_seconds)

    def pose(self, time_seconds: float) -> Pose:
        """The pose at a time: the very same object for as long as the student holds it."""
        index = bisect_right(self.pose_seconds, time_seconds + _MOVE_SECONDS / 2) - 1
        share = (time_seconds - self.pose_seconds[index]) / _MOVE_SECONDS + 0.5
        if index == 0 or share >= 1:
            return self.poses[index]
        return self.poses[index - 1].towards(self.poses[index], share)


def lesson_timetable(rng: np.random.Generator, seconds: float, mood: float) -> Timetable:
    """Behaviours that drift between listening and reading; `mood` is the phase of that drift."""
    table = Timetable([], [], [])
    start, behaviour = 0.0, ""
    while start < seconds:
        shares = _USUAL_SHARES * [name != behaviour for name in CLASSES]
        shares[:2] *= 1 + 0.5 * np.sin(mood + start / 10) * np.array([1, -1])
        behaviour = str(rng.choice(CLASSES, p=shares / shares.sum()))
        # The recording begins part of the way through each student's first spell.
        left = 1 if start else rng.uniform(0.4, 1)
        # Changes fall between the frames of a video, so no frame's class rests on rounding.
        end = round(round(start + left * rng.uniform(*_SPELL_SECONDS[behaviour]), 1) + 0.05, 2)
        if end > seconds - 2:
            end = seconds
        table.spells.append(Spell(behaviour, start, end))
        pose = random_pose(behaviour, rng)
        while start == table.spells[-1].start_seconds or start < end - 1:
            table.pose_seconds.append(start)
            table.poses.append(fidget(pose, rng))
            start += rng.uniform(3, 9)
        start = end
    return table


def engagement_timetable(rng: np.random.Generator, seconds: float, level: int) -> Timetable:
    """Poses around an engagement level. Each clip strays from it, so that neighbours overlap."""
    if level not in LEVELS:
        raise ValueError(f"engagement level {level} is not one of {LEVELS}")
    engagement = rng.normal(level, 0.4)
    table = Timetable([Spell(str(level), 0.0, seconds)], [], [])
    start = 0.0
    while start < seconds:
        table.pose_seconds.append(start)
        table.poses.append(fidget(engaged_pose(rng.normal(engagement, 0.35), rng), rng))
        start += rng.uniform(1.5, 3.5)
    return table

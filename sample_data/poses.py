"""How a seated student holds body, head and arms in each behaviour."""

from dataclasses import dataclass, replace

import numpy as np

from .canvas import Array, vector

CLASSES = ("normal", "read", "phone", "sleep", "abnormal")

Arm = tuple[tuple[float, float, float], tuple[float, float, float]]
"""Elbow and wrist of the arm on the +x side, in metres from the floor under the seat."""

_RESTING: Arm = ((0.24, -0.2, 0.78), (0.1, -0.41, 0.77))
_FOLDED: Arm = ((0.24, -0.25, 0.78), (0.02, -0.34, 0.78))
_LOWERED: Arm = ((0.23, -0.03, 0.7), (0.13, -0.24, 0.62))
_ON_BOOK: Arm = ((0.25, -0.23, 0.78), (0.21, -0.43, 0.8))
_ON_PHONE: Arm = ((0.2, -0.23, 0.77), (0.06, -0.37, 0.9))
_PILLOW: Arm = ((0.31, -0.39, 0.78), (0.07, -0.52, 0.78))
_STRETCHED: Arm = ((0.31, 0.03, 1.19), (0.27, 0.0, 1.42))
_BEHIND_HEAD: Arm = ((0.34, 0.02, 1.2), (0.13, 0.14, 1.24))
_WAVING: Arm = ((0.4, 0.04, 0.94), (0.46, -0.02, 1.17))


@dataclass(frozen=True)
class Pose:
    """Angles are (yaw, pitch, roll) in degrees, both measured against the room."""

    torso: Array
    head: Array
    arms: Array
    """Shape (2 sides, elbow and wrist, 3); the -x side comes first."""
    eyes_open: bool = True
    holds: str | None = None

    def towards(self, other: "Pose", share: float) -> "Pose":
        """The pose `share` of the way to another, starting and stopping gently."""
        eased = share * share * (3 - 2 * share)
        return replace(
            self if share < 0.5 else other,
            torso=self.torso + eased * (other.torso - self.torso),
            head=self.head + eased * (other.head - self.head),
            arms=self.arms + eased * (other.arms - self.arms),
        )


def random_pose(behaviour: str, rng: np.random.Generator) -> Pose:
    """One of the ways in which a behaviour looks."""
    side = int(rng.choice((-1, 1)))
    variant = int(rng.integers(3))

    def arms(first: Arm, second: Arm) -> Array:
        both = np.array([first, second][::side], np.float32)
        both[0, :, 0] *= -1
        return both

    match behaviour:
        case "normal":
            rest = ((_RESTING, _RESTING), (_FOLDED, _FOLDED), (_RESTING, _FOLDED))[variant]
            return Pose(vector(0, rng.uniform(3, 10), 0), vector(0, -13, 0), arms(*rest))
        case "read":
            return Pose(vector(0, 15, 0), vector(0, 11, 0), arms(_ON_BOOK, _ON_BOOK), False, "book")
        case "phone":
            hands = arms(_ON_PHONE if variant else _FOLDED, _ON_PHONE)
            return Pose(vector(0, 10, 2 * side), vector(0, 6, 7 * side), hands, False, "phone")
        case "sleep":
            head = vector(10 * side, 22, 78 * side) if variant else vector(0, 85, 20 * side)
            return Pose(vector(0, 47, 0), head, arms(_PILLOW, _PILLOW), False)
        case "abnormal" if variant == 0:
            torso, head = vector(38 * side, -3, 9 * side), vector(80 * side, -5, 0)
            return Pose(torso, head, arms(_FOLDED, _WAVING))
        case "abnormal":
            raised = _STRETCHED if variant == 1 else _BEHIND_HEAD
            return Pose(vector(0, -9, 3 * side), vector(12 * side, -20, 0), arms(raised, raised))
    raise ValueError(f"unknown behaviour {behaviour!r}: choose from {', '.join(CLASSES)}")


def engaged_pose(engagement: float, rng: np.random.Generator) -> Pose:
    """A pose on a scale from about 0 (slumped, looking away) to 3 (leaning in, watching)."""
    lapse = float(np.clip(1 - engagement / 3, 0, 1))
    if rng.random() < lapse - 0.6:
        return random_pose(str(rng.choice(("sleep", "phone"))), rng)
    side = int(rng.choice((-1, 1)))
    pose = random_pose("normal", rng)
    eyes_open = bool(rng.random() > lapse**2)
    if lapse > 0.5:
        pose = replace(pose, arms=np.array([_LOWERED] * 2, np.float32))
        pose.arms[0, :, 0] *= -1
    return replace(
        pose,
        torso=vector(12 * side * lapse, 15 - 24 * lapse, 9 * side * lapse),
        head=vector(50 * side * lapse * rng.random(), -6 + 22 * lapse, 16 * side * lapse),
        eyes_open=eyes_open,
    )


def fidget(pose: Pose, rng: np.random.Generator) -> Pose:
    """The same pose after a glance or a small shift of weight."""
    glance = 11 if pose.eyes_open else 4
    return replace(
        pose,
        torso=pose.torso + vector(*rng.normal(0, (2, 1, 1.3))),
        head=pose.head + vector(*rng.normal(0, (glance, 2.5, 3))),
    )

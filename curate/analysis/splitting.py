"""Dividing groups of frames among sides, so that each side has its share of the frames and of each class."""

import numpy as np

from curate.core.geometry import Array

_FRAME_WEIGHT = 3  # the share of frames counts this many times as much as all classes together
_STEPS_IN_ALL = 6000  # few groups get many restarts; many groups balance by themselves
_MOST_RESTARTS = 100


def divide(counts: Array, shares: Array, fixed: Array, allowed: Array, seed: int = 0) -> Array:
    """The side (G,) of each group.

    `counts` (G, 1 + C) holds each group's frames, then its boxes by class. `shares` (S,) add up to 1.
    `fixed` (G,) is the side that a group already has, or -1. `allowed` (G, S) is where the others may go.
    """
    weights = np.sqrt([_FRAME_WEIGHT, *[1 / max(counts.shape[1] - 1, 1)] * (counts.shape[1] - 1)])
    parts = counts / np.maximum(counts.sum(axis=0), 1) * weights
    cost = 1 / np.maximum(shares, 1e-9)  # an error weighs more on a small side
    free = np.flatnonzero(fixed < 0)
    start = -shares[:, None] * parts.sum(axis=0)
    np.add.at(start, fixed[fixed >= 0], parts[fixed >= 0])
    barred = np.where(allowed & (shares > 0), 0, np.inf)
    own = (parts**2).sum(axis=1)
    random = np.random.default_rng(seed)

    def attempt() -> tuple[float, Array]:
        sides, excess = fixed.copy(), start.copy()
        members = np.bincount(fixed[fixed >= 0], minlength=len(shares))
        order = free[np.argsort(-own[free] * random.lognormal(0, 1.5, len(free)))]
        # A first pass places each group; a second moves it if it now fits better elsewhere.
        for step, group in enumerate(np.tile(order, 2).tolist()):
            if sides[group] >= 0:
                excess[sides[group]] -= parts[group]
                members[sides[group]] -= 1
            change = cost * (2 * excess @ parts[group] + own[group]) + barred[group]
            if step >= len(order) - len(shares):
                change -= 1e6 * (members == 0)  # no side stays empty
            sides[group] = side = change.argmin()
            excess[side] += parts[group]
            members[side] += 1
        return float(cost[shares > 0] @ (excess[shares > 0] ** 2).sum(axis=1)), sides

    restarts = int(np.clip(_STEPS_IN_ALL // max(len(free), 1), 1, _MOST_RESTARTS))
    return min((attempt() for _ in range(restarts)), key=lambda scored: scored[0])[1]

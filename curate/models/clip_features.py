"""A clip as numbers: the look and the optical flow of four overlapping windows."""

from collections.abc import Sequence

import cv2
import numpy as np

from curate.core.geometry import Array
from curate.models.classifier import CropDescriber
from curate.models.motion import optical_flow

_WINDOW_MIDDLES = (0.2, 0.4, 0.6, 0.8)  # in a clip of 10 s, each window has 4 s
_RUN_FRAMES = 16
_FLOW_SIDE = 48
_GRID = 3
FLOW_FEATURES = 2 * _GRID * _GRID
"""How many of the features, at the end, come from the flow."""


def describe_clip(frames: Sequence[Array], describer: CropDescriber) -> Array:
    """(D,) float16 from a clip's RGB frames, averaged over the windows.

    Each window gives 16 consecutive frames. Their flow says how the subject moves. They look much alike,
    so the backbone sees only the middle one.
    """
    size = _FLOW_SIDE, _FLOW_SIDE
    middles, flows = [], []
    for share in _WINDOW_MIDDLES:
        first = max(min(round(share * len(frames)) - _RUN_FRAMES // 2, len(frames) - _RUN_FRAMES), 0)
        run = frames[first : first + _RUN_FRAMES]
        middles.append(run[len(run) // 2])
        grey = [
            cv2.cvtColor(cv2.resize(f, size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2GRAY) for f in run
        ]
        flows += [np.abs(optical_flow(a, b)) for a, b in zip(grey, grey[1:] or grey, strict=False)]
    movement = cv2.resize(np.mean(flows, axis=0), (_GRID, _GRID), interpolation=cv2.INTER_AREA)
    height, width = middles[0].shape[:2]
    # One above the other, the four go through the backbone as one batch, and its margin stays inside each.
    inset = 0.025 * np.array([width, height, -width, -height])
    boxes = np.array([[0, row * height, width, (row + 1) * height] for row in range(len(middles))]) + inset
    looks = describer.describe(np.concatenate(middles), boxes).mean(axis=0)
    return np.asarray(np.r_[looks, np.log(movement.ravel() + 0.01)], np.float16)

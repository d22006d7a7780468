"""What happens at each seat between the sampled frames: how it looks, and its optical flow."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from curate.core.geometry import Array, centres, sizes

_SIDE = 32
_LOOK_SIDE = 12
_CONTEXT = 1.2


class Motion(NamedTuple):
    """S seats at U moments."""

    xyxy: Array
    """(S, 4)"""
    times_seconds: Array
    """(U,)"""
    looks: Array
    """(U, S, D) uint8 thumbnails."""
    flow: Array
    """(U, S, 2) the mean horizontal and vertical movement since the moment before, in seat sizes."""


def patch(rgb: Array, xyxy: Array, side: int) -> Array:
    """A box, stretched to a square."""
    width, height = np.maximum(np.rint(sizes(xyxy)), 1).astype(int).tolist()
    cut = cv2.getRectSubPix(rgb, (width, height), (centres(xyxy) - 0.5).tolist())
    return cv2.resize(cut, (side, side), interpolation=cv2.INTER_AREA)


def optical_flow(before: Array, after: Array) -> Array:
    """(H, W, 2) pixels of movement between two grey pictures."""
    flow = np.zeros((*before.shape, 2), np.float32)
    return cv2.calcOpticalFlowFarneback(before, after, flow, 0.5, 1, 7, 2, 5, 1.1, 0)


def watch_seats(moments: Iterable[tuple[float, Array]], xyxy: Array, frame_wh: Array) -> Motion:
    """Follow the seats, whose boxes are in pixels of a frame of `frame_wh`, through RGB pictures."""
    around = np.tile(centres(xyxy), 2) + _CONTEXT / 2 * np.c_[-sizes(xyxy), sizes(xyxy)]
    times, looks, flows, earlier = [], [], [], None
    for time, rgb in moments:
        zoom = np.tile(np.nan_to_num(rgb.shape[1::-1] / frame_wh, nan=1), 2)
        # Side by side in one strip, every seat has the same size and one call serves them all.
        strip = np.concatenate([patch(rgb, box, _SIDE) for box in around * zoom])
        grey = cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY)
        flow = optical_flow(grey if earlier is None else earlier, grey)
        small = cv2.resize(strip, (_LOOK_SIDE, _LOOK_SIDE * len(xyxy)), interpolation=cv2.INTER_AREA)
        times.append(time)
        looks.append(small.reshape(len(xyxy), -1))
        flows.append(np.abs(flow).reshape(len(xyxy), -1, 2).mean(axis=1) / _SIDE)
        earlier = grey
    return Motion(xyxy, np.array(times), np.array(looks), np.array(flows))

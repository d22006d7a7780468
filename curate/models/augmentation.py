"""The locator trains on small random windows, most of them around a box: far cheaper than whole frames."""

import math
from collections.abc import Sequence
from itertools import cycle, islice
from typing import NamedTuple

import cv2
import numpy as np

from curate.core.geometry import Array, centres, pairwise_iou, sizes
from curate.models.locator import GREY, locate_once
from curate.models.runtime import Network

_ZOOM = 0.25
_STRETCH = 0.08
_SHARE_AROUND_BOXES = 0.8
_SHARE_AROUND_DECOYS = 0.2
_BATCH_PIXELS = 200_000
_SCOUTED_PIXELS = 15_000_000
_DECOY_SCORE, _DECOY_IOU = 0.25, 0.15
_FEW_DECOYS = 20


class View(NamedTuple):
    """A picture with its boxes."""

    image: Array
    xyxy: Array
    codes: Array
    """(N,) class indices."""


class Windows:
    """Draws batches of augmented windows from frames, as if each were scaled to `frame_pixels`."""

    def __init__(self, views: Sequence[View], frame_pixels: int, emphasis: Array | None = None) -> None:
        """`emphasis` (F,) makes some frames likelier than their number of boxes would."""
        self._views, self._frame_pixels = views, frame_pixels
        self._decoys: dict[int, Array] = {}
        self._unscouted = cycle(np.random.default_rng(0).permutation(len(views)).tolist())
        self._zooms = [math.sqrt(frame_pixels / math.prod(view.image.shape[:2])) for view in views]
        weights = np.array([len(view.xyxy) + 3.0 for view in views]) * (1 if emphasis is None else emphasis)
        self._chances = weights / weights.sum()
        longest = [sizes(view.xyxy).max(axis=1) * zoom for view, zoom in zip(views, self._zooms, strict=True)]
        self.side = int(np.clip(32 * round(1.7 * np.percentile(np.concatenate(longest), 95) / 32), 128, 320))

    def scout(self, network: Network) -> None:
        """Find decoys, where the network sees an object and there is none, in the next few frames.

        Most of a room is background, and windows at random would meet each coat or chair too seldom.
        """
        for frame in islice(self._unscouted, min(_SCOUTED_PIXELS // self._frame_pixels, len(self._views))):
            view = self._views[frame]
            found = locate_once(network, view.image, self._frame_pixels)
            false = pairwise_iou(found.xyxy, view.xyxy).max(axis=1, initial=0) < _DECOY_IOU
            self._decoys[frame] = centres(found.xyxy[false & (found.scores > _DECOY_SCORE)])

    def batch(self, random: np.random.Generator) -> list[View]:
        decoys = [(frame, place) for frame, places in self._decoys.items() for place in places]
        windows = []
        for _ in range(max(round(_BATCH_PIXELS / self.side**2), 3)):
            if random.random() < _SHARE_AROUND_DECOYS * min(len(decoys) / _FEW_DECOYS, 1):
                frame, place = decoys[random.integers(len(decoys))]
            else:
                frame = int(random.choice(len(self._views), p=self._chances))
                place = _place_in(self._views[frame], random)
            windows.append(self._window(self._views[frame], self._zooms[frame], place, random))
        return windows

    def _window(self, view: View, zoom: float, place: Array, random: np.random.Generator) -> View:
        scale = zoom * np.exp(random.uniform(-_ZOOM, _ZOOM) + random.uniform(-_STRETCH, _STRETCH, 2))
        middle = place + random.uniform(-0.35, 0.35, 2) * self.side / scale
        scale[0] *= random.choice([-1, 1])
        shift = self.side / 2 - middle * scale
        # OpenCV counts from the first pixel's centre, and boxes from its corner.
        matrix = np.column_stack([np.diag(scale), shift + scale / 2 - 0.5])
        image = cv2.warpAffine(view.image, matrix, (self.side, self.side), borderValue=GREY)
        corners = view.xyxy.reshape(-1, 2, 2) * scale + shift
        xyxy = np.hstack([corners.min(axis=1), corners.max(axis=1)])
        seen = (xyxy[:, 2:] > 0).all(axis=1) & (xyxy[:, :2] < self.side).all(axis=1)
        return View(_recolour(image, random), xyxy[seen], view.codes[seen])


def _place_in(view: View, random: np.random.Generator) -> Array:
    if len(view.xyxy) and random.random() < _SHARE_AROUND_BOXES:
        return centres(random.choice(view.xyxy))
    return np.asarray(random.random(2) * view.image.shape[1::-1])


def _recolour(image: Array, random: np.random.Generator) -> Array:
    """Other saturation, gamma, brightness and white balance."""
    saturation = random.uniform(0.6, 1.4)
    mixed = cv2.transform(image, saturation * np.eye(3) + (1 - saturation) / 3)
    gains = np.exp(random.uniform(-0.2, 0.2) + random.uniform(-0.07, 0.07, 3))
    curves = 255 * np.linspace(0, 1, 256)[:, None, None] ** np.exp(random.uniform(-0.3, 0.3)) * gains
    return cv2.LUT(mixed, curves.clip(0, 255).round().astype(np.uint8))

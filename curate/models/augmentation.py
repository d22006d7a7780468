"""The locator trains on small random windows, most of them around a box: far cheaper than whole frames."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from curate.core.geometry import Array, centres, sizes
from curate.models.locator import GREY

_ZOOM = 0.25
_STRETCH = 0.08
_SHARE_AROUND_BOXES = 0.8
_BATCH_PIXELS = 200_000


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
        self._views = views
        self._zooms = [math.sqrt(frame_pixels / math.prod(view.image.shape[:2])) for view in views]
        weights = np.array([len(view.xyxy) + 3.0 for view in views]) * (1 if emphasis is None else emphasis)
        self._chances = weights / weights.sum()
        longest = [sizes(view.xyxy).max(axis=1) * zoom for view, zoom in zip(views, self._zooms, strict=True)]
        self.side = int(np.clip(32 * round(1.7 * np.percentile(np.concatenate(longest), 95) / 32), 128, 320))

    def batch(self, random: np.random.Generator) -> list[View]:
        frames = random.choice(len(self._views), max(round(_BATCH_PIXELS / self.side**2), 3), p=self._chances)
        return [self._window(self._views[frame], self._zooms[frame], random) for frame in frames]

    def _window(self, view: View, zoom: float, random: np.random.Generator) -> View:
        scale = zoom * np.exp(random.uniform(-_ZOOM, _ZOOM) + random.uniform(-_STRETCH, _STRETCH, 2))
        if len(view.xyxy) and random.random() < _SHARE_AROUND_BOXES:
            middle = centres(random.choice(view.xyxy)) + random.uniform(-0.35, 0.35, 2) * self.side / scale
        else:
            middle = random.random(2) * view.image.shape[1::-1]
        scale[0] *= random.choice([-1, 1])
        shift = self.side / 2 - middle * scale
        # OpenCV counts from the first pixel's centre, and boxes from its corner.
        matrix = np.column_stack([np.diag(scale), shift + scale / 2 - 0.5])
        image = cv2.warpAffine(view.image, matrix, (self.side, self.side), borderValue=GREY)
        corners = view.xyxy.reshape(-1, 2, 2) * scale + shift
        xyxy = np.hstack([corners.min(axis=1), corners.max(axis=1)])
        seen = (xyxy[:, 2:] > 0).all(axis=1) & (xyxy[:, :2] < self.side).all(axis=1)
        return View(_recolour(image, random), xyxy[seen], view.codes[seen])


def _recolour(image: Array, random: np.random.Generator) -> Array:
    """Other saturation, gamma, brightness and white balance."""
    saturation = random.uniform(0.6, 1.4)
    mixed = cv2.transform(image, saturation * np.eye(3) + (1 - saturation) / 3)
    gains = np.exp(random.uniform(-0.2, 0.2) + random.uniform(-0.07, 0.07, 3))
    curves = 255 * np.linspace(0, 1, 256)[:, None, None] ** np.exp(random.uniform(-0.3, 0.3)) * gains
    return cv2.LUT(mixed, curves.clip(0, 255).round().astype(np.uint8))

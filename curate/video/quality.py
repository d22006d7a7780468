"""Telling blank, blurred and repeated frames from useful ones."""

import math
from collections.abc import Container, Iterator, Mapping
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

Picture = NDArray[np.float32]
"""Shape (3, H, W): brightness and two colour differences, from 0 to 255."""
Grey = NDArray[np.float32]

_LONGER_SIDE = 960
# In grey levels of 255.
_BLANK_SPREAD = 12
_LEAST_CHANGE = 10
_STROKE_CONTRAST = 50
_STROKE = np.ones((11, 11), np.uint8)
_BLURRED_SHARE = 0.5


def rejects(
    images: Mapping[int, Path], fixed: Container[int], reasons: Container[str]
) -> Iterator[tuple[int, str]]:
    """Those of one video's frames, given by number, that should go, each with one of the reasons.

    `fixed` frames stay whatever they look like, and serve for comparison.
    """
    numbers = sorted(images)
    usual = 0.0
    if "blurred" in reasons:
        # Cameras differ too much for one limit, so a frame is held against its own video.
        some = (load_small(images[number])[0] for number in numbers[:: len(numbers) // 25 or 1])
        usual = float(np.median([sharpness(grey) for grey in some if not is_blank(grey)] or [0]))
    last_kept: Picture = np.zeros((0, 0), np.float32)
    for number in numbers:
        picture = load_small(images[number])
        grey = picture[0]
        if number in fixed:
            last_kept = picture
        elif "blank" in reasons and is_blank(grey):
            yield number, "blank"
        elif usual and sharpness(grey) < _BLURRED_SHARE * usual and not is_blank(grey):
            yield number, "blurred"
        elif "duplicate" in reasons and largest_change(picture, last_kept) < _LEAST_CHANGE:
            yield number, "duplicate"
        else:
            last_kept = picture


def load_small(path: Path) -> Picture:
    """An image, at most 960 pixels on its longer side."""
    with Image.open(path) as image:
        scale = min(1, _LONGER_SIDE / max(image.size))
        size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
        image.draft("YCbCr", size)
        return np.array(image.convert("YCbCr").resize(size, Image.Resampling.BOX).split(), np.float32)


def is_blank(grey: Grey) -> bool:
    """Whether nine tenths of the picture are one shade. The rest may be a clock or "no signal"."""
    low, high = np.percentile(_pooled(grey, 8), [5, 95])
    return bool(high - low < _BLANK_SPREAD)


def sharpness(grey: Grey) -> float:
    """Fine detail over coarse detail in the weaker direction. Dimming the lights leaves it as is."""
    small = _pooled(np.where(_around(_lettering(grey)), np.float32("nan"), grey), 2)
    ratios = []
    for lines in (small, small.T):
        fine = np.nansum(np.square(np.diff(lines, n=2, axis=0)))
        coarse = np.nansum(np.square(lines[4:] - lines[:-4]))
        ratios.append(math.sqrt(fine / (coarse + 1)))
    return min(ratios)


def largest_change(picture: Picture, other: Picture) -> float:
    """Mean difference in the patch that differs most. A mean over all would hide a raised hand."""
    if picture.shape != other.shape:
        return math.inf
    change = picture - other
    change -= np.median(change[:, ::8, ::8], axis=(1, 2), keepdims=True)  # exposure and white balance drift
    ticking = (_lettering(picture[0]) | _lettering(other[0])) & (np.abs(change[0]) > _STROKE_CONTRAST)
    change[:, _around(ticking)] = 0
    # Pooling before the sign is dropped lets sensor and compression noise cancel.
    return max(float(cv2.blur(np.abs(_pooled(plane, 3)), (3, 3)).max()) for plane in change)


def _lettering(grey: Grey) -> NDArray[np.bool_]:
    """Where a recorder has stamped its clock: thin black or white strokes at the top or bottom."""
    mask = np.zeros(grey.shape, bool)
    band = max(1, len(grey) // 8)
    for rows in (slice(None, band), slice(-band, None)):
        strip = grey[rows]
        white = (strip > 225) & (cv2.morphologyEx(strip, cv2.MORPH_TOPHAT, _STROKE) > _STROKE_CONTRAST)
        black = (strip < 30) & (cv2.morphologyEx(strip, cv2.MORPH_BLACKHAT, _STROKE) > _STROKE_CONTRAST)
        mask[rows] = white | black
    return mask


def _around(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return cv2.dilate(mask.astype(np.uint8), _STROKE) > 0


def _pooled(grey: Grey, side: int) -> Grey:
    return np.asarray(Image.fromarray(grey).reduce(side))

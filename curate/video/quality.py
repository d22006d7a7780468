"""Telling blank, blurred and repeated frames from useful ones."""

import math
from collections.abc import Container, Iterator, Mapping
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

Grey = NDArray[np.float32]

_LONGER_SIDE = 960
# In grey levels of 255.
_BLANK_SPREAD = 12
_LEAST_CHANGE = 10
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
        some = (load_grey(images[number]) for number in numbers[:: len(numbers) // 25 or 1])
        usual = float(np.median([sharpness(grey) for grey in some if not is_blank(grey)] or [0]))
    last_kept: Grey = np.zeros((0, 0), np.float32)
    for number in numbers:
        grey = load_grey(images[number])
        if number in fixed:
            last_kept = grey
        elif "blank" in reasons and is_blank(grey):
            yield number, "blank"
        elif usual and sharpness(grey) < _BLURRED_SHARE * usual and not is_blank(grey):
            yield number, "blurred"
        elif "duplicate" in reasons and largest_change(grey, last_kept) < _LEAST_CHANGE:
            yield number, "duplicate"
        else:
            last_kept = grey


def load_grey(path: Path) -> Grey:
    """An image in grey, at most 960 pixels on its longer side."""
    with Image.open(path) as image:
        scale = min(1, _LONGER_SIDE / max(image.size))
        size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
        image.draft("L", size)
        return np.asarray(image.convert("L").resize(size, Image.Resampling.BOX), np.float32)


def is_blank(grey: Grey) -> bool:
    """Whether nine tenths of the picture are one shade. The rest may be a clock or "no signal"."""
    low, high = np.percentile(_pooled(grey, 8), [5, 95])
    return bool(high - low < _BLANK_SPREAD)


def sharpness(grey: Grey) -> float:
    """Fine detail over coarse detail in the weaker direction. Dimming the lights leaves it as is."""
    small = _pooled(np.where(_lettering(grey), np.float32("nan"), grey), 2)
    ratios = []
    for lines in (small, small.T):
        fine = np.nansum(np.square(np.diff(lines, n=2, axis=0)))
        coarse = np.nansum(np.square(lines[4:] - lines[:-4]))
        ratios.append(math.sqrt(fine / (coarse + 1)))
    return min(ratios)


def largest_change(grey: Grey, other: Grey) -> float:
    """Mean difference in the patch that differs most. A mean over all would hide a raised hand."""
    if grey.shape != other.shape:
        return math.inf
    change = grey - other
    change -= np.median(change[::4, ::4])  # exposure drifts
    change[_lettering(grey) | _lettering(other)] = 0
    # Pooling before the sign is dropped lets sensor and compression noise cancel.
    return float(cv2.blur(np.abs(_pooled(change, 3)), (3, 3)).max())


def _lettering(grey: Grey) -> NDArray[np.bool_]:
    """Where a recorder has stamped its clock: thin black or white strokes at the top or bottom."""
    mask = np.zeros(grey.shape, bool)
    band = max(1, len(grey) // 6)
    stroke = np.ones((11, 11), np.uint8)
    for rows in (slice(None, band), slice(-band, None)):
        strip = grey[rows]
        white = (strip > 225) & (cv2.morphologyEx(strip, cv2.MORPH_TOPHAT, stroke) > 80)
        black = (strip < 30) & (cv2.morphologyEx(strip, cv2.MORPH_BLACKHAT, stroke) > 80)
        mask[rows] = cv2.dilate((white | black).astype(np.uint8), stroke) > 0
    return mask


def _pooled(grey: Grey, side: int) -> Grey:
    return np.asarray(Image.fromarray(grey).reduce(side))

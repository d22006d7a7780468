"""Where in a frame the stock detector looks, and at what scale."""

from collections.abc import Callable

import cv2
import numpy as np

from curate.core.geometry import Array

Look = Callable[[Array], tuple[Array, Array]]
"""An RGB image to its boxes, `xyxy` as shares of the image, and their scores."""


def find_people(image: Array, look: Look) -> tuple[Array, Array]:
    """Boxes in frame pixels, and their scores."""
    height, width = image.shape[:2]
    zoom = (800_000 / height / width) ** 0.5
    xyxy, scores = look(cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))
    return (xyxy * np.tile([width, height], 2))[scores > 0.05], scores[scores > 0.05]

"""What `prelabel` asks of a model, whichever kind it is."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Detections:
    """One frame's N boxes, as columns."""

    xyxy: NDArray[np.floating]
    """Pixel edges in the frame. Shape (N, 4)."""
    labels: NDArray[np.str_]
    box_scores: NDArray[np.floating]
    """How sure the model is that something is there, from 0 to 1."""
    class_scores: NDArray[np.floating]
    """How sure it is of the class, from 0 to 1. NaN if it names no class apart from the box."""
    offered: NDArray[np.bool_]
    """True for boxes to show in review, False for the weaker candidates that mAP needs."""


class Detector(Protocol):
    """Finds boxes in one frame at a time. Threads may share one."""

    def detect(self, image: NDArray[np.uint8]) -> Detections:
        """The boxes in an RGB image of shape (H, W, 3)."""

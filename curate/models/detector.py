"""What `prelabel` asks of a model, whichever kind it is."""

from typing import NamedTuple, Protocol, Self

from curate.core.boxes import Boxes
from curate.core.geometry import Array


class Detections(NamedTuple):
    """One frame's boxes, in its pixels, with their scores."""

    boxes: Boxes
    """Those to offer for review."""
    candidates: Boxes
    """The weaker ones, which mAP needs."""

    @classmethod
    def split(cls, boxes: Boxes, offered: Array) -> Self:
        return cls(boxes[offered], boxes[~offered])


class Detector(Protocol):
    """Finds boxes in one frame at a time. Threads may share one."""

    def detect(self, image: Array) -> Detections:
        """The boxes in an (H, W, 3) uint8 RGB image."""

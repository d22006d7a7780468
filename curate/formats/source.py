"""What a COCO or YOLO reader hands over."""

from dataclasses import dataclass, field
from typing import NamedTuple

from curate.core.boxes import Boxes
from curate.core.findings import Finding


class SourceFrame(NamedTuple):
    name: str
    """Its path in the source, without an ending."""
    image: str | None
    size_wh: tuple[float, float]
    boxes: Boxes | None
    """None for a frame that is not labelled."""
    split: str | None


@dataclass
class Source:
    classes: list[str] = field(default_factory=list)
    frames: list[SourceFrame] = field(default_factory=list)
    skipped: list[Finding] = field(default_factory=list)

"""Frames on their way into a dataset, each with its annotation as a VOC file."""

import posixpath
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from curate.core.boxes import FrameTable
from curate.core.errors import CurateError
from curate.core.findings import Finding
from curate.core.images import read_header
from curate.core.progress import Progress
from curate.core.tasks import map_chunks
from curate.dataset.settings import Settings
from curate.dataset.videos import Origin
from curate.formats.source import Source, SourceFrame
from curate.formats.voc_writing import box_elements, new_file

_T = TypeVar("_T")
_FRAMES_A_TASK = 200


class Incoming(NamedTuple):
    """A frame on its way in."""

    name: str
    """Its id in the source."""
    image: str | None
    xml: bytes | None
    """Its annotation, in UTF-8 or in an encoding that it declares."""
    counts: Counter[str]
    """Its boxes by class."""
    left_out: Mapping[str, int] = {}


Outcome = tuple[Incoming | None, Finding | None]
"""A frame, what was wrong with it, or both."""


@dataclass
class Delivery:
    format: str
    settings: Settings
    frames: list[Incoming] = field(default_factory=list)
    splits: dict[str, list[str]] = field(default_factory=dict)
    origins: dict[str, Origin] = field(default_factory=dict)
    skipped: list[Finding] = field(default_factory=list)

    def convert(self, one: Callable[[_T], Outcome], items: Sequence[_T], progress: Progress) -> None:
        for part in map_chunks(partial(_each, one), items, _FRAMES_A_TASK, "Reading", progress):
            self.frames += [frame for frame, _ in part if frame is not None]
            self.skipped += [finding for _, finding in part if finding is not None]


def _each(one: Callable[[_T], Outcome], items: Sequence[_T]) -> list[Outcome]:
    return [one(item) for item in items]


def deliver(
    format: str, source: Source, one: Callable[[SourceFrame], Outcome], progress: Progress
) -> Delivery:
    delivery = Delivery(format, Settings(classes=source.classes), skipped=source.skipped)
    for frame in source.frames:
        if frame.split:
            delivery.splits.setdefault(frame.split, []).append(frame.name)
    delivery.convert(one, source.frames, progress)
    return delivery


def from_boxes(origin: int, frame: SourceFrame) -> Outcome:
    unlabelled = Incoming(frame.name, frame.image, None, Counter())
    if frame.boxes is None:
        return unlabelled if frame.image else None, None
    try:
        size = read_header(frame.image)[:2] if frame.image and np.isnan(frame.size_wh[0]) else frame.size_wh
        table, left_out = FrameTable([frame.name], np.array([size], np.float64), frame.boxes).usable()
        name = posixpath.basename(frame.image or f"{frame.name}.jpg")
        xml = new_file(name, np.nan_to_num(size), box_elements(table.boxes, size, origin))
    except CurateError as error:
        return None, Finding.from_error("frame-unreadable", error, frame.image or frame.name)
    return unlabelled._replace(xml=xml, counts=Counter(table.boxes.names.tolist()), left_out=left_out), None

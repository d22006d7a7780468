"""Merging edits, box by box, into a frame that may have changed since they were made.

VOC boxes have no ids, so an edit names its box by what it was: its class and edges.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from curate.core.geometry import clip, iou, sizes

Edges = tuple[float, float, float, float]
# The App's floats become whole pixels when written; anything closer than this is the same edge.
_SAME_EDGE = 0.501
_SAME_OBJECT_IOU = 0.5


class Box(msgspec.Struct, frozen=True, omit_defaults=True):
    """`score` is the model's, until a person edits the box; `prelabelled` stays."""

    label: str
    xyxy: Edges
    score: float | None = None
    prelabelled: bool = False


class Edit(NamedTuple):
    """A box as the person saw it and as they left it. None: it was drawn, or deleted."""

    before: Box | None
    after: Box | None


class Merged(NamedTuple):
    boxes: list[Box | None]
    """The frame's boxes in their places, None where deleted, then the new ones."""
    conflicts: list[str]


class BoxFinder:
    """Finds boxes in a list by what they are. A box that has been taken is not found again."""

    def __init__(self, boxes: Sequence[Box | None], size_wh: tuple[int, int]) -> None:
        self._limit = np.tile(size_wh, 2)
        self._labels = np.array([box and box.label for box in boxes], object)
        edges = [box.xyxy if box else (np.nan,) * 4 for box in boxes]
        self._xyxy = np.clip(np.array(edges, float).reshape(-1, 4), 1, self._limit)

    def find(self, box: Box) -> int | None:
        """The index of the box that would be written as `box` is."""
        distances = np.abs(self._xyxy - np.clip(box.xyxy, 1, self._limit)).max(axis=1)
        rows = np.flatnonzero((distances <= _SAME_EDGE) & (self._labels == box.label))
        return int(rows[distances[rows].argmin()]) if len(rows) else None

    def take(self, box: Box) -> int | None:
        row = self.find(box)
        if row is not None:
            self._xyxy[row] = np.nan
        return row

    def overlapping(self, box: Box) -> int | None:
        """The index of a box of any class that marks the same object."""
        overlaps = np.nan_to_num(iou(self._xyxy, np.array(box.xyxy)))
        return int(overlaps.argmax()) if overlaps.max(initial=0) >= _SAME_OBJECT_IOU else None


def merge(boxes: Sequence[Box], edits: Collection[Edit], size_wh: tuple[int, int]) -> Merged:
    """Apply edits, each to a box of its own. Where somebody else changed that box, keep both versions.

    An edit that has been applied already changes nothing, so a lost answer can be asked for again.
    """
    merged: list[Box | None] = list(boxes)
    conflicts = []
    present, untouched = BoxFinder(boxes, size_wh), BoxFinder(boxes, size_wh)
    # Every edit takes its own box first, so that a neighbour is not mistaken for a rival version.
    rows = [untouched.take(edit.before) if edit.before else None for edit in edits]
    for row, (before, after) in zip(rows, edits, strict=True):
        if row is not None:
            merged[row] = after and _edited(boxes[row], after, size_wh)
        elif after is None:
            if before and (rival := untouched.overlapping(before)) is not None:
                conflicts.append(
                    f"{_name(boxes[rival])} was deleted here but changed elsewhere, so it is kept."
                )
        elif present.find(after) is None and (inside := _inside(after.xyxy, size_wh)):
            merged.append(Box(after.label, inside, None, after.prelabelled))
            if before and untouched.overlapping(before) is None:
                conflicts.append(
                    f"{_name(after)} was changed here but is gone elsewhere; your version is kept."
                )
            elif before:
                conflicts.append(f"{_name(after)} was changed elsewhere too; both versions are kept.")
    return Merged(merged, conflicts)


def _edited(box: Box, after: Box, size_wh: tuple[int, int]) -> Box:
    """A drag disturbs the edges that it does not move; those keep their value."""
    xyxy = box.xyxy
    moved = np.abs(np.subtract(after.xyxy, xyxy)) >= 0.5
    if moved.any() and (inside := _inside(after.xyxy, size_wh)):
        xyxy = tuple(np.where(moved, inside, xyxy).tolist())
    return (
        box if (after.label, xyxy) == (box.label, box.xyxy) else Box(after.label, xyxy, None, box.prelabelled)
    )


def _inside(xyxy: Edges, size_wh: tuple[int, int]) -> Edges | None:
    """The part in the picture, which the App lets a box leave; None if that is under a pixel."""
    clipped = clip(np.array(xyxy), size_wh)
    return tuple(clipped.tolist()) if sizes(clipped).min() >= 1 else None


def _name(box: Box) -> str:
    return f'The box "{box.label}" at {box.xyxy[0]:.0f}, {box.xyxy[1]:.0f}'

"""The rules about single boxes and pairs of boxes.

Each rule sees the boxes as the repairs before it leave them, so one `--fix` leaves nothing for a second.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from curate.checks.rules import Fault, Rule
from curate.core.boxes import EDGES, FrameTable
from curate.core.geometry import Array, areas, iou, overlapping_pairs, sizes

_TINY_PIXELS = 3
_NEAR_DUPLICATE_IOU = 0.95
_SYSTEMATIC_COUNT, _SYSTEMATIC_SHARE = 10, 0.25


def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


class BoxCheck:
    def __init__(self, table: FrameTable, pixel_origin: int) -> None:
        self._table = table
        self._origin = np.array([pixel_origin, pixel_origin, 0, 0])
        self._xyxy = table.boxes.xyxy.copy()
        self._sound = np.ones(len(self._xyxy), bool)

    def faults(self, may_clip: Array) -> list[Fault]:
        """`may_clip` (F,) is false for frames whose size is in doubt."""
        return [
            *self._not_numbers(),
            *self._inverted(),
            *self._empty(),
            *self._outside(may_clip),
            *self._repeated(),
            *self._tiny(),
        ]

    def _fault(self, rule: Rule, row: int, edge: int | None, message: str, **repair: Any) -> Fault:
        frame = int(self._table.boxes.frame[row])
        path = "" if edge is None else f"bndbox/{EDGES[edge]}"
        named = f'"{self._table.boxes.names[row]}" {message}'
        return Fault(rule, frame, int(row - self._table.starts[frame]), path, named, **repair)

    def _written(self, row: int, edge: int) -> str:
        return f"{EDGES[edge]} {_number(self._xyxy[row, edge] + self._origin[edge])}"

    def _move(self, row: int, xyxy: Array) -> Mapping[str, str]:
        moved = np.flatnonzero(xyxy != self._xyxy[row])
        self._xyxy[row] = xyxy
        return {f"bndbox/{EDGES[edge]}": _number(xyxy[edge] + self._origin[edge]) for edge in moved}

    def _not_numbers(self) -> Iterator[Fault]:
        missing = np.isnan(self._xyxy)
        for row in np.flatnonzero(missing.any(axis=1)).tolist():
            self._sound[row] = False
            edges = np.flatnonzero(missing[row]).tolist()
            names = ", ".join(EDGES[edge] for edge in edges)
            yield self._fault(Rule.BOX_NOT_NUMBER, row, edges[0], f"has no usable number for {names}")

    def _inverted(self) -> Iterator[Fault]:
        written = self._xyxy + self._origin
        inverted = (sizes(written) < 0) & self._sound[:, None]
        rows = np.flatnonzero(inverted.any(axis=1)).tolist()
        systematic = len(rows) >= max(_SYSTEMATIC_COUNT, _SYSTEMATIC_SHARE * len(written))
        for row in rows:
            axis = int(inverted[row].argmax())
            message = f"has {self._written(row, axis + 2)}, below {self._written(row, axis)}"
            upright = np.sort(written[row].reshape(2, 2), axis=0).ravel() - self._origin
            self._sound[row] = not systematic
            edits = {} if systematic else self._move(row, upright)
            yield self._fault(Rule.BOX_INVERTED, row, axis + 2, message, edits=edits)

    def _empty(self) -> Iterator[Fault]:
        for row in np.flatnonzero(self._sound & (areas(self._xyxy) == 0)).tolist():
            self._sound[row] = False
            axis = int(sizes(self._xyxy[row]).argmin())
            message = f"has no area: {self._written(row, axis)}, {self._written(row, axis + 2)}"
            yield self._fault(Rule.BOX_EMPTY, row, axis + 2, message, remove=True)

    def _outside(self, may_clip: Array) -> Iterator[Fault]:
        frames = self._table.boxes.frame
        limits = np.tile(self._table.sizes_wh, 2)[frames]
        # No tolerance: VoTT's 416.00000000000006 stops trainers that check for at most 1 after scaling.
        before, beyond = self._xyxy < 0, self._xyxy > limits
        outside = before | beyond
        for row in np.flatnonzero(self._sound & outside.any(axis=1)).tolist():
            edge = int(outside[row].argmax())
            where = f"is {limits[row, edge]:.0f} {('wide', 'high')[edge % 2]}"
            message = f"has {self._written(row, edge)}, but the image "
            message += where if beyond[row, edge] else f"starts at {self._origin[edge % 2]}"
            inside = np.where(
                before[row], 1 - self._origin, np.where(beyond[row], limits[row], self._xyxy[row])
            )
            self._sound[row] = may_clip[frames[row]] and areas(inside) > 0
            edits = self._move(row, inside) if self._sound[row] else {}
            yield self._fault(Rule.BOX_OUTSIDE_IMAGE, row, edge, message, edits=edits)

    def _repeated(self) -> Iterator[Fault]:
        boxes, rows = self._table.boxes, np.flatnonzero(self._sound)
        alike = np.full(len(boxes), len(boxes))  # for each box, the first earlier one that is almost it
        for pair in overlapping_pairs(self._xyxy[rows], boxes.frame[rows]):
            earlier, later = np.sort(rows[np.array(pair)], axis=0)
            close = iou(self._xyxy[earlier], self._xyxy[later]) >= _NEAR_DUPLICATE_IOU
            np.minimum.at(alike, later[close], earlier[close])
        repeats = np.flatnonzero(alike < len(boxes))
        columns = (boxes.frame, boxes.names, boxes.difficult, boxes.truncated, boxes.occluded)
        first_seen: dict[tuple[object, ...], int] = {}
        for row in np.union1d(repeats, alike[repeats]).tolist():
            first = first_seen.setdefault((*self._xyxy[row], *(column[row] for column in columns)), row)
            start = self._table.starts[boxes.frame[row]]
            if first != row:
                self._sound[row] = False
                yield self._fault(
                    Rule.BOX_DUPLICATE, row, None, f"repeats box {first - start + 1}", remove=True
                )
            elif (other := alike[row]) < len(boxes):
                message = f'lies on top of box {other - start + 1}, "{boxes.names[other]}"'
                yield self._fault(Rule.BOX_NEAR_DUPLICATE, row, None, message)

    def _tiny(self) -> Iterator[Fault]:
        sides = sizes(self._xyxy)
        for row in np.flatnonzero(self._sound & (sides < _TINY_PIXELS).any(axis=1)).tolist():
            yield self._fault(
                Rule.BOX_TINY, row, None, f"is only {sides[row, 0]:.3g} x {sides[row, 1]:.3g} pixels"
            )

"""The rules that compare a file's `<size>` with its picture.

A wrong size has two causes with opposite repairs: the number is wrong and the boxes are right, or the
picture was resized after labelling and the boxes must follow. The boxes often show which.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from curate.checks.rules import Fault, Rule
from curate.core.boxes import EDGES, FrameTable
from curate.core.geometry import Array
from curate.core.images import ImageHeader

WrongSize = Literal["keep", "scale"]

_SLACK_PIXELS = 2
_CHANCE = 0.01


class SizeCheck(NamedTuple):
    faults: list[Fault]
    table: FrameTable
    """The table as the repairs leave it."""
    settled: Array
    """(F,) false where the frame's size stays in doubt."""


def check_sizes(
    table: FrameTable,
    headers: Sequence[ImageHeader | None],
    pixel_origin: int,
    wrong_size: WrongSize | None = None,
) -> SizeCheck:
    """`table` holds the sizes as stated; `headers` has one entry a frame, None where it has no picture."""
    faults: list[Fault] = []
    sizes_wh, xyxy, settled = table.sizes_wh.copy(), table.boxes.xyxy.copy(), np.ones(len(table), bool)
    groups: dict[tuple[float, float, ImageHeader], list[int]] = defaultdict(list)
    for frame, (header, (width, height)) in enumerate(zip(headers, sizes_wh.tolist(), strict=True)):
        if np.isnan(width):
            edits = {} if header is None else _size_edits(header)
            faults.append(Fault(Rule.SIZE_MISSING, frame, None, "size", "it states no usable size", edits))
            sizes_wh[frame] = np.nan if header is None else header[:2]
        elif header is not None and (width, height) != header[:2]:
            groups[width, height, header].append(frame)
    for (width, height, header), frames in groups.items():
        stated, real = np.array([width, height]), np.array(header[:2])
        message = f"it states {width:g} x {height:g}, but the picture is {header.width} x {header.height}"
        sideways = header.orientation >= 5 and (height, width) == header[:2]
        corners = np.concatenate([table.boxes_of(frame).xyxy[:, 2:] for frame in frames])
        repair = None if sideways else wrong_size or ("keep" if _boxes_fit(corners, stated, real) else None)
        rule = Rule.BOXES_SIDEWAYS if sideways else Rule.SIZE_MISMATCH
        edits = _size_edits(header) if repair else {}
        faults += [Fault(rule, frame, None, "size", message, edits) for frame in frames]
        settled[frames] = repair is not None
        sizes_wh[frames] = real if repair else stated
        if repair == "scale":
            for frame in frames:
                faults += _scale(
                    xyxy[table.starts[frame] : table.starts[frame + 1]], frame, real / stated, pixel_origin
                )
    return SizeCheck(
        faults, replace(table, sizes_wh=sizes_wh, boxes=replace(table.boxes, xyxy=xyxy)), settled
    )


def _size_edits(header: ImageHeader) -> dict[str, str]:
    return {"size/width": str(header.width), "size/height": str(header.height)}


def _boxes_fit(corners: Array, stated: Array, real: Array) -> bool:
    """Whether boxes with these bottom right corners (N, 2) were surely drawn at the real size."""
    if not len(corners) or (abs(stated - real) <= _SLACK_PIXELS).all():
        return True
    if (corners > real + _SLACK_PIXELS).any():
        return False
    if (corners > stated + _SLACK_PIXELS).any() or (stated[::-1] == real).all():
        return True
    # Drawn on the stated size, this is how likely it is that all would lie inside the real one.
    return bool((np.minimum(stated, real) / stated).prod() ** len(corners) < _CHANCE)


def _scale(xyxy: Array, frame: int, factors: Array, pixel_origin: int) -> list[Fault]:
    """Scale one frame's boxes in place, and give the edits that do the same to its file."""
    origin = np.array([pixel_origin, pixel_origin, 0, 0])
    written = np.rint(xyxy * np.tile(factors, 2)) + origin
    written[written == 0] = 1
    xyxy[:] = written - origin
    faults = []
    for box, edges in enumerate(written.tolist()):
        edits = {f"bndbox/{e}": f"{v:.0f}" for e, v in zip(EDGES, edges, strict=True) if not np.isnan(v)}
        faults.append(Fault(Rule.SIZE_MISMATCH, frame, box, "bndbox", "the box follows the picture", edits))
    return faults

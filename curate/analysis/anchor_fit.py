"""How well a set of anchors suits a set of boxes, and the anchors as trainers want them written."""

from collections.abc import Sequence

import msgspec
import numpy as np

from curate.analysis.anchors import Fit, best_iou
from curate.core.geometry import Array

YOLOV3_ANCHORS = np.array(
    [(10, 13), (16, 30), (33, 23), (30, 61), (62, 45), (59, 119), (116, 90), (156, 198), (373, 326)]
)
_REACH = 4  # YOLOv5 trains an anchor on boxes whose sides are within this factor of its own
_CLOSE_ENOUGH_IOU = 0.04
_SCALES = 3


class ClassFit(msgspec.Struct):
    boxes: int
    mean_iou: float
    share_over_half: float


class AnchorFit(msgspec.Struct):
    k: int
    anchors: list[tuple[int, int]]
    """Width and height, smallest first. Fewer than k where the boxes have fewer distinct sizes."""
    mean_iou: float
    share_over_half: float
    """Of the boxes, those whose best anchor has IoU 0.5 or more."""
    best_possible_recall: float
    """Of the boxes, those with an anchor whose sides are within a factor of 4 of theirs."""
    classes: dict[str, ClassFit]
    held_out_iou: float | None = None
    snippets: dict[str, str] = {}
    """Text to paste, by trainer."""


def measure_fit(k: int, anchors_wh: Array, sizes_wh: Array, names: Sequence[str], codes: Array) -> AnchorFit:
    """`codes` (N,) index each size's class in `names`."""
    ious = best_iou(sizes_wh, anchors_wh)
    width, height = np.ascontiguousarray(sizes_wh.T)
    reached = np.zeros(len(ious), bool)
    for w, h in anchors_wh.tolist():
        reached |= (width < w * _REACH) & (width > w / _REACH) & (height < h * _REACH) & (height > h / _REACH)
    counts, sums, over = (np.bincount(codes, values).tolist() for values in (None, ious, ious >= 0.5))
    return AnchorFit(
        k=k,
        anchors=[(w, h) for w, h in anchors_wh.tolist()],
        mean_iou=round(sum(sums) / len(ious), 6),
        share_over_half=sum(over) / len(ious),
        best_possible_recall=float(reached.mean()),
        classes={
            name: ClassFit(count, round(total / count, 6), good / count)
            for name, count, total, good in zip(names, counts, sums, over, strict=False)
            if count
        },
    )


def recommend(fits: Sequence[AnchorFit]) -> int:
    """The smallest k whose mean IoU is within 0.04 of the best: each anchor costs a detector time."""
    best = max(fit.mean_iou for fit in fits)
    return min(fit.k for fit in fits if fit.mean_iou >= best - _CLOSE_ENOUGH_IOU)


def snippets(anchors_wh: Array) -> dict[str, str]:
    """YOLOv5 and MMYOLO need as many anchors on each of three scales, so they need a multiple of 3."""
    pairs = [f"{w},{h}" for w, h in anchors_wh.tolist()]
    scales = [part.tolist() for part in np.array_split(np.arange(len(pairs)), _SCALES) if len(part)]
    masks = "".join(
        f"\n# stride {8 << i}: mask = {','.join(map(str, part))}" for i, part in enumerate(scales)
    )
    found = {"darknet": f"anchors = {', '.join(pairs)}\nnum = {len(pairs)}{masks}", "keras": ", ".join(pairs)}
    if len(pairs) % _SCALES == 0:
        found["yolov5"] = "anchors:" + "".join(
            f"\n  - [{', '.join(pairs[i] for i in part)}]  # P{level}/{1 << level}"
            for level, part in enumerate(scales, 3)
        )
        rows = "".join(f"    {[tuple(anchors_wh[i].tolist()) for i in part]},\n" for part in scales)
        found["mmyolo"] = f"anchors = [\n{rows}]"
    return found


def grid_snippet(four_anchors_wh: Array, input_wh: tuple[int, int], fit: Fit) -> str:
    """Four clustered sizes in three ratios, as arguments of torchvision's Faster R-CNN."""
    sides = tuple(np.rint(np.sqrt(four_anchors_wh.prod(axis=1))).astype(int).tolist())
    resize = (
        f"fixed_size={input_wh}"
        if fit == "stretch"
        else f"min_size={min(input_wh)}, max_size={max(input_wh)}"
    )
    return (
        "from torchvision.models.detection.anchor_utils import AnchorGenerator\n\n"
        "# The same grid on each of the five levels of the feature pyramid.\n"
        f"grid = AnchorGenerator(sizes=({sides},) * 5, aspect_ratios=((2 / 3, 1.0, 3 / 2),) * 5)\n"
        f"faster_rcnn_options = dict(rpn_anchor_generator=grid, {resize})"
    )

"""Frames and boxes in FiftyOne's storage layout.

Its own classes take ten times as long to build, and its VOC importer moves boxes.
"""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from bson import ObjectId

from curate.reviewing.frames import FrameState, is_drawable
from curate.reviewing.merge import Box, BoxFinder
from curate.reviewing.proposals import Proposal

Document = dict[str, Any]
# A proposed class is drawn this share of the picture's height outside its box, so that both can be read.
_BESIDE = 0.025


def sample_id(frame_id: str) -> ObjectId:
    """The same in every run, so that an old tab still names the right frame."""
    return ObjectId(hashlib.blake2b(frame_id.encode(errors="replace"), digest_size=12).digest())


def to_box(detection: Mapping[str, Any], size_wh: tuple[int, int]) -> Box:
    (left, top, width, height), (x, y) = detection["bounding_box"], size_wh
    return Box(detection.get("label") or "", (left * x, top * y, (left + width) * x, (top + height) * y))


def boxes_by_id(document: Document) -> dict[ObjectId, Box]:
    size_wh = (document["metadata"]["width"], document["metadata"]["height"])
    return {found["_id"]: to_box(found, size_wh) for found in document["boxes"]["detections"]}


def to_detection(box: Box, id: ObjectId, size_wh: tuple[int, int]) -> Document:
    (left, top, right, bottom), (x, y) = box.xyxy, size_wh
    detection = {
        "_id": id,
        "_cls": "Detection",
        "label": box.label,
        "bounding_box": [left / x, top / y, (right - left) / x, (bottom - top) / y],
        "attributes": {},
        "tags": [],
    }
    if box.score is not None:
        detection["confidence"] = box.score
    return detection


def frame_fields(state: FrameState, proposals: Sequence[Proposal], known: Mapping[ObjectId, Box]) -> Document:
    """The fields that come from a frame's files. A box that is among the `known` keeps its id."""
    boxes = list(filter(is_drawable, state.boxes))
    ids = {}
    if known:
        finder = BoxFinder(boxes, state.size_wh)
        ids = {finder.take(box): id for id, box in known.items()}
    detections = [
        to_detection(box, ids.get(row) or ObjectId(), state.size_wh) for row, box in enumerate(boxes)
    ]
    proposed = [_proposed(proposal, row == 0, state.size_wh) for row, proposal in enumerate(proposals)]
    conflicts = [*(state.draft.conflicts if state.draft else ()), *{p.conflict for p in proposals} - {None}]
    return {
        "metadata": {"_cls": "ImageMetadata", "width": state.size_wh[0], "height": state.size_wh[1]},
        "status": state.status,
        "_error": str(state.error) if state.error else None,
        "boxes": {"_cls": "Detections", "detections": detections},
        "proposed": {"_cls": "Detections", "detections": proposed},
        "lowest_score": min((box.score for box in boxes if box.score is not None), default=None),
        "conflicts": conflicts or None,
    }


def _proposed(proposal: Proposal, is_next: bool, size_wh: tuple[int, int]) -> Document:
    before, after = proposal.edit
    box = after or before
    assert box is not None
    left, top, right, bottom = box.xyxy
    if before and before.xyxy == box.xyxy:
        margin = _BESIDE * size_wh[1]
        left, top, right, bottom = left - margin / 4, top - margin, right + margin / 4, bottom + margin / 4
    caption = f"{'Y:' if is_next else 'then'} {after.label if after else 'delete'}"
    shown = Box(caption, (left, top, right, bottom))
    return to_detection(shown, ObjectId(proposal.id), size_wh) | {"kind": "fix", "reason": proposal.reason}

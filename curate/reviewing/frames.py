"""A frame as the review sees it in the folder, and the changes that it writes back."""

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from curate.analysis.metrics import confidence
from curate.core.boxes import Boxes
from curate.core.errors import ChangedOnDiskError, CurateError
from curate.core.images import read_header
from curate.dataset import Dataset
from curate.formats.voc_document import VocDocument
from curate.reviewing.drafts import Draft, draft_path, read_draft, write_draft
from curate.reviewing.merge import Box, Edit, merge

Status = Literal["no pre-labels", "pre-labelled", "edited", "accepted", "unreadable"]
_MOST_SYNCED_DRAFTS = 50


@dataclass
class FrameState:
    """The boxes of the annotation, else of the draft, else of the prediction."""

    id: str
    status: Status
    size_wh: tuple[int, int] = (1, 1)
    boxes: list[Box] = field(default_factory=list)
    draft: Draft | None = None
    document: VocDocument | None = None
    error: CurateError | None = None


class Version(NamedTuple):
    """What is on disk for a frame; None where there is no file."""

    annotation: bytes | None
    draft: Draft | None


class Revision(NamedTuple):
    """A change to one frame, not yet written."""

    frame_id: str
    before: Version
    after: Version

    def reversed(self) -> "Revision":
        return Revision(self.frame_id, self.after, self.before)


def read_frame(dataset: Dataset, frame_id: str) -> FrameState:
    """A frame that cannot be read has the status "unreadable", and its error."""
    try:
        return _read_frame(dataset, frame_id)
    except CurateError as error:
        state = FrameState(frame_id, "unreadable", error=error)
        with suppress(CurateError):
            state.size_wh = read_header(dataset.image_path(frame_id))[:2]
        return state


def _read_frame(dataset: Dataset, frame_id: str) -> FrameState:
    draft = read_draft(dataset.root, frame_id)
    if dataset.annotation_path(frame_id).exists():
        document = dataset.open_annotation(frame_id)
        width, height = map(int, document.size_wh)
        boxes = _rows(dataset.resolve_aliases(document.boxes))
        return FrameState(frame_id, "accepted", (width, height), boxes, draft, document)
    size_wh = read_header(dataset.image_path(frame_id))[:2]
    if draft and draft.boxes is not None:
        names = dataset.resolve_aliases(_table(draft.boxes)).names
        boxes = [replace(box, label=name) for box, name in zip(draft.boxes, names, strict=True)]
        return FrameState(frame_id, "edited", size_wh, boxes, draft)
    if (prediction := dataset.read_prediction(frame_id)) is None:
        return FrameState(frame_id, "no pre-labels", size_wh, draft=draft)
    boxes = [replace(box, prelabelled=True) for box in _rows(prediction.boxes) if is_drawable(box)]
    return FrameState(frame_id, "pre-labelled", size_wh, boxes, draft)


def is_drawable(box: Box) -> bool:
    """A box whose edges are not numbers stays in its file, unseen."""
    return math.isfinite(sum(box.xyxy))


def _rows(boxes: Boxes) -> list[Box]:
    scores = np.where(np.isnan(boxes.score), np.nan, confidence(boxes)).tolist()
    return [
        Box(name, tuple(xyxy), None if math.isnan(score) else score)
        for name, xyxy, score in zip(boxes.names, boxes.xyxy.tolist(), scores, strict=True)
    ]


def _table(boxes: Sequence[Box]) -> Boxes:
    prelabelled = [box.prelabelled for box in boxes]
    return Boxes.of([box.xyxy for box in boxes], [box.label for box in boxes], prelabelled=prelabelled)


def _version(state: FrameState) -> Version:
    if state.error:
        raise state.error
    return Version(state.document.original if state.document else None, state.draft)


def _begun(state: FrameState) -> Draft:
    """The frame's draft, holding its pre-labels if this is the first touch."""
    draft = state.draft or Draft()
    return draft if draft.boxes is not None else replace(draft, boxes=state.boxes, offered=state.boxes)


def edited(
    state: FrameState, edits: Collection[Edit], answered: Sequence[str] = ()
) -> tuple[Revision, list[str]]:
    """Merge edits into the annotation, or into the draft of a frame that has none. Also gives the conflicts.

    `answered` are the ids of proposed fixes that are not to be shown again.
    """
    before = _version(state)
    boxes, conflicts = merge(state.boxes, edits, state.size_wh)
    annotation, draft = before
    if document := state.document:
        for index, (old, new) in enumerate(zip(state.boxes, boxes, strict=False)):
            if new is None:
                document.remove(index)
                continue
            if new.label != old.label:
                document.set_name(index, new.label)
            if new.xyxy != old.xyxy:
                document.set_box(index, new.xyxy)
        document.add(_table([box for box in boxes[len(state.boxes) :] if box]))
        annotation = document.to_bytes()
    elif boxes != state.boxes:
        draft = replace(_begun(state), boxes=[box for box in boxes if box], accepted=False)
    if conflicts or answered:
        draft = draft or Draft()
        draft = replace(draft, conflicts=draft.conflicts + conflicts, dismissed=[*draft.dismissed, *answered])
    return Revision(state.id, before, Version(annotation, draft)), conflicts


def accepted(dataset: Dataset, state: FrameState, answered: Sequence[str] = ()) -> Revision:
    """Make the frame's boxes its annotation, unless it has one, and settle its conflicts."""
    before = _version(state)
    annotation, draft = edited(state, (), answered)[0].after
    if annotation is None:
        document = dataset.open_annotation(state.id)
        document.add(_table([replace(box, score=None) for box in state.boxes]))
        annotation, draft = document.to_bytes(), replace(_begun(state), accepted=True)
        if document.original is not None:
            raise ChangedOnDiskError("another program has just labelled this frame", file=document.path)
    return Revision(state.id, before, Version(annotation, draft and replace(draft, conflicts=[])))


def save(dataset: Dataset, revisions: Sequence[Revision]) -> None:
    """Write all the revisions, or raise ChangedOnDiskError if one's frame is no longer as it was read."""
    for frame_id, before, _ in revisions:
        if read_draft(dataset.root, frame_id) != before.draft:
            raise ChangedOnDiskError("the frame has changed since", file=draft_path(dataset.root, frame_id))
    with dataset.change("review") as change:
        for frame_id, before, after in revisions:
            name = dataset.annotation_path(frame_id).relative_to(dataset.root).as_posix()
            change.write(name, after.annotation, before.annotation)
    for frame_id, before, after in revisions:
        if after.draft != before.draft:
            write_draft(dataset.root, frame_id, after.draft, durable=len(revisions) <= _MOST_SYNCED_DRAFTS)

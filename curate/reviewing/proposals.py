"""Fixes that are offered beside a frame's boxes, and applied by a key."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from curate.reviewing.frames import FrameState
from curate.reviewing.merge import BoxFinder, Edit

_OVERTAKEN = "This frame was labelled elsewhere while your edits waited for their accept; they are proposed."


class Proposal(NamedTuple):
    id: str
    """24 hex digits that follow from the frame and the edit."""
    edit: Edit
    reason: str
    score: float
    conflict: str | None = None


def propose(frame_id: str, edit: Edit, reason: str, score: float, conflict: str | None = None) -> Proposal:
    id = hashlib.blake2b(msgspec.json.encode([frame_id, edit]), digest_size=12).hexdigest()
    return Proposal(id, edit, reason, score, conflict)


def open_proposals(state: FrameState, suspects: Iterable[Proposal]) -> list[Proposal]:
    """Those that nobody has answered and that still fit the frame's boxes, likeliest first."""
    proposals = [*_overtaken_edits(state), *suspects] if state.status == "accepted" else []
    if not proposals:
        return []
    finder = BoxFinder(state.boxes, state.size_wh)
    dismissed = state.draft.dismissed if state.draft else ()

    def fits(edit: Edit) -> bool:
        if edit.before:
            return finder.find(edit.before) is not None
        return edit.after is not None and finder.overlapping(edit.after) is None

    return sorted((p for p in proposals if p.id not in dismissed and fits(p.edit)), key=lambda p: -p.score)


def _overtaken_edits(state: FrameState) -> Iterator[Proposal]:
    """A draft's edits, where another program wrote the annotation before the draft was accepted."""
    draft = state.draft
    if draft is None or draft.accepted or draft.boxes is None:
        return
    annotated, offered, kept = (
        BoxFinder(b, state.size_wh) for b in (state.boxes, draft.offered, draft.boxes)
    )
    for box in draft.boxes:
        if offered.find(box) is None and annotated.find(box) is None:
            rival = annotated.overlapping(box)
            edit = Edit(None if rival is None else state.boxes[rival], box)
            yield propose(
                state.id, edit, f'your box "{box.label}", from before it was labelled', 1, _OVERTAKEN
            )
    for box in draft.offered:
        if kept.overlapping(box) is None and (rival := annotated.overlapping(box)) is not None:
            edit = Edit(state.boxes[rival], None)
            yield propose(state.id, edit, "you deleted this box before it was labelled", 1, _OVERTAKEN)

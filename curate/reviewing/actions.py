"""What a person does in a tab, and how it reaches the folder."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Annotated, NamedTuple

import msgspec
from bson import ObjectId
from msgspec.structs import asdict

from curate.core.errors import ChangedOnDiskError, CurateError
from curate.reviewing import documents, frames
from curate.reviewing.checkout import Checkout
from curate.reviewing.frames import FrameState, Revision
from curate.reviewing.merge import Box, Edit

Id = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{24}$")]
BoxesById = dict[ObjectId, Box]
_UNDO_STEPS = 200
_ATTEMPTS = 3


class Detection(msgspec.Struct):
    """A box as the App holds it: left, top, width and height as shares of the picture."""

    id: Id = msgspec.field(name="_id")
    bounding_box: tuple[float, float, float, float]
    label: str | None = None


class Outcome(NamedTuple):
    """`done` is false if anything was refused or met a conflict. The notes are for the user."""

    done: bool = True
    notes: Sequence[str] = ()
    conflicts: Sequence[str] = ()


class _Step(NamedTuple):
    revisions: list[Revision]
    boxes_before: dict[str, BoxesById]


class Editor:
    """One tab's changes, and its undo history. Each method returns once the change is on disk."""

    def __init__(self, checkout: Checkout, tab: str) -> None:
        self._checkout = checkout
        self._tab = tab
        self._steps: deque[_Step] = deque(maxlen=_UNDO_STEPS)

    def edit(self, changes: Mapping[str, Sequence[tuple[Detection | None, Detection | None]]]) -> Outcome:
        """Apply boxes drawn, changed or deleted in the editor, given by frame as before and after."""

        def edits_of(state: FrameState) -> dict[ObjectId, Edit]:
            def box(detection: Detection | None) -> Box | None:
                return documents.to_box(asdict(detection), state.size_wh) if detection else None

            return {
                ObjectId(either.id): Edit(box(before), box(after))
                for before, after in changes[state.id]
                if (either := before or after)
            }

        return self._merge(changes, edits_of)

    def relabel(self, boxes: Mapping[str, Collection[ObjectId]], label: str | None) -> Outcome:
        """Give boxes, by frame and id, a class; or delete them for None."""
        shown = self._shown(boxes)

        def edits_of(state: FrameState) -> dict[ObjectId, Edit]:
            found = {id: shown[state.id][id] for id in boxes[state.id] if id in shown[state.id]}
            return {
                id: Edit(box, None if label is None else Box(label, box.xyxy)) for id, box in found.items()
            }

        outcome = self._merge(boxes, edits_of)
        if gone := sum(id not in shown[frame_id] for frame_id, ids in boxes.items() for id in ids):
            return outcome._replace(
                done=False, notes=[f"{gone} of those boxes had been deleted or replaced."]
            )
        return outcome

    def answer(self, frame_id: str, proposal_id: str, *, apply: bool) -> Outcome:
        """Apply a proposed fix, or dismiss it."""

        def edits_of(state: FrameState) -> dict[ObjectId, Edit]:
            proposals = self._checkout.proposals(state) if apply else []
            return {ObjectId(): p.edit for p in proposals if p.id == proposal_id}

        return self._merge([frame_id], edits_of, [proposal_id])

    def accept(self, frame_ids: Sequence[str], classes: Collection[str], *, seen: bool) -> Outcome:
        """A frame that is `seen`, open and alone, may be empty, and its proposals are dismissed."""
        dataset = self._checkout.selection.dataset
        revisions = []
        refused: dict[str, list[str]] = defaultdict(list)
        for frame_id in frame_ids:
            state = frames.read_frame(dataset, frame_id)
            unclassified = sum(box.label not in classes for box in state.boxes)
            if state.error:
                refused[f"it cannot be read ({state.error.message})"].append(frame_id)
            elif state.status != "accepted" and unclassified:
                refused[
                    "the grey boxes need a class: point at each, or select them, and press a digit"
                ].append(frame_id)
            elif state.status == "no pre-labels" and not seen:
                refused["there are no pre-labels; open it and accept it there if nobody is in it"].append(
                    frame_id
                )
            else:
                answered = [proposal.id for proposal in self._checkout.proposals(state)] if seen else []
                revisions.append(frames.accepted(dataset, state, answered))
        self._save(revisions, {})
        notes = [f"Accepted {_frames([revision.frame_id for revision in revisions])}."] if revisions else []
        notes += [f"Did not accept {_frames(ids)}: {reason}." for reason, ids in refused.items()]
        return Outcome(not refused, notes)

    def undo(self) -> Outcome:
        """Put back the bytes from before this tab's last change, unless somebody has built on it."""
        if not self._steps:
            return Outcome(False, ["There is nothing to undo."])
        step = self._steps.pop()
        frame_ids = [revision.frame_id for revision in step.revisions]
        if any(documents.sample_id(id) not in self._checkout.entries for id in frame_ids):
            return Outcome(False, [f"Not undone: {_frames(frame_ids)} left the review since."])
        try:
            frames.save(
                self._checkout.selection.dataset, [revision.reversed() for revision in step.revisions]
            )
        except ChangedOnDiskError:
            return Outcome(False, [f"Not undone: {_frames(frame_ids)} changed elsewhere since."])
        self._checkout.load(frame_ids, self._tab, step.boxes_before)
        return Outcome(notes=[f"Undid the last change to {_frames(frame_ids)}."])

    def _merge(
        self,
        frame_ids: Collection[str],
        edits_of: Callable[[FrameState], dict[ObjectId, Edit]],
        answered: Sequence[str] = (),
    ) -> Outcome:
        dataset = self._checkout.selection.dataset
        for _ in range(_ATTEMPTS):
            revisions, conflicts, known = [], [], {}
            for frame_id in frame_ids:
                state = frames.read_frame(dataset, frame_id)
                edits = edits_of(state)
                revision, found = frames.edited(state, edits.values(), answered)
                revisions.append(revision)
                conflicts += [f"{frame_id}: {text}" for text in found]
                known[frame_id] = {id: edit.after for id, edit in edits.items() if edit.after}
            try:
                self._save(revisions, known)
            except ChangedOnDiskError:
                continue  # another program saved in that instant
            return Outcome(not conflicts, [] if conflicts else ["Saved."], conflicts)
        raise CurateError("another program keeps changing the file", "make the change again")

    def _save(self, revisions: list[Revision], known: Mapping[str, BoxesById]) -> None:
        changed = [revision for revision in revisions if revision.before != revision.after]
        boxes_before = self._shown(revision.frame_id for revision in changed)
        frames.save(self._checkout.selection.dataset, changed)
        if changed:
            self._steps.append(_Step(changed, boxes_before))
        self._checkout.load([revision.frame_id for revision in revisions], self._tab, known)

    def _shown(self, frame_ids: Iterable[str]) -> dict[str, BoxesById]:
        found = self._checkout.read([documents.sample_id(id) for id in frame_ids])
        return {doc["frame"]: documents.boxes_by_id(doc) for doc in found.values()}


def _frames(frame_ids: Sequence[str]) -> str:
    return frame_ids[0] if len(frame_ids) == 1 else f"{len(frame_ids):,} frames"

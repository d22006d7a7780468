"""The desk that every tab talks to. It takes one request at a time, and follows the folder in between."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from bson import ObjectId
from fiftyone.core.json import stringify
from fiftyone.server.view import get_view
from starlette.responses import Response

from curate.core.errors import CurateError
from curate.core.progress import Progress, silent
from curate.dataset import Dataset
from curate.reviewing import messages, requests, workspace
from curate.reviewing.actions import Editor, Outcome
from curate.reviewing.checkout import FOLDER, Checkout
from curate.reviewing.crops import DELETED, CropGrids
from curate.reviewing.media import media_name, serve_picture
from curate.reviewing.requests import Answer, Note, Request
from curate.reviewing.selection import Selection, Selector
from curate.reviewing.tabs import CLOSE_SECONDS, MOST_SAMPLES, Tab, Tabs

_DEFAULT_CLASS = "person"
_FRAMES_A_TURN = 50
_MOST_SELECTED = 2000
_LOOK_AGAIN = Outcome(False, ["Nothing was done: that changed elsewhere a moment ago. Look again."])


class Desk:
    """Thread-safe. `tell` sends a message to the command's process."""

    name = workspace.NAME
    request_type = Request

    def __init__(self, selector: Selector, tell: Callable[[messages.Message], None]) -> None:
        selection = selector.first
        self._selector, self._tell = selector, tell
        self._lock = threading.Lock()
        self._tabs = Tabs(tell)
        self._editors: dict[str, Editor] = {}
        self._outcomes: dict[str, Outcome] = defaultdict(Outcome)
        self._told: dict[type, messages.Message] = {}
        self._classes: list[str] = []
        self._others: list[str] = []
        self._media: tuple[Dataset, dict[str, str]] = (selection.dataset, {})
        self._requeued_at = -1
        self._checked_at = 0
        self._workspace = workspace.open_workspace()
        self._grids = CropGrids()
        self._grids.drop_stale(())
        self.checkout = Checkout(self._workspace._sample_collection, self._workspace._doc.id, selection)
        self.checkout.on_boxes_changed = self._grids.update

    def media(self, name: str) -> Response | None:
        """The file that the App knows by this name, if it is the picture of a frame under review."""
        dataset, frame_ids = self._media
        return serve_picture(dataset.image_path(frame_ids[name])) if name in frame_ids else None

    def start_page(self) -> str:
        """The view with the most pressing work."""
        entries = list(self.checkout.entries.values())
        view = "all-frames"
        if not all(entry.accepted for entry in entries):
            view = "to-review"
        elif any(entry.suspicion is not None for entry in entries):
            view = "suspects"
        return f"/datasets/{workspace.NAME}?view={view}"

    def close(self) -> None:
        """Let the change in hand be written, and take no more."""
        self._lock.acquire(timeout=CLOSE_SECONDS)

    def load(self, progress: Progress = silent) -> int:
        """Fill the database. Returns how many frames had to be read."""
        return self._show(self._selector.first, progress)

    def follow(self) -> None:
        """Catch up with the folder."""
        self._show(self._selector.select(), silent)

    def _show(self, selection: Selection, progress: Progress) -> int:
        stale = self.checkout.stale(selection, selection.frame_ids)
        self._media = (
            selection.dataset,
            {media_name(selection.dataset, id): id for id in selection.frame_ids},
        )
        with self._lock:
            reordered = selection.frame_ids != self.checkout.selection.frame_ids
            resized = self.checkout.show(selection)
        for start in range(0, len(stale), _FRAMES_A_TURN):
            progress("Loading frames", start, len(stale))
            with self._lock:
                self._refresh(stale[start : start + _FRAMES_A_TURN])
            time.sleep(0.001)  # lets a waiting key have the lock
        with self._lock:
            if reordered or stale:
                self._requeued_at = -1
            if resized:
                self._grids.mark_stale()
                self._tabs.mark_stale("grid")
            self._update_classes()
            self._tidy()
        return len(stale)

    def hear(self, message: messages.Findings | messages.Learning) -> None:
        with self._lock:
            if isinstance(message, messages.Findings):
                self.checkout.set_findings(message.by_frame)
            else:
                self._tabs.hear(message)

    def handle(self, request: Request) -> Answer:
        with self._lock:
            tab = self._tabs.heard_from(request.tab, request.open, request.crops)
            self._refresh(self._frames(request, filter(None, [request.open])).values())
            selection = None
            if isinstance(request.action, requests.Select):
                selection, self._outcomes[request.tab] = _select(request.action)
            elif request.action and request.serial > tab.serial:
                tab.serial, self._outcomes[request.tab] = request.serial, self._try(request)
            outcome = self._outcomes[request.tab] if request.action else Outcome()
            self._tidy()
            samples = self._changed_samples(tab, request)
            notes, stale = tab.collect()
            notes += [Note(text, not outcome.done) for text in [*outcome.notes, *outcome.conflicts]]
            revision, status = len(self.checkout.log), self._tabs.status(self.tally(), self._classes)
            return Answer(self._tabs.run, revision, outcome.done, notes, status, samples, stale, selection)

    def tally(self) -> messages.Tally:
        entries = self.checkout.entries.values()
        accepted = [entry for entry in entries if entry.accepted]
        prelabels = sum(entry.prelabels for entry in accepted)
        return messages.Tally(
            len(entries), len(accepted), prelabels, sum(e.prelabels_edited for e in accepted)
        )

    def _try(self, request: Request) -> Outcome:
        try:
            outcome = self._act(
                self._editors.setdefault(request.tab, Editor(self.checkout, request.tab)), request
            )
        except (CurateError, OSError) as error:
            return Outcome(False, [f"Not saved: {error}"])
        for text in outcome.conflicts:
            self._tell(messages.Conflict(text))
        return outcome

    def _act(self, editor: Editor, request: Request) -> Outcome:
        match request.action:
            case requests.Edit(edits):
                frames = self._frames(request, [edit.sample for edit in edits], strict=True)
                changes = defaultdict(list)
                for edit in edits:
                    if edit.after and not edit.after.label:
                        edit.after.label = (edit.before and edit.before.label) or self._classes[0]
                    if not (edit.before and edit.before.label == DELETED):
                        changes[frames[edit.sample]].append((edit.before, edit.after))
                return editor.edit(changes)
            case requests.Relabel(names, label):
                frames = self._frames(request, [name.sample for name in names], strict=True)
                if self._unseen(request, frames.values(), [name.box for name in names]):
                    return _LOOK_AGAIN
                boxes = defaultdict(list)
                for name in names:
                    boxes[frames[name.sample]].append(ObjectId(name.box))
                return editor.relabel(boxes, label)
            case requests.Accept(samples):
                frame_ids = list(self._frames(request, samples, strict=True).values())
                if self._unseen(request, frame_ids, samples):
                    return _LOOK_AGAIN
                return editor.accept(frame_ids, self._classes, seen=samples == [request.open])
            case requests.Fix(sample, proposal, apply):
                frame_id = self._frames(request, [sample], strict=True)[sample]
                return editor.answer(frame_id, proposal, apply=apply)
            case requests.Undo():
                return editor.undo()
            case requests.Learn():
                self._tabs.start_learning()
        return Outcome()

    def _frames(self, request: Request, samples: Iterable[str], *, strict: bool = False) -> dict[str, str]:
        """The frame id of each sample, which is a frame or a crop."""
        parents = {sample: ObjectId(sample) for sample in samples}
        if request.crops and parents:
            crops = self._grids.read(request.crops, parents.values())
            parents |= {str(crop["_id"]): crop["_sample_id"] for crop in crops}
        entries = self.checkout.entries
        found = {sample: entries[id].frame_id for sample, id in parents.items() if id in entries}
        if strict and len(found) < len(parents):
            raise CurateError("that frame is no longer part of this review")
        return found

    def _refresh(self, frame_ids: Iterable[str]) -> None:
        self.checkout.load(self.checkout.stale(self.checkout.selection, dict.fromkeys(frame_ids)), FOLDER)

    def _unseen(self, request: Request, frame_ids: Iterable[str], ids: Iterable[str]) -> bool:
        """Whether somebody else has changed one of these frames or boxes since the tab showed it."""
        self._refresh(frame_ids)
        if request.acted_in != self._tabs.run:
            return True
        changed = {
            id for id, author in self.checkout.log[request.acted_at :] if author not in ("", request.tab)
        }
        return not changed.isdisjoint(map(ObjectId, ids))

    def _changed_samples(self, tab: Tab, request: Request) -> list[dict[str, Any]]:
        ids = {id for id, _ in self.checkout.log[request.seen :]} if request.run == self._tabs.run else None
        fresh = request.fresh
        if ids and not request.crops:
            ids &= self.checkout.entries.keys()
        if ids is None or len(ids) > MOST_SAMPLES:
            tab.stale.update(["grid"] if request.run else [])
            ids, fresh = set(), False
        # After an action the open sample is always sent: it puts right an edit that was not saved.
        if request.open and (request.action or not fresh):
            ids.add(ObjectId(request.open))
        if request.crops:
            found = self._grids.read(request.crops, ids) if ids else []
        else:
            found = list(self.checkout.read(list(ids)).values())
        return [stringify(doc) for doc in found]

    def _tidy(self) -> None:
        """Do what waits on the tabs or on changes: reorder the views, drop old grids, tell the command."""
        checkout, tabs = self.checkout, self._tabs.alive()
        shown = [checkout.entries.get(ObjectId(tab.open)) for tab in tabs if tab.open]
        if not shown and self._requeued_at != len(checkout.log):
            self._requeued_at = len(checkout.log)
            if checkout.requeue():
                self._tabs.mark_stale("queue")
        self._grids.drop_stale([tab.crops for tab in tabs])
        changed = {id for id, author in checkout.log[self._checked_at :] if author}
        self._checked_at = len(checkout.log)
        if to_check := [e.frame_id for id in changed if (e := checkout.entries.get(id)) and e.annotated]:
            self._tell(messages.Check(to_check))
        for message in (messages.Showing([entry.frame_id for entry in shown if entry]), self.tally()):
            if self._told.get(type(message)) != message:
                self._told[type(message)] = message
                self._tell(message)

    def _update_classes(self) -> None:
        """The listed classes, else those of the annotations, else those of the pre-labels."""
        entries = self.checkout.entries.values()
        used = {label for entry in entries for label in entry.labels}
        annotated = {label for entry in entries if entry.accepted for label in entry.labels}
        annotated |= self.checkout.selection.labels_elsewhere
        # Without a list, a class keeps its key for the whole review, whatever comes and goes.
        found = [*self._classes, *sorted((annotated or used) - set(self._classes))]
        classes = self.checkout.selection.dataset.settings.classes or found or [_DEFAULT_CLASS]
        others = sorted({*self._others, *used}.difference(classes))
        if (classes, others) != (self._classes, self._others):
            self._classes, self._others = classes, others
            workspace.set_classes(self._workspace, classes, others)
            self._tabs.mark_stale("classes")


def _select(action: requests.Select) -> tuple[list[str], Outcome]:
    view = get_view(workspace.NAME, stages=action.stages, filters=action.filters)
    ids = view.limit(_MOST_SELECTED + 1).values("id")
    notes = [f"Selected the first {_MOST_SELECTED:,}."] if len(ids) > _MOST_SELECTED else []
    return ids[:_MOST_SELECTED], Outcome(not notes, notes)

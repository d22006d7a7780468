"""The desk that every tab talks to. It takes one request at a time, and follows the folder in between."""

import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import msgspec
from bson import ObjectId
from fiftyone.core.json import stringify
from fiftyone.server.view import get_view

from curate.core.errors import CurateError
from curate.core.progress import Progress, silent
from curate.reviewing import messages, requests, workspace
from curate.reviewing.actions import Editor, Outcome
from curate.reviewing.checkout import FOLDER, Checkout
from curate.reviewing.crops import DELETED, CropGrids
from curate.reviewing.requests import Answer, Note, Request, Stale
from curate.reviewing.selection import Selection

_DEFAULT_CLASS = "person"
_CLOSE_SECONDS = 5
_TAB_SECONDS = 90  # Browsers let a hidden tab speak once a minute.
_MOST_SAMPLES = 300  # With more changes than this, fetching the grid again is quicker.
_MOST_SELECTED = 2000
_LOOK_AGAIN = Outcome(False, ["Nothing was done: that changed elsewhere a moment ago. Look again."])


@dataclass
class _Tab:
    editor: Editor
    heard_at: float = 0
    open: str | None = None
    crops: str | None = None
    serial: int = 0
    outcome: Outcome = field(default_factory=Outcome)
    stale: set[Stale] = field(default_factory=set)
    notes: list[Note] = field(default_factory=list)


class Desk:
    """Thread-safe. `tell` sends a message to the command's process."""

    def __init__(self, selection: Selection, tell: Callable[[messages.Message], None]) -> None:
        self._tell = tell
        self._lock = threading.Lock()
        self._run = secrets.token_hex(8)
        self._tabs: dict[str, _Tab] = {}
        self._told: dict[type, messages.Message] = {}
        self._learning: str | None = None
        self._classes: list[str] = []
        self._others: list[str] = []
        self._media: set[str] = set()
        self._requeued_at = -1
        self._checked_at = 0
        self._workspace = workspace.open_workspace()
        self._grids = CropGrids()
        self._grids.drop_stale(())
        self.checkout = Checkout(self._workspace._sample_collection, self._workspace._doc.id, selection)
        self.checkout.on_boxes_changed = self._grids.update

    def is_media(self, path: str) -> bool:
        return path in self._media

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
        self._lock.acquire(timeout=_CLOSE_SECONDS)

    def follow(self, selection: Selection, progress: Progress = silent) -> int:
        """Catch up with the folder. Returns how many frames had to be read."""
        stale = self.checkout.stale(selection, selection.frame_ids)
        root, frames = selection.dataset.root, selection.dataset.frames
        self._media = {f"{root}/{frames[id].image}" for id in selection.frame_ids}
        with self._lock:
            if selection.frame_ids != self.checkout.selection.frame_ids:
                self._requeued_at = -1
            if self.checkout.follow(selection, self.checkout.stale(selection, stale), progress):
                self._grids.mark_stale()
                self._mark_stale("grid")
            self._update_classes()
            self._tidy()
        return len(stale)

    def hear(self, message: messages.Findings | messages.Learning) -> None:
        with self._lock:
            if isinstance(message, messages.Findings):
                self.checkout.set_findings(message.by_frame)
            elif message.ended:
                self._learning = None
                for tab in self._tabs.values():
                    tab.notes.append(Note(message.text, warning=True))
            else:
                self._learning = message.text

    def handle(self, request: Request) -> Answer:
        with self._lock:
            tab = self._tabs.setdefault(request.tab, _Tab(Editor(self.checkout, request.tab)))
            tab.heard_at, tab.open, tab.crops = time.monotonic(), request.open, request.crops
            self._refresh(self._frames(request, filter(None, [request.open])).values())
            selection = None
            if isinstance(request.action, requests.Select):
                selection, tab.outcome = _select(request.action)
            elif request.action and request.serial > tab.serial:
                tab.serial, tab.outcome = request.serial, self._try(tab, request)
            outcome = tab.outcome if request.action else Outcome()
            self._tidy()
            samples = self._changed_samples(tab, request)
            notes = [
                *tab.notes,
                *(Note(text, not outcome.done) for text in [*outcome.notes, *outcome.conflicts]),
            ]
            stale, tab.stale, tab.notes = tab.stale, set(), []
            revision = len(self.checkout.log)
            return Answer(self._run, revision, outcome.done, notes, self._status(), samples, stale, selection)

    def tally(self) -> messages.Tally:
        entries = self.checkout.entries.values()
        accepted = [entry for entry in entries if entry.accepted]
        prelabels = sum(entry.prelabels for entry in accepted)
        return messages.Tally(
            len(entries), len(accepted), prelabels, sum(e.prelabels_edited for e in accepted)
        )

    def _try(self, tab: _Tab, request: Request) -> Outcome:
        try:
            outcome = self._act(tab, request)
        except (CurateError, OSError) as error:
            return Outcome(False, [f"Not saved: {error}"])
        for text in outcome.conflicts:
            self._tell(messages.Conflict(text))
        return outcome

    def _act(self, tab: _Tab, request: Request) -> Outcome:
        match request.action:
            case requests.Edit(edits):
                frames = self._frames(request, [edit.sample for edit in edits], strict=True)
                changes = defaultdict(list)
                for edit in edits:
                    if edit.after and not edit.after.label:
                        edit.after.label = (edit.before and edit.before.label) or self._classes[0]
                    if not (edit.before and edit.before.label == DELETED):
                        changes[frames[edit.sample]].append((edit.before, edit.after))
                return tab.editor.edit(changes)
            case requests.Relabel(names, label):
                frames = self._frames(request, [name.sample for name in names], strict=True)
                if self._unseen(request, frames.values(), [name.box for name in names]):
                    return _LOOK_AGAIN
                boxes = defaultdict(list)
                for name in names:
                    boxes[frames[name.sample]].append(ObjectId(name.box))
                return tab.editor.relabel(boxes, label)
            case requests.Accept(samples):
                frame_ids = list(self._frames(request, samples, strict=True).values())
                if self._unseen(request, frame_ids, samples):
                    return _LOOK_AGAIN
                return tab.editor.accept(frame_ids, self._classes, seen=samples == [request.open])
            case requests.Fix(sample, proposal, apply):
                frame_id = self._frames(request, [sample], strict=True)[sample]
                return tab.editor.answer(frame_id, proposal, apply=apply)
            case requests.Undo():
                return tab.editor.undo()
            case requests.Learn() if self._learning is None:
                self._learning = "Learning"
                self._tell(messages.Learn())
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
        self.checkout.load(self.checkout.stale(self.checkout.selection, set(frame_ids)), FOLDER)

    def _unseen(self, request: Request, frame_ids: Iterable[str], ids: Iterable[str]) -> bool:
        """Whether somebody else has changed one of these frames or boxes since the tab showed it."""
        self._refresh(frame_ids)
        if request.acted_in != self._run:
            return True
        changed = {
            id for id, author in self.checkout.log[request.acted_at :] if author not in ("", request.tab)
        }
        return not changed.isdisjoint(map(ObjectId, ids))

    def _changed_samples(self, tab: _Tab, request: Request) -> list[dict[str, Any]]:
        ids = {id for id, _ in self.checkout.log[request.seen :]} if request.run == self._run else None
        fresh = request.fresh
        if ids and not request.crops:
            ids &= self.checkout.entries.keys()
        if ids is None or len(ids) > _MOST_SAMPLES:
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
        checkout = self.checkout
        tabs = [tab for tab in self._tabs.values() if time.monotonic() - tab.heard_at < _TAB_SECONDS]
        shown = [checkout.entries.get(ObjectId(tab.open)) for tab in tabs if tab.open]
        if not shown and self._requeued_at != len(checkout.log):
            self._requeued_at = len(checkout.log)
            if checkout.requeue():
                self._mark_stale("queue")
        self._grids.drop_stale([tab.crops for tab in tabs])
        changed = {id for id, author in checkout.log[self._checked_at :] if author}
        self._checked_at = len(checkout.log)
        if to_check := [e.frame_id for id in changed if (e := checkout.entries.get(id)) and e.annotated]:
            self._tell(messages.Check(to_check))
        for message in (messages.Showing([entry.frame_id for entry in shown if entry]), self.tally()):
            if self._told.get(type(message)) != message:
                self._told[type(message)] = message
                self._tell(message)

    def _mark_stale(self, part: Stale) -> None:
        for tab in self._tabs.values():
            tab.stale.add(part)

    def _update_classes(self) -> None:
        """The listed classes, else those of the annotations, else those of the pre-labels."""
        entries = self.checkout.entries.values()
        used = {label for entry in entries for label in entry.labels}
        annotated = {label for entry in entries if entry.accepted for label in entry.labels}
        # Without a list, a class keeps its key for the session, whatever comes and goes.
        found = [*self._classes, *sorted((annotated or used) - set(self._classes))]
        classes = self.checkout.selection.dataset.settings.classes or found or [_DEFAULT_CLASS]
        others = sorted({*self._others, *used}.difference(classes))
        if (classes, others) != (self._classes, self._others):
            self._classes, self._others = classes, others
            workspace.set_classes(self._workspace, classes, others)
            self._mark_stale("classes")

    def _status(self) -> dict[str, Any]:
        classes = [
            {"name": name, "colour": workspace.class_colour(i)} for i, name in enumerate(self._classes)
        ]
        return msgspec.structs.asdict(self.tally()) | {"classes": classes, "learning": self._learning}


def _select(action: requests.Select) -> tuple[list[str], Outcome]:
    view = get_view(workspace.NAME, stages=action.stages, filters=action.filters)
    ids = view.limit(_MOST_SELECTED + 1).values("id")
    notes = [f"Selected the first {_MOST_SELECTED:,}."] if len(ids) > _MOST_SELECTED else []
    return ids[:_MOST_SELECTED], Outcome(not notes, notes)

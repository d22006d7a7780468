"""Keeps the database a true copy of the folder, reading only the frames whose files have changed."""

import hashlib
import os
import random
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import msgspec
from bson import ObjectId
from pymongo import ReplaceOne, UpdateOne

from curate.dataset.layout import PREDICTIONS
from curate.reviewing import documents
from curate.reviewing.documents import Document
from curate.reviewing.drafts import DRAFTS
from curate.reviewing.frames import FrameState, read_frame
from curate.reviewing.media import media_name
from curate.reviewing.merge import Box, BoxFinder
from curate.reviewing.proposals import Proposal, open_proposals
from curate.reviewing.selection import Selection

if TYPE_CHECKING:
    from pymongo.collection import Collection as MongoCollection

FOLDER = "the folder"
"""The author of changes that no tab made."""
_LISTINGS = ("queue", "suspicion", "findings")
"""The fields that put a frame into a saved view. They are set apart from the rest."""


class Entry(msgspec.Struct):
    """What is kept in memory about a frame's files, and in its document for the next start."""

    frame_id: str
    stamp: str
    """Changes whenever anything that the document was made from does."""
    accepted: bool
    annotated: bool
    """Whether it has an annotation file, be it readable or not."""
    labels: list[str]
    prelabels: int
    prelabels_edited: int
    suspicion: float | None


class Checkout:
    """Not thread-safe, but for `stale`. `log` lists each changed frame or box, with who changed it."""

    def __init__(
        self, samples: "MongoCollection[Document]", dataset_id: ObjectId, selection: Selection
    ) -> None:
        self.samples = samples
        self.selection = selection
        self.log: list[tuple[ObjectId, str]] = []
        self.on_boxes_changed: Callable[[dict[ObjectId, Document | None]], None] = lambda boxes: None
        self._dataset_id = dataset_id
        stored = list(samples.find({}, ["_entry", *_LISTINGS]))
        self.entries = {doc["_id"]: msgspec.json.decode(doc["_entry"], type=Entry) for doc in stored}
        self._listed = {name: {doc["_id"]: doc.get(name) for doc in stored} for name in _LISTINGS}

    def stale(self, selection: Selection, frame_ids: Iterable[str]) -> list[str]:
        """The frames whose document is missing or out of date."""
        return [
            id
            for id in frame_ids
            if (entry := self.entries.get(documents.sample_id(id))) is None
            or entry.stamp != _stamp(selection, id)
        ]

    def show(self, selection: Selection) -> bool:
        """Drop the frames that are not among these; `load` brings the others. True if any come or go."""
        self.selection = selection
        wanted = {documents.sample_id(id) for id in selection.frame_ids}
        differs = wanted != self.entries.keys()
        if gone := [id for id in self.entries if id not in wanted]:
            self.samples.delete_many({"_id": {"$in": gone}})
            self.entries = {id: entry for id, entry in self.entries.items() if id in wanted}
        return differs

    def load(
        self, frame_ids: Collection[str], author: str, known: Mapping[str, Mapping[ObjectId, Box]] = {}
    ) -> None:
        """Read frames into the database. Boxes keep their ids if unchanged, or if `known` by frame."""
        ids = {id: documents.sample_id(id) for id in frame_ids}
        earlier = self.read([id for id in ids.values() if id in self.entries])
        writes = []
        changed: dict[ObjectId, Document | None] = {}
        for frame_id, id in ids.items():
            old = earlier.get(id)
            boxes = {**(documents.boxes_by_id(old) if old else {}), **known.get(frame_id, {})}
            new = self._document(frame_id, id, boxes)
            writes.append(ReplaceOne({"_id": id}, new, upsert=True))
            if old:
                was, now = ({box["_id"]: box for box in doc["boxes"]["detections"]} for doc in (old, new))
                changed |= {box: now.get(box) for box in was | now if was.get(box) != now.get(box)}
                self.log.append((id, author))
        if writes:
            self.samples.bulk_write(writes, ordered=False)
        if changed:
            self.log += [(box, author) for box in changed]
            self.on_boxes_changed(changed)

    def read(self, ids: Sequence[ObjectId]) -> dict[ObjectId, Document]:
        return {doc["_id"]: doc for doc in self.samples.find({"_id": {"$in": ids}})} if ids else {}

    def proposals(self, state: FrameState) -> list[Proposal]:
        return open_proposals(state, self.selection.suspects.get(state.id, ()))

    def set_findings(self, by_frame: Mapping[str, list[str]]) -> None:
        values = {documents.sample_id(id): findings or None for id, findings in by_frame.items()}
        self.log += [(id, "") for id in self._set("findings", values)]

    def requeue(self) -> bool:
        """Bring the views "To review" and "Suspects" up to date. True if they changed.

        Until this is called, finished frames keep their place, so that paging through a view skips none.
        """
        ids = map(documents.sample_id, self.selection.frame_ids)
        waiting = {id for id, entry in self.entries.items() if not entry.accepted}
        places = {id: place if id in waiting else None for place, id in enumerate(ids)}
        suspicions = {id: entry.suspicion for id, entry in self.entries.items()}
        return bool(self._set("queue", places) + self._set("suspicion", suspicions))

    def _set(self, field: str, values: Mapping[ObjectId, Any]) -> list[ObjectId]:
        listed = self._listed[field]
        changed = [id for id, value in values.items() if id in self.entries and listed.get(id) != value]
        listed.update((id, values[id]) for id in changed)
        if changed:
            self.samples.bulk_write([UpdateOne({"_id": id}, {"$set": {field: values[id]}}) for id in changed])
        return changed

    def _document(self, frame_id: str, id: ObjectId, known: Mapping[ObjectId, Box]) -> Document:
        stamp = _stamp(self.selection, frame_id)  # first, so that a change during the read is noticed
        dataset = self.selection.dataset
        state = read_frame(dataset, frame_id)
        proposals = self.proposals(state)
        offered = state.draft.offered if state.draft and state.draft.accepted and state.document else []
        finder = BoxFinder(state.boxes, state.size_wh) if offered else None
        entry = Entry(
            frame_id,
            stamp,
            state.status == "accepted",
            state.status in ("accepted", "unreadable"),
            sorted({box.label for box in state.boxes} - {""}),
            len(offered),
            sum(finder.take(box) is None for box in offered) if finder else 0,
            proposals[0].score if proposals else None,
        )
        self.entries[id] = entry
        now = datetime.now(UTC)
        return {
            "_id": id,
            "_dataset_id": self._dataset_id,
            "_media_type": "image",
            "_rand": 0.999 + 0.001 * random.random(),
            "filepath": media_name(dataset, frame_id),
            "tags": [],
            "created_at": now,
            "last_modified_at": now,
            "frame": frame_id,
            "video": self.selection.videos.get(frame_id),
            "_entry": msgspec.json.encode(entry).decode(),
            **{name: self._listed[name].get(id) for name in _LISTINGS},
            **documents.frame_fields(state, proposals, known),
        }


def _stamp(selection: Selection, frame_id: str) -> str:
    dataset = selection.dataset
    root, frame = str(dataset.root), dataset.frames[frame_id]
    own = [
        _signature(path) for path in (dataset.annotation_path(frame_id), f"{root}/{DRAFTS}/{frame_id}.json")
    ]
    parts = (
        own if any(own) else _signature(f"{root}/{PREDICTIONS}/{frame_id}.xml"),
        _signature(f"{root}/{frame.image}"),
        (root, frame.image, dataset.dialect, dataset.settings.aliases),
        (selection.videos.get(frame_id), selection.suspects.get(frame_id)),
    )
    return hashlib.blake2b(repr(parts).encode(), digest_size=8).hexdigest()


def _signature(path: str | os.PathLike[str]) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116 - a Path costs more than the call
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino

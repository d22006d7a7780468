"""The desk for segments and clips. As with boxes, a key is in the folder before the tab hears of it."""

import hashlib
import random
import threading
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from bson import ObjectId
from fiftyone.core.json import stringify
from pymongo import ReplaceOne, UpdateOne
from starlette.responses import Response

from curate.core.errors import CurateError
from curate.core.files import encode_stored
from curate.core.progress import Progress, silent, track
from curate.dataset.lesson_files import clips_folder, guesses_path, vouched_name
from curate.dataset.writer import Change, current_bytes
from curate.reviewing import messages, requests
from curate.reviewing.documents import Document, sample_id
from curate.reviewing.media import serve_video
from curate.reviewing.requests import Answer, Note
from curate.reviewing.tabs import CLOSE_SECONDS, MOST_SAMPLES, Tabs
from curate.reviewing.video_boards import Board, ClipLevels, Timelines
from curate.reviewing.video_requests import Rate, VideoRequest, Vouch
from curate.reviewing.workspace import new_video_workspace

_Step = dict[str, tuple[bytes | None, bytes | None]]
"""By video, its file before and after."""


class VideoDesk:
    """Thread-safe. Its FiftyOne dataset is made anew for each review."""

    request_type = VideoRequest

    def __init__(
        self,
        root: Path,
        task: messages.VideoTask,
        limit: int | None,
        tell: Callable[[messages.Message], None],
    ) -> None:
        self.name = task.name
        self._root, self._task, self._limit, self._tell = root, task, limit, tell
        self._board: Board = Timelines() if task.name == "segments" else ClipLevels()
        self._videos = {video.name: video for video in task.videos}
        self._lock = threading.Lock()
        self._tabs = Tabs(tell)
        self._steps: dict[str, list[_Step]] = defaultdict(list)
        self._refusals: dict[str, str | None] = {}
        self._signatures: dict[str, object] = {}
        self._samples: dict[ObjectId, Document] = {}
        self._of_video: dict[str, set[ObjectId]] = defaultdict(set)
        self._queued: dict[ObjectId, float | None] = {}
        self._chosen: set[ObjectId] | None = None
        self._media: set[str] = set()
        self._log: list[ObjectId] = []
        self._workspace = new_video_workspace(task, self._board.fields)

    def media(self, name: str) -> Response | None:
        return serve_video(Path(name)) if name in self._media else None

    def start_page(self) -> str:
        tally = self.tally()
        return f"/datasets/{self.name}?view={'to-review' if tally.accepted < tally.frames else 'all'}"

    def close(self) -> None:
        self._lock.acquire(timeout=CLOSE_SECONDS)

    def tally(self) -> messages.Tally:
        samples = list(self._samples.values())
        return messages.Tally(len(samples), sum(sample["status"] == "accepted" for sample in samples), 0, 0)

    def load(self, progress: Progress = silent) -> int:
        """Fill the database. Returns the number of samples."""
        if self._limit:
            found = (
                self._board.samples(self._root, video, self._task.classes) for video in self._task.videos
            )
            ranked = sorted((s["queue"] is None, s["queue"] or 0, s["key"]) for some in found for s in some)
            self._chosen = {sample_id(key) for _, _, key in ranked[: self._limit]}
        self.follow(progress)
        return len(self._samples)

    def follow(self, progress: Progress = silent) -> None:
        """Catch up with the folder."""
        for video in track(self._videos, "Loading videos", progress):
            with self._lock:
                self._refresh(video)
        with self._lock:
            self._tidy()

    def hear(self, message: messages.Findings | messages.Learning) -> None:
        if isinstance(message, messages.Learning):
            with self._lock:
                self._tabs.hear(message)

    def handle(self, request: VideoRequest) -> Answer:
        with self._lock:
            tab = self._tabs.heard_from(request.tab, request.open)
            if request.action and request.serial > tab.serial:
                tab.serial, self._refusals[request.tab] = request.serial, None
                try:
                    self._act(request, self._steps[request.tab])
                except (CurateError, OSError) as error:
                    self._refusals[request.tab] = f"Not saved: {error}"
            self._tidy()
            notes, stale = tab.collect()
            ids = set(self._log[request.seen :]) if request.run == self._tabs.run else None
            if ids is None or len(ids) > MOST_SAMPLES:
                ids = set()
                stale.update(["grid"] if request.run else [])
            if request.open and (request.action or not request.fresh or stale):
                ids.add(ObjectId(request.open))
            found = self._workspace._sample_collection.find({"_id": {"$in": list(ids)}})
            if refusal := request.action and self._refusals.get(request.tab):
                notes.append(Note(refusal, warning=True))
            status = self._tabs.status(self.tally(), self._task.classes)
            samples = [stringify(document) for document in found]
            return Answer(self._tabs.run, len(self._log), not refusal, notes, status, samples, stale)

    def _act(self, request: VideoRequest, steps: list[_Step]) -> None:
        match action := request.action:
            case Vouch() | Rate():
                step = self._edit(action)
                self._write(step)
                if any(before != after for before, after in step.values()):
                    steps.append(step)
            case requests.Undo():
                if not steps:
                    raise CurateError("there is nothing to undo in this tab")
                self._write({video: (after, before) for video, (before, after) in steps.pop().items()})
            case requests.Learn():
                self._tabs.start_learning()

    def _edit(self, action: Vouch | Rate) -> _Step:
        stamps = {action.sample: action.stamp} if isinstance(action, Vouch) else action.samples
        if isinstance(action, Vouch) != isinstance(self._board, Timelines):
            raise CurateError("this tab belongs to an earlier review: open the new link")
        if isinstance(action, Rate) and action.level not in (None, *self._task.classes):
            raise CurateError(f'"{action.level}" is none of the levels')
        by_video = defaultdict(list)
        for id, stamp in stamps.items():
            if not (sample := self._samples.get(ObjectId(id))):
                raise CurateError("that is no longer part of this review")
            by_video[sample["video"]].append((ObjectId(id), stamp or sample["stamp"]))
        step: _Step = {}
        for video, seen in by_video.items():
            before = current_bytes(self._root / vouched_name(self._board.kind, video))
            self._refresh(video)
            if any(self._samples.get(id, {}).get("stamp") != stamp for id, stamp in seen):
                raise CurateError("that changed elsewhere a moment ago. Look again.")
            shown = [self._samples[id] for id, _ in seen]
            step[video] = (
                before,
                encode_stored(self._board.edited(self._root, self._videos[video], shown, action)),
            )
        return step

    def _write(self, step: _Step) -> None:
        change = Change(self._root, "review")
        for video, (before, after) in step.items():
            change.write(vouched_name(self._board.kind, video), after, before)
        change.commit()
        for video in step:
            self._refresh(video)

    def _refresh(self, video: str) -> None:
        """Read a video's files into the database, if they have changed."""
        root, kind = self._root, self._board.kind
        paths = root / vouched_name(kind, video), guesses_path(root, kind, video), clips_folder(root, video)
        signature = [(s.st_mtime_ns, s.st_size, s.st_ino) for s in (p.stat() for p in paths if p.exists())]
        if self._signatures.get(video) == signature:
            return
        found = {
            sample_id(s["key"]): s for s in self._board.samples(root, self._videos[video], self._task.classes)
        }
        found = {id: sample for id, sample in found.items() if self._chosen is None or id in self._chosen}
        now, writes, collection = datetime.now(UTC), [], self._workspace._sample_collection
        for id, sample in found.items():
            sample |= {"video": video, "stamp": hashlib.sha256(repr(sample).encode()).hexdigest()[:16]}
            if self._samples.get(id) != sample:
                self._samples[id] = sample
                self._media.add(sample["filepath"])
                self._log.append(id)
                own = {"_dataset_id": self._workspace._doc.id, "_media_type": "video", "tags": []}
                times = {"created_at": now, "last_modified_at": now, "_rand": 0.999 + 0.001 * random.random()}
                queue = {"queue": self._queued.setdefault(id, sample["queue"])}
                writes.append(ReplaceOne({"_id": id}, sample | own | times | queue, upsert=True))
        if writes:
            collection.bulk_write(writes, ordered=False)
        if gone := self._of_video[video] - found.keys():
            collection.delete_many({"_id": {"$in": list(gone)}})
            self._samples = {id: sample for id, sample in self._samples.items() if id not in gone}
        if self._of_video[video] != found.keys():
            self._tabs.mark_stale("grid")
        self._of_video[video], self._signatures[video] = set(found), signature

    def _tidy(self) -> None:
        """While a sample is open, finished ones keep their place in line, so that paging skips none."""
        if not any(tab.open for tab in self._tabs.alive()):
            moved = {id: s["queue"] for id, s in self._samples.items() if self._queued[id] != s["queue"]}
            if moved:
                updates = [UpdateOne({"_id": id}, {"$set": {"queue": place}}) for id, place in moved.items()]
                self._workspace._sample_collection.bulk_write(updates)
                self._queued |= moved
                self._tabs.mark_stale("queue")
        self._tell(self.tally())

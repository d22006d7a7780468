"""`curate segments`: when each behaviour starts and ends at each seat."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from curate.core.errors import CurateError
from curate.core.findings import Finding
from curate.core.progress import Progress, silent
from curate.core.segments import NOTHING, Segment, VideoSegments
from curate.dataset import Dataset
from curate.dataset.lesson_files import SEGMENTS, guessed_videos, vouched_videos
from curate.dataset.segments import read_segments, write_guesses
from curate.dataset.videos import video_named
from curate.models.cards import MODELS, read_cards
from curate.workflows.lesson_frames import held_out_videos, read_lessons, timed_lessons
from curate.workflows.segment_exchange import export_segments, import_segments
from curate.workflows.segment_guessing import FOLDS, LEAST_SEGMENTS, Comparison, Room, guess_segments


class SegmentedVideo(msgspec.Struct):
    video: str
    segments: int
    """Those that were offered, imported or exported."""
    seats: int | None = None
    vouched: int | None = None


class SegmentsResult(msgspec.Struct):
    dataset: str
    did: Literal["prelabel", "import", "export"]
    segments: int
    videos: list[SegmentedVideo]
    method: str | None = None
    comparison: Comparison | None = None
    notes: list[str] = []
    skipped: list[Finding] = []


def segments(
    dataset: str | Path,
    *,
    video: str | None = None,
    import_from: str | Path | None = None,
    export_to: str | Path | None = None,
    guesses: bool = False,
    progress: Progress = silent,
) -> SegmentsResult:
    """Link the boxes into seats and pre-label their segments; or import or export ActivityNet JSON.

    Guesses go to `Predictions/Segments/`, and never touch what a person has vouched for. An export holds
    the vouched segments or, with `guesses`, a model's results.
    """
    if import_from is not None and export_to is not None:
        raise CurateError("--import and --export were both given", "run one after the other")
    if guesses and export_to is None:
        raise CurateError("--guesses says what to export", "add --export FILE")
    data = Dataset(
        dataset, may_be_new=import_from is not None or Path(dataset, SEGMENTS).expanduser().is_dir()
    )
    root = data.root
    if export_to is not None:
        known = {*vouched_videos(root, SEGMENTS), *guessed_videos(root, SEGMENTS)}
        only = video and video_named(video, known, root)
        counts = export_segments(data, Path(export_to).expanduser(), only, guesses=guesses)
        rows = [SegmentedVideo(name, count) for name, count in counts.items()]
        return SegmentsResult(str(root), "export", sum(counts.values()), rows)
    if import_from is None:
        with data.lock("segments"):
            return _prelabel(data, video, progress)
    if video is not None:
        raise CurateError("--video does not go with --import", "the whole file is imported")
    stored, _, skipped = import_segments(data, Path(import_from).expanduser(), progress)
    rows = [SegmentedVideo(name, len(v.segments), len(v.seats)) for name, v in stored.items()]
    return SegmentsResult(str(root), "import", sum(row.segments for row in rows), rows, skipped=skipped)


def _prelabel(data: Dataset, video: str | None, progress: Progress) -> SegmentsResult:
    found, vouched = read_lessons(data, progress), read_segments(data.root)
    timed = {lesson.video: lesson for lesson in timed_lessons(data, found)}
    wanted = list(timed) if video is None else [video_named(video, timed, data.root)]
    unclassified = [name for name, lesson in timed.items() if lesson.table.boxes.unclassified.all()]
    if set(wanted) <= set(unclassified):
        help = "review some frames, then run `curate train` and `curate prelabel`"
        raise CurateError("no box says what a student does: all are unclassified", help, data.root)
    rooms = [
        Room.of(lesson, vouched.get(name, VideoSegments()), found.classes)
        for name, lesson in timed.items()
        if name not in unclassified and (name in wanted or name in vouched)
    ]
    held_out = held_out_videos(data, found.records)
    guessed, comparison = guess_segments(data, found, rooms, wanted, held_out, progress)
    trained = {card.id: set(card.frames) for card in read_cards(data.root / MODELS)}
    rows = []
    for name, stored in guessed.items():
        frames = zip(timed[name].table.ids, timed[name].models, strict=True)
        known = [model is None or id in trained.get(model, ()) for id, model in frames]
        stored.labelled_share = round(float(np.mean(known)), 4)
        write_guesses(data.root, name, stored)
        accepted = _count(vouched[name].segments) if name in vouched else 0
        rows.append(SegmentedVideo(name, len(stored.offered), len(stored.seats), accepted))

    notes = []
    if comparison is None:
        notes.append(f"Once {LEAST_SEGMENTS} segments at {FOLDS} seats are accepted, boundaries are learned.")
    if left_out := [*(name for name in unclassified if name in wanted), *found.without_boxes]:
        notes.append(f"Left out, for want of classified boxes: {', '.join(left_out)}.")
    if partly := [name for name in guessed if timed[name].table.boxes.unclassified.any()]:
        notes.append(f"Unclassified boxes count as empty seats in: {', '.join(partly)}.")
    method = next(iter(guessed.values())).method
    total = sum(row.segments for row in rows)
    return SegmentsResult(str(data.root), "prelabel", total, rows, method, comparison, notes, found.skipped)


def _count(segments: Iterable[Segment]) -> int:
    return sum(segment.label != NOTHING for segment in segments)

"""Reading a dataset as lessons. `report`, `segments` and `clips` share it."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from curate.analysis.lessons import Lesson
from curate.core.boxes import Boxes, FrameTable
from curate.core.errors import CurateError
from curate.core.findings import Finding
from curate.core.geometry import Array, centres
from curate.core.progress import Progress
from curate.core.spelling import choose_from
from curate.dataset import Dataset
from curate.dataset.settings import Region, RoomSettings
from curate.dataset.videos import VideoRecord, frame_origins, read_videos, video_named

_ANYBODY = "person"  # what a detector that knows no behaviour calls a student


class Lessons(NamedTuple):
    lessons: list[Lesson]
    classes: list[str]
    """The listed classes and every other name in use, but not the ignored ones."""
    records: dict[str, VideoRecord]
    without_boxes: list[str]
    """Videos none of whose frames has an annotation or a prediction."""
    skipped: list[Finding]


class _Labelled(NamedTuple):
    model: str | None
    size_wh: Array
    boxes: Boxes


def read_lessons(
    dataset: Dataset,
    progress: Progress,
    *,
    video: str | None = None,
    split: str | None = None,
    ignore: Sequence[str] = (),
    regions: Sequence[Region] = (),
) -> Lessons:
    """Each frame's annotation, else its prediction, without what these arguments or the settings ignore.

    Frames of no known video make one lesson a folder. Raises CurateError if no frame has boxes.
    """
    records = {record.name: record for record in read_videos(dataset.root)}
    groups = _group_frames(dataset, records)
    for name in dataset.settings.report.videos.keys() - groups.keys():
        if meant := next((known for known in groups if known == Path(name).stem), None):
            raise CurateError(f'[report.videos] names "{name}"', f'call it "{meant}"', dataset.root)
    if video is not None:
        name = video_named(video, groups, dataset.root)
        groups = {name: groups[name]}
    if split is not None:
        dataset.labelled_ids(split)  # names the splits there are, if this is none of them
        listed = set(dataset.splits[split])
        groups = {name: {id: t for id, t in times.items() if id in listed} for name, times in groups.items()}
    found, skipped = _read_boxes(dataset, [id for times in groups.values() for id in times], progress)
    if not found:
        help = "`curate validate` lists the faults" if skipped else "run `curate prelabel` first"
        raise CurateError("no frame has a readable annotation or prediction", help, dataset.root)

    settings = dataset.settings
    used = {name for frame in found.values() for name in frame.boxes.names}
    if not settings.classes and (video, split) != (None, None):  # a part has the classes of the whole
        used.update(dataset.read_annotations(None, progress).boxes.names)
    names = dataset.class_order(used)
    for name in ignore:
        if name not in names:
            raise CurateError(f'there is no class "{name}" to ignore', choose_from(name, names), dataset.root)
    ignored = {*ignore, *settings.report.ignore}
    classes = [name for name in names if name not in ignored]
    behaviours = set(settings.classes) or set(names) - {_ANYBODY}
    lessons, without_boxes = [], []
    for name, times in groups.items():
        ids = [id for id in times if id in found]
        if not ids:
            without_boxes += [name] * bool(times)
            continue
        own = settings.report.videos.get(name, RoomSettings()).ignore_regions
        areas = [*regions, *((settings.report.ignore_regions or ()) if own is None else own)]
        record = records.get(name)
        lessons.append(
            Lesson(
                name,
                _students({id: found[id] for id in ids}, behaviours, ignored, areas),
                [found[id].model for id in ids],
                np.array([times[id] for id in ids]) if record else None,
                record.duration_seconds if record else None,
                [span for run in record.settings for span in run.spans_seconds] if record else (),
                len(times) - len(ids),
            )
        )
    return Lessons(lessons, classes, records, without_boxes, skipped)


def _group_frames(dataset: Dataset, records: Mapping[str, VideoRecord]) -> dict[str, dict[str, float]]:
    """By lesson, the time of each frame, in order."""
    groups: dict[str, dict[str, float]] = defaultdict(dict)
    for name, record in records.items():
        frames = sorted(record.frames, key=lambda frame: frame.time_seconds)
        groups[name] = {frame.id: frame.time_seconds for frame in frames if frame.id in dataset.frames}
    timed = {id for times in groups.values() for id in times}
    own_name = dataset.root.resolve().name
    for id in dataset.frames:
        if id not in timed:
            folder = posixpath.dirname(id) or own_name
            groups[f"{folder} (other frames)" if folder in records else folder][id] = 0
    return dict(groups)


def _read_boxes(
    dataset: Dataset, ids: list[str], progress: Progress
) -> tuple[dict[str, _Labelled], list[Finding]]:
    table = dataset.read_annotations([id for id in ids if dataset.frames[id].annotation], progress)
    found = {
        id: _Labelled(None, table.sizes_wh[row], table.boxes_of(row)) for row, id in enumerate(table.ids)
    }
    others = [id for id in ids if not dataset.frames[id].annotation]
    predicted, faults = dataset.read_predictions(others, progress=progress)
    found |= {id: _Labelled(p.model, np.array(p.size_wh), p.boxes) for id, p in predicted.items()}
    return found, [*table.skipped, *faults]


def _students(
    frames: Mapping[str, _Labelled], behaviours: set[str], ignored: set[str], regions: Sequence[Region]
) -> FrameTable:
    parts = [frame.boxes for frame in frames.values()]
    rows = np.repeat(np.arange(len(parts), dtype=np.int32), [len(part) for part in parts])
    boxes = Boxes.concatenate(parts)
    unknown = np.array([name not in behaviours for name in boxes.names], bool)
    boxes = replace(boxes, frame=rows, unclassified=boxes.unclassified | unknown)
    kept = np.array([name not in ignored for name in boxes.names], bool)
    middles = centres(boxes.xyxy)
    for region in regions:
        if not (region[0] < region[2] and region[1] < region[3]):
            message = f"the region {','.join(f'{edge:g}' for edge in region)} has no area"
            raise CurateError(message, "give LEFT,TOP,RIGHT,BOTTOM in pixels, such as 0,700,1920,1080")
        if max(region) <= 1:
            raise CurateError("a region is given in pixels, not in shares of the picture", "multiply them")
        kept &= ~((middles >= region[:2]) & (middles <= region[2:])).all(axis=1)
    sizes_wh = np.array([frame.size_wh for frame in frames.values()], float)
    return FrameTable(list(frames), sizes_wh, boxes[kept]).usable()[0]


def held_out_videos(dataset: Dataset, records: Mapping[str, VideoRecord]) -> set[str]:
    """The videos that have frames in val or test and none to train on. Nothing is learned from them."""
    training = {*dataset.training_ids(), *dataset.splits.get("train", ())}
    tested = {*dataset.splits.get("val", ()), *dataset.splits.get("test", ())}
    ids = {name: {frame.id for frame in record.frames} for name, record in records.items()}
    return {name for name in ids if ids[name] & tested and not ids[name] & training}


def videos_of_split(dataset: Dataset, split: str) -> set[str]:
    dataset.labelled_ids(split)  # names the splits there are, if this is none of them
    origins = frame_origins(dataset.root)
    return {origins[id].video for id in dataset.splits[split] if id in origins}


def timed_lessons(dataset: Dataset, found: Lessons) -> list[Lesson]:
    """The lessons whose frames have times. Raises CurateError if there is none."""
    if timed := [lesson for lesson in found.lessons if lesson.times_seconds is not None]:
        return timed
    help = "cut frames with `curate sample`, or give them times with `curate import --pattern`"
    raise CurateError("no frame with boxes belongs to a video", help, dataset.root)

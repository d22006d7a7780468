"""`curate clips`: a short video of each seat for each window of time, to label with ordered levels."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec

from curate.core.errors import CurateError
from curate.core.findings import Finding
from curate.core.progress import Progress, silent
from curate.core.tasks import open_pool, run_tasks
from curate.dataset import Dataset
from curate.dataset.clips import labels_by_clip, levels_of, list_clips, open_labels
from curate.dataset.lesson_files import CLIPS, vouched_videos
from curate.dataset.settings import ClipSettings
from curate.dataset.videos import video_named
from curate.workflows.clip_cutting import Task, cutting_tasks, plan_clips
from curate.workflows.clip_exchange import export_labels, import_labels
from curate.workflows.lesson_frames import read_lessons, timed_lessons

_SECONDS = (1, 120)


class ClippedVideo(msgspec.Struct):
    video: str
    clips: int
    """Those that it has now, or whose labels were imported or exported."""
    seats: int | None = None
    labelled: int | None = None


class ClipsResult(msgspec.Struct):
    dataset: str
    did: Literal["cut", "import", "export"]
    levels: list[str]
    clips: int
    videos: list[ClippedVideo]
    added: int = 0
    """Clips that were cut in this run."""
    notes: list[str] = []
    skipped: list[Finding] = []


def clips(
    dataset: str | Path,
    *,
    video: str | None = None,
    seconds: float = 10,
    every: float | None = None,
    classes: str | Path | None = None,
    import_from: str | Path | None = None,
    export_to: str | Path | None = None,
    progress: Progress = silent,
) -> ClipsResult:
    """Cut a clip of `seconds` at each seat, starting `every` so many; or import or export DAiSEE's CSV.

    `classes` stores the list of levels, lowest first. Clips that are there already are not cut again.
    """
    if import_from is not None and (export_to, video) != (None, None):
        raise CurateError("--import goes with neither --export nor --video", "run one after the other")
    if not _SECONDS[0] <= seconds <= _SECONDS[1]:
        raise CurateError(f"--seconds is {seconds:g}", f"give from {_SECONDS[0]} to {_SECONDS[1]}")
    if every is not None and not 1 <= every < 1e6:
        raise CurateError(
            f"--every is {every:g}", "give the seconds from one clip's start to the next, from 1"
        )
    data = Dataset(dataset, may_be_new=import_from is not None or Path(dataset, CLIPS).expanduser().is_dir())
    if classes is not None:
        _use_levels(data, classes)
    root, levels = data.root, levels_of(data.settings)
    skipped: list[Finding] = []
    if import_from is not None:
        counts, skipped = import_labels(data, Path(import_from).expanduser(), progress)
    elif export_to is not None:
        names = vouched_videos(root, CLIPS)
        chosen = names if video is None else [video_named(video, names, root)]
        counts = export_labels(data, Path(export_to).expanduser(), chosen)
    else:
        with data.lock("clips"):
            return _cut(data, video, seconds, every or seconds, progress)
    rows = [ClippedVideo(name, count) for name, count in counts.items()]
    did: Literal["import", "export"] = "export" if import_from is None else "import"
    return ClipsResult(str(root), did, levels, sum(counts.values()), rows, skipped=skipped)


def _use_levels(data: Dataset, choice: str | Path) -> None:
    levels = data.read_class_list(choice).classes
    if not 2 <= len(levels) <= 10:
        raise CurateError(f"the list has {len(levels)} levels", "give from 2 to 10, lowest first", choice)
    for name in vouched_videos(data.root, CLIPS):
        file = open_labels(data.root, name)
        for label in filter(None, [file.value.whole_video, *file.value.clips.values()]):
            if label.level not in levels:
                message = f'it has labels of the level "{label.level}", which the new list lacks'
                raise CurateError(message, "add that level to the list", data.root / file.name)
    with data.change("clips --classes") as change:
        data.edit_settings(change, clips=ClipSettings(levels))


def _cut(data: Dataset, video: str | None, seconds: float, every: float, progress: Progress) -> ClipsResult:
    root, found = data.root, read_lessons(data, progress, video=video)
    lessons, skipped = timed_lessons(data, found), list(found.skipped)
    plans = [plan_clips(root, lesson, seconds, every) for lesson in lessons]
    plans = [
        plan._replace(clips=[clip for clip in plan.clips if not clip.path(root).exists()]) for plan in plans
    ]

    def tasks() -> Iterator[Task]:
        for lesson, plan in zip(lessons, plans, strict=True):
            try:
                yield from (
                    cutting_tasks(data, lesson, found.records[lesson.video], plan) if plan.clips else ()
                )
            except CurateError as error:
                skipped.append(Finding.from_error("video-unreadable", error))

    added, due = 0, sum(len(plan.clips) for plan in plans)
    with open_pool() as pool:
        for task, failure in run_tasks(pool, lambda task: task.run(), tasks()):
            if failure:
                skipped.append(Finding.from_error("video-unreadable", failure))
            else:
                added += len(task.clips)
            progress("Cutting clips", added, due)

    cut, rows, notes = list_clips(root), [], []
    for lesson in lessons:
        own, labels = cut.get(lesson.video, []), open_labels(root, lesson.video).value
        seats = len({clip.seat for clip in own})
        rows.append(ClippedVideo(lesson.video, len(own), seats, len(labels_by_clip(labels, own))))
        if labels.whole_video and seats > 1:
            notes.append(f"{lesson.video} has one level, but {seats} seats, so its clips do not take it.")
    if found.without_boxes:
        notes.append(
            f"Videos left out until `curate prelabel` gives them boxes: {len(found.without_boxes):,}."
        )
    total = sum(row.clips for row in rows)
    return ClipsResult(str(root), "cut", levels_of(data.settings), total, rows, added, notes, skipped)

"""Choosing a lesson's clips, and cutting them from its video."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from curate.analysis.lessons import Lesson
from curate.analysis.seats import as_places, link_seats, number_seats
from curate.core.errors import CurateError
from curate.core.geometry import Array, areas, centres, sizes
from curate.core.segments import Places, pairwise_overlap
from curate.dataset import Dataset
from curate.dataset.clips import Clip, open_labels, read_seats, write_seats
from curate.dataset.videos import VideoRecord, find_source
from curate.video.decoding import read_frames
from curate.video.encoding import fitted_size, writing_mp4
from curate.video.timeline import Timeline, scan
from curate.workflows.footage import frame_size, frames_between

_RATE = 10
_SIDE = 224
_CONTEXT = 1.25
_SUBJECT_SHARE = 0.15  # of the picture
_SUBJECT_RATIO = 3
_OPEN_FILES = 50


class Plan(NamedTuple):
    clips: list[Clip]
    seats: Places


class Task(NamedTuple):
    """Clips of one window, cut in one pass through its frames."""

    clips: list[Clip]
    run: "partial[CurateError | None]"


def plan_clips(root: Path, lesson: Lesson, seconds: float, every: float) -> Plan:
    """A clip for each seat that is taken for at least half of each window. Seats keep earlier places."""
    table, seats = lesson.table, link_seats(lesson.table)
    known = open_labels(root, lesson.video).value.seats | read_seats(root, lesson.video)
    rows = _subject(seats.xyxy, table.sizes_wh[0])
    numbers = number_seats(seats.xyxy[rows], known)
    taken = np.zeros((len(table), len(seats.xyxy) + 1))  # the last column is for boxes of no seat
    taken[table.boxes.frame, seats.of_box] = 1

    spans = lesson.spans_seconds
    breaks = np.flatnonzero(spans[1:, 0] > spans[:-1, 1] + 1e-6) + 1
    clips = []
    for part in np.split(spans, breaks):
        first, last = part[0, 0], part[-1, 1]
        for start in np.arange(first, last, every):
            end = min(start + seconds, last)
            if end - start >= seconds / 2 or (start == first and end - start >= 1):
                shared = pairwise_overlap(np.array([[start, end]]), spans)[0]
                present = shared @ taken[:, rows] >= (end - start) / 2
                window = round(1000 * start), round(1000 * end)
                clips += [Clip(lesson.video, numbers[row], *window) for row in np.flatnonzero(present)]
    return Plan(clips, as_places(numbers, seats.xyxy[rows]) | known)


def _subject(xyxy: Array, frame_wh: Array) -> Array:
    """The one seat that fills a webcam's picture, whoever is behind it; or else all the seats."""
    sized = np.sort(np.r_[0, 0, areas(xyxy)])
    is_webcam = sized[-1] > max(_SUBJECT_SHARE * frame_wh.prod(), _SUBJECT_RATIO * sized[-2])
    return np.array([areas(xyxy).argmax()]) if is_webcam else np.arange(len(xyxy))


def cutting_tasks(dataset: Dataset, lesson: Lesson, record: VideoRecord, plan: Plan) -> Iterator[Task]:
    """Raises CurateError if the video cannot be found or read."""
    root = dataset.root
    source = find_source(root, record)
    timeline, frame_wh = scan(source), np.array(frame_size(dataset, lesson))
    write_seats(root, lesson.video, plan.seats)
    windows = defaultdict(list)
    for clip in plan.clips:
        windows[clip.start_ms, clip.end_ms].append(clip)
    for (start_ms, end_ms), clips in windows.items():
        for first in range(0, len(clips), _OPEN_FILES):
            some = clips[first : first + _OPEN_FILES]
            squares = {clip.path(root): _square(np.array(plan.seats[clip.seat]), frame_wh) for clip in some}
            yield Task(some, partial(_cut, source, timeline, start_ms / 1000, end_ms / 1000, squares))


def _square(xyxy: Array, frame_wh: Array) -> tuple[slice, slice]:
    """Rows and columns around a box, moved to lie inside the picture."""
    side = round(min(max(_CONTEXT * sizes(xyxy).max(), 16), frame_wh.min()))
    left, top = np.clip(np.rint(centres(xyxy) - side / 2), 0, frame_wh - side).astype(int).tolist()
    return slice(top, top + side), slice(left, left + side)


def _cut(
    source: Path, timeline: Timeline, start: float, end: float, squares: dict[Path, tuple[slice, slice]]
) -> CurateError | None:
    numbers = frames_between(timeline, start, end, _RATE)
    try:
        with ExitStack() as stack:
            videos = {}
            for path, (rows, _) in squares.items():
                size_wh = fitted_size(rows.stop - rows.start, rows.stop - rows.start, _SIDE)
                videos[path] = stack.enter_context(writing_mp4(path, size_wh, len(numbers) / (end - start)))
            for frame in read_frames(source, numbers, timeline):
                rgb = np.asarray(frame.image) if frame.image else np.empty((0, 0))
                for path, square in squares.items():
                    if not rgb[square].size:
                        message = (
                            f"it is damaged at {frame.time_seconds:.1f} s, so the clips there are left out"
                        )
                        raise CurateError(message, "copy it from the recorder again", source)
                    videos[path].add(frame.time_seconds - start, rgb[square])
    except CurateError as error:
        return error
    return None

"""A lesson's moving picture: its video where that can be found, else its sampled frames."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from curate.analysis.lessons import Lesson
from curate.core.errors import CurateError
from curate.core.geometry import Array
from curate.core.images import read_image
from curate.core.progress import Progress
from curate.dataset import Dataset
from curate.dataset.videos import VideoRecord, find_source
from curate.video.decoding import read_frames
from curate.video.timeline import Timeline, scan


class Moment(NamedTuple):
    time_seconds: float
    rgb: Array


def source_of(root: Path, record: VideoRecord | None) -> Path | None:
    with suppress(CurateError):
        return find_source(root, record) if record else None
    return None


def frames_between(timeline: Timeline, start: float, end: float, rate: float) -> list[int]:
    """The numbers of the frames on screen, `rate` times a second."""
    times = np.arange(np.ceil(start * rate - 1e-6), np.ceil(end * rate - 1e-6)) / rate
    return sorted({timeline.frame_at(time) for time in times})


def play(
    dataset: Dataset, lesson: Lesson, source: Path | None, rate: float, step: str, progress: Progress
) -> Iterator[Moment]:
    """Up to `rate` pictures a second of the time that the lesson's frames stand for.

    Time that was cut out, or whose frames were withdrawn or dropped for long, is passed over.
    """
    spans = lesson.spans_seconds
    for moment in _from_video(source, spans, rate) if source else _from_frames(dataset, lesson):
        progress(step, moment.time_seconds, spans[-1, 1])
        yield moment
    progress(step, spans[-1, 1], spans[-1, 1])


def _from_video(source: Path, spans: Array, rate: float) -> Iterator[Moment]:
    timeline = scan(source)
    numbers = [number for start, end in spans for number in frames_between(timeline, start, end, rate)]
    for frame in read_frames(source, numbers, timeline):
        if frame.image:
            yield Moment(frame.time_seconds, np.asarray(frame.image))


def _from_frames(dataset: Dataset, lesson: Lesson) -> Iterator[Moment]:
    times = range(len(lesson.table)) if lesson.times_seconds is None else lesson.times_seconds
    for id, time in zip(lesson.table.ids, times, strict=True):
        with suppress(CurateError):  # `validate` reports a damaged picture
            yield Moment(float(time), read_image(dataset.image_path(id)))

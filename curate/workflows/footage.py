"""A lesson's moving picture: its video where that can be found, else its sampled frames."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from curate.analysis.lessons import Lesson
from curate.core.errors import CurateError
from curate.core.geometry import Array
from curate.core.images import read_header, read_image
from curate.core.progress import Progress
from curate.dataset import Dataset
from curate.dataset.lesson_files import cache_folder
from curate.dataset.videos import VideoRecord, find_source
from curate.video.decoding import read_frames
from curate.video.encoding import fitted_size, repack, writing_mp4
from curate.video.timeline import Timeline, scan

_PLAYABLE_RATE = 5
_PLAYABLE_SIDE = 1280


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


def make_playable(dataset: Dataset, lesson: Lesson, record: VideoRecord | None, progress: Progress) -> Path:
    """A silent copy of the lesson that a browser can play, on the same clock. It is made once."""
    source = source_of(dataset.root, record)
    spans = lesson.spans_seconds
    # A repacked copy holds the whole video, and the others only what is sampled now.
    repacked = cache_folder(dataset.root, lesson.video) / "playable.mp4"
    key = hashlib.sha256(spans.tobytes() + bytes(source is None)).hexdigest()[:8]
    path = repacked.with_stem(f"playable-{key}")
    if made := next((copy for copy in (repacked, path) if copy.exists()), None):
        return made
    step = f"Making a playable copy of {lesson.video}"
    progress(step, 0, 0)
    with suppress(av.FFmpegError):
        if source and repack(source, scan(source), repacked):
            return repacked
    for old in path.parent.glob("playable-*.mp4"):
        old.unlink()
    size_wh = fitted_size(*frame_size(dataset, lesson), _PLAYABLE_SIDE)
    rate = _PLAYABLE_RATE if source else 1 / float(np.median(np.diff(spans)))
    with writing_mp4(path, size_wh, rate) as video:
        for time, rgb in play(dataset, lesson, source, _PLAYABLE_RATE, step, progress):
            video.add(time if source else spans[lesson.frame_at(time), 0], rgb)
    return path


def frame_size(dataset: Dataset, lesson: Lesson) -> tuple[int, int]:
    """Of the first picture that can be read. Raises CurateError if there is none."""
    for id in lesson.table.ids:
        with suppress(CurateError):
            return read_header(dataset.image_path(id))[:2]
    raise CurateError(
        f'no picture of "{lesson.video}" can be read', "`curate validate` says why", dataset.root
    )

"""`curate sample`: cut videos into frames."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec

from curate.core.errors import CurateError
from curate.core.findings import Finding
from curate.core.progress import Progress, silent
from curate.core.tasks import Pool, open_pool, run_tasks
from curate.dataset import Dataset
from curate.dataset.videos import (
    Catalogue,
    Sampling,
    VideoFrame,
    VideoRecord,
    frame_id,
    printable,
    write_video,
)
from curate.video.cutting import Cut, Source, batches, cut, survey
from curate.video.files import find_videos
from curate.video.request import Request, Time, read_request
from curate.video.timeline import MICROSECONDS, Timeline
from curate.video.times import format_time

_SAVE_EVERY_SECONDS = 2
_CACHE = ".curate/cache"


class SampledFrame(msgspec.Struct):
    file: str
    """Relative to the dataset."""
    video: str
    """The video's path, as it was given."""
    time_seconds: float
    estimated: bool
    """The video does not state this time."""
    new: bool
    """False if the dataset had the frame already."""


class DroppedFrame(msgspec.Struct):
    video: str
    time_seconds: float
    reason: str


class SampledVideo(msgspec.Struct):
    video: str
    name: str
    """The video's name in the dataset."""
    duration_seconds: float
    frames: int


class SampleResult(msgspec.Struct):
    dataset: str
    every_seconds: float | None
    frames: list[SampledFrame]
    """Each frame that these settings choose and the dataset now has."""
    added: int
    dropped: list[DroppedFrame]
    videos: list[SampledVideo]
    skipped: list[Finding]
    """Videos that could not be read, or only in part."""
    notes: list[str]


@dataclass
class _Job:
    """One video on its way into the dataset."""

    shown: str
    source: Source
    record: VideoRecord
    faults: list[str]
    chosen: dict[int, VideoFrame]
    files: dict[int, str] = field(default_factory=dict)
    """The chosen frames that the dataset has."""
    batches: list[list[int]] = field(default_factory=list)
    staged: dict[int, Path] = field(default_factory=dict)
    added: set[int] = field(default_factory=set)
    dropped: dict[int, str] = field(default_factory=dict)
    error: CurateError | None = None


def sample(
    videos: str | Path | Iterable[str | Path],
    dataset: str | Path,
    *,
    every: Time | None = None,
    count: int | None = None,
    keyframes: bool = False,
    start: Time | None = None,
    end: Time | None = None,
    skip: str | Sequence[str | tuple[Time, Time]] = (),
    drop: str | Sequence[str] = (),
    classes: str | Path | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> SampleResult:
    """Add frames of videos, or of the videos in folders, to a dataset. Nothing there is overwritten.

    Takes the frame on screen at each multiple of `every` (10 s by default), or `count` frames spread over
    all the footage. Times are seconds, or text such as "1:30". `skip` holds stretches such as "10:00-20:00",
    and `drop` any of "blank", "blurred" and "duplicate". Raises CurateError if no video can be read.
    """
    request = read_request(every, count, keyframes, start, end, skip, drop)
    data = Dataset(dataset, may_be_new=True)
    paths = find_videos([videos] if isinstance(videos, str | Path) else videos, data.root)
    with open_pool(cluster) as pool:
        sources, problems = _survey(paths, data.root, pool, progress)
        with data.lock("sample"):
            data.refresh()
            data.use_classes(classes)
            jobs, notes = _plan(data, sources, request, pool.workers)
            _cut(data, jobs, request, pool, progress)
    return _result(data.root, jobs, request, problems, notes)


def _survey(
    paths: list[Path], root: Path, pool: Pool, progress: Progress
) -> tuple[dict[str, Source], list[Finding]]:
    """The readable videos by their paths as given, and what is wrong with the others."""
    outcomes = {}
    progress("Reading videos", 0, len(paths))
    task = partial(survey, root.absolute() / _CACHE / "timelines")
    for path, outcome in run_tasks(pool, task, [path.absolute() for path in paths]):
        outcomes[path] = outcome
        progress("Reading videos", len(outcomes), len(paths))
    sources, problems = {}, []
    for path in paths:
        outcome = outcomes[path.absolute()]
        if isinstance(outcome, Source):
            sources[str(path)] = outcome
        else:
            problems.append(Finding.from_error("unreadable-video", outcome, printable(path)))
    if not sources:
        others = f" (none of the {len(paths)} files can be read)" if len(paths) > 1 else ""
        raise CurateError(problems[0].message + others, problems[0].help, problems[0].file)
    return sources, problems


def _plan(
    data: Dataset, sources: dict[str, Source], request: Request, workers: int
) -> tuple[list[_Job], list[str]]:
    catalogue = Catalogue(data.root, data.frames)
    distinct: dict[str, tuple[str, Source, VideoRecord]] = {}
    notes = []
    for path, source in sources.items():
        if withdrawal := catalogue.withdrawal_of(source.digest):
            notes.append(f"{printable(path)} was withdrawn; deleting {printable(withdrawal)} allows it again")
            continue
        record = catalogue.record_of(source.path, source.digest, len(source.timeline()))
        first, first_source, _ = distinct.setdefault(record.name, (printable(path), source, record))
        if first_source is not source:
            notes.append(f"{printable(path)} is a copy of {first}, so it is sampled once")
    shares = request.shares(source.timeline() for _, source, _ in distinct.values())
    jobs = []
    for (shown, source, record), share in zip(distinct.values(), shares, strict=False):
        timeline = source.timeline()
        chosen = {
            n: VideoFrame(frame_id(record.name, n), timeline.time_seconds(n), bool(timeline.estimated[n]), n)
            for n in request.choose(timeline, share)
        }
        record.duration_seconds = timeline.duration_seconds
        job = _Job(shown, source, record, _faults(timeline), chosen)
        for number, frame in chosen.items():
            if (present := data.frames.get(frame.id)) and present.image:
                job.files[number] = present.image
            elif record.dropped.get(number) in request.drop:
                job.dropped[number] = record.dropped[number]
        missing = [number for number in chosen if number not in job.files and number not in job.dropped]
        job.batches = list(batches(timeline, missing, workers))
        jobs.append(job)
    if jobs and not any(job.chosen for job in jobs):
        longest = format_time(max(job.record.duration_seconds or 0 for job in jobs))
        message = f"no frame falls in the time that is left; the longest video lasts {longest}"
        raise CurateError(message, "widen --start, --end and --skip, or shorten --every")
    if jobs and request.count and (found := sum(len(job.chosen) for job in jobs)) < request.count:
        notes.append(f"the footage has only {found} {'keyframes' if request.keyframes else 'frames'}")
    return jobs, notes


def _cut(data: Dataset, jobs: list[_Job], request: Request, pool: Pool, progress: Progress) -> None:
    """Workers write into a staging folder. Only this thread moves frames in and writes records."""
    images = data.root / data.images_folder
    images.mkdir(exist_ok=True)
    settings = Sampling(
        request.every, request.count, request.keyframes, request.stored_spans(), list(request.drop)
    )
    for job in (job for job in jobs if job.chosen):
        if settings not in job.record.settings:
            job.record.settings.append(settings)
        _save(data.root, job)  # first, so that its name is still its own after a crash
    by_path = {job.source.path: job for job in jobs}
    waiting = {job.source.path: len(job.batches) for job in jobs}
    done, total = 0, sum(len(batch) for job in jobs for batch in job.batches)
    unsaved: dict[Path, _Job] = {}
    saved_at = time.monotonic()
    progress("Cutting frames", 0, total)
    try:
        with _staging(data.root, images) as folder:
            tasks = (Cut(job.source, batch, folder) for job in jobs for batch in job.batches)
            for task, outcome in run_tasks(pool, cut, tasks):
                job = unsaved[task.source.path] = by_path[task.source.path]
                waiting[task.source.path] -= 1
                if isinstance(outcome, CurateError):
                    job.error = outcome
                else:
                    job.staged |= outcome
                if not request.drop or not waiting[task.source.path]:
                    _drop(data.root, job, request.drop)
                    _move_in(data.root, images, job)
                while unsaved and time.monotonic() > saved_at + _SAVE_EVERY_SECONDS:
                    _save(data.root, unsaved.popitem()[1])
                    saved_at = saved_at if unsaved else time.monotonic()
                done += len(task.numbers)
                progress("Cutting frames", done, total)
    finally:
        for job in unsaved.values():
            _save(data.root, job)


@contextmanager
def _staging(root: Path, images: Path) -> Iterator[Path]:
    """An empty folder from which a rename reaches `images`. What a killed run left is removed."""
    one_disk = (root / ".curate").stat().st_dev == images.stat().st_dev
    parent = (root / _CACHE if one_disk else images).absolute() / ".sampling"
    shutil.rmtree(parent, ignore_errors=True)
    folder = parent / os.urandom(4).hex()
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        folder.rename(parent / "ended")  # from here on, no task can add a file
        shutil.rmtree(parent, ignore_errors=True)


def _drop(root: Path, job: _Job, reasons: Sequence[str]) -> None:
    if not reasons:
        return
    from curate.video.quality import rejects  # NumPy and OpenCV load only when asked for

    present = {number: root / file for number, file in job.files.items()}
    for number, reason in rejects(present | job.staged, present, reasons):
        job.staged.pop(number).unlink()
        job.dropped[number] = reason


def _move_in(root: Path, images: Path, job: _Job) -> None:
    while job.staged:
        number, staged = job.staged.popitem()
        target = images / f"{job.chosen[number].id}.jpg"
        job.files[number] = target.relative_to(root).as_posix()
        try:
            staged.replace(target)
        except OSError:
            del job.files[number]
            raise
        job.added.add(number)


def _save(root: Path, job: _Job) -> None:
    record = job.record
    frames = {frame.id: frame for frame in (*record.frames, *(job.chosen[number] for number in job.files))}
    record.frames = sorted(frames.values(), key=lambda frame: frame.time_seconds)
    record.dropped = {
        n: why for n, why in sorted((record.dropped | job.dropped).items()) if n not in job.files
    }
    write_video(root, record)


def _faults(timeline: Timeline) -> list[str]:
    holes = [" to ".join(format_time(time / MICROSECONDS) for time in hole) for hole in timeline.holes_us]
    faults = [f"its frames from {' and '.join(holes)} are lost"] if holes else []
    return faults + [f"it breaks off at {format_time(timeline.duration_seconds)}"] * timeline.cut_short


def _problem(job: _Job) -> Finding | None:
    if job.error:
        return Finding.from_error("damaged-video", job.error, job.shown)
    faults = []
    if lost := [f.time_seconds for n, f in job.chosen.items() if n not in job.files and n not in job.dropped]:
        times = ", ".join(map(format_time, lost[:5])) + (
            f" ... {format_time(lost[-1])}" if len(lost) > 5 else ""
        )
        faults.append(
            f"it is damaged at {times}: {len(lost)} of its {len(job.chosen)} frames could not be decoded"
        )
    faults += job.faults
    help = "the frames that are whole were taken; if the recorder has a better copy, sample that"
    return Finding("damaged-video", "error", job.shown, None, ", and ".join(faults), help) if faults else None


def _result(
    root: Path, jobs: list[_Job], request: Request, problems: list[Finding], notes: list[str]
) -> SampleResult:
    return SampleResult(
        dataset=printable(root),
        every_seconds=request.every,
        frames=[
            SampledFrame(
                job.files[number], job.shown, frame.time_seconds, frame.estimated, number in job.added
            )
            for job in jobs
            for number, frame in job.chosen.items()
            if number in job.files
        ],
        added=sum(len(job.added) for job in jobs),
        dropped=[
            DroppedFrame(job.shown, job.chosen[number].time_seconds, reason)
            for job in jobs
            for number, reason in sorted(job.dropped.items())
        ],
        videos=[
            SampledVideo(j.shown, j.record.name, j.record.duration_seconds or 0, len(j.files)) for j in jobs
        ],
        skipped=problems + [problem for job in jobs if (problem := _problem(job))],
        notes=notes,
    )

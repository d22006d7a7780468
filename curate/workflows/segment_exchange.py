"""Bringing ActivityNet JSON into a dataset, and writing it."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from curate.core.errors import CurateError
from curate.core.files import write_atomic
from curate.core.findings import Finding
from curate.core.progress import Progress
from curate.core.segments import VideoSegments
from curate.dataset import Dataset
from curate.dataset.lesson_files import SEGMENTS, VideoNames, guessed_videos, vouched_videos
from curate.dataset.segments import open_segments, read_guesses, read_segments
from curate.dataset.videos import read_videos
from curate.formats import activitynet


class Named(NamedTuple):
    videos: dict[str, VideoSegments]
    """By the dataset's names."""
    are_guesses: bool
    skipped: list[Finding]


def read_named(dataset: Dataset, path: Path) -> Named:
    """An ActivityNet file, without the videos that were withdrawn."""
    read = activitynet.read_activitynet(path)
    names = VideoNames(read_videos(dataset.root), vouched_videos(dataset.root, SEGMENTS))
    videos: dict[str, VideoSegments] = {}
    for id, video in read.videos.items():
        name = names.find(id, path)
        if name in videos:
            message = f'"{videos[name].imported_as or name}" and "{id}" both stand for the video "{name}"'
            raise CurateError(message, "rename or remove one", path)
        videos[name] = msgspec.structs.replace(video, imported_as=None if id == name else id)
    for name in names.withdrawn & videos.keys():
        del videos[name]
        message = f'"{name}" was withdrawn, and is left out'
        read.skipped.append(Finding("video-withdrawn", "warning", str(path), None, message))
    return Named(videos, read.are_guesses, read.skipped)


def import_segments(dataset: Dataset, path: Path, progress: Progress) -> Named:
    """Store a file's labels, as one undoable change. Segments that are there already are never replaced."""
    read = read_named(dataset, path)
    if read.are_guesses:
        help = f"score them with `curate eval --predictions {path}`"
        raise CurateError("it holds a model's results, and a guess is no label", help, path)
    stored = {}
    with dataset.change("segments --import", progress) as change:
        for name, video in read.videos.items():
            video.segments = [msgspec.structs.replace(segment, score=None) for segment in video.segments]
            file = open_segments(dataset.root, name)
            if not file.value.segments:
                file.save(change, video)
            elif _essence(file.value) != _essence(video):
                message = f'"{name}" has other segments already, which are kept'
                help = f"delete {file.name} to take the imported ones"
                read.skipped.append(Finding("segments-exist", "error", file.name, None, message, help))
                continue
            stored[name] = video
    return Named(stored, False, read.skipped)


def _essence(video: VideoSegments) -> set[tuple[str, float, float, int]]:
    return {(s.label, s.start_seconds, s.end_seconds, s.seat) for s in video.segments if s.label}


def export_segments(dataset: Dataset, path: Path, only: str | None, *, guesses: bool) -> dict[str, int]:
    """Write the vouched segments, or the ranked guesses. Returns how many each video has."""
    root, vouched = dataset.root, read_segments(dataset.root)
    records = {record.name: record for record in read_videos(root)}
    if path.resolve().parent in ((root / SEGMENTS).resolve(), (root / "Videos").resolve()):
        raise CurateError("that folder holds the dataset's own files", "export to another place", path)
    names = [n for n in (guessed_videos(root, SEGMENTS) if guesses else vouched) if only in (None, n)]
    if not names:
        help = "run `curate segments`" if guesses else "accept some in `curate review --task segments`"
        raise CurateError(
            f"there are no {'guesses' if guesses else 'accepted segments'} to export", help, root
        )
    ids = {name: (name in vouched and vouched[name].imported_as) or name for name in names}
    if guesses:
        found = {name: stored for name in names if (stored := read_guesses(root, name))}
        write_atomic(
            path, activitynet.encode_results({ids[n]: (g.ranked, g.seats) for n, g in found.items()})
        )
        return {name: len(stored.ranked) for name, stored in found.items()}
    for name in names:
        video, record = vouched[name], records.get(name)
        sides = dataset.sides(frame.id for frame in record.frames) if record else []
        subset = "testing" if "test" in sides else "validation" if "val" in sides else "training"
        video.subset = video.subset or subset
        video.duration_seconds = video.duration_seconds or (record.duration_seconds if record else None)
    write_atomic(path, activitynet.encode_labels({ids[name]: vouched[name] for name in names}))
    return {name: len(_essence(vouched[name])) for name in names}

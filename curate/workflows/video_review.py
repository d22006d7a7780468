"""`curate review --task segments|clips`: what is got ready before the App opens, and its learning."""

from pathlib import Path
from typing import Literal

import curate
from curate.core.errors import CurateError
from curate.core.progress import Progress
from curate.dataset import Dataset, clips
from curate.dataset.lesson_files import SEGMENTS, guessed_videos, vouched_videos
from curate.dataset.segments import read_segments
from curate.dataset.videos import video_named
from curate.reviewing.messages import Footage, VideoTask
from curate.workflows.clip_learning import train_clips
from curate.workflows.footage import frame_size, make_playable
from curate.workflows.lesson_frames import read_lessons, videos_of_split


def prepare_task(
    dataset: Dataset,
    name: Literal["segments", "clips"],
    video: str | None,
    split: str | None,
    progress: Progress,
) -> VideoTask:
    """For segments, this makes each video's playable copy."""
    root = dataset.root
    if name == "clips":
        names = set(clips.list_clips(root))
    else:
        names = {*guessed_videos(root, SEGMENTS), *vouched_videos(root, SEGMENTS)}
    if names and video is not None:
        names = {video_named(video, names, root)}
    if split is not None:
        names &= videos_of_split(dataset, split)
    if not names:
        raise CurateError(f"there are no {name} to review", f"run `curate {name}` first", root)
    if name == "clips":
        return VideoTask(name, clips.levels_of(dataset.settings), [Footage(n) for n in sorted(names)])
    found, videos = read_lessons(dataset, progress), []
    for lesson in (lesson for lesson in found.lessons if lesson.video in names):
        copy = make_playable(dataset, lesson, found.records.get(lesson.video), progress)
        seconds = lesson.duration_seconds or float(lesson.spans_seconds[-1, 1])
        videos.append(
            Footage(lesson.video, copy.relative_to(root).as_posix(), frame_size(dataset, lesson), seconds)
        )
    if not videos:
        help = "run `curate sample` and `curate prelabel` on them"
        raise CurateError("the videos that have segments have no frames with boxes", help, root)
    labels = {segment.label for video in read_segments(root).values() for segment in video.segments}
    return VideoTask(name, found.classes + sorted(labels - {"", *found.classes}), videos)


def learn(root: Path, task: VideoTask, progress: Progress) -> str:
    """Pre-label anew, and say how it went."""
    if task.name == "segments":
        result = curate.segments(root, progress=progress)
        return " ".join([f"Pre-labelled {result.segments:,} segments, by {result.method}.", *result.notes])
    trained = train_clips(root, None, 0, progress)
    right = f"{trained.scores.accuracy:.0%}"
    return f"Pre-labelled {trained.prelabelled:,} clips. Of held-back ones, {right} were right."

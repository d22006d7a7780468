"""ActivityNet JSON: `database` for labels, `results` for a model's guesses. THUMOS14 comes in it too.

A segment may also have `seat`, a number from 1, and `xyxy`, the seat's box in pixels.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from curate.core.errors import CurateError
from curate.core.files import decode_json, read_text
from curate.core.findings import Finding
from curate.core.segments import NO_SEAT, NOTHING, Places, Segment, VideoSegments
from curate.core.spelling import canonical

_HELP = 'give {"database": {VIDEO: {"annotations": [{"segment": [START, END], "label": NAME}]}}}, in seconds'
_LONGEST_SECONDS = 1e7


class _Annotation(msgspec.Struct, omit_defaults=True):
    segment: tuple[float, float]
    label: str | int
    score: float | None = None
    seat: Annotated[int, msgspec.Meta(ge=0, le=10**6)] = NO_SEAT
    xyxy: tuple[float, float, float, float] | None = None


class _Video(msgspec.Struct, omit_defaults=True):
    annotations: list[_Annotation]
    duration: float | None = None
    duration_second: float | None = None  # as the feature releases call it
    subset: str | None = None
    complete: bool = True


class ActivityNet(NamedTuple):
    videos: dict[str, VideoSegments]
    are_guesses: bool
    skipped: list[Finding]


def read_activitynet(path: Path) -> ActivityNet:
    """Labels, with or without `database` around them, or `results`. Numbers may be written as text."""
    top = decode_json(read_text(path), dict[str, Any], "ActivityNet", _HELP, path)
    are_guesses = "results" in top and "database" not in top
    listed = top.get("results" if are_guesses else "database", top)
    if not isinstance(listed, dict):
        raise CurateError("it does not list the videos by name", _HELP, path)
    videos, skipped = {}, []
    for name, entry in listed.items():
        try:
            video = msgspec.convert({"annotations": entry} if are_guesses else entry, _Video, strict=False)
        except msgspec.ValidationError as error:
            raise CurateError(f'it is not ActivityNet JSON: under "{name}": {error}', _HELP, path) from None
        sound = []
        for annotation in video.annotations:
            if fault := _fault(annotation):
                message = f'"{name}": the segment {list(annotation.segment)} {fault}, and is left out'
                skipped.append(Finding("segment-invalid", "error", str(path), None, message, "correct it"))
            else:
                sound.append(annotation)
        # The challenge withholds its test labels, and lists those videos without any.
        if sound or are_guesses or canonical(video.subset or "") != "testing":
            videos[name] = _video_segments(video, sound)
    if not videos:
        raise CurateError("it lists no video", _HELP, path)
    return ActivityNet(videos, are_guesses, skipped)


def _fault(annotation: _Annotation) -> str | None:
    start, end = annotation.segment
    if not all(map(math.isfinite, (start, end, annotation.score or 0, *(annotation.xyxy or ())))):
        return "holds something that is no number"
    if end <= start:
        return "does not end after it starts"
    if end <= 0 or end > _LONGEST_SECONDS:
        return "lies outside any video"
    label = str(annotation.label).strip()
    if any(character < " " for character in label):
        return "has a control character in its label"
    return None if label else "has no label"


def _video_segments(video: _Video, annotations: Sequence[_Annotation]) -> VideoSegments:
    boxes = defaultdict(list)
    for annotation in annotations:
        if annotation.xyxy and annotation.seat != NO_SEAT:
            boxes[annotation.seat].append(annotation.xyxy)
    duration = video.duration or video.duration_second
    return VideoSegments(
        [Segment(str(a.label).strip(), *a.segment, a.seat, a.score) for a in annotations],
        {seat: tuple(np.median(xyxy, axis=0).tolist()) for seat, xyxy in boxes.items()},
        video.complete,
        duration if duration and 0 < duration < _LONGEST_SECONDS else None,
        video.subset and video.subset.strip(),
    )


def _annotations(segments: Sequence[Segment], seats: Places) -> list[_Annotation]:
    return [
        _Annotation((s.start_seconds, s.end_seconds), s.label, s.score, s.seat, seats.get(s.seat))
        for s in segments
        if s.label != NOTHING
    ]


def encode_labels(videos: Mapping[str, VideoSegments]) -> bytes:
    """The official scorer wants `version` and `taxonomy`. A video under review has `complete: false`."""
    database = {
        name: _Video(_annotations(v.segments, v.seats), v.duration_seconds, None, v.subset, v.complete)
        for name, v in videos.items()
    }
    names = sorted({str(a.label) for video in database.values() for a in video.annotations})
    taxonomy = [{"nodeId": id, "nodeName": name, "parentId": None} for id, name in enumerate(names, 1)]
    return msgspec.json.encode({"version": "1", "taxonomy": taxonomy, "database": database}) + b"\n"


def encode_results(videos: Mapping[str, tuple[Sequence[Segment], Places]]) -> bytes:
    results = {name: _annotations(*video) for name, video in videos.items()}
    return msgspec.json.encode({"version": "1", "external_data": {}, "results": results}) + b"\n"

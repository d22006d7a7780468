"""A video's seats or clips as FiftyOne samples, and what a person's keys do to its file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Protocol

import fiftyone as fo
import msgspec

from curate.analysis.temporal import renumbered
from curate.core.errors import CurateError
from curate.core.segments import NO_SEAT, NOTHING, Segment, SegmentGuesses, by_seat, outside
from curate.dataset import clips, segments
from curate.dataset.lesson_files import CLIPS, SEGMENTS
from curate.reviewing.documents import Document, sample_id, to_detection
from curate.reviewing.merge import Box
from curate.reviewing.messages import Footage
from curate.reviewing.video_requests import Rate, Vouch
from curate.reviewing.workspace import NOTHING_SHOWN

RATE = 10
"""FiftyOne counts time in frames. These are tenths of a second, whatever the video's own frames."""
_SLIVER_SECONDS = 0.3


class Board(Protocol):
    """A sample is a dict of its own fields, with `key` to name it and `queue` for its place in line."""

    kind: ClassVar[str]
    fields: ClassVar[dict[str, Any]]
    """The label fields, with their types."""

    def samples(self, root: Path, video: Footage, classes: Sequence[str]) -> list[Document]: ...

    def edited(
        self, root: Path, video: Footage, shown: Sequence[Document], action: Vouch | Rate
    ) -> msgspec.Struct:
        """The video's file with the action done to the samples `shown`."""


def _media(path: Path, size_wh: tuple[int, int], seconds: float) -> Document:
    metadata = {"_cls": "VideoMetadata", "frame_width": size_wh[0], "frame_height": size_wh[1]}
    frames = {"frame_rate": float(RATE), "total_frame_count": round(seconds * RATE), "duration": seconds}
    return {"filepath": str(path), "metadata": metadata | frames}


class Timelines:
    """A sample for each seat: the whole video, with that seat's box and segments."""

    kind: ClassVar[str] = SEGMENTS
    fields: ClassVar[dict[str, Any]] = {
        "accepted": fo.TemporalDetections,
        "guessed": fo.TemporalDetections,
        "place": fo.Detections,
    }

    def samples(self, root: Path, video: Footage, classes: Sequence[str]) -> list[Document]:
        truth = segments.open_segments(root, video.name).value
        guesses = renumbered(segments.read_guesses(root, video.name) or SegmentGuesses(""), truth)
        places, vouched, offered = (
            guesses.seats | truth.seats,
            by_seat(truth.segments),
            by_seat(guess for guess in guesses.offered if guess.label in classes),
        )
        found = []
        for seat in sorted(places.keys() | vouched.keys()):
            key = f"{video.name}/{seat}"
            # A guess gives way to whatever a person has said about its time.
            parts = [part for guess in offered[seat] for part in outside(guess, vouched[seat])]
            parts = [
                p for p in parts if p.end_seconds - p.start_seconds > _SLIVER_SECONDS and not truth.complete
            ]
            boxes = [Box(f"seat {seat}", places[seat])] if seat in places else []
            place = [to_detection(box, sample_id(f"{key}/box"), video.size_wh) for box in boxes]
            found.append(
                _media(root / str(video.playable), video.size_wh, video.seconds)
                | {
                    "key": key,
                    "seat": seat,
                    "status": "to review" if parts else "accepted",
                    "queue": float(seat) if parts else None,
                    "accepted": _track(f"{key}/accepted", vouched[seat]),
                    "guessed": _track(f"{key}/guessed", parts),
                    "place": {"_cls": "Detections", "detections": place},
                }
            )
        return found

    def edited(
        self, root: Path, video: Footage, shown: Sequence[Document], action: Vouch | Rate
    ) -> msgspec.Struct:
        assert isinstance(action, Vouch)
        truth, seat = segments.open_segments(root, video.name).value, shown[0]["seat"]
        groups = by_seat(truth.segments)
        own, old = groups[seat], action.replaces
        if old:
            same = old.label, old.start_seconds, old.end_seconds
            own = [s for s in own if (s.label, s.start_seconds, s.end_seconds) != same]
        for stretch in action.segments:
            start, end = round(stretch.start_seconds, 2), round(stretch.end_seconds, 2)
            if end <= start:
                raise CurateError("a segment must end after it starts")
            new = Segment(stretch.label, start, end, seat, prelabelled=stretch.prelabelled)
            # At a seat one thing happens at a time. In the whole picture, several may.
            rivals = {s for s in own if seat != NO_SEAT or s.label in (new.label, NOTHING)}
            own = [*(part for s in own for part in (outside(s, [new]) if s in rivals else [s])), new]
        groups[seat] = sorted(own, key=lambda segment: segment.start_seconds)
        guesses = renumbered(segments.read_guesses(root, video.name) or SegmentGuesses(""), truth)
        return msgspec.structs.replace(
            truth,
            segments=[segment for number in sorted(groups) for segment in groups[number]],
            seats=guesses.seats | truth.seats,
            duration_seconds=truth.duration_seconds or video.seconds,
        )


def _track(key: str, found: Sequence[Segment]) -> Document:
    detections = []
    for position, segment in enumerate(found):
        first = max(round(segment.start_seconds * RATE), 0) + 1
        detections.append(
            {
                "_id": sample_id(f"{key}/{position}"),
                "_cls": "TemporalDetection",
                "tags": [],
                "label": segment.label or NOTHING_SHOWN,
                "support": [first, max(round(segment.end_seconds * RATE), first)],
                "start_seconds": segment.start_seconds,
                "end_seconds": segment.end_seconds,
                **(
                    {"prelabelled": segment.prelabelled}
                    if segment.score is None
                    else {"confidence": segment.score}
                ),
            }
        )
    return {"_cls": "TemporalDetections", "detections": detections}


class ClipLevels:
    """A sample for each clip."""

    kind: ClassVar[str] = CLIPS
    fields: ClassVar[dict[str, Any]] = {"level": fo.Classification, "guess": fo.Classification}

    def samples(self, root: Path, video: Footage, classes: Sequence[str]) -> list[Document]:
        cut = clips.clips_of(root, video.name)
        labels = clips.labels_by_clip(clips.open_labels(root, video.name).value, cut)
        guesses = clips.read_guesses(root, video.name).clips
        found = []
        for clip in cut:
            label, guess = labels.get(clip), guesses.get(clip.id)
            guess = guess if guess and guess.level in classes and not label else None
            # The least sure come first. Without guesses, the order is mixed, for a fair first sample.
            place = guess.score if guess else int(str(sample_id(clip.id))[:6], 16) / 2**24
            found.append(
                _media(clip.path(root), (1, 1), (clip.end_ms - clip.start_ms) / 1000)
                | {
                    "key": clip.id,
                    "seat": clip.seat,
                    "status": "accepted" if label else "to review",
                    "queue": None if label else place,
                    "level": label and _level(clip.id, label.level, {}),
                    "guess": guess and _level(f"{clip.id}/guess", guess.level, {"confidence": guess.score}),
                }
            )
        return found

    def edited(
        self, root: Path, video: Footage, shown: Sequence[Document], action: Vouch | Rate
    ) -> msgspec.Struct:
        assert isinstance(action, Rate)
        old = clips.open_labels(root, video.name).value
        labels = dict(old.clips)
        for sample in shown:
            id, guess = sample["key"], sample["guess"] and sample["guess"]["label"]
            if action.accept and sample["level"]:
                continue
            if level := guess if action.accept else action.level:
                others = labels[id].others if id in labels else {}
                labels[id] = clips.ClipLabel(level, level == guess, others)
            elif action.accept:
                raise CurateError("there is no guess to accept: press a level's digit")
            elif labels.pop(id, None) is None and sample["level"]:
                raise CurateError("that level is the whole video's: press a digit to give this clip another")
        return clips.ClipLabels(labels, old.whole_video, old.seats | clips.read_seats(root, video.name))


def _level(key: str, label: str, more: Mapping[str, float]) -> Document:
    return {"_id": sample_id(f"{key}/level"), "_cls": "Classification", "tags": [], "label": label, **more}

"""Pre-labelling each seat's segments: by watershed, and with learned boundaries once some are reviewed."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress as ignoring
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np
import safetensors.numpy

from curate.analysis.lessons import Lesson
from curate.analysis.seat_scores import SeatScores, seat_scores
from curate.analysis.seats import as_places, link_seats, match_places, number_seats, pairwise_distance
from curate.analysis.temporal import are_reviewed, score_segments
from curate.analysis.watershed import Guesses, offer, propose, suppress
from curate.core.errors import CurateError
from curate.core.files import write_atomic
from curate.core.geometry import Array
from curate.core.progress import Progress, track
from curate.core.segments import Segment, SegmentGuesses, VideoSegments, by_seat, spans_of
from curate.dataset import Dataset
from curate.dataset.lesson_files import cache_folder
from curate.models.motion import Motion, watch_seats
from curate.workflows.footage import play, source_of
from curate.workflows.lesson_frames import Lessons

WATERSHED = "watershed"
LEARNED = "learned boundaries"
LEAST_SEGMENTS = 30
FOLDS = 3
_MOST_EXAMPLES = 20_000
_MOMENTS_A_SECOND = 1
_SAME_PLACE = 0.25


class Comparison(msgspec.Struct):
    """mAP over temporal IoU 0.5 to 0.95 on the reviewed seats, each held back from the model in turn."""

    segments: int
    watershed: float
    learned: float


@dataclass(frozen=True, eq=False)
class Room:
    """A lesson's seats, with their scores over time."""

    lesson: Lesson
    truth: VideoSegments
    numbers: list[int]
    xyxy: Array
    scores: SeatScores

    @classmethod
    def of(cls, lesson: Lesson, truth: VideoSegments, classes: Sequence[str]) -> "Room":
        seats = link_seats(lesson.table)
        numbers = number_seats(seats.xyxy, truth.seats)
        return cls(lesson, truth, numbers, seats.xyxy, seat_scores(lesson, seats, classes))

    @cached_property
    def vouched(self) -> list[list[Segment]]:
        """For each seat. Seats that were imported without a place cannot be told apart, and have none."""
        groups = by_seat(self.truth.segments)
        return [groups[number] if number in self.truth.seats else [] for number in self.numbers]

    def seats(self) -> list["Seat"]:
        return [Seat(self, row) for row in range(len(self.numbers))]

    def proposals(self, seat: int) -> tuple[Guesses, Array]:
        """The watershed's, and the (N, 2) part of the lesson that each lies in."""
        edges, values = self.scores.edges, self.scores.of_seat(seat)
        parts = self.scores.parts()
        found = [propose(edges[part.start : part.stop + 1], values[part]) for part in parts]
        bounds = np.repeat([edges[[p.start, p.stop]] for p in parts], [len(f.spans) for f in found], axis=0)
        return Guesses(*map(np.concatenate, zip(*found, strict=True))), bounds

    def segments(self, seat: int, guesses: Guesses, classes: Sequence[str]) -> list[Segment]:
        rows = zip(guesses.spans.round(2).tolist(), guesses.codes, guesses.scores.tolist(), strict=True)
        number = self.numbers[seat]
        return [Segment(classes[code], a, b, number, round(s, 5)) for (a, b), code, s in rows if b > a]


class Seat(NamedTuple):
    room: Room
    row: int


def teaching_seats(rooms: Sequence[Room], classes: Collection[str]) -> list[Seat]:
    """Those with a vouched segment of one of the classes."""
    seats = (seat for room in rooms for seat in room.seats())
    return [
        seat for seat in seats if any(segment.label in classes for segment in seat.room.vouched[seat.row])
    ]


def guess_segments(
    dataset: Dataset,
    found: Lessons,
    rooms: Sequence[Room],
    wanted: Collection[str],
    held_out: Collection[str],
    progress: Progress,
) -> tuple[dict[str, SegmentGuesses], Comparison | None]:
    """Guesses for the `wanted` videos, by whichever method does better on the reviewed seats.

    Nothing is learned from the videos that are `held_out`.
    """
    classes = found.classes
    teaching = teaching_seats([room for room in rooms if room.lesson.video not in held_out], classes)
    reviewed = sum(s.label in classes for room, row in teaching for s in room.vouched[row])

    def by_watershed(seat: Seat) -> Guesses:
        return suppress(seat.room.proposals(seat.row)[0])

    guess: Callable[[Seat], Guesses] = by_watershed
    method, comparison = WATERSHED, None
    if reviewed >= LEAST_SEGMENTS and len(teaching) >= FOLDS:
        learned = learn_boundaries(dataset, found, teaching, progress)
        figures = [_mean_precision(teaching, way, classes) for way in (by_watershed, learned)]
        comparison = Comparison(reviewed, *figures)
        if comparison.learned > comparison.watershed:
            guess, method = learned, LEARNED
    results = {}
    for room in (room for room in rooms if room.lesson.video in wanted):
        stored = results[room.lesson.video] = SegmentGuesses(method, seats=as_places(room.numbers, room.xyxy))
        shortest = float(np.median(np.diff(room.scores.edges))) / 3
        for seat in track(room.seats(), f"Finding segments in {room.lesson.video}", progress):
            ranked = guess(seat)
            stored.ranked += room.segments(seat.row, ranked, classes)
            stored.offered += room.segments(seat.row, offer(ranked, shortest), classes)
    return results, comparison


def _mean_precision(seats: Sequence[Seat], guess: Callable[[Seat], Guesses], classes: Sequence[str]) -> float:
    return score_segments(
        (
            VideoSegments(room.vouched[row], complete=room.truth.complete),
            room.segments(row, guess(Seat(room, row)), classes),
        )
        for room, row in seats
    ).map50_95


def learn_boundaries(
    dataset: Dataset, found: Lessons, teaching: Sequence[Seat], progress: Progress
) -> Callable[[Seat], Guesses]:
    """A function that guesses at any seat, with a model that has not learned from that seat."""
    from curate.models import boundaries

    motions: dict[Room, Motion] = {}

    def streams(seat: Seat) -> boundaries.SeatStreams:
        room = seat.room
        if room not in motions:
            motions[room] = _motion(dataset, found, room, progress)
        assert room.lesson.times_seconds is not None
        return boundaries.seat_streams(room.scores, room.lesson.times_seconds, motions[room], seat.row)

    rng, examples = np.random.default_rng(0), []
    for seat in teaching:
        vouched = seat.room.vouched[seat.row]
        known = [segment for segment in vouched if segment.label in found.classes]
        codes = np.array([found.classes.index(segment.label) for segment in known])
        truth = Guesses(spans_of(known), codes, np.ones(len(known)))
        tried = boundaries.with_jitter(seat.room.proposals(seat.row)[0], truth, rng)
        rows = np.flatnonzero(are_reviewed(tried.spans, vouched, seat.room.truth.complete))
        rows = rng.permutation(rows)[: 1 + _MOST_EXAMPLES // len(teaching)]
        examples.append(boundaries.make_examples(streams(seat), tried.take(rows), truth))
    folds = {seat: position % FOLDS for position, seat in enumerate(teaching)}
    # The last model leaves no fold out.
    models = [
        boundaries.train_boundaries([e for position, e in enumerate(examples) if position % FOLDS != fold])
        for fold in track(range(FOLDS + 1), "Learning boundaries", progress)
    ]

    def guess(seat: Seat) -> Guesses:
        return suppress(models[folds.get(seat, FOLDS)].refine(streams(seat), *seat.room.proposals(seat.row)))

    return guess


def _motion(dataset: Dataset, found: Lessons, room: Room, progress: Progress) -> Motion:
    """Decoding the whole video is slow, so the result is kept for as long as the seats stay in place."""
    lesson = room.lesson
    source = source_of(dataset.root, found.records.get(lesson.video))
    key = hashlib.sha256(lesson.spans_seconds.tobytes() + bytes(source is None)).hexdigest()[:16]
    path = cache_folder(dataset.root, lesson.video) / f"motion-1-{key}.safetensors"
    with ignoring(OSError, safetensors.SafetensorError):
        kept = Motion(**safetensors.numpy.load(path.read_bytes()))
        rows = match_places(room.xyxy, kept.xyxy)
        if (rows >= 0).all() and (np.diag(pairwise_distance(room.xyxy, kept.xyxy[rows])) < _SAME_PLACE).all():
            return Motion(room.xyxy, kept.times_seconds, kept.looks[:, rows], kept.flow[:, rows])
    moments = play(dataset, lesson, source, _MOMENTS_A_SECOND, f"Watching {lesson.video}", progress)
    motion = watch_seats(moments, room.xyxy, lesson.table.sizes_wh[0])
    if not len(motion.times_seconds):
        message = f'no picture of "{lesson.video}" can be read'
        raise CurateError(message, "`curate validate` lists the faults", dataset.root)
    write_atomic(
        path, safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in motion._asdict().items()})
    )
    return motion

"""A lesson's attendance, attention, score and grade."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from curate.analysis.lessons import Lesson
from curate.core.geometry import Array

GRADES = "ABCD"
# Students hide one another far more often than a box is invented, so this lies above the median.
_USUAL_COUNT_QUANTILE = 2 / 3


class FrameCount(msgspec.Struct):
    frame: str
    time_seconds: float | None
    weight: float
    """Its share of the lesson's time, from 0 to 1."""
    reviewed: bool
    students: int
    attention: float | None
    classes: dict[str, int]


class LessonReport(msgspec.Struct):
    """Figures are from 0 to 100, and None where they cannot be known; `notes` says why."""

    video: str
    students_seen: int
    class_size: int | None
    attendance: float | None
    attention: float | None
    score: float | None
    grade: str | None
    behaviours: dict[str, float]
    """Each class's share of the students' time."""
    reviewed: float
    """The share of the time that rests on annotations. The rest is a model's guess."""
    models: list[str]
    seconds: float | None
    """The time that the frames stand for."""
    notes: list[str]
    frames: list[FrameCount]


@dataclass(frozen=True)
class Scoring:
    attentive: Collection[str]
    attention_weight: float
    attendance_weight: float
    grade_limits: Sequence[float]
    activity_classes: Collection[str]
    activity_limit: float

    def score(self, attention: float, attendance: float) -> float:
        """Rounded as it is shown, so that the figure and the grade agree."""
        total = self.attention_weight * attention + self.attendance_weight * attendance
        return round(total / (self.attention_weight + self.attendance_weight), 1)

    def grade(self, score: float) -> str:
        return GRADES[sum(score < limit for limit in self.grade_limits)]


def class_counts(lesson: Lesson, classes: Sequence[str]) -> Array:
    """(F, C) the boxes of each class in each frame."""
    boxes = lesson.table.boxes
    columns = [np.bincount(boxes.frame[boxes.names == name], minlength=len(lesson.table)) for name in classes]
    return np.array(columns, int).reshape(len(classes), len(lesson.table)).T


def usual_count(counts: Array, weights: Array) -> int:
    """The head count that is reached for a third of the time in which anybody is there."""
    order = np.argsort(counts)[np.count_nonzero(counts == 0) :]
    if not len(order):
        return 0
    reached = np.cumsum(weights[order]) / weights[order].sum()
    return int(counts[order][np.searchsorted(reached, _USUAL_COUNT_QUANTILE - 1e-9)])


def score_lesson(
    lesson: Lesson, classes: Sequence[str], class_size: int | None, scoring: Scoring
) -> LessonReport:
    """`classes` holds every name of the lesson's boxes, in the order in which to give them."""
    boxes, weights = lesson.table.boxes, lesson.weights
    counts = class_counts(lesson, classes)
    students = counts.sum(axis=1)
    attentive = counts[:, [name in scoring.attentive for name in classes]].sum(axis=1)
    seen, student_time = usual_count(students, weights), float(weights @ students)
    shares = {
        name: 100 * float(weights @ column) / student_time
        for name, column in zip(classes, counts.T, strict=True)
        if column.any()
    }
    has_attention = bool(seen and scoring.attentive and not boxes.unclassified.any())
    attention = 100 * float(weights @ attentive) / student_time if has_attention else None
    attendance = None if class_size is None else min(100 * seen / class_size, 100.0)
    score = None if attention is None or attendance is None else scoring.score(attention, attendance)
    grade = None if score is None else scoring.grade(score)

    notes = _doubts(lesson, seen, class_size)
    active = [name for name in shares if name in scoring.activity_classes]
    activity = round(sum(shares[name] for name in active), 6)
    if grade in ("C", "D") and activity > scoring.activity_limit:
        notes.append(
            f"{' and '.join(active)} took {activity:.0f}% of the time. The cause may be a phone quiz or "
            "group work, not inattention: ask the teacher."
        )
    times = [None] * len(weights) if lesson.times_seconds is None else lesson.times_seconds.tolist()
    frames = [
        FrameCount(
            id,
            times[row],
            round(float(weights[row]), 8),
            bool(lesson.reviewed[row]),
            int(students[row]),
            round(100 * float(attentive[row] / students[row]), 1)
            if has_attention and students[row]
            else None,
            {name: count for name, count in zip(classes, counts[row].tolist(), strict=True) if count},
        )
        for row, id in enumerate(lesson.table.ids)
    ]
    return LessonReport(
        video=lesson.video,
        students_seen=seen,
        class_size=class_size,
        attendance=None if attendance is None else round(attendance, 1),
        attention=None if attention is None else round(attention, 1),
        score=score,
        grade=grade,
        behaviours={name: round(share, 1) for name, share in shares.items()},
        reviewed=round(100 * float(weights @ lesson.reviewed), 1),
        models=sorted({model for model in lesson.models if model is not None}),
        seconds=None
        if lesson.times_seconds is None
        else round(float(np.diff(lesson.spans_seconds).sum()), 1),
        notes=notes,
        frames=frames,
    )


def _doubts(lesson: Lesson, seen: int, class_size: int | None) -> list[str]:
    boxes, notes = lesson.table.boxes, []
    if not seen:
        notes.append("No student was seen.")
    if class_size is not None and seen > class_size:
        notes.append(
            f"{seen} were seen, more than the class size of {class_size}, so attendance is given as 100. "
            "Check the size, or leave the teacher out with --ignore or --ignore-region."
        )
    if boxes.unclassified.any():
        unknown = boxes[boxes.unclassified]
        names = ", ".join(f'"{name}"' for name in sorted(set(unknown.names))[:5])
        remedy = (
            "`curate classes` renames or adds them"
            if lesson.reviewed[unknown.frame].all()
            else "review some frames, then run `curate train` and `curate prelabel`"
        )
        notes.append(
            f"No attention or score: {len(unknown):,} of {len(boxes):,} boxes are unclassified ({names}), "
            f"so they do not say what the student does; {remedy}."
        )
    if lesson.unlabelled:
        notes.append(
            f"{lesson.unlabelled:,} of its {lesson.unlabelled + len(lesson.table):,} frames have no boxes "
            "yet and are left out; `curate prelabel` adds them."
        )
    if lesson.times_seconds is None:
        notes.append(
            "These frames have no video or time, so they count equally, as one lesson; "
            "`curate import --pattern` gives them both."
        )
    return notes


def summary_rows(reports: Sequence[LessonReport]) -> tuple[list[str], list[list[object]]]:
    """Headers, and a row for each lesson."""

    def figure(value: float | None) -> str | None:
        return None if value is None else f"{value:.1f}"

    return ["lesson", "students seen", "attendance", "attention", "score", "grade", "reviewed"], [
        [
            report.video,
            f"{report.students_seen}" + (f" of {report.class_size}" if report.class_size else ""),
            *map(figure, (report.attendance, report.attention, report.score)),
            report.grade,
            "under 1%" if 0 < report.reviewed < 1 else f"{int(report.reviewed)}%",
        ]
        for report in reports
    ]

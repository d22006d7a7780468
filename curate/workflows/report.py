"""`curate report`: how each lesson went."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import msgspec
import numpy as np

from curate.analysis.lesson_scores import LessonReport, Scoring, score_lesson
from curate.analysis.lessons import Lesson
from curate.core import limits
from curate.core.errors import CurateError, NewerVersionError
from curate.core.files import write_atomic
from curate.core.findings import Finding
from curate.core.progress import Progress, silent
from curate.core.spelling import choose_from, likely_meant
from curate.dataset import Dataset, reports
from curate.dataset.settings import Region, RoomSettings, read_class_list
from curate.formats.spreadsheet import encode_csv
from curate.models.cards import MODELS, Scores, read_cards
from curate.workflows.lesson_frames import Lessons, read_lessons

_CSV_COLUMNS = (
    *("video", "students_seen", "class_size", "attendance", "attention", "score", "grade"),
    *("reviewed", "seconds"),
)
_RENDER_RATE = 5
_RENDER_SIDE = 1280


class ReportResult(msgspec.Struct):
    dataset: str
    lessons: list[LessonReport]
    attentive: list[str]
    accuracy: dict[str, Scores | None]
    """Of each model whose predictions count, on its held-back frames; None if it was not measured."""
    notes: list[str]
    """What holds for every lesson."""
    written: list[str]
    skipped: list[Finding]


def report(
    dataset: str | Path,
    *,
    class_size: int | None = None,
    video: str | None = None,
    split: str | None = None,
    attentive: Sequence[str] = (),
    ignore: Sequence[str] = (),
    ignore_regions: Sequence[Region] = (),
    html: str | Path | None = None,
    csv: str | Path | None = None,
    render: str | Path | None = None,
    progress: Progress = silent,
) -> ReportResult:
    """Score each video from its frames' annotations, else their predictions, and store the results.

    `class_size` and `attentive` replace the settings for this run; `ignore` and `ignore_regions` add to
    them. `render` is an MP4 file for one lesson, or a folder for several. A `split` is not stored.
    """
    if class_size is not None and not 1 <= class_size <= limits.BOXES_A_FRAME:
        raise CurateError(f"--class-size is {class_size}", "give the number of students on the roll")
    data = Dataset(dataset)
    with data.lock("report") if _is_writable(data.root) else nullcontext():
        found = read_lessons(data, progress, video=video, split=split, ignore=ignore, regions=ignore_regions)
        videos = _render_paths(Path(render).expanduser(), found, data) if render is not None else {}
        settings = data.settings.report
        chosen = _attentive_classes(data, attentive, found.classes)
        scoring = Scoring(
            chosen,
            settings.attention_weight,
            settings.attendance_weight,
            settings.grade_limits,
            settings.activity_classes,
            settings.activity_limit,
        )
        lessons = []
        for lesson in found.lessons:
            own_size = settings.videos.get(lesson.video, RoomSettings()).class_size
            size = class_size or own_size or settings.class_size
            lessons.append(score_lesson(lesson, found.classes, size, scoring))
        measured = {card.id: card.scores for card in read_cards(data.root / MODELS)}
        accuracy = {model: measured.get(model) for lesson in lessons for model in lesson.models}
        notes = _notes(found, lessons, scoring, accuracy)
        result = ReportResult(str(data.root), lessons, chosen, accuracy, notes, [], found.skipped)
        if split is None:
            _store(data.root, result, whole=video is None)
    if csv is not None:
        write_atomic(Path(csv).expanduser(), encode_csv(_csv_rows(lessons, found.classes)))
        result.written.append(str(csv))
    pairs = list(zip(found.lessons, lessons, strict=True))
    if html is not None:
        progress("Drawing", 0, 0)
        from curate.pages.report import report_page

        page = report_page(data.root.resolve().name, pairs, found.classes, chosen, result.notes)
        page.write(Path(html).expanduser())
        result.written.append(str(html))
    for lesson, scored in pairs if videos else ():
        _render(data, found, lesson, scored, videos[lesson.video], progress)
        result.written.append(str(videos[lesson.video]))
    return result


def _attentive_classes(data: Dataset, given: Sequence[str], classes: list[str]) -> list[str]:
    for name in given:
        if name not in classes:
            raise CurateError(f'there is no class "{name}"', choose_from(name, classes), data.root)
    listed = given or data.settings.attentive
    if listed is None:
        states = read_class_list("states")
        # Beside `listen` or `write`, `read` is one attentive class of several, and alone it would mislead.
        are_states = "normal" in classes or set(classes) <= set(states.classes)
        listed = states.attentive if are_states else None
    for name in set(listed or ()) - set(classes):
        if meant := likely_meant(name, set(classes) - set(listed or ())):
            message = f'"{name}" counts as attentive, but the class is called "{meant}"'
            raise CurateError(message, "correct `attentive` in curate.toml, or give --attentive", data.root)
    return [name for name in classes if name in (listed or ())]


def _notes(
    found: Lessons, lessons: list[LessonReport], scoring: Scoring, accuracy: dict[str, Scores | None]
) -> list[str]:
    notes = []
    if any(lesson.attention is not None for lesson in lessons):
        notes.append(f"Attention is the share of the students' time in: {', '.join(scoring.attentive)}.")
    elif not scoring.attentive and not all(lesson.table.boxes.unclassified.all() for lesson in found.lessons):
        notes.append(
            "No attention or score: no class counts as attentive. Name them with --attentive, or with "
            f"`attentive = [...]` in curate.toml; {choose_from('', found.classes)}."
        )
    if any(lesson.class_size is None for lesson in lessons):
        notes.append("Attendance and the score need the number on the roll: give --class-size.")
    for model, scores in accuracy.items():
        name = model or "another tool"
        if scores is None:
            notes.append(f"Frames not reviewed rest on {name}, not measured here; `curate eval` measures it.")
        else:
            notes.append(
                f"Frames not reviewed rest on {name}. Of {scores.boxes:,} held-back boxes it found "
                f"{scores.recall:.0%}, and gave {scores.class_accuracy:.0%} of those the right class; "
                f"{1 - scores.precision:.0%} of its own boxes were false."
            )
    if found.without_boxes:
        notes.append(f"Left out, until `curate prelabel` gives them boxes: {', '.join(found.without_boxes)}.")
    return notes


def _is_writable(root: Path) -> bool:
    return os.access(root, os.W_OK)


def _store(root: Path, result: ReportResult, *, whole: bool) -> None:
    if not _is_writable(root):
        result.notes.append("The dataset's folder is read-only, so the results are not stored in it.")
        return
    try:
        reports.store_reports(root, msgspec.to_builtins(result.lessons), whole=whole)
        result.written.append(str(root / reports.FILE))
    except NewerVersionError:
        raise
    except CurateError as error:
        result.skipped.append(Finding.from_error("reports-not-stored", error, reports.FILE))


def _csv_rows(lessons: list[LessonReport], classes: list[str]) -> list[list[object]]:
    rows: list[list[object]] = [[*_CSV_COLUMNS, *(f"{name} %" for name in classes), "models", "notes"]]
    for lesson in lessons:
        figures = [getattr(lesson, column) for column in _CSV_COLUMNS]
        shares = [lesson.behaviours.get(name, 0) for name in classes]
        rows.append([*figures, *shares, ", ".join(lesson.models), " ".join(lesson.notes)])
    return rows


def _render_paths(target: Path, found: Lessons, data: Dataset) -> dict[str, Path]:
    from curate.workflows.footage import source_of

    names = [lesson.video for lesson in found.lessons]
    if target.suffix.lower() != ".mp4":
        paths = {name: target / f"{name.replace('/', '-')}-report.mp4" for name in names}
    elif len(names) == 1:
        paths = {names[0]: target}
    else:
        help = "give --render a folder, or choose one with --video"
        raise CurateError(f"{len(names)} lessons do not fit into one video", help, target)
    sources = [source for record in found.records.values() if (source := source_of(data.root, record))]
    for path in paths.values():
        if path.exists() and any(map(path.samefile, sources)):
            raise CurateError("this is a lesson's own recording", "give --render another name", path)
    return paths


def _render(
    data: Dataset, found: Lessons, lesson: Lesson, scored: LessonReport, path: Path, progress: Progress
) -> None:
    from curate.pages.overlay import Overlay
    from curate.video.encoding import fitted_size, resized, writing_mp4
    from curate.workflows.footage import frame_size, play, source_of

    size_wh = fitted_size(*frame_size(data, lesson), _RENDER_SIDE)
    overlay = Overlay(lesson, scored, found.classes, size_wh)
    source = source_of(data.root, found.records.get(lesson.video))
    starts, ends = lesson.spans_seconds.T
    breaks = np.cumsum(starts - np.r_[0, ends[:-1]])
    rate = _RENDER_RATE if source else 1 / float(ends[-1] - starts[-1])
    with writing_mp4(path, overlay.size_wh, rate) as video:
        for time, rgb in play(data, lesson, source, _RENDER_RATE, f"Rendering {lesson.video}", progress):
            row = int(lesson.frame_at(time))
            shown = (time if source else starts[row]) - breaks[row]
            video.add(shown, overlay.draw(time, resized(rgb, size_wh)))

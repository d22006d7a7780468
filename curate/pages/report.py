"""The page of `curate report`. It holds figures and plots, and no picture of a student."""

from collections.abc import Collection, Sequence

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from curate.analysis.lesson_scores import LessonReport, class_counts, summary_rows
from curate.analysis.lessons import Lesson
from curate.analysis.seats import link_seats
from curate.pages.page import Page
from curate.pages.plots import colour, new_plot

_MOST_STEPS = 120
_LONGEST_NAME = 32


def report_page(
    title: str,
    lessons: Sequence[tuple[Lesson, LessonReport]],
    classes: Sequence[str],
    attentive: Collection[str],
    notes: Sequence[str],
) -> Page:
    page = Page(f"Lesson report: {title}")
    reports = [report for _, report in lessons]
    page.table(*summary_rows(reports))
    for note in notes:
        page.text(note)
    # Attentive classes come first, so that attention can be read off a stack.
    stacked = sorted(classes, key=lambda name: name not in attentive)
    colours = {name: colour(classes.index(name)) for name in stacked}
    if len(reports) > 1:
        page.plots({"Lessons side by side": _side_by_side(reports, colours)})
    for lesson, report in lessons:
        page.heading(report.video)
        headers, (cells,) = summary_rows([report])
        page.cards(
            {name: cell for name, cell in zip(headers[1:], cells[1:], strict=True) if cell is not None}
        )
        for note in report.notes:
            page.text(note)
        if report.students_seen:
            page.plots(
                {
                    "Behaviours over time": _over_time(lesson, report, colours),
                    "Map of the room": _room(lesson, attentive if report.attention is not None else ()),
                }
            )
    return page


def _side_by_side(reports: Sequence[LessonReport], colours: dict[str, str]) -> Figure:
    names = [name for name in colours if any(name in report.behaviours for report in reports)]
    height = 1 + 0.3 * max(len(reports), 0.75 * len(names))
    with new_plot("Lessons side by side", 11, height) as (figure, axes):
        rows, left, bars = np.arange(len(reports)), np.zeros(len(reports)), []
        for name in names:
            shares = np.array([report.behaviours.get(name, 0) for report in reports])
            bars.append(axes.barh(rows, shares, left=left, color=colours[name]))
            axes.bar_label(bars[-1], [f"{s:.0f}" if s >= 3 else "" for s in shares], label_type="center")
            left += shares
        videos = [report.video for report in reports]
        axes.set_yticks(rows, [v if len(v) <= _LONGEST_NAME else f"…{v[-_LONGEST_NAME:]}" for v in videos])
        axes.set(xlabel="share of the students' time, %", xlim=(0, 100), ylim=(len(reports) - 0.5, -0.5))
        figure.legend([bar[0] for bar in bars], names, loc="outside right upper")
    return figure


def _over_time(lesson: Lesson, report: LessonReport, colours: dict[str, str]) -> Figure:
    names = [name for name in colours if name in report.behaviours]
    counts, spans = class_counts(lesson, names), lesson.spans_seconds
    # Long lessons are averaged over runs of frames, none of which crosses a break.
    new_run = np.r_[True, spans[1:, 0] > spans[:-1, 1] + 1e-6]
    new_run[:: -(-len(spans) // _MOST_STEPS)] = True
    firsts = np.flatnonzero(new_run)
    means = np.add.reduceat(counts * lesson.weights[:, None], firsts)
    means /= np.add.reduceat(lesson.weights, firsts)[:, None]
    unit, unit_seconds = ("minutes", 60) if spans[-1, 1] > 180 else ("seconds", 1)
    if lesson.times_seconds is None:
        unit, unit_seconds = "frames, in the order of their names", 1
    starts, ends = spans[firsts, 0], spans[np.r_[firsts[1:], len(spans)] - 1, 1]
    x = np.stack([starts, starts, ends, ends], axis=1).ravel() / unit_seconds
    heights = (means[:, None] * np.array([0, 1, 1, 0])[:, None]).reshape(len(x), -1)
    with new_plot("Behaviours over time", 6.2) as (figure, axes):
        handles = list(axes.stackplot(x, heights.T, colors=[colours[name] for name in names], linewidth=0))
        legend = list(zip(handles, names, strict=True))[::-1]
        if report.class_size:
            line = axes.axhline(report.class_size, color="black", linestyle="--", linewidth=1)
            legend.insert(0, (line, "class size"))  # type: ignore[arg-type]
        axes.set(xlabel=unit, ylabel="students", xlim=(x[0], x[-1]))
        axes.locator_params("y", integer=True)
        figure.legend(*zip(*legend, strict=True), loc="outside right upper")
    return figure


def _room(lesson: Lesson, attentive: Collection[str]) -> Figure:
    """Each seat by its attention or, without `attentive` classes, by how long it is taken."""
    boxes, seats = lesson.table.boxes, link_seats(lesson.table)
    rows = np.flatnonzero(seats.of_box >= 0)
    time = lesson.weights[boxes.frame[rows]]
    shares = np.bincount(seats.of_box[rows], time, len(seats.xyxy)).astype(float)
    if attentive:
        counted = np.array([name in attentive for name in boxes.names[rows]], bool)
        shares = np.bincount(seats.of_box[rows], time * counted, len(shares)) / shares
    scale = ScalarMappable(Normalize(0, 100), "viridis")
    width, height = np.fmax(np.fmax.reduce(lesson.table.sizes_wh), boxes.xyxy[:, 2:].max(axis=0))
    with new_plot("Map of the room, as the camera sees it", 4.8) as (figure, axes):
        for (left, top, right, bottom), share in zip(seats.xyxy, shares, strict=True):
            ink = scale.to_rgba(100 * share)
            axes.add_patch(Rectangle((left, top), right - left, bottom - top, fc=ink, ec="white", lw=0.6))
        axes.set(xlim=(0, width), ylim=(height, 0), aspect="equal", xlabel="pixels", facecolor="#f2f5f9")
        label = "attention at each seat" if attentive else "time that each seat is taken, %"
        figure.colorbar(scale, ax=axes, label=label, shrink=0.7)
    return figure

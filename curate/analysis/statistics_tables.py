"""The statistics as rows of text, the same for the terminal and the page."""

from collections.abc import Mapping

from curate.analysis.statistics import BoxFigures, GroupCounts, Spread, StatsResult

Rows = tuple[list[str], list[list[object]]]
"""Headers, and rows of cells."""

_ALL = "(all)"
_MOST_CLASS_COLUMNS = 8


def _named(result: StatsResult) -> list[tuple[str, BoxFigures]]:
    return [*result.classes.items(), *[(_ALL, result.overall)] * (len(result.classes) > 1)]


def class_rows(result: StatsResult) -> Rows:
    rows = [[n, f.boxes, f"{f.share:.1%}", f.frames, f"{f.boxes_a_frame:.1f}"] for n, f in _named(result)]
    return ["class", "boxes", "share", "frames", "a frame"], rows


def _range(spread: Spread | None, format: str = ".0f") -> str | None:
    return None if spread is None else f"{spread.p50:{format}} ({spread.p5:{format}}-{spread.p95:{format}})"


def size_rows(result: StatsResult) -> Rows:
    rows: list[list[object]] = [
        [name, _range(f.width), _range(f.height), _range(f.area), _range(f.aspect, ".2f")]
        for name, f in _named(result)
        if f.boxes
    ]
    return ["class", "width", "height", "area", "width / height"], rows


def difficulty_rows(result: StatsResult) -> Rows:
    rows: list[list[object]] = []
    for name, f in _named(result):
        if f.boxes:
            o = f.occlusion
            shares = [f.small / f.boxes, f.medium / f.boxes, f.large / f.boxes, o.mean_covered]
            rows.append([name, *(f"{s:.0%}" for s in shares), o.occluded, o.truncated, o.difficult])
    return ["class", "small", "medium", "large", "covered", "occluded", "truncated", "difficult"], rows


def group_rows(kind: str, groups: Mapping[str, GroupCounts], result: StatsResult) -> Rows:
    """One row a split or video, with a column a class where there are few."""
    used = [name for name, figures in result.classes.items() if figures.boxes]
    names = used if 1 < len(used) <= _MOST_CLASS_COLUMNS else []
    rows = [[name, g.frames, g.boxes, *(g.classes.get(n, 0) for n in names)] for name, g in groups.items()]
    return [kind, "frames", "boxes", *names], rows

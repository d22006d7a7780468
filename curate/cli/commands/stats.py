from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import curate
from curate.cli.options import DatasetArgument, EncodingOption, HtmlOption, JsonOption, SplitOption
from curate.cli.terminal import (
    bar,
    counted,
    finish,
    progress_bar,
    say,
    show_findings,
    show_left_out,
    show_table,
    suggest,
)

if TYPE_CHECKING:
    from curate.analysis.statistics import StatsResult

_MOST_VIDEOS = 20


def command(
    dataset: DatasetArgument,
    html: HtmlOption = None,
    plots: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also save each plot as PNG and SVG.")
    ] = None,
    split: SplitOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Count the classes, and describe box sizes and occlusion.

    Example: curate stats my-dataset --html stats.html
    """
    with progress_bar() as progress:
        result = curate.stats(
            dataset, split=split, html=html, plots=plots, encoding=encoding, progress=progress
        )

    def show(result: "StatsResult") -> None:
        show_findings(result.skipped)
        _show_figures(result)
        for path in filter(None, (html, plots)):
            say(f"Wrote {path}")
        if result.skipped or result.left_out:
            suggest("validate", dataset)
        else:
            suggest("anchors" if result.frames else "prelabel", dataset)

    finish(result, as_json, show, faults=result.skipped)


def _show_figures(result: "StatsResult") -> None:
    from curate.analysis import statistics_tables as tables

    others = {"with nobody in them": result.empty_frames, "more not labelled": result.unlabelled_frames}
    asides = "; ".join(f"{count:,} {what}" for what, count in others.items() if count)
    frames = counted(result.frames, "labelled frame") + (asides and f" ({asides})")
    say(f"{counted(result.boxes, 'box')} in {frames}", style="bold")
    show_left_out(result.left_out)
    if not result.boxes:
        return
    headers, rows = tables.class_rows(result)
    most = max(figures.boxes for figures in result.classes.values())
    bars = [*(bar(figures.boxes / most, 30) for figures in result.classes.values()), ""]
    title = f"Classes (imbalance {result.imbalance:,.1f} to 1)"
    show_table([*headers, ""], [[*row, drawn] for row, drawn in zip(rows, bars, strict=False)], title)
    show_table(*tables.size_rows(result), "Sizes in pixels: median (5th-95th percentile)")
    show_table(*tables.difficulty_rows(result), "COCO sizes, share covered by other boxes, and flags")
    if result.splits:
        show_table(*tables.group_rows("split", result.splits, result), "Splits")
    if result.videos:
        headers, rows = tables.group_rows("video", result.videos, result)
        show_table(headers, rows[:_MOST_VIDEOS], "Videos")
        if rows[_MOST_VIDEOS:]:
            say(f"... and {len(rows) - _MOST_VIDEOS:,} more in --html or --json", style="dim")

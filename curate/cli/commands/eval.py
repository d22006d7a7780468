from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import curate
from curate.cli.commands import clips, segments
from curate.cli.commands.prelabel import ModelOption
from curate.cli.options import DatasetArgument, HtmlOption, JsonOption, SplitOption, TaskOption
from curate.cli.terminal import finish, plain, progress_bar, say, show_findings, show_table, suggest

if TYPE_CHECKING:
    from curate.analysis.scores import EvalResult

_WIDEST_MATRIX = 12


def command(
    dataset: DatasetArgument,
    task: TaskOption = None,
    predictions: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="Score another tool's: a VOC folder, ActivityNet JSON or DAiSEE CSV."
        ),
    ] = None,
    model: ModelOption = None,
    split: SplitOption = None,
    html: HtmlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score a model against the annotations, on frames that it was not trained on.

    Example: curate eval my-dataset --split test --html scores.html
    """
    with progress_bar() as progress:
        result = curate.eval(
            dataset,
            task=task,
            predictions=predictions,
            model=model,
            split=split,
            html=html,
            progress=progress,
        )
    from curate.workflows.clip_scoring import ClipEvalResult
    from curate.workflows.segment_scoring import SegmentEvalResult

    if isinstance(result, SegmentEvalResult):
        finish(result, as_json, segments.show_scores, faults=result.skipped)
    elif isinstance(result, ClipEvalResult):
        finish(result, as_json, clips.show_scores, faults=result.skipped)
    else:
        finish(result, as_json, _show, faults=result.skipped)


def _show(result: "EvalResult") -> None:
    show_findings(result.skipped)
    say(result.heading, style="bold")
    for name, value, meaning in result.figures():
        say(f"{name:<22}{value:>6}  ", plain(meaning, "dim"))
    show_table(*result.class_table(), title="By class")
    names = result.confusion.classes
    if 1 < len(names) <= _WIDEST_MATRIX:
        labels = [*(f"{number} {name}" for number, name in enumerate(names, 1)), "no box"]
        rows = [
            (label, *(n or "." for n in row))
            for label, row in zip(labels, result.confusion.counts, strict=True)
        ]
        headers = ["true class", *(str(number + 1) for number in range(len(names))), "missed"]
        show_table(headers, rows, title="What each true box was called")
    say()
    for note in result.notes:
        say(note)
    if result.html:
        say(f"Wrote {result.html}")
    suggest("train", result.dataset, why="after reviewing more frames")

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import curate
from curate.cli.options import DatasetArgument, EncodingOption, JsonOption
from curate.cli.terminal import counted, finish, progress_bar, say, show_findings, show_left_out, suggest

if TYPE_CHECKING:
    from curate.workflows.export import ExportResult


def command(
    dataset: DatasetArgument,
    format: Annotated[
        Literal["voc", "coco", "yolo"], typer.Option(case_sensitive=False, help="The format to write.")
    ],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="DIR", help="A new folder, or an earlier export to update."),
    ],
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the labelled frames as VOC, COCO or YOLO, ready to train on.

    Example: curate export my-dataset --format yolo -o for-training
    """
    with progress_bar() as progress:
        result = curate.export(dataset, output, format=format, encoding=encoding, progress=progress)

    def show(result: "ExportResult") -> None:
        show_findings(result.skipped)
        sides = ", ".join(f"{count:,} {side}" for side, count in result.splits.items())
        written = f"{counted(result.frames, 'frame')} ({sides}) and {counted(result.boxes, 'box')}"
        say(f"Exported {written} as {format.upper()} to {output}.", style="bold")
        say(f"Classes, in order: {', '.join(result.classes)}")
        show_left_out(result.left_out)
        if result.skipped or result.left_out:
            suggest("validate", dataset)
        elif "val" not in result.splits:
            suggest(
                "split", dataset, why="there is no val split, so a trainer would score on its training frames"
            )
        elif result.unlisted_classes:
            suggest("classes", dataset, "--store", why="keeps these class numbers as the dataset grows")
        else:
            suggest("anchors", dataset, "--size", "640")

    finish(result, as_json, show, faults=result.skipped or result.left_out)

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import curate
from curate.cli.options import ClassesOption, EncodingOption, JsonOption, OutputDataset
from curate.cli.terminal import counted, finish, progress_bar, say, show_findings, show_left_out, suggest

if TYPE_CHECKING:
    from curate.workflows.import_ import ImportResult


def command(
    source: Annotated[
        Path, typer.Argument(metavar="SOURCE", help="A folder, COCO JSON file or YOLO data.yaml.")
    ],
    output: OutputDataset,
    classes: ClassesOption = None,
    pattern: Annotated[
        str | None,
        typer.Option(
            help="Read video and time from frame names, with {video}, {number}, {seconds}, {ms} and *."
        ),
    ] = None,
    interval: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The time from one {number} to the next.")
    ] = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Bring Pascal VOC, COCO or YOLO into a dataset. The source is not altered.

    Example: curate import old-labels -o my-dataset --pattern '{video}_{number}' --interval 5
    """
    with progress_bar() as progress:
        result = curate.import_(
            source,
            output,
            classes=classes,
            pattern=pattern,
            interval_seconds=interval,
            encoding=encoding,
            progress=progress,
        )

    def show(result: "ImportResult") -> None:
        show_findings(result.skipped)
        added = f"{counted(result.frames, 'frame')} and {counted(result.boxes, 'box')}"
        say(f"Imported {added} from {result.format.upper()} into {output}.", style="bold")
        if result.already_there:
            say(f"Already there: {counted(result.already_there, 'frame')}.")
        if result.renamed:
            old, new = next(iter(result.renamed.items()))
            say(f"Renamed {counted(len(result.renamed), 'frame')} whose name was taken: {old} is {new}.")
        if pattern:
            say(f"With a video and a time: {counted(result.timed, 'frame')}.")
        show_left_out(result.left_out)
        suggest("validate", output)

    finish(result, as_json, show, faults=result.skipped or result.left_out)

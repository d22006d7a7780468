"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

DatasetArgument = Annotated[Path, typer.Argument(metavar="DATASET", help="The dataset's folder.")]
OutputDataset = Annotated[
    Path, typer.Option("--output", "-o", metavar="DATASET", help="The dataset to make, or to add to.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]
ClassesOption = Annotated[
    str | None,
    typer.Option(
        metavar="LIST",
        help="The class list: states, behaviours, helmets, engagement, or a text file with one class a line.",
    ),
]
EncodingOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Encoding of files that are not UTF-8 and declare none, such as gbk."),
]
SplitOption = Annotated[str | None, typer.Option(metavar="NAME", help="Use only the frames of this split.")]
TASK_HELP = "By default boxes, or clips under an ordered class list."
TaskOption = Annotated[Literal["boxes", "segments", "clips"] | None, typer.Option(help=TASK_HELP)]
VideoOption = Annotated[str | None, typer.Option(metavar="NAME", help="Use only this video.")]
MinutesOption = Annotated[
    float | None, typer.Option(metavar="N", help="The time for training; by default 4 to 14, by the frames.")
]
StepsOption = Annotated[
    int | None, typer.Option(metavar="N", help="Train this many steps, for a result that repeats.")
]
HtmlOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a self-contained page.")]
ClusterOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers (shared folder).")
]

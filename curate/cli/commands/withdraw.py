import sys
from typing import TYPE_CHECKING, Annotated

import typer

import curate
from curate.cli.options import DatasetArgument, JsonOption
from curate.cli.terminal import counted, err, finish, progress_bar, say, suggest
from curate.core.errors import CurateError

if TYPE_CHECKING:
    from curate.workflows.withdraw import WithdrawResult


def _extent(result: "WithdrawResult") -> str:
    return f'{counted(result.frames, "frame")} of "{result.video}", {result.annotations:,} of them labelled'


def command(
    dataset: DatasetArgument,
    video: Annotated[str, typer.Argument(metavar="VIDEO", help="Its name in `curate status`, or its file.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Remove a video's frames, labels, earlier copies and caches for good, as when consent is revoked.

    Example: curate withdraw my-dataset maths-07
    """
    if not yes:
        planned = curate.withdraw(dataset, video, dry_run=True)
        say(f"This removes {_extent(planned)}. It cannot be undone. Type yes to go on:", console=err)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise CurateError("not confirmed, so nothing was removed", "answer yes, or pass --yes")
    with progress_bar() as progress:
        result = curate.withdraw(dataset, video, progress=progress)

    def show(result: "WithdrawResult") -> None:
        say(f"Removed {_extent(result)}, with their earlier copies and caches.", style="bold")
        say(f"Not removed: the video file{f' {result.source}' if result.source else ''}, exports and pages.")
        if result.models:
            say(
                "These models trained on it. To be rid of them, delete their folders in Models/:",
                style="yellow",
            )
            say("\n".join(f"  {model}" for model in result.models))
        suggest("train" if result.models else "status", dataset)

    finish(result, as_json, show)

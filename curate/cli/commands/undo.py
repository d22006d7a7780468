from typing import TYPE_CHECKING, Annotated

import typer

import curate
from curate.cli.options import DatasetArgument, JsonOption
from curate.cli.terminal import counted, finish, progress_bar, say, suggest

if TYPE_CHECKING:
    from curate.workflows.undo import UndoResult


def command(
    dataset: DatasetArgument,
    force: Annotated[bool, typer.Option("--force", help="Also undo files that were edited since.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Restore the bytes from before the last change. Run it again to go further back.

    Example: curate undo my-dataset
    """
    with progress_bar() as progress:
        result = curate.undo(dataset, force=force, progress=progress)

    def show(result: "UndoResult") -> None:
        when = result.time[:16].replace("T", " ")
        say(f"Undid `{result.what}` of {when}: {counted(len(result.files), 'file')}.", style="bold")
        say(f"{counted(result.earlier_changes, 'earlier change')} can still be undone.")
        suggest("status", dataset)

    finish(result, as_json, show)

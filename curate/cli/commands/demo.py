import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import curate
from curate.cli import app
from curate.cli.options import JsonOption
from curate.cli.terminal import command_line, finish, no_suggestions, say, suggest

if TYPE_CHECKING:
    from curate.workflows.demo import DemoResult


def command(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where the copy goes.")] = Path(
        "curate-demo"
    ),
    no_review: Annotated[bool, typer.Option("--no-review", help="Stop before the App.")] = False,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the App's link.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Run the whole job on a synthetic classroom, showing each command, and end in the App.

    Example: curate demo
    """

    def run_command(words: list[str]) -> None:
        words = words + ["--no-browser"] * (no_browser and words[0] == "review")
        say(f"\n$ {command_line(*words)}", style="bold green")
        if (code := app.run(words)) > 1:
            raise typer.Exit(code)

    with redirect_stdout(sys.stderr if as_json else sys.stdout), no_suggestions():
        say("The demo's classroom is synthetic, so its figures say nothing about accuracy on real lessons.")
        result = curate.demo(folder, review=not no_review, run_command=run_command)

    def show(result: "DemoResult") -> None:
        if no_review:
            suggest("review", result.dataset)
        else:
            suggest("sample", "YOUR-VIDEOS", "-o", "my-dataset", "--classes", "states")

    finish(result, as_json, show)

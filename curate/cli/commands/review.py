from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

import curate
from curate.cli.options import (
    ClassesOption,
    DatasetArgument,
    EncodingOption,
    JsonOption,
    SplitOption,
    TaskOption,
    VideoOption,
)
from curate.cli.terminal import counted, err, finish, out, plain, progress_bar, say, suggest

if TYPE_CHECKING:
    from curate.reviewing.messages import Opened
    from curate.workflows.review import ReviewResult

_UNITS = {"boxes": "frame", "segments": "seat", "clips": "clip"}


def command(
    dataset: DatasetArgument,
    task: TaskOption = None,
    video: VideoOption = None,
    split: SplitOption = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="Open only the N frames most worth reviewing.")
    ] = None,
    classes: ClassesOption = None,
    port: Annotated[int, typer.Option(metavar="N", help="If it is taken, the next free one is used.")] = 5151,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the link.")] = False,
    database_uri: Annotated[
        str | None,
        typer.Option(metavar="URI", envvar="CURATE_DATABASE_URI", help="Use this MongoDB; start none."),
    ] = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Correct and accept boxes, segments or clips in the FiftyOne App. Every edit is saved at once.

    Example: curate review my-dataset --limit 20
    """
    console = err if as_json else out
    with ExitStack() as loading:

        def announce(opened: "Opened") -> None:
            loading.close()
            if port not in (0, opened.port):
                say(f"Port {port} is taken, so this is on {opened.port}.", console=console)
            say(f"{opened.to_review:,} of {opened.frames:,} to review. Open:\n", console=console)
            say(plain(f"    {opened.url}\n", "bold cyan"), console=console)
            say("Every edit is saved at once. Ctrl-C here ends the review.", console=console)

        result = curate.review(
            dataset,
            task=task,
            video=video,
            split=split,
            limit=limit,
            classes=classes,
            port=port,
            browser=not no_browser,
            database_uri=database_uri,
            encoding=encoding,
            on_open=announce,
            on_conflict=lambda text: say(plain("conflict: ", "bold yellow"), text, console=err),
            progress=loading.enter_context(progress_bar()),
        )
    finish(result, as_json, _show)


def _show(result: "ReviewResult") -> None:
    say(f"\n{result.accepted:,} of {counted(result.frames, _UNITS[result.task])} accepted.")
    if result.prelabels:
        share = result.prelabels_edited / result.prelabels
        say(f"{share:.0%} of their {counted(result.prelabels, 'pre-label')} needed an edit.")
    if result.conflicts:
        say(f'{counted(len(result.conflicts), "box")} changed in two places: see the view "Conflicts".')
    if result.task == "segments":
        suggest("segments", result.dataset, why="to learn from the accepted segments")
    elif result.task == "clips":
        suggest("train", result.dataset, "--task", "clips")
    elif not result.accepted:
        suggest("review", result.dataset, why="Enter accepts the open frame")
    elif result.accepted < result.frames:
        suggest("train", result.dataset, why="then prelabel, and review the rest")
    else:
        suggest("stats", result.dataset)

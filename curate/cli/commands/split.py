from typing import TYPE_CHECKING, Annotated

import typer

import curate
from curate.cli.options import DatasetArgument, EncodingOption, JsonOption
from curate.cli.terminal import counted, finish, progress_bar, say, show_findings, show_table, suggest

if TYPE_CHECKING:
    from curate.workflows.split import SplitResult

_METHODS = {
    "video": "Each video is on one side.",
    "time": "There are too few videos for one a side, so they are split by blocks of time.\n"
    "Scores will flatter a model: it is tested on rooms and students that it trained on.",
    "frame": "",
}


def _share(typed: str) -> float:
    return float(typed.removesuffix("%")) / 100 if typed.endswith("%") else float(typed)


def command(
    dataset: DatasetArgument,
    val: Annotated[
        float | None, typer.Option(parser=_share, metavar="SHARE", help="Share of val: 0.1 or 10% at first.")
    ] = None,
    test: Annotated[
        float | None, typer.Option(parser=_share, metavar="SHARE", help="Share of test: 0.1 or 10% at first.")
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Forget the sides that frames have now.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="Seed of the search.")] = 0,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Divide the labelled frames into train, val and test, each video on one side.

    Example: curate split my-dataset --val 10% --test 20%
    """
    with progress_bar() as progress:
        result = curate.split(
            dataset, val=val, test=test, reset=reset, seed=seed, encoding=encoding, progress=progress
        )

    def show(result: "SplitResult") -> None:
        show_findings(result.skipped)
        sides = result.splits.values()
        counts = {"frames": [side.frames for side in sides], "boxes": [side.boxes for side in sides]}
        names = sorted({name for side in sides for name in side.classes})
        counts |= {f"  {name}": [side.classes.get(name, 0) for side in sides] for name in names}
        rows = [
            [name, *(f"{n:,} ({n / max(sum(row), 1):4.0%})" for n in row)] for name, row in counts.items()
        ]
        show_table(["", *result.splits], rows)
        say(f"\n{_METHODS[result.method]}".rstrip(), style="yellow" if result.method == "time" else "")
        if result.without_video:
            say(
                f"{counted(result.without_video, 'frame')} with no known video went one by one.",
                style="yellow",
            )
            say("If they come from videos, `curate import --pattern` says which; then split --reset.")
        if result.kept:
            say(f"{counted(result.kept, 'frame')} kept their side.")
        suggest("export", dataset, "--format", "yolo", "-o", "for-training")

    finish(result, as_json, show, faults=result.skipped)

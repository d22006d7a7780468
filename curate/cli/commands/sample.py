from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import curate
from curate.cli.options import ClassesOption, ClusterOption, JsonOption, OutputDataset
from curate.cli.terminal import counted, finish, progress_bar, say, show_findings, show_table, suggest

if TYPE_CHECKING:
    from curate.workflows.sample import SampleResult

_MOST_ROWS = 30


def command(
    videos: Annotated[
        list[Path],
        typer.Argument(metavar="VIDEO_OR_FOLDER...", help="Videos, or folders to search for them."),
    ],
    output: OutputDataset,
    every: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="Take the frame on screen at 0, TIME, 2 x TIME... 10 s by default."
        ),
    ] = None,
    count: Annotated[
        int | None, typer.Option(metavar="N", help="Instead, spread N frames evenly over all the footage.")
    ] = None,
    keyframes: Annotated[
        bool, typer.Option("--keyframes", help="Take the nearest keyframe, which is quicker.")
    ] = False,
    start: Annotated[
        str | None, typer.Option(metavar="TIME", help="Leave out what comes before: 90, 1:30 or 1m30s.")
    ] = None,
    end: Annotated[
        str | None, typer.Option(metavar="TIME", help="Leave out what comes from then on.")
    ] = None,
    skip: Annotated[
        list[str] | None,
        typer.Option(metavar="FROM-TO", help="Leave out a stretch, such as 10:00-20:00. May be repeated."),
    ] = None,
    drop: Annotated[
        list[str] | None,
        typer.Option(metavar="KINDS", help="Leave out poor frames: blank, blurred, duplicate, or all."),
    ] = None,
    classes: ClassesOption = None,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Cut videos into JPEG frames, and record where each came from.

    Example: curate sample lessons/ -o my-dataset --every 30 --skip 20:00-25:00
    """
    with progress_bar() as progress:
        result = curate.sample(
            videos,
            output,
            every=every,
            count=count,
            keyframes=keyframes,
            start=start,
            end=end,
            skip=skip or (),
            drop=drop or (),
            classes=classes,
            cluster=cluster,
            progress=progress,
        )
    by_default = every is None and count is None
    finish(result, as_json, lambda result: _show(result, by_default, bool(drop)), faults=result.skipped)


def _show(result: "SampleResult", by_default: bool, dropping: bool) -> None:
    from curate.video.times import format_time

    show_findings(result.skipped, most=None)
    rows = [(video.video, format_time(video.duration_seconds), video.frames) for video in result.videos]
    if rows:
        show_table(["video", "length", "frames"], rows[:_MOST_ROWS])
    if rest := rows[_MOST_ROWS:]:
        say(f"... and {counted(len(rest), 'more video')}", style="dim")
    had = len(result.frames) - result.added
    say(
        f"\nAdded {counted(result.added, 'frame')} to {result.dataset}",
        f"; {had:,} {'was' if had == 1 else 'were'} there already." if had else ".",
    )
    if by_default:
        say(f"One frame every {result.every_seconds:g} s is the default; --every or --count changes it.")
    if dropping or result.dropped:
        reasons = Counter(frame.reason for frame in result.dropped)
        detail = ", ".join(f"{number:,} {reason}" for reason, number in reasons.most_common())
        say(f"Dropped {counted(len(result.dropped), 'frame')}", f": {detail}." if detail else ".")
    if estimated := sum(frame.estimated for frame in result.frames):
        say(f"The time of {counted(estimated, 'frame')} is an estimate: timestamps are missing or jump back.")
    for note in result.notes:
        say(f"Note: {note}.")
    suggest("prelabel", result.dataset)

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import curate
from curate.cli.options import DatasetArgument, JsonOption, VideoOption
from curate.cli.terminal import counted, finish, plain, progress_bar, say, show_findings, show_table, suggest

if TYPE_CHECKING:
    from curate.workflows.segment_scoring import SegmentEvalResult
    from curate.workflows.segments import SegmentsResult


def command(
    dataset: DatasetArgument,
    video: VideoOption = None,
    import_from: Annotated[
        Path | None, typer.Option("--import", metavar="FILE", help="Bring in ActivityNet JSON as labels.")
    ] = None,
    export_to: Annotated[
        Path | None,
        typer.Option("--export", metavar="FILE", help="Write accepted segments as ActivityNet JSON."),
    ] = None,
    guesses: Annotated[bool, typer.Option("--guesses", help="Export the guesses, as results.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Pre-label when each behaviour starts and ends at each seat, or import or export segments.

    Example: curate segments my-dataset
    """
    with progress_bar() as progress:
        result = curate.segments(
            dataset,
            video=video,
            import_from=import_from,
            export_to=export_to,
            guesses=guesses,
            progress=progress,
        )

    def show(result: "SegmentsResult") -> None:
        show_findings(result.skipped)
        extent = f"{counted(result.segments, 'segment')} in {counted(len(result.videos), 'video')}"
        if result.did == "import":
            say(f"Imported {extent}.")
            return suggest("eval", dataset, "--task", "segments", why="once there are guesses to score")
        if result.did == "export":
            say(f"Wrote {extent} to {export_to}.")
            return suggest("eval", dataset, "--task", "segments")
        rows = [(row.video, row.seats, row.segments, row.vouched) for row in result.videos]
        show_table(["video", "seats", "offered", "accepted"], rows)
        say(f"\nPre-labelled {extent}, by {result.method}.", style="bold")
        if compared := result.comparison:
            say(
                f"On {counted(compared.segments, 'accepted segment')}, with each seat held back, mAP50-95 is "
                f"{compared.learned:.3f} with learned boundaries and {compared.watershed:.3f} without."
            )
        for note in result.notes:
            say(note)
        return suggest("review", dataset, "--task", "segments")

    finish(result, as_json, show, faults=result.skipped)


def show_scores(result: "SegmentEvalResult") -> None:
    """What `curate eval` prints for segments."""
    show_findings(result.skipped)
    truth = f"{counted(result.true_segments, 'true segment')} in {counted(result.videos, 'video')}"
    say(f"{result.model.capitalize() or 'Predictions'} against {truth}", style="bold")
    say(f"mAP50     {result.map50:.3f}  ", plain("at temporal IoU 0.5", "dim"))
    say(f"mAP50-95  {result.map50_95:.3f}  ", plain("ActivityNet's mean", "dim"))
    say(f"mAP10-50  {result.map10_50:.3f}  ", plain("the mean of THUMOS14's thresholds", "dim"))
    shown = ("0.10", "0.20", "0.30", "0.40", "0.50", "0.75", "0.95")
    show_table(["IoU", *shown], [["mAP", *(f"{result.map_by_iou[iou]:.3f}" for iou in shown)]], "By overlap")
    rows = [(name, c.segments, f"{c.ap50:.3f}", f"{c.ap50_95:.3f}") for name, c in result.classes.items()]
    show_table(["class", "true", "AP50", "AP50-95"], rows, "By class")
    say()
    for note in result.notes:
        say(note)
    suggest("review", result.dataset, "--task", "segments", why="more accepted segments teach it more")

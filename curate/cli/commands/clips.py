from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import curate
from curate.cli.options import DatasetArgument, JsonOption, VideoOption
from curate.cli.terminal import counted, finish, plain, progress_bar, say, show_findings, show_table, suggest

if TYPE_CHECKING:
    from curate.analysis.levels import LevelScores
    from curate.workflows.clip_learning import ClipTrainResult
    from curate.workflows.clip_scoring import ClipEvalResult
    from curate.workflows.clips import ClipsResult

_MOST_VIDEOS = 20


def command(
    dataset: DatasetArgument,
    video: VideoOption = None,
    seconds: Annotated[float, typer.Option(metavar="N", help="The length of a clip.")] = 10,
    every: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="From one clip's start to the next; by default no gap."),
    ] = None,
    classes: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="The levels: a text file with one a line, lowest first."),
    ] = None,
    import_from: Annotated[
        Path | None, typer.Option("--import", metavar="FILE", help="Bring in levels from DAiSEE's CSV.")
    ] = None,
    export_to: Annotated[
        Path | None,
        typer.Option("--export", metavar="FILE", help="Write the labelled clips as DAiSEE's CSV."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Cut a clip of each seat for each window of time, or import or export the clips' levels.

    Example: curate clips my-dataset --every 60
    """
    with progress_bar() as progress:
        result = curate.clips(
            dataset,
            video=video,
            seconds=seconds,
            every=every,
            classes=classes,
            import_from=import_from,
            export_to=export_to,
            progress=progress,
        )

    def show(result: "ClipsResult") -> None:
        show_findings(result.skipped)
        extent = f"{counted(result.clips, 'clip')} of {counted(len(result.videos), 'video')}"
        if result.did == "import":
            say(f"Imported the levels of {extent}.")
            return suggest("clips", dataset, why="once the videos are sampled and have boxes")
        if result.did == "export":
            say(f"Wrote the levels of {extent} to {export_to}.")
            return suggest("train", dataset, "--task", "clips")
        if len(result.videos) <= _MOST_VIDEOS:
            rows = [(row.video, row.seats, row.clips, row.labelled) for row in result.videos]
            show_table(["video", "seats", "clips", "labelled"], rows)
        say(f"\n{extent}, {result.added:,} of them new. Levels: {' < '.join(result.levels)}.", style="bold")
        for note in result.notes:
            say(note)
        done = all(row.labelled == row.clips for row in result.videos)
        return suggest("train" if done else "review", dataset, "--task", "clips")

    finish(result, as_json, show, faults=result.skipped)


def _show_figures(scores: "LevelScores", levels: list[str]) -> None:
    kappa = "-" if scores.weighted_kappa is None else f"{scores.weighted_kappa:.3f}"
    for name, value, meaning in (
        ("accuracy", f"{scores.accuracy:.1%}", f"the best constant guess has {scores.constant_accuracy:.1%}"),
        (
            "mean absolute error",
            f"{scores.mean_absolute_error:.3f}",
            f"levels; it has {scores.constant_error:.3f}",
        ),
        ("weighted kappa", kappa, "quadratic; 0 is chance"),
    ):
        say(f"{name:<22}{value:>6}  ", plain(meaning, "dim"))
    rows = [
        (name, *(count or "." for count in row)) for name, row in zip(levels, scores.confusion, strict=True)
    ]
    show_table(["true level", *levels], rows, "What each clip was called")
    say()


def show_training(dataset: Path, result: "ClipTrainResult") -> None:
    """What `curate train` prints for clips."""
    show_findings(result.skipped)
    say(
        f"Learned from {counted(result.scores.clips, 'clip')}. With each seat held back in turn:",
        style="bold",
    )
    _show_figures(result.scores, list(result.levels))
    say(f"Pre-labelled {counted(result.prelabelled, 'other clip')} with {result.model}.", style="bold")
    suggest("review", dataset, "--task", "clips", why="the least sure come first")


def show_scores(result: "ClipEvalResult") -> None:
    """What `curate eval` prints for clips."""
    show_findings(result.skipped)
    say(f"{result.model or 'Predictions'} against {counted(result.clips, 'labelled clip')}", style="bold")
    _show_figures(result, result.levels)
    for note in result.notes:
        say(note)
    suggest("train", result.dataset, "--task", "clips", why="after labelling more clips")

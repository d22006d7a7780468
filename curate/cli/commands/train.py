from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import curate
from curate.cli.commands import clips
from curate.cli.options import TASK_HELP, DatasetArgument, JsonOption, MinutesOption, SplitOption, StepsOption
from curate.cli.terminal import counted, finish, progress_bar, say, show_findings, show_table, suggest

if TYPE_CHECKING:
    from curate.workflows.train import TrainResult

_FEW_BOXES = 10


def command(
    dataset: DatasetArgument,
    task: Annotated[Literal["boxes", "clips"] | None, typer.Option(help=TASK_HELP)] = None,
    split: SplitOption = None,
    minutes: MinutesOption = None,
    steps: StepsOption = None,
    k: Annotated[int, typer.Option("-k", metavar="N", help="The number of anchors.")] = 6,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds the weights and the augmentation.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Learn your boxes and classes from the labelled frames, or the levels of clips, for better pre-labels.

    Example: curate train my-dataset --minutes 5
    """
    with progress_bar() as progress:
        result = curate.train(
            dataset, task=task, split=split, minutes=minutes, steps=steps, k=k, seed=seed, progress=progress
        )

    def show(result: "TrainResult") -> None:
        show_findings(result.skipped)
        boxes = counted(sum(result.classes.values()), "box")
        duration = "{}:{:02}".format(*divmod(round(result.seconds), 60))
        say(f"Learned from {boxes} in {counted(result.frames, 'frame')}, in {duration}.")
        for reason, count in result.boxes_left_out.items():
            say(f"Left out: {counted(count, 'box')} {reason}.", style="yellow")
        if rare := [f"{name} ({count})" for name, count in result.classes.items() if count < _FEW_BOXES]:
            say(f"Too few boxes to learn well: {', '.join(rare)}.", style="yellow")
        if result.steps < result.planned_steps / 2:
            done = f"{result.steps:,} of {result.planned_steps:,} steps"
            say(f"Time ran out after {done}; more --minutes would help.", style="yellow")
        if scores := result.scores:
            shares = (f"{share:.0%}" for share in (scores.recall, scores.precision, scores.class_accuracy))
            show_table(
                ["Edits a box", "Recall", "Precision", "Class right", "mAP50"],
                [[f"{scores.edits_per_box:.2f}", *shares, f"{scores.map50:.2f}"]],
                f"On {counted(result.held_back, 'held-back frame')}",
                left=0,
            )
        say(f"\n{result.verdict}", style="bold")
        if result.in_use:
            suggest("prelabel", dataset, why="pre-label the other frames with it")
        else:
            suggest("review", dataset, why="label more frames, then train again")

    from curate.workflows.clip_learning import ClipTrainResult

    if isinstance(result, ClipTrainResult):
        finish(result, as_json, partial(clips.show_training, dataset), faults=result.skipped)
    else:
        finish(result, as_json, show, faults=result.skipped)

from typing import TYPE_CHECKING

import curate
from curate.cli.options import DatasetArgument, JsonOption
from curate.cli.terminal import bar, counted, finish, say, show_table, suggest

if TYPE_CHECKING:
    from curate.workflows.status import StatusResult

_WORTH_TRAINING_FRAMES = 10


def command(dataset: DatasetArgument, as_json: JsonOption = False) -> None:
    """Show what is sampled, pre-labelled and reviewed, and what to do next.

    Example: curate status my-dataset
    """

    def show(result: "StatusResult") -> None:
        total, model = result.total, result.model
        rows = [
            [
                name,
                c.frames,
                c.waiting,
                c.prelabelled,
                c.in_review,
                c.labelled,
                bar(c.labelled / c.frames, 10),
            ]
            for name, c in (*result.videos.items(), ("(all)", total))
        ]
        show_table(["video", "frames", "waiting", "pre-labelled", "in review", "labelled", ""], rows)
        say(f"\nClasses: {', '.join(result.classes) or 'no list'}")
        if result.splits:
            say(f"Splits: {', '.join(f'{count:,} {name}' for name, count in result.splits.items())}")
        if model:
            score = (
                "" if model.edits_per_box is None else f", {model.edits_per_box:.2f} edits a box held back"
            )
            say(f"Model: {model.id}, from {counted(model.frames, 'frame')}{score}")
        unlearned = model.new_frames if model else total.labelled
        if total.labelled == total.frames:
            suggest("stats", dataset)
        elif unlearned >= _WORTH_TRAINING_FRAMES:
            suggest("train", dataset, why=f"to learn from {unlearned:,} labelled frames")
        else:
            suggest("prelabel" if total.waiting else "review", dataset)

    finish(curate.status(dataset), as_json, show)

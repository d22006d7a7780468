from typing import TYPE_CHECKING, Annotated

import typer

import curate
from curate.cli.options import ClassesOption, ClusterOption, DatasetArgument, JsonOption
from curate.cli.terminal import bar, counted, finish, progress_bar, say, show_findings, show_table, suggest

if TYPE_CHECKING:
    from curate.workflows.prelabel import PrelabelResult

ModelOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="stock, a trained model's id, a model's folder or a Hugging Face name. "
        "By default the dataset's model in use, else stock.",
    ),
]


def command(
    dataset: DatasetArgument,
    model: ModelOption = None,
    classes: ClassesOption = None,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Draw a model's boxes on the frames that have no annotation, ready for review.

    Example: curate prelabel my-dataset
    """
    with progress_bar() as progress:
        result = curate.prelabel(dataset, model=model, classes=classes, cluster=cluster, progress=progress)
    finish(result, as_json, _show, faults=result.skipped)


def _show(result: "PrelabelResult") -> None:
    show_findings(result.skipped)
    if not (result.frames or result.kept or result.skipped):
        say(f"Nothing to pre-label: every frame has an annotation ({result.labelled:,}).")
        suggest("train", result.dataset)
        return
    if len(result.classes) > 1:
        rows = [(name, count, bar(count / result.boxes)) for name, count in result.classes.items()]
        show_table(["class", "boxes", ""], rows)
        say()
    if result.frames:
        say(
            f"Pre-labelled {counted(result.frames, 'frame')} with {result.model}: ",
            counted(result.boxes, "box"),
            f", replacing older predictions in {result.replaced:,}." if result.replaced else ".",
        )
    if result.kept:
        say(f"{counted(result.kept, 'frame')} had predictions from {result.model} already.")
    if result.unclassified:
        say(f"Unclassified: {counted(result.unclassified, 'box')}. Each gets its class in the review.")
    if result.review_next:
        say("Most worth reviewing: ", ", ".join(result.review_next[:3]))
        suggest(
            "review",
            result.dataset,
            why="then `curate train` after about 20 frames" * (result.model == "stock"),
        )
    else:
        suggest("validate", result.dataset)

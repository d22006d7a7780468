from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import curate
from curate.cli.options import DatasetArgument, EncodingOption, JsonOption, SplitOption
from curate.cli.terminal import (
    counted,
    err,
    finish,
    out,
    progress_bar,
    say,
    show_findings,
    show_left_out,
    show_table,
    suggest,
)
from curate.core.errors import CurateError

if TYPE_CHECKING:
    from curate.workflows.anchors import AnchorsResult

Trainer = Literal["darknet", "yolov5", "mmyolo", "keras", "torchvision"]


def command(
    dataset: DatasetArgument,
    k: Annotated[str, typer.Option("-k", metavar="K,K", help="How many anchors to try.")] = "6,9,12",
    size: Annotated[str, typer.Option(metavar="WxH", help="The network's input: 640, or 640x384.")] = "416",
    fit: Annotated[
        Literal["letterbox", "stretch"], typer.Option(help="How the trainer resizes.")
    ] = "letterbox",
    format: Annotated[
        Trainer | None,
        typer.Option(help="Print only the recommended anchors, ready to paste into this trainer."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the clusters as PNG or SVG.")
    ] = None,
    split: SplitOption = None,
    seed: Annotated[int, typer.Option(min=0, help="Seed of the random starts.")] = 0,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Cluster box sizes into anchors, for several k side by side.

    Example: curate anchors my-dataset --size 640 -k 9 --format yolov5
    """
    with progress_bar() as progress:
        result = curate.anchors(
            dataset,
            k=k,
            size=size,
            fit=fit,
            split=split,
            seed=seed,
            plot=plot,
            encoding=encoding,
            progress=progress,
        )

    def show(result: "AnchorsResult") -> None:
        show_findings(result.skipped)
        show_left_out(result.left_out, out if format is None else err)
        best = next(found for found in result.results if found.k == result.recommended_k)
        texts = best.snippets | {"torchvision": result.torchvision}
        if format is None:
            _show_comparison(result)
            say(
                f"\nRecommended: k = {best.k}, the fewest within 4 points of the best mean IoU.", style="bold"
            )
            say(texts["darknet"])
            say(f"\n--format prints them for {', '.join(texts)}.", style="dim")
            if plot:
                say(f"Wrote {plot}")
            suggest("split", dataset)
        elif format in texts:
            say(texts[format])
        else:
            message = (
                f"{format} needs as many anchors on each of three scales, and there are {len(best.anchors)}"
            )
            raise CurateError(message, "choose -k 3, 6, 9 or 12")

    finish(result, as_json, show, faults=result.skipped)


def _show_comparison(result: "AnchorsResult") -> None:
    width, height = result.size
    source = f"{counted(result.boxes, 'box')} of {counted(result.frames, 'frame')}"
    say(f"Anchors for {source}, at {width} x {height} ({result.fit})\n", style="bold")
    fits = [*result.results, result.yolov3]
    figures: dict[str, list[float | None]] = {
        "mean IoU": [fit.mean_iou for fit in fits],
        "held-out IoU": [fit.held_out_iou for fit in fits],
        "boxes at IoU 0.5 or more": [fit.share_over_half for fit in fits],
        "best possible recall": [fit.best_possible_recall for fit in fits],
    }
    if len(result.yolov3.classes) > 1:
        figures |= {f"  IoU of {n}": [fit.classes[n].mean_iou for fit in fits] for n in result.yolov3.classes}
    rows = [[name, *(None if v is None else f"{v:.2%}" for v in values)] for name, values in figures.items()]
    rows += [[], ["anchors", *("\n".join(f"{w} x {h}" for w, h in fit.anchors) for fit in fits)]]
    show_table(["", *(f"k = {fit.k}" for fit in result.results), "stock YOLOv3"], rows)
    if result.held_out:
        say(f"\nHeld out: {result.held_out}.", style="dim")
    for fit in result.results:
        if len(fit.anchors) < fit.k:
            distinct = counted(len(fit.anchors), "distinct size")
            say(f"k = {fit.k}: the boxes have only {distinct}, so each is its own anchor.", style="yellow")

"""`curate anchors`: anchor sizes for a detector, for several k side by side."""

import re
import unicodedata
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import msgspec
import numpy as np

from curate.analysis.anchor_fit import (
    YOLOV3_ANCHORS,
    AnchorFit,
    grid_snippet,
    measure_fit,
    recommend,
    snippets,
)
from curate.analysis.anchors import AnchorSearch, Fit, best_iou, input_sizes
from curate.core.boxes import FrameTable
from curate.core.errors import CurateError
from curate.core.findings import Finding
from curate.core.geometry import Array
from curate.core.progress import Progress, silent, track
from curate.dataset import Dataset

_MOST_ANCHORS = 64
_INPUT_PIXELS = (16, 16384)
_FOLDS = 5


class AnchorsResult(msgspec.Struct):
    frames: int
    boxes: int
    size: tuple[int, int]
    fit: Fit
    results: list[AnchorFit]
    recommended_k: int
    yolov3: AnchorFit
    """The stock YOLOv3 anchors on the same boxes."""
    held_out: str | None
    """What `held_out_iou` was measured on."""
    torchvision: str
    """Text to paste: a grid of 4 sizes x 3 ratios for Faster R-CNN."""
    left_out: dict[str, int]
    skipped: list[Finding]


def anchors(
    dataset: str | Path,
    *,
    k: int | str | Sequence[int] = (6, 9, 12),
    size: int | str | tuple[int, int] = 416,
    fit: Fit = "letterbox",
    split: str | None = None,
    seed: int = 0,
    plot: str | Path | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> AnchorsResult:
    """Cluster the boxes of `split`, or of the labelled frames outside val and test.

    `size` is the network's input: one side, or width and height. `plot` is a PNG or SVG file to draw in.
    """
    counts = _whole_numbers(k, "-k", (1, _MOST_ANCHORS), "6,9,12")
    sides = _whole_numbers(size, "--size", _INPUT_PIXELS, "640 or 640x384", most=2)
    input_wh = (sides[0], sides[-1])
    if fit not in get_args(Fit):
        raise CurateError(f'there is no fit "{fit}"', "choose letterbox or stretch")
    folder = Dataset(dataset, encoding=encoding)
    ids = folder.training_ids(split)
    table, left_out = folder.read_annotations(ids, progress).usable()
    sizes_wh, known = input_sizes(table, input_wh, fit)
    if not known.all():
        left_out["without an image size"] = int((~known).sum())
    if not len(sizes_wh):
        raise _nothing_to_cluster(folder, table, left_out)

    other_ids = sorted(set(folder.labelled_ids()) - set(folder.training_ids()) - set(ids))
    unseen = input_sizes(folder.read_annotations(other_ids, progress).usable()[0], input_wh, fit)[0]
    held_out, second_search = "val and test", None
    if not len(unseen):
        aside = np.array([zlib.crc32(id.encode()) % _FOLDS == 0 for id in table.ids])[
            table.boxes.frame[known]
        ]
        if aside.any() and not aside.all():
            unseen, second_search = sizes_wh[aside], AnchorSearch(sizes_wh[~aside])
            held_out = "a fifth of the frames, with anchors from the rest"

    search = AnchorSearch(sizes_wh)
    names, codes = table.boxes.class_codes()
    codes = codes[known]
    results = []
    for count in track(sorted(set(counts)), "Clustering", progress):
        found = search.best(count, seed=seed)
        results.append(measure_fit(count, found, sizes_wh, names, codes))
        results[-1].snippets = snippets(found)
        trial = found if second_search is None else second_search.best(count, seed=seed, restarts=12)
        results[-1].held_out_iou = _mean_iou(unseen, trial)
    yolov3 = measure_fit(len(YOLOV3_ANCHORS), YOLOV3_ANCHORS, sizes_wh, names, codes)
    yolov3.held_out_iou = _mean_iou(unseen, YOLOV3_ANCHORS)
    if plot is not None:
        from curate.pages.clusters import clusters_plot
        from curate.pages.plots import save_plot

        panels = {f"k = {r.k}: mean IoU {r.mean_iou:.1%}": np.array(r.anchors) for r in results}
        save_plot(clusters_plot(sizes_wh, panels), Path(plot))
    return AnchorsResult(
        frames=len(table),
        boxes=len(sizes_wh),
        size=input_wh,
        fit=fit,
        results=results,
        recommended_k=recommend(results),
        yolov3=yolov3,
        held_out=held_out if len(unseen) else None,
        torchvision=grid_snippet(search.best(4, seed=seed, restarts=12), input_wh, fit),
        left_out=left_out,
        skipped=list(table.skipped),
    )


def _mean_iou(sizes_wh: Array, anchors_wh: Array) -> float | None:
    return round(float(best_iou(sizes_wh, anchors_wh).mean(dtype=np.float64)), 6) if len(sizes_wh) else None


def _whole_numbers(
    value: int | str | Sequence[int], option: str, bounds: tuple[int, int], example: str, most: int = 16
) -> list[int]:
    typed = str(value) if isinstance(value, int | str) else ",".join(map(str, value))
    words = re.split(r"[\s,;xX×*、]+", unicodedata.normalize("NFKC", typed).strip(" ,"))
    if len(words) > most or not all(
        w.isdecimal() and len(w) < 9 and bounds[0] <= int(w) <= bounds[1] for w in words
    ):
        help = f"give whole numbers from {bounds[0]} to {bounds[1]}, such as {example}"
        raise CurateError(f'{option} cannot be "{typed}"', help)
    return [int(word) for word in words]


def _nothing_to_cluster(folder: Dataset, table: FrameTable, left_out: dict[str, int]) -> CurateError:
    if table.skipped:
        first = table.skipped[0]
        return CurateError(first.message, first.help, folder.root / first.file, first.line)
    if left_out:
        message = f"no box can be used ({', '.join(left_out)})"
        return CurateError(message, "`curate validate` lists the faults", folder.root)
    help = "label some frames with `curate prelabel` and `curate review`, or choose others with --split"
    return CurateError("the training frames have no boxes to cluster", help, folder.root)

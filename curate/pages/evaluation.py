"""The page of `curate eval`."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from curate.analysis.evaluation import ComparedFrame, Evaluation
from curate.analysis.metrics import IOU_THRESHOLDS, RECALL_STEPS, match_boxes
from curate.analysis.scores import EvalResult
from curate.core.geometry import Array
from curate.pages.page import Page, photo
from curate.pages.plots import COLOURS, colour, new_plot

_LEGEND = "Green: right. Orange: wrong class. Red: on nothing. Blue: missed."

_RIGHT, _MISLABELLED, _SPURIOUS, _MISSED = "#2ee65a", "#ffa01e", "#ff3030", "#30b4ff"
_PICTURE_WIDTH = 1040
_LARGEST_MATRIX = 30


def evaluation_page(result: EvalResult, evaluation: Evaluation, pictures: Mapping[str, Array]) -> Page:
    """`pictures` holds the worst frames' RGB images by id."""
    page = Page(result.heading)
    page.cards({name: value for name, value, _ in result.figures()})
    page.text(" ".join(result.notes))
    curves = {name: evaluation.curves[name] for name in result.classes if name in evaluation.curves}
    page.plots(
        {
            "Precision against recall": _precision_plot(curves, evaluation.curve_any_class),
            "Average precision against IoU": _tightness_plot(curves, evaluation.curve_any_class),
        }
    )
    page.heading("By class")
    page.table(*result.class_table())
    if len(result.classes) <= _LARGEST_MATRIX:
        page.plots(
            {"Confusion matrix": _confusion_plot(result.confusion.classes, np.array(result.confusion.counts))}
        )
    if pictures:
        page.heading("Frames that need most edits")
        page.text(_LEGEND)
    for frame, edits in evaluation.worst(len(result.worst_frames)):
        if frame.id in pictures:
            caption = f"{frame.id}: {edits}"
            page.pictures([photo(_marked_frame(pictures[frame.id], frame), frame.id, caption)])
    return page


def _precision_plot(curves: Mapping[str, Array], any_class: Array) -> Figure:
    with new_plot("Precision against recall, at IoU 0.5") as (figure, axes):
        lines = axes.plot(RECALL_STEPS, any_class[0], color="black", linestyle="--")
        names = list(curves)[: len(COLOURS)]
        for index, name in enumerate(names):
            lines += axes.plot(RECALL_STEPS, curves[name][0], color=colour(index))
        axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
        figure.legend(lines, ["any class", *names], loc="outside right upper")
    return figure


def _tightness_plot(curves: Mapping[str, Array], any_class: Array) -> Figure:
    with new_plot("Average precision as boxes must fit more closely") as (figure, axes):
        axes.plot(IOU_THRESHOLDS, any_class.mean(axis=1), "k--", label="any class")
        mean = np.mean(list(curves.values()), axis=(0, 2))
        axes.plot(IOU_THRESHOLDS, mean, color="black", marker="o", markersize=4, label="mean of the classes")
        axes.set(xlabel="IoU needed", ylabel="average precision", ylim=(0, 1.02))
        axes.legend()
    return figure


def _confusion_plot(names: Sequence[str], counts: Array) -> Figure:
    """`counts` has one more row and column than `names`, for no box."""
    side = max(4.0, 1.5 + 0.4 * len(counts))
    with new_plot("What each true box was called", side + 1.5, side) as (figure, axes):
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        axes.set_xticks(range(len(counts)), [*names, "missed"], rotation=40, ha="right")
        axes.set_yticks(range(len(counts)), [*names, "no box"])
        axes.set(xlabel="offered as", ylabel="true class")
        for row, column in np.argwhere(counts):
            ink = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, f"{counts[row, column]:,}", ha="center", va="center", color=ink)
    return figure


def _marked_frame(image: Array, frame: ComparedFrame) -> Array:
    """The RGB picture at the page's width, with each box in the colour that the legend gives."""
    zoom = _PICTURE_WIDTH / max(image.shape[:2])
    size = np.maximum(np.round(np.array(image.shape[1::-1]) * zoom), 1).astype(int).tolist()
    picture = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    truth, offered = frame.truth, frame.offered
    found, placed = match_boxes(truth.xyxy, offered.xyxy)
    same = truth.names[found] == offered.names[placed]
    for boxes, ink in (
        (offered.xyxy[placed[same]], _RIGHT),
        (offered.xyxy[placed[~same]], _MISLABELLED),
        (np.delete(offered.xyxy, placed, axis=0), _SPURIOUS),
        (np.delete(truth.xyxy, found, axis=0), _MISSED),
    ):
        for left, top, right, bottom in np.round(boxes * zoom).astype(int).tolist():
            cv2.rectangle(picture, (left, top), (right, bottom), [255 * part for part in to_rgb(ink)], 2)
    return picture

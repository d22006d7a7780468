"""The result of `curate eval`, and its wording for the terminal and the page."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import msgspec
import numpy as np

from curate.analysis.evaluation import Evaluation
from curate.analysis.metrics import Edits, mean_average_precision
from curate.core.findings import Finding

WORST_FRAMES = 6


class ClassScore(msgspec.Struct):
    boxes: int
    """True boxes."""
    offered: int
    right: int
    ap50: float | None
    """None for a class without a true box; mAP leaves it out."""
    ap50_95: float | None


class Confusion(msgspec.Struct):
    classes: list[str]
    counts: list[list[int]]
    """A row for each true class, a column for each offered one. The last row and column stand for no box."""


class Shares(msgspec.Struct):
    """They add up to 1."""

    right: float
    missed: float
    false: float
    """Boxes on nothing, and boxes of the wrong class."""


class FrameEdits(msgspec.Struct):
    frame: str
    mislabelled: int
    missed: int
    spurious: int


class EvalResult(msgspec.Struct):
    dataset: str
    model: str
    """The ids of the models scored; empty for another tool's files."""
    split: str | None
    frames: int
    true_boxes: int
    map50: float
    map50_95: float
    ap50_any_class: float
    """AP50 with all classes as one: how well boxes are placed, whatever they are called."""
    edits_per_box: float
    """(mislabelled + missed + spurious) / true boxes. Labelling from nothing is 1."""
    right: int
    mislabelled: int
    missed: int
    spurious: int
    recall: float
    """Like precision and f1, it ignores classes."""
    precision: float
    f1: float
    shares: Shares
    classes: dict[str, ClassScore]
    confusion: Confusion
    prelabelled_share: float
    """The share of the true boxes that began as a model's pre-labels. Those flatter a model."""
    worst_frames: list[FrameEdits]
    trained_on: int
    """Labelled frames that were left out because the model learned from them."""
    without_prediction: int
    """Labelled frames that have no prediction file: all missed in a split, and left out otherwise."""
    unusable_boxes: dict[str, int]
    """True boxes that were left out, by reason."""
    html: str | None
    skipped: list[Finding]

    @property
    def heading(self) -> str:
        return (
            f"{self.model or 'Predictions'} against {self.true_boxes:,} true boxes in {self.frames:,} frames"
        )

    def figures(self) -> list[tuple[str, str, str]]:
        """The headline figures as text: name, value and meaning."""
        work = Edits(self.right, self.mislabelled, self.missed, self.spurious)
        return [
            ("edits a box", f"{self.edits_per_box:.2f}", f"{work}; labelling from nothing is 1.00"),
            ("mAP50", f"{self.map50:.3f}", f"{self.ap50_any_class:.3f} with classes ignored"),
            ("mAP50-95", f"{self.map50_95:.3f}", ""),
            (
                "F1 of the boxes",
                f"{self.f1:.3f}",
                f"recall {self.recall:.3f}, precision {self.precision:.3f}",
            ),
            ("right", f"{self.shares.right:.1%}", ""),
            ("missed", f"{self.shares.missed:.1%}", ""),
            ("false", f"{self.shares.false:.1%}", "on nothing, or of the wrong class"),
        ]

    def class_table(self) -> tuple[list[str], list[Sequence[object]]]:
        """Headers and rows."""

        def figure(value: float | None) -> str | None:
            return None if value is None else f"{value:.3f}"

        rows: list[Sequence[object]] = [
            (name, score.boxes, score.offered, score.right, figure(score.ap50), figure(score.ap50_95))
            for name, score in self.classes.items()
        ]
        return ["class", "true", "offered", "right", "AP50", "AP50-95"], rows

    @property
    def notes(self) -> list[str]:
        """What a reader must know to trust the figures."""
        notes = [f"{self.prelabelled_share:.0%} of the true boxes began as a model's pre-labels."]
        if self.prelabelled_share:
            notes[0] += " Boxes accepted as they were offered flatter a model."
        if self.trained_on:
            notes.append(f"Frames left out because the model was trained on them: {self.trained_on:,}.")
        if self.without_prediction:
            fate = "left out" if self.split is None else "counted as missed"
            notes.append(f"Labelled frames without a prediction, {fate}: {self.without_prediction:,}.")
        return notes + [f"True boxes left out ({why}): {n:,}." for why, n in self.unusable_boxes.items()]


def summarise(evaluation: Evaluation, class_order: Sequence[str], **context: Any) -> EvalResult:
    """`context` gives the fields that say what was scored."""
    edits, confusion = evaluation.total, evaluation.confusion
    used = {name for pair in confusion for name in pair if name is not None}
    names = [name for name in class_order if name in used] + sorted(used - set(class_order))
    counts = np.array([[confusion[true, guess] for guess in (*names, None)] for true in (*names, None)])
    classes = {}
    for index, name in enumerate(names):
        curve = evaluation.curves.get(name)
        averages = (None, None) if curve is None else mean_average_precision([curve])
        totals = counts[index].sum(), counts[:, index].sum(), counts[index, index]
        classes[name] = ClassScore(int(totals[0]), int(totals[1]), int(totals[2]), *averages)
    map50, map50_95 = mean_average_precision(list(evaluation.curves.values()))
    outcomes = edits.right + edits.total
    return EvalResult(
        frames=len(evaluation.frames),
        true_boxes=edits.true_boxes,
        map50=map50,
        map50_95=map50_95,
        ap50_any_class=mean_average_precision([evaluation.curve_any_class])[0],
        edits_per_box=edits.per_box,
        **asdict(edits),
        recall=edits.recall,
        precision=edits.precision,
        f1=edits.f1,
        shares=Shares(
            edits.right / outcomes, edits.missed / outcomes, (edits.mislabelled + edits.spurious) / outcomes
        ),
        classes=classes,
        confusion=Confusion(names, counts.tolist()),
        worst_frames=[
            FrameEdits(frame.id, needed.mislabelled, needed.missed, needed.spurious)
            for frame, needed in evaluation.worst(WORST_FRAMES)
        ],
        **context,
    )

"""One model's predictions against the truth, over many frames."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from curate.analysis.metrics import Edits, ScoredFrame, confidence, count_edits, match_boxes, precision_curves
from curate.core.boxes import Boxes
from curate.core.geometry import Array


class ComparedFrame(NamedTuple):
    id: str
    truth: Boxes
    offered: Boxes
    candidates: Boxes


@dataclass(frozen=True)
class Evaluation:
    frames: list[ComparedFrame]
    edits: list[Edits]
    """For each frame. Only offered boxes count."""
    confusion: Counter[tuple[str | None, str | None]]
    """Boxes by true and offered class. None stands for no box."""
    curves: dict[str, Array]
    """`precision_curves` by class. Candidates count too."""
    curve_any_class: Array
    """The same with all classes as one."""

    @property
    def total(self) -> Edits:
        return sum(self.edits, Edits())

    def worst(self, count: int) -> list[tuple[ComparedFrame, Edits]]:
        """The frames that need most edits."""
        needing = [pair for pair in zip(self.frames, self.edits, strict=True) if pair[1].total]
        return sorted(needing, key=lambda pair: -pair[1].total)[:count]


def evaluate(frames: Iterable[ComparedFrame]) -> Evaluation:
    """At least one of the frames must have a true box."""
    seen, edits, scored = [], [], []
    confusion: Counter[tuple[str | None, str | None]] = Counter()
    for frame in frames:
        truth, offered = frame.truth, frame.offered
        seen.append(frame)
        edits.append(count_edits(truth.xyxy, truth.names, offered.xyxy, offered.names))
        confusion.update(_class_pairs(truth, offered))
        guesses = Boxes.concatenate([offered, frame.candidates])
        scored.append(ScoredFrame(truth.xyxy, truth.names, guesses.xyxy, guesses.names, confidence(guesses)))
    nameless = (
        replace(s, truth_labels=[""] * np.size(s.truth_labels), guess_labels=[""] * np.size(s.scores))
        for s in scored
    )
    return Evaluation(seen, edits, confusion, precision_curves(scored), precision_curves(nameless)[""])


def _class_pairs(truth: Boxes, offered: Boxes) -> Sequence[tuple[str | None, str | None]]:
    found, placed = match_boxes(truth.xyxy, offered.xyxy)
    return [
        *zip(truth.names[found], offered.names[placed], strict=True),
        *((name, None) for name in np.delete(truth.names, found)),
        *((None, name) for name in np.delete(offered.names, placed)),
    ]

"""`curate audit`: rank the likely mistakes in a dataset's annotations."""

from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from curate.analysis.mistakes import find_mistakes
from curate.core.findings import Finding
from curate.core.geometry import pairwise_iou
from curate.core.progress import Progress, silent
from curate.dataset.folder import Dataset
from curate.dataset.suspects import Suspect, read_suspects, write_suspects
from curate.models.budget import READING_SHARE, check_budget, plan_budget
from curate.workflows.labelled_frames import LabelledFrames, read_labelled_frames

if TYPE_CHECKING:
    from curate.models.out_of_fold import Opinion

_CHECKPOINTS = ".curate/cache/audit"


class AuditResult(msgspec.Struct):
    frames: int
    boxes: int
    suspects: list[Suspect]
    """Likeliest first."""
    boxes_left_out: dict[str, int]
    skipped: list[Finding]


def audit(
    dataset: str | Path,
    *,
    split: str | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    progress: Progress = silent,
) -> AuditResult:
    """Find likely wrong classes, missing boxes and loose boxes in all labelled frames, or those of `split`.

    Each frame is judged by models trained on other frames; `minutes` and `steps` limit that training as
    they do in `train`. The suspects are stored for `review`. No annotation changes, and no model is kept.
    """
    check_budget(minutes, steps)
    folder = Dataset(dataset)
    labelled = read_labelled_frames(folder, folder.labelled_ids(split), progress)
    with folder.lock("audit"):
        earlier = read_suspects(folder.root) if split else []
        outcomes = ask_models(folder, labelled, minutes, steps, progress)
        opinions = {id: outcome for id, outcome in outcomes.items() if not isinstance(outcome, Finding)}
        suspects = rank_suspects(folder, labelled, opinions)
        kept = [suspect for suspect in earlier if suspect.frame not in opinions]
        write_suspects(folder.root, sorted(suspects + kept, key=lambda suspect: -suspect.score))
    skipped = labelled.skipped + [outcome for outcome in outcomes.values() if isinstance(outcome, Finding)]
    boxes = sum(len(opinion.probabilities) for opinion in opinions.values())
    return AuditResult(len(opinions), boxes, suspects, labelled.left_out, skipped)


def ask_models(
    folder: Dataset, labelled: LabelledFrames, minutes: float | None, steps: int | None, progress: Progress
) -> "dict[str, Opinion | Finding]":
    """Out-of-fold predictions by frame id."""
    from curate.models.examples import prepare_backbones, read_examples

    table, pictures = labelled.table, labelled.pictures
    describer = prepare_backbones(table, progress)
    budget = plan_budget(len(table), len(table.boxes), minutes, steps)
    examples = read_examples(table, pictures, describer, budget.deadline(READING_SHARE), progress)

    from curate.models.out_of_fold import predict_out_of_fold

    return predict_out_of_fold(
        table, pictures, examples, describer, folder.root / _CHECKPOINTS, budget, progress
    )


def rank_suspects(folder: Dataset, labelled: LabelledFrames, opinions: "dict[str, Opinion]") -> list[Suspect]:
    """Likeliest first."""
    table, classes = labelled.table, labelled.table.boxes.class_codes()[0]
    suspects = []
    for index, id in enumerate(table.ids):
        if id not in opinions:
            continue
        boxes, written = table.boxes_of(index), np.nan_to_num(labelled.written.boxes_of(index).xyxy)
        file = str(folder.frames[id].annotation)
        for kind, score, row, xyxy, name in find_mistakes(
            boxes, opinions[id].probabilities, classes, opinions[id].found
        ):
            edges = proposed = tuple(np.maximum(np.rint(xyxy), 1).tolist())
            if row is not None:
                # The review finds a box by the numbers in its file, which may reach past the picture.
                edges = tuple(written[pairwise_iou(boxes.xyxy[[row]], written).argmax()].tolist())
                proposed = edges if kind == "wrong-class" else proposed
            given = None if row is None else boxes.names[row]
            suspects.append(Suspect(id, file, kind, round(score, 4), edges, given, proposed, name))
    return sorted(suspects, key=lambda suspect: -suspect.score)

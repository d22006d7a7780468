"""`curate prelabel`: a model's boxes for every frame that has no annotation."""

from collections import Counter
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from pathlib import Path

import msgspec
import numpy as np

from curate.core.errors import CurateError
from curate.core.findings import Finding
from curate.core.geometry import Array
from curate.core.images import read_image
from curate.core.progress import Progress, silent, track
from curate.core.tasks import open_pool, run_tasks
from curate.dataset import Dataset
from curate.dataset.review_order import read_thumbnails, write_review_order, write_thumbnails
from curate.models.cards import MODELS
from curate.models.choice import choose_model
from curate.models.ranking import THUMBNAIL_WH, expected_edits, rank_frames, thumbnail
from curate.workflows.predicting import classified, predict_frames, stored_prediction

_FRAMES_NAMED = 20
_THUMBNAIL_BYTES = 3 * THUMBNAIL_WH[0] * THUMBNAIL_WH[1]


class PrelabelResult(msgspec.Struct):
    dataset: str
    model: str
    frames: int
    """Frames pre-labelled in this run."""
    boxes: int
    """Boxes offered in those frames."""
    classes: dict[str, int]
    """Those boxes by name, commonest first."""
    unclassified: int
    """Those of them whose name is none of the dataset's classes."""
    replaced: int
    """Frames of this run that had another model's prediction."""
    kept: int
    """Frames that had this model's prediction already."""
    labelled: int
    """Frames that have an annotation, and were left alone."""
    review_next: list[str]
    """Ids of the frames most worth reviewing, best first."""
    skipped: list[Finding]


def prelabel(
    dataset: str | Path,
    *,
    model: str | Path | None = None,
    classes: str | Path | None = None,
    skip: Collection[str] | Callable[[str], bool] = (),
    cluster: str | None = None,
    progress: Progress = silent,
) -> PrelabelResult:
    """Write a prediction for each frame without an annotation, and rank the frames for review.

    `model` is `stock`, a trained model's id, a folder or a Hugging Face name; by default the dataset's
    model in use, else `stock`. Frames that have this model's prediction are not done again. `skip` gives
    the ids of frames to leave alone; as a function, it is asked again just before each write.
    """
    data = Dataset(dataset)
    leave_alone = skip if callable(skip) else set(skip).__contains__
    with data.lock("prelabel"):
        data.use_classes(classes)
        names = data.settings.classes or data.class_order(data.read_annotations(None, progress).boxes.names)
        choice = choose_model(model, data.root / MODELS, names)
        unlabelled = [id for id, frame in data.frames.items() if not frame.annotation]
        doubts: dict[str, float] = {}
        due, kept = [], 0
        for id in track(unlabelled, "Reading predictions", progress):
            stored = stored_prediction(data, id)
            if stored:
                doubts[id] = expected_edits(stored.boxes, stored.candidates)
            if leave_alone(id):
                continue
            if stored is None or stored.model != choice.id:
                due.append(id)
                continue
            kept += 1
            current = classified(data, stored, names)
            if (current.boxes.unclassified != stored.boxes.unclassified).any():
                data.write_prediction(id, current)

        thumbnails = read_thumbnails(data.root)
        counts: Counter[str] = Counter()
        frames = unclassified = replaced = 0
        skipped = []
        with closing(predict_frames(data, due, choice, progress, cluster)) as outcomes:
            for id, outcome in outcomes:
                if isinstance(outcome, Finding):
                    skipped.append(outcome)
                    continue
                # An accepted frame keeps the prediction that its reviewer saw.
                if leave_alone(id) or data.annotation_path(id).exists():
                    continue
                prediction = classified(data, outcome.prediction, names)
                data.write_prediction(id, prediction)
                frames += 1
                replaced += id in doubts
                counts.update(prediction.boxes.names)
                unclassified += int(prediction.boxes.unclassified.sum())
                doubts[id] = expected_edits(prediction.boxes, prediction.candidates)
                thumbnails[id] = outcome.thumbnail
        order = _rank(data, doubts, thumbnails, progress)
    return PrelabelResult(
        dataset=str(data.root),
        model=choice.id,
        frames=frames,
        boxes=counts.total(),
        classes=dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))),
        unclassified=unclassified,
        replaced=replaced,
        kept=kept,
        labelled=len(data.frames) - len(unlabelled),
        review_next=order[:_FRAMES_NAMED],
        skipped=sorted(skipped, key=lambda finding: finding.file),
    )


def _rank(data: Dataset, doubts: dict[str, float], known: dict[str, bytes], progress: Progress) -> list[str]:
    """Work out and store the review order of the frames in `doubts`."""
    waiting = sorted(doubts)
    labelled = [id for id in data.labelled_ids() if data.frames[id].image] if waiting else []
    thumbnails = {id: known[id] for id in waiting + labelled if len(known.get(id, b"")) == _THUMBNAIL_BYTES}

    def look_at(id: str) -> bytes:
        with suppress(CurateError):
            return thumbnail(read_image(data.image_path(id))).tobytes()
        return bytes(_THUMBNAIL_BYTES)

    missing = [id for id in waiting + labelled if id not in thumbnails]
    with open_pool() as pool:
        thumbnails.update(run_tasks(pool, look_at, track(missing, "Ranking frames", progress)))
    write_thumbnails(data.root, dict(sorted(thumbnails.items())))

    def stacked(ids: list[str]) -> Array:
        return np.frombuffer(b"".join(thumbnails[id] for id in ids), np.uint8).reshape(-1, _THUMBNAIL_BYTES)

    ranks = rank_frames(np.array([doubts[id] for id in waiting]), stacked(waiting), stacked(labelled))
    order = [waiting[index] for index in ranks]
    write_review_order(data.root, order)
    return order

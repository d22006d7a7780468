"""Running a model over a dataset's frames, here or on a cluster. `prelabel` and `eval` share it."""

from collections.abc import Collection, Generator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from curate.core.boxes import Boxes
from curate.core.errors import CurateError, NewerVersionError
from curate.core.findings import Finding
from curate.core.images import read_header, read_image
from curate.core.progress import Progress
from curate.core.tasks import open_pool, run_tasks
from curate.dataset import Dataset
from curate.formats.predictions import Prediction
from curate.models.choice import ModelChoice, load_detector
from curate.models.ranking import thumbnail
from curate.models.runtime import parallel_frames


class Predicted(NamedTuple):
    prediction: Prediction
    thumbnail: bytes


def predict_frames(
    dataset: Dataset, ids: Sequence[str], model: ModelChoice, progress: Progress, cluster: str | None = None
) -> Generator[tuple[str, Predicted | Finding]]:
    """Each frame's prediction as it is ready, or why its picture could not be read.

    Tasks only read, so one that a cluster runs twice does no harm.
    """
    if not ids:
        return
    frames = {dataset.image_path(id).absolute(): id for id in ids}
    with open_pool(cluster, workers=parallel_frames()) as pool:
        if cluster is None:
            load_detector(model, progress)
        else:
            pool.executor.submit(_check_shared, dataset.root.absolute()).result()
        step = "Finding boxes"
        progress(step, 0, len(ids))
        for done, (path, outcome) in enumerate(run_tasks(pool, partial(_predict, model), frames), 1):
            id = frames[path]
            if isinstance(outcome, CurateError):
                yield id, Finding.from_error("image-unreadable", outcome, dataset.frames[id].image)
            else:
                yield id, outcome
            progress(step, done, len(ids))


def _check_shared(root: Path) -> None:
    if not root.is_dir():
        remedy = "put the dataset in a folder that every worker has at the same path"
        raise CurateError("a worker of the cluster cannot see this folder", remedy, root)


def _predict(model: ModelChoice, picture: Path) -> Predicted | CurateError:
    try:
        image = read_image(picture)
    except CurateError as error:
        return error
    found = load_detector(model).detect(image)
    prediction = Prediction(model.id, (image.shape[1], image.shape[0]), found.boxes, found.candidates)
    return Predicted(prediction, thumbnail(image).tobytes())


def classified(dataset: Dataset, prediction: Prediction, classes: Collection[str]) -> Prediction:
    """The prediction with aliases applied, and names outside `classes` (if there are any) unclassified."""

    def marked(boxes: Boxes) -> Boxes:
        boxes = dataset.resolve_aliases(boxes)
        unknown = [bool(classes) and name not in classes for name in boxes.names]
        return replace(boxes, unclassified=np.array(unknown, bool))

    return replace(prediction, boxes=marked(prediction.boxes), candidates=marked(prediction.candidates))


def stored_prediction(dataset: Dataset, id: str) -> Prediction | None:
    """None if the frame's prediction is missing, damaged, or was made for a picture of another size."""
    try:
        stored = dataset.read_prediction(id)
        return stored if stored and stored.size_wh == read_header(dataset.image_path(id))[:2] else None
    except NewerVersionError:
        raise
    except CurateError:
        return None

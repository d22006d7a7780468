"""The stock detector: DETR, trained on COCO, looking for people."""

from typing import TYPE_CHECKING

import cv2
import numpy as np

from curate.core.boxes import Boxes
from curate.core.geometry import Array
from curate.core.progress import Progress, silent
from curate.models.detector import Detections
from curate.models.runtime import load_network
from curate.models.tiling import find_people
from curate.models.weights import fetch

if TYPE_CHECKING:
    import torch

REPOSITORY = "facebook/detr-resnet-50"
PERSON = "person"

_OFFER_SCORE = 0.45
# Eight bits cost the backbone nothing and the transformer much.
_KEEP_FLOAT = [".*(encoder|decoder|position_embedding|predictor|classifier).*"]


class StockDetector:
    """Boxes every person, with no labels to learn from."""

    def __init__(self, progress: Progress = silent) -> None:
        def build() -> "torch.nn.Module":
            folder = fetch(REPOSITORY, progress)
            progress("Preparing the stock detector, once", 0, 0)
            from curate.models.detr import PeopleDetr

            return PeopleDetr(folder)

        example = np.zeros((1, 128, 160, 3), np.uint8)
        self._network = load_network(
            "detr-people-int8-1", build, example, calibration=_calibration_images, keep_float=_KEEP_FLOAT
        )

    def detect(self, image: Array) -> Detections:
        xyxy, scores = find_people(image, self._look)
        return Detections.split(Boxes.of(xyxy, PERSON, score=scores), scores >= _OFFER_SCORE)

    def _look(self, image: Array) -> tuple[Array, Array]:
        (scores,), (boxes,) = self._network(image[None])
        return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2]).clip(
            0, 1
        ), scores


def _calibration_images() -> list[Array]:
    """scikit-learn's two photographs, near and far. The model then depends on no user's frames."""
    from sklearn.datasets import load_sample_images

    near = load_sample_images().images
    far = [cv2.resize(photo, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA) for photo in near]
    photos = [*near, *(np.tile(photo, (3, 3, 1)) for photo in far)]
    # In strips, because calibration holds every layer's output at once.
    return [strip[None].copy() for photo in photos for strip in np.array_split(photo, 3, axis=1)]

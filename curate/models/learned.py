"""The detector that `curate train` makes: a locator, and a classifier that names what it finds."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import safetensors.numpy

from curate.core.boxes import Boxes
from curate.core.errors import CurateError
from curate.core.files import read_bytes
from curate.core.geometry import Array
from curate.core.progress import Progress, silent
from curate.models.cards import DAMAGED_HELP, read_card
from curate.models.classifier import CLASSIFIER_BACKBONE, Classifier, CropDescriber
from curate.models.detector import Detections
from curate.models.locator import LOCATOR_BACKBONE, locate
from curate.models.runtime import Network, load_network

if TYPE_CHECKING:
    import torch

BACKBONES = (LOCATOR_BACKBONE, CLASSIFIER_BACKBONE)
WEIGHTS = "weights.safetensors"

_WEIGHTS_BYTES = 2**30
_LOCATOR_SAY = 0.3
_SURE = 0.85


@dataclass(frozen=True)
class LearnedDetector:
    """Threads may share one."""

    id: str
    classes: list[str]
    frame_pixels: int
    threshold: float
    locator: Network
    describer: CropDescriber | None
    classifier: Classifier | None
    """None for a single class."""

    @classmethod
    def load(cls, folder: Path, progress: Progress = silent) -> Self:
        """The model in a folder that `curate train` wrote. Raises CurateError if it is damaged."""
        card = read_card(folder)
        data = read_bytes(folder / WEIGHTS, _WEIGHTS_BYTES)
        if hashlib.sha256(data).hexdigest() != card.weights_sha256:
            raise CurateError(
                "these are not the weights that the card describes", DAMAGED_HELP, folder / WEIGHTS
            )
        arrays = safetensors.numpy.load(data)
        head = [arrays.pop(f"classifier.{name}", None) for name in Classifier._fields]
        classifier = None if head[0] is None or head[1] is None else Classifier(head[0], head[1])

        def build() -> "torch.nn.Module":
            progress("Preparing the locator, once", 0, 0)
            import torch

            from curate.models.locator_network import Locator

            try:
                module = Locator(card.anchors, len(card.classes))
                module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
            except RuntimeError:
                raise CurateError(
                    "the card's classes or anchors were changed", DAMAGED_HELP, folder
                ) from None
            return module

        key, example = f"locator-{card.weights_sha256[:16]}", np.zeros((1, 64, 96, 3), np.uint8)
        locator = load_network(key, build, example, folder=folder / "converted")
        describer = CropDescriber(progress) if classifier else None
        return cls(
            card.id, list(card.classes), card.frame_pixels, card.threshold, locator, describer, classifier
        )

    def detect(self, image: Array) -> Detections:
        xyxy, scores, probabilities = locate(self.locator, image, self.frame_pixels)
        offered = scores >= self.threshold
        if self.describer and self.classifier:
            # Crops cost far more than the locator does, so they go only where they may change a label.
            unsure = offered & (probabilities.max(axis=1) < _SURE)
            from_crops = self.classifier.probabilities(self.describer.describe(image, xyxy[unsure]))
            probabilities[unsure] = blend(probabilities[unsure], from_crops)
        names = np.array(self.classes, object)[probabilities.argmax(axis=1)]
        return Detections.split(
            Boxes.of(xyxy, names, score=scores, class_score=probabilities.max(axis=1)), offered
        )


def blend(from_locator: Array, from_crops: Array) -> Array:
    """The two models' class probabilities as one: their weighted geometric mean."""
    product = from_locator**_LOCATOR_SAY * from_crops ** (1 - _LOCATOR_SAY)
    return np.asarray(product / product.sum(axis=-1, keepdims=True))


def encode_weights(locator: "torch.nn.Module", classifier: Classifier | None) -> bytes:
    """The bytes of a model's weights file."""
    arrays = {name: value.cpu().contiguous().numpy() for name, value in locator.state_dict().items()}
    if classifier:
        arrays |= {f"classifier.{name}": array for name, array in classifier._asdict().items()}
    return safetensors.numpy.save(arrays)

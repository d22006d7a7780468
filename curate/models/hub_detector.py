"""Any detection model that transformers can load, run in torch as its authors configured it."""

import threading
from collections.abc import Collection
from pathlib import Path

import numpy as np
import torch
from transformers import AutoImageProcessor

from curate.core.boxes import Boxes
from curate.core.errors import CurateError
from curate.core.geometry import Array, areas, clip
from curate.models.detector import Detections
from curate.models.detr import load_pretrained
from curate.models.runtime import device
from curate.models.stock import PERSON

_OFFER_SCORE = 0.5
_CANDIDATE_SCORE = 0.05


class HubDetector:
    """Keeps the boxes of people and of the dataset's `classes`; all boxes if the model knows none of them."""

    def __init__(self, folder: Path, classes: Collection[str]) -> None:
        self._model = load_pretrained(folder).to(device())
        try:
            self._processor = AutoImageProcessor.from_pretrained(
                folder, local_files_only=True, trust_remote_code=False
            )
        except (OSError, ValueError):
            remedy = "save the model's image processor into the same folder"
            raise CurateError("it has no usable preprocessor_config.json", remedy, folder) from None
        self._names = kept_names(self._model.config.id2label, classes)
        self._lock = threading.Lock()  # torch spreads one frame over all cores by itself

    def detect(self, image: Array) -> Detections:
        height, width = image.shape[:2]
        with self._lock, torch.inference_mode():
            inputs = self._processor(images=image, input_data_format="channels_last", return_tensors="pt")
            (found,) = self._processor.post_process_object_detection(
                self._model(**inputs.to(device())), threshold=_CANDIDATE_SCORE, target_sizes=[(height, width)]
            )
        xyxy = clip(found["boxes"].float().cpu().numpy(), (width, height))
        names = np.array([self._names.get(label, "") for label in found["labels"].tolist()], object)
        boxes = Boxes.of(xyxy, names, score=found["scores"].float().cpu().numpy())
        boxes = boxes[(names != "") & (areas(xyxy) > 0)]
        return Detections.split(boxes, boxes.score >= _OFFER_SCORE)


def kept_names(labels: dict[int, str], classes: Collection[str]) -> dict[int, str]:
    """The class name for each of the model's labels that is worth a box. Case is ignored."""
    wanted = {name.casefold(): name for name in (PERSON, *classes)}
    return {
        index: wanted[name.casefold()] for index, name in labels.items() if name.casefold() in wanted
    } or labels

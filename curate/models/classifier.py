"""Naming a box from its crop: frozen DINOv2 features, and a linear model that learns in seconds."""

import warnings
from typing import TYPE_CHECKING, NamedTuple, Self

import cv2
import numpy as np
from scipy.special import softmax

from curate.core.geometry import Array, centres, sizes
from curate.core.progress import Progress, silent
from curate.models.runtime import load_network
from curate.models.weights import fetch

if TYPE_CHECKING:
    import torch

CLASSIFIER_BACKBONE = "facebook/dinov2-small"
FEATURES = 4 * 9 * 384

_CROP_SIDE = 98
_CONTEXT = 1.05
_BATCH = 32
_INVERSE_PENALTY = 50
_UNSEEN_LOGIT = -30


def crop(image: Array, xyxy: Array) -> Array:
    """One box and a margin, stretched to a square so that a head is in the same place in every crop."""
    width, height = np.maximum(np.rint(sizes(xyxy) * _CONTEXT), 1).astype(int).tolist()
    patch = cv2.getRectSubPix(image, (width, height), (centres(xyxy) - 0.5).tolist())
    interpolation = cv2.INTER_AREA if width > _CROP_SIDE else cv2.INTER_CUBIC
    return cv2.resize(patch, (_CROP_SIDE, _CROP_SIDE), interpolation=interpolation)


class CropDescriber:
    """Features of boxes' crops. They depend on no training, and threads may share one describer."""

    def __init__(self, progress: Progress = silent) -> None:
        def build() -> "torch.nn.Module":
            folder = fetch(CLASSIFIER_BACKBONE, progress)
            progress("Preparing the classifier's backbone, once", 0, 0)
            from curate.models.classifier_network import CropNetwork

            return CropNetwork(folder, _CROP_SIDE)

        example = np.zeros((2, _CROP_SIDE, _CROP_SIDE, 3), np.uint8)
        self._network = load_network(f"dinov2-crops-{_CROP_SIDE}-1", build, example)

    def describe(self, image: Array, xyxy: Array) -> Array:
        """(N, FEATURES) float32 for N boxes in an (H, W, 3) uint8 RGB image."""
        features = np.empty((len(xyxy), FEATURES), np.float32)
        for start in range(0, len(xyxy), _BATCH):
            rows = slice(start, start + _BATCH)
            (features[rows],) = self._network(np.stack([crop(image, box) for box in xyxy[rows]]))
        return features


class Classifier(NamedTuple):
    """Logistic regression on crop features."""

    weights: Array
    """(FEATURES, C)"""
    bias: Array
    """(C,)"""

    @classmethod
    def fit(cls, features: Array, codes: Array, classes: int) -> Self:
        """Learn from N crops and their class indices. A class without a crop is never predicted."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        weights = np.zeros((features.shape[1], classes), np.float32)
        bias = np.full(classes, _UNSEEN_LOGIT, np.float32)
        seen = np.unique(codes)
        bias[seen] = 0
        if len(seen) > 1:
            mean, scale = features.mean(axis=0), (features.std(axis=0) + 1e-3) * features.shape[1] ** 0.5
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                fitted = LogisticRegression(C=_INVERSE_PENALTY).fit((features - mean) / scale, codes)
            columns = seen[-len(fitted.coef_) :]  # two classes share one row, which is the second's
            weights[:, columns] = (fitted.coef_ / scale).T
            bias[columns] = fitted.intercept_ - mean @ weights[:, columns]
        return cls(weights, bias)

    def probabilities(self, features: Array) -> Array:
        """Shape (N, C)."""
        # einsum stays off BLAS, whose idle threads would spin on the cores that the networks need.
        return np.asarray(softmax(np.einsum("nd,dc->nc", features, self.weights) + self.bias, axis=1))

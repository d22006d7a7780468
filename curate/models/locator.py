"""Running the locator: a frame is scaled, its boxes are decoded, and overlapping ones are merged."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit, softmax

from curate.analysis.metrics import match_boxes
from curate.core.geometry import Array, clip, nms, pairwise_iou, sizes
from curate.models.runtime import Network

LOCATOR_BACKBONE = "timm/mobilenetv3_large_100.ra_in1k"
GREY = (124, 116, 104)
"""What lies beyond a frame's edge, in training as in use."""

_BOX_SIDE = 44
_MOST_ENLARGEMENT = 2
_FRAME_PIXELS = (320 * 320, 2_500_000)
_MOST_MIRRORED_PIXELS = 1_200_000  # above this, a second look would take a lesson past five minutes
_LEAST_SCORE = 0.1
_MOST_ANCHORS = 10_000
_SAME_OBJECT_IOU = 0.4
_VOTING_IOU = 0.6


class Located(NamedTuple):
    """N boxes, best first."""

    xyxy: Array
    scores: Array
    class_probabilities: Array
    """(N, C) the locator's own opinion, which is rougher than the classifier's."""


def working_pixels(box_sizes_wh: Array, image_sizes_wh: Array) -> int:
    """The frame area at which the median of N boxes has the size that the locator learns best."""
    image_pixels = image_sizes_wh.prod(axis=1)
    wanted = _BOX_SIDE**2 / np.median(box_sizes_wh.prod(axis=1) / image_pixels)
    return int(np.clip(min(wanted, _MOST_ENLARGEMENT**2 * np.median(image_pixels)), *_FRAME_PIXELS))


def scale_to(image: Array, pixels: float) -> tuple[Array, Array]:
    """The image at about this area, and the (4,) factors that take its boxes there."""
    height, width = image.shape[:2]
    zoom = math.sqrt(pixels / (width * height))
    size = max(round(width * zoom), 1), max(round(height * zoom), 1)
    scaled = cv2.resize(image, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
    return scaled, np.tile(np.divide(size, (width, height)), 2)


def locate(network: Network, image: Array, frame_pixels: int) -> Located:
    """The boxes in an (H, W, 3) uint8 RGB image, in its pixels: with a mirrored look if it is small."""
    xyxy, scores, probabilities = first = locate_once(network, image, frame_pixels)
    if frame_pixels > _MOST_MIRRORED_PIXELS:
        return first
    other = locate_once(network, cv2.flip(image, 1), frame_pixels)
    mirrored = other.xyxy[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [image.shape[1], 0] * 2
    rows, partners = match_boxes(xyxy, mirrored, _SAME_OBJECT_IOU)
    xyxy[rows] = (xyxy[rows] + mirrored[partners]) / 2
    probabilities[rows] = (probabilities[rows] + other.class_probabilities[partners]) / 2
    second = np.full_like(scores, _LEAST_SCORE)
    second[rows] = other.scores[partners]
    scores = (scores + second) / 2
    order = np.argsort(-scores, kind="stable")
    return Located(xyxy[order], scores[order], probabilities[order])


def locate_once(network: Network, image: Array, frame_pixels: int) -> Located:
    scaled, factors = scale_to(image, frame_pixels)
    bottom, right = (-side % 32 for side in scaled.shape[:2])
    padded = cv2.copyMakeBorder(scaled, 0, bottom, 0, right, cv2.BORDER_CONSTANT, value=GREY)
    (xyxy,), (logits,), (class_logits,), _ = network(padded[None])
    scores = expit(logits)
    rows = np.flatnonzero(scores >= _LEAST_SCORE)
    rows = rows[np.argsort(-scores[rows], kind="stable")[:_MOST_ANCHORS]]
    xyxy, scores = xyxy[rows], scores[rows]
    best = nms(xyxy, scores, _SAME_OBJECT_IOU)
    # Several anchors find each object, and their weighted mean is a little better than the best one.
    votes = (pairwise_iou(xyxy[best], xyxy) > _VOTING_IOU) * scores**2
    votes /= votes.sum(axis=1, keepdims=True)
    merged = clip(votes @ xyxy / factors, image.shape[1::-1])
    inside = (sizes(merged) >= 2).all(axis=1)
    probabilities = softmax(votes @ class_logits[rows], axis=1)
    return Located(merged[inside], scores[best][inside], probabilities[inside])

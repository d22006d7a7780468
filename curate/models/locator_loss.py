"""Which anchors answer for which box, and what their mistakes cost."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from curate.core.geometry import Array, areas, centres, clip, iou, pairwise_iou
from curate.models.augmentation import View
from curate.models.locator_network import Outputs

_ANCHORS_A_BOX = 8
_WHOLE_ENOUGH = 0.6
_NEAR_IOU = 0.3


def match_anchors(xyxy: Array, anchors_xyxy: Array) -> tuple[Array, Array]:
    """Pairs of anchor and box indices. Each box takes the anchors of highest IoU less a distance penalty."""
    boxes = xyxy[:, None]
    hull = np.maximum(boxes[..., 2:], anchors_xyxy[:, 2:]) - np.minimum(boxes[..., :2], anchors_xyxy[:, :2])
    apart = centres(boxes) - centres(anchors_xyxy)
    fit = pairwise_iou(xyxy, anchors_xyxy) - (apart**2).sum(axis=-1) / (hull**2).sum(axis=-1)
    best = np.argpartition(-fit, _ANCHORS_A_BOX, axis=1)[:, :_ANCHORS_A_BOX]
    claims = np.full_like(fit, -np.inf)
    np.put_along_axis(claims, best, np.take_along_axis(fit, best, axis=1), axis=1)
    anchors = np.unique(best)
    return anchors, claims[:, anchors].argmax(axis=0)


def locator_loss(outputs: Outputs, windows: Sequence[View]) -> Tensor:
    """Quality focal loss on the box score, GIoU loss on the edges, and cross-entropy on the class."""
    anchors_xyxy, guessed = (tensor.detach().cpu().numpy() for tensor in (outputs.anchors_xyxy, outputs.xyxy))
    quality, counted = np.zeros(guessed.shape[:2], np.float32), np.ones(guessed.shape[:2], np.float32)
    rows, true_xyxy, codes = [], [], []
    for index, window in enumerate(windows):
        xyxy = window.xyxy.astype(np.float32)
        whole = areas(clip(xyxy, window.image.shape[1::-1])) > _WHOLE_ENOUGH * areas(xyxy)
        # A box that the window cuts is neither an object nor background.
        counted[index, (pairwise_iou(xyxy[~whole], anchors_xyxy) > _NEAR_IOU).any(axis=0)] = 0
        if whole.any():
            anchors, boxes = match_anchors(xyxy[whole], anchors_xyxy)
            rows.append(index * len(anchors_xyxy) + anchors)
            true_xyxy.append(xyxy[whole][boxes])
            codes.append(window.codes[whole][boxes])
            quality[index, anchors] = np.maximum(iou(guessed[index, anchors], true_xyxy[-1]), 0.1)
            counted[index, anchors] = 1

    def tensor(array: Array) -> Tensor:
        return torch.from_numpy(array).to(outputs.xyxy.device)

    logits, target = outputs.box_logits, tensor(quality)
    errors = functional.binary_cross_entropy_with_logits(logits, target, tensor(counted), reduction="none")
    loss = (errors * (logits.sigmoid() - target).square()).sum() / max(sum(map(len, rows)), _ANCHORS_A_BOX)
    if not rows:
        return loss
    matched = tensor(np.concatenate(rows))
    edges = generalized_box_iou_loss(
        outputs.xyxy.flatten(0, 1)[matched], tensor(np.vstack(true_xyxy)), "mean"
    )
    classes = functional.cross_entropy(
        outputs.class_logits.flatten(0, 1)[matched], tensor(np.concatenate(codes)).long(), label_smoothing=0.1
    )
    total: Tensor = loss + 2 * edges + 0.3 * classes
    return total

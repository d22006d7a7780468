"""The locator in torch: a pretrained trunk, deep features upsampled into shallow ones, three outputs."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import timm
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

STRIDES = (8, 16, 32)
_WIDTH = 64
_MEAN, _SPREAD = (124.0, 116.0, 104.0), 58.0


class Outputs(NamedTuple):
    """One row for each of the A anchors at every cell of every scale."""

    xyxy: Tensor
    """(B, A, 4)"""
    box_logits: Tensor
    """(B, A) the sigmoid estimates the IoU with a true box."""
    class_logits: Tensor
    """(B, A, C)"""
    anchors_xyxy: Tensor
    """(A, 4)"""


def _block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.1, inplace=True))


class Locator(nn.Module):
    """Takes (B, H, W, 3) uint8 RGB whose sides are multiples of 32."""

    mean: Tensor
    anchors_wh: Tensor

    def __init__(
        self, anchors_wh: Sequence[Sequence[int]], classes: int, pretrained: Path | None = None
    ) -> None:
        """`anchors_wh` holds three or more sizes, smallest first. `pretrained` is the trunk's folder."""
        super().__init__()
        source = timm.create_model("mobilenetv3_large_100")
        if pretrained:
            source.load_state_dict(load_file(pretrained / "model.safetensors"))
        # The last stages hold most of the weights and describe whole scenes, so the trunk ends at stride 16.
        stem = nn.Sequential(source.conv_stem, source.bn1, source.blocks[:2])
        self.trunk = nn.ModuleList([stem, source.blocks[2], source.blocks[3:5]])
        self.register_buffer("mean", torch.tensor(_MEAN)[:, None, None], persistent=False)
        self.register_buffer("anchors_wh", torch.tensor(anchors_wh, dtype=torch.float32), persistent=False)
        self.counts = [len(part) for part in self.anchors_wh.tensor_split(len(STRIDES))]
        self.columns = 5 + classes
        self.lateral_8, self.lateral_16 = _block(40, _WIDTH, 1), _block(112, _WIDTH, 1)
        self.scale_32 = nn.Sequential(_block(_WIDTH, _WIDTH, stride=2), _block(_WIDTH, _WIDTH))
        self.scale_16 = _block(_WIDTH, _WIDTH)
        self.scale_8 = nn.Sequential(_block(_WIDTH, _WIDTH), _block(_WIDTH, _WIDTH))
        self.heads = nn.ModuleList(self._head(count) for count in self.counts)

    def _head(self, anchors: int) -> nn.Conv2d:
        head = nn.Conv2d(_WIDTH, anchors * self.columns, 1)
        head.weight.data *= 0.1
        bias = torch.zeros(anchors, self.columns)
        bias[:, 4] = -4.5  # nearly every anchor is background
        head.bias = nn.Parameter(bias.flatten())
        return head

    def forward(self, images: Tensor) -> Outputs:
        pixels = (images.permute(0, 3, 1, 2).float() - self.mean) / _SPREAD
        shallow = self.trunk[1](self.trunk[0](pixels))
        deep = self.lateral_16(self.trunk[2](shallow))
        at_32 = self.scale_32(deep)
        at_16 = self.scale_16(deep + functional.interpolate(at_32, scale_factor=2.0))
        at_8 = self.scale_8(self.lateral_8(shallow) + functional.interpolate(at_16, scale_factor=2.0))
        rows, placed = [], []
        scales = zip(
            (at_8, at_16, at_32), self.heads, STRIDES, torch.split(self.anchors_wh, self.counts), strict=True
        )
        for features, head, stride, sizes in scales:
            rows.append(head(features).permute(0, 2, 3, 1).reshape(images.shape[0], -1, self.columns))
            placed.append(_place(sizes, features, stride))
        raw, anchors = torch.cat(rows, 1), torch.cat(placed)
        centres = anchors[:, :2] + (raw[..., :2].sigmoid() * 2 - 1) * anchors[:, 2:]
        sides = anchors[:, 2:] * raw[..., 2:4].clamp(-3, 3).exp()
        return Outputs(
            _edges(centres, sides), raw[..., 4], raw[..., 5:], _edges(anchors[:, :2], anchors[:, 2:])
        )


def _place(sizes_wh: Tensor, features: Tensor, stride: int) -> Tensor:
    """Centre and size of each anchor at each cell of `features`. Shape (H * W * K, 4)."""
    y, x = (torch.arange(features.shape[axis], device=features.device).float() for axis in (2, 3))
    zero = y[:, None, None] * 0 + x[:, None] * 0 + sizes_wh[:, 0] * 0  # broadcasting survives tracing
    columns = ((x[:, None] + 0.5) * stride, (y[:, None, None] + 0.5) * stride, sizes_wh[:, 0], sizes_wh[:, 1])
    return torch.stack([zero + column for column in columns], -1).reshape(-1, 4)


def _edges(centres: Tensor, sides: Tensor) -> Tensor:
    return torch.cat([centres - sides / 2, centres + sides / 2], -1)

"""The classifier's frozen part in torch: what DINOv2 sees in each ninth of a crop."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import Dinov2Model
from transformers.utils import logging

_LAYERS = (6, 8, 10, 12)
_GRID = 3


class CropNetwork(nn.Module):
    """Takes (N, side, side, 3) uint8 RGB crops to (N, D) features.

    A pose shows in where things are, which the class token hides. So the patch tokens of several
    layers are pooled on a coarse grid.
    """

    mean: Tensor
    spread: Tensor
    class_token: Tensor
    positions: Tensor
    pooling: Tensor

    def __init__(self, pretrained: Path, side: int) -> None:
        super().__init__()
        logging.disable_progress_bar()
        source = Dinov2Model.from_pretrained(pretrained, use_safetensors=True).requires_grad_(False)
        embeddings, patches = source.embeddings, side // source.config.patch_size
        self.patches, self.layers = embeddings.patch_embeddings.projection, source.encoder.layer
        tokens = torch.empty(1, 1 + patches**2, source.config.hidden_size)
        positions = embeddings.interpolate_pos_encoding(tokens, side, side)
        pooling = functional.adaptive_avg_pool2d(torch.eye(patches**2).reshape(-1, patches, patches), _GRID)
        self.register_buffer("mean", 255 * torch.tensor([0.485, 0.456, 0.406]))
        self.register_buffer("spread", 255 * torch.tensor([0.229, 0.224, 0.225]))
        self.register_buffer("class_token", embeddings.cls_token + positions[:, :1])
        self.register_buffer("positions", positions[:, 1:].contiguous())
        self.register_buffer("pooling", pooling.flatten(1).T.contiguous())

    def forward(self, crops: Tensor) -> Tensor:
        pixels = ((crops.float() - self.mean) / self.spread).permute(0, 3, 1, 2)
        patches = self.patches(pixels).flatten(2).transpose(1, 2) + self.positions
        tokens = torch.cat([self.class_token.expand(crops.shape[0], -1, -1), patches], 1)
        pooled = []
        for depth, layer in enumerate(self.layers, 1):
            tokens = layer(tokens)
            if depth in _LAYERS:
                pooled.append(self.pooling @ functional.layer_norm(tokens[:, 1:], self.positions.shape[2:]))
        return torch.cat(pooled, 1).flatten(1)

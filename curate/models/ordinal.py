"""Learning ordered levels: an embedding in which levels that are far apart lie far apart."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from curate.core.geometry import Array
from curate.models.clip_features import FLOW_FEATURES

SIGMA, GAMMA, LAMBDA, BETA = 2.0, 0.8, 0.15, 0.5
_SMOOTHING = 0.15
_EMBEDDING = 128
_COMPONENTS = 128
_BATCH = 32
_STEPS = (300, 3000)
_EPOCHS = 40
_DROPOUT = 0.2
_FLOW_SHARE = 0.2  # of the variance; by their number the flow's features would have a thousandth

Loss = Callable[[Tensor, Tensor, Tensor], Tensor]
"""Of a batch's embeddings, logits and levels."""


def cross_entropy(embeddings: Tensor, logits: Tensor, levels: Tensor) -> Tensor:
    return functional.cross_entropy(logits, levels, label_smoothing=_SMOOTHING)


def quadruplet_loss(embeddings: Tensor, levels: Tensor) -> Tensor:
    """For each level, pull its farthest pair together and push away the nearest other-level clip of each.

    A distance shrinks with the difference in level, so that far levels must be farther to meet the margin.
    """
    apart = (levels[:, None] - levels).square()
    distance = ((embeddings[:, None] - embeddings).square().sum(2) + 1e-9).sqrt() * torch.exp(-apart / SIGMA)
    pushes = functional.relu(GAMMA - distance.masked_fill(apart == 0, torch.inf).amin(1))
    losses = [embeddings.new_zeros(())]
    for level in levels.unique():  # type: ignore[no-untyped-call]
        rows = torch.where(levels == level)[0]
        if len(rows) > 1:
            i, j = (rows[k] for k in divmod(int(distance[rows][:, rows].argmax()), len(rows)))
            losses.append(distance[i, j].square() + LAMBDA * (pushes[i] + pushes[j]))
    return torch.stack(losses).sum() / max(len(losses) - 1, 1)


def ordinal_loss(embeddings: Tensor, logits: Tensor, levels: Tensor) -> Tensor:
    return quadruplet_loss(embeddings, levels) + BETA * cross_entropy(embeddings, logits, levels)


class LevelModel(NamedTuple):
    mean: Tensor
    projection: Tensor
    embed: nn.Module
    judge: nn.Module

    @torch.no_grad()
    def probabilities(self, features: Array) -> Array:
        """Shape (N, levels)."""
        reduced = (torch.tensor(features, dtype=torch.float32) - self.mean) @ self.projection
        return np.asarray(self.judge(self.embed(reduced)).softmax(1).numpy())


class _OnSphere(nn.Module):
    def forward(self, embeddings: Tensor) -> Tensor:
        return functional.normalize(embeddings, dim=1)


def train_levels(
    features: Array, levels: Array, count: int, seed: int, loss: Loss = ordinal_loss
) -> LevelModel:
    """Learn from (N, D) clip features and their (N,) levels, of `count` possible ones."""
    inputs, targets = torch.tensor(features, dtype=torch.float32), torch.tensor(levels)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        mean, scale = inputs.mean(0), 1 / (inputs.std(0, correction=0) + 1e-3)
        scale[:-FLOW_FEATURES] *= ((1 - _FLOW_SHARE) / (len(scale) - FLOW_FEATURES)) ** 0.5
        scale[-FLOW_FEATURES:] *= (_FLOW_SHARE / FLOW_FEATURES) ** 0.5
        axes = torch.svd_lowrank(inputs.sub_(mean).mul_(scale), min(_COMPONENTS, *inputs.shape))[2]
        inputs = inputs @ axes
        embed = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(axes.shape[1], _EMBEDDING), _OnSphere())
        judge = nn.Linear(_EMBEDDING, count)
        optimiser = torch.optim.AdamW([*embed.parameters(), *judge.parameters()], 1e-2, weight_decay=0.1)
        steps = int(np.clip(_EPOCHS * len(inputs) // _BATCH, *_STEPS))
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
        for _ in range(steps):
            rows = torch.randperm(len(inputs))[:_BATCH]
            embeddings = embed(inputs[rows])
            optimiser.zero_grad()
            loss(embeddings, judge(embeddings), targets[rows]).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            schedule.step()
    return LevelModel(mean, scale[:, None] * axes, embed.eval(), judge)

"""Learning where segments start and end, from three pooled parts of each proposal.

Both networks see one class at a time and are the same for every class, so a few reviewed segments of the
common classes also serve the rare ones.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from curate.analysis.seat_scores import SeatScores
from curate.analysis.watershed import Guesses, Stream
from curate.core.geometry import Array
from curate.core.segments import pairwise_temporal_iou
from curate.models.motion import Motion

_END_BINS = 8
_WHOLE_BINS = 4
_ROUNDS = 3
_POSITIVE_IOU = 0.5
_JITTERS = 6
_JITTER = 0.15
_HIDDEN = 64
_STEPS = 400
_BATCH = 128
_CLASS_CHANNELS = 3


class SeatStreams(NamedTuple):
    """One seat over time."""

    stream: Stream
    """Three channels a class, then those that all share."""
    classes: int
    step_seconds: float

    def describe(self, spans: Array) -> Array:
        """(N, C, BINS, CHANNELS) the start, the whole and the end of each span, as each class sees them."""
        start, end, length = spans[:, :1], spans[:, 1:], np.diff(spans)
        around = length * np.linspace(-0.25, 0.25, _END_BINS + 1)
        parts = (start + around, start + length * np.linspace(0, 1, _WHOLE_BINS + 1), end + around)
        pooled = np.concatenate([self.stream.pool(cuts) for cuts in parts], axis=1).astype(np.float32)
        split = _CLASS_CHANNELS * self.classes
        own = pooled[..., :split].reshape(*pooled.shape[:2], _CLASS_CHANNELS, -1).transpose(0, 3, 1, 2)
        steps = np.log(length / self.step_seconds, dtype=np.float32)[..., None] / 2
        shared = np.concatenate([pooled[..., split:], steps.repeat(pooled.shape[1], 1)], axis=2)
        return np.concatenate([own, shared[:, None].repeat(self.classes, 1)], axis=3)


def seat_streams(scores: SeatScores, frame_times: Array, motion: Motion, seat: int) -> SeatStreams:
    """Appearance and optical flow on one grid of time.

    Appearance is the classifier's scores. Between two sampled frames they come from the one that the seat
    then looks more like.
    """
    times, looks = motion.times_seconds, motion.looks[:, seat].astype(np.float32)
    halves = (times[1:] + times[:-1]) / 2
    edges = np.unique(np.r_[scores.edges, times, halves].clip(*scores.edges[[0, -1]]).round(3))
    middles = (edges[1:] + edges[:-1]) / 2
    cell, nearest = np.searchsorted(scores.edges, middles) - 1, np.searchsorted(halves, middles)
    following = np.minimum(np.searchsorted(times, middles), len(times) - 1)

    before = np.maximum(np.searchsorted(frame_times, times + 1e-3) - 1, 0)
    sides = np.stack([before, np.minimum(before + 1, len(frame_times) - 1)])
    unlike = np.square(looks - looks[np.searchsorted(halves, frame_times)[sides]]).mean(axis=2) + 1e-3
    likeness = (unlike[::-1] / unlike.sum(axis=0))[..., None]
    carried = (likeness * scores.by_frame[seat, sides]).sum(axis=0)[nearest]
    ranked = np.sort(np.c_[np.zeros(len(carried)), carried], axis=1)
    rival = np.where(carried >= ranked[:, -1:], ranked[:, -2:-1], ranked[:, -1:])

    change = np.abs(np.diff(looks, axis=0, prepend=looks[:1])).mean(axis=1)
    movement = np.c_[motion.flow[:, seat], change]
    movement = np.log1p(movement / (movement.mean(axis=0) + 1e-6))[following] / 2
    values = np.c_[scores.of_seat(seat)[cell], carried, rival, movement, np.ones(len(cell))]
    stream = Stream.of(edges, values * (scores.frames[cell] >= 0)[:, None])
    return SeatStreams(stream, carried.shape[1], float(np.median(np.diff(scores.edges))))


class Examples(NamedTuple):
    described: Array
    codes: Array
    """(N,) the class that each was proposed for."""
    targets: Array
    """(N,) its true class, or -1 for background."""
    offsets: Array
    """(N, 2) to the true ends, in its own lengths; NaN unless it is of its true class."""


def with_jitter(proposals: Guesses, truth: Guesses, rng: np.random.Generator) -> Guesses:
    """The proposals, and true segments with their ends moved, as the later rounds will meet them."""
    spans = truth.spans.repeat(_JITTERS, axis=0)
    spread = rng.uniform(0, _JITTER, (len(spans), 1)) * np.diff(spans)
    spans = spans + spread * rng.normal(size=spans.shape).clip(-3, 3)
    moved = Guesses(spans, truth.codes.repeat(_JITTERS), np.ones(len(spans)))
    return Guesses(*map(np.concatenate, zip(proposals, moved, strict=True)))


def make_examples(streams: SeatStreams, proposals: Guesses, truth: Guesses) -> Examples:
    """`truth` has at least one segment."""
    overlap = pairwise_temporal_iou(proposals.spans, truth.spans)
    best = overlap.argmax(axis=1)
    targets = np.where(overlap.max(axis=1) > _POSITIVE_IOU, truth.codes[best], -1)
    offsets = (truth.spans[best] - proposals.spans) / np.diff(proposals.spans)
    offsets[targets != proposals.codes] = np.nan
    return Examples(streams.describe(proposals.spans), proposals.codes, targets, offsets.astype(np.float32))


class BoundaryModel(nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()

        def network(outputs: int) -> nn.Module:
            layers = nn.Linear(features + classes, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, outputs)
            return nn.Sequential(*layers)

        self.ends, self.kind = network(2), network(1)

    def forward(self, described: torch.Tensor, codes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """(N, 2) offsets for the classes `codes`, and (N, 1 + C) logits of background and each class."""
        count, classes = described.shape[:2]
        inputs = torch.cat([2 * described.flatten(2) - 1, torch.eye(classes).expand(count, -1, -1)], 2)
        offsets = self.ends(inputs[torch.arange(count), codes]) / 4
        return offsets, functional.pad(self.kind(inputs)[..., 0], (1, 0))

    @torch.no_grad()
    def refine(self, streams: SeatStreams, proposals: Guesses, bounds: Array) -> Guesses:
        """Move both ends three times, within each proposal's (N, 2) `bounds`, then judge the class."""
        spans, codes = proposals.spans, torch.tensor(proposals.codes)
        if not len(spans):
            return proposals
        for _ in range(_ROUNDS):
            offsets = self(torch.tensor(streams.describe(spans)), codes)[0].numpy().clip(-0.4, 0.4)
            moved = np.clip(spans + offsets * np.diff(spans), bounds[:, :1], bounds[:, 1:])
            spans = np.where(np.diff(moved) > 1e-2, moved, spans)
        chances = self(torch.tensor(streams.describe(spans)), codes)[1].softmax(1)[:, 1:].numpy()
        return Guesses(spans, chances.argmax(axis=1), chances.max(axis=1).astype(float))


def train_boundaries(seats: Sequence[Examples], seed: int = 0) -> BoundaryModel:
    """Train the two networks together: L1 on the offsets, and cross-entropy on the class."""
    described, codes, targets, offsets = (torch.tensor(np.concatenate(c)) for c in zip(*seats, strict=True))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = BoundaryModel(described[0, 0].numel(), described.shape[1])
        optimiser = torch.optim.AdamW(model.parameters(), 4e-3, weight_decay=0.1)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _STEPS)
        for step in range(_STEPS):
            rows = torch.randint(len(codes), (_BATCH,))
            batch, wanted = described[rows], offsets[rows]
            if step % 2:  # a segment played backwards is as good an example
                batch, wanted = batch.flip(2), -wanted.flip(1)
            moved, logits = model(batch, codes[rows])
            positive = ~wanted[:, 0].isnan()
            misplaced = (moved[positive] - wanted[positive]).abs().sum() / max(int(positive.sum()), 1)
            optimiser.zero_grad()
            (functional.cross_entropy(logits, targets[rows] + 1) + misplaced).backward()
            optimiser.step()
            schedule.step()
    return model

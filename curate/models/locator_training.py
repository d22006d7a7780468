"""The locator's training loop. It ends after a number of steps or at a deadline, and it resumes."""

import copy
import math
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from curate.core.files import write_atomic
from curate.core.geometry import Array
from curate.core.progress import Progress
from curate.models.augmentation import Windows
from curate.models.locator import LOCATOR_BACKBONE
from curate.models.locator_loss import locator_loss
from curate.models.locator_network import Locator
from curate.models.runtime import Network, device, torch_network
from curate.models.weights import fetch

_HEAD_RATE, _TRUNK_RATE = 6e-3, 2e-3
_FROZEN_STEPS = 30
_WARM_UP_STEPS = 10
_SCOUTING_STEPS = 80
_SAVE_SECONDS = 30


class LocatorTraining:
    """Stage one trains the new layers on a frozen trunk, and stage two tunes every layer."""

    def __init__(self, anchors_wh: Array, classes: int, steps: int, seed: int) -> None:
        """`steps` is the length of the whole schedule."""
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(seed)
            model = Locator(anchors_wh.tolist(), classes, fetch(LOCATOR_BACKBONE))
        self._model = model.to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.averaged: Locator = copy.deepcopy(self._model).eval().requires_grad_(False)
        """A running mean of the weights, which is steadier than the latest ones."""
        self.step = 0
        self.step_seconds = 0.0
        """A running mean of the time that a step takes."""
        self._share_done = 0.0
        self._steps, self._seed = steps, seed
        trunk = list(model.trunk.parameters())
        head = [value for name, value in model.named_parameters() if not name.startswith("trunk.")]
        groups = [{"params": head}, {"params": trunk}]
        self._optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.02, fused=True)

    def network(self) -> Network:
        return torch_network(self.averaged, device())

    def run(
        self, windows: Windows, until: float, deadline: float, checkpoint: Path, name: str, progress: Progress
    ) -> None:
        """Go on to the share `until` of the schedule, hurrying through it if `deadline` would pass.

        `deadline` is a value of `time.monotonic`. A run that finds `checkpoint` goes on from it.
        """
        self._restore(checkpoint)
        first_share, first_step = self._share_done, self.step
        started = saved = now = time.monotonic()
        try:
            while self._share_done < until:
                if self.step and not self.step % _SCOUTING_STEPS:
                    windows.scout(self.network())
                self._train_step(windows, warmth=min((self.step - first_step + 1) / _WARM_UP_STEPS, 1))
                before, now = now, time.monotonic()
                self.step_seconds += (now - before - self.step_seconds) / min(self.step - first_step, 20)
                by_clock = first_share + (until - first_share) * (now - started) / max(
                    deadline - started, 1e-3
                )
                by_steps = first_share + (self.step - first_step + 1e-6) / self._steps
                self._share_done = min(max(by_clock, by_steps), until)
                progress(name, 100 * self._share_done, 100)
                if now - saved > _SAVE_SECONDS:
                    self._save(checkpoint)
                    saved = now
        finally:
            self._save(checkpoint)

    def _train_step(self, windows: Windows, warmth: float) -> None:
        model = self._model.train()
        tuning = np.clip((self.step - _FROZEN_STEPS) / _WARM_UP_STEPS, 0, 1)
        model.trunk.requires_grad_(bool(tuning))
        decay = min(1.6 * (1 - self._share_done) + 0.02, 1)
        for group, rate in zip(self._optimiser.param_groups, (_HEAD_RATE, _TRUNK_RATE * tuning), strict=True):
            group["lr"] = float(rate * decay * warmth)
        batch = windows.batch(np.random.default_rng([self._seed, self.step]))
        images = torch.from_numpy(np.stack([window.image for window in batch])).to(device())
        self._optimiser.zero_grad()
        locator_loss(model(images), batch).backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(model.parameters(), 5, foreach=True)
        self._optimiser.step()
        self.step += 1
        weight = 1 / math.ceil(self.step / 15)
        for mean, latest in zip(
            self.averaged.state_dict().values(), model.state_dict().values(), strict=True
        ):
            if mean.is_floating_point():
                mean.lerp_(latest, weight)

    def _both(self) -> torch.nn.Module:
        return torch.nn.ModuleList([self._model, self.averaged])

    def _save(self, checkpoint: Path) -> None:
        state = {name: value.contiguous() for name, value in self._both().state_dict().items()}
        position = torch.tensor([self.step, self._share_done, self.step_seconds], dtype=torch.float64)
        write_atomic(checkpoint, save(state | {"position": position}))

    def _restore(self, checkpoint: Path) -> None:
        with suppress(FileNotFoundError, SafetensorError):  # it is only a cache
            state = load_file(checkpoint)
            step, self._share_done, self.step_seconds = state.pop("position").tolist()
            self.step = int(step)
            self._both().load_state_dict(state)

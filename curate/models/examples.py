"""Labelled frames, read into what the two models learn from."""

import hashlib
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from curate.analysis.anchors import cluster_anchors
from curate.core.boxes import Boxes, FrameTable
from curate.core.errors import CurateError
from curate.core.findings import Finding
from curate.core.geometry import Array, sizes
from curate.core.images import read_image
from curate.core.progress import Progress
from curate.core.tasks import open_pool, run_tasks
from curate.models.augmentation import View, Windows
from curate.models.classifier import Classifier, CropDescriber
from curate.models.locator import LOCATOR_BACKBONE, scale_to, working_pixels
from curate.models.runtime import parallel_frames
from curate.models.weights import fetch

_MOST_PIXELS = 300_000_000
_MOST_CROPS = 6000
_FRAMES_A_CLASS_FIRST = 5
_LEAST_FRAMES = 4


class Example(NamedTuple):
    id: str
    picture: Path
    boxes: Boxes
    view: View
    """The frame, shrunk if the locator works on a smaller one."""
    features: Array | None
    """Of each box's crop; None where the classifier does without this frame."""


@dataclass(frozen=True)
class Examples:
    frames: list[Example]
    classes: list[str]
    frame_pixels: int
    skipped: list[Finding]

    def without(self, ids: Sequence[str]) -> "Examples":
        left_out = set(ids)
        return replace(self, frames=[frame for frame in self.frames if frame.id not in left_out])

    def windows(self, emphasis: Array | None = None) -> Windows:
        return Windows([frame.view for frame in self.frames], self.frame_pixels, emphasis)

    def anchors(self, k: int, seed: int) -> Array:
        """`k` sizes in pixels of the scaled frame, or as many as differ, and one for each output at least."""
        scaled = [
            sizes(frame.view.xyxy) * math.sqrt(self.frame_pixels / math.prod(frame.view.image.shape[:2]))
            for frame in self.frames
        ]
        found = cluster_anchors(np.maximum(np.vstack(scaled), 1), k, seed=seed)
        return found[np.minimum(np.arange(max(len(found), 3)), len(found) - 1)]

    def fit_classifier(self) -> Classifier | None:
        """None if there is only one class, or no crop to learn from."""
        described = [
            (f.features, f.view.codes) for f in self.frames if f.features is not None and len(f.boxes)
        ]
        if not described:
            return None
        features, codes = (np.concatenate(column) for column in zip(*described, strict=True))
        return Classifier.fit(features, codes, len(self.classes))

    def digest(self, *settings: object) -> str:
        """Changes with any picture, box or setting, so that a checkpoint is never resumed on other data."""
        digest = hashlib.sha256(repr((self.classes, self.frame_pixels, settings)).encode())
        for frame in self.frames:
            for array in frame.view:
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:16]


def prepare_backbones(table: FrameTable, progress: Progress) -> CropDescriber | None:
    """Fetch what training on `table` needs. A single class needs no classifier, and gets no describer."""
    fetch(LOCATOR_BACKBONE, progress)
    return CropDescriber(progress) if len(set(table.boxes.names)) > 1 else None


def read_examples(
    table: FrameTable,
    pictures: Mapping[str, Path],
    describer: CropDescriber | None,
    deadline: float,
    progress: Progress,
) -> Examples:
    """The frames of a table that has boxes; if memory or time runs short, a sample with every class in it."""
    classes, codes = table.boxes.class_codes()
    frame_pixels = working_pixels(sizes(table.boxes.xyxy), table.sizes_wh[table.boxes.frame])
    order = _reading_order(table, codes)
    kept_pixels = np.minimum(table.sizes_wh.prod(axis=1), frame_pixels)
    order = order[np.cumsum(kept_pixels[order]) <= _MOST_PIXELS]
    counts = np.diff(table.starts)[order]
    described = set(order[np.cumsum(counts) - counts < _MOST_CROPS].tolist())

    def read(index: int) -> Example | Finding:
        id, boxes = table.ids[index], table.boxes_of(index)
        try:
            image = read_image(pictures[id])
        except CurateError as error:
            return Finding.from_error("image-unreadable", error)
        scaled, factors = scale_to(image, kept_pixels[index])
        view = View(scaled, boxes.xyxy * factors, codes[table.starts[index] : table.starts[index + 1]])
        features = describer.describe(image, boxes.xyxy) if describer and index in described else None
        return Example(id, pictures[id], boxes, view, features)

    def in_time() -> Iterator[int]:
        for position, index in enumerate(order.tolist()):
            if position < _LEAST_FRAMES or time.monotonic() < deadline:
                yield index

    results = {}
    with open_pool(workers=parallel_frames()) as pool:
        for index, result in run_tasks(pool, read, in_time()):
            results[index] = result
            progress("Reading labelled frames", len(results), len(order))
    ordered = [results[index] for index in sorted(results)]
    frames = [result for result in ordered if isinstance(result, Example)]
    skipped = [result for result in ordered if isinstance(result, Finding)]
    if not any(len(frame.boxes) for frame in frames):
        raise CurateError(
            f"no frame with boxes can be read: {skipped[0].message}", skipped[0].help, skipped[0].file
        )
    return Examples(frames, classes, frame_pixels, skipped)


def _reading_order(table: FrameTable, codes: Array) -> Array:
    """Frame indices at random, but for a few frames of each class that come first, the rarest leading."""
    shuffled = np.random.default_rng(0).permutation(len(table))
    holders = [
        shuffled[np.isin(shuffled, table.boxes.frame[codes == code])]
        for code in np.argsort(np.bincount(codes))
    ]
    first = [
        frames[turn] for turn in range(_FRAMES_A_CLASS_FIRST) for frames in holders if turn < len(frames)
    ]
    return np.array(list(dict.fromkeys([*first, *shuffled])))

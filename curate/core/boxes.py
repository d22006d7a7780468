"""The box table, and the table of a dataset's labelled frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from curate.core.findings import Finding
from curate.core.geometry import Array, clip

EDGES = ("xmin", "ymin", "xmax", "ymax")
_DEFAULTS: dict[str, Any] = {
    "frame": np.int32(0),
    "difficult": False,
    "truncated": False,
    "occluded": False,
    "prelabelled": False,
    "unclassified": False,
    "score": np.nan,
    "class_score": np.nan,
}


@dataclass(frozen=True, eq=False)
class Boxes:
    """N boxes as columns. It can hold invalid boxes, so that they can be reported."""

    xyxy: Array
    """(N, 4) float pixel edges; NaN where the file holds no number."""
    names: Array
    """(N,) class names, as `str` objects."""
    frame: Array
    """(N,) index of each box's frame in its table, ascending."""
    difficult: Array
    truncated: Array
    occluded: Array
    prelabelled: Array
    """(N,) true for an annotation that began as a model's prediction."""
    unclassified: Array
    """(N,) true for a prediction whose name is none of the dataset's classes."""
    score: Array
    """(N,) a model's confidence that something is there; NaN for annotations."""
    class_score: Array
    """(N,) a model's confidence in the class; NaN where it gave none."""

    @classmethod
    def of(cls, xyxy: ArrayLike = (), names: ArrayLike = (), **columns: ArrayLike) -> Self:
        """Boxes from the columns given. One value stands for a whole column."""
        edges = np.asarray(xyxy, dtype=np.float64).reshape(-1, 4)
        filled = {
            name: np.full(len(edges), value, np.asarray(_DEFAULTS[name]).dtype)
            for name, value in (_DEFAULTS | columns).items()
        }
        return cls(edges, np.full(len(edges), np.asarray(names, dtype=object), object), **filled)

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        if not tables:
            return cls.of()
        return cls(**{name: np.concatenate([vars(t)[name] for t in tables]) for name in vars(tables[0])})

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, rows: Array | slice) -> Self:
        """The rows chosen by a mask, indices or a slice."""
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def faults(self, image_wh: Array) -> dict[str, Array]:
        """Masks of the boxes that mean nothing, by reason. `image_wh` has shape (2,) or (N, 2)."""
        left, top, right, bottom = self.xyxy.T
        width, height = image_wh.T
        return {
            "not numbers": np.isnan(left + top + right + bottom),
            "inverted": (right < left) | (bottom < top),
            "without area": (right == left) | (bottom == top),
            "outside the image": (right <= 0) | (bottom <= 0) | (left >= width) | (top >= height),
            "without a class": self.names == "",
        }

    def class_codes(self) -> tuple[list[str], Array]:
        """The sorted distinct names, and each box's index into them."""
        names = self.names.tolist()
        codes = {name: code for code, name in enumerate(sorted(set(names)))}
        return list(codes), np.fromiter(map(codes.__getitem__, names), np.int32, len(names))


@dataclass(frozen=True, eq=False)
class FrameTable:
    """F frames and their boxes, each frame's in the order of its file."""

    ids: list[str]
    sizes_wh: Array
    """(F, 2) image sizes in pixels; NaN where nothing gives one."""
    boxes: Boxes
    skipped: Sequence[Finding] = ()
    """The files that could not be read. Their frames are not in the table."""
    filenames: Sequence[str] = ()
    """The picture that each frame's file names. Only a table as it was read has these."""

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def starts(self) -> Array:
        """(F + 1,) the boxes of frame f are rows `starts[f]` up to `starts[f + 1]`."""
        return np.searchsorted(self.boxes.frame, np.arange(len(self) + 1))

    def boxes_of(self, frame: int) -> Boxes:
        return self.boxes[self.starts[frame] : self.starts[frame + 1]]

    def select(self, frames: Array) -> Self:
        """The frames where the (F,) mask is true, with their boxes."""
        boxes = self.boxes[frames[self.boxes.frame]]
        boxes = replace(boxes, frame=(np.cumsum(frames, dtype=np.int32) - 1)[boxes.frame])
        ids = [self.ids[index] for index in np.flatnonzero(frames)]
        return replace(self, ids=ids, sizes_wh=self.sizes_wh[frames], boxes=boxes, filenames=())

    def usable(self) -> tuple[Self, dict[str, int]]:
        """The table with boxes cut to their image and meaningless ones left out; and how many, by reason."""
        limits = np.nan_to_num(self.sizes_wh, nan=np.inf)[self.boxes.frame]
        kept = np.ones(len(self.boxes), bool)
        left_out = {}
        for reason, faulty in self.boxes.faults(limits).items():
            if count := int((faulty & kept).sum()):
                left_out[reason] = count
                kept &= ~faulty
        boxes = replace(self.boxes, xyxy=clip(self.boxes.xyxy, limits))
        return replace(self, boxes=boxes[kept] if left_out else boxes), left_out

"""What a dataset holds: classes, sizes, density and occlusion."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain, pairwise

import msgspec
import numpy as np

from curate.core.boxes import FrameTable
from curate.core.findings import Finding
from curate.core.geometry import Array, overlapping_pairs, sizes
from curate.core.tasks import open_pool

_COCO_AREAS = (32**2, 96**2)
_GRID = 32
_BOXES_A_BATCH = 20_000
# _RUNS[a, b] has bits a up to b set; _ROWS[33 * a + b] has all bits set in rows a up to b.
_STEPS = np.arange(_GRID + 1)
_INSIDE = (_STEPS[:, None, None] <= _STEPS[:-1]) & (_STEPS[:-1] < _STEPS[None, :, None])
_RUNS = (_INSIDE << _STEPS[:-1]).sum(axis=2).astype(np.uint32)
_ROWS = (_INSIDE * np.uint32(2**_GRID - 1)).reshape(-1, _GRID)


class Spread(msgspec.Struct):
    """Percentiles."""

    p5: float
    p25: float
    p50: float
    p75: float
    p95: float


class Occlusion(msgspec.Struct):
    mean_covered: float
    """The mean share of a box that other boxes cover."""
    touched: int
    """Boxes that others cover by a tenth or more."""
    half_covered: int
    occluded: int
    """This and the next two count the boxes that carry the flag."""
    truncated: int
    difficult: int


class BoxFigures(msgspec.Struct):
    """Figures for one class, or for all. Sizes are in pixels, and aspect is width / height."""

    frames: int
    """Frames with at least one such box."""
    boxes: int
    share: float
    boxes_a_frame: float
    """Over all labelled frames."""
    width: Spread | None
    height: Spread | None
    area: Spread | None
    aspect: Spread | None
    small: int
    """By COCO's areas: under 32 x 32, under 96 x 96, and the rest."""
    medium: int
    large: int
    occlusion: Occlusion


class GroupCounts(msgspec.Struct):
    """The labelled frames of a split or a video, and their boxes by class."""

    frames: int
    boxes: int
    classes: dict[str, int]


class StatsResult(msgspec.Struct):
    frames: int
    """Labelled frames."""
    boxes: int
    unlabelled_frames: int
    empty_frames: int
    """Labelled frames with nobody in them."""
    imbalance: float | None
    """Boxes of the commonest class over those of the rarest that has any."""
    boxes_a_frame: Spread | None
    overall: BoxFigures
    classes: dict[str, BoxFigures]
    splits: dict[str, GroupCounts]
    videos: dict[str, GroupCounts]
    left_out: dict[str, int]
    """Boxes that no figure counts, by reason."""
    skipped: list[Finding]


def covered_shares(table: FrameTable) -> Array:
    """The share (N,) of each box that the frame's other boxes cover, measured on a 32 x 32 grid over it."""
    xyxy, frame = table.boxes.xyxy.astype(np.float32), table.boxes.frame
    cuts = table.starts[frame[_BOXES_A_BATCH::_BOXES_A_BATCH]]
    if not len(cuts):
        return _covered_shares(xyxy, frame)
    with open_pool() as pool:
        return np.concatenate(
            list(pool.executor.map(_covered_shares, np.split(xyxy, cuts), np.split(frame, cuts)))
        )


def _covered_shares(xyxy: Array, frame: Array) -> Array:
    origin, scale = np.tile(xyxy[:, :2], 2), np.tile(_GRID / np.maximum(sizes(xyxy), 1e-6), 2)
    covered = np.zeros((len(xyxy), _GRID), np.uint32)
    for first, second in overlapping_pairs(xyxy, frame):
        for below, above in ((first, second), (second, first)):
            # `take` is several times as quick as indexing, for whole rows.
            cells = (xyxy.take(above, 0) - origin.take(below, 0)) * scale.take(below, 0) + 0.5
            left, top, right, bottom = np.clip(cells, 0, _GRID).astype(np.intp).T
            patch = _ROWS.take(top * len(_STEPS) + bottom, 0) & _RUNS[left, right, None]
            covered[below] = covered.take(below, 0) | patch
    return np.asarray(np.bitwise_count(covered.view(np.uint64)).sum(axis=1) / _GRID**2)


def spread(values: Array) -> Spread | None:
    if not len(values):
        return None
    # np.percentile gives the same, but takes longer to load than a small dataset takes to describe.
    places = np.array([0.05, 0.25, 0.5, 0.75, 0.95]) * (len(values) - 1)
    ordered = np.sort(values)
    low, high = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    return Spread(*(low + (high - low) * (places % 1)).round(3).tolist())


class Statistics:
    """Figures of a table whose boxes are all usable."""

    def __init__(self, table: FrameTable) -> None:
        self.table = table
        self.names, self.codes = table.boxes.class_codes()
        self.covered = covered_shares(table)
        self.sizes_wh = sizes(table.boxes.xyxy)

    def by_class(self, order: Iterable[str]) -> dict[str, BoxFigures]:
        rows = np.argsort(self.codes, kind="stable")
        groups = dict(zip(self.names, np.split(rows, np.cumsum(np.bincount(self.codes))), strict=False))
        return {name: self.figures(groups.get(name, rows[:0])) for name in order}

    def figures(self, rows: Array | slice = slice(None)) -> BoxFigures:
        boxes, covered = self.table.boxes, self.covered[rows]
        width, height = self.sizes_wh[rows].T
        area = width * height
        small, medium, large = np.bincount(np.searchsorted(_COCO_AREAS, area, "right"), minlength=3).tolist()
        counted = (
            covered >= 0.1,
            covered >= 0.5,
            boxes.occluded[rows],
            boxes.truncated[rows],
            boxes.difficult[rows],
        )
        return BoxFigures(
            frames=int(np.count_nonzero(np.diff(boxes.frame[rows], prepend=-1))),
            boxes=len(area),
            share=len(area) / max(len(boxes), 1),
            boxes_a_frame=len(area) / max(len(self.table), 1),
            width=spread(width),
            height=spread(height),
            area=spread(area),
            aspect=spread(width / height),
            small=small,
            medium=medium,
            large=large,
            occlusion=Occlusion(
                float(covered.sum() / max(len(area), 1)), *(int(mask.sum()) for mask in counted)
            ),
        )


def group_counts(table: FrameTable, groups: Mapping[str, Iterable[str]]) -> dict[str, GroupCounts]:
    """Counts for each named set of frame ids; ids that are not in the table are passed over."""
    rows = dict(zip(table.ids, pairwise(table.starts.tolist()), strict=True))
    found = {}
    for group, ids in groups.items():
        spans = [rows[id] for id in ids if id in rows]
        counts = Counter(chain.from_iterable(table.boxes.names[start:end].tolist() for start, end in spans))
        found[group] = GroupCounts(len(spans), counts.total(), dict(sorted(counts.items())))
    return found

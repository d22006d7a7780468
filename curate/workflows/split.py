"""`curate split`: train, val and test lists that do not leak into one another."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from curate.analysis.splitting import divide
from curate.analysis.statistics import GroupCounts, group_counts
from curate.checks.pictures import find_copies
from curate.core.errors import CurateError
from curate.core.findings import Finding
from curate.core.progress import Progress, silent
from curate.dataset import Dataset
from curate.dataset.settings import SplitSettings
from curate.dataset.splits import SIDES, encode_list, list_name
from curate.dataset.videos import Origin, frame_origins

_BLOCKS = 10


class SplitResult(msgspec.Struct):
    method: Literal["video", "time", "frame"]
    """What was kept together: whole videos, blocks of time, or (no frame having a video) nothing."""
    splits: dict[str, GroupCounts]
    kept: int
    """Frames that had a side already."""
    without_video: int
    skipped: list[Finding]


def split(
    dataset: str | Path,
    *,
    val: float | None = None,
    test: float | None = None,
    reset: bool = False,
    seed: int = 0,
    encoding: str | None = None,
    progress: Progress = silent,
) -> SplitResult:
    """Give each labelled frame a side. Those that have one keep it, unless `reset`.

    `val` and `test` are shares from 0 to 1; by default those of the last run, or 0.1.
    """
    folder = Dataset(dataset, encoding=encoding)
    last = folder.settings.split
    val, test = last.val if val is None else val, last.test if test is None else test
    if not (val >= 0 and test >= 0 and val + test < 1):
        message = f"val {val:g} and test {test:g} are no shares that leave frames to train on"
        raise CurateError(message, "give shares such as --val 0.1 --test 0.2")
    shares = np.array([1 - val - test, val, test])
    table = folder.read_annotations(progress=progress).usable()[0]
    if len(table) < np.count_nonzero(shares):
        message = f"too few labelled frames to split: {len(table)}"
        raise CurateError(message, "label more with `curate review`", folder.root)

    listed = {} if reset else {id: side for side in SIDES for id in folder.splits.get(side, ())}
    origins = frame_origins(folder.root)
    timed = {id: origins[id] for id in table.ids if id in origins}
    units = len({origin.video for origin in timed.values()})
    too_few = units < np.count_nonzero(shares) and 2 * len(timed) > len(table)
    by_time = too_few or (last.by_time and not reset)
    # A video that an earlier run split by time goes on being split so.
    video_sides = Counter(
        video for video, _ in {(timed[id].video, listed[id]) for id in listed.keys() & timed}
    )
    divided = {id: origin for id, origin in timed.items() if too_few or video_sides[origin.video] > 1}
    keys = {id: ("video", origin.video) for id, origin in timed.items()} | _time_blocks(divided, listed)
    groups = _groups(table.ids, keys, find_copies(folder.image_paths(), progress))

    counts = group_counts(table, {str(number): ids for number, ids in enumerate(groups)}).values()
    names = sorted({name for count in counts for name in count.classes})
    matrix = np.array([[count.frames, *(count.classes.get(name, 0) for name in names)] for count in counts])
    not_test = set() if reset else set(folder.splits.get("trainval", ()))
    votes = [Counter(listed[id] for id in ids if id in listed).most_common(1) for ids in groups]
    fixed = np.array([SIDES.index(vote[0][0]) if vote else -1 for vote in votes])
    allowed = np.array([[True, True, not_test.isdisjoint(ids)] for ids in groups])
    sides = dict(listed)
    for ids, side in zip(groups, divide(matrix, shares, fixed, allowed, seed), strict=True):
        sides.update({id: SIDES[side] for id in ids if id not in listed})

    lists = {side: sorted(id for id in sides if sides[id] == side) for side in SIDES}
    with folder.change("split") as change:
        for name, ids in (lists | {"trainval": sorted(lists["train"] + lists["val"])}).items():
            change.replace(list_name(name), encode_list(ids) or None)
        folder.edit_settings(change, split=SplitSettings(val, test, by_time))
    method: Literal["video", "time", "frame"] = "time" if too_few else "video" if timed else "frame"
    kept = len(listed.keys() & set(table.ids))
    return SplitResult(method, group_counts(table, lists), kept, len(table) - len(timed), list(table.skipped))


def _time_blocks(timed: Mapping[str, Origin], listed: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """Each video as runs of neighbouring frames. A run never spans two sides that frames already have."""
    keys = {}
    size = max(len(timed) // _BLOCKS, 1)
    block = count = 0
    video = side = None
    for id, origin in sorted(timed.items(), key=lambda item: item[1]):
        if origin.video != video or count == size or (side and listed.get(id, side) != side):
            block, count, video, side = block + 1, 0, origin.video, None
        keys[id], count, side = ("block", str(block)), count + 1, listed.get(id, side)
    return keys


def _groups(
    ids: list[str], keys: Mapping[str, tuple[str, str]], copies: Mapping[str, str]
) -> list[list[str]]:
    """The frames that must share a side: those with one key, joined by any copies of a picture among them."""
    parents: dict[tuple[str, str], tuple[str, str]] = {}

    def root(id: str) -> tuple[str, str]:
        key = keys.get(id, ("frame", id))
        while key in parents:
            key = parents[key]
        return key

    for id, first in copies.items():
        if root(id) != root(first):
            parents[root(id)] = root(first)
    groups = defaultdict(list)
    for id in ids:
        groups[root(id)].append(id)
    return list(groups.values())

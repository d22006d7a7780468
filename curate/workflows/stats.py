"""`curate stats`: what a dataset holds."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from curate.analysis.statistics import Statistics, StatsResult, group_counts, spread
from curate.core.progress import Progress, silent
from curate.dataset import Dataset
from curate.dataset.videos import frame_origins


def stats(
    dataset: str | Path,
    *,
    split: str | None = None,
    html: str | Path | None = None,
    plots: str | Path | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> StatsResult:
    """Describe the labelled frames. `html` is a page to write, and `plots` a folder for PNG and SVG files."""
    folder = Dataset(dataset, encoding=encoding)
    ids = folder.labelled_ids(split)
    table, left_out = folder.read_annotations(ids, progress).usable()
    figures = Statistics(table)
    videos = defaultdict(list)
    for id, origin in frame_origins(folder.root).items():
        videos[origin.video].append(id)
    classes = figures.by_class(folder.class_order(figures.names))
    counts = [found.boxes for found in classes.values() if found.boxes]
    density = np.diff(table.starts)
    result = StatsResult(
        frames=len(table),
        boxes=len(table.boxes),
        unlabelled_frames=len(folder.frames if split is None else folder.splits[split]) - len(ids),
        empty_frames=int((density == 0).sum()),
        imbalance=max(counts) / min(counts) if counts else None,
        boxes_a_frame=spread(density),
        overall=figures.figures(),
        classes=classes,
        splits=group_counts(table, folder.splits),
        videos=group_counts(table, videos),
        left_out=left_out,
        skipped=list(table.skipped),
    )
    if html is not None or plots is not None:
        from curate.pages.statistics import write_statistics

        progress("Drawing", 0, 0)
        name = folder.root.resolve().name
        write_statistics(name, result, figures, folder.image_paths(), folder.training_ids(split), html, plots)
    return result

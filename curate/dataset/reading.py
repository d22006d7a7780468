"""Reading the annotations of many frames into one table, on all cores."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from curate.core import limits
from curate.core.boxes import Boxes, FrameTable
from curate.core.errors import CurateError
from curate.core.files import read_bytes
from curate.core.findings import Finding
from curate.core.images import read_header
from curate.core.progress import Progress
from curate.core.tasks import map_chunks
from curate.dataset.layout import Frame
from curate.formats import voc

_FILES_A_TASK = 400


def read_table(
    root: str, frames: Sequence[Frame], dialect: voc.Dialect, progress: Progress, *, fill_sizes: bool = True
) -> FrameTable:
    """With `fill_sizes`, a missing or zero `<size>` is taken from the picture."""
    task = partial(_read_chunk, root, dialect, fill_sizes)
    parts = map_chunks(task, frames, _FILES_A_TASK, "Reading annotations", progress)
    starts = np.cumsum([0, *map(len, parts)], dtype=np.int32)
    boxes = [replace(p.boxes, frame=p.boxes.frame + start) for p, start in zip(parts, starts, strict=False)]
    return FrameTable(
        [id for part in parts for id in part.ids],
        np.concatenate([np.empty((0, 2)), *(part.sizes_wh for part in parts)]),
        Boxes.concatenate(boxes),
        [finding for part in parts for finding in part.skipped],
        [name for part in parts for name in part.filenames],
    )


def _read_chunk(root: str, dialect: voc.Dialect, fill_sizes: bool, frames: Sequence[Frame]) -> FrameTable:
    ids, sizes, skipped, names = [], [], [], []
    columns = voc.BoxColumns()
    for frame in frames:
        path = f"{root}/{frame.annotation}"
        try:
            text, _ = voc.decode(read_bytes(path, limits.XML_BYTES), path, dialect)
            element = voc.parse(voc.without_defaults(text), path)
            columns.add(element, path)
        except CurateError as error:
            skipped.append(Finding.from_error("xml-unreadable", error, frame.annotation))
            continue
        size = voc.read_size(element)
        if fill_sizes and frame.image and np.isnan(size[0]):
            with suppress(CurateError):
                size = read_header(f"{root}/{frame.image}")[:2]
        ids.append(frame.id)
        sizes.append(size)
        names.append(element.findtext("filename", "").strip())
    return FrameTable(ids, np.array(sizes, np.float64).reshape(-1, 2), columns.boxes(dialect), skipped, names)

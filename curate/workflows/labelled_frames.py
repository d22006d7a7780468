"""The labelled frames that `train` and `audit` learn from."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from curate.core.boxes import FrameTable
from curate.core.errors import CurateError
from curate.core.findings import Finding
from curate.core.images import read_header
from curate.core.progress import Progress
from curate.dataset.folder import Dataset


class LabelledFrames(NamedTuple):
    table: FrameTable
    """Frames that have a picture, at its true size, with their usable boxes."""
    written: FrameTable
    """The same frames with every box as its file has it."""
    pictures: dict[str, Path]
    left_out: dict[str, int]
    """How many boxes were not usable, by reason."""
    skipped: list[Finding]


def read_labelled_frames(dataset: Dataset, ids: list[str], progress: Progress) -> LabelledFrames:
    """Raises CurateError if these frames hold no box to learn from."""
    if not ids:
        if dataset.labelled_ids():
            help = "choose a split that has some with --split, or label frames outside val and test"
            raise CurateError("none of the frames to learn from is labelled", help, dataset.root)
        raise CurateError("no frame is labelled yet", "accept some frames in `curate review`", dataset.root)
    table = dataset.read_annotations(ids, progress)
    skipped, pictures, sizes_wh = list(table.skipped), {}, table.sizes_wh.copy()
    for index, id in enumerate(table.ids):
        frame = dataset.frames[id]
        try:
            sizes_wh[index] = read_header(dataset.image_path(id))[:2]
            pictures[id] = dataset.image_path(id)
        except CurateError as error:
            skipped.append(Finding.from_error("image-unreadable", error, frame.image or frame.annotation))
    readable = np.array([id in pictures for id in table.ids], bool)
    written = replace(table, sizes_wh=sizes_wh).select(readable)
    table, left_out = written.usable()
    if not len(table.boxes):
        if skipped or left_out:
            message = "no labelled frame has both a readable picture and a usable box"
            raise CurateError(message, "`curate validate` lists the faults", dataset.root)
        raise CurateError("the labelled frames hold no box", "draw some in `curate review`", dataset.root)
    return LabelledFrames(table, written, pictures, left_out, skipped)

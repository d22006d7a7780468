"""`curate export`: the labelled frames as VOC, COCO or YOLO, ready to train on."""

import posixpath
from collections import Counter
from pathlib import Path
from typing import get_args

import msgspec
import numpy as np

from curate.checks.pictures import inspect_pictures
from curate.checks.rules import Rule
from curate.checks.sizes import check_sizes
from curate.core.boxes import FrameTable
from curate.core.errors import CurateError
from curate.core.files import read_stored, write_atomic, write_stored
from curate.core.findings import Finding
from curate.core.images import ImageHeader
from curate.core.progress import Progress, silent
from curate.core.tasks import map_chunks
from curate.dataset import Dataset
from curate.dataset.exporting import Export, Format, Outgoing
from curate.dataset.layout import ANNOTATIONS, IMAGES, SETTINGS
from curate.dataset.settings import edited_settings

_MANIFEST = ".curate-export.json"
_FRAMES_A_TASK = 200


class ExportManifest(msgspec.Struct):
    """The files of an export, so that the next one into that folder removes those that no longer belong."""

    files: list[str]
    version: int = 1


class ExportResult(msgspec.Struct):
    format: Format
    folder: str
    frames: int
    boxes: int
    classes: list[str]
    """In the order of their numbers."""
    unlisted_classes: list[str]
    """Those that the dataset's class list lacks, whose numbers may change as it grows."""
    splits: dict[str, int]
    left_out: dict[str, int]
    skipped: list[Finding]


def export(
    dataset: str | Path,
    output: str | Path,
    *,
    format: Format,
    encoding: str | None = None,
    progress: Progress = silent,
) -> ExportResult:
    """Write the labelled frames to `output`: a new or empty folder, or an earlier export to update."""
    if format not in get_args(Format):
        raise CurateError(f'there is no format "{format}"', "choose voc, coco or yolo")
    folder, output = Dataset(dataset, encoding=encoding), Path(output).expanduser()
    earlier = _earlier_files(folder, output)
    table, headers, skipped = _sound_frames(folder, progress)
    if not len(table):
        first = next(iter(skipped), None)
        if first is None:
            raise CurateError("no frame is labelled", "label some with `curate review`", folder.root)
        raise CurateError(
            f"nothing can be exported: {first.message}", first.help, folder.root / first.file, first.line
        )
    table, left_out = table.usable()
    classes = folder.class_order(set(table.boxes.names))
    plan = Export(format, output, classes, folder.dialect)
    images = folder.image_paths()
    frames = [
        Outgoing(
            row,
            name,
            side,
            str(folder.annotation_path(id)),
            images.get(id),
            id in headers and headers[id].orientation != 1,
        )
        for row, (id, name, side) in enumerate(
            zip(table.ids, _flat_names(table.ids), folder.sides(table.ids), strict=True)
        )
    ]
    listings = dict(plan.listings(table, frames))
    if format == "voc":
        listings[SETTINGS] = edited_settings(
            "", {"classes": classes, "pixel_origin": folder.dialect.pixel_origin}
        )
    files = {
        *listings,
        *filter(None, map(plan.label_path, frames)),
        *(plan.picture_path(f) for f in frames if f.image),
    }

    for name in earlier - files:
        (output / name).unlink(missing_ok=True)
    write_stored(output / _MANIFEST, ExportManifest(sorted(files)))
    work = [(frame, table.boxes_of(frame.row), table.sizes_wh[frame.row]) for frame in frames]
    map_chunks(plan.write_frames, work, _FRAMES_A_TASK, "Writing", progress)
    for name, data in listings.items():
        write_atomic(output / name, data)
    splits = dict(Counter(frame.side for frame in frames))
    unlisted = classes[len(folder.settings.classes) :]
    return ExportResult(
        format, str(output), len(table), len(table.boxes), classes, unlisted, splits, left_out, skipped
    )


def _earlier_files(folder: Dataset, output: Path) -> set[str]:
    root, target = folder.root.resolve(), output.resolve()
    if target.is_relative_to(root):
        # Only beside JPEGImages is another folder of pictures not taken for frames.
        beside = (root / IMAGES).is_dir() and target.relative_to(root).parts[:1] not in (
            (),
            (IMAGES,),
            (ANNOTATIONS,),
        )
        if not beside:
            raise CurateError(
                "the export would become part of the dataset", "export to a folder outside it", output
            )
    if (output / ".curate").exists():
        raise CurateError("this folder is a dataset with work of its own", "export to a new folder", output)
    if (output / _MANIFEST).exists():
        manifest = read_stored(output / _MANIFEST, ExportManifest, help="export to a new folder")
        return {name for name in manifest.files if ".." not in Path(name).parts and not Path(name).anchor}
    if output.exists() and (not output.is_dir() or any(not p.name.startswith(".") for p in output.iterdir())):
        raise CurateError("it already holds other files", "export to a new or empty folder", output)
    return set()


def _sound_frames(
    folder: Dataset, progress: Progress
) -> tuple[FrameTable, dict[str, ImageHeader], list[Finding]]:
    """The labelled frames whose picture is whole and whose size is sure, and why the others are not."""
    table, images = folder.read_annotations(progress=progress), folder.image_paths()
    pictured = [id for id in table.ids if id in images]
    outcomes = dict(zip(pictured, inspect_pictures([images[id] for id in pictured], progress), strict=True))
    headers = {id: outcome for id, outcome in outcomes.items() if isinstance(outcome, ImageHeader)}
    faults, table, _ = check_sizes(table, [headers.get(id) for id in table.ids], folder.dialect.pixel_origin)
    doubts = {table.ids[fault.frame]: (fault.rule, fault.message) for fault in faults if not fault.fixable}
    for id in table.ids:
        if isinstance(outcome := outcomes.get(id), CurateError):
            doubts[id] = (Rule.IMAGE_UNREADABLE, outcome.message)
        elif outcome is None and images:  # a set of annotations alone is converted as it is
            doubts[id] = (Rule.IMAGE_MISSING, "it has no picture")
    skipped = [
        Finding(str(rule), "error", str(folder.frames[id].annotation), None, message, "see `curate validate`")
        for id, (rule, message) in doubts.items()
    ]
    return (
        table.select(np.array([id not in doubts for id in table.ids], bool)),
        headers,
        [*table.skipped, *skipped],
    )


def _flat_names(ids: list[str]) -> list[str]:
    """A name without folders for each id: its last part, or all its parts where two would clash."""
    counts = Counter(posixpath.basename(id).casefold() for id in ids)
    names: dict[str, str] = {}
    for id in ids:
        name = (
            posixpath.basename(id) if counts[posixpath.basename(id).casefold()] == 1 else id.replace("/", "_")
        )
        while name.casefold() in names:
            name += "_"
        names[name.casefold()] = name
    return list(names.values())

"""`curate validate`: every fault of a dataset, and the repairs that have one right answer."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from curate.checks.boxes import BoxCheck
from curate.checks.classes import class_faults, only_right_names
from curate.checks.pictures import find_copies, inspect_pictures
from curate.checks.rules import Fault, Rule
from curate.checks.sizes import WrongSize, check_sizes
from curate.checks.splits import find_leaks
from curate.core.boxes import FrameTable
from curate.core.errors import CurateError
from curate.core.findings import Finding
from curate.core.images import ImageHeader
from curate.core.progress import Progress, silent
from curate.core.tasks import map_chunks
from curate.dataset import Dataset, Frame
from curate.dataset.reading import read_table
from curate.dataset.splits import SIDES, read_lines
from curate.dataset.videos import frame_origins
from curate.formats.voc import Dialect
from curate.formats.voc_document import VocDocument

_FILES_A_TASK = 200


class ValidateResult(msgspec.Struct):
    frames: int
    boxes: int
    findings: list[Finding]
    """The faults that the files have now."""
    fixed: list[Finding]
    """The faults that `fix` repaired or, in a dry run, would repair."""
    dry_run: bool

    @property
    def errors(self) -> int:
        return sum(finding.severity == "error" for finding in self.findings)


def validate(
    dataset: str | Path,
    *,
    fix: bool = False,
    dry_run: bool = False,
    wrong_size: WrongSize | None = None,
    classes: str | Path | None = None,
    encoding: str | None = None,
    frames: Iterable[str] | None = None,
    progress: Progress = silent,
) -> ValidateResult:
    """Check the dataset, or only the given `frames`. With `fix`, repair it as one undoable change.

    `wrong_size` says what happens to the boxes of a file whose size is not its picture's, where they do not
    show it themselves. `classes` is a class list to check against in place of the dataset's.
    """
    folder = Dataset(dataset, encoding=encoding)
    listed = folder.settings.classes if classes is None else folder.read_class_list(classes).classes
    chosen = [
        folder.frames[id] for id in (folder.frames if frames is None else frames) if id in folder.frames
    ]
    headers, findings = _check_pictures(folder, chosen, progress)
    if frames is None:
        findings += _check_collection(folder, progress)

    check = partial(_check_annotations, folder, chosen, headers, listed, wrong_size, progress)
    table, in_files, repairs = check(repair=fix and not dry_run)
    fixed = [finding for finding in in_files if finding.fixable] if fix or dry_run else []
    if repairs:
        with folder.change("validate --fix", progress) as change:
            for name, before, after in repairs:
                change.write(name, after, before)
        table, in_files, _ = check(repair=False)
    findings = sorted([*findings, *table.skipped, *in_files], key=lambda f: (f.file, f.line or 0))
    return ValidateResult(len(chosen), len(table.boxes), findings, fixed, dry_run)


def _finding(rule: Rule, file: str, message: str, line: int | None = None, fixable: bool = False) -> Finding:
    help = f"`curate validate --fix` {rule.fix}" if fixable else rule.remedy
    return Finding(str(rule), rule.severity, file, line, message, help, fixable)


def _check_pictures(
    folder: Dataset, frames: list[Frame], progress: Progress
) -> tuple[dict[str, ImageHeader], list[Finding]]:
    findings = [
        _finding(Rule.IMAGE_MISSING, str(f.annotation), "it has no picture") for f in frames if not f.image
    ]
    pictures = {frame.id: frame.image for frame in frames if frame.image}
    outcomes = inspect_pictures([f"{folder.root}/{name}" for name in pictures.values()], progress)
    headers = {}
    for (id, name), outcome in zip(pictures.items(), outcomes, strict=True):
        if isinstance(outcome, CurateError):
            findings.append(Finding.from_error(str(Rule.IMAGE_UNREADABLE), outcome, name))
            continue
        headers[id] = outcome
        if outcome.orientation != 1:
            findings.append(
                _finding(Rule.IMAGE_ROTATED, name, f"its EXIF orientation is {outcome.orientation}")
            )
    return headers, findings


def _check_collection(folder: Dataset, progress: Progress) -> Iterator[Finding]:
    """Copies among the pictures, and the split lists."""
    copies = find_copies(folder.image_paths(), progress)
    for id, first in copies.items():
        yield _finding(
            Rule.IMAGE_DUPLICATE,
            str(folder.frames[id].image),
            f"it is a copy of {folder.frames[first].image}",
        )
    try:
        lines = list(read_lines(folder.root, folder.frames))
        origins = {} if folder.settings.split.by_time else frame_origins(folder.root)
    except CurateError as error:
        yield Finding.from_error(str(Rule.RECORD_UNREADABLE), error)
        return
    for line in lines:
        if line.id is None:
            yield _finding(
                Rule.SPLIT_UNKNOWN_FRAME, line.file, f'there is no frame "{line.text}"', line.number
            )
    places = {(line.split, line.id): (line.file, line.number) for line in lines}
    sides = {side: folder.splits.get(side, []) for side in SIDES}
    # trainval holds train and val, so only what it alone lists can leak.
    listed = {*sides["train"], *sides["val"]}
    sides = {"trainval": [id for id in folder.splits.get("trainval", []) if id not in listed]} | sides
    for leak in find_leaks(sides, copies, {id: origin.video for id, origin in origins.items()}):
        frame = folder.frames[leak.id]
        file, number = places.get((leak.side, leak.id), (str(frame.image or frame.annotation), None))
        yield _finding(leak.rule, file, leak.message, number)


def _check_annotations(
    folder: Dataset,
    frames: list[Frame],
    headers: Mapping[str, ImageHeader],
    listed: Sequence[str],
    wrong_size: WrongSize | None,
    progress: Progress,
    *,
    repair: bool,
) -> tuple[FrameTable, list[Finding], list[tuple[str, bytes | None, bytes]]]:
    """The table, its findings and, to `repair` them, each changed file's name, bytes and new bytes."""
    labelled = [frame for frame in frames if frame.annotation]
    table = read_table(str(folder.root), labelled, folder.dialect, progress, fill_sizes=False)
    origin = folder.dialect.pixel_origin
    right_names = only_right_names(table.boxes.names.tolist(), listed, folder.settings.aliases)
    faults, repaired, settled = check_sizes(table, [headers.get(id) for id in table.ids], origin, wrong_size)
    if right_names:
        names = np.array([right_names.get(name, name) for name in table.boxes.names], object)
        repaired = replace(repaired, boxes=replace(repaired.boxes, names=names))
    faults += [
        *_stale_names(table, folder.frames),
        *class_faults(table, listed, right_names),
        *BoxCheck(repaired, origin).faults(settled),
    ]
    by_file: dict[str, list[Fault]] = defaultdict(list)
    for fault in faults:
        by_file[str(folder.frames[table.ids[fault.frame]].annotation)].append(fault)
    task = partial(_locate, folder.root, folder.dialect, repair)
    parts = map_chunks(task, list(by_file.items()), _FILES_A_TASK, "Locating faults", progress)
    return table, [f for part in parts for f in part[0]], [r for part in parts for r in part[1]]


def _stale_names(table: FrameTable, frames: Mapping[str, Frame]) -> Iterator[Fault]:
    for index, (id, stated) in enumerate(zip(table.ids, table.filenames, strict=True)):
        name = posixpath.basename(frames[id].image or "")
        # Early labelImg leaves the ending off, CVAT adds the folder, and people turn .jpeg into .jpg.
        named = posixpath.basename(stated.replace("\\", "/"))
        if name and named and name.rpartition(".")[0] not in (named, named.rpartition(".")[0]):
            message = f'it names "{stated}", but its picture is "{name}"'
            yield Fault(Rule.FILENAME_STALE, index, None, "filename", message, {"filename": name})


def _locate(
    root: Path, dialect: Dialect, repair: bool, files: Sequence[tuple[str, list[Fault]]]
) -> tuple[list[Finding], list[tuple[str, bytes | None, bytes]]]:
    """Open each faulty file, to give its faults their lines and to make its repairs."""
    findings, repairs = [], []
    for name, faults in files:
        document = VocDocument.read(root / name, dialect)
        for fault in faults:
            message = fault.message
            if fault.rule is Rule.BOX_NOT_NUMBER and (text := document.text(fault.box, fault.path)):
                message += f' ("{text[:40]}")'
            findings.append(
                _finding(fault.rule, name, message, document.line(fault.box, fault.path), fault.fixable)
            )
            for path, text in fault.edits.items():
                document.set_text(fault.box, path, text)
            if fault.remove and fault.box is not None:
                document.remove(fault.box)
        if repair and any(fault.fixable for fault in faults):
            repairs.append((name, document.original, document.to_bytes()))
    return findings, repairs

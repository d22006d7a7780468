"""`curate import`: bring VOC, COCO or YOLO into a dataset, leaving the source as it is."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np

from curate.checks.classes import misspellings
from curate.checks.pictures import digests
from curate.core.errors import CurateError
from curate.core.files import encode_stored
from curate.core.findings import Finding
from curate.core.progress import Progress, silent
from curate.dataset import Dataset, Frame, history, videos
from curate.dataset.folder import class_settings
from curate.dataset.layout import suffix_of
from curate.dataset.naming import NamePattern
from curate.dataset.settings import Settings
from curate.dataset.sources import open_source
from curate.dataset.sources.delivery import Delivery, Incoming
from curate.dataset.splits import SIDES, encode_list, list_name
from curate.dataset.writer import Change, current_bytes
from curate.formats.voc_document import VocDocument

_NAME_BYTES = 200


class ImportResult(msgspec.Struct):
    format: str
    frames: int = 0
    """Frames that were added, or were given their annotation."""
    boxes: int = 0
    already_there: int = 0
    renamed: dict[str, str] = {}
    """The new ids of frames whose name another frame had."""
    timed: int = 0
    """Frames of the source that have a video and a time."""
    left_out: dict[str, int] = {}
    """COCO and YOLO boxes that mean nothing, by reason."""
    skipped: list[Finding] = []


def import_(
    source: str | Path,
    dataset: str | Path,
    *,
    classes: str | Path | None = None,
    pattern: str | None = None,
    interval_seconds: float | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> ImportResult:
    """Copy a folder, COCO file or YOLO data.yaml into `dataset`, as one change that `undo` takes back.

    `pattern`, such as "{video}_{number}", gives frames their video and time from their names;
    `interval_seconds` is the time from one number to the next.
    """
    source = Path(source).expanduser()
    target = Dataset(dataset, may_be_new=True)
    if interval_seconds is not None and pattern is None:
        raise CurateError("--interval needs a pattern", "add one such as --pattern '{video}_{number}'")
    names = None if pattern is None else NamePattern(pattern, interval_seconds, source.resolve().stem)
    chosen = (
        None
        if classes is None
        else Dataset(dataset, encoding=encoding, may_be_new=True).read_class_list(classes)
    )
    delivery = open_source(source, target, chosen, encoding, progress)
    if names is not None:
        _time_frames(delivery, names, str(pattern))
    result = ImportResult(delivery.format, skipped=delivery.skipped)
    with target.lock("import"), target.change("import", progress) as change:
        target.refresh()
        _merge_settings(target, change, delivery, chosen)
        ids = _Placing(target, change, result).place_all(delivery.frames, progress)
        _merge_splits(
            target, change, {s: [ids[n] for n in listed if n in ids] for s, listed in delivery.splits.items()}
        )
        origins = {ids[name]: origin for name, origin in delivery.origins.items() if name in ids}
        _merge_origins(target, change, origins, replace=names is not None)
    result.timed = len(origins)
    return result


def _time_frames(delivery: Delivery, names: NamePattern, pattern: str) -> None:
    found = {frame.name: origin for frame in delivery.frames if (origin := names.origin(frame.name))}
    if delivery.frames and not found:
        example = posixpath.basename(delivery.frames[0].name)
        raise CurateError(f'no frame\'s name fits "{pattern}"', f'the first is named "{example}"')
    delivery.origins |= found


def _merge_settings(target: Dataset, change: Change, delivery: Delivery, chosen: Settings | None) -> None:
    """A dataset without a class list takes the source's, or else the names in use but for likely typos."""
    theirs, ours = delivery.settings, target.settings
    values: dict[str, object] = {}
    if delivery.format == "voc" and theirs.pixel_origin != ours.pixel_origin:
        if target.labelled_ids():
            message = f"it has pixel_origin {ours.pixel_origin}, and the source has {theirs.pixel_origin}"
            raise CurateError(
                message, "set the same in each curate.toml, or import into a new dataset", target.root
            )
        values["pixel_origin"] = theirs.pixel_origin
    if theirs.aliases:
        values["aliases"] = theirs.aliases | ours.aliases
    if chosen is not None:
        values |= class_settings(chosen)
    elif ours.classes:
        values["classes"] = ours.classes + [
            n for n in theirs.classes if n not in (*ours.classes, *ours.aliases)
        ]
    else:
        counts = Counter(target.read_annotations().boxes.names.tolist())
        if not theirs.classes:
            for frame in delivery.frames:
                counts.update(frame.counts)
        unlisted = counts.keys() - {
            "",
            *theirs.classes,
            *misspellings(counts),
            *theirs.aliases,
            *ours.aliases,
        }
        values |= class_settings(theirs) | {
            "classes": theirs.classes + sorted(filter(str.isprintable, unlisted))
        }
    target.edit_settings(change, **values)


class _Placing:
    """Finds each incoming frame its id: its own name, unless a different frame has that."""

    def __init__(self, target: Dataset, change: Change, result: ImportResult) -> None:
        self._target, self._change, self._result = target, change, result
        self._images_folder = target.images_folder
        # Without case, as Windows and macOS compare file names.
        self._frames = {id.casefold(): frame for id, frame in target.frames.items()}
        self._digests: dict[str, str] = {}
        self._xml: dict[str, bytes] = {}

    def place_all(self, frames: list[Incoming], progress: Progress) -> dict[str, str]:
        """The id of each frame, by its name in the source."""
        ours = self._target.image_paths()
        met = {_file_name(frame.name).casefold() for frame in frames} | {
            frame.name.casefold() for frame in frames
        }
        ours = {
            id: path for id, path in ours.items() if {id.casefold(), id.casefold().rpartition("-")[0]} & met
        }
        paths = list({*ours.values(), *(frame.image for frame in frames if frame.image)})
        by_path = dict(zip(paths, digests(paths, progress), strict=True))
        self._digests = {id: by_path[path] for id, path in ours.items()}
        ids = {}
        for frame in frames:
            if frame.image and not by_path[frame.image]:
                self._skip("image-unreadable", frame.image, "cannot read it", "check its rights")
            else:
                ids[frame.name] = self._place(frame, by_path.get(frame.image or ""))
        return ids

    def _place(self, new: Incoming, digest: str | None) -> str:
        name, mark = _file_name(new.name), digest or history.digest(new.xml or b"")
        own = (
            [new.name] if new.name.casefold() in self._frames else []
        )  # a nested id, when adding times in place
        for id in (*own, name, f"{name}-{mark[:8]}", f"{name}-{mark[:32]}"):
            frame = known = self._frames.get(id.casefold()) or Frame(id, None, None)
            if self._is_same(known, new, digest):
                break
        if new.image and digest and not frame.image:
            frame = frame._replace(
                image=posixpath.normpath(f"{self._images_folder}/{frame.id}{suffix_of(new.image)}")
            )
            self._change.copy(Path(new.image), str(frame.image), digest)
            self._digests[frame.id] = digest
        if new.xml is not None and not frame.annotation:
            frame = self._annotate(frame, new, new.xml)
        elif new.xml is not None and not self._has_boxes_of(frame, new.xml):
            message = f'the dataset has other boxes for "{frame.id}", and keeps them'
            self._skip(
                "annotation-differs",
                new.image or new.name,
                message,
                "to take these, delete its XML file there first",
            )
            return frame.id
        self._frames[frame.id.casefold()] = frame
        self._result.frames += frame != known
        self._result.already_there += frame == known
        if frame != known and frame.id not in (name, new.name):
            self._result.renamed[new.name] = frame.id
        return frame.id

    def _is_same(self, known: Frame, new: Incoming, digest: str | None) -> bool:
        if known.image and digest:
            return self._digests.get(known.id) == digest
        return not known.annotation or new.xml is None or self._has_boxes_of(known, new.xml)

    def _has_boxes_of(self, frame: Frame, xml: bytes) -> bool:
        path = self._target.root / str(frame.annotation)
        ours = self._xml.get(frame.id) or current_bytes(path) or b""
        if ours == xml:
            return True
        try:
            a, b = (VocDocument(path, data, self._target.dialect).boxes for data in (ours, xml))
        except CurateError:
            return False
        return np.array_equal(a.names, b.names) and np.allclose(
            a.xyxy, b.xyxy, rtol=0, atol=1, equal_nan=True
        )

    def _annotate(self, frame: Frame, new: Incoming, xml: bytes) -> Frame:
        target, picture = self._target, posixpath.basename(frame.image or "")
        name = target.annotation_name(frame)
        if picture and picture != posixpath.basename(new.image or picture):
            document = VocDocument(target.root / name, xml, target.dialect)
            document.set_text(None, "filename", picture)
            xml = document.to_bytes()
        self._change.write(name, xml, None)
        self._xml[frame.id] = xml
        self._result.boxes += new.counts.total()
        if new.left_out:
            self._result.left_out = dict(Counter(self._result.left_out) + Counter(new.left_out))
        return frame._replace(annotation=name)

    def _skip(self, rule: str, file: str, message: str, help: str) -> None:
        self._result.skipped.append(Finding(rule, "error", file, None, message, help))


def _file_name(name: str) -> str:
    """The last part of a source's path, fit to be a file's name: a COCO file may hold anything there."""
    safe = re.sub(r'[\x00-\x1f\x85\u2028\u2029<>:"\\|?*]', "_", posixpath.basename(name)).lstrip(".")
    return safe.encode()[:_NAME_BYTES].decode(errors="ignore") or "frame"


def _merge_splits(target: Dataset, change: Change, splits: Mapping[str, list[str]]) -> None:
    """Frames that the dataset already has on a side stay there."""
    sided = {id for side in SIDES for id in target.splits.get(side, ())}
    merged = dict(target.splits)
    for split, ids in splits.items():
        new = [id for id in ids if split not in (*SIDES, "trainval") or id not in sided]
        merged[split] = list(dict.fromkeys([*merged.get(split, ()), *new]))
    if "train" in merged and "val" in merged:
        merged["trainval"] = list(
            dict.fromkeys([*merged.get("trainval", ()), *merged["train"], *merged["val"]])
        )
    if merged != target.splits:
        for split, ids in merged.items():
            if ids and (ids != target.splits.get(split) or not (target.root / list_name(split)).exists()):
                change.replace(list_name(split), encode_list(ids))


def _merge_origins(
    target: Dataset, change: Change, origins: Mapping[str, videos.Origin], *, replace: bool
) -> None:
    """Times that `sample` decoded always stay; those from an earlier pattern give way if `replace`."""
    records = {record.name: record for record in videos.read_videos(target.root)}
    fixed = {f.id for r in records.values() if r.digest or not replace for f in r.frames}
    added: dict[str, list[videos.VideoFrame]] = defaultdict(list)
    for id, origin in origins.items():
        if id not in fixed:
            added[origin.video].append(videos.VideoFrame(id, origin.time_seconds))
    moved = origins.keys() - fixed
    for name in records.keys() | added.keys():
        record = records.get(name) or videos.VideoRecord(name, [])
        frames = [frame for frame in record.frames if frame.id not in moved] + added[name]
        if frames != record.frames:
            record.frames = sorted(frames, key=lambda frame: frame.time_seconds)
            path = videos.record_path(Path(), name).as_posix()
            change.replace(path, encode_stored(record) if record.frames or record.digest else None)

"""A dataset: any folder of pictures and Pascal VOC files."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from curate.core import limits
from curate.core.boxes import Boxes, FrameTable
from curate.core.errors import CurateError, NewerVersionError
from curate.core.files import read_bytes, write_atomic
from curate.core.findings import Finding
from curate.core.images import read_header
from curate.core.progress import Progress, silent
from curate.core.tasks import map_chunks
from curate.dataset.layout import ANNOTATIONS, IMAGES, PREDICTIONS, SETTINGS, Frame, find_frames
from curate.dataset.reading import read_table
from curate.dataset.settings import Settings, edited_settings, read_class_list, read_settings
from curate.dataset.splits import read_splits
from curate.formats import voc
from curate.formats.predictions import Prediction, decode_prediction, encode_prediction
from curate.formats.voc_document import VocDocument
from curate.formats.voc_writing import new_file

if TYPE_CHECKING:
    from curate.dataset.writer import Change


_FILES_A_TASK = 300


class Dataset:
    """The folder as it was when first asked. Opening and reading write nothing; `refresh` looks again."""

    def __init__(self, path: str | Path, *, encoding: str | None = None, may_be_new: bool = False) -> None:
        """Raises CurateError for a missing folder or one without frames, unless it `may_be_new`."""
        root = Path(path).expanduser()
        if root.name in (IMAGES, ANNOTATIONS) and (root.parent / IMAGES).is_dir():
            root = root.parent
        self.root = root
        self._encoding = encoding
        if root.exists() and not root.is_dir():
            raise CurateError("this is a file, and a dataset is a folder", "give the dataset's folder", root)
        if not (may_be_new or root.exists()):
            raise CurateError("there is no such folder", "check the path", root)
        _ = self.dialect  # damaged or newer settings stop every command before it starts
        if not (may_be_new or self.frames):
            help = "make a dataset with `curate sample` or `curate import`"
            raise CurateError("the folder holds no pictures and no VOC XML", help, root)

    def refresh(self) -> None:
        """Forget what has been read of the folder."""
        for name, member in vars(Dataset).items():
            if isinstance(member, cached_property):
                vars(self).pop(name, None)

    @cached_property
    def settings(self) -> Settings:
        """`curate.toml`; without it, the defaults and the `classes.txt` that labelImg leaves, if any."""
        if (self.root / SETTINGS).exists():
            return read_settings(self.root / SETTINGS)
        listed = self.root / "classes.txt"
        if listed.is_file() and listed.stat().st_size:
            return self.read_class_list(listed)
        return Settings()

    @cached_property
    def dialect(self) -> voc.Dialect:
        return voc.Dialect(self._encoding or self.settings.encoding, self.settings.pixel_origin)

    @cached_property
    def frames(self) -> dict[str, Frame]:
        """Every frame, labelled or not, by id, sorted. An id may hold `/`."""
        return find_frames(self.root, self._named_image) if self.root.exists() else {}

    def _named_image(self, annotation: str) -> str:
        try:
            return VocDocument.read(self.root / annotation, self.dialect).text(None, "filename")
        except CurateError:
            return ""  # it is reported when its boxes are read

    @cached_property
    def splits(self) -> dict[str, list[str]]:
        """Frame ids by split name."""
        return read_splits(self.root, self.frames)

    def labelled_ids(self, split: str | None = None) -> list[str]:
        """The frames that have an annotation file, of one split or of all."""
        if split is not None and split not in self.splits:
            help = (
                f"choose from: {', '.join(self.splits)}" if self.splits else "make some with `curate split`"
            )
            raise CurateError(f'there is no split "{split}"', help, self.root)
        return [
            id for id in (self.frames if split is None else self.splits[split]) if self.frames[id].annotation
        ]

    def training_ids(self, split: str | None = None) -> list[str]:
        """The labelled frames of `split`, or else those not listed in val or test."""
        if split is not None:
            return self.labelled_ids(split)
        ids = self.labelled_ids()
        return [id for id, side in zip(ids, self.sides(ids), strict=True) if side == "train"]

    def sides(self, ids: Iterable[str]) -> list[str]:
        """For each frame "test" or "val" if it is listed there, else "train"."""
        listed = {id: side for side in ("val", "test") for id in self.splits.get(side, ())}
        return [listed.get(id, "train") for id in ids]

    def class_order(self, used: Iterable[str]) -> list[str]:
        """The listed classes, then the other `used` names, sorted."""
        listed = self.settings.classes
        return listed + sorted(set(used) - {*listed, ""})

    @property
    def images_folder(self) -> str:
        """Where new pictures go, relative to the dataset."""
        if not (self.root / IMAGES).is_dir():
            for frame in self.frames.values():
                if frame.image:
                    return frame.image.rpartition(frame.id)[0].rstrip("/") or "."
        return IMAGES

    def image_path(self, id: str) -> Path:
        frame = self.frames[id]
        if frame.image is None:
            raise CurateError("it has no picture", "put the picture back", self.root / str(frame.annotation))
        return self.root / frame.image

    def image_paths(self) -> dict[str, str]:
        """The path of each picture, by frame id."""
        return {id: f"{self.root}/{frame.image}" for id, frame in self.frames.items() if frame.image}

    def annotation_path(self, id: str) -> Path:
        return self.root / self.annotation_name(self.frames[id])

    def annotation_name(self, frame: Frame) -> str:
        """Where a frame's annotation is, or would be: with those of its neighbours, else in Annotations."""
        if frame.annotation:
            return frame.annotation
        folder = self._annotation_folders.get(posixpath.dirname(frame.image or ""))
        if folder is None:
            return f"{ANNOTATIONS}/{frame.id}.xml"
        return posixpath.join(folder, f"{posixpath.basename(frame.id)}.xml")

    @cached_property
    def _annotation_folders(self) -> dict[str, str]:
        pairs = ((f.image, f.annotation) for f in self.frames.values() if f.image and f.annotation)
        return {posixpath.dirname(image): posixpath.dirname(annotation) for image, annotation in pairs}

    def prediction_path(self, id: str) -> Path:
        return self.root / PREDICTIONS / f"{id}.xml"

    def read_annotations(self, ids: Iterable[str] | None = None, progress: Progress = silent) -> FrameTable:
        """The boxes of labelled frames (default: all) with aliases applied, faults and all: see `usable`."""
        frames = [self.frames[id] for id in (self.labelled_ids() if ids is None else ids)]
        table = read_table(str(self.root), frames, self.dialect, progress)
        return replace(table, boxes=self.resolve_aliases(table.boxes))

    def resolve_aliases(self, boxes: Boxes) -> Boxes:
        aliases = {old: new for old, new in self.settings.aliases.items() if old not in self.settings.classes}
        if not aliases:
            return boxes
        return replace(boxes, names=np.array([aliases.get(name, name) for name in boxes.names], object))

    def open_annotation(self, id: str) -> VocDocument:
        """The frame's file as it is now, to edit; an empty one if it has none. Names are as written."""
        path, image = self.annotation_path(id), self.frames[id].image
        if not path.exists():
            picture = self.image_path(id)
            return VocDocument(
                path, new_file(picture.name, read_header(picture)[:2]), self.dialect, exists=False
            )
        document = VocDocument.read(path, self.dialect)
        if image:
            document.size_wh = read_header(self.root / image)[:2]
        return document

    def read_prediction(self, id: str, folder: Path | None = None) -> Prediction | None:
        """The frame's prediction in `Predictions/` or `folder`, with aliases applied; None if it has none."""
        path = self.prediction_path(id) if folder is None else folder / f"{id}.xml"
        if not path.exists():
            return None
        found = decode_prediction(read_bytes(path, limits.XML_BYTES), path, self.dialect)
        boxes, candidates = self.resolve_aliases(found.boxes), self.resolve_aliases(found.candidates)
        return replace(found, boxes=boxes, candidates=candidates)

    def read_predictions(
        self, ids: Sequence[str], folder: Path | None = None, progress: Progress = silent
    ) -> tuple[dict[str, Prediction], list[Finding]]:
        """`read_prediction` of each frame that has one, on all cores; and the files that cannot be read."""
        task = partial(_read_predictions, self.root, self._encoding, folder)
        parts = map_chunks(task, ids, _FILES_A_TASK, "Reading predictions", progress)
        return {id: p for part in parts for id, p in part[0].items()}, [f for part in parts for f in part[1]]

    def write_prediction(self, id: str, prediction: Prediction) -> None:
        data = encode_prediction(prediction, self.image_path(id).name, self.dialect)
        write_atomic(self.prediction_path(id), data)

    def lock(self, name: str) -> AbstractContextManager[None]:
        """Keep a second run of the command `name` off this dataset; it fails at once."""
        from curate.dataset.writer import lock

        return lock(self.root, name, wait_seconds=0)

    @contextmanager
    def change(self, what: str, progress: Progress = silent) -> Iterator["Change"]:
        """Gather edits, and write them as one undoable change when the block ends well.

        Raises ChangedOnDiskError if a file is no longer as it was read.
        """
        from curate.dataset.writer import Change

        change = Change(self.root, what)
        yield change
        change.commit(progress)

    def edit_settings(self, change: "Change", **values: Any) -> None:
        """Set keys of `curate.toml` as part of `change`, making the file if it is missing."""
        path = self.root / SETTINGS
        before = read_bytes(path, limits.SETTINGS_BYTES) if path.exists() else None
        if before is None:
            values = {"classes": self.settings.classes} | values
        elif all(getattr(self.settings, key) == value for key, value in values.items()):
            return
        text = (before or b"").decode("utf-8-sig")
        change.write(SETTINGS, edited_settings(text, msgspec.to_builtins(values)), before)
        self.settings = msgspec.structs.replace(self.settings, **values)

    def read_class_list(self, choice: str | Path) -> Settings:
        return read_class_list(choice, self._encoding)

    def use_classes(self, choice: str | Path | None) -> None:
        """Store the class list that `--classes` names; with None, do nothing."""
        if choice is not None:
            with self.change("--classes") as change:
                self.edit_settings(change, **class_settings(self.read_class_list(choice)))


def _read_predictions(
    root: Path, encoding: str | None, folder: Path | None, ids: Sequence[str]
) -> tuple[dict[str, Prediction], list[Finding]]:
    dataset, found, skipped = Dataset(root, encoding=encoding, may_be_new=True), {}, []
    for id in ids:
        try:
            if prediction := dataset.read_prediction(id, folder):
                found[id] = prediction
        except NewerVersionError:
            raise
        except CurateError as error:
            skipped.append(Finding.from_error("xml-unreadable", error))
    return found, skipped


def class_settings(chosen: Settings) -> dict[str, Any]:
    """The keys of `curate.toml` that a class list sets."""
    return {"classes": chosen.classes, "attentive": chosen.attentive, "ordered": chosen.ordered}

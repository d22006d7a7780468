"""Writing frames out in the layout that each format's trainers expect."""

import io
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image

from curate.core.boxes import EDGES, Boxes, FrameTable
from curate.core.files import replacing, write_atomic
from curate.core.geometry import Array
from curate.core.images import read_image
from curate.dataset.layout import ANNOTATIONS, IMAGES, suffix_of
from curate.dataset.splits import SIDES, encode_list, list_name
from curate.formats import coco, yolo
from curate.formats.voc import Dialect
from curate.formats.voc_document import VocDocument
from curate.formats.voc_writing import written_edges

Format = Literal["voc", "coco", "yolo"]
_JPEG_SUFFIXES = (".jpg", ".jpeg", ".jfif")


class Outgoing(NamedTuple):
    """One frame of an export."""

    row: int
    """In the table of usable boxes."""
    name: str
    """Unique in the export, without folders."""
    side: str
    annotation: str
    image: str | None
    turned: bool
    """Whether an EXIF tag turns the picture."""


@dataclass(frozen=True)
class Export:
    format: Format
    folder: Path
    classes: Sequence[str]
    dialect: Dialect

    def picture_name(self, frame: Outgoing) -> str:
        """VOC readers look for `.jpg` alone. A turned picture is written upright, as JPEG."""
        suffix = suffix_of(frame.image or ".jpg")
        return frame.name + (
            ".jpg" if self.format == "voc" or frame.turned or suffix in _JPEG_SUFFIXES else suffix
        )

    def picture_path(self, frame: Outgoing) -> str:
        return f"{IMAGES if self.format == 'voc' else f'images/{frame.side}'}/{self.picture_name(frame)}"

    def label_path(self, frame: Outgoing) -> str | None:
        paths = {"voc": f"{ANNOTATIONS}/{frame.name}.xml", "yolo": f"labels/{frame.side}/{frame.name}.txt"}
        return paths.get(self.format)

    def write_frames(self, frames: Sequence[tuple[Outgoing, Boxes, Array]]) -> None:
        """Write each frame's picture and label file, given its usable boxes and its size."""
        numbers = {name: number for number, name in enumerate(self.classes)}
        for frame, boxes, size_wh in frames:
            if frame.image:
                self._write_picture(frame.image, self.folder / self.picture_path(frame), turned=frame.turned)
            if path := self.label_path(frame):
                voc = self.format == "voc"
                data = (
                    self._voc(frame, boxes, size_wh) if voc else yolo.encode_labels(boxes, size_wh, numbers)
                )
                write_atomic(self.folder / path, data)

    def _write_picture(self, source: str, target: Path, *, turned: bool) -> None:
        if turned or (target.suffix == ".jpg" and suffix_of(source) not in _JPEG_SUFFIXES):
            buffer = io.BytesIO()
            Image.fromarray(read_image(source)).save(buffer, "JPEG", quality=95, subsampling=0)
            write_atomic(target, buffer.getbuffer())
            return
        theirs = os.stat(source)  # noqa: PTH116
        if target.exists() and ((ours := target.stat()).st_size, ours.st_mtime_ns) == (
            theirs.st_size,
            theirs.st_mtime_ns,
        ):
            return
        # A copy and no link, so that resizing the export cannot alter the dataset.
        with replacing(target) as temporary:
            shutil.copyfile(source, temporary)
            os.utime(temporary, ns=(theirs.st_atime_ns, theirs.st_mtime_ns))

    def _voc(self, frame: Outgoing, boxes: Boxes, size_wh: Array) -> bytes:
        """The frame's own file, so that unknown tags stay, with only usable boxes, in whole pixels."""
        document = VocDocument.read(Path(frame.annotation), self.dialect)
        document.set_size(*size_wh.astype(int))
        document.set_text(None, "filename", self.picture_name(frame))
        written = document.boxes
        kept = np.flatnonzero(~np.any([*written.faults(size_wh).values()], axis=0)).tolist()
        for index in {*range(len(written))} - {*kept}:
            document.remove(index)
        edges = written_edges(boxes.xyxy, size_wh, self.dialect.pixel_origin)
        stated = written.xyxy[kept] + [self.dialect.pixel_origin, self.dialect.pixel_origin, 0, 0]
        for row in np.flatnonzero((edges != stated).any(axis=1) | (boxes.names != written.names[kept])):
            document.set_name(kept[row], boxes.names[row])
            for edge, value in zip(EDGES, edges[row], strict=True):
                document.set_text(kept[row], f"bndbox/{edge}", str(value))
        return document.to_bytes(utf8=True)

    def listings(self, table: FrameTable, frames: Sequence[Outgoing]) -> Iterator[tuple[str, bytes]]:
        """The files that list the frames and classes, by path."""
        sides = {
            side: chosen for side in SIDES if (chosen := [frame for frame in frames if frame.side == side])
        }
        yield "classes.txt", encode_list(self.classes)
        if self.format == "voc":
            sides["trainval"] = [frame for frame in frames if frame.side != "test"]
        for side, chosen in sides.items():
            if self.format == "voc":
                yield list_name(side), encode_list(frame.name for frame in chosen)
            elif self.format == "yolo":
                yield f"{side}.txt", encode_list(f"./{self.picture_path(frame)}" for frame in chosen)
            else:
                part = table.select(np.isin(np.arange(len(table)), [frame.row for frame in chosen]))
                names = [self.picture_name(frame) for frame in chosen]
                yield f"annotations/instances_{side}.json", coco.encode_coco(part, names, self.classes)
        if self.format == "yolo":
            # Trainers refuse a data.yaml without val.
            folders = {"train": "images/train", "val": "images/train"} | {
                side: f"images/{side}" for side in sides
            }
            yield "data.yaml", yolo.encode_data_yaml(self.classes, folders)

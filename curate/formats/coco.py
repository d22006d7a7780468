"""COCO detection JSON. A `bbox` is the left and top edge, the width and the height, in pixels."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from curate.core import limits
from curate.core.boxes import Boxes, FrameTable
from curate.core.errors import CurateError
from curate.core.files import decode_json, read_text
from curate.core.findings import Finding
from curate.core.geometry import sizes
from curate.formats.source import Source, SourceFrame

_Id = int | str


class _Image(msgspec.Struct):
    id: _Id
    file_name: str
    width: float | None = None
    height: float | None = None


class _Flags(msgspec.Struct, frozen=True, gc=False):
    difficult: bool = False
    truncated: bool = False
    occluded: bool = False


class _Annotation(msgspec.Struct, gc=False):
    image_id: _Id
    category_id: _Id
    bbox: list[float | None] | None = None
    iscrowd: bool = False
    ignore: bool = False
    attributes: _Flags | list[Any] | None = None
    """CVAT's place for the flags."""


class _Category(msgspec.Struct):
    id: _Id
    name: str | int
    supercategory: Any = None


class _File(msgspec.Struct):
    images: list[_Image]
    categories: list[_Category] = []
    annotations: list[_Annotation] | None = None


def read_coco(path: Path, split: str | None, encoding: str | None) -> Source:
    """Each frame's `image` is its `file_name`, as written. Crowds and ignored boxes become difficult ones."""
    help = 'export it again as COCO: an object with "images", "annotations" and "categories"'
    file = decode_json(read_text(path, limits.COCO_BYTES, encoding), _File, "COCO", help, path)
    names = {str(category.id): str(category.name).strip() for category in file.categories}
    by_image = defaultdict(list)
    for annotation in file.annotations or ():
        by_image[str(annotation.image_id)].append(annotation)
    ids = {str(image.id) for image in file.images}
    if len(ids) < len(file.images) or len(names) < len(file.categories):
        raise CurateError("two images or two categories share an id", "number them again, each once", path)

    # Roboflow adds a parent category that no box has.
    used = {str(annotation.category_id) for annotation in file.annotations or ()}
    parents = {
        c.supercategory
        for c in file.categories
        if isinstance(c.supercategory, str) and c.supercategory != c.name
    }
    source = Source(
        list(dict.fromkeys(n for id, n in names.items() if n and (id in used or n not in parents)))
    )
    if strays := by_image.keys() - ids:
        message = f"boxes belong to {len(strays):,} image ids that it does not list, such as {min(strays)}"
        source.skipped.append(
            Finding("coco-unreadable", "error", str(path), None, message, "export it again")
        )
    for image in file.images:
        name = image.file_name.replace("\\", "/")
        size = (image.width, image.height) if image.width and image.height else (np.nan, np.nan)
        boxes = None if file.annotations is None else _boxes(by_image[str(image.id)], names)
        source.frames.append(SourceFrame(posixpath.splitext(name)[0], name, size, boxes, split))
    return source


def _boxes(annotations: list[_Annotation], names: dict[str, str]) -> Boxes:
    rows = [a.bbox if a.bbox and len(a.bbox) == 4 else [None] * 4 for a in annotations]
    xyxy = np.array(rows, np.float64).reshape(-1, 4)
    xyxy[:, 2:] += xyxy[:, :2]
    flags = [a.attributes if isinstance(a.attributes, _Flags) else _Flags() for a in annotations]
    return Boxes.of(
        xyxy,
        [names.get(str(a.category_id), "") for a in annotations],
        difficult=[a.iscrowd or a.ignore or f.difficult for a, f in zip(annotations, flags, strict=True)],
        truncated=[f.truncated for f in flags],
        occluded=[f.occluded for f in flags],
    )


class _Written(msgspec.Struct, gc=False):
    id: int
    image_id: int
    category_id: int
    bbox: list[float]
    area: float
    attributes: _Flags
    iscrowd: int = 0
    segmentation: tuple[()] = ()


def encode_coco(table: FrameTable, file_names: Sequence[str], classes: Sequence[str]) -> bytes:
    """Ids count from 1, categories in the order of `classes`."""
    boxes = table.boxes
    ids = {name: id for id, name in enumerate(classes, 1)}
    bbox = np.concatenate([boxes.xyxy[:, :2], sizes(boxes.xyxy)], axis=1).round(3)
    annotations = map(
        _Written,
        range(1, len(boxes) + 1),
        (boxes.frame + 1).tolist(),
        map(ids.__getitem__, boxes.names),
        bbox.tolist(),
        (bbox[:, 2] * bbox[:, 3]).round(3).tolist(),
        map(_Flags, boxes.difficult.tolist(), boxes.truncated.tolist(), boxes.occluded.tolist()),
    )
    images = [
        {"id": id, "file_name": name, "width": width, "height": height}
        for id, (name, (width, height)) in enumerate(
            zip(file_names, table.sizes_wh.astype(int).tolist(), strict=True), 1
        )
    ]
    return msgspec.json.encode(
        {
            "info": {"description": "Exported by curate"},
            "licenses": [],
            "categories": [{"id": id, "name": name, "supercategory": ""} for name, id in ids.items()],
            "images": images,
            "annotations": list(annotations),
        }
    )

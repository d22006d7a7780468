"""Importing a YOLO folder: its class list, splits and labels."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from curate.core.errors import CurateError
from curate.core.files import read_text
from curate.core.findings import Finding
from curate.core.images import read_header
from curate.core.progress import Progress
from curate.dataset.layout import id_of, stem_of
from curate.dataset.settings import Settings, read_class_list
from curate.dataset.sources.delivery import Delivery, Outcome, deliver, from_boxes
from curate.dataset.splits import side_named
from curate.formats import yolo
from curate.formats.source import Source, SourceFrame

_CLASS_FILES = ("classes.txt", "obj.names", "_darknet.labels")


def open_yolo(
    root: Path,
    data_yaml: Path | None,
    files: Mapping[str, list[str]],
    classes: Settings | None,
    origin: int,
    encoding: str | None,
    progress: Progress,
) -> Delivery:
    yamls = sorted(
        files[".yaml"] + files[".yml"], key=lambda p: (p.count("/"), not stem_of(p).startswith("data"))
    )
    data_yaml = data_yaml or (root / yamls[0] if yamls else None)
    lists = [
        root / p for kind in (".txt", ".names", ".labels") for p in files[kind] if p.endswith(_CLASS_FILES)
    ]
    places = {
        side: [f"{name}.txt" for name in (side, "valid" if side == "val" else side)]
        for side in ("train", "val", "test")
    }
    if data_yaml:
        names, places = yolo.read_data_yaml(data_yaml, encoding)
    elif lists or classes:
        names = dict(enumerate((classes or read_class_list(lists[0], encoding)).classes))
    else:
        raise CurateError(
            "these YOLO labels have no data.yaml or classes.txt", "name the classes with --classes", root
        )

    labels = {id_of(path): path for path in files[".txt"]}
    stems = Counter(map(stem_of, files["picture"]))
    by_stem = {stem_of(path): path for path in files[".txt"] if stems[stem_of(path)] == 1}
    sides = _yolo_sides(root, places, files["picture"])
    source = Source(list(dict.fromkeys(names.values())))
    label_of = {}
    for picture in files["picture"]:
        name = picture if stems[stem_of(picture)] > 1 and id_of(picture) in label_of else id_of(picture)
        label_of[name] = labels.get(id_of(picture)) or by_stem.get(stem_of(picture))
        source.frames.append(
            SourceFrame(name, f"{root}/{picture}", (np.nan, np.nan), None, sides.get(picture))
        )
    for path in sorted({p for p in files[".txt"] if "labels" in p.split("/")[:-1]} - {*label_of.values()}):
        if not path.endswith(_CLASS_FILES):
            help = "put the picture back: a YOLO box means nothing without its size"
            source.skipped.append(
                Finding("image-missing", "error", str(root / path), None, "it has no picture", help)
            )
    return deliver("yolo", source, partial(_from_yolo, root, names, label_of, origin), progress)


def _yolo_sides(root: Path, places: Mapping[str, Iterable[str]], pictures: list[str]) -> dict[str, str]:
    """Each picture's side: by a list file that names it, else by the name of a folder that holds it."""
    listed: dict[str, str] = {}
    for side, entries in places.items():
        for path in (root / posixpath.basename(entry) for entry in entries if entry.endswith(".txt")):
            if path.is_file():
                for line in read_text(path).splitlines():
                    listed.setdefault(re.split(r"[/\\]", line.strip())[-1], side)
    sides = {
        picture: listed.get(posixpath.basename(picture))
        or next(filter(None, map(side_named, picture.split("/")[:-1])), None)
        for picture in pictures
    }
    return {picture: side for picture, side in sides.items() if side}


def _from_yolo(
    root: Path, names: Mapping[int, str], label_of: Mapping[str, str | None], origin: int, frame: SourceFrame
) -> Outcome:
    if (label := label_of[frame.name]) is None:
        return from_boxes(origin, frame)
    try:
        size = read_header(str(frame.image))[:2]
        return from_boxes(
            origin, frame._replace(size_wh=size, boxes=yolo.read_labels(root / label, names, size))
        )
    except CurateError as error:
        return from_boxes(origin, frame)[0], Finding.from_error("yolo-unreadable", error)

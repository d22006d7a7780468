"""Split lists: `ImageSets/Main/NAME.txt`, or folders named train, valid and test."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from curate.core.files import read_text
from curate.core.images import IMAGE_SUFFIXES
from curate.dataset.layout import Frame, id_of, suffix_of

FOLDER = "ImageSets/Main"
SIDES = ("train", "val", "test")
_SIDE_NAMES = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_CLASS_LIST = re.compile(r".+_(train|val|trainval|test)")
_FLAGGED = re.compile(r"(.+?)\s+(-1|0|1)")


def side_named(name: str) -> str | None:
    """The side that a file or folder name such as `instances_val2017` stands for."""
    return next(
        (_SIDE_NAMES[word] for word in re.findall("[a-z]+", name.lower()) if word in _SIDE_NAMES), None
    )


def list_files(root: Path) -> list[Path]:
    """The lists of the dataset, and of each year in a VOCdevkit."""
    paths = [*root.glob(f"{FOLDER}/*.txt")] or [
        *root.glob(f"*/{FOLDER}/*.txt"),
        *root.glob(f"*/*/{FOLDER}/*.txt"),
    ]
    return sorted(path for path in paths if not path.name.startswith("."))


def _listed_id(line: str, prefix: str, frames: Mapping[str, Frame]) -> str | None:
    """The frame that a line names: by id, file name or path, with or without a class flag after it."""
    if prefix + line in frames:
        return prefix + line
    line = unicodedata.normalize("NFC", line).replace("\\", "/")
    flagged = _FLAGGED.fullmatch(line.strip())
    for text in (line, line.strip(), flagged[1] if flagged else ""):
        if prefix + text in frames:
            return prefix + text
        if suffix_of(text) in IMAGE_SUFFIXES or suffix_of(text) == ".xml":
            for id in (prefix + id_of(text), prefix + id_of(posixpath.basename(text))):
                if id in frames:
                    return id
    return None


class Line(NamedTuple):
    """One line of a split list. `id` is None if it names no frame."""

    split: str
    file: str
    number: int
    text: str
    id: str | None


def read_lines(root: Path, frames: Mapping[str, Frame], *, class_lists: bool = False) -> Iterator[Line]:
    """The lines of every list.

    The official sets and VoTT write one list a class, such as `dog_val.txt`. Those are read as `val` where
    there is no `val.txt`, or with `class_lists`.
    """
    paths = list_files(root)
    names = {path.stem for path in paths}
    for path in paths:
        lines = {n: line for n, line in enumerate(read_text(path).splitlines(), 1) if line.strip()}
        name = path.stem
        by_class = _CLASS_LIST.fullmatch(name)
        if by_class and all(_FLAGGED.fullmatch(line.strip()) for line in islice(lines.values(), 20)):
            name = by_class[1]
            if name in names and not class_lists:
                continue
        file = path.relative_to(root)
        split, prefix = _SIDE_NAMES.get(name.lower(), name), "".join(f"{part}/" for part in file.parts[:-3])
        place = file.as_posix()
        for number, line in lines.items():
            yield Line(split, place, number, line.strip(), _listed_id(line, prefix, frames))


def read_splits(root: Path, frames: Mapping[str, Frame]) -> dict[str, list[str]]:
    """Frame ids by split name. Lines that name no frame are passed over."""
    splits: dict[str, dict[str, None]] = defaultdict(dict)
    for line in read_lines(root, frames):
        if line.id is not None:
            splits[line.split][line.id] = None
    if not splits.keys() & set(SIDES):
        for id in frames:
            folder, nested, _ = id.partition("/")
            if nested and folder.lower() in _SIDE_NAMES:
                splits[_SIDE_NAMES[folder.lower()]][id] = None
    return {name: list(ids) for name, ids in splits.items()}


def list_name(split: str) -> str:
    return f"{FOLDER}/{split}.txt"


def encode_list(ids: Iterable[str]) -> bytes:
    return "".join(f"{id}\n" for id in ids).encode()

"""Split lists: `ImageSets/Main/NAME.txt`, or folders named train, valid and test."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from curate.core.files import read_text
from curate.core.images import IMAGE_SUFFIXES
from curate.dataset.layout import Frame, id_of, suffix_of

FOLDER = "ImageSets/Main"
SIDES = ("train", "val", "test")
SIDE_NAMES = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_CLASS_LIST = re.compile(r".+_(train|val|trainval|test)")
_FLAGGED = re.compile(r"(.+?)\s+(-1|0|1)")


def list_files(root: Path) -> list[Path]:
    """The lists of the dataset, and of each year in a VOCdevkit."""
    paths = [*root.glob(f"{FOLDER}/*.txt")] or [
        *root.glob(f"*/{FOLDER}/*.txt"),
        *root.glob(f"*/*/{FOLDER}/*.txt"),
    ]
    return sorted(path for path in paths if not path.name.startswith("."))


def listed_id(line: str, prefix: str, frames: Mapping[str, Frame]) -> str | None:
    """The frame that a line names: by id, file name or path, with or without a class flag after it."""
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


def list_prefix(root: Path, path: Path) -> str:
    """What the ids in a list lack: `VOC2007/` for a list in that folder."""
    return "".join(f"{part}/" for part in path.relative_to(root).parts[:-3])


def read_splits(root: Path, frames: Mapping[str, Frame]) -> dict[str, list[str]]:
    """Frame ids by split name. Lines that name no frame are passed over."""
    splits: dict[str, dict[str, None]] = defaultdict(dict)
    paths = list_files(root)
    names = {path.stem for path in paths}
    for path in paths:
        # The official sets and VoTT write one list a class, such as `dog_val.txt`; VoTT writes no other.
        by_class = _CLASS_LIST.fullmatch(path.stem)
        lines = [line for line in read_text(path).splitlines() if line.strip()]
        flagged = by_class is not None and all(_FLAGGED.fullmatch(line.strip()) for line in lines[:20])
        name = by_class[1] if by_class and flagged else path.stem
        if flagged and name in names:
            continue
        prefix = list_prefix(root, path)
        ids = filter(None, (listed_id(line, prefix, frames) for line in lines))
        splits[SIDE_NAMES.get(name.lower(), name)].update(dict.fromkeys(ids))
    if not splits.keys() & set(SIDES):
        for id in frames:
            folder, nested, _ = id.partition("/")
            if nested and folder.lower() in SIDE_NAMES:
                splits[SIDE_NAMES[folder.lower()]][id] = None
    return {name: list(ids) for name, ids in splits.items()}


def encode_list(ids: list[str]) -> bytes:
    return "".join(f"{id}\n" for id in ids).encode()

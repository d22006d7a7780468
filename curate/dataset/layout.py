"""Finding a folder's frames: which picture goes with which XML file, whatever tool laid them out."""

import os
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from curate.core import limits
from curate.core.errors import CurateError
from curate.core.images import IMAGE_SUFFIXES

IMAGES = "JPEGImages"
ANNOTATIONS = "Annotations"
PREDICTIONS = "Predictions"
SETTINGS = "curate.toml"
# Folders that say what kind of file they hold, and so are no part of a frame's id.
_ROLES = frozenset(
    {"jpegimages", "pngimages", "images", "image", "imgs", "img"}
    | {"annotations", "annotation", "labels", "label", "xmls", "xml"}
)
_NEVER_FRAMES = frozenset({"__MACOSX", "@eaDir", "ImageSets", "SegmentationClass", "SegmentationObject"})
_OWN_FOLDERS = frozenset({PREDICTIONS, "Models", "Videos", "Clips", "Segments"})


class Frame(NamedTuple):
    """A picture, its annotation file, or both. The paths are relative to the dataset, with `/`."""

    id: str
    image: str | None
    annotation: str | None


def walk(root: Path, folder: str = "", seen: set[str] | None = None) -> Iterator[str]:
    """Relative paths of the files under `folder`, without hidden and system files or curate's own folders."""
    seen = set() if seen is None else seen
    real = os.path.realpath(root / folder)
    if real in seen:  # a link back to a folder above
        return
    seen.add(real)
    if folder.count("/") >= limits.FOLDER_DEPTH:
        raise CurateError(
            f"folders are nested over {limits.FOLDER_DEPTH} deep", "flatten them", root / folder
        )
    with os.scandir(root / folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _NEVER_FRAMES:
            continue
        path = f"{folder}/{entry.name}" if folder else entry.name
        if not entry.is_dir():
            # A broken link is listed, so that it is reported; a pipe or a device would never finish reading.
            if entry.is_file() or not Path(entry.path).exists():
                yield path
        elif entry.name not in _OWN_FOLDERS or not (folder == "" or (root / folder / SETTINGS).exists()):
            yield from walk(root, path, seen)


def suffix_of(path: str) -> str:
    return path[path.rfind(".") :].lower()


def stem_of(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def id_of(path: str) -> str:
    """`JPEGImages/a/b.jpg` and `Annotations/a/b.xml` both give `a/b`."""
    *folders, name = path.split("/")
    id = "/".join([*(part for part in folders if part.lower() not in _ROLES), name[: name.rfind(".")]])
    if id.isascii():
        return id
    if any("\ud800" <= character <= "\udfff" for character in id):
        help = "unpack its archive again with the right encoding (`unzip -O gbk`), or rename it"
        raise CurateError("the file's name is not UTF-8", help, path)
    # macOS stores accented letters decomposed; lists and other systems do not.
    return unicodedata.normalize("NFC", id)


def find_frames(root: Path, named_image: Callable[[str], str]) -> dict[str, Frame]:
    """Every frame under `root`, sorted by id. `named_image` gives the `<filename>` of an XML file."""
    standard = (root / IMAGES).is_dir()
    paths = [path for top in (ANNOTATIONS, IMAGES) if (root / top).is_dir() for path in walk(root, top)]
    if not standard or not any(suffix_of(path) == ".xml" for path in paths):
        others = [path for path in walk(root) if not path.startswith((f"{ANNOTATIONS}/", f"{IMAGES}/"))]
        # Beside JPEGImages, other pictures are plots or exports, not frames.
        paths += [p for p in others if not standard or p.partition("/")[0].lower() in _ROLES]
    images = _by_id([path for path in paths if suffix_of(path) in IMAGE_SUFFIXES])
    annotations = _by_id([path for path in paths if suffix_of(path) == ".xml"])

    def stem(path: str) -> str:
        return stem_of(path).casefold()

    def name(path: str) -> str:
        return posixpath.basename(path).casefold()

    _pair(images, annotations, stem, stem)
    _pair(images, annotations, name, stem)
    _pair(images, annotations, name, lambda path: name(named_image(path).replace("\\", "/")))
    return {id: Frame(id, images.get(id), annotations.get(id)) for id in sorted(images | annotations)}


def _by_id(paths: list[str]) -> dict[str, str]:
    """A file whose id is taken, like `a.png` beside `a.jpg`, keeps its ending in its id."""
    found: dict[str, str] = {}
    for path in paths:
        id = id_of(path)
        while id in found:
            id += suffix_of(path)
        found[id] = path
    return found


def _pair(
    images: dict[str, str],
    annotations: dict[str, str],
    image_key: Callable[[str], str],
    annotation_key: Callable[[str], str],
) -> None:
    """Give a lone XML file the id of a lone picture, where their keys match each other and nothing else."""
    lone_images, lone_annotations = images.keys() - annotations.keys(), annotations.keys() - images.keys()
    if not (lone_images and lone_annotations):
        return
    groups: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for id in lone_images:
        groups[image_key(images[id])][0].append(id)
    for id in lone_annotations:
        groups[annotation_key(annotations[id])][1].append(id)
    for image_ids, annotation_ids in groups.values():
        if len(image_ids) == len(annotation_ids) == 1:
            annotations[image_ids[0]] = annotations.pop(annotation_ids[0])

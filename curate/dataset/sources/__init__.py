"""Opening what is to be imported, in whichever format."""

from collections import defaultdict
from pathlib import Path

from curate.core.errors import CurateError
from curate.core.images import IMAGE_SUFFIXES
from curate.core.progress import Progress
from curate.dataset.folder import Dataset
from curate.dataset.layout import stem_of, suffix_of, walk
from curate.dataset.settings import Settings
from curate.dataset.sources.coco import is_coco, open_coco
from curate.dataset.sources.delivery import Delivery
from curate.dataset.sources.voc import open_voc
from curate.dataset.sources.yolo import open_yolo


def open_source(
    source: Path, target: Dataset, classes: Settings | None, encoding: str | None, progress: Progress
) -> Delivery:
    """`source` is a folder, a COCO JSON file or a YOLO data.yaml. The target may lie inside it."""
    if not source.exists():
        raise CurateError("there is no such file or folder", "check the path", source)
    suffix = source.suffix.lower() if source.is_file() else ""
    if source.is_file() and suffix not in (".json", ".yaml", ".yml"):
        help = "unpack it first" if suffix in (".zip", ".gz", ".tar", ".rar", ".7z") else "give its folder"
        raise CurateError("this is no folder, COCO JSON file or YOLO data.yaml", help, source)
    root = source.parent if suffix else source
    if root.resolve().name.lower() in ("annotations", "labels"):
        root = root.resolve().parent
    inside = target.root.resolve().is_relative_to(root.resolve()) and target.root.resolve() != root.resolve()
    own = f"{target.root.resolve().relative_to(root.resolve()).as_posix()}/" if inside else None
    files: dict[str, list[str]] = defaultdict(list)
    for path in walk(root):
        if not (own and path.startswith(own)):
            files["picture" if suffix_of(path) in IMAGE_SUFFIXES else suffix_of(path)].append(path)

    origin = target.dialect.pixel_origin
    if suffix == ".json":
        return open_coco(root, [source], files["picture"], origin, encoding, progress)
    if (
        not suffix
        and not files[".xml"]
        and (found := [root / p for p in files[".json"] if is_coco(root / p)])
    ):
        return open_coco(root, found, files["picture"], origin, encoding, progress)
    if suffix or (not files[".xml"] and {*map(stem_of, files[".txt"])} & {*map(stem_of, files["picture"])}):
        return open_yolo(root, source if suffix else None, files, classes, origin, encoding, progress)
    return open_voc(Dataset(source, encoding=encoding or target.settings.encoding), own, progress)

"""Importing COCO files, and finding their pictures."""

import posixpath
from collections import defaultdict
from functools import partial
from pathlib import Path

from curate.core import limits
from curate.core.files import read_bytes
from curate.core.progress import Progress
from curate.dataset.sources.delivery import Delivery, deliver, from_boxes
from curate.dataset.splits import side_named
from curate.formats import coco
from curate.formats.source import Source


def is_coco(path: Path) -> bool:
    data = read_bytes(path, limits.COCO_BYTES)
    return (
        b'"images"' in data
        and b'"file_name"' in data
        and not path.name.startswith(("captions_", "person_keypoints_"))
    )


def open_coco(
    root: Path, paths: list[Path], pictures: list[str], origin: int, encoding: str | None, progress: Progress
) -> Delivery:
    by_name = defaultdict(list)
    for picture in pictures:
        by_name[posixpath.basename(picture)].append(picture)
    merged = Source()
    for path in paths:
        side = side_named(path.stem) or side_named(path.parent.name)
        source = coco.read_coco(path, side, encoding)
        merged.classes += [name for name in source.classes if name not in merged.classes]
        merged.skipped += source.skipped
        for frame in source.frames:
            # Only pictures found under the source's folder are ever opened, whatever path the file gives.
            alike = by_name.get(posixpath.basename(str(frame.image)), [])
            alike = [p for p in alike if f"/{p}".endswith(f"/{frame.image}")] or alike
            alike = [p for p in alike if side and side in map(side_named, p.split("/")[:-1])] or alike
            alike = [p for p in alike if (root / p).is_relative_to(path.parent)] or alike
            image = f"{root}/{min(alike, key=len)}" if alike else None
            merged.frames.append(
                frame._replace(name=f"{path.stem}-{paths.index(path)}/{frame.name}", image=image)
            )
    return deliver("coco", merged, partial(from_boxes, origin), progress)

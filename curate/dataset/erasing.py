"""Removing frames for good, with every earlier copy of their files. Nothing here can be undone."""

import shutil
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from curate.core.files import read_text, write_atomic
from curate.dataset import history
from curate.dataset.folder import Dataset
from curate.dataset.layout import id_of
from curate.dataset.splits import read_lines
from curate.dataset.writer import UNDONE

CACHE = ".curate/cache"


def frame_files(dataset: Dataset, ids: Collection[str]) -> list[Path]:
    """The pictures, annotations and predictions of these frames."""
    frames = [dataset.frames[id] for id in ids if id in dataset.frames]
    paths = [dataset.root / name for frame in frames for name in (frame.image, frame.annotation) if name]
    return paths + [path for path in map(dataset.prediction_path, ids) if path.exists()]


def erase_frames(dataset: Dataset, ids: Collection[str], also: Collection[str]) -> None:
    """Call it under the write lock. Earlier copies of the relative paths `also` go too.

    The frames' own files go last, so that a run that is cut short finds them again.
    """
    root, files = dataset.root, frame_files(dataset, ids)
    lines = defaultdict(set)
    for line in read_lines(root, dataset.frames, class_lists=True):
        if line.id in ids or line.text in ids:
            lines[line.file].add(line.number)
    names = {*also, *lines, *(path.relative_to(root).as_posix() for path in files)}

    def concerned(name: str) -> bool:
        return name in names or id_of(name) in ids or name.startswith(tuple(also))

    for path in history.entries(root):
        entry, before = history.read_entry(path)
        if any(map(concerned, entry.files)):
            entry.files = {name: digest for name, digest in entry.files.items() if not concerned(name)}
            if entry.files:
                history.write_entry(path, entry, {name: before[name] for name in before.keys() & entry.files})
            else:
                path.unlink()
    for kept in (root / UNDONE).glob("*"):
        for path in list(kept.rglob("*")):
            if path.is_file() and concerned(path.relative_to(kept).as_posix()):
                path.unlink()
    if (root / CACHE).exists():
        shutil.rmtree(root / CACHE)
    for name, numbers in lines.items():
        kept_lines = enumerate(read_text(root / name).splitlines(keepends=True), 1)
        write_atomic(
            root / name, "".join(line for number, line in kept_lines if number not in numbers).encode()
        )
    # A killed command leaves its temporary file, which may hold one of these frames.
    leftovers = [
        path
        for folder in {root / history.FOLDER, *(f.parent for f in files)}
        for path in folder.glob(".*.tmp.*")
    ]
    for path in (*leftovers, *files):
        path.unlink(missing_ok=True)

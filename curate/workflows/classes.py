"""`curate classes`: list, rename, merge and drop classes."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from curate.core.errors import CurateError
from curate.core.findings import Finding
from curate.core.progress import Progress, silent
from curate.core.spelling import choose_from
from curate.core.tasks import map_chunks
from curate.dataset import Dataset, clips, segments
from curate.dataset.folder import class_settings
from curate.dataset.settings import check_class_names
from curate.formats.voc import Dialect
from curate.formats.voc_document import VocDocument

_FILES_A_TASK = 200


class ClassesResult(msgspec.Struct):
    classes: dict[str, int]
    """Boxes by class after the change, in the dataset's order."""
    unlisted: list[str]
    """Those of them that the class list lacks."""
    renamed: int
    """Boxes."""
    dropped: int
    files: int
    dry_run: bool
    skipped: list[Finding]


def classes(
    dataset: str | Path,
    *,
    rename: Mapping[str, str] | None = None,
    drop: Iterable[str] = (),
    min_count: int = 0,
    add: Iterable[str] = (),
    use: str | Path | None = None,
    store: bool = False,
    dry_run: bool = False,
    encoding: str | None = None,
    progress: Progress = silent,
) -> ClassesResult:
    """Change the classes in every label and in the class list, as one change that `undo` takes back.

    `rename` maps old names to new; a new name that exists merges the two. `min_count` drops the classes
    that have fewer boxes after that. `use` replaces the list, and `store` adds every name in use to it.
    With no change asked for, nothing is written.
    """
    folder = Dataset(dataset, encoding=encoding)
    table = folder.read_annotations(progress=progress)
    counts = Counter(table.boxes.names.tolist())
    rename, drop, add = dict(rename or {}), set(drop), list(add)
    known = folder.class_order(counts)
    for name in (*rename, *drop):
        if name not in known:
            raise CurateError(f'there is no class "{name}"', choose_from(name, known), folder.root)
    check_class_names(list({*rename.values(), *add}))

    after: Counter[str] = Counter()
    for name in set(known) - drop:
        after[rename.get(name, name)] += counts[name]
    drop |= {name for name in known if after[rename.get(name, name)] < min_count}
    fates = {name: None if name in drop else rename[name] for name in known if name in drop or name in rename}
    after = Counter({name: count for name, count in after.items() if count >= min_count})

    def kept(names: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(filter(None, (fates.get(name, name) for name in names))))

    settings = folder.settings if use is None else folder.read_class_list(use)
    # Adding to no list at all would make every class in use an unknown one.
    listed = kept(settings.classes + (known if store or (add and not settings.classes) else [])) + add
    listed = list(dict.fromkeys(listed))
    # An old name stays as an alias, for later imports and for models that were trained on it.
    aliases = {old: fates.get(new, new) for old, new in folder.settings.aliases.items()} | fates
    values = class_settings(settings) | {
        "classes": listed,
        "attentive": settings.attentive and kept(settings.attentive),
        "aliases": {old: new for old, new in aliases.items() if new and old not in after},
    }

    touched = sorted(
        {table.ids[frame] for frame in table.boxes.frame[np.isin(table.boxes.names, list(fates))]}
    )
    if not dry_run and (fates or add or store or use is not None):
        as_written = {
            old: fates[new]
            for old, new in folder.settings.aliases.items()
            if new in fates and old not in known
        }
        task = partial(_edit, folder.root, folder.dialect, as_written | fates)
        names = [str(folder.frames[id].annotation) for id in touched]
        with folder.change("classes", progress) as change:
            for part in map_chunks(task, names, _FILES_A_TASK, "Editing", progress):
                for name, before, edited in part:
                    change.write(name, edited, before)
            segments.rename_classes(folder.root, change, fates)
            if folder.settings.ordered and not folder.settings.clips.levels:
                clips.rename_levels(folder.root, change, fates)
            folder.edit_settings(change, **values)
    unlisted = sorted(after.keys() - set(listed))
    return ClassesResult(
        classes={name: after[name] for name in listed + unlisted if after[name] or name in listed},
        unlisted=[name for name in unlisted if after[name]],
        renamed=sum(counts[name] for name, fate in fates.items() if fate),
        dropped=sum(counts[name] for name in drop),
        files=len(touched),
        dry_run=dry_run,
        skipped=list(table.skipped),
    )


def _edit(
    root: Path, dialect: Dialect, fates: Mapping[str, str | None], names: Sequence[str]
) -> list[tuple[str, bytes | None, bytes]]:
    """Each file's name, bytes and new bytes. A fate of None drops the class."""
    edits = []
    for name in names:
        document = VocDocument.read(root / name, dialect)
        for index, written in enumerate(document.names):
            if fate := fates.get(written):
                document.set_name(index, fate)
            elif written in fates:
                document.remove(index)
        edits.append((name, document.original, document.to_bytes()))
    return edits

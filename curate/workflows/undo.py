"""`curate undo`: restore the bytes from before the last change."""

from pathlib import Path

import msgspec

from curate.core.errors import CurateError
from curate.core.progress import Progress, silent
from curate.dataset import history
from curate.dataset.writer import undo_last


class UndoResult(msgspec.Struct):
    what: str
    """The command that made the change."""
    time: str
    files: list[str]
    earlier_changes: int


def undo(dataset: str | Path, *, force: bool = False, progress: Progress = silent) -> UndoResult:
    """Take back the last change that curate made. Each call goes one further back.

    It refuses if another program has edited one of the files since, unless `force`. What it displaces is
    kept under `.curate/undone/`.
    """
    # No Dataset is opened, so that undo still works when the settings are damaged.
    root = Path(dataset).expanduser()
    if not root.is_dir():
        raise CurateError("there is no such folder", "check the path", root)
    entry = undo_last(root, force=force, progress=progress)
    return UndoResult(entry.what, entry.time, list(entry.files), len(history.entries(root)))

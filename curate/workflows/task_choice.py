"""What `train`, `eval` and `review` work on: boxes, segments or clips."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, get_args

from curate.core.errors import CurateError
from curate.core.spelling import choose_from
from curate.dataset import Dataset
from curate.dataset.lesson_files import CLIPS, SEGMENTS, vouched_videos

Task = Literal["boxes", "segments", "clips"]


def choose_task(dataset: str | Path, asked: str | None, *, needs_labels: bool = True) -> Task:
    """Unless `asked`: clips under an ordered class list, else boxes.

    A command that `needs_labels`, where no frame has any, takes the kind that is labelled.
    """
    tasks: tuple[Task, ...] = get_args(Task)
    if asked is not None:
        if asked not in tasks:
            raise CurateError(f'there is no task "{asked}"', choose_from(asked, tasks))
        return asked
    root = Path(dataset).expanduser()
    if not any((root / kind).is_dir() for kind in (CLIPS, SEGMENTS)):
        return "boxes"
    data = Dataset(root, may_be_new=True)
    if data.settings.ordered and (root / CLIPS).is_dir():
        return "clips"
    if data.labelled_ids() or not needs_labels:
        return "boxes"
    return (
        "clips" if vouched_videos(root, CLIPS) else "segments" if vouched_videos(root, SEGMENTS) else "boxes"
    )


def refuse_box_options(task: Task, options: Mapping[str, object]) -> None:
    """Raises CurateError for an option, by its flag, that was given and that only boxes have."""
    for flag, value in options.items():
        if value is not None:
            raise CurateError(f"{flag} does not apply to {task}", "leave it out, or give --task boxes")

"""Review a dataset's boxes in the FiftyOne App."""

import os
import sys
import threading
import webbrowser
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec

import curate
from curate.core.errors import CurateError
from curate.core.progress import Progress, silent
from curate.dataset import Dataset
from curate.reviewing.messages import Opened, Start
from curate.reviewing.session import Hooks, run_session
from curate.workflows.task_choice import Task, choose_task, refuse_box_options

DEFAULT_PORT = 5151


class ReviewResult(msgspec.Struct):
    """Where the review stood when it ended. `prelabels` counts those of the frames accepted in the App."""

    dataset: str
    task: Task
    frames: int
    """For segments these are seats, and for clips they are clips."""
    accepted: int
    prelabels: int
    prelabels_edited: int
    conflicts: list[str]


def review(
    dataset: str | Path,
    *,
    task: Task | None = None,
    video: str | None = None,
    split: str | None = None,
    limit: int | None = None,
    classes: str | Path | None = None,
    port: int = DEFAULT_PORT,
    browser: bool = True,
    database_uri: str | None = None,
    encoding: str | None = None,
    on_open: Callable[[Opened], None] = lambda opened: None,
    on_conflict: Callable[[str], None] = lambda text: None,
    progress: Progress = silent,
) -> ReviewResult:
    """Serve the App on loopback until Ctrl-C. Each edit is in the folder as soon as it is made.

    `on_open` is given the link once it works. If `port` is taken, the next free one is used; 0 is any.
    `task` is boxes, segments or clips.
    """
    if limit is not None and limit < 1:
        raise CurateError(f"--limit is {limit}", "give a number of frames from 1 up")
    if not 0 <= port < 2**16:
        raise CurateError(f"there is no port {port}", "give one from 1024 to 65535")
    task = choose_task(dataset, task, needs_labels=False)
    opened_dataset = Dataset(dataset, encoding=encoding)
    root = opened_dataset.root.resolve()
    conflicts = []

    def announce(opened: Opened) -> None:
        on_open(opened)
        # Without a screen, a text browser would take over the terminal.
        if browser and (
            sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}
        ):
            threading.Thread(target=webbrowser.open, args=[opened.ticket_url], daemon=True).start()

    def record(conflict: str) -> None:
        conflicts.append(conflict)
        on_conflict(conflict)

    asked = Start(port, video, split, limit, database_uri, encoding)
    if task == "boxes":
        opened_dataset.use_classes(classes)
        hooks = Hooks(_Checker(root, encoding), partial(_learn, root), announce, record, progress)
    else:
        from curate.workflows import video_review

        refuse_box_options(task, {"--classes": classes})
        asked.task = video_review.prepare_task(opened_dataset, task, video, split, progress)
        learn = partial(video_review.learn, root, asked.task)
        hooks = Hooks(lambda ids: {}, lambda is_taken, report: learn(report), announce, record, progress)
    tally = run_session(root, asked, hooks)
    return ReviewResult(str(opened_dataset.root), task, **msgspec.structs.asdict(tally), conflicts=conflicts)


class _Checker:
    """`curate validate`, by frame. What it finds of the pictures takes the whole dataset, and is kept."""

    def __init__(self, root: Path, encoding: str | None) -> None:
        self._root = root
        self._encoding = encoding
        self._by_file: dict[str | None, list[str]] = {}

    def __call__(self, frame_ids: list[str] | None) -> dict[str, list[str]]:
        frames = Dataset(self._root, encoding=self._encoding).frames
        chosen = [frames[id] for id in frame_ids or frames if id in frames]
        found: dict[str | None, list[str]] = {frame.annotation: [] for frame in chosen}
        for finding in curate.validate(self._root, encoding=self._encoding, frames=frame_ids).findings:
            found.setdefault(finding.file, []).append(f"{finding.rule}: {finding.message}.")
        self._by_file |= found
        return {f.id: self._by_file.get(f.image, []) + self._by_file[f.annotation] for f in chosen}


def _learn(root: Path, is_taken: Callable[[str], bool], progress: Progress) -> str:
    from curate.workflows.train import TrainResult

    trained = curate.train(root, task="boxes", progress=progress)
    assert isinstance(trained, TrainResult)
    prelabelled = curate.prelabel(root, skip=is_taken, progress=progress)
    return f"{trained.verdict} Frames pre-labelled anew: {prelabelled.frames:,}."

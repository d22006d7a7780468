"""`curate demo`: the main job, on a copy of the synthetic classroom."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

import curate
from curate.core.errors import CurateError
from curate.core.home import shipped
from curate.core.progress import Progress, silent
from curate.models.cards import MODELS, model_in_use

if TYPE_CHECKING:
    from curate.reviewing.messages import Opened

_MARK = ".curate-demo"
_TRAINING_STEPS = 120


class DemoResult(msgspec.Struct):
    dataset: str
    commands: list[list[str]]
    """The words after `curate` of each step."""


def demo(
    folder: str | Path = "curate-demo",
    *,
    review: bool = True,
    on_open: Callable[["Opened"], None] = lambda opened: None,
    run_command: Callable[[list[str]], None] | None = None,
    progress: Progress = silent,
) -> DemoResult:
    """Copy the sample data to `folder`, then sample, import, check, train, pre-label and review it.

    A second run goes on where the first stopped. `on_open` is given the App's link. `run_command`, if given,
    runs each step from its command line, in place of the function.
    """
    folder = Path(folder).expanduser()
    if not (folder / _MARK).exists() and folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise CurateError("it already holds other files", "name a new folder: `curate demo FOLDER`", folder)
    videos, labelled, dataset = (str(folder / name) for name in ("videos", "labelled", "dataset"))
    if not (Path(dataset) / "curate.toml").exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _MARK).touch()
        for name in ("videos", "labelled"):
            shutil.copytree(shipped("sample_data") / name, folder / name, dirs_exist_ok=True)

    steps: list[tuple[list[str], Callable[..., object]]] = [
        (
            ["sample", videos, "-o", dataset, "--every", "5", "--classes", "states"],
            partial(curate.sample, videos, dataset, every=5, classes="states"),
        ),
        (
            ["import", labelled, "-o", dataset, "--pattern", "{video}_{ms}"],
            partial(curate.import_, labelled, dataset, pattern="{video}_{ms}"),
        ),
        (["validate", dataset], partial(curate.validate, dataset)),
        (["stats", dataset], partial(curate.stats, dataset)),
        (["anchors", dataset], partial(curate.anchors, dataset)),
        (
            ["train", dataset, "--steps", str(_TRAINING_STEPS)],
            partial(curate.train, dataset, steps=_TRAINING_STEPS),
        ),
        (["prelabel", dataset], partial(curate.prelabel, dataset)),
        (["review", dataset], partial(curate.review, dataset, on_open=on_open)),
    ]
    left_out = {"review": not review, "train": model_in_use(Path(dataset, MODELS)) is not None}
    steps = [(words, function) for words, function in steps if not left_out.get(words[0])]
    for words, function in steps:
        if run_command is None:
            function(progress=progress)
        else:
            run_command(words)
    return DemoResult(dataset, [words for words, _ in steps])

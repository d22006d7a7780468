"""Pretrained weights: fetched once into the home folder, and read from there without the network."""

import io
import os
import re
import shutil
from pathlib import Path
from typing import Any

from filelock import FileLock
from safetensors import SafetensorError, safe_open

from curate.core.errors import CurateError
from curate.core.home import home
from curate.core.progress import Progress, silent

REPOSITORY_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)

# Pickled checkpoints and a repository's own code can run anything, so neither is fetched.
_FILES = ["*.json", "*.safetensors"]


def fetch(repository: str, progress: Progress = silent) -> Path:
    """The folder with the configuration and safetensors of a Hugging Face repository, `OWNER/NAME`.

    It is downloaded if it is missing or damaged, from `HF_ENDPOINT` where that is set. The folder
    holds no link and no path, so it works wherever it is copied.
    """
    folder = home() / "weights" / repository.replace("/", "--")
    if holds_weights(folder):
        return folder
    partial = folder.with_name(f"{folder.name}.partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not holds_weights(folder):
                _download(repository, partial, progress)
                shutil.rmtree(folder, ignore_errors=True)
                partial.rename(folder)
    except OSError as error:
        message = f"cannot store the weights of {repository}: {error.strerror}"
        raise CurateError(message, "set CURATE_HOME to a folder you can write to", home()) from None
    return folder


def holds_weights(folder: Path) -> bool:
    """Whether `folder` has a `config.json`, and safetensors files that are all whole."""
    files = list(folder.glob("*.safetensors"))
    try:
        for file in files:
            with safe_open(file, "numpy"):
                pass
    except (SafetensorError, OSError):
        return False
    return bool(files) and (folder / "config.json").is_file()


def _download(repository: str, folder: Path, progress: Progress) -> None:
    from huggingface_hub import errors, snapshot_download

    endpoint = os.environ.get("HF_ENDPOINT", "").strip().rstrip("/") or "https://huggingface.co"
    step = f"Downloading {repository}"
    progress(step, 0, 0)
    # Given a folder with files in it, the client reports success even when nothing answers.
    shutil.rmtree(folder, ignore_errors=True)
    try:
        snapshot_download(
            repository,
            local_dir=folder,
            endpoint=endpoint,
            allow_patterns=_FILES,
            tqdm_class=_reporting_bar(step, progress),
        )
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        remedy = "check the name; for a private or gated model, set HF_TOKEN"
        raise CurateError(f"{endpoint} offers no model {repository}", remedy) from None
    except Exception as error:  # the client's HTTP library, and so its errors, change between releases
        if isinstance(error, OSError) and error.filename:
            raise
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise CurateError(
            f"{home()} has no whole copy of {repository}, and it cannot be fetched from {endpoint}: {cause}",
            "connect to the network, or set HF_ENDPOINT to a mirror; or run `curate setup` on a connected "
            "machine, copy the folder that it names here, and set CURATE_HOME to the copy",
        ) from None
    if not holds_weights(folder):
        shutil.rmtree(folder, ignore_errors=True)
        message = f"{repository} at {endpoint} has no config.json with whole safetensors weights"
        raise CurateError(message, "choose a model saved as safetensors; pickled weights are never loaded")
    shutil.rmtree(folder / ".cache", ignore_errors=True)


def _reporting_bar(step: str, progress: Progress) -> Any:
    """A progress bar class for the Hugging Face client that reports bytes and draws nothing."""
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})

        def update(self, n: float = 1) -> None:
            super().update(n)
            if self.unit == "B" and self.total:
                progress(step, self.n, self.total)

    return Bar

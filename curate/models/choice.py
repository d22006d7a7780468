"""From what `--model` says to a detector, loaded once in each process."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from curate.core.errors import CurateError
from curate.core.progress import Progress, silent
from curate.models.cards import CARD, model_folders, model_in_use, read_card
from curate.models.detector import Detector
from curate.models.weights import REPOSITORY_NAME, fetch, holds_weights

STOCK = "stock"


@dataclass(frozen=True)
class ModelChoice:
    """Enough for any process to load the same detector."""

    id: str
    """What its predictions are marked with."""
    kind: Literal["stock", "learned", "transformers"]
    folder: Path | None = None
    """None where the weights come from Hugging Face."""
    classes: tuple[str, ...] = ()
    """The dataset's classes, which say what to keep of a general model's boxes."""


def choose_model(name: str | Path | None, models: Path, classes: Sequence[str]) -> ModelChoice:
    """`stock`, the id of a model in `models`, a folder, or a Hugging Face name. None: the model in use."""
    if name is None:
        name = model_in_use(models) or STOCK
    if name == STOCK:
        return ModelChoice(STOCK, "stock")
    trained = {read_card(folder).id: folder for folder in model_folders(models)}
    if str(name) in trained:
        return _in_folder(trained[str(name)], classes)
    if name and Path(name).expanduser().is_dir():
        return _in_folder(Path(name).expanduser(), classes)
    if isinstance(name, str) and REPOSITORY_NAME.fullmatch(name) and not Path(name).parent.is_dir():
        return ModelChoice(name, "transformers", None, tuple(classes))
    remedy = f"give {', '.join([STOCK, *trained])}, a model's folder, or a Hugging Face name (OWNER/NAME)"
    raise CurateError(f'there is no model "{name}"', remedy)


def _in_folder(folder: Path, classes: Sequence[str]) -> ModelChoice:
    folder = folder.resolve()
    if (folder / CARD).exists():
        return ModelChoice(read_card(folder).id, "learned", folder)
    if not holds_weights(folder):
        remedy = "save the model with `save_pretrained`; pickled weights (.bin, .pt) are never loaded"
        raise CurateError("it has no config.json with whole safetensors weights", remedy, folder)
    digest = hashlib.sha256()
    for path in sorted([*folder.glob("*.json"), *folder.glob("*.safetensors")]):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return ModelChoice(f"{folder.name}-{digest.hexdigest()[:8]}", "transformers", folder, tuple(classes))


_loading = threading.Lock()
_loaded: dict[ModelChoice, Detector] = {}


def load_detector(choice: ModelChoice, progress: Progress = silent) -> Detector:
    """The detector. The latest one stays in memory, so a worker loads it for its first task alone."""
    with _loading:
        if choice not in _loaded:
            _loaded.clear()
            _loaded[choice] = _load(choice, progress)
        return _loaded[choice]


def _load(choice: ModelChoice, progress: Progress) -> Detector:
    if choice.kind == "stock":
        from curate.models.stock import StockDetector

        return StockDetector(progress)
    folder = choice.folder or fetch(choice.id, progress)
    progress(f"Loading {choice.id}", 0, 0)
    if choice.kind == "learned":
        from curate.models.learned import LearnedDetector

        return LearnedDetector.load(folder, progress)
    from curate.models.hub_detector import HubDetector

    return HubDetector(folder, choice.classes)

"""A trained model's card, and which of a dataset's models is in use."""

from collections.abc import Collection
from pathlib import Path

import msgspec

from curate.core.boxes import Boxes
from curate.core.files import read_stored, write_stored

MODELS = "Models"
CARD = "card.json"
HELD_BACK = "held-back.json"
DAMAGED_HELP = "restore the model's folder from a backup, or delete it and run `curate train`"


class Scores(msgspec.Struct, frozen=True):
    """Measured on the held-back frames, before the model learned from them."""

    boxes: int
    edits_per_box: float
    recall: float
    precision: float
    class_accuracy: float
    map50: float


class Card(msgspec.Struct, frozen=True, kw_only=True):
    """What a model learned from, how it runs and how well it did."""

    version: int = 1
    id: str
    created: str
    adopted: bool
    """Whether it was no worse than the model before it. The newest adopted model is in use."""
    classes: dict[str, int]
    """The number of training boxes of each class, in the order of the model's outputs."""
    frame_pixels: int
    """Frames of any resolution are scaled to this area."""
    anchors: list[tuple[int, int]]
    """Widths and heights, in pixels of the scaled frame."""
    threshold: float
    """Boxes that score this or more are offered for review."""
    scores: Scores | None
    seed: int
    steps: int
    backbones: list[str]
    weights_sha256: str
    held_back: list[str]
    frames: list[str]
    """Every frame that it learned from, the held-back ones included."""


class _Offered(msgspec.Struct):
    xyxy: list[tuple[float, float, float, float]]
    names: list[str]


class HeldBackPredictions(msgspec.Struct):
    """What a model offered on its held-back frames before it learned from them."""

    frames: dict[str, _Offered]
    version: int = 1


def read_card(folder: Path) -> Card:
    return read_stored(folder / CARD, Card, help=DAMAGED_HELP)


def model_folders(models: Path) -> list[Path]:
    """The finished models in a `Models` folder, oldest first."""
    folders = [card.parent for card in models.glob(f"[!.]*/{CARD}")]
    return sorted(folders, key=lambda folder: read_card(folder).created)


def read_cards(models: Path) -> list[Card]:
    """Oldest first."""
    return [read_card(folder) for folder in model_folders(models)]


def model_in_use(models: Path) -> Path | None:
    """The folder of the newest adopted model, if there is one."""
    return next((folder for folder in reversed(model_folders(models)) if read_card(folder).adopted), None)


def write_held_back(folder: Path, offered: dict[str, Boxes]) -> None:
    frames = {
        id: _Offered(boxes.xyxy.round(2).tolist(), boxes.names.tolist()) for id, boxes in offered.items()
    }
    write_stored(folder / HELD_BACK, HeldBackPredictions(frames))


def read_held_back(folder: Path) -> dict[str, Boxes]:
    """By frame id. A later model can be compared with these fairly, whatever the annotations are by then."""
    stored = read_stored(folder / HELD_BACK, HeldBackPredictions, help=DAMAGED_HELP)
    return {id: Boxes.of(offered.xyxy, offered.names) for id, offered in stored.frames.items()}


def forget_frames(models: Path, frame_ids: Collection[str]) -> None:
    """Drop the boxes stored for these frames. Cards keep the ids, to say which models saw them."""
    gone = set(frame_ids)
    for folder in model_folders(models):
        offered = read_held_back(folder)
        if gone & offered.keys():
            write_held_back(folder, {id: boxes for id, boxes in offered.items() if id not in gone})

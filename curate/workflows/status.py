"""`curate status`: what is sampled, pre-labelled and reviewed."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import msgspec

from curate.dataset import Dataset
from curate.dataset.layout import PREDICTIONS, walk
from curate.dataset.videos import frame_origins
from curate.models import cards
from curate.reviewing.drafts import touched_frames


class FrameCounts(msgspec.Struct):
    """Each frame is in one of the last four."""

    frames: int
    labelled: int = 0
    in_review: int = 0
    """Edited, but not yet accepted."""
    prelabelled: int = 0
    waiting: int = 0


class ModelStatus(msgspec.Struct):
    id: str
    frames: int
    edits_per_box: float | None
    """On its held-back frames."""
    new_frames: int
    """Training frames that were labelled after it was trained."""


class StatusResult(msgspec.Struct):
    total: FrameCounts
    videos: dict[str, FrameCounts]
    classes: list[str]
    splits: dict[str, int]
    model: ModelStatus | None


def status(dataset: str | Path) -> StatusResult:
    """Count the frames at each stage, in all and by video. No annotation is opened, so it is quick."""
    folder = Dataset(dataset)
    root = folder.root
    predicted = set(walk(root / PREDICTIONS)) if (root / PREDICTIONS).is_dir() else set()
    touched = touched_frames(root)

    def stage(id: str) -> str:
        if folder.frames[id].annotation:
            return "labelled"
        return "in_review" if id in touched else "prelabelled" if f"{id}.xml" in predicted else "waiting"

    def count(ids: Iterable[str]) -> FrameCounts:
        stages = Counter(map(stage, ids))
        return FrameCounts(stages.total(), **stages)

    by_video = defaultdict(list)
    for id, origin in frame_origins(root).items():
        if id in folder.frames:
            by_video[origin.video].append(id)
    model = None
    if in_use := cards.model_in_use(root / cards.MODELS):
        card = cards.read_card(in_use)
        new = len(set(folder.training_ids()) - set(card.frames))
        model = ModelStatus(
            card.id, len(card.frames), card.scores.edits_per_box if card.scores else None, new
        )
    return StatusResult(
        total=count(folder.frames),
        videos={video: count(ids) for video, ids in by_video.items()},
        classes=folder.settings.classes,
        splits={name: len(ids) for name, ids in folder.splits.items()},
        model=model,
    )

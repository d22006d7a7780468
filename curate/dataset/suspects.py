"""The likely mistakes that the last audit found, each with its proposed fix."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal

import msgspec

from curate.core.files import read_stored, write_stored

SUSPECTS = ".curate/suspects.json"

Kind = Literal["wrong-class", "missing-box", "loose-box"]
Edges = tuple[float, float, float, float]


class Suspect(msgspec.Struct, frozen=True):
    """A box that may be wrong or missing. Edges are in the frame's pixels."""

    frame: str
    file: str
    """The annotation, relative to the dataset."""
    kind: Kind
    score: float
    """From 0 to 1; the higher, the likelier a mistake."""
    xyxy: Edges
    """The annotated box; for a missing box, the proposed one."""
    name: str | None
    """The annotated class, with aliases applied; None for a missing box."""
    proposed_xyxy: Edges
    proposed_name: str


class StoredSuspects(msgspec.Struct):
    suspects: list[Suspect]
    version: int = 1


def read_suspects(root: Path) -> list[Suspect]:
    """Likeliest first. Empty before the first audit."""
    if not (root / SUSPECTS).exists():
        return []
    return read_stored(root / SUSPECTS, StoredSuspects, help="run `curate audit` again").suspects


def write_suspects(root: Path, suspects: list[Suspect]) -> None:
    write_stored(root / SUSPECTS, StoredSuspects(suspects))


def forget_frames(root: Path, frame_ids: Collection[str]) -> None:
    """Drop the suspects of these frames."""
    suspects, gone = read_suspects(root), set(frame_ids)
    kept = [suspect for suspect in suspects if suspect.frame not in gone]
    if len(kept) < len(suspects):
        write_suspects(root, kept)

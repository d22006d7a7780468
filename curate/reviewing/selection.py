"""Which frames a review shows, in what order, and what it knows about them before reading them."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from curate.core.errors import CurateError
from curate.dataset import Dataset
from curate.dataset.review_order import read_review_order
from curate.dataset.suspects import read_suspects
from curate.dataset.videos import frame_origins, printable, video_named
from curate.reviewing.drafts import touched_frames
from curate.reviewing.merge import Box, Edit
from curate.reviewing.messages import Start
from curate.reviewing.proposals import Proposal, propose

_REASONS = {
    "wrong-class": 'change "{old}" to "{new}"',
    "missing-box": 'add a box "{new}"',
    "loose-box": 'fit the box "{old}"',
}


@dataclass(frozen=True)
class Selection:
    dataset: Dataset
    frame_ids: list[str]
    """Most worth reviewing first."""
    videos: dict[str, str]
    suspects: dict[str, list[Proposal]]
    labels_elsewhere: frozenset[str] = frozenset()
    """In a dataset without a class list, the classes of the annotations that are not shown."""


class Selector:
    """Looks at the folder anew on each call. Under a limit, it keeps to the frames that it first chose."""

    def __init__(self, root: Path, asked: Start) -> None:
        self._root = root
        self._asked = asked
        self._chosen: set[str] | None = None
        self._labels_elsewhere: frozenset[str] | None = None
        self.first = self.select()
        if not self.first.frame_ids:
            raise CurateError("there is no picture to review", "check the folder, --video and --split", root)

    def select(self) -> Selection:
        found = _select(Dataset(self._root, encoding=self._asked.encoding), self._asked)
        if self._asked.limit is not None:
            self._chosen = self._chosen or set(found.frame_ids[: self._asked.limit])
            found = replace(found, frame_ids=[id for id in found.frame_ids if id in self._chosen])
        if self._labels_elsewhere is None:
            dataset, shown = found.dataset, set(found.frame_ids)
            hidden = (
                [] if dataset.settings.classes else [id for id in dataset.labelled_ids() if id not in shown]
            )
            self._labels_elsewhere = frozenset(dataset.read_annotations(hidden).boxes.names) - {""}
        return replace(found, labels_elsewhere=self._labels_elsewhere)


def _select(dataset: Dataset, asked: Start) -> Selection:
    videos = {id: origin.video for id, origin in frame_origins(dataset.root).items()}
    ids = [id for id, frame in dataset.frames.items() if frame.image]
    if asked.split is not None:
        dataset.labelled_ids(asked.split)  # names the splits there are, if this is none of them
        listed = set(dataset.splits[asked.split])
        ids = [id for id in ids if id in listed]
    if asked.video is not None:
        name = video_named(asked.video, sorted(set(videos.values())), dataset.root)
        ids = [id for id in ids if videos.get(id) == name]
    for path in (f"{dataset.root}/{dataset.frames[id].image}" for id in ids):
        if not path.isascii() and path != printable(path):
            raise CurateError(
                "this name is not UTF-8, which the App needs", "rename it, as convmv does", printable(path)
            )
    begun = touched_frames(dataset.root)
    ranks = {id: rank for rank, id in enumerate(read_review_order(dataset.root))}
    suspects = _suspects(dataset)

    def urgency(id: str) -> tuple[bool, bool, float]:
        if dataset.frames[id].annotation:
            return True, id not in suspects, -max((p.score for p in suspects.get(id, ())), default=0)
        return False, id not in begun, ranks.get(id, len(ranks))

    return Selection(dataset, sorted(ids, key=urgency), videos, suspects)


def _suspects(dataset: Dataset) -> dict[str, list[Proposal]]:
    by_frame = defaultdict(list)
    for suspect in read_suspects(dataset.root):
        before = None if suspect.name is None else Box(suspect.name, suspect.xyxy)
        after = Box(suspect.proposed_name, suspect.proposed_xyxy, prelabelled=True)
        reason = _REASONS[suspect.kind].format(old=suspect.name, new=suspect.proposed_name)
        by_frame[suspect.frame].append(propose(suspect.frame, Edit(before, after), reason, suspect.score))
    return dict(by_frame)

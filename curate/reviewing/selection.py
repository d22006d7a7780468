"""Which frames a review shows, in what order, and what it knows about them before reading them."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from curate.core.errors import CurateError
from curate.dataset import Dataset
from curate.dataset.review_order import read_review_order
from curate.dataset.suspects import read_suspects
from curate.dataset.videos import frame_origins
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


class Selector:
    """Looks at the folder anew on each call. Under a limit, it keeps to the frames that it first chose."""

    def __init__(self, root: Path, asked: Start) -> None:
        self._root = root
        self._asked = asked
        self._chosen: set[str] | None = None

    def select(self) -> Selection:
        found = _select(Dataset(self._root, encoding=self._asked.encoding), self._asked)
        if self._asked.limit is None:
            return found
        self._chosen = self._chosen or set(found.frame_ids[: self._asked.limit])
        return replace(found, frame_ids=[id for id in found.frame_ids if id in self._chosen])


def _select(dataset: Dataset, asked: Start) -> Selection:
    videos = {id: origin.video for id, origin in frame_origins(dataset.root).items()}
    ids = [id for id, frame in dataset.frames.items() if frame.image]
    if asked.split is not None:
        dataset.labelled_ids(asked.split)  # names the splits there are, if this is none of them
        listed = set(dataset.splits[asked.split])
        ids = [id for id in ids if id in listed]
    if asked.video is not None:
        name = _video_name(asked.video, set(videos.values()), dataset)
        ids = [id for id in ids if videos.get(id) == name]
    begun = touched_frames(dataset.root)
    ranks = {id: rank for rank, id in enumerate(read_review_order(dataset.root))}
    suspects = _suspects(dataset)

    def urgency(id: str) -> tuple[bool, bool, float]:
        if dataset.frames[id].annotation:
            return True, id not in suspects, -max((p.score for p in suspects.get(id, ())), default=0)
        return False, id not in begun, ranks.get(id, len(ranks))

    return Selection(dataset, sorted(ids, key=urgency), videos, suspects)


def _video_name(typed: str, names: set[str], dataset: Dataset) -> str:
    """A video by its name in the dataset, or by its file's name."""
    for name in (typed, Path(typed).stem):
        if name in names:
            return name
    help = f"choose from: {', '.join(sorted(names))}" if names else "only sampled frames have a video"
    raise CurateError(f'there is no video "{typed}"', help, dataset.root)


def _suspects(dataset: Dataset) -> dict[str, list[Proposal]]:
    by_frame = defaultdict(list)
    for suspect in read_suspects(dataset.root):
        before = None if suspect.name is None else Box(suspect.name, suspect.xyxy)
        after = Box(suspect.proposed_name, suspect.proposed_xyxy, prelabelled=True)
        reason = _REASONS[suspect.kind].format(old=suspect.name, new=suspect.proposed_name)
        by_frame[suspect.frame].append(propose(suspect.frame, Edit(before, after), reason, suspect.score))
    return dict(by_frame)

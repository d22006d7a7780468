"""What a review keeps under `.curate/review/`, and the lock that allows one review a dataset."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from curate.core.errors import CurateError
from curate.core.files import read_stored, write_stored
from curate.dataset.writer import lock
from curate.reviewing.database import stop_orphan
from curate.reviewing.merge import Box

FOLDER = ".curate/review"
DRAFTS = f"{FOLDER}/drafts"
CACHE = f"{FOLDER}/cache"
"""The database and logs. Nothing is lost by deleting it."""
DATABASE = f"{CACHE}/database"
LINK = f"{CACHE}/link"
LOG = f"{CACHE}/app.log"


class Draft(msgspec.Struct, frozen=True):
    """What a person has done to a frame that its annotation, if it has one, does not hold."""

    boxes: list[Box] | None = None
    """The frame as edited before its accept. It outranks any later prediction."""
    offered: list[Box] = []
    """The pre-labels that the editing began from."""
    accepted: bool = False
    conflicts: list[str] = []
    dismissed: list[str] = []
    """Ids of the proposed fixes that were answered."""
    version: int = 1


def draft_path(root: Path, frame_id: str) -> Path:
    return root / DRAFTS / f"{frame_id}.json"


def read_draft(root: Path, frame_id: str) -> Draft | None:
    path = draft_path(root, frame_id)
    help = "delete it to review the frame from its pre-labels again"
    return read_stored(path, Draft, help=help) if path.exists() else None


def write_draft(root: Path, frame_id: str, draft: Draft | None, *, durable: bool) -> None:
    if draft is None:
        draft_path(root, frame_id).unlink(missing_ok=True)
    else:
        write_stored(draft_path(root, frame_id), draft, durable=durable)


def touched_frames(root: Path) -> set[str]:
    """Ids of the frames that a person has edited or accepted in a review."""
    paths = (path for path in (root / DRAFTS).rglob("*.json") if not path.name.startswith("."))
    return {path.relative_to(root / DRAFTS).as_posix().removesuffix(".json") for path in paths}


@contextmanager
def review_lock(root: Path) -> Iterator[None]:
    """Raises CurateError, saying where the review is, if one is running."""
    with ExitStack() as stack:
        try:
            stack.enter_context(lock(root, "review", wait_seconds=1))
        except CurateError:
            where = "starting up, or belongs to another user"
            with suppress(OSError):
                where = f"running at {(root / LINK).read_text()}"
            message = f"a review of this dataset is {where}"
            raise CurateError(message, "use that one, or end it with Ctrl-C in its terminal", root) from None
        (root / LINK).unlink(missing_ok=True)  # left by a review that was killed
        yield


def forget_frames(root: Path, frame_ids: Iterable[str]) -> None:
    """Remove every trace of these frames from the review's files. Raises CurateError during a review."""
    if not (root / FOLDER).exists():
        return
    with review_lock(root):
        stop_orphan(root / DATABASE)
        if (root / CACHE).exists():
            shutil.rmtree(root / CACHE)
        for frame_id in frame_ids:
            draft_path(root, frame_id).unlink(missing_ok=True)

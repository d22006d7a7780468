"""The order in which frames are most worth reviewing, and the thumbnails it is worked out from.

Both are caches: `prelabel` makes them again, so a damaged one counts as empty.
"""

from pathlib import Path
from typing import TypeVar

import msgspec

from curate.core.errors import CurateError, NewerVersionError
from curate.core.files import read_stored, write_stored

_ORDER = ".curate/cache/review-order.json"
_THUMBNAILS = ".curate/cache/thumbnails.json"


class ReviewOrder(msgspec.Struct):
    frames: list[str] = []
    version: int = 1


class Thumbnails(msgspec.Struct):
    frames: dict[str, bytes] = {}
    version: int = 1


_Cache = TypeVar("_Cache", ReviewOrder, Thumbnails)


def read_review_order(root: Path) -> list[str]:
    """Ids of the frames that were waiting for review at the last `prelabel`, best first."""
    return _read(root / _ORDER, ReviewOrder).frames


def write_review_order(root: Path, ids: list[str]) -> None:
    write_stored(root / _ORDER, ReviewOrder(ids))


def read_thumbnails(root: Path) -> dict[str, bytes]:
    return _read(root / _THUMBNAILS, Thumbnails).frames


def write_thumbnails(root: Path, thumbnails: dict[str, bytes]) -> None:
    write_stored(root / _THUMBNAILS, Thumbnails(thumbnails))


def _read(path: Path, kind: type[_Cache]) -> _Cache:
    try:
        return read_stored(path, kind)
    except NewerVersionError:
        raise
    except CurateError:
        return kind()

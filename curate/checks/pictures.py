"""Looking at picture files: whether each is whole, and which are copies of one another."""

import hashlib
import io
import os
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from PIL import Image

from curate.core import limits
from curate.core.errors import CurateError
from curate.core.files import read_bytes
from curate.core.images import ImageHeader, read_header
from curate.core.progress import Progress
from curate.core.tasks import map_chunks

_LAST_BYTES = {b"\xff\xd8": b"\xff\xd9", b"\x89P": b"IEND\xaeB`\x82"}  # of JPEG and PNG, by their first
_PICTURES_A_TASK = 200


def inspect_pictures(paths: Sequence[str], progress: Progress) -> list[ImageHeader | CurateError]:
    """For each picture its header, or what is wrong with it."""
    parts = map_chunks(_inspect_chunk, paths, _PICTURES_A_TASK, "Checking pictures", progress)
    return [outcome for part in parts for outcome in part]


def _inspect_chunk(paths: Sequence[str]) -> list[ImageHeader | CurateError]:
    return [_inspect(path) for path in paths]


def _inspect(path: str) -> ImageHeader | CurateError:
    try:
        header = read_header(path)
        with Path(path).open("rb", buffering=0) as file:
            ending = _LAST_BYTES.get(file.read(2))
            file.seek(-8, os.SEEK_END)
            if ending and file.read().endswith(ending):
                return header
        # Phones put more after a JPEG's end, and a broken download is often padded with zeros.
        data = read_bytes(path, limits.IMAGE_BYTES)
        with warnings.catch_warnings(action="ignore"):
            Image.open(io.BytesIO(data.rstrip(b"\0") if ending else data)).load()
    except CurateError as error:
        return error
    except (OSError, ValueError, SyntaxError):
        return CurateError("the picture is damaged or cut short", "copy it again from its source", path)
    return header


def digests(paths: Sequence[str], progress: Progress) -> list[str]:
    """SHA-256 of each file; "" for one that cannot be read."""
    parts = map_chunks(_digest_chunk, paths, _PICTURES_A_TASK, "Comparing pictures", progress)
    return [digest for part in parts for digest in part]


def _digest_chunk(paths: Sequence[str]) -> list[str]:
    found = [""] * len(paths)
    for index, path in enumerate(paths):
        with suppress(OSError), Path(path).open("rb", buffering=0) as file:
            found[index] = hashlib.file_digest(file, "sha256").hexdigest()
    return found


def find_copies(paths: Mapping[str, str], progress: Progress) -> dict[str, str]:
    """Given paths by frame id: each later copy's id -> the id of the first frame with the same bytes."""
    lengths = {}
    for id, path in paths.items():
        with suppress(OSError):
            lengths[id] = os.stat(path).st_size  # noqa: PTH116 - a Path costs more than the call
    counts = Counter(lengths.values())
    suspects = [id for id, length in lengths.items() if length and counts[length] > 1]
    first: dict[str, str] = {}
    pairs = zip(suspects, digests([paths[id] for id in suspects], progress), strict=True)
    return {id: first[digest] for id, digest in pairs if digest and first.setdefault(digest, id) != id}

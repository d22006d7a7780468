"""The two tasks of sampling. Each may run on any machine that sees the files, and may run twice."""

import errno
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import msgspec
from PIL.Image import Image

from curate.core.errors import CurateError
from curate.core.files import write_atomic
from curate.video.decoding import groups, view_frames
from curate.video.files import video_digest
from curate.video.timeline import Timeline, decode_timeline, encode_timeline, scan

JPEG_QUALITY = 95
_CACHE_VERSION = 1
# Work is reckoned in packets decoded.
_WRITING_COST_PACKETS = 4
_LEAST_TASK_PACKETS = 16
_MOST_TASK_PACKETS = 400


class Source(NamedTuple):
    """A video that has been scanned."""

    path: Path
    digest: str
    cached: Path

    def timeline(self) -> Timeline:
        """From the cache, which is filled again if it is missing or damaged."""
        try:
            return decode_timeline(self.cached.read_bytes())
        except (OSError, msgspec.DecodeError):
            timeline = scan(self.path)
        write_atomic(self.cached, encode_timeline(timeline))
        return timeline


class Cut(NamedTuple):
    """Frames of one video to be written into a folder."""

    source: Source
    numbers: list[int]
    folder: Path


def survey(cache: Path, path: Path) -> Source | CurateError:
    """Scan a video into the cache. A fault is returned, not raised, so that other videos go on."""
    try:
        digest = video_digest(path)
        # The digest skips most bytes, so it may not tell a damaged copy from a whole one.
        source = Source(
            path, digest, cache / f"{digest[:32]}-{path.stat().st_mtime_ns}.v{_CACHE_VERSION}.msgpack"
        )
        source.timeline()
    except CurateError as error:
        return error
    return source


def batches(timeline: Timeline, numbers: list[int], ways: int) -> Iterator[list[int]]:
    """Frames in lots that share no packets, for `ways` workers.

    Each lot pays for opening the file, so the first are large. The last are small, so that all end together.
    """
    costs = [
        (group, timeline.packets[group[-1]] - timeline.key_packets[timeline.key_before(group[0])])
        for group in groups(timeline, numbers)
    ]
    costs = [(group, packets + _WRITING_COST_PACKETS * len(group)) for group, packets in costs]
    left = sum(cost for _, cost in costs)
    batch: list[int] = []
    spent = 0
    for group, cost in costs:
        batch += group
        spent += cost
        if spent >= min(max(left / (3 * ways), _LEAST_TASK_PACKETS), _MOST_TASK_PACKETS) or spent == left:
            yield batch
            batch, spent, left = [], 0, left - spent


def cut(task: Cut) -> dict[int, Path] | CurateError:
    """Write JPEGs under names of their own, by frame number. Damaged frames are left out.

    Removing the folder stops the task at its next frame.
    """
    written = {}
    try:
        for number, image in view_frames(task.source.path, task.numbers, task.source.timeline()):
            if image is not None:
                written[number] = task.folder / f"{os.urandom(8).hex()}.part"
                _save(image, written[number])
    except CurateError as error:
        return error
    except av.FFmpegError as error:
        return CurateError(
            f"its frames cannot be converted: {error.strerror}", "export it as H.264", task.source.path
        )
    return written


def _save(image: Image, path: Path) -> None:
    # Pillow frees the GIL only when it writes to a real file, and then overlooks a short write.
    with path.open("w+b") as file:
        image.save(file, "JPEG", quality=JPEG_QUALITY)
        file.seek(-2, os.SEEK_END)
        if file.read() != b"\xff\xd9":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))

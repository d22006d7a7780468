"""Moving to any keyframe of a video, with no trust in where a seek lands."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import av

from curate.core.errors import CurateError
from curate.video.files import open_video
from curate.video.packets import Packet, packets_of
from curate.video.timeline import Timeline

# These have no index and their timestamps can repeat, but they can be entered at any byte.
_BYTE_STREAMS = frozenset(["mpegts", "mpeg", "h264", "hevc", "mpegvideo", "m4v"])
_NEAR_PACKETS = 100


class Cursor:
    """An open video that always knows the number of its next packet."""

    def __init__(self, path: Path, timeline: Timeline) -> None:
        self._path = path
        self._timeline = timeline
        self._resources = ExitStack()
        self._seeks_work = True
        self._held: Packet | None = None
        self._next = 0
        self._has_sought = False
        self._rewind()

    def close(self) -> None:
        """Close the file."""
        self._resources.close()

    def packets_from(self, key: int) -> Iterator[tuple[int, Packet]]:
        """Numbered packets from a keyframe on. `key` indexes the timeline's `key_` columns.

        This may reopen the file, so take `stream` afterwards.
        """
        target = self._timeline.key_packets[key]
        if not 0 <= target - self._next <= _NEAR_PACKETS and self._seeks_work:
            self._seeks_work = any(self._seek(k, target) for k in range(key, key - 4, -1))
            if not self._seeks_work:
                self._rewind()
        if target < self._next:
            self._rewind()
        return self._numbered(target)

    def _numbered(self, first: int) -> Iterator[tuple[int, Packet]]:
        sizes = self._timeline.sizes
        while self._next < len(sizes):
            packet, self._held = self._held or next(self._packets, None), None
            number = self._next
            # The last packet of a file that is still being written may have grown.
            if packet is None or (packet.size != sizes[number] and number < len(sizes) - 1):
                if self._has_sought:  # it was entered in a way that splits its packets differently
                    self._seeks_work, self._next = False, len(sizes)
                    return
                raise CurateError(
                    "it changed while it was being read",
                    "run the command again once the file is complete",
                    self._path,
                )
            self._next += 1
            if number >= first:
                yield number, packet

    def _rewind(self) -> None:
        self._resources.close()
        self._container, self.stream = self._resources.enter_context(open_video(self._path, examine=False))
        self.stream.cctx.thread_count = 1
        self.stream.cctx.reorder_depth = self._timeline.reorder_depth
        self._packets = packets_of(self._container, self.stream)
        self._held, self._next, self._has_sought = None, 0, False

    def _seek(self, key: int, target: int) -> bool:
        """Aim at a keyframe. True on arriving at a known one no later than packet `target`."""
        timeline = self._timeline
        if key <= 0:
            self._rewind()
            return True
        position = timeline.key_positions[key]
        if position < 0:
            return False
        try:
            if self._container.format.name in _BYTE_STREAMS:
                self._container.seek(position, unsupported_byte_offset=True)
            else:
                self._container.seek(timeline.key_stamps[key], stream=self.stream)
        except (av.FFmpegError, OverflowError):
            return False
        self._packets = packets_of(self._container, self.stream)
        self._has_sought = True
        last = bisect_left(timeline.key_packets, target)
        known = [
            ((timeline.key_positions[k], timeline.sizes[timeline.key_packets[k]]), k)
            for k in range(max(0, key - 8), min(last + 8, len(timeline.key_packets)))
        ]
        for packet in islice(self._packets, 3 * _NEAR_PACKETS):
            matches = [k for mark, k in known if mark == (packet.pos, packet.size)]
            if len(matches) == 1:
                self._held, self._next = packet, timeline.key_packets[matches[0]]
                return self._next <= target
        return False

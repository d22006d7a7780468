"""Decoding chosen frames of a video, and as few others as can be."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
from av.video.frame import PictureType, VideoFrame
from PIL.Image import Image

from curate.video.cursor import Cursor
from curate.video.packets import Packet, shown_of
from curate.video.picture import Developer
from curate.video.timeline import Timeline, scan

# A B-frame leaves the decoder before the later frame it leans on, and with it the news of damage.
_HOLD_PACKETS = 10
# These decoders give nothing, rather than a wrong picture, until they meet a true keyframe.
_CAREFUL_DECODERS = ("h264", "hevc")
_PREDICTED = (PictureType.P, PictureType.B)
_MAX_KEYS_BACK = 1024


class Frame(NamedTuple):
    """A frame as a viewer sees it."""

    number: int
    time_seconds: float
    image: Image | None
    """Upright RGB with square pixels; None if the file is damaged there."""


def read_frames(
    path: Path, numbers: Iterable[int] | None = None, timeline: Timeline | None = None
) -> Iterator[Frame]:
    """The frames with the given numbers, or all of them, once each and in order.

    Decoding runs on one thread. Pass the video's `timeline` if it has been scanned already.
    """
    timeline = timeline or scan(path)
    wanted = range(len(timeline)) if numbers is None else sorted(set(numbers))
    for number, view in view_frames(path, wanted, timeline):
        yield Frame(number, timeline.time_seconds(number), view and view.convert("RGB"))


def view_frames(path: Path, numbers: Iterable[int], timeline: Timeline) -> Iterator[tuple[int, Image | None]]:
    """As `read_frames` for rising numbers, without a copy: each RGBX image is overwritten by the next."""
    developer = Developer(timeline.pixel_aspect)
    with closing(Cursor(path, timeline)) as cursor:
        for group in groups(timeline, numbers):
            for number, picture in _decode_group(cursor, timeline, group):
                yield number, None if picture is None else developer.develop(picture)


def groups(timeline: Timeline, numbers: Iterable[int]) -> Iterator[list[int]]:
    """Rising frame numbers, split so that no two groups need the same packets decoded."""
    group: list[int] = []
    last_packet = -1
    for number in numbers:
        if group and timeline.key_packets[timeline.key_before(number)] > last_packet:
            yield group
            group = []
        group.append(number)
        last_packet = max(last_packet, timeline.packets[number])
    if group:
        yield group


def _decode_group(
    cursor: Cursor, timeline: Timeline, group: list[int]
) -> Iterator[tuple[int, VideoFrame | None]]:
    """Take the quick way. Where that fails without damage, start earlier and skip nothing."""
    remaining = deque(group)
    keys_back = 0
    while remaining:
        key = max(0, timeline.key_before(remaining[0]) - keys_back // 2)
        attempt = _Attempt(cursor, timeline, key, list(remaining), skipping=keys_back == 0)
        last_resort = keys_back > 0 and (key == 0 or keys_back >= _MAX_KEYS_BACK or attempt.starts_well())
        for number, picture in attempt.frames():
            if picture is None and not last_resort:
                break
            yield number, picture
            remaining.popleft()
        keys_back = max(2, keys_back * 2)


class _Attempt:
    """One pass of the decoder from a keyframe through some wanted frames."""

    def __init__(
        self, cursor: Cursor, timeline: Timeline, key: int, wanted: list[int], *, skipping: bool
    ) -> None:
        self._cursor = cursor
        self._timeline = timeline
        self._key = key
        self._wanted = wanted
        self._skipping = skipping and not timeline.counted
        self._damaged = set(timeline.broken_packets)
        self._fed = 0

    def starts_well(self) -> bool:
        """Whether the keyframe is a true one: some recorders flag every frame."""
        packets = self._cursor.packets_from(self._key)
        decoder = self._cursor.stream.cctx
        decoder.flush_buffers()
        decoder.skip_frame = "DEFAULT"
        first = [packet for _, packet in islice(packets, 1 + self._timeline.field_pairs)]
        try:
            pictures = [picture for packet in (*first, None) for picture in decoder.decode(packet)]
        except av.FFmpegError:
            return False
        return bool(pictures) and pictures[0].pict_type not in _PREDICTED

    def frames(self) -> Iterator[tuple[int, VideoFrame | None]]:
        """Each wanted frame in order, with None for one that did not come out whole."""
        pending = deque(self._wanted)
        for number, picture in self._settled():
            while pending and pending[0] < number:
                yield pending.popleft(), None
            if pending and pending[0] == number:
                yield pending.popleft(), picture if self._is_whole(picture) else None
        for number in pending:
            yield number, None

    def _settled(self) -> Iterator[tuple[int, VideoFrame]]:
        held: deque[tuple[int, VideoFrame]] = deque()
        for number, picture in self._counted() if self._timeline.counted else self._tagged():
            if number is not None:
                held.append((number, picture))
            while held and self._fed - (held[0][1].pts or 0) > _HOLD_PACKETS:
                yield held.popleft()
        yield from held

    def _tagged(self) -> Iterator[tuple[int | None, VideoFrame]]:
        """Pictures, known by their packets, with their numbers if they are wanted."""
        numbers = {self._timeline.packets[number]: number for number in self._wanted}
        needed = {*numbers, *(packet + self._timeline.field_pairs for packet in numbers)}
        for picture in self._pictures(max(needed), needed):
            yield numbers.get(picture.pts or 0), picture

    def _counted(self) -> Iterator[tuple[int | None, VideoFrame]]:
        """Pictures, known by their place in the decoder's output."""
        timeline, wanted = self._timeline, set(self._wanted)
        number = self._first_number()
        while number > self._wanted[0] and self._key > 0:
            self._key -= 1
            number = self._first_number()
        for picture in self._pictures(len(timeline.sizes), set()):
            if picture.key_frame:  # catch up with frames that damage took away
                number = max(number, bisect_left(timeline.packets, picture.pts or 0))
            yield number if number in wanted else None, picture
            if number >= self._wanted[-1]:
                return
            number += 1

    def _first_number(self) -> int:
        """The number of the first picture to come out when decoding starts at the keyframe.

        B-frames that follow it in the file but precede it on screen are dropped by the decoder.
        Count them by decoding just past them.
        """
        if self._key == 0:
            return 0
        timeline = self._timeline
        start = timeline.key_packets[self._key]
        for frames in (2, 6, 18):
            count = frames * (1 + timeline.field_pairs)
            packets = [packet for _, packet in islice(self._cursor.packets_from(self._key), count)]
            shown = shown_of(self._cursor.stream.cctx, packets)
            if len(shown) > 1:
                break
        return bisect_left(timeline.packets, start + len(packets)) - len(shown)

    def _pictures(self, last_packet: int, needed: set[int]) -> Iterator[VideoFrame]:
        """Decode up to a packet. Each picture's `pts` is the number of its packet."""
        packets = self._cursor.packets_from(self._key)
        decoder = self._cursor.stream.cctx
        decoder.flush_buffers()
        trusted = decoder.name in _CAREFUL_DECODERS

        def decode(packet: Packet | None) -> Iterator[VideoFrame]:
            nonlocal trusted
            try:
                pictures = decoder.decode(packet)
            except av.FFmpegError:
                if self._fed not in self._timeline.extra_packets:
                    self._damaged.add(self._fed)
                return
            for picture in pictures:
                trusted = trusted or picture.pict_type not in _PREDICTED
                if picture.is_corrupt or picture.decode_error_flags or not trusted:
                    self._damaged.add(picture.pts or 0)
                yield picture

        for self._fed, packet in packets:
            packet.pts = self._fed
            skip = self._skipping and self._fed not in needed
            decoder.skip_frame = "NONREF" if skip else "DEFAULT"
            yield from decode(packet)
            if self._fed >= last_packet:
                break
        yield from decode(None)

    def _is_whole(self, picture: VideoFrame) -> bool:
        """Damage spoils each picture from its packet to the next keyframe."""
        packet = picture.pts or 0
        keys = self._timeline.key_packets
        start = keys[max(0, bisect_right(keys, packet) - 1)]
        return not any(start <= damaged <= packet for damaged in self._damaged)

"""Every frame of a video, its time and where it is stored, learnt from the packets alone.

Headers lie about length, rate and frame count, so none of them is believed.
"""

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import av
import msgspec
from av.container import InputContainer
from av.format import Flags
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from curate.core.errors import CurateError
from curate.video.clock import MISSING, Clock, build_clock, usual_step, without_wild
from curate.video.files import is_cut_short, open_video

MICROSECONDS = 1_000_000
MAX_FRAMES = 10_000_000
_HEAD_PACKETS = 10
# These store one timestamp a packet. FFmpeg reports it as dts, and guesses a pts.
_ONE_STAMP_FORMATS = ("avi", "asf")
_PROGRESSIVE_FIELD_ORDERS = (0, 1)


if TYPE_CHECKING:
    Column = array[int]
else:
    Column = array  # subscriptable from Python 3.12


def column(values: Iterable[int] | bytes = ()) -> Column:
    """64-bit integers, from values or their machine bytes. A lesson's timeline takes 2 MB this way."""
    return array("q", values)


class Timeline(msgspec.Struct, frozen=True):
    """Frames are numbered from 0 as they are shown, packets from 0 as they are stored."""

    times_us: Column
    """For each frame, microseconds since the first."""
    estimated: bytes
    """For each frame, 1 if the file does not state that time."""
    packets: Column
    """For each frame, its packet. If `counted`, only near it."""
    sizes: Column
    """For each packet, its bytes."""
    key_packets: Column
    """The packets where decoding can start."""
    key_frames: Column
    """For each of them, the first frame that can be decoded from there."""
    key_positions: Column
    """For each of them, its offset in the file, or -1."""
    key_stamps: Column
    """For each of them, the timestamp to seek to."""
    broken_packets: Column
    """Packets that the container knows to be incomplete."""
    duration_us: int
    counted: bool
    """Frames are stored out of order and no timestamp says how, so they have to be counted."""
    field_pairs: bool
    """A frame may be stored as two packets, one a field."""
    reorder_depth: int
    pixel_aspect: float
    cut_short: bool

    def __len__(self) -> int:
        """The number of frames."""
        return len(self.times_us)

    @property
    def duration_seconds(self) -> float:
        """From the start of the first frame to the end of the last."""
        return self.duration_us / MICROSECONDS

    def time_seconds(self, frame: int) -> float:
        """When a frame appears."""
        return self.times_us[frame] / MICROSECONDS

    def frame_at(self, seconds: float) -> int:
        """The frame on screen at a time."""
        return max(0, bisect_right(self.times_us, round(seconds * MICROSECONDS)) - 1)

    def key_before(self, frame: int) -> int:
        """Index, in the `key_` columns, of the last place from which a frame can be decoded."""
        key = bisect_right(self.key_frames, frame)
        return max(0, min(key, bisect_right(self.key_packets, self.packets[frame])) - 1)


@dataclass
class _Stored:
    """What the container says of each packet."""

    pts: Column = field(default_factory=column)
    dts: Column = field(default_factory=column)
    sizes: Column = field(default_factory=column)
    key_positions: dict[int, int] = field(default_factory=dict)
    hidden: set[int] = field(default_factory=set)
    second_fields: set[int] = field(default_factory=set)
    broken: list[int] = field(default_factory=list)
    head: "list[av.Packet[VideoStream]]" = field(default_factory=list)


def stored_packets(container: InputContainer, stream: VideoStream) -> "Iterator[av.Packet[VideoStream]]":
    """The stream's packets from the present position, as far as the file can be read."""
    try:
        for packet in container.demux(stream):
            if packet.size:
                yield packet
    except (av.InvalidDataError, av.EOFError, av.error.PatchWelcomeError):
        return


def shown_of(decoder: VideoCodecContext, packets: "list[av.Packet[VideoStream]]") -> list[int]:
    """Indexes of the packets that give a picture when decoded afresh, in the order shown."""
    shown: list[int] = []
    decoder.skip_frame = "DEFAULT"
    for index, packet in enumerate([*packets, None]):
        if packet is not None:
            packet.pts = index
        try:
            shown += [frame.pts for frame in decoder.decode(packet) if frame.pts is not None]
        except av.FFmpegError:
            continue
    decoder.flush_buffers()
    return shown


def scan(path: Path) -> Timeline:
    """Read through a video's packets, which is about a thousand times quicker than decoding."""
    try:
        with open_video(path) as (container, stream):
            stored = _read(path, container, stream)
            if len(stored.hidden) < len(stored.sizes) and stream.cctx.width:
                return _timeline(path, container, stream, stored)
    except av.FFmpegError as error:
        raise CurateError(
            f"it cannot be read: {error.strerror}", "copy it from the recorder again", path
        ) from error
    raise CurateError(
        "it has no frame that can be decoded",
        "copy it from the recorder again, or export it from the recorder's own player",
        path,
    )


def _read(path: Path, container: InputContainer, stream: VideoStream) -> _Stored:
    stored = _Stored()
    field_ticks = _longest_field(stream)
    in_pair = False
    for index, packet in enumerate(stored_packets(container, stream)):
        if index == MAX_FRAMES:
            raise CurateError(f"it has more than {MAX_FRAMES:,} frames", "cut it into shorter files", path)
        pts, dts = packet.pts, packet.dts
        stored.pts.append(MISSING if pts is None else pts)
        stored.dts.append(MISSING if dts is None else dts)
        stored.sizes.append(packet.size)
        if field_ticks and 0 < (packet.duration or 0) < field_ticks:
            in_pair = not in_pair
            if not in_pair:
                stored.second_fields.add(index)
        else:
            in_pair = False
        if packet.is_keyframe and index not in stored.second_fields:
            stored.key_positions[index] = -1 if packet.pos is None else packet.pos
        if packet.is_discard:
            stored.hidden.add(index)
        if packet.is_corrupt:
            stored.broken.append(index)
        if stored.key_positions and len(stored.head) < _HEAD_PACKETS:
            stored.head.append(packet)
    if not stored.key_positions:
        stored.key_positions[0] = -1
    # A recording that starts between keyframes has no picture until the first one.
    stored.hidden.update(range(min(stored.key_positions)))
    return stored


def _longest_field(stream: VideoStream) -> float:
    """A duration in ticks under which a packet is half a frame; 0 if none can be."""
    codec = stream.cctx
    if codec.name != "h264" or codec.field_order in _PROGRESSIVE_FIELD_ORDERS:
        return 0
    return 0.75 / float(codec.framerate) / float(stream.time_base) if codec.framerate else 0


def _timeline(path: Path, container: InputContainer, stream: VideoStream, stored: _Stored) -> Timeline:
    tick_us = float(stream.time_base) * MICROSECONDS
    clock, step, counted = _clock(container, stream, stored)
    _hide_undecodable_start(stream, stored, counted)
    packets, ticks, estimated = column(), column(), bytearray()
    key_frames = {}
    for packet, time, guessed in zip(*clock, strict=True):
        if packet in stored.key_positions:
            key_frames[packet] = len(packets)
        if packet not in stored.hidden:
            packets.append(packet)
            ticks.append(time)
            estimated.append(guessed)
    keys = list(stored.key_positions)
    # A transport stream also flags the packet before a clean join of two recordings.
    broken = [p for p in stored.broken if not {p + 1, p + 2} & stored.key_positions.keys()]
    return Timeline(
        times_us=column(round((time - ticks[0]) * tick_us) for time in ticks),
        estimated=bytes(estimated),
        packets=packets,
        sizes=stored.sizes,
        key_packets=column(keys),
        key_frames=column(key_frames[key] for key in keys),
        key_positions=column(stored.key_positions.values()),
        key_stamps=column(max(stored.pts[key], stored.dts[key]) for key in keys),
        broken_packets=column(broken),
        duration_us=round((ticks[-1] - ticks[0] + step) * tick_us),
        counted=counted,
        field_pairs=bool(stored.second_fields),
        reorder_depth=stream.cctx.reorder_depth,
        pixel_aspect=float(stream.sample_aspect_ratio or 1),
        cut_short=is_cut_short(path, stream) or len(stored.sizes) - 1 in broken,
    )


def _clock(container: InputContainer, stream: VideoStream, stored: _Stored) -> tuple[Clock, float, bool]:
    """The clock of the whole frames, the ticks of a usual frame, and whether to count frames."""
    whole = column(p for p in range(len(stored.sizes)) if p not in stored.second_fields)
    pts, dts = (column(stamps[p] for p in whole) for stamps in (stored.pts, stored.dts))
    if container.format.name in _ONE_STAMP_FORMATS:
        pts = dts
    keys = {index for index, packet in enumerate(whole) if packet in stored.key_positions}
    rate = stream.cctx.framerate or stream.guessed_rate or 25
    nominal = 1 / float(rate) / float(stream.time_base)
    stamped = not container.format.flags & Flags.no_timestamps.value
    step = usual_step(pts) or usual_step(dts) if stamped else None
    pts = without_wild(pts, step or nominal)
    may_reorder = stream.cctx.has_b_frames or any(
        MISSING != d != p != MISSING for p, d in zip(stored.pts, stored.dts, strict=True)
    )
    # Stamps that only rise, bar a jump, may have been copied from the stored order.
    falls = sum(0 < a - b < 32 * (step or 0) for a, b in pairwise(pts))
    reorders = stamped and may_reorder and MISSING not in pts and falls > 0
    counted = stream.cctx.has_b_frames and not reorders
    if not stamped:
        stamps = column([MISSING]) * len(whole)
    elif MISSING in pts and (counted or usual_step(pts) is None):
        stamps = without_wild(dts, step or nominal)
    elif step is None and len(pts) > 1:
        stamps = column([MISSING]) * len(whole)
    else:
        stamps = pts
    clock = build_clock(stamps, keys, step or nominal, reorders)
    clock = clock._replace(order=column(whole[index] for index in clock.order))
    return clock, step or nominal, counted


def _hide_undecodable_start(stream: VideoStream, stored: _Stored, counted: bool) -> None:
    """B-frames stored after the first keyframe may need a picture from before the recording."""
    first = min(stored.key_positions)
    head = [p for p in range(first, first + len(stored.head)) if p not in stored.second_fields]
    leading = [p for p in head if MISSING < stored.pts[p] < stored.pts[first]]
    if stored.hidden.intersection(head) or not (counted or leading):
        return
    stream.cctx.thread_count = 1
    shown = {first + index for index in shown_of(stream.cctx, stored.head)}
    if shown:
        stored.hidden.update(head[: len(head) - len(shown)] if counted else set(leading) - shown)


def encode_timeline(timeline: Timeline) -> bytes:
    """Bytes for a cache."""
    return msgspec.msgpack.encode(timeline, enc_hook=Column.tobytes)


def decode_timeline(data: bytes) -> Timeline:
    """The reverse of `encode_timeline`. Raises `msgspec.DecodeError` on anything else."""
    return msgspec.msgpack.decode(data, type=Timeline, dec_hook=lambda _, raw: column(raw))

"""What a container says of each packet of its video, gathered without decoding."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import av
from av.container import InputContainer
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from curate.core.errors import CurateError
from curate.video.clock import MISSING

if TYPE_CHECKING:
    Column = array[int]
    Packet = av.Packet[VideoStream]
else:
    Column, Packet = array, av.Packet  # not subscriptable at run time

MAX_PACKETS = 5_000_000
_HEAD_PACKETS = 10
_SMALL_BYTES = 256
_STUB_BYTES = 8
_AVI_CHUNK_HEADER = 8
_PROGRESSIVE_FIELD_ORDERS = (0, 1)


def column(values: Iterable[int] | bytes = ()) -> Column:
    """64-bit integers, from values or their machine bytes. A lesson's timeline takes 2 MB this way."""
    return array("q", values)


@dataclass
class Stored:
    """Packets are numbered from 0 in the order of the file."""

    pts: Column = field(default_factory=column)
    dts: Column = field(default_factory=column)
    sizes: Column = field(default_factory=column)
    key_positions: dict[int, int] = field(default_factory=dict)
    """Each keyframe's offset in the file, or -1."""
    hidden: set[int] = field(default_factory=set)
    """Frames that are never shown."""
    extras: set[int] = field(default_factory=set)
    """Packets that start no frame: second fields, lone headers, and stubs that mean "no change"."""
    field_pairs: bool = False
    broken: list[int] = field(default_factory=list)
    head: list[Packet] = field(default_factory=list)
    """The first few from the first keyframe on."""


def read_packets(path: Path, container: InputContainer, stream: VideoStream) -> Stored:
    stored = Stored()
    field_ticks = _longest_field(stream)
    codec = stream.cctx.name
    # FFmpeg times AVI frames by counting them, which goes wrong after damage. The index knows better.
    entries = stream.index_entries if container.format.name == "avi" else ()
    indexed = {entry.pos + _AVI_CHUNK_HEADER: entry.timestamp for entry in entries}
    in_pair = False
    for index, packet in enumerate(packets_of(container, stream)):
        if index == MAX_PACKETS:
            raise CurateError(f"it has more than {MAX_PACKETS:,} frames", "cut it into shorter files", path)
        pts, dts, size, is_key = packet.pts, packet.dts, packet.size, packet.is_keyframe
        if indexed:
            dts = indexed.get(packet.pos or -1, dts)
        stored.pts.append(MISSING if pts is None else pts)
        stored.dts.append(MISSING if dts is None else dts)
        stored.sizes.append(size)
        if codec == "mpeg4" and size <= _STUB_BYTES:
            # With B-frames, a stub holds the place of one that Xvid or DivX packed into an earlier packet.
            is_key = False
            if not stream.cctx.has_b_frames:
                stored.extras.add(index)
        elif codec == "h264" and size <= _SMALL_BYTES and _holds_headers_alone(bytes(packet)):
            stored.extras.add(index)
        elif field_ticks:
            in_pair, is_second = not in_pair and 0 < (packet.duration or 0) < field_ticks, in_pair
            if is_second:
                stored.extras.add(index)
                stored.field_pairs = True
        if is_key and index not in stored.extras:
            stored.key_positions[index] = -1 if packet.pos is None else packet.pos
        if packet.is_discard:
            stored.hidden.add(index)
        if packet.is_corrupt:
            stored.broken.append(index)
        if stored.key_positions and len(stored.head) < _HEAD_PACKETS:
            stored.head.append(packet)
    if not stored.key_positions:
        stored.key_positions[next(p for p in range(MAX_PACKETS) if p not in stored.extras)] = -1
    # A recording that starts between keyframes has no picture until the first one.
    stored.hidden.update(range(min(stored.key_positions)))
    return stored


def packets_of(container: InputContainer, stream: VideoStream) -> Iterator[Packet]:
    """The stream's packets from the present position, as far as the file can be read."""
    try:
        for packet in container.demux(stream):
            if packet.size:
                yield packet
    except av.FFmpegError:
        return


def shown_of(decoder: VideoCodecContext, packets: list[Packet]) -> list[int]:
    """Indexes of the packets that give a picture when decoded afresh, in the order shown."""
    shown: list[int] = []
    decoder.flush_buffers()
    decoder.skip_frame = "DEFAULT"
    for index, packet in enumerate([*packets, None]):
        if packet is not None:
            packet.pts = index
        try:
            shown += [frame.pts for frame in decoder.decode(packet) if frame.pts is not None]
        except av.FFmpegError:
            continue
    return shown


def _longest_field(stream: VideoStream) -> float:
    """A duration in ticks under which a packet is half a frame; 0 if none can be."""
    codec = stream.cctx
    if codec.name != "h264" or codec.field_order in _PROGRESSIVE_FIELD_ORDERS:
        return 0
    return 0.75 / float(codec.framerate) / float(stream.time_base) if codec.framerate else 0


def _holds_headers_alone(data: bytes) -> bool:
    """Whether an H.264 packet has only units of types 6 to 12. Some recorders store those as frames."""
    if data.startswith((b"\0\0\1", b"\0\0\0\1")):
        starts = [unit[0] for unit in data.split(b"\0\0\1")[1:] if unit]
    else:
        starts, at = [], 0
        while at + 4 < len(data):
            starts.append(data[at + 4])
            at += 4 + int.from_bytes(data[at : at + 4])
    return bool(starts) and all(6 <= start & 31 <= 12 for start in starts)

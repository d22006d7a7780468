"""Every frame of a video, its time and where it is stored, learnt from the packets alone.

Headers lie about length, rate and frame count, so none of them is believed.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import av
import msgspec
from av.container import InputContainer
from av.format import Flags
from av.video.stream import VideoStream

from curate.core.errors import CurateError
from curate.video.clock import MISSING, Clock, build_clock, usual_step, without_wild
from curate.video.files import is_cut_short, open_video
from curate.video.packets import Column, Stored, column, read_packets, shown_of

MICROSECONDS = 1_000_000
_GAP_STEPS = 4
_MOST_HOLES = 20
_MOST_B_FRAMES = 16
_SLACK_PACKETS = 50
# These store one timestamp a packet. FFmpeg reports it as dts, and guesses a pts.
_ONE_STAMP_FORMATS = ("avi", "asf")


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
    extra_packets: Column
    """Packets that start no frame."""
    broken_packets: Column
    """Packets that the container knows to be incomplete."""
    holes_us: list[tuple[int, int]]
    """From and to, where the container has lost frames."""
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


def scan(path: Path) -> Timeline:
    """Read through a video's packets, which is about a thousand times quicker than decoding."""
    try:
        with open_video(path) as (container, stream):
            stored = read_packets(path, container, stream)
            if len(stored.hidden | stored.extras) < len(stored.sizes) and stream.cctx.width:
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


def _timeline(path: Path, container: InputContainer, stream: VideoStream, stored: Stored) -> Timeline:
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
    del clock
    keys = list(stored.key_positions)
    # A transport stream also flags the packet before a clean join of two recordings.
    broken = [p for p in stored.broken if not {p + 1, p + 2} & stored.key_positions.keys()]
    times_us = column(round((time - ticks[0]) * tick_us) for time in ticks)
    holes = _holes(stored, packets, times_us, step * tick_us)
    after_holes = [min(packets[frame : frame + _MOST_B_FRAMES]) for frame in holes]
    # An index that lists more than could be read tells of an end that the demuxer gave up on.
    unread = "mov" in container.format.name and len(stream.index_entries) > len(stored.sizes) + _SLACK_PACKETS
    return Timeline(
        times_us=times_us,
        estimated=bytes(estimated),
        packets=packets,
        sizes=stored.sizes,
        key_packets=column(keys),
        key_frames=column(key_frames[key] for key in keys),
        key_positions=column(stored.key_positions.values()),
        key_stamps=column(max(stored.pts[key], stored.dts[key]) for key in keys),
        extra_packets=column(sorted(stored.extras)),
        broken_packets=column(broken + [p for p in after_holes if p not in stored.key_positions]),
        holes_us=[(times_us[frame - 1], times_us[frame]) for frame in holes],
        duration_us=round((ticks[-1] - ticks[0] + step) * tick_us),
        counted=counted,
        field_pairs=stored.field_pairs,
        reorder_depth=stream.cctx.reorder_depth,
        pixel_aspect=float(stream.sample_aspect_ratio or 1),
        cut_short=is_cut_short(path, stream) or unread or len(stored.sizes) - 1 in broken,
    )


def _holes(stored: Stored, packets: Column, times_us: Column, step_us: float) -> list[int]:
    """The frames that follow lost ones. A pause in recording leaves a gap in time too, but takes no bytes."""
    gaps = [n for n, (a, b) in enumerate(pairwise(times_us), start=1) if b - a > _GAP_STEPS * step_us]
    keys = [key for key, position in stored.key_positions.items() if position >= 0]
    if not 0 < len(gaps) <= _MOST_HOLES or len(keys) < 2:  # with many gaps, the rate varies by design
        return []
    # From each keyframe to the next: bytes of the file, and of the video. Sound and framing are the rest.
    rooms = [
        (stored.key_positions[after] - stored.key_positions[before], sum(stored.sizes[before:after]))
        for before, after in pairwise(keys)
    ]
    overhead = sorted(room / video for room, video in rooms)[(len(rooms) - 1) // 2]
    bytes_a_us = sum(stored.sizes) / (len(times_us) * step_us)
    holes = []
    for frame in gaps:
        if 0 <= (at := bisect_right(keys, packets[frame - 1]) - 1) < len(rooms):
            room, video = rooms[at]
            missing = bytes_a_us * (times_us[frame] - times_us[frame - 1])
            # Sound may go on through a pause, so ask for that and a third of the missing video.
            if room - overhead * video > (overhead - 1 + 1 / 3) * missing:
                holes.append(frame)
    return holes


def _clock(container: InputContainer, stream: VideoStream, stored: Stored) -> tuple[Clock, float, bool]:
    """The clock of the whole frames, the ticks of a usual frame, and whether to count frames."""
    whole: Sequence[int] = range(len(stored.sizes))
    pts, dts = stored.pts, stored.dts
    if stored.extras:
        whole = column(p for p in whole if p not in stored.extras)
        pts, dts = (column(stamps[p] for p in whole) for stamps in (pts, dts))
    if container.format.name in _ONE_STAMP_FORMATS:
        pts = dts
    keys = {bisect_right(whole, packet) - 1 for packet in stored.key_positions}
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
    if counted and container.format.name in _ONE_STAMP_FORMATS:
        stamps = _delayed(stamps, stream.cctx.reorder_depth, step or nominal)
    clock = build_clock(stamps, keys, step or nominal, reorders)
    if stored.extras:
        clock = clock._replace(order=column(whole[index] for index in clock.order))
    return clock, step or nominal, counted


def _delayed(stamps: Column, depth: int, step: float) -> Column:
    """Decoding times as showing times: a frame is shown when the packet `depth` further on is decoded."""
    tail = (MISSING if stamps[-1] == MISSING else stamps[-1] + round(step * (n + 1)) for n in range(depth))
    return (stamps + column(tail))[depth:]


def _hide_undecodable_start(stream: VideoStream, stored: Stored, counted: bool) -> None:
    """B-frames stored after the first keyframe may need a picture from before the recording."""
    first = min(stored.key_positions)
    head = [p for p in range(first, first + len(stored.head)) if p not in stored.extras]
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

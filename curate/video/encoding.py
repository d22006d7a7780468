"""Writing MP4 that browsers and players show. It never has sound."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.sidedata.sidedata import Type as SideData

from curate.core.files import replacing
from curate.core.geometry import Array
from curate.video.files import open_video
from curate.video.packets import packets_of
from curate.video.timeline import MICROSECONDS, Timeline

_TICK = Fraction(1, 1000)
_BT601 = 6


def fitted_size(width: float, height: float, longest: float) -> tuple[int, int]:
    """No larger than `longest` a side, and even, as H.264 needs."""
    zoom = min(longest / max(width, height), 1)
    return max(2 * round(width * zoom / 2), 2), max(2 * round(height * zoom / 2), 2)


def resized(rgb: Array, size_wh: tuple[int, int]) -> Array:
    # Averaging is slow, and only needed where pixels would be passed over.
    shrinks_much = rgb.shape[1] > 2 * size_wh[0]
    return cv2.resize(rgb, size_wh, interpolation=cv2.INTER_AREA if shrinks_much else cv2.INTER_LINEAR)


class Mp4:
    """Takes RGB pictures at rising times. Each is shown until the next."""

    def __init__(
        self, container: av.container.OutputContainer, size_wh: tuple[int, int], rate: float
    ) -> None:
        self._container = container
        options = {
            "preset": "superfast",
            "tune": "zerolatency",
            "crf": "25",
            "g": str(max(round(2 * rate), 1)),
        }
        self._stream = container.add_stream("libx264", Fraction(rate).limit_denominator(1001), options)
        codec = self._stream.cctx
        codec.width, codec.height = self._size_wh = size_wh
        codec.pix_fmt = "yuv420p"
        self._stream.time_base = codec.time_base = _TICK
        codec.colorspace = _BT601  # as the pictures are converted; players would guess
        codec.thread_count = 1
        self._step = max(round(1000 / rate), 1)
        self._last = -1

    def add(self, time_seconds: float, rgb: Array) -> None:
        picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(resized(rgb, self._size_wh)), "rgb24")
        picture.time_base = _TICK
        picture.pts = self._last = 0 if self._last < 0 else max(round(1000 * time_seconds), self._last + 1)
        self._mux(picture)

    def _mux(self, picture: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(picture):
            packet.duration = round(self._step * _TICK / (packet.time_base or _TICK))
            self._container.mux(packet)


@contextmanager
def writing_mp4(path: Path, size_wh: tuple[int, int], rate: float) -> Iterator[Mp4]:
    """The file appears, whole, when the block ends well. `rate` is the usual number of pictures a second."""
    with replacing(path) as temporary, _open_mp4(temporary) as container:
        video = Mp4(container, size_wh, rate)
        yield video
        video._mux(None)


def _open_mp4(path: Path) -> av.container.OutputContainer:
    return av.open(f"file:{path.absolute()}", "w", "mp4", options={"movflags": "faststart"})


def repack(source: Path, timeline: Timeline, path: Path) -> bool:
    """Copy a video's picture into an MP4 without decoding it, at the times that the timeline gives.

    Returns False, and writes nothing, if a browser might not show that as `read_frames` does.
    """
    times, regular = timeline.times_us, len(timeline) == len(timeline.sizes) and timeline.pixel_aspect == 1
    if (
        not regular
        or timeline.counted
        or timeline.field_pairs
        or timeline.broken_packets
        or timeline.holes_us
    ):
        return False
    with open_video(source) as (container, stream):
        if stream.cctx.name != "h264" or stream.cctx.pix_fmt not in ("yuv420p", "yuvj420p"):
            return False
        first = next(container.decode(stream))
        if (
            first.interlaced_frame
            or first.side_data.get(SideData.DISPLAYMATRIX)
            or len(set(times)) < len(times)
        ):
            return False
    frames = {packet: frame for frame, packet in enumerate(timeline.packets)}
    delay = max(times[packet] - times[frame] for packet, frame in frames.items())
    ends = [*times[1:], timeline.duration_us]
    with (
        open_video(source) as (container, stream),
        replacing(path) as temporary,
        _open_mp4(temporary) as output,
    ):
        copy = output.add_stream_from_template(stream)
        copy.time_base = Fraction(1, 90_000)
        for number, packet in zip(range(len(times)), packets_of(container, stream), strict=False):
            frame = frames[number]
            packet.stream, packet.time_base = copy, Fraction(1, MICROSECONDS)
            packet.pts, packet.dts = times[frame], times[number] - delay
            packet.duration = ends[frame] - times[frame]
            output.mux(packet)
    return True

"""From a decoded frame to the picture that a player would show."""

import struct
from typing import Any, cast

from av.filter import Graph
from av.sidedata.sidedata import Type as SideData
from av.video.frame import VideoFrame
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from PIL import Image

from curate.video.hdr import HLG, PQ, tone_map

_KNOWN_MATRICES = (1, 4, 5, 6, 7, 9)  # as H.273 numbers them
_MAX_STRETCH = 4
# By the signs of the display matrix's a, b, c and d.
_TURNS = {
    (0, 1, -1, 0): Image.Transpose.ROTATE_270,
    (0, -1, 1, 0): Image.Transpose.ROTATE_90,
    (-1, 0, 0, -1): Image.Transpose.ROTATE_180,
    (-1, 0, 0, 1): Image.Transpose.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): Image.Transpose.FLIP_TOP_BOTTOM,
    (0, 1, 1, 0): Image.Transpose.TRANSPOSE,
    (0, -1, -1, 0): Image.Transpose.TRANSVERSE,
}


class Developer:
    """Makes one video's frames upright, progressive, 8-bit RGB with square pixels."""

    def __init__(self, pixel_aspect: float) -> None:
        self._stretch = pixel_aspect if 1 / _MAX_STRETCH <= pixel_aspect <= _MAX_STRETCH else 1
        self._reformatter = VideoReformatter()
        self._rgb = VideoFrame(0, 0, "rgb0")

    def develop(self, frame: VideoFrame) -> Image.Image:
        """The picture in mode RGBX, valid until the next call: fresh memory costs as much as a decode.

        Non-square pixels change its width, never its height.
        """
        turn = _turn(frame)
        if frame.interlaced_frame:
            frame = _deinterlaced(frame)
        size = max(1, round(frame.width * self._stretch)), frame.height
        conversion: dict[str, Any] = {
            "src_colorspace": _assumed_matrix(frame),
            "src_color_range": frame.color_range,
            "dst_color_range": ColorRange.JPEG,
            "threads": 1,
        }
        # PyAV converts into an existing frame only if its width is a multiple of 16.
        if size == (self._rgb.width, self._rgb.height) and size[0] % 16 == 0:
            self._reformatter.reformat_to(frame, self._rgb, **conversion)
        else:
            self._rgb = self._reformatter.reformat(frame, *size, "rgb0", **conversion)
        plane = self._rgb.planes[0]
        image = Image.frombuffer("RGBX", size, cast(bytes, plane), "raw", "RGBX", plane.line_size, 1)
        if frame.color_trc in (PQ, HLG):
            image = image.filter(tone_map(frame.color_trc))
        return image if turn is None else image.transpose(turn)


def _assumed_matrix(frame: VideoFrame) -> Colorspace | None:
    """Like players, take a frame without a usable tag for BT.709 if it is HD, else for BT.601."""
    if frame.colorspace in _KNOWN_MATRICES or frame.format.is_rgb:
        return None
    high_definition = frame.width >= 1280 or frame.height > 576
    return Colorspace.ITU709 if high_definition else Colorspace.ITU601


def _turn(frame: VideoFrame) -> Image.Transpose | None:
    matrix = frame.side_data.get(SideData.DISPLAYMATRIX)
    if matrix is None:
        return None
    a, b, _, c, d = struct.unpack_from("=5i", matrix)
    scale = max(abs(a), abs(b), abs(c), abs(d)) or 1
    return _TURNS.get((round(a / scale), round(b / scale), round(c / scale), round(d / scale)))


def _deinterlaced(frame: VideoFrame) -> VideoFrame:
    """On a lone frame yadif keeps both fields, but where they comb only the earlier one."""
    graph = Graph()
    graph.threads = 1
    source = graph.add(
        "buffer",
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/25"
        f":colorspace={frame.colorspace}:range={frame.color_range}",
    )
    graph.link_nodes(source, graph.add("yadif", "mode=send_frame"), graph.add("buffersink")).configure()
    graph.vpush(frame)
    graph.vpush(None)
    return graph.vpull()

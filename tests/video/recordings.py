"""Real recordings whose frames carry their own number, as a row of black and white bars."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image

BITS = 12
COLOURS = [(200, 30, 30), (30, 180, 40), (40, 60, 210), (16, 16, 16), (240, 240, 240), (90, 90, 90)]
X264 = "keyint=12:min-keyint=12:scenecut=0:b-adapt=0:bframes=3"
X265 = X264 + ":log-level=none:pools=none:frame-threads=1"


def draw(number, size=(192, 96)):
    """Bars on top, colour patches below, and between them texture that slides."""
    width, height = size
    picture = np.zeros((height, width, 3), np.uint8)
    columns = np.arange(width)
    picture[: height // 3] = (number >> (columns * BITS // width) & 1)[:, None] * 255
    picture[height // 3 :] = (128 + 60 * np.sin((columns + number) / 3))[:, None]
    picture[2 * height // 3 :] = np.array(COLOURS)[columns * len(COLOURS) // width]
    return picture


def _row(image, y, cells):
    if not isinstance(image, Image.Image):
        with Image.open(image) as opened:
            image = opened.convert("RGB")
    pixels = np.asarray(image).astype(int)
    xs = ((np.arange(cells) + 0.5) * image.width / cells).astype(int)
    return pixels[int(y * image.height), xs]


def number_in(image):
    bars = _row(image, 1 / 6, BITS).mean(axis=1)
    assert all(abs(bars - 128) > 80), f"the bars are not black and white: {bars}"
    return sum(1 << bit for bit in range(BITS) if bars[bit] > 128)


def colour_error(image):
    return np.abs(_row(image, 5 / 6, len(COLOURS)) - COLOURS).max()


def record(
    path,
    frames=60,
    *,
    codec="libx264",
    params="",
    container=None,
    muxer=None,
    rate=25,
    times=None,
    first=0,
    size=(192, 96),
    pix_fmt="yuv420p",
    matrix="itu601",
    full_range=False,
    paint=draw,
    audio=False,
    field_order=None,
    configure=lambda stream: None,
):
    """Write frames numbered from `first`. `times` are milliseconds, by default steps of 1/rate."""
    if codec in ("libx264", "libx265"):
        usual = X264 if codec == "libx264" else X265
        options = {"preset": "superfast", "crf": "14", f"{codec[3:]}-params": f"{usual}:{params}"}
    else:
        options = {"g": "12", "qmin": "2", "qmax": "3"} | dict(params or {})
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w", format=container, container_options=muxer or {}) as output:
        stream = output.add_stream(codec, rate=rate, options=options)
        encoder = stream.cctx
        encoder.width, encoder.height, encoder.pix_fmt = *size, pix_fmt
        encoder.thread_count = 1
        encoder.time_base = Fraction(1, 1000) if times else 1 / Fraction(rate)
        configure(stream)
        sound = output.add_stream("aac", rate=8000, layout="mono") if audio else None
        for index in range(len(times) if times else frames):
            frame = av.VideoFrame.from_ndarray(paint(first + index, size)).reformat(
                format=pix_fmt, dst_colorspace=matrix, dst_color_range=2 if full_range else 1
            )
            frame.pts, frame.time_base = times[index] if times else index, encoder.time_base
            output.mux(stream.encode(_with_field_order(frame, field_order) if field_order else frame))
            if sound:
                silence = av.AudioFrame.from_ndarray(np.zeros((1, 400), "f4"), "fltp", "mono")
                silence.sample_rate, silence.pts = 8000, index * 400
                output.mux(sound.encode(silence))
        output.mux(stream.encode())
        if sound:
            output.mux(sound.encode())
    return path


def _with_field_order(frame, order):
    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add_buffer(frame), graph.add("setfield", order), graph.add("buffersink")
    ).configure()
    graph.vpush(frame)
    return graph.vpull()


def remux(source, path, edit=lambda index, packet: packet, muxer=None):
    """Copy a video's packets through `edit`, which drops one by returning None."""
    with av.open(source) as old, av.open(path, "w", container_options=muxer or {}) as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for index, packet in enumerate(p for p in old.demux(video=0) if p.size):
            if (edited := edit(index, packet)) is not None:
                edited.stream = stream
                new.mux(edited)
    return path


def packet_places(path):
    with av.open(path) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def record_fields(path, frames):
    """Raw H.264 at 25 frames a second with each field its own picture, as camcorders write it.

    No encoder in FFmpeg does that, so the stream is put together from uncompressed macroblocks.
    """

    def ue(value):
        code = f"{value + 1:b}"
        return "0" * (len(code) - 1) + code

    def pack(bits):
        bits += "0" * (-len(bits) % 8)
        return int(bits, 2).to_bytes(len(bits) // 8)

    def unit(header, body):
        escaped, zeros = bytearray(), 0
        for byte in body:
            if zeros >= 2 and byte <= 3:
                escaped.append(3)
                zeros = 0
            escaped.append(byte)
            zeros = zeros + 1 if byte == 0 else 0
        return b"\0\0\0\1" + bytes([header]) + escaped

    timing = "0000" + "1" + f"{1:032b}{50:032b}" + "1" + "0000"
    sps = f"{77:08b}{0:08b}{30:08b}" + ue(0) + ue(0) + ue(2) + ue(2) + "0" + ue(11) + ue(2)
    sps += "0" + "0" + "1" + "0" + "1" + timing + "1"
    pps = ue(0) + ue(0) + "00" + ue(0) * 3 + "000" + ue(0) * 3 + "000" + "1"
    data = b""
    for number in range(frames):
        luma = draw(number)[..., 1].clip(16, 235)
        for bottom in (0, 1):
            idr = number % 6 == 0 and not bottom
            bits = ue(0) + ue(7) + ue(0) + f"{number % 6:04b}" + "1" + str(bottom)
            bits += (ue(0) + "00" if idr else "0") + ue(0)
            body = b""
            for block in luma[bottom::2].reshape(3, 16, 12, 16).swapaxes(1, 2).reshape(-1, 256):
                body += pack(bits + ue(25)) + block.tobytes() + b"\x80" * 128
                bits = ""
            data += unit(0x67, pack(sps)) + unit(0x68, pack(pps)) if idr else b""
            data += unit(0x65 if idr else 0x61, body + b"\x80")
    path.write_bytes(data)
    return path

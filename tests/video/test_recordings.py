"""Each kind of recording gives the right picture at the right time."""

import itertools
import random
import shutil
import subprocess
from fractions import Fraction

import av
import numpy as np
import pytest

from curate.video.decoding import groups, read_frames
from curate.video.timeline import decode_timeline, encode_timeline, scan

from .recordings import colour_error, draw, number_in, record, record_fields, remux

NO_B = {"params": "bframes=0"}
OPEN = {"params": "open-gop=1"}
KINDS = {
    "b-frames.mp4": {},
    "no-b-frames.mp4": NO_B,
    "open-gop.mp4": OPEN,
    "one-keyframe.mp4": {"params": "keyint=999"},
    "intra-refresh.mp4": {"params": "intra-refresh=1:bframes=0"},
    "fragmented.mp4": {"muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "longer-audio.mp4": {"audio": True},
    "h265.mp4": {"codec": "libx265"},
    "temporal-layers.mp4": {"codec": "libx265", "params": "temporal-layers=3"},
    "ten-bit.mov": {"codec": "libx265", "pix_fmt": "yuv420p10le"},
    "h264.mkv": {"audio": True},
    "open-gop.mkv": OPEN,
    "no-index.mkv": {"muxer": {"live": "1"}},
    "vp9.webm": {"codec": "libvpx-vp9", "params": {"deadline": "realtime", "crf": "3"}},
    "h264.avi": {},
    "open-gop.avi": OPEN,
    "no-b-frames.avi": NO_B,
    "mpeg4.avi": {"codec": "mpeg4", "params": {"bf": "2"}},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p", "full_range": True},
    "screen-capture.mov": {"codec": "qtrle", "pix_fmt": "rgb24"},
    "h264.flv": {},
    "sorenson.flv": {"codec": "flv"},
    "wmv2.wmv": {"codec": "wmv2"},
    "h264.wmv": {},
    "h264.ts": {"audio": True},
    "open-gop.ts": OPEN,
    "h265.ts": {"codec": "libx265"},
    "mpeg2.mpg": {"codec": "mpeg2video", "params": {"bf": "2"}},
    "h264.vob": {},
    "no-b-frames.vob": NO_B,
    "raw.h264": {},
    "no-b-frames.h264": NO_B,
    "open-gop.h264": OPEN,
    "raw.h265": {"codec": "libx265", "container": "hevc"},
    "really-ts.mp4": {"container": "mpegts"},
    "really-ps.mp4": {"container": "vob", **NO_B},
    "really-mp4.h264": {"container": "mp4"},
    "三年级 数学 100%d: 课.mp4": {},
}


def check(path, shown, times=None):
    """The video's frames are `shown`, whether read in sequence, by leaps or one by one."""
    timeline = scan(path)
    assert len(timeline) == len(shown)
    assert decode_timeline(encode_timeline(timeline)) == timeline
    times = times or [number / 25 for number in range(len(shown))]
    frames = list(read_frames(path))
    assert [number_in(frame.image) for frame in frames] == list(shown)
    assert [frame.time_seconds for frame in frames] == pytest.approx(times, abs=0.001)
    last = len(shown) - 1
    singles = [[number] for number in (*range(last - 14, last + 1), *range(9, 14))]
    for numbers in [range(3, last, 7), [1, last], *singles]:
        found = [number_in(frame.image) for frame in read_frames(path, numbers, timeline)]
        assert found == [shown[number] for number in numbers]
    return timeline


@pytest.mark.parametrize("name", KINDS)
def test_kind(tmp_path, name):
    timeline = check(record(tmp_path / name, 150, **KINDS[name]), range(150))
    assert timeline.duration_seconds == pytest.approx(6)
    assert not timeline.cut_short


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.flv"])
def test_variable_frame_rate_with_an_offset(tmp_path, name):
    steps = random.Random(0).choices([20, 33, 40, 100, 700], k=149)
    times = [0, *itertools.accumulate(steps)]
    path = record(tmp_path / name, times=[time + 5000 for time in times])
    timeline = check(path, range(150), [time / 1000 for time in times])
    assert not any(timeline.estimated)


def test_dropped_frames_in_avi_keep_their_gap(tmp_path):
    slots = [*range(20), *range(45, 70)]
    source = record(tmp_path / "a.avi", 45, **NO_B)

    def move(index, packet):
        packet.pts = packet.dts = slots[index]
        return packet

    check(remux(source, tmp_path / "b.avi", move), range(45), [slot / 25 for slot in slots])


@pytest.mark.parametrize("rate", [15, Fraction(30000, 1001)])
def test_raw_stream_has_estimated_times_at_its_own_rate(tmp_path, rate):
    path = record(tmp_path / "a.h264", rate=rate)
    assert all(check(path, range(60), [float(n / rate) for n in range(60)]).estimated)


@pytest.mark.parametrize("name", ["a.ts", "a.vob"])
@pytest.mark.parametrize("params", ["", "bframes=0"])
def test_time_goes_on_after_a_backward_jump(tmp_path, name, params):
    parts = [record(tmp_path / f"{n}{name}", 130, first=n, params=params) for n in (0, 130)]
    joined = tmp_path / name
    joined.write_bytes(b"".join(part.read_bytes() for part in parts))
    timeline = check(joined, range(260))
    assert not timeline.estimated[0]
    assert all(timeline.estimated[130:])


def test_forward_jump_keeps_its_gap(tmp_path):
    times = [*range(0, 1200, 40), *range(600_000, 601_200, 40)]
    check(record(tmp_path / "a.ts", times=times), range(60), [time / 1000 for time in times])


def test_transport_stream_clock_wraps(tmp_path):
    start = 2**33 // 90 - 1000
    check(record(tmp_path / "a.ts", times=range(start, start + 2400, 40)), range(60))


def test_timestamps_copied_from_the_stored_order(tmp_path):
    def stamp(index, packet):
        packet.time_base = Fraction(1, 25)
        packet.pts = packet.dts = index
        packet.duration = 1
        return packet

    check(remux(record(tmp_path / "a.mkv"), tmp_path / "b.mp4", stamp), range(60))


@pytest.mark.parametrize("name", ["a.ts", "a.h264"])
@pytest.mark.parametrize("params", ["", "open-gop=1"])
def test_recording_that_starts_between_keyframes(tmp_path, name, params):
    source = record(tmp_path / "whole.ts", params=params)
    cut = remux(source, tmp_path / name, lambda index, packet: packet if index > 4 else None)
    check(cut, range(12, 60))


def test_edit_list_hides_the_first_frames(tmp_path):
    def shift(_, packet):
        packet.pts -= 5 * packet.duration
        packet.dts -= 5 * packet.duration
        return packet

    check(remux(record(tmp_path / "a.mp4"), tmp_path / "b.mp4", shift), range(5, 60))


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "msmpeg4"), ("a.flv", "libx264")])
def test_every_frame_flagged_as_a_keyframe(tmp_path, name, codec):
    def flag(_, packet):
        packet.is_keyframe = True
        return packet

    source = record(tmp_path / f"source-{name}", codec=codec)
    check(remux(source, tmp_path / name, flag), range(60))


def test_wrong_length_and_frame_count_in_the_header(tmp_path):
    path = record(tmp_path / "a.avi", **NO_B)
    data = bytearray(path.read_bytes())
    for at in (data.index(b"avih") + 24, data.index(b"strh") + 40):
        data[at : at + 4] = (9000).to_bytes(4, "little")
    path.write_bytes(data)
    assert not check(path, range(60)).cut_short


def test_fields_stored_apart_make_one_frame(tmp_path):
    def stamp(index, packet):
        packet.time_base = Fraction(1, 50)
        packet.pts = packet.dts = index
        packet.duration = 1
        return packet

    raw = record_fields(tmp_path / "a.h264", 20)
    check(raw, range(20))
    check(remux(raw, tmp_path / "a.mts", stamp), range(20))


def test_size_changes_midway(tmp_path):
    small = record(tmp_path / "a.ts", 130)
    large = record(tmp_path / "b.ts", 30, first=130, size=(384, 192))
    small.write_bytes(small.read_bytes() + large.read_bytes())
    check(small, range(160))
    assert [frame.image.size for frame in read_frames(small, [0, 159])] == [(192, 96), (384, 192)]


def test_no_packet_is_needed_by_two_groups(tmp_path):
    timeline = scan(record(tmp_path / "a.mp4"))
    assert list(groups(timeline, range(0, 40, 5))) == [[0, 5, 10], [15, 20], [25, 30, 35]]


def first_image(path):
    return next(read_frames(path, [5])).image


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", [0, 1, 2, 3])
def test_rotation(tmp_path, turns, mirrored):
    def lying(number, size):
        return np.rot90(draw(number)[:, :: -1 if mirrored else 1], -turns).copy()

    path = record(
        tmp_path / "a.mov",
        8,
        size=(96, 192) if turns % 2 else (192, 96),
        paint=lying,
        configure=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored),
    )
    image = first_image(path)
    assert (image.size, number_in(image)) == ((192, 96), 5)
    assert colour_error(image) < 8


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_non_square_pixels(tmp_path, name):
    def widen(stream):
        stream.cctx.sample_aspect_ratio = Fraction(4, 3)

    image = first_image(record(tmp_path / name, 8, configure=widen))
    assert (image.size, number_in(image)) == ((256, 96), 5)


@pytest.mark.parametrize(("order", "earlier"), [("tff", 0), ("bff", 1)])
def test_interlaced_frame_shows_its_earlier_field_without_combs(tmp_path, order, earlier):
    def weave(number, size):
        picture = draw(number + 1000)
        picture[earlier::2] = draw(number)[earlier::2]
        return picture

    def interlace(stream):
        stream.cctx.flags |= av.codec.context.Flags.interlaced_dct

    path = record(tmp_path / "a.ts", paint=weave, field_order=order, configure=interlace)
    check(path, range(60))
    bars = np.asarray(first_image(path))[4:24].astype(int)
    assert np.abs(np.diff(bars, axis=0)).mean() < 3


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv420p10le", "yuv422p"])
@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize(("matrix", "tag"), [("itu601", 6), ("itu709", 1), ("bt2020", 9)])
def test_colour(tmp_path, matrix, tag, full_range, pix_fmt):
    def label(stream):
        stream.cctx.colorspace, stream.cctx.color_range = tag, 2 if full_range else 1

    path = record(
        tmp_path / "a.mp4", 8, matrix=matrix, full_range=full_range, pix_fmt=pix_fmt, configure=label
    )
    assert colour_error(first_image(path)) <= 4


@pytest.mark.parametrize(("size", "matrix"), [((720, 576), "itu601"), ((1280, 720), "itu709")])
def test_untagged_colour_is_read_as_players_read_it(tmp_path, size, matrix):
    assert colour_error(first_image(record(tmp_path / "a.mp4", 6, size=size, matrix=matrix))) <= 4


@pytest.mark.parametrize("tag", [0, 3, 8, 10])
def test_nonsense_colour_tag_counts_as_none(tmp_path, tag):
    path = record(tmp_path / "a.mkv", 8, configure=lambda stream: setattr(stream.cctx, "colorspace", tag))
    assert colour_error(first_image(path)) <= 4


@pytest.mark.parametrize(
    ("size", "pix_fmt"), [((202, 102), "yuv420p"), ((203, 101), "yuv444p"), ((203, 101), "gray")]
)
def test_awkward_sizes(tmp_path, size, pix_fmt):
    path = record(tmp_path / "a.mkv", size=size, pix_fmt=pix_fmt)
    check(path, range(60))
    assert first_image(path).size == size


@pytest.mark.parametrize(("transfer", "grey", "white"), [(18, 0.38, 0.75), (16, 0.38, 0.58)])
def test_hdr_is_brought_to_ordinary_brightness(tmp_path, transfer, grey, white):
    """The signal levels of a grey card and of white paper are those of BT.2408."""

    def cards(number, size):
        return np.full((96, 192, 3), round(255 * (grey, white)[number]), np.uint8)

    def label(stream):
        stream.cctx.colorspace, stream.cctx.color_primaries, stream.cctx.color_trc = 9, 9, transfer

    path = record(tmp_path / "a.mov", 2, pix_fmt="yuv420p10le", matrix="bt2020", paint=cards, configure=label)
    levels = [np.asarray(frame.image).mean() for frame in read_frames(path)]
    assert levels == pytest.approx([108, 230], abs=6)


def test_headers_stored_as_frames(tmp_path):
    source = record(tmp_path / "a.avi", **NO_B)
    with av.open(source) as old, av.open(tmp_path / "b.avi", "w") as new:
        stream, slots = new.add_stream_from_template(old.streams.video[0]), itertools.count()
        for packet in old.demux(video=0):
            for part in filter(len, [b"\0\0\0\1\x09\xf0" * packet.is_keyframe, bytes(packet)]):
                copy = av.Packet(part)
                copy.stream, copy.time_base, copy.is_keyframe = stream, Fraction(1, 25), packet.is_keyframe
                copy.pts = copy.dts = next(slots)
                new.mux(copy)
    check(tmp_path / "b.avi", range(60), [(number + number // 12) / 25 for number in range(60)])


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="PyAV has no Xvid encoder")
def test_packed_b_frames_of_xvid(tmp_path):
    words = ["-i", record(tmp_path / "a.mp4"), "-c:v", "libxvid", "-bf", "2", "-q:v", "2", tmp_path / "a.avi"]
    if subprocess.run(["ffmpeg", *words], capture_output=True, check=False).returncode:
        pytest.skip("this ffmpeg has no Xvid encoder")
    with av.open(tmp_path / "a.avi") as container:  # the encoder loses some of the last frames
        shown = [number_in(frame.to_image()) for frame in container.decode(video=0)]
    assert shown[:50] == list(range(50))
    times = [time / 1e6 for time in scan(tmp_path / "a.avi").times_us]
    assert times[:50] == pytest.approx([number / 25 for number in range(50)], abs=0.041)
    check(tmp_path / "a.avi", shown, times)


@pytest.mark.parametrize(
    ("codec", "params"),
    [
        ("libx264", "ref=3"),
        ("libx264", "open-gop=1:cabac=0"),
        ("libx265", ""),
        ("libx265", "temporal-layers=3"),
    ],
)
def test_passing_over_frames_changes_no_pixel(tmp_path, codec, params):
    noise = np.random.default_rng(0).integers(0, 256, (96, 300, 3), np.uint8)
    path = record(
        tmp_path / "a.mp4", 30, codec=codec, params=params, paint=lambda n, _: noise[:, n : n + 192].copy()
    )
    timeline = scan(path)
    alone = [next(read_frames(path, [number], timeline)).image for number in range(30)]
    assert alone == [frame.image for frame in read_frames(path)]

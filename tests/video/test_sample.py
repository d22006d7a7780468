"""The command and the library function, from files to a dataset."""

import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import curate
from curate.dataset import Dataset
from curate.dataset.videos import find_source, frame_origins, read_videos

from .recordings import colour_error, number_in, packet_places, record

FASTSTART = {"movflags": "faststart"}


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    return record(tmp_path_factory.mktemp("video") / "lesson.mp4", 250, muxer=FASTSTART)


@pytest.fixture
def lesson(master, tmp_path):
    """Ten seconds at 25 frames a second, with a keyframe every 12."""
    return shutil.copyfile(master, tmp_path / "lesson.mp4")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "dataset"


def pictured(out, result):
    return [number_in(out / frame.file) for frame in result.frames]


def files_in(folder):
    return {
        path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("*") if path.is_file()
    }


@pytest.mark.parametrize(
    ("words", "numbers"),
    [
        ("", [0]),
        ("--every 2.5", [0, 62, 125, 187]),
        ("--every 2,5s", [0, 62, 125, 187]),
        ("--every 0:03 --keyframes", [0, 72, 144, 228]),
        ("--every 0.01 --end 0.2", [0, 1, 2, 3, 4]),
        ("--every 1 --start 1.5 --end 0:09 --skip 3-5 --skip 00:06-00:07", [50, 125, 175, 200]),
        ("--every 1 --skip -2,4-", [50, 75]),
        ("--every 3 --start 2.95 --end 5 --keyframes", [84]),
        ("--count 5", [25, 75, 125, 175, 225]),
        ("--count 2 --skip 2-8", [25, 225]),
        ("--count 2 --keyframes", [60, 192]),
        ("--count 99 --end 0.12", [0, 1, 2]),
    ],
)
def test_choice_of_frames(cli, lesson, out, words, numbers):
    done = cli("sample", lesson, "-o", out, "--json", *words.split())
    frames = done.json["frames"]
    assert done.code == 0
    assert [number_in(out / frame["file"]) for frame in frames] == numbers
    assert [frame["time_seconds"] for frame in frames] == [number / 25 for number in numbers]
    assert {frame["video"] for frame in frames} == {str(lesson)}
    assert len(files_in(out / "JPEGImages")) == len(numbers)


def test_default_is_said_and_origins_are_recorded(cli, lesson, out):
    done = cli("sample", lesson, "-o", out, "--classes", "states")
    assert "every 10 s is the default" in done.out
    assert "curate prelabel" in done.out
    assert frame_origins(out) == {"lesson_000000": ("lesson", 0)}
    assert colour_error(out / "JPEGImages/lesson_000000.jpg") <= 5
    assert "read" in Dataset(out).settings.classes


def test_estimated_times_are_marked(cli, tmp_path, out):
    assert "is an estimate" in cli("sample", record(tmp_path / "a.h264"), "-o", out).out
    assert read_videos(out)[0].frames[0].estimated


def test_count_is_shared_by_length(lesson, tmp_path, out):
    record(tmp_path / "short.mkv", 50, first=1000)
    assert pictured(out, curate.sample(tmp_path, out, count=6)) == [25, 75, 125, 175, 225, 1025]


def test_one_name_in_several_folders(tmp_path, out):
    for first, name in enumerate(["a/x/课 1.mp4", "b/x/课 1.mp4", "c/x/课 1.MP4", "c/x/课_1.bin"]):
        record(tmp_path / "in" / name, 3, first=first, container="mp4")
    (tmp_path / "in/notes.txt").write_text("Maths, year 3\n" * 500)
    (tmp_path / "in/._课 1.mp4").write_bytes(b"\0" * 99)
    curate.sample(tmp_path / "in/b", out)
    result = curate.sample(tmp_path / "in", out)
    assert (pictured(out, result), result.added, result.skipped) == ([0, 1, 2, 3], 3, [])
    assert [video.name for video in result.videos][:2] == ["x-课_1", "课_1"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_name_that_is_not_utf8(process, lesson, out):
    odd = lesson.rename(lesson.with_name(os.fsdecode("数学.mp4".encode("gbk"))))
    [frame] = process("sample", odd, "-o", out, "--json").json["frames"]
    assert number_in(out / frame["file"]) == 0


def test_a_picture_already_there_is_not_taken_for_a_frame(lesson, out):
    (out / "JPEGImages").mkdir(parents=True)
    Image.new("RGB", (8, 8)).save(out / "JPEGImages/Lesson_000000.jpg")
    before = files_in(out)
    assert pictured(out, curate.sample(lesson, out)) == [0]
    assert before.items() <= files_in(out).items()


def test_later_runs_add_only_what_is_missing(lesson, out):
    curate.sample(lesson, out, every=4)
    (out / "JPEGImages/lesson_000200.jpg").unlink()
    before = files_in(out / "JPEGImages")
    assert [frame.new for frame in curate.sample(lesson, out, every=4).frames] == [False, False, True]
    assert curate.sample(lesson, out, every=5, drop="all").added == 1
    assert before.items() <= files_in(out / "JPEGImages").items()
    assert [origin.time_seconds for origin in frame_origins(out).values()] == [0, 4, 5, 8]


def test_withdrawn_video_stays_out_under_any_name(lesson, tmp_path, out):
    curate.sample(lesson, out, every=4)
    curate.withdraw(out, "lesson")
    lesson.rename(tmp_path / "renamed.mp4")
    record(tmp_path / "other.mp4", 3, first=500)
    result = curate.sample(tmp_path, out, every=3)
    assert pictured(out, result) == [500]
    assert "renamed.mp4 was withdrawn" in result.notes[0]
    (out / "Videos/lesson.json").unlink()
    assert curate.sample(tmp_path, out, every=3).added == 4


def test_dataset_inside_the_searched_folder_is_not_searched(lesson, tmp_path, out):
    record(out / "Clips/clip.mp4", 3)
    assert [video.name for video in curate.sample(tmp_path, out).videos] == ["lesson"]


def test_moved_and_copied_videos_are_known(lesson, tmp_path, out):
    curate.sample(lesson, out)
    (tmp_path / "term").mkdir()
    copy = shutil.copy(lesson, tmp_path / "term")
    result = curate.sample([lesson, copy], out)
    assert (result.added, len(result.frames)) == (0, 1)
    assert "is a copy of" in result.notes[0]
    os.remove(copy)  # noqa: PTH107
    moved = lesson.rename(tmp_path / "term/maths.mp4")
    with pytest.raises(curate.CurateError, match="no longer at"):
        find_source(out, read_videos(out)[0])
    assert curate.sample(moved, out).added == 0
    assert find_source(out, read_videos(out)[0]) == moved


def test_video_is_found_after_moving_with_its_dataset(tmp_path):
    curate.sample(record(tmp_path / "old/a.mp4", 3), tmp_path / "old/dataset")
    new = (tmp_path / "old").rename(tmp_path / "new")
    assert find_source(new / "dataset", read_videos(new / "dataset")[0]).samefile(new / "a.mp4")


def test_another_video_at_the_same_path_gets_its_own_frames(lesson, out):
    first = curate.sample(lesson, out)
    second = curate.sample(record(lesson, 3, first=77), out)
    assert (pictured(out, first), pictured(out, second)) == ([0], [77])


def test_damaged_cache_is_rebuilt(lesson, out):
    curate.sample(lesson, out)
    [cached] = out.rglob("*.msgpack")
    cached.write_bytes(cached.read_bytes()[:500])
    assert pictured(out, curate.sample(lesson, out, every=5)) == [0, 125]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.flv", "a.wmv"])
def test_video_that_breaks_off(cli, lesson, tmp_path, out, name):
    path = record(tmp_path / name, 250, first=1000, muxer=FASTSTART if name == "a.mp4" else None)
    position, size = packet_places(path)[137]
    path.write_bytes(path.read_bytes()[: position + size // 2])
    done = cli("sample", path, lesson, "-o", out, "--every", 2, "--json")
    assert done.code == 1
    assert [number_in(out / f["file"]) for f in done.json["frames"]] == [1000, 1050, 1100, *range(0, 250, 50)]
    [finding] = done.json["skipped"]
    assert finding["file"] == str(path)
    assert "breaks off at 0:0" in finding["message"]


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_damage_in_the_middle_costs_only_the_frames_near_it(tmp_path, out, codec):
    path = record(tmp_path / "a.mp4", 120, codec=codec, params="open-gop=0")
    data = bytearray(path.read_bytes())
    position, size = packet_places(path)[49]
    data[position : position + size] = bytes(size)
    path.write_bytes(data)
    result = curate.sample(path, out, every=0.2)
    assert pictured(out, result) == [n for n in range(0, 120, 5) if n not in (50, 55)]
    assert "damaged at 0:02, 0:02.2" in result.skipped[0].message


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.flv", "a.vob", "a.h264"])
def test_random_damage_gives_frames_or_a_message(tmp_path, name):
    whole = np.frombuffer(record(tmp_path / name).read_bytes(), np.uint8)
    for seed in range(6):
        rng, data = np.random.default_rng(seed), whole.copy()
        data[rng.integers(len(data), size=40)] = rng.integers(256, size=40)
        (tmp_path / name).write_bytes(data.tobytes())
        try:
            result = curate.sample(tmp_path / name, tmp_path / str(seed), count=8)
        except curate.CurateError as error:
            assert error.help
        else:
            assert len(result.frames) == 8 or result.skipped or result.notes


def test_unreadable_files_are_reported_and_the_rest_go_on(cli, lesson, tmp_path, out):
    (tmp_path / "a.mp4").write_text("not a video")
    (tmp_path / "b.mov").touch()
    done = cli("sample", tmp_path, "-o", out)
    assert done.code == 1
    assert "not a video" in done.err
    assert "is empty" in done.err
    assert list(Dataset(out).frames) == ["lesson_000000"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("missing.mp4", "no such file"),
        ("folder", "holds no videos"),
        ("notes.txt", "not a video"),
        ("photo.jpg", "not a video"),
        ("list.m3u8", "not a video"),
        ("no-index.mp4", "lost its index"),
    ],
)
def test_no_video_is_one_message_and_no_dataset(cli, lesson, tmp_path, out, name, message):
    (tmp_path / "folder").mkdir()
    (tmp_path / "notes.txt").write_text("Maths, year 3\n" * 500)
    (tmp_path / "list.m3u8").write_text(
        "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\nlesson.mp4\n#EXT-X-ENDLIST\n"
    )
    Image.new("RGB", (64, 64)).save(tmp_path / "photo.jpg")
    cut_off = record(tmp_path / "no-index.mp4")
    cut_off.write_bytes(cut_off.read_bytes()[:5000])
    done = cli("sample", tmp_path / name, "-o", out)
    assert (done.code, done.err.count("error:"), out.exists()) == (2, 1, False)
    assert message in done.err
    assert name in done.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--every 0", "--every is 0"),
        ("--every soon", '--every: "soon" is not a time'),
        ("--every 1 --count 2", "give one of them"),
        ("--count 0", "1 or more"),
        ("--start 5 --end 2", "is not after"),
        ("--start 5:00", "lasts 0:10"),
        ("--skip 5", "FROM-TO"),
        ("--drop ugly", "blank, blurred, duplicate"),
    ],
)
def test_settings_that_make_no_sense(cli, lesson, out, words, message):
    done = cli("sample", lesson, "-o", out, *words.split())
    assert done.code == 2
    assert message in done.err


def assert_whole_and_resumable(lesson, out, numbers, **settings):
    assert all(number_in(path) == int(path.stem[-6:]) for path in (out / "JPEGImages").iterdir())
    assert pictured(out, curate.sample(lesson, out, **settings)) == numbers
    assert len(frame_origins(out)) == len(numbers)
    assert not list(out.rglob("*.part"))


def test_interrupt(lesson, out):
    def interrupt(step, done, total):
        if step == "Cutting frames" and done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        curate.sample(lesson, out, every=0.2, progress=interrupt)
    assert 0 < len(frame_origins(out)) == len(files_in(out / "JPEGImages")) < 50
    assert not list(out.rglob("*.part"))
    assert_whole_and_resumable(lesson, out, list(range(0, 250, 5)), every=0.2)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_killed_outright(lesson, out):
    script = (
        "import curate, os, sys\n"
        "def die(step, done, total):\n"
        "    if step == 'Cutting frames' and done: os.kill(os.getpid(), 9)\n"
        "curate.sample(*sys.argv[1:], every=0.2, progress=die)"
    )
    assert (
        subprocess.run([sys.executable, "-c", script, lesson, out], check=False).returncode == -signal.SIGKILL
    )
    assert_whole_and_resumable(lesson, out, list(range(0, 250, 5)), every=0.2)


def test_write_that_is_cut_short_as_on_a_full_disk(process, lesson, out):
    resource = pytest.importorskip("resource")
    curate.sample(lesson, out)
    limit = (out / "JPEGImages/lesson_000000.jpg").stat().st_size // 2
    done = process(
        *("sample", lesson, "-o", out, "--every", 4),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert done.code == 2
    assert "free some disk space" in done.err
    assert_whole_and_resumable(lesson, out, [0, 100, 200], every=4)


@pytest.mark.parametrize("name", ["a.mkv", "a.ts", "a.flv", "a.avi"])
def test_wiped_stretch_is_reported_and_gives_no_wrong_picture(tmp_path, out, name):
    path = record(tmp_path / name, 250, muxer={"cluster_time_limit": "400"} if name == "a.mkv" else None)
    places, data = packet_places(path), bytearray(path.read_bytes())
    start, stop = places[100][0], places[150][0]
    data[start:stop] = bytes(stop - start)
    path.write_bytes(data)
    result = curate.sample(path, out, every=0.4)
    numbers = pictured(out, result)
    assert numbers == [round(frame.time_seconds * 25) for frame in result.frames]
    assert {*range(0, 100, 10), *range(170, 250, 10)} <= set(numbers)
    assert "0:0" in result.skipped[0].message


def test_pause_in_recording_is_no_damage(tmp_path, out):
    path = record(tmp_path / "a.ts", times=[*range(0, 2000, 40), *range(5000, 7000, 40)], audio=True)
    result = curate.sample(path, out, every=1)
    assert (pictured(out, result), result.skipped) == ([0, 25, 49, 50, 75], [])

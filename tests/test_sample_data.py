"""The committed sample files agree with their generator, and the generator with its pictures."""

import json
from collections import Counter
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path

import av
import numpy as np
import pytest
from lxml import etree
from PIL import Image

import sample_data
from sample_data import CLASSES, LEVELS, make_clip, make_lesson, write_video
from sample_data.__main__ import LABELLED_SECONDS, SEEDS
from sample_data.timetable import engagement_timetable

FOLDER = Path(sample_data.__file__).parent
ANNOTATIONS = sorted((FOLDER / "labelled" / "Annotations").glob("*.xml"))
SEGMENTS = json.loads((FOLDER / "segments.json").read_bytes())["database"]
SMALL = (320, 180)


@cache
def lesson(video):
    return make_lesson(SEEDS[video])


def read_boxes(path):
    objects = etree.fromstring(path.read_bytes()).findall("object")
    xyxy = [[int(edge.text) for edge in box.find("bndbox")] for box in objects]
    return [box.findtext("name") for box in objects], np.array(xyxy)


def difference(first, second):
    return np.abs(np.asarray(first, float) - second).mean()


def test_everything_is_under_4_mb():
    files = [path for path in FOLDER.rglob("*.*") if path.suffix != ".pyc"]
    assert sum(path.stat().st_size for path in files) < 4_000_000


def test_labelled_frames_are_not_those_sampled_every_5_seconds():
    times = [(video, time) for video, times in LABELLED_SECONDS.items() for time in times]
    stems = [f"{video}_{1000 * time:09d}" for video, time in times]
    assert [path.stem for path in ANNOTATIONS] == stems
    assert sorted(path.stem for path in (FOLDER / "labelled" / "JPEGImages").iterdir()) == stems
    assert all(time % 5 for _, time in times)


def test_annotations_are_clean_and_agree_with_the_segments():
    counts = Counter()
    for path in ANNOTATIONS:
        classes, xyxy = read_boxes(path)
        assert 20 <= len(classes) <= 30
        assert (xyxy >= 1).all()
        assert (xyxy[:, 2:] <= (1280, 720)).all()
        assert (xyxy[:, 2:] - xyxy[:, :2] >= 15).all()
        video, milliseconds = path.stem.split("_")
        assert classes == [
            entry["label"]
            for entry in SEGMENTS[video]["annotations"]
            if entry["segment"][0] <= int(milliseconds) / 1000 < entry["segment"][1]
        ]
        counts.update(classes)
    assert set(counts) == set(CLASSES)
    assert min(counts.values()) >= 12


@pytest.mark.parametrize("video", LABELLED_SECONDS)
def test_a_labelled_frame_is_what_the_generator_draws(video):
    time = LABELLED_SECONDS[video][1]
    frame = lesson(video).frame(time)
    stem = f"{video}_{1000 * time:09d}"
    classes, xyxy = read_boxes(FOLDER / "labelled" / "Annotations" / f"{stem}.xml")
    assert classes == frame.classes
    np.testing.assert_allclose(xyxy, frame.xyxy, atol=1)
    with Image.open(FOLDER / "labelled" / "JPEGImages" / f"{stem}.jpg") as picture:
        assert difference(picture, frame.rgb) < 4


@pytest.mark.parametrize("video", SEEDS)
def test_a_video_is_what_the_generator_draws(video):
    with av.open(FOLDER / "videos" / f"{video}.mp4") as container:
        assert container.streams.video[0].codec_context.name == "h264"
        assert container.duration / av.time_base == SEGMENTS[video]["duration"] == 45
        decoded = next(frame for frame in container.decode(video=0) if frame.time >= 8)
    assert difference(decoded.to_ndarray(format="rgb24"), lesson(video).frame(8).rgb) < 4


@pytest.mark.parametrize("video", SEEDS)
def test_each_seat_changes_behaviour_and_leaves_no_gap(video):
    for _, group in groupby(SEGMENTS[video]["annotations"], key=lambda entry: entry["seat"]):
        entries = list(group)
        assert len(entries) > 1
        assert (entries[0]["segment"][0], entries[-1]["segment"][1]) == (0, 45)
        for earlier, later in pairwise(entries):
            assert earlier["segment"][1] == later["segment"][0]
            assert earlier["label"] != later["label"]


def test_stored_segments_are_the_generators():
    stored = SEGMENTS["lesson-c"]["annotations"]
    drawn = make_lesson(SEEDS["lesson-c"], size=SMALL).segments()
    assert [(entry["seat"], entry["label"], *entry["segment"]) for entry in stored] == [
        (each.seat, each.behaviour, each.start_seconds, each.end_seconds) for each in drawn
    ]
    scaled = np.array([entry["xyxy"] for entry in stored]) / 4
    assert difference(scaled, [each.xyxy for each in drawn]) < 1


def test_a_frame_depends_on_seed_and_time_alone():
    played, fresh = make_lesson(7, 20, SMALL), make_lesson(7, 20, SMALL)
    last = played.frame(20)
    np.testing.assert_array_equal(played.frame(6.3).rgb, fresh.frame(6.3).rgb)
    assert played.frame(6.3).classes != last.classes
    assert difference(make_lesson(8, 20, SMALL).frame(20).rgb, last.rgb) > 5


def test_only_the_boxed_student_moves():
    clip = make_clip(0, level=0)
    first, second = clip.frame(0), clip.frame(9)
    moved = np.abs(first.rgb.astype(int) - second.rgb).max(axis=2) > 80
    assert moved.sum() > 100
    for left, top, right, bottom in (*first.xyxy, *second.xyxy):
        moved[top:bottom, left:right] = False
    assert moved.sum() < 10


def test_engagement_levels_are_ordered_and_neighbours_overlap():
    def lean(seed, level):
        poses = engagement_timetable(np.random.default_rng([seed, level]), 10, level).poses
        return np.median([pose.torso[1] for pose in poses if pose.eyes_open] or [-9])

    leans = [[lean(seed, level) for seed in range(40)] for level in LEVELS]
    for lower, higher in pairwise(leans):
        assert np.median(lower) < np.median(higher)
        assert max(lower) > min(higher)


def test_a_clip_is_written_with_its_length_and_size(tmp_path):
    clip = make_clip(1, level=2, seconds=1, size=(160, 120))
    assert clip.frame(0).classes == ["2"]
    write_video(clip, tmp_path / "clip.mp4", fps=5)
    with av.open(tmp_path / "clip.mp4") as container:
        frames = [(frame.time, frame.width) for frame in container.decode(video=0)]
    assert frames == [(index / 5, 160) for index in range(5)]


def test_impossible_requests_name_the_value():
    with pytest.raises(ValueError, match=r"level 4 is not one of \(0, 1, 2, 3\)"):
        make_clip(0, level=4, size=(32, 24))
    with pytest.raises(ValueError, match="time 11 s is outside the lesson, 0 to 10 s"):
        make_clip(0, level=1, size=(32, 24)).frame(11)

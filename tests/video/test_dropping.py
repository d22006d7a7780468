"""Blank, blurred and duplicate frames, in a fixed camera's recording with noise and a running clock."""

import cv2
import numpy as np
import pytest

import curate
from curate.dataset.videos import read_videos

from .recordings import record

SCENES = ["class", "class", "hand", "hand", "black", "blurred", "shaken", "dim", "no signal", "class"]


def paint(number, size):
    scene, rng = SCENES[number], np.random.default_rng(0)
    picture = np.full((540, 960, 3), 140, np.uint8)
    for y in range(130, 500, 70):
        for x in range(60, 920, 80):
            cv2.rectangle(picture, (x - 20, y + 12), (x + 20, y + 45), rng.integers(20, 240, 3).tolist(), -1)
            cv2.circle(picture, (x, y), 12, (60, 40, 30), -1)
    if scene == "hand":  # as bright as the wall, and a four-thousandth of the picture
        cv2.ellipse(picture, (490, 120), (5, 8), 0, 0, 360, (180, 128, 100), -1)
    picture = {
        "black": picture * 0,
        "no signal": np.full_like(picture, (0, 0, 200)),
        "blurred": cv2.GaussianBlur(picture, None, 4),
        "shaken": cv2.blur(picture, (21, 1)),
        "dim": picture // 4,
    }.get(scene, picture)
    noisy = (
        (picture + np.random.default_rng(number).normal(0, 3, picture.shape)).clip(0, 255).astype(np.uint8)
    )
    return cv2.putText(noisy, f"10:15:{number * 7:02}", (30, 45), 0, 1, (255, 255, 255), 3)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return record(
        tmp_path_factory.mktemp("video") / "a.mp4", len(SCENES), rate=1, size=(960, 540), paint=paint
    )


def test_each_kind_is_dropped_and_reported(cli, video, tmp_path):
    words = ("sample", video, "-o", tmp_path, "--every", 1, "--drop", "Blank, blurry", "--drop", "duplicates")
    assert "Dropped 6 frames: 2 duplicate, 2 blank, 2 blurred." in cli(*words).out
    reasons = {1: "duplicate", 3: "duplicate", 4: "blank", 5: "blurred", 6: "blurred", 8: "blank"}
    assert read_videos(tmp_path)[0].dropped == reasons
    again = cli(*words, "--json").json
    assert {frame["time_seconds"]: frame["reason"] for frame in again["dropped"]} == reasons
    assert (again["added"], len(list(tmp_path.rglob("*.jpg")))) == (0, 4)


def test_only_the_asked_kind_goes_and_it_can_come_back(video, tmp_path):
    assert [
        frame.time_seconds for frame in curate.sample(video, tmp_path, every=1, drop="blank").dropped
    ] == [4, 8]
    assert curate.sample(video, tmp_path, every=1).added == 2
    assert read_videos(tmp_path)[0].dropped == {}


def test_frames_in_the_dataset_are_never_dropped(video, tmp_path):
    curate.sample(video, tmp_path, every=4)
    result = curate.sample(video, tmp_path, every=1, drop="all")
    assert [frame.time_seconds for frame in result.frames] == [0, 2, 4, 7, 8, 9]

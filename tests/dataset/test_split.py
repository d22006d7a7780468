import shutil

import pytest

import curate
from curate.dataset import Dataset
from tests.building import make_dataset

READ, PHONE = ("read", 1, 1, 9, 9), ("phone", 10, 10, 19, 19)


def add(root, videos, times, boxes=lambda video: [READ]):
    make_dataset(root, {f"{video}_{time:03}": boxes(video) for video in videos for time in times}, (24, 24))
    curate.import_(root, root, pattern="{video}_{seconds}")


def sides(root):
    splits = Dataset(root).splits
    return {id: side for side in ("train", "val", "test") for id in splits.get(side, ())}


def test_videos_stay_whole_and_a_rare_class_reaches_every_side(tmp_path):
    add(tmp_path, "abcdefghij", range(3), lambda video: [READ, PHONE] if video in "abcde" else [READ])
    result = curate.split(tmp_path, val=0.2, test=0.2)
    assert result.method == "video"
    assert [(side.frames, side.classes["phone"]) for side in result.splits.values()] == [
        (18, 9),
        (6, 3),
        (6, 3),
    ]
    assert len({(id[0], side) for id, side in sides(tmp_path).items()}) == 10
    assert not [finding for finding in curate.validate(tmp_path).findings if finding.rule.startswith("split")]


def test_three_videos_take_a_side_each(tmp_path):
    add(tmp_path, "abc", range(4))
    assert [side.frames for side in curate.split(tmp_path).splits.values()] == [4, 4, 4]


def test_frames_keep_their_side_when_the_dataset_grows(tmp_path):
    add(tmp_path, "abcde", range(2))
    curate.split(tmp_path, val=0.2, test=0.2)
    before = sides(tmp_path)
    add(tmp_path, "abcdefghij", range(3))
    result = curate.split(tmp_path)
    after = sides(tmp_path)
    assert before.items() <= after.items()
    assert all(after[f"{video}_002"] == before[f"{video}_000"] for video in "abcde")
    assert [side.frames for side in result.splits.values()] == [18, 6, 6]


def test_one_video_is_split_by_blocks_of_time_and_says_so(tmp_path, cli):
    add(tmp_path, "a", range(40))
    assert "blocks of time" in cli("split", tmp_path, "--test", "20%").out
    in_order = [side for _, side in sorted(sides(tmp_path).items())]
    assert [in_order.count(side) for side in ("train", "val", "test")] == [28, 4, 8]
    assert all(len(set(in_order[start : start + 4])) == 1 for start in range(0, 40, 4))
    assert curate.validate(tmp_path).findings == []


def test_copies_of_a_picture_share_a_side(tmp_path):
    make_dataset(tmp_path, {f"{n}{copy}": [READ] for n in range(6) for copy in "ab"}, (24, 24))
    for n in range(6):
        shutil.copy(tmp_path / f"JPEGImages/{n}a.jpg", tmp_path / f"JPEGImages/{n}b.jpg")
    curate.split(tmp_path, val=0.25, test=0.25)
    assert len({(id[0], side) for id, side in sides(tmp_path).items()}) == 6


@pytest.mark.parametrize(
    ("frames", "options", "words"), [(5, ["--val", "20"], "no shares"), (2, [], "too few")]
)
def test_an_impossible_split_says_why(tmp_path, cli, frames, options, words):
    add(tmp_path, "a", range(frames))
    outcome = cli("split", tmp_path, *options)
    assert outcome.code == 2
    assert words in outcome.err

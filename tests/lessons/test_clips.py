import json
import shutil

import av
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score, mean_absolute_error

import curate
from curate.analysis.levels import score_levels
from curate.core.errors import CurateError
from curate.dataset import clips as store
from curate.formats.daisee import read_daisee
from curate.models.ordinal import GAMMA, LAMBDA, SIGMA, quadruplet_loss
from tests.building import snapshot, write
from tests.lessons.rooms import BRIGHTNESS, filmed_room

LEVELS = ["very_low", "low", "high", "very_high"]


@pytest.fixture(scope="module")
def cut(tmp_path_factory):
    root = filmed_room(tmp_path_factory.mktemp("clips"), seats=12)
    return root, curate.clips(root, seconds=2)


@pytest.fixture
def root(cut, tmp_path):
    return shutil.copytree(cut[0], tmp_path / "d")


def true_level(clip):
    return (clip.seat - 1 + clip.start_ms // 2000) % 4


def label(root, clips):
    rows = "".join(f"{clip.id}.mp4,0,{true_level(clip)},0,0\n" for clip in clips)
    return curate.clips(root, import_from=write(root.parent / "levels.csv", rows))


def test_each_clip_shows_its_own_seat_and_window(cut):
    root, result = cut
    clips = store.list_clips(root)["room"]
    assert [clip[1:] for clip in clips] == [(s, t, t + 2000) for s in range(1, 13) for t in (0, 2000, 4000)]
    assert (result.clips, result.added, result.levels) == (36, 36, LEVELS)
    for clip in clips:
        with av.open(clip.path(root)) as container:
            pictures = np.array([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
        middle = pictures.shape[1] // 2
        assert len(pictures) == 20
        assert np.abs(pictures[:, middle, middle] - float(BRIGHTNESS[true_level(clip)])).max() < 15


def test_a_second_run_cuts_only_what_is_missing(root):
    store.list_clips(root)["room"][5].path(root).unlink()
    assert curate.clips(root, seconds=2).added == 1


def test_a_webcam_has_one_subject_who_takes_the_videos_level(tmp_path):
    root = filmed_room(tmp_path, boxes=[(100, 20, 300, 195), (10, 10, 40, 40)])
    curate.clips(root, import_from=write(tmp_path / "levels.csv", "room.avi,1,3,0,2\n"))
    (video,) = curate.clips(root).videos
    assert (video.seats, video.clips, video.labelled) == (1, 1, 1)
    curate.clips(root, export_to=tmp_path / "out.csv")
    header = "ClipID,Boredom,Engagement,Confusion,Frustration"
    assert (tmp_path / "out.csv").read_text().split() == [header, "room.avi,1,3,0,2"]


def test_a_video_that_is_gone_is_named(tmp_path, cli):
    root = filmed_room(tmp_path, seats=2)
    (tmp_path / "room.mp4").unlink()
    outcome = cli("clips", root)
    assert outcome.code == 1 and "room.mp4" in outcome.err and "help: " in outcome.err


@pytest.mark.parametrize(
    "text",
    [
        "a.avi,0,2,0,0\nb.avi,1,0,0,0",
        "a.avi\t0\t2.00E+00\t0\t0\nb.avi\t1\t0.0\t0\t0",
        "\ufeffClipID,Boredom,Engagement,Confusion,Frustration \r\n"
        "a.avi,0,2,0,0\r\n\r\nb.avi,1,0,0,0\r\n,,,,\r\n",
        'Ratings of May\nengagement;clip id\n2,0;"a.avi"\nVery Low; b.avi\n;c.avi\n',
    ],
)
def test_csv_as_people_save_it(tmp_path, text):
    rows = read_daisee(write(tmp_path / "a.csv", text), LEVELS)
    assert [row[:2] for row in rows] == [("a.avi", 2), ("b.avi", 0)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.avi,2", "no header"),
        ("a.avi,0,4,0,0", "no level"),
        ("a.avi,0,1,0,0\na.avi,0,2,0,0", "another level on line 1"),
        ("", "no labelled clip"),
    ],
)
def test_csv_that_is_in_doubt_is_refused(tmp_path, text, cause):
    with pytest.raises(CurateError, match=cause):
        read_daisee(write(tmp_path / "a.csv", text), LEVELS)


def test_an_import_never_replaces_a_level(root):
    first = store.list_clips(root)["room"][0]
    label(root, [first])
    before = snapshot(root)
    other = curate.clips(root, import_from=write(root.parent / "b.csv", f"{first.id}.mp4,0,3,0,0"))
    assert [finding.rule for finding in other.skipped] == ["label-exists"]
    assert snapshot(root) == before


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=2))
def test_the_scores_agree_with_scikit_learn(pairs):
    truth, guesses = np.array([*pairs, (0, 3)]).T
    scores = score_levels(truth, guesses, 4)
    kappa = cohen_kappa_score(truth, guesses, labels=range(4), weights="quadratic")
    assert scores.weighted_kappa == pytest.approx(kappa, abs=1e-9)
    assert scores.mean_absolute_error == pytest.approx(mean_absolute_error(truth, guesses))


def test_the_loss_takes_the_farthest_pair_and_the_nearest_rival_of_each():
    places, levels = torch.tensor([[0.0], [0.1], [0.5], [-0.2], [0.9]]), torch.tensor([0, 0, 0, 1, 2])
    one_apart, two_apart = np.exp(-1 / SIGMA), np.exp(-4 / SIGMA)
    pushes = (GAMMA - min(0.2 * one_apart, 0.9 * two_apart)) + (GAMMA - min(0.7 * one_apart, 0.4 * two_apart))
    assert quadruplet_loss(places, levels).item() == pytest.approx(0.5**2 + LAMBDA * pushes, abs=1e-4)


def test_under_an_ordered_list_train_prelabels_the_other_clips(root, cli):
    curate.classes(root, use="engagement")
    clips = store.list_clips(root)["room"]
    label(root, clips[:3])
    assert "label 10 or more" in cli("train", root).err
    label(root, clips[:27])
    vouched = snapshot(root / "Clips")
    outcome = cli("train", root)
    assert outcome.code == 0 and "Pre-labelled 9 other clips" in outcome.out
    assert snapshot(root / "Clips") == vouched
    guesses = store.read_guesses(root, "room").clips
    assert sum(guesses[clip.id].level == LEVELS[true_level(clip)] for clip in clips[27:]) >= 8
    label(root, clips)
    scores = cli("eval", root, "--json").json
    assert scores["clips"] == 36 and scores["mean_absolute_error"] < 0.2 and scores["weighted_kappa"] > 0.9
    curate.classes(root, rename={"low": "bored"})
    assert "bored" in {
        entry["level"] for entry in json.loads((root / "Clips/room.json").read_text())["clips"].values()
    }
    curate.withdraw(root, "room")
    assert not [name for name in snapshot(root, hidden=True) if "room" in name and name != "Videos/room.json"]


def test_eval_scores_another_tools_csv(tmp_path, cli):
    curate.clips(tmp_path / "d", import_from=write(tmp_path / "true.csv", "a.avi,0,0,0,0\nb.avi,0,3,0,0"))
    theirs = write(tmp_path / "theirs.csv", "a.avi,0,0,0,0\nb.avi,0,1,0,0")
    scores = cli("eval", tmp_path / "d", "--predictions", theirs, "--json").json
    assert (scores["accuracy"], scores["mean_absolute_error"]) == (0.5, 1)
    assert "does not apply to clips" in cli("eval", tmp_path / "d", "--model", "stock").err

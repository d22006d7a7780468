import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from curate.core.boxes import Boxes, FrameTable
from curate.core.geometry import centres, clip
from curate.core.progress import silent
from curate.models import held_back
from curate.models.augmentation import View, Windows
from curate.models.budget import plan_budget
from curate.models.classifier import Classifier
from curate.models.examples import Example, read_examples
from curate.models.locator import working_pixels
from curate.models.locator_loss import match_anchors
from tests.building import write_picture


@given(st.integers(0, 2**32 - 1), st.sampled_from([0.5, 1, 2]))
def test_boxes_follow_their_pixels_through_augmentation(seed, zoom):
    image = np.zeros((200, 300, 3), np.uint8)
    image[80:110, 100:140] = 255
    view = View(image, np.array([[100.0, 80, 140, 110]]), np.array([0]))
    windows = Windows([view], round(200 * 300 * zoom**2))
    for window in windows.batch(np.random.default_rng(seed)):
        y, x = np.nonzero(window.image.min(axis=2) > 190)
        if len(x) > 100:
            edges = [x.min(), y.min(), x.max() + 1, y.max() + 1]
            assert clip(window.xyxy, (windows.side,) * 2)[0] == pytest.approx(edges, abs=2)


def test_a_small_box_takes_the_nearest_of_the_anchors_that_hold_it():
    middles = np.stack(np.meshgrid(*[np.arange(4, 100, 8.0)] * 2), -1).reshape(-1, 2)
    anchors = np.hstack([middles - 40, middles + 40])
    chosen, boxes = match_anchors(np.array([[50.0, 50, 54, 54]]), anchors)
    assert len(chosen) == 8 and not boxes.any()
    assert np.abs(centres(anchors[chosen]) - 52).max() == 8


@pytest.mark.parametrize("seen", [[2], [0, 3], [0, 1, 3]])
def test_the_classifier_predicts_the_classes_it_saw_and_no_other(seen):
    codes = np.repeat(seen, 2)
    features = (np.eye(4)[codes] + np.random.default_rng(0).normal(5, 0.05, (len(codes), 4))).astype("f4")
    probabilities = Classifier.fit(features, codes, 4).probabilities(features)
    assert probabilities.argmax(axis=1).tolist() == codes.tolist()
    assert probabilities[:, seen].sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_frames_are_scaled_by_their_boxes_and_not_by_their_resolution():
    box, frame = np.array([[88.0, 88]]), np.array([[1600.0, 900]])
    assert working_pixels(box, frame) == working_pixels(2 * box, 2 * frame) == pytest.approx(800 * 450, abs=1)


@pytest.mark.parametrize(("true_score", "false_score"), [(0.35, 0.22), (0.68, 0.55)])
def test_the_threshold_parts_true_boxes_from_false_ones(true_score, false_score):
    xyxy = np.array([[20 * i, 0, 20 * i + 10, 10] for i in range(80)])
    frame = Example("a", None, Boxes.of(xyxy[:40], "head"), None, None)
    found = Boxes.of(xyxy, "head", score=np.repeat([true_score, false_score], 40))
    assert false_score < held_back.best_threshold([frame], {"a": found}) <= true_score


def test_default_budgets_and_what_options_make_of_them():
    few, many = plan_budget(20, 400, None, None), plan_budget(1300, 46_800, None, None)
    assert few.seconds < 5 * 60 and few.seconds < many.seconds < 15 * 60
    assert plan_budget(20, 400, 2 * few.seconds / 60, None).steps == 2 * few.steps
    assert plan_budget(20, 400, None, 7).steps == 7


def test_a_rare_class_is_read_even_when_time_is_up(tmp_path):
    ids = [f"{index:02}" for index in range(30)]
    names = ["stand" if id == "17" else "sit" for id in ids]
    boxes = Boxes.of([[10, 10, 50, 50]] * 30, names, frame=np.arange(30))
    pictures = {id: write_picture(tmp_path / f"{id}.jpg") for id in ids}
    examples = read_examples(FrameTable(ids, np.tile([100.0, 80], (30, 1)), boxes), pictures, None, 0, silent)
    assert len(examples.frames) == 4 and "17" in [frame.id for frame in examples.frames]

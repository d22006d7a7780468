import numpy as np
import pytest

from curate.core.boxes import Boxes
from curate.models.ranking import expected_edits, rank_frames, thumbnail


def frames(*greys):
    return np.array([thumbnail(np.full((90, 160, 3), grey, np.uint8)) for grey in greys])


def test_doubt_counts_weak_boxes_weak_classes_and_near_misses():
    boxes = Boxes.of([[0, 0, 1, 1]] * 2, "read", score=[1, 0.8], class_score=[0.5, np.nan])
    assert expected_edits(boxes, Boxes.of([0, 0, 1, 1], "read", score=0.1)) == pytest.approx(0.8)


def test_of_equally_new_frames_the_doubtful_comes_first():
    assert rank_frames(np.array([1.0, 9.0]), frames(50, 150), frames(100)).tolist() == [1, 0]


def test_an_unseen_room_comes_before_a_doubtful_frame_like_a_labelled_one():
    assert rank_frames(np.array([9.0, 1.0]), frames(101, 200), frames(100)).tolist() == [1, 0]


def test_near_copies_do_not_fill_the_top():
    order = rank_frames(np.array([9.0, 8, 8, 1]), frames(20, 21, 22, 200), frames(0)[:0])
    assert order[:2].tolist() == [0, 3]


@pytest.mark.parametrize("count", [0, 1, 300])
def test_every_frame_is_ranked_once(count):
    same = np.repeat(frames(7), count, axis=0)
    assert sorted(rank_frames(np.zeros(count), same, frames(7))) == list(range(count))

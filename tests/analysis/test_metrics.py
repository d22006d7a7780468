import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from curate.analysis.metrics import (
    Edits,
    ScoredFrame,
    count_edits,
    match_boxes,
    mean_average_precision,
    precision_curves,
)

# A coarse grid and few scores make ties, where implementations differ most.
edge, side = st.integers(0, 4), st.integers(4, 8)
box = st.builds(lambda x, y, w, h: [x, y, x + w, y + h], edge, edge, side, side)
truths = st.lists(st.tuples(box, st.sampled_from("ab")), max_size=6)
guesses = st.lists(st.tuples(box, st.sampled_from("abc"), st.sampled_from([0.2, 0.5, 0.9])), max_size=8)


def columns(rows, count):
    return [[row[index] for row in rows] for index in range(count)]


def pycocotools_precision(frames):
    def coco(side):
        rows = [(image, row) for image, frame in enumerate(frames) for row in frame[side]]
        index = COCO()
        index.dataset = {
            "images": [{"id": image} for image in range(len(frames))],
            "categories": [{"id": ord(name)} for name in "abc"],
            "annotations": [
                {
                    "id": number,
                    "image_id": image,
                    "category_id": ord(name),
                    "bbox": [x0, y0, x1 - x0, y1 - y0],
                    "area": 1,
                    "iscrowd": 0,
                    "score": score[0] if score else 1,
                }
                for number, (image, ((x0, y0, x1, y1), name, *score)) in enumerate(rows, 1)
            ],
        }
        index.createIndex()
        return index

    evaluation = COCOeval(coco(0), coco(1), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    by_class = evaluation.eval["precision"][:, :, :, 0, -1]
    return {name: by_class[..., k] for k, name in enumerate("abc") if by_class[..., k].min() >= 0}


@given(st.lists(st.tuples(truths, guesses), min_size=1, max_size=4))
def test_curves_are_those_of_pycocotools(frames):
    ours = precision_curves(ScoredFrame(*columns(true, 2), *columns(guessed, 3)) for true, guessed in frames)
    theirs = pycocotools_precision(frames)
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_allclose(ours[name], theirs[name], atol=1e-9)


def test_a_hall_of_over_100_can_score_full_marks():
    heads = [[10 * seat, 0, 10 * seat + 8, 8] for seat in range(150)]
    curves = precision_curves([ScoredFrame(heads, ["head"] * 150, heads, ["head"] * 150, [0.9] * 150)])
    assert mean_average_precision(list(curves.values())) == (1, 1)


def test_each_kind_of_edit_counts_once():
    truth = [[0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10]]
    guess = [[0, 0, 10, 10], [0, 0, 10, 9], [20, 0, 30, 10], [40, 0, 44, 10]]
    edits = count_edits(truth, ["read"] * 3, guess, ["read", "read", "sleep", "read"])
    assert edits == Edits(right=1, mislabelled=1, missed=1, spurious=2)
    assert (edits.per_box, edits.recall, edits.precision, edits.f1) == pytest.approx(
        (4 / 3, 2 / 3, 0.5, 4 / 7)
    )


def test_matching_gives_up_the_best_pair_for_two():
    truth, guess = match_boxes([[0, 0, 10, 10], [3, 0, 13, 10]], [[1, 0, 11, 10], [-3, 0, 7, 10]])
    assert (truth.tolist(), guess.tolist()) == ([0, 1], [1, 0])


@given(truths, guesses)
def test_every_box_is_accounted_for(true, guessed):
    edits = count_edits(*columns(true, 2), *columns(guessed, 2))
    assert (edits.true_boxes, edits.matched + edits.spurious) == (len(true), len(guessed))
    assert count_edits(*columns(true, 2), [], []) == Edits(missed=len(true))

"""Tiling and merging, with a finder of white blocks in the network's place, so that the truth is exact."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from curate.analysis.metrics import match_boxes
from curate.models.merging import View, merge_views
from curate.models.tiling import find_people


class BlockFinder:
    """Like DETR, it reports at most 35 things, and boxes whatever part of one it sees."""

    def __init__(self):
        self.shapes = []

    def __call__(self, image):
        self.shapes.append(image.shape)
        stats = cv2.connectedComponentsWithStats((image[..., 0] > 127).astype(np.uint8))[2][1:]
        stats = stats[np.linspace(0, len(stats) - 1, min(len(stats), 35)).round().astype(int)]
        xyxy = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])
        return xyxy / np.tile(image.shape[1::-1], 2), np.full(len(xyxy), 0.9)


def room(rows, columns, side):
    places = [(100 + 1.6 * side * x, 80 + 1.6 * side * y) for y in range(rows) for x in range(columns)]
    blocks = np.array([[x, y, x + side, y + side] for x, y in places], int).reshape(-1, 4)
    image = np.zeros((1080, 1920, 3), np.uint8)
    for left, top, right, bottom in blocks:
        image[top:bottom, left:right] = 255
    return image, blocks


def test_a_crowd_yields_far_more_than_one_look_can_hold():
    image, blocks = room(5, 16, 40)
    xyxy, _ = find_people(image, BlockFinder())
    assert len(match_boxes(blocks, xyxy, iou=0.8)[0]) == len(xyxy) >= 70


@pytest.mark.parametrize(
    ("rows", "columns", "side", "most_looks"), [(0, 0, 1, 2), (1, 2, 400, 1), (4, 7, 120, 3)]
)
def test_everyone_gets_one_box_and_only_small_people_cost_tiles(rows, columns, side, most_looks):
    image, blocks = room(rows, columns, side)
    finder = BlockFinder()
    xyxy, scores = find_people(image, finder)
    found = xyxy[scores > 0.45]
    assert len(match_boxes(blocks, found, iou=0.8)[0]) == len(found) == len(blocks)
    assert len(finder.shapes) <= most_looks


@given(st.sampled_from([1, 7, 300, 5000]), st.sampled_from([1, 7, 300]), st.integers(0, 99), st.booleans())
def test_any_frame_and_any_boxes_give_bounded_work_inside_the_frame(width, height, seed, upright):
    width, height = (height, width) if upright else (width, height)
    random, shapes = np.random.default_rng(seed), []

    def look(image):
        shapes.append(image.shape)
        corners = np.sort(random.random((seed % 20, 2, 2)).round(1), axis=1)
        return corners.reshape(-1, 4), random.random(len(corners))

    xyxy, scores = find_people(np.zeros((height, width, 3), np.uint8), look)
    assert len(shapes) <= 66
    assert all(min(shape[:2]) >= 32 and shape[0] * shape[1] < 1e6 for shape in shapes)
    assert ((xyxy >= 0) & (xyxy <= np.array([width, height] * 2) + 1e-6)).all()
    assert (xyxy[:, 2:] > xyxy[:, :2]).all()
    assert ((scores > 0) & (scores <= 1)).all()


def merged(*views):
    views = [
        View(np.array(window), zoom, np.array(xyxy, float).reshape(-1, 4), np.full(len(xyxy), 0.9))
        for window, zoom, xyxy in views
    ]
    return merge_views(views, np.array([1000, 500]))


def test_a_box_cut_by_a_tile_gives_way_to_the_whole_one():
    xyxy, scores = merged(
        ([0, 0, 1000, 500], 0.5, [[450, 100, 550, 200]]), ([0, 0, 520, 500], 1, [[450, 100, 520, 200]])
    )
    assert (xyxy.tolist(), scores.tolist()) == ([[450, 100, 550, 200]], [0.9])


def test_a_closer_view_that_sees_nobody_outvotes_the_glance():
    _, scores = merged(([0, 0, 1000, 500], 0.5, [[100, 100, 200, 200]]), ([0, 0, 520, 500], 1, []))
    assert scores == pytest.approx([0.3])


def test_the_box_down_to_the_desk_beats_the_one_down_to_the_shoes():
    xyxy, _ = merged(
        ([0, 0, 1000, 500], 0.5, [[100, 100, 200, 200]]), ([0, 0, 520, 500], 1, [[100, 100, 200, 320]])
    )
    assert xyxy.tolist() == [[100, 100, 200, 200]]

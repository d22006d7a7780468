import base64
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html
from PIL import Image

import curate
from curate.analysis.statistics import covered_shares, spread
from curate.core.boxes import Boxes, FrameTable
from curate.core.geometry import nms, overlapping_pairs, pairwise_intersection, pairwise_iou
from tests.building import make_dataset, skip_outside_ci, voc_xml, write

corner_and_size = st.tuples(st.integers(0, 40), st.integers(0, 40), st.integers(1, 30), st.integers(1, 30))
some_boxes = st.lists(corner_and_size, min_size=1, max_size=12).map(
    lambda rows: np.array([(x, y, x + w, y + h) for x, y, w, h in rows], float)
)


@given(some_boxes)
def test_iou_agrees_with_pycocotools_and_nms_leaves_no_overlap(xyxy):
    from pycocotools import mask

    xywh = np.hstack([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]])
    ious = pairwise_iou(xyxy, xyxy)
    assert np.allclose(ious, mask.iou(xywh, xywh, [0] * len(xyxy)))
    kept = nms(xyxy, np.arange(len(xyxy)), 0.3)
    assert np.triu(ious[np.ix_(kept, kept)], 1).max() <= 0.3
    assert (ious[:, kept].max(axis=1) > 0.3).all()


@given(some_boxes, st.integers(0, 12))
def test_overlapping_pairs_are_those_of_a_full_comparison(xyxy, cut):
    frame = (np.arange(len(xyxy)) >= cut).astype(int)
    found = [
        sorted(pair) for batch in overlapping_pairs(xyxy, frame) for pair in np.transpose(batch).tolist()
    ]
    expected = np.triu((pairwise_intersection(xyxy, xyxy) > 0) & (frame[:, None] == frame), 1)
    assert sorted(found) == np.argwhere(expected).tolist()


@given(some_boxes)
def test_covered_shares_agree_with_painted_pixels(xyxy):
    layers = np.zeros((70, 70), int)
    regions = [np.s_[top:bottom, left:right] for left, top, right, bottom in xyxy.astype(int)]
    for region in regions:
        layers[region] += 1
    shares = covered_shares(FrameTable(["a"], np.array([[70, 70]]), Boxes.of(xyxy, "a")))
    assert np.allclose(shares, [(layers[region] > 1).mean() for region in regions], atol=0.05)


@given(st.lists(st.floats(0, 1e4), min_size=1, max_size=30))
def test_percentiles_are_numpys(values):
    found = spread(np.array(values))
    assert [found.p5, found.p50, found.p95] == pytest.approx(np.percentile(values, [5, 50, 95]), abs=1e-3)


def test_figures_of_a_known_set(tmp_path, cli):
    frames = {
        "v_1": [("read", 0, 0, 20, 20), ("read", 10, 0, 30, 20), ("sleep", 100, 100, 200, 200)],
        "v_2": [("read", 0, 0, 40, 80), ("read", 5, 5, 5, 9), ("read", 9, 9, 2, 2), ("read", 300, 0, 310, 9)],
        "w_1": [],
        "w_2": None,
    }
    root = make_dataset(tmp_path, frames, (200, 200))
    write(root / "ImageSets/Main/val.txt", "v_2")
    curate.import_(root, root, pattern="{video}_{seconds}", classes="states")
    result = cli("stats", root, "--json").json
    assert [result[key] for key in ("frames", "boxes", "unlabelled_frames", "empty_frames", "imbalance")] == [
        3,
        4,
        1,
        1,
        3,
    ]
    assert result["left_out"] == {"inverted": 1, "without area": 1, "outside the image": 1}
    read = result["classes"]["read"]
    assert [read[key] for key in ("frames", "boxes", "share", "boxes_a_frame")] == [2, 3, 0.75, 1]
    assert (read["width"]["p50"], read["aspect"]["p5"]) == (20, 0.55)
    assert (read["occlusion"]["mean_covered"], read["occlusion"]["half_covered"]) == (pytest.approx(1 / 3), 2)
    assert [result["overall"][key] for key in ("small", "medium", "large")] == [2, 1, 1]
    assert result["classes"]["phone"]["boxes"] == 0
    assert result["splits"] == {"val": {"frames": 1, "boxes": 1, "classes": {"read": 1}}}
    assert {name: video["boxes"] for name, video in result["videos"].items()} == {"v": 4, "w": 0}
    assert "Boxes left out: 1 inverted, 1 without area, 1 outside the image." in cli("stats", root).out


def test_the_page_is_self_contained_and_keeps_names_as_text(tmp_path):
    names = ["<script>alert(1)</script>", "$x^$", "举手"]
    root = make_dataset(
        tmp_path / "d", {"a": [(name, 10 * n + 1, 5, 30 * n + 30, 50) for n, name in enumerate(names)]}
    )
    curate.stats(root, html=tmp_path / "page.html")
    page = html.parse(tmp_path / "page.html")
    assert not page.xpath("//script | //link")
    assert page.xpath("//h3/text()") == sorted(names)
    sources = page.xpath("//img/@src")
    assert [source.split(";")[0] for source in sources] == ["data:image/svg+xml"] * 8 + [
        "data:image/jpeg"
    ] * 3
    bars = base64.b64decode(sources[0].split(",")[1]).decode()
    assert {"举手", "$x^$"} <= set(re.findall(r">([^<]+)</text>", bars))


def test_png_plots_draw_chinese_names(tmp_path):
    def bars(name):
        write(tmp_path / "d/a.xml", voc_xml([(name, 1, 1, 30, 30)]))
        try:
            curate.stats(tmp_path / "d", plots=tmp_path / "plots")
        except curate.CurateError as error:
            skip_outside_ci(str(error))
        return np.asarray(Image.open(tmp_path / "plots/classes.png"))

    # A font that lacks them would draw both as the same empty boxes.
    assert not np.array_equal(bars("举手"), bars("睡觉"))


def test_a_dataset_without_labels_has_figures_too(tmp_path):
    result = curate.stats(make_dataset(tmp_path / "d", {"a": None}), html=tmp_path / "page.html")
    assert (result.frames, result.boxes, result.unlabelled_frames) == (0, 0, 1)

import itertools

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import curate
from curate.analysis.anchors import cluster_anchors
from tests.building import voc_xml, write


def mean_iou(sizes, anchors):
    sizes, anchors = np.array(sizes, float)[:, None], np.array(anchors, float)
    shared = np.minimum(sizes, anchors).prod(axis=2)
    return (shared / (sizes.prod(axis=2) + anchors.prod(axis=1) - shared)).max(axis=1).mean()


def annotations(root, sizes, image=(416, 416), name="a"):
    write(root / f"{name}.xml", voc_xml([("read", 0, 0, w, h) for w, h in sizes], image))
    return root


def test_planted_clusters_are_found():
    centres = np.array([(20, 30), (90, 40), (100, 200)])
    sizes = np.repeat(centres, 4000, axis=0) * np.random.default_rng(0).lognormal(0, 0.05, (12000, 2))
    assert np.abs(cluster_anchors(sizes, 3) - centres).max() <= 1


def test_the_result_is_within_half_a_point_of_an_exhaustive_search():
    sizes = np.random.default_rng(1).integers(2, 10, (40, 2))
    pairs = itertools.combinations(itertools.product(range(2, 10), repeat=2), 2)
    assert mean_iou(sizes, cluster_anchors(sizes, 2)) > max(mean_iou(sizes, p) for p in pairs) - 0.005


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.floats(0.01, 400), st.floats(0.01, 400)), min_size=1, max_size=30),
    st.integers(1, 9),
    st.randoms(),
)
def test_order_has_no_effect_and_anchors_are_distinct(sizes, k, random):
    anchors = cluster_anchors(np.array(sizes), k)
    assert np.array_equal(anchors, cluster_anchors(np.array(random.sample(sizes, len(sizes))), k))
    assert 1 <= len({*map(tuple, anchors)}) == len(anchors) <= k
    assert anchors.min() >= 1


def test_figures_are_those_of_the_anchors_as_printed(tmp_path, cli):
    sizes = np.random.default_rng(0).integers(4, 300, (300, 2)).tolist()
    result = cli("anchors", annotations(tmp_path, sizes), "--json").json
    assert [(fit["k"], len(fit["anchors"])) for fit in result["results"]] == [(6, 6), (9, 9), (12, 12)]
    for fit in (*result["results"], result["yolov3"]):
        assert fit["mean_iou"] == pytest.approx(mean_iou(sizes, fit["anchors"]), abs=1e-5)
        assert fit["share_over_half"] == np.mean([mean_iou([size], fit["anchors"]) >= 0.5 for size in sizes])


@pytest.mark.parametrize(
    ("options", "anchor"),
    [
        ([], [52, 52]),
        (["--fit", "stretch"], [52, 104]),
        (["--size", "640×160"], [40, 40]),
        (["--size", "640x384", "--fit", "stretch"], [80, 96]),
    ],
)
def test_sizes_follow_the_trainers_resize(tmp_path, cli, options, anchor):
    annotations(tmp_path, [(100, 100)], (800, 400))
    assert cli("anchors", tmp_path, "-k", "1", "--json", *options).json["results"][0]["anchors"] == [anchor]


def test_val_and_test_are_held_out_and_sizeless_boxes_counted(tmp_path):
    annotations(tmp_path, [(10, 10)])
    annotations(tmp_path, [(20, 10)], name="b")
    annotations(tmp_path, [(99, 99)], (0, 0), name="c")
    write(tmp_path / "ImageSets/Main/test.txt", "b")
    result = curate.anchors(tmp_path, k=1)
    assert (result.results[0].anchors, result.results[0].held_out_iou) == ([(10, 10)], 0.5)
    assert result.left_out == {"without an image size": 1}
    assert curate.anchors(tmp_path, k=1, split="test").results[0].anchors == [(20, 10)]


def test_fewer_sizes_than_k_is_said(tmp_path, cli):
    outcome = cli("anchors", annotations(tmp_path, [(10, 10), (20, 30)] * 9))
    assert outcome.code == 0
    assert "only 2 distinct sizes" in outcome.out


@pytest.mark.parametrize(
    "options", [["-k", "0"], ["-k", "six"], ["-k", "9999"], ["--size", "1x2x3"], ["--split", "x"]]
)
def test_impossible_options_are_refused(tmp_path, cli, options):
    outcome = cli("anchors", annotations(tmp_path, [(10, 10)]), *options)
    assert outcome.code == 2
    assert "help:" in outcome.err


def test_pasted_text_means_the_same_anchors(classroom, cli, tmp_path):
    fit = curate.anchors(classroom, k=9, plot=tmp_path / "clusters.png").results[0]
    flat = np.ravel(fit.anchors).tolist()

    def pasted(trainer):
        return cli("anchors", classroom, "-k", "9", "--format", trainer).out

    assert np.reshape(yaml.safe_load(pasted("yolov5"))["anchors"], (3, 6)).ravel().tolist() == flat
    assert [int(word) for word in pasted("keras").split(",")] == flat
    assert pasted("darknet").startswith(f"anchors = {pasted('keras')}num = 9")
    exec(pasted("mmyolo"), names := {})
    assert np.shape(names["anchors"]) == (3, 3, 2)
    assert Image.open(tmp_path / "clusters.png").width > 500


def test_torchvision_takes_the_grid(classroom):
    from torchvision.models.detection import fasterrcnn_resnet50_fpn

    exec(curate.anchors(classroom, k=3).torchvision, names := {})
    model = fasterrcnn_resnet50_fpn(weights_backbone=None, **names["faster_rcnn_options"])
    assert model.rpn.anchor_generator.num_anchors_per_location() == [12] * 5
    assert model.transform.max_size == 416

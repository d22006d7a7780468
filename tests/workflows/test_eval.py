import shutil

import pytest

import curate
from curate.core.boxes import Boxes
from curate.core.files import write_stored
from curate.dataset import Dataset
from curate.formats.predictions import Prediction
from curate.models.cards import Card
from tests.building import make_dataset, snapshot, voc_xml, write

LEFT, MIDDLE, RIGHT, NOWHERE = (1, 1, 21, 21), (31, 1, 51, 21), (61, 1, 81, 21), (1, 50, 21, 70)


@pytest.fixture
def root(tmp_path):
    """In frame a: one box right, one mislabelled, one only a candidate, one on nothing. Frame b is right."""
    truth = {"a": [("read", *LEFT), ("read", *MIDDLE), ("sleep", *RIGHT)], "b": [("read", *LEFT)], "c": None}
    root = make_dataset(tmp_path / "lesson", truth)
    data = Dataset(root)
    offered = Boxes.of(
        [LEFT, MIDDLE, NOWHERE], ["read", "sleep", "read"], score=0.9, class_score=[1, 0.6, 0.5]
    )
    data.write_prediction("a", Prediction("m1", (100, 80), offered, Boxes.of(RIGHT, "sleep", score=0.1)))
    data.write_prediction("b", Prediction("m1", (100, 80), Boxes.of(LEFT, "read", score=0.8)))
    write(root / "ImageSets/Main/test.txt", "a\nb\n")
    return root


def add_card(root, frames):
    card = Card(
        id="m1",
        created="2027-01-01",
        adopted=True,
        classes={"read": 1},
        frame_pixels=1,
        anchors=[],
        threshold=0.5,
        scores=None,
        seed=0,
        steps=1,
        backbones=[],
        weights_sha256="",
        held_back=[],
        frames=frames,
    )
    write_stored(root / "Models/m1/card.json", card)


def test_every_figure_of_a_known_case(root, cli):
    before = snapshot(root, hidden=True)
    scores = cli("eval", root, "--json").json
    assert (scores["model"], scores["frames"], scores["edits_per_box"]) == ("m1", 2, 0.75)
    assert scores["shares"] == {"right": 0.4, "missed": 0.2, "false": 0.4}
    assert scores["confusion"] == {"classes": ["read", "sleep"], "counts": [[2, 1, 0], [0, 0, 1], [1, 0, 0]]}
    # read: two of three found before any false box. sleep: its candidate comes after one false box.
    assert [score["ap50"] for score in scores["classes"].values()] == pytest.approx([67 / 101, 0.5])
    assert scores["map50"] == pytest.approx(scores["map50_95"]) == pytest.approx((67 / 101 + 0.5) / 2)
    assert scores["worst_frames"] == [{"frame": "a", "mislabelled": 1, "missed": 1, "spurious": 1}]
    assert snapshot(root, hidden=True) == before


def test_another_tools_files_need_no_scores(root):
    result = curate.eval(root, predictions=root / "Annotations")
    assert (result.map50_95, result.edits_per_box, result.model) == (1, 0, "")


def test_a_missing_prediction_is_missed_in_a_split_and_left_out_otherwise(root):
    (root / "Predictions/a.xml").unlink()
    whole, split = curate.eval(root), curate.eval(root, split="test")
    assert (whole.frames, whole.missed, whole.without_prediction) == (1, 0, 1)
    assert (split.frames, split.missed, split.without_prediction) == (2, 3, 1)


@pytest.mark.parametrize("options", [(), ("--model", "m1"), ("--predictions", "Predictions")])
def test_a_model_is_never_scored_on_frames_it_trained_on(root, cli, monkeypatch, options):
    monkeypatch.chdir(root)
    add_card(root, ["b"])
    scores = cli("eval", root, "--json", *options).json
    assert (scores["frames"], scores["trained_on"], scores["true_boxes"]) == (1, 1, 3)
    refused = cli("eval", root, "--split", "test", *options)
    assert refused.code == 2 and "trained on 1 of the 2 frames" in refused.err
    add_card(root, ["a", "b"])
    assert cli("eval", root, *options).code == 2


def test_it_says_how_much_truth_began_as_prelabels(root, cli):
    accepted = voc_xml([("read", *LEFT)]).replace("<pose>", "<prelabelled>1</prelabelled><pose>")
    write(root / "Annotations/b.xml", accepted)
    assert "25% of the true boxes began as a model's pre-labels" in cli("eval", root).out


def test_the_stock_detector_is_run_and_scores_as_its_files_do(classroom):
    for path in sorted(classroom.glob("*/*"), key=lambda path: path.stem)[2:]:
        path.unlink()
    run = curate.eval(classroom)
    assert not (classroom / "Predictions").exists()
    shutil.move(classroom / "Annotations", classroom.parent / "truth")
    curate.prelabel(classroom)
    shutil.move(classroom.parent / "truth", classroom / "Annotations")
    assert run == curate.eval(classroom, predictions=classroom / "Predictions")
    assert run.model == "stock" and run.ap50_any_class > 0.8 and run.map50 == 0


def test_broken_files_and_boxes_are_reported_and_the_rest_scored(root, cli):
    write(root / "Predictions/a.xml", "<annotation>")
    write(root / "Annotations/b.xml", voc_xml([("read", *LEFT), ("read", 5, 5, 5, 9)]))
    write(root / "Predictions/b.xml", voc_xml([("read", *LEFT), ("read", "x", 5, 5, 9)]))
    outcome = cli("eval", root, "--predictions", root / "Predictions", "--json")
    assert outcome.code == 1 and outcome.json["skipped"][0]["file"].endswith("a.xml")
    assert (outcome.json["map50"], outcome.json["unusable_boxes"]) == (1, {"without area": 1})


def test_the_page_has_plots_and_the_worst_frame_and_keeps_names_as_text(root, cli, tmp_path):
    write(root / "Annotations/b.xml", voc_xml([("<b>[red]$x^$", *LEFT)]))
    (root / "JPEGImages/b.jpg").unlink()
    outcome = cli("eval", root, "--html", tmp_path / "scores.html")
    page = (tmp_path / "scores.html").read_text()
    assert (page.count("data:image/svg"), page.count("data:image/jpeg")) == (3, 1)
    assert "&lt;b&gt;[red]$x^$" in page and "<b>[red]$x^$" in outcome.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--predictions", "missing"), "no such folder"),
        (("--predictions", "JPEGImages"), "holds no prediction"),
        (("--predictions", "Predictions", "--model", "stock"), "give one of them"),
        (("--split", "val"), "choose from: test"),
    ],
)
def test_bad_requests_get_one_clear_error(root, cli, monkeypatch, options, message):
    monkeypatch.chdir(root)
    outcome = cli("eval", root, *options)
    assert outcome.code == 2 and message in outcome.err


@pytest.mark.parametrize(("boxes", "message"), [(None, "no readable annotation"), ([], "no true box")])
def test_nothing_to_score_against(tmp_path, boxes, message):
    root = make_dataset(tmp_path, {"a": boxes})
    write(root / "Predictions/a.xml", voc_xml([]))
    with pytest.raises(curate.CurateError, match=message):
        curate.eval(root)

import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from PIL import Image

import curate
from curate.dataset import Dataset
from curate.dataset.review_order import read_review_order
from curate.models.hub_detector import kept_names
from curate.models.runtime import device
from curate.models.stock import REPOSITORY
from curate.models.weights import fetch
from tests.building import snapshot, write
from tests.conftest import SAMPLE_DATA

LABELLED = SAMPLE_DATA / "labelled"
FIRST, *WAITING = sorted(path.stem for path in (LABELLED / "JPEGImages").iterdir())[::3]


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """One labelled frame, and three that the stock detector has pre-labelled."""
    root = tmp_path_factory.mktemp("prelabel") / "lesson"
    for name in [f"Annotations/{FIRST}.xml", *(f"JPEGImages/{id}.jpg" for id in (FIRST, *WAITING))]:
        write(root / name, (LABELLED / name).read_bytes())
    return root, curate.prelabel(root)


@pytest.fixture
def done(first_run, tmp_path):
    return shutil.copytree(first_run[0], tmp_path / "lesson")


def forget(root, *ids):
    for id in ids:
        (root / f"Predictions/{id}.xml").unlink()


def test_stock_boxes_the_students_of_unlabelled_frames_only(first_run):
    root, result = first_run
    assert (result.model, result.frames, result.labelled) == ("stock", 3, 1)
    assert result.classes == {"person": result.boxes} and result.unclassified == result.boxes
    assert sorted(path.stem for path in (root / "Predictions").iterdir()) == WAITING
    assert snapshot(root / "Annotations") == {
        f"{FIRST}.xml": (LABELLED / f"Annotations/{FIRST}.xml").read_bytes()
    }
    assert sorted(result.review_next) == WAITING and read_review_order(root) == result.review_next
    assert curate.eval(LABELLED, predictions=root / "Predictions").f1 > 0.85
    prediction = Dataset(root).read_prediction(WAITING[0])
    assert prediction.boxes.score.min() > prediction.candidates.score.max()


def test_an_interrupted_run_goes_on_where_it_stopped(done):
    whole = snapshot(done)
    forget(done, *WAITING[:2])

    def interrupt(step, finished, total):
        if step == "Finding boxes" and finished:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        curate.prelabel(done, progress=interrupt)
    result = curate.prelabel(done)
    assert (result.frames, result.kept) == (1, 2)
    assert snapshot(done) == whole


def test_older_damaged_and_outgrown_predictions_are_redone(done):
    data = Dataset(done)
    data.write_prediction(WAITING[0], replace(data.read_prediction(WAITING[0]), model="older"))
    data.prediction_path(WAITING[1]).write_text("<annotation><obj")
    Image.new("RGB", (64, 48)).save(data.image_path(WAITING[2]))
    for cache in (done / ".curate/cache").iterdir():
        cache.write_text("{")
    result = curate.prelabel(done)
    assert (result.frames, result.replaced, result.kept) == (3, 1, 0)
    assert [data.read_prediction(id).model for id in WAITING] == ["stock"] * 3
    assert len(data.read_prediction(WAITING[2]).boxes) == 0


def test_a_newer_format_is_refused_and_kept(done, cli):
    path = done / f"Predictions/{WAITING[0]}.xml"
    newer = path.read_text().replace("<curate_version>1", "<curate_version>2")
    path.write_text(newer)
    outcome = cli("prelabel", done)
    assert (outcome.code, path.read_text()) == (2, newer) and "upgrade curate" in outcome.err


def test_frames_that_a_person_opens_or_accepts_meanwhile_are_left_alone(done):
    forget(done, *WAITING)
    touched = {WAITING[0]}

    def meanwhile(step, finished, total):
        if step == "Finding boxes":
            touched.add(WAITING[1])
            shutil.copy(LABELLED / f"Annotations/{WAITING[2]}.xml", done / "Annotations")

    assert curate.prelabel(done, skip=touched.__contains__, progress=meanwhile).frames == 0
    assert snapshot(done / "Predictions") == {}


def test_a_new_class_list_reaches_stored_predictions_without_the_model(done, tmp_path):
    result = curate.prelabel(done, classes=write(tmp_path / "classes.txt", "person\n"))
    assert (result.frames, result.kept) == (0, 3)
    assert not Dataset(done).read_prediction(WAITING[0]).boxes.unclassified.any()


def test_a_broken_picture_is_reported_and_the_rest_done(done, cli):
    forget(done, WAITING[0])
    write(done / "JPEGImages/broken.jpg", "not a picture")
    outcome = cli("prelabel", done, "--json")
    assert (outcome.code, outcome.json["frames"]) == (1, 1)
    assert [finding["file"] for finding in outcome.json["skipped"]] == ["JPEGImages/broken.jpg"]


def test_a_later_run_neither_fetches_nor_converts(done):
    forget(done, WAITING[0])
    script = "import sys, curate; print(curate.prelabel(sys.argv[1]).frames, *sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script, done], text=True).split()
    assert printed[0] == "1"
    assert device() != "cpu" or not {"transformers", "huggingface_hub", "nncf"} & set(printed)


def test_any_transformers_model_can_stand_in(done):
    result = curate.prelabel(done, model=fetch(REPOSITORY), skip=WAITING[1:])
    assert result.model.startswith("facebook--detr-resnet-50-")
    assert (result.replaced, list(result.classes)) == (1, ["person"]) and result.boxes > 10


def test_a_general_model_keeps_people_and_the_datasets_classes():
    coco, helmets = {1: "person", 2: "chair", 3: "laptop"}, {0: "Hardhat", 1: "head"}
    assert kept_names(coco, ["read", "Laptop"]) == {1: "person", 3: "Laptop"}
    assert kept_names(helmets, []) == helmets


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("stok", 'no model "stok"'),
        ("", "no model"),
        ("pickled", "never loaded"),
        ("other", "detection model"),
    ],
)
def test_a_bad_model_gets_one_clear_error(done, cli, tmp_path, monkeypatch, model, message):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "pickled/pytorch_model.bin", "pickle")
    write(tmp_path / "other/config.json", '{"model_type": "bert"}')
    write(tmp_path / "other/model.safetensors", b"\x02\0\0\0\0\0\0\0{}")
    before = snapshot(done)
    outcome = cli("prelabel", done, "--model", model)
    assert outcome.code == 2 and message in outcome.err
    assert snapshot(done) == before


def test_a_fully_labelled_dataset_says_so(cli, classroom):
    outcome = cli("prelabel", classroom)
    assert outcome.code == 0 and "every frame has an annotation" in outcome.out

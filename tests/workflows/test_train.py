import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import curate
from curate.analysis.metrics import count_edits
from curate.core.errors import CurateError
from curate.core.images import read_image
from curate.dataset import Dataset
from curate.models import cards
from curate.models.learned import LearnedDetector
from tests.building import make_dataset, snapshot, write
from tests.conftest import SAMPLE_DATA

LABELLED = SAMPLE_DATA / "labelled"
IDS = sorted(path.stem for path in (LABELLED / "Annotations").iterdir())
UNSEEN = IDS[3]
BOX = ("helmet", 20, 20, 50, 60)


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """A model of the sample frames, but for one that is listed in `test`."""
    root = shutil.copytree(LABELLED, tmp_path_factory.mktemp("train") / "lesson")
    write(root / "ImageSets/Main/test.txt", UNSEEN)
    return root, curate.train(root, steps=80)


@pytest.fixture
def trained(first_run, tmp_path):
    return shutil.copytree(first_run[0], tmp_path / "lesson")


def test_the_card_records_what_the_model_learned_from(first_run):
    root, result = first_run
    card = cards.read_card(cards.model_in_use(root / "Models"))
    assert (card.id, card.steps, len(card.anchors)) == (result.model, 80, 6)
    assert card.frames == [id for id in IDS if id != UNSEEN]
    assert len(card.held_back) == 2 and set(card.held_back) < set(card.frames)
    names = Dataset(root).read_annotations(card.frames).boxes.names.tolist()
    assert card.classes == result.classes == {name: names.count(name) for name in names}
    assert card.scores == result.scores and card.scores.edits_per_box < 0.3
    assert snapshot(root / "Annotations") == snapshot(LABELLED / "Annotations")
    assert not list(root.glob(".curate/cache/train/*"))


@pytest.mark.parametrize("zoom", [0.5, 1, 1.5])
def test_an_unseen_frame_needs_few_edits_at_any_resolution(first_run, zoom):
    root, result = first_run
    picture = Image.fromarray(read_image(root / f"JPEGImages/{UNSEEN}.jpg"))
    image = np.asarray(picture.resize((round(picture.width * zoom), round(picture.height * zoom))))
    boxes, candidates = LearnedDetector.load(root / "Models" / result.model).detect(image)
    true = Dataset(root).read_annotations([UNSEEN]).boxes
    assert count_edits(true.xyxy * zoom, true.names, boxes.xyxy, boxes.names).per_box < 0.3
    assert (boxes.score >= result.threshold).all() and (candidates.score < result.threshold).all()


def test_prelabel_uses_the_model_without_loading_torch(first_run, trained):
    (trained / f"Annotations/{UNSEEN}.xml").unlink()
    script = "import sys, curate; print(curate.prelabel(sys.argv[1]).model, 'torch' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script, trained], text=True).split()
    assert printed[0] == first_run[1].model
    assert printed[1] == "False" or shutil.which("nvidia-smi") or sys.platform == "darwin"
    assert len(Dataset(trained).read_prediction(UNSEEN).boxes) > 20


def test_a_worse_model_with_a_new_rare_class_is_kept_but_not_used(first_run, trained, cli):
    first = first_run[1]
    write(trained / "ImageSets/Main/small.txt", "\n".join(IDS[2:5]))
    path = trained / f"Annotations/{IDS[2]}.xml"
    path.write_text(path.read_text().replace("<name>normal<", "<name>[b]stand<", 2))
    outcome = cli("train", trained, "--split", "small", "--steps", 2)
    old, new = cards.read_cards(trained / "Models")
    assert outcome.code == 0 and f"{new.id} is not in use" in outcome.out and "[b]stand (2)" in outcome.out
    assert new.held_back == [UNSEEN], "only frames that the first model has not learned are fair"
    assert old.id == cards.model_in_use(trained / "Models").name == first.model


def test_damaged_weights_are_named(first_run, trained):
    weights = trained / "Models" / first_run[1].model / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1] + b"\1")
    with pytest.raises(CurateError, match=r"weights\.safetensors: these are not the weights"):
        LearnedDetector.load(weights.parent)


def test_a_newer_card_is_refused(first_run, trained):
    path = trained / "Models" / first_run[1].model / "card.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 2}))
    with pytest.raises(CurateError, match="format version 2"):
        curate.train(trained)


def test_forgetting_a_frame_drops_its_stored_boxes(first_run, trained):
    folder = trained / "Models" / first_run[1].model
    gone, kept = cards.read_card(folder).held_back
    cards.forget_frames(trained / "Models", [gone])
    assert list(cards.read_held_back(folder)) == [kept]


def test_one_box_among_empty_and_damaged_frames_trains_within_the_budget(tmp_path, cli):
    make_dataset(tmp_path, {"a": [BOX, ("helmet", 5, 5, 5, 9)], "empty": [], "damaged": [BOX]})
    write(tmp_path / "JPEGImages/damaged.jpg", b"no picture")
    outcome = cli("train", tmp_path, "--minutes", 0.01, "--json")
    result = outcome.json
    assert outcome.code == 1 and [finding["file"] for finding in result["skipped"]] == [
        "JPEGImages/damaged.jpg"
    ]
    assert (result["frames"], result["scores"], result["in_use"]) == (2, None, True)
    assert result["boxes_left_out"] == {"without area": 1} and result["steps"] < result["planned_steps"]


def test_an_interrupted_run_goes_on_where_it_stopped(tmp_path):
    make_dataset(tmp_path, {"a": [BOX]})
    reported = []

    def stop_half_way(step, done, total):
        if step.startswith("Training on"):
            reported.append(round(done))
            if len(reported) == 2:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        curate.train(tmp_path, steps=4, progress=stop_half_way)
    assert cards.read_cards(tmp_path / "Models") == []
    assert curate.train(tmp_path, steps=4, progress=stop_half_way).steps == 4
    assert reported == [25, 50, 75, 100]


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        ({"a": None}, [], "no frame is labelled yet"),
        ({"a": []}, [], "hold no box"),
        ({"a": [("helmet", 9, 9, 5, 5)]}, [], "usable box"),
        ({"a": [BOX]}, ["--minutes", "0"], "--minutes is 0"),
        ({"a": [BOX]}, ["--minutes", "nan"], "--minutes is nan"),
        ({"a": [BOX]}, ["-k", "2"], "from 3 to 30"),
        ({"a": [BOX]}, ["--seed", "-1"], "--seed is -1"),
        ({"a": [BOX]}, ["--split", "few"], 'no split "few"'),
    ],
)
def test_what_cannot_be_trained_gets_a_message(tmp_path, cli, frames, options, message):
    outcome = cli("train", make_dataset(tmp_path, frames), *options)
    assert outcome.code == 2 and message in outcome.err
    assert not (tmp_path / "Models").exists()

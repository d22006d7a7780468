import shutil

import numpy as np
import pytest

import curate
from curate.analysis.mistakes import find_mistakes
from curate.core.boxes import Boxes
from curate.core.geometry import iou
from curate.dataset import Dataset
from curate.dataset.suspects import Suspect, forget_frames, read_suspects, write_suspects
from tests.building import make_dataset, snapshot, write
from tests.conftest import SAMPLE_DATA

CLASSES = ["read", "sleep"]
LEFT, RIGHT = [0, 0, 40, 40], [100, 0, 140, 40]


def test_planted_faults_lead_the_ranking_with_their_fixes(tmp_path):
    root = shutil.copytree(SAMPLE_DATA / "labelled", tmp_path / "lesson")
    dataset = Dataset(root)
    id = dataset.labelled_ids()[4]
    boxes, document = dataset.read_annotations([id]).boxes, dataset.open_annotation(id)
    normal = np.flatnonzero(boxes.names == "normal")
    swapped, loosened, removed = normal[np.argsort(-boxes.xyxy[normal, 3])[:3]].tolist()
    left, top, right, bottom = boxes.xyxy[loosened]
    document.set_name(swapped, "sleep")
    document.set_box(loosened, np.array([left, top, right, top + 0.35 * (bottom - top)]))
    document.remove(removed)
    with dataset.change("plant") as change:
        change.save(document)
    before = snapshot(root)

    result = curate.audit(root, steps=180)
    leading = {suspect.kind: suspect for suspect in reversed(result.suspects[:6]) if suspect.frame == id}
    for kind, row in {"wrong-class": swapped, "loose-box": loosened, "missing-box": removed}.items():
        assert iou(np.array(leading[kind].proposed_xyxy), boxes.xyxy[row]) > 0.6
        assert (leading[kind].proposed_name, leading[kind].file) == ("normal", f"Annotations/{id}.xml")
    assert (leading["wrong-class"].name, leading["wrong-class"].xyxy) == ("sleep", tuple(boxes.xyxy[swapped]))
    assert read_suspects(root) == result.suspects
    assert snapshot(root) == before


def test_auditing_a_split_keeps_the_suspects_of_other_frames(tmp_path, cli):
    make_dataset(tmp_path, {id: [("head", 10, 10, 50, 50)] for id in "abc"})
    write(tmp_path / "ImageSets/Main/val.txt", "a\nb\n")
    stale, other = (
        Suspect(id, "", "missing-box", 0.9, (1, 1, 2, 2), None, (1, 1, 2, 2), "head") for id in "ac"
    )
    write_suspects(tmp_path, [stale, other])
    outcome = cli("audit", tmp_path, "--split", "val", "--minutes", 0.001)
    assert outcome.code == 0 and "Checked 2 boxes in 2 frames" in outcome.out
    assert read_suspects(tmp_path) == [other]
    forget_frames(tmp_path, ["c"])
    assert read_suspects(tmp_path) == []


def test_one_frame_cannot_be_audited(tmp_path, cli):
    outcome = cli("audit", make_dataset(tmp_path, {"a": [("head", 10, 10, 50, 50)], "b": []}))
    assert outcome.code == 2 and "only one frame has boxes" in outcome.err


@pytest.mark.parametrize(
    ("opinion", "found", "scores", "kinds"),
    [
        ([0.9, 0.1], [LEFT], [0.9], []),
        ([0.4, 0.6], [LEFT, RIGHT], [0.9, 0.2], []),
        ([np.nan, 1], [], [], []),
        ([0.01, 0.99], [], [], ["wrong-class"]),
        ([0.9, 0.1], [LEFT, RIGHT], [0.9, 0.9], ["missing-box"]),
        ([0.9, 0.1], [[0, 0, 40, 110]], [0.9], ["loose-box"]),
    ],
)
def test_only_confident_disagreement_is_a_mistake(opinion, found, scores, kinds):
    annotated, detected = Boxes.of([LEFT], "read"), Boxes.of(found, "read", score=scores)
    assert [
        mistake.kind for mistake in find_mistakes(annotated, np.array([opinion]), CLASSES, detected)
    ] == kinds

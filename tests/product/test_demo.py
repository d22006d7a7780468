import curate
from curate.analysis.metrics import count_edits
from curate.dataset import Dataset
from curate.dataset.videos import frame_origins
from sample_data import make_lesson
from tests.building import snapshot, write


def test_the_demo_shows_its_commands_and_ends_with_useful_prelabels(tmp_path, cli):
    outcome = cli("demo", tmp_path / "demo", "--no-review")
    assert outcome.code == 0, outcome.err
    shown = [line.split()[2] for line in outcome.out.splitlines() if line.startswith("$ curate ")]
    assert shown == ["sample", "import", "validate", "stats", "anchors", "train", "prelabel"]

    # The third lesson has no labelled frame, so the model has seen none of its students.
    dataset = Dataset(tmp_path / "demo/dataset")
    id = next(id for id, origin in frame_origins(dataset.root).items() if origin == ("lesson-c", 20))
    truth, guess = make_lesson(3).frame(20), dataset.read_prediction(id).boxes
    assert count_edits(truth.xyxy, truth.classes, guess.xyxy, guess.names).per_box < 0.4

    before = snapshot(dataset.root)
    assert len(curate.demo(tmp_path / "demo", review=False).commands) == 6
    assert snapshot(dataset.root) == before


def test_the_demo_leaves_a_users_folder_alone(tmp_path, cli):
    write(tmp_path / "mine.txt", "mine")
    assert cli("demo", tmp_path).code == 2
    assert list(snapshot(tmp_path)) == ["mine.txt"]

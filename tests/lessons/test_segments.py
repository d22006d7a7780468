import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import curate
from curate.analysis.seats import link_seats
from curate.analysis.temporal import score_segments
from curate.analysis.watershed import offer, propose, suppress, watershed
from curate.core.errors import CurateError
from curate.core.segments import Segment, VideoSegments
from curate.dataset import Dataset
from curate.dataset.segments import read_guesses, read_segments
from tests.building import make_dataset, snapshot, voc_xml, write
from tests.conftest import SAMPLE_DATA
from tests.lessons.rooms import SIZE, add_lesson, place

# Seat 1 reads from 25 s to 65 s. Seat 2 sleeps throughout.
FRAMES = {time: ["read" if 30 <= time <= 60 else "normal", "sleep"] for time in range(0, 100, 10)}


def labels_file(path, **videos):
    """Each video is a list of (label, start, end), or with a seat as well."""
    keys = ("label", "segment", "seat")
    database = {
        name: {"annotations": [dict(zip(keys, (r[0], r[1:3], *r[3:]), strict=False)) for r in rows]}
        for name, rows in videos.items()
    }
    return write(path, json.dumps({"database": database}))


def spans(segments):
    return [(s.seat, s.label, s.start_seconds, s.end_seconds) for s in segments]


@pytest.fixture
def root(tmp_path):
    return add_lesson(tmp_path / "d", "maths", FRAMES, guessed=FRAMES, duration_seconds=95)


def test_seats_are_linked_through_jitter_absence_and_a_passer_by(tmp_path):
    random = np.random.default_rng(0)
    frames = {
        f"{n:02}": [
            (str(seat), *(place(seat) + random.integers(-2, 3, 4)))
            for seat in random.permutation(25)
            if random.random() > 0.2
        ]
        + [("visitor", *place(38))] * (n == 7)
        for n in range(30)
    }
    table = Dataset(make_dataset(tmp_path, frames, SIZE)).read_annotations()
    seats = link_seats(table)
    assert seats.of_box.tolist() == [-1 if name == "visitor" else int(name) for name in table.boxes.names]


def test_the_watershed_offers_each_basin_and_their_union():
    scores = np.array([0, 0.9, 0.9, 0, 0.6, 0.6, 0])
    assert watershed(np.arange(8.0), scores).tolist() == [[1, 3], [1, 6], [4, 6]]


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=1, max_size=30))
def test_offered_segments_lie_in_the_lesson_and_never_overlap(rows):
    edges = 5.0 * np.arange(len(rows) + 1)
    times = offer(suppress(propose(edges, np.array(rows))), 1).spans
    assert (np.diff(times) > 0).all()
    assert (np.diff(np.r_[0, times.ravel(), edges[-1]]) >= 0).all()


def test_guesses_lie_apart_from_labels_and_end_half_way_between_frames(root, cli):
    outcome = cli("segments", root)
    assert outcome.code == 0 and "--task segments" in outcome.out
    assert spans(read_guesses(root, "maths").offered) == [
        (1, "normal", 0, 25),
        (1, "read", 25, 65),
        (1, "normal", 65, 95),
        (2, "sleep", 0, 95),
    ]
    assert not read_segments(root)


def test_no_segment_spans_a_break(tmp_path):
    add_lesson(tmp_path, "v", {time: ["read"] for time in (0, 10, 20, 1000, 1010, 1020)})
    curate.segments(tmp_path)
    assert spans(read_guesses(tmp_path, "v").offered) == [(1, "read", 0, 25), (1, "read", 995, 1025)]


def test_stock_boxes_say_nothing_of_behaviour(tmp_path):
    frames = {time: ["person"] for time in range(3)}
    with pytest.raises(CurateError, match="all are unclassified"):
        curate.segments(add_lesson(tmp_path, "v", frames, guessed=frames))


def test_average_precision_is_the_area_under_the_envelope():
    truth = VideoSegments([Segment("a", 0, 10), Segment("a", 20, 30)], complete=True)
    guesses = [
        Segment("a", 0, 10, score=0.9),
        Segment("a", 50, 60, score=0.8),
        Segment("a", 20, 27.2, score=0.7),
    ]
    scores = score_segments([(truth, guesses)])
    assert scores.map50 == pytest.approx(1 / 2 + 1 / 3)
    assert scores.map_by_iou["0.75"] == 0.5
    assert scores.map50_95 == pytest.approx(1 / 2 + 1 / 6)


def test_a_guess_counts_only_at_its_seat_and_in_reviewed_time():
    true = Segment("a", 0, 10, seat=1)
    guesses = [Segment("a", 0, 10, 2, 0.9), Segment("a", 0, 10, 1, 0.5)]
    assert score_segments([(VideoSegments([true]), guesses)]).map50 == 1
    assert score_segments([(VideoSegments([true], complete=True), guesses)]).map50 == 0.5


def test_eval_scores_the_stored_guesses_and_an_export_of_them(root, tmp_path, cli):
    truth = labels_file(tmp_path / "t.json", v_maths=[("read", 25, 55, 1), ("sleep", 0, 95, 2)])
    curate.segments(root, import_from=truth)
    curate.segments(root)
    curate.segments(root, export_to=tmp_path / "guesses.json", guesses=True)
    for options in ([], ["--predictions", tmp_path / "guesses.json"]):
        scores = cli("eval", root, "--json", *options).json
        assert (scores["map50"], scores["map50_95"]) == (1, pytest.approx(0.8))
    assert "mAP50-95  0.800" in cli("eval", root).out
    with pytest.raises(CurateError, match="a guess is no label"):
        curate.segments(root, import_from=tmp_path / "guesses.json")


@given(
    st.lists(
        st.tuples(st.text('a读<&"', min_size=1), st.floats(0, 99), st.floats(100, 999), st.integers(0, 3)),
        min_size=1,
    )
)
def test_import_and_export_keep_every_segment(tmp_path_factory, rows):
    folder = tmp_path_factory.mktemp("trip")
    curate.segments(folder / "a", import_from=labels_file(folder / "in.json", v=rows))
    curate.segments(folder / "a", export_to=folder / "out.json")
    exported = json.loads((folder / "out.json").read_text())["database"]["v"]["annotations"]
    assert [(a["label"], *a["segment"], a.get("seat", 0)) for a in exported] == rows


def test_times_as_text_load_and_a_faulty_segment_is_named(tmp_path, cli):
    file = labels_file(tmp_path / "t.json", a=[("dive", "1.5", "3"), ("dive", 9, 4)])
    outcome = cli("segments", tmp_path / "d", "--import", file)
    assert outcome.code == 1 and "does not end after it starts" in outcome.err
    assert spans(read_segments(tmp_path / "d")["a"].segments) == [(0, "dive", 1.5, 3)]


def test_the_text_that_is_no_json_is_quoted(tmp_path, cli):
    file = labels_file(tmp_path / "t.json", 课=[("dive", float("nan"), 3)])
    assert "at 'NaN, 3]" in cli("segments", tmp_path / "d", "--import", file).err


@pytest.mark.parametrize(
    "text", ["", "[]", '{"database": 3}', '{"database": {"v": 3}}', '{"database": {}}', "[" * 99_999]
)
def test_what_is_no_activitynet_is_refused(tmp_path, cli, text):
    outcome = cli("segments", tmp_path / "d", "--import", write(tmp_path / "t.json", text))
    assert outcome.code == 2 and "t.json" in outcome.err and "help: " in outcome.err


def test_an_import_replaces_nothing_and_stays_inside_the_dataset(root, tmp_path):
    first = labels_file(tmp_path / "a.json", maths=[("read", 1, 2)], **{"../../x": [("read", 1, 2)]})
    curate.segments(root, import_from=first)
    before = snapshot(root)
    assert {name for name in before if name.startswith("Segments")} == {
        "Segments/maths.json",
        "Segments/x.json",
    }
    assert not curate.segments(root, import_from=first).skipped
    other = curate.segments(root, import_from=labels_file(tmp_path / "b.json", maths=[("read", 1, 3)]))
    assert [finding.rule for finding in other.skipped] == ["segments-exist"]
    assert snapshot(root) == before


def test_classes_undo_and_withdraw_reach_the_segments(tmp_path):
    root = add_lesson(tmp_path / "d", "maths", FRAMES)
    curate.segments(
        root, import_from=labels_file(tmp_path / "t.json", maths=[("read", 1, 2), ("sleep", 3, 4)])
    )
    curate.segments(root)
    curate.classes(root, rename={"read": "study"}, drop=["sleep"])
    assert [s.label for s in read_segments(root)["maths"].segments] == ["study", ""]
    curate.undo(root)
    assert [s.label for s in read_segments(root)["maths"].segments] == ["read", "sleep"]
    curate.withdraw(root, "maths")
    assert not [name for name in snapshot(root, hidden=True) if "Segments" in name]


def test_boundaries_learned_from_the_video_beat_the_watershed(tmp_path):
    """The frames have their true classes, so all that is left to learn is where between two a change is."""
    root = tmp_path / "d"
    truth = json.loads((SAMPLE_DATA / "segments.json").read_text())["database"]["lesson-a"]
    frames = curate.sample(shutil.copy(SAMPLE_DATA / "videos/lesson-a.mp4", tmp_path), root, every=5).frames
    for frame in frames:
        now = [a for a in truth["annotations"] if a["segment"][0] <= frame.time_seconds < a["segment"][1]]
        name = frame.file.removeprefix("JPEGImages/")
        boxes = [(a["label"], *a["xyxy"]) for a in now]
        write((root / "Annotations" / name).with_suffix(".xml"), voc_xml(boxes, (1280, 720), name))
    curate.segments(root, import_from=write(tmp_path / "t.json", json.dumps({"lesson-a": truth})))
    result = curate.segments(root)
    assert result.method == "learned boundaries"
    assert result.comparison.learned > result.comparison.watershed + 0.05
    assert curate.eval(root, task="segments").map50_95 == pytest.approx(result.comparison.learned, abs=0.02)

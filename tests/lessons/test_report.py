import csv
import sqlite3
from contextlib import closing

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

import curate
from curate.analysis.lessons import frame_spans
from curate.formats.spreadsheet import cell_text, encode_csv
from tests.building import make_dataset, snapshot, write
from tests.lessons.rooms import add_lesson, seated
from tests.video.recordings import number_in, record

CLASS = ["normal"] * 30 + ["read"] * 9 + ["phone"] * 11


def only(root, **options):
    (lesson,) = curate.report(root, **options).lessons
    return lesson


def query(root, sql, *values):
    with closing(sqlite3.connect(root / "reports.sqlite")) as database:
        return database.execute(sql, values).fetchall()


def test_attendance_100_and_attention_78_is_a_b(tmp_path, cli):
    add_lesson(tmp_path, "maths", {0: CLASS, 5: CLASS})
    (lesson,) = cli("report", tmp_path, "--class-size", 50, "--json").json["lessons"]
    figures = [lesson[key] for key in ("video", "attendance", "attention", "score", "grade")]
    assert figures == ["maths", 100, 78, 82.4, "B"]
    assert "82.4" in cli("report", tmp_path, "--class-size", 50).out


def test_weights_limits_and_class_sizes_are_settings(tmp_path):
    add_lesson(tmp_path, "maths", {0: CLASS})
    add_lesson(tmp_path, "music", {0: CLASS})
    settings = "[report]\nclass_size = 50\nattention_weight = 1\nattendance_weight = 1\n"
    write(tmp_path / "curate.toml", f"{settings}grade_limits = [85, 70, 50]\nvideos.music.class_size = 100")
    assert [(x.score, x.grade) for x in curate.report(tmp_path).lessons] == [(89, "A"), (64, "C")]


@pytest.mark.parametrize(
    "line", ["grade_limits = [60, 75, 90]", "class_size = 0", "attention_weight = nan", "clas_size = 3"]
)
def test_senseless_settings_are_refused(tmp_path, cli, line):
    add_lesson(tmp_path, "maths", {0: CLASS})
    write(tmp_path / "curate.toml", f"[report]\n{line}")
    outcome = cli("report", tmp_path)
    assert outcome.code == 2 and "curate.toml" in outcome.err


@pytest.mark.parametrize("times", [(0, 5), (0, 5, 10), (0, 1, 60), tuple(range(0, 50, 5))])
def test_students_missed_in_one_frame_do_not_move_attendance(tmp_path, times):
    add_lesson(tmp_path, "maths", dict.fromkeys(times, CLASS) | {times[-1]: CLASS[4:]})
    assert only(tmp_path, class_size=50).attendance == 100


def test_neither_a_visitor_nor_an_empty_room_moves_attendance(tmp_path):
    frames = dict.fromkeys(range(0, 40, 5), ()) | {40: CLASS[:20], 45: CLASS[:22], 50: CLASS[:20]}
    assert only(add_lesson(tmp_path, "maths", frames), class_size=25).attendance == 80


def test_frames_are_weighted_by_time(tmp_path):
    # 1 + 1 + 1 + 10 seconds awake, then 19 + 19 asleep.
    frames = dict.fromkeys((0, 1, 2, 3), ("normal",)) | dict.fromkeys((22, 41), ("sleep",))
    assert only(add_lesson(tmp_path, "maths", frames)).attention == round(100 * 13 / 51, 1)


def test_a_break_that_was_cut_out_weighs_nothing(tmp_path):
    frames = {0: ["sleep"], 5: ["sleep"], 10: ["normal"], 60: ["normal"], 65: ["sleep"]}
    run = {"every_seconds": 5, "count": None, "keyframes": False, "drop": []}
    add_lesson(tmp_path, "maths", frames, settings=[run | {"spans_seconds": [[0, 12], [60, None]]}])
    assert only(tmp_path).attention == 40


@given(st.lists(st.integers(0, 10**6), min_size=1, max_size=30, unique=True))
def test_spans_hold_their_frames_and_never_overlap(tenths):
    times = np.sort(tenths) / 10
    spans = frame_spans(times)
    assert (spans[:, 0] < times).all() and (times < spans[:, 1]).all()
    assert (spans[1:, 0] >= spans[:-1, 1] - 1e-6).all()


def test_an_annotation_outranks_a_prediction(tmp_path):
    add_lesson(tmp_path, "maths", dict.fromkeys((0, 5, 10, 15), ("sleep",)), guessed=(0, 5, 10, 15))
    make_dataset(tmp_path, {"maths_000001": seated(["normal"])}, (400, 200))
    result = curate.report(tmp_path)
    assert (result.lessons[0].attention, result.lessons[0].reviewed) == (25, 25)
    assert any("m1, not measured" in note for note in result.notes)


def test_without_a_class_size_there_is_no_score(tmp_path):
    lesson = only(add_lesson(tmp_path, "maths", {0: CLASS}))
    assert (lesson.attention, lesson.attendance, lesson.score, lesson.grade) == (78, None, None, None)


def test_unclassified_boxes_give_attendance_alone(tmp_path):
    add_lesson(tmp_path, "maths", {0: CLASS, 5: ["person"] * 50}, guessed=[5], model="stock")
    lesson = only(tmp_path, class_size=50)
    assert (lesson.attendance, lesson.attention, lesson.score) == (100, None, None)
    assert "50 of 100 boxes are unclassified" in lesson.notes[0]


def test_other_classes_need_to_be_named_attentive(tmp_path, cli):
    add_lesson(tmp_path, "maths", {0: ["listen", "listen", "read", "turn"]})
    result = curate.report(tmp_path, class_size=4)
    assert (result.lessons[0].attendance, result.lessons[0].attention) == (100, None)
    assert "--attentive" in result.notes[0]
    assert (
        cli("report", tmp_path, "--attentive", "listen, read", "--json").json["lessons"][0]["attention"] == 75
    )
    assert 'did you mean "listen"' in cli("report", tmp_path, "--attentive", "Listen").err
    write(tmp_path / "curate.toml", 'attentive = ["listen"]')
    assert only(tmp_path).attention == 50
    write(tmp_path / "curate.toml", 'attentive = ["Listen", "read"]')
    assert 'called "listen"' in cli("report", tmp_path).err


def test_the_teacher_is_said_or_ignored(tmp_path, cli):
    add_lesson(tmp_path, "maths", {0: ["teacher", "normal", "normal"]})
    counted = only(tmp_path, class_size=2)
    assert counted.attendance == 100 and "more than the class size of 2" in counted.notes[0]
    for option in (("--ignore", "teacher"), ("--ignore-region", "0,150,40,200")):
        (lesson,) = cli("report", tmp_path, "--class-size", 2, *option, "--json").json["lessons"]
        assert (lesson["students_seen"], lesson["score"], lesson["notes"]) == (2, 100, [])
    for region in ("1,2,3", "50,0,10,10", "0,0,0.5,0.5", "nan,0,9,9"):
        assert cli("report", tmp_path, "--ignore-region", region).code == 2


@pytest.mark.parametrize(("phones", "said"), [(3, True), (2, False)])
def test_a_phone_quiz_is_suggested_above_40_per_cent(tmp_path, phones, said):
    names = ["phone"] * phones + ["abnormal"] * 2 + ["sleep"] * (3 - phones) + ["normal"] * 5
    lesson = only(add_lesson(tmp_path, "maths", {0: names}), class_size=10)
    assert lesson.grade == "C" and any("phone quiz" in note for note in lesson.notes) == said


def test_frames_of_no_video_are_one_lesson(classroom, tmp_path):
    lesson = only(classroom, class_size=30, html=tmp_path / "page.html")
    assert (lesson.video, len(lesson.frames), lesson.seconds) == ("classroom", 12, None)


def test_a_damaged_file_is_skipped_and_said(tmp_path, cli):
    add_lesson(tmp_path, "maths", {0: CLASS, 5: CLASS, 10: CLASS}, guessed=[10])
    write(tmp_path / "Annotations/maths_000000.xml", "<annotation>")
    write(tmp_path / "Predictions/maths_000002.xml", "")
    outcome = cli("report", tmp_path, "--json")
    assert (outcome.code, len(outcome.json["skipped"]), outcome.json["lessons"][0]["attention"]) == (1, 2, 78)


def test_a_term_can_be_queried(tmp_path):
    add_lesson(tmp_path, "maths", {0: CLASS, 5: CLASS})
    add_lesson(tmp_path, "music", {0: ["sleep"]})
    before = snapshot(tmp_path)
    curate.report(tmp_path, class_size=50)
    curate.report(tmp_path, class_size=1, video="music.mp4")
    assert query(tmp_path, "SELECT video, score FROM lessons ORDER BY 1") == [("maths", 82.4), ("music", 20)]
    assert query(tmp_path, "SELECT sum(students) FROM counts WHERE class = 'phone'") == [(22,)]
    assert snapshot(tmp_path).keys() - before.keys() == {"reports.sqlite"}

    curate.withdraw(tmp_path, "music")
    assert query(tmp_path, "SELECT DISTINCT video FROM frames") == [("maths",)]
    assert b"music" not in (tmp_path / "reports.sqlite").read_bytes()


def test_a_damaged_or_newer_store_is_left_alone(tmp_path, cli):
    add_lesson(tmp_path, "maths", {0: CLASS})
    query(tmp_path, "PRAGMA user_version = 2")
    assert "upgrade curate" in cli("report", tmp_path).err
    write(tmp_path / "reports.sqlite", "no database" * 20)
    outcome = cli("report", tmp_path)
    assert outcome.code == 1 and "78.0" in outcome.out and "delete it" in outcome.err


def test_names_stay_text(tmp_path):
    odd = ["=1+1", "<b>$x^$", "'); DROP TABLE lessons;--", "_举手"]
    root = add_lesson(tmp_path / "set", "=1+1", {0: ["normal", *odd], 5: ["normal"]})
    add_lesson(root, "1e3", {0: ["normal"]})
    curate.report(root, html=tmp_path / "page.html", csv=tmp_path / "term.csv", render=tmp_path / "videos")
    with (tmp_path / "term.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert (rows[1]["video"], rows[1]["'=1+1 %"]) == ("'=1+1", "16.7")
    assert query(root, "SELECT video FROM lessons ORDER BY 1") == [("1e3",), ("=1+1",)]
    assert {name for (name,) in query(root, "SELECT class FROM behaviours")} == {"normal", *odd}
    page = html.parse(tmp_path / "page.html")
    assert [heading.text for heading in page.iter("h2")] == ["1e3", "=1+1"]
    assert [source[:14] for source in page.xpath("//@src")] == ["data:image/svg"] * 5


@given(st.text("=+-@' a,\"\n", min_size=1))
def test_a_cell_comes_back_as_it_was(text):
    ((cell,),) = csv.reader(encode_csv([[text]], "utf-8").decode().splitlines(keepends=True))
    assert cell_text(cell) == text and not cell.startswith(tuple("=+-@"))


def test_render_draws_on_the_video_and_leaves_out_what_was_cut(tmp_path, cli):
    source, root = tmp_path / "maths.mp4", tmp_path / "set"
    record(source, 150)
    sampled = curate.sample(source, root, every=1, skip=[(2, 4)])
    for frame in sampled.frames:
        make_dataset(tmp_path / "labels", {"a": [("sleep", 60, 40, 120, 80)]}, (192, 96))
        name = frame.file.replace("JPEGImages", "Annotations").replace(".jpg", ".xml")
        write(root / name, (tmp_path / "labels/Annotations/a.xml").read_bytes())
    assert "own recording" in cli("report", root, "--render", source).err
    assert cli("report", root, "--render", tmp_path / "out.mp4").code == 0
    with av.open(tmp_path / "out.mp4") as container:
        assert container.streams.video[0].name == "h264" and container.duration / 1e6 < 4.6
        pictures = [frame.to_image().crop((0, 0, 192, 96)) for frame in container.decode(video=0)]
    numbers = [number_in(picture) for picture in pictures]
    assert numbers[:3] == [0, 5, 10] and numbers[-1] == 145 and not set(numbers) & set(range(50, 100))
    red, _, blue = pictures[3].getpixel((90, 40))
    assert blue > red + 60

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import curate
from curate.dataset import Dataset
from tests.building import make_dataset, snapshot, voc_xml, write, write_picture

GOOD = ("read", 10, 10, 40, 40)


def found(root, **options):
    return [(f.rule, f.file, f.line) for f in curate.validate(root, **options).findings]


def boxes_of(root):
    boxes = Dataset(root).read_annotations().boxes
    return [(name, *edges) for name, edges in zip(boxes.names, boxes.xyxy.tolist(), strict=True)]


def test_a_clean_dataset_has_no_findings(classroom, cli):
    outcome = cli("validate", classroom, "--classes", "states")
    assert outcome.code == 0
    assert "no findings" in outcome.out


@pytest.mark.parametrize(
    ("box", "rule", "line", "repaired"),
    [
        (("read", 50, 50, 134, 70), "box-outside-image", 28, [("read", 50, 50, 100, 70)]),
        (("read", -4, 50, 60, 70), "box-outside-image", 26, [("read", 1, 50, 60, 70)]),
        (("read", 50, 50, "100.00000000000006", 70), "box-outside-image", 28, [("read", 50, 50, 100, 70)]),
        (("read", 150, 50, 170, 70), "box-outside-image", 26, None),
        (("read", 70.5, 50, 50, 70), "box-inverted", 28, [("read", 50, 50, 70.5, 70)]),
        (("read", 50, 50, 70, 50), "box-empty", 29, []),
        (("read", 50, 50, 52, 70), "box-tiny", 20, None),
        (("read", 50, "12,5", 70, 70), "box-not-number", 27, None),
        (("read", "nan", 50, "inf", 70), "box-not-number", 26, None),
        (GOOD, "box-duplicate", 20, []),
        (("sleep", *GOOD[1:]), "box-near-duplicate", 20, None),
        (("", 50, 50, 70, 70), "class-missing", 21, None),
        (("Read", 50, 50, 70, 70), "class-unknown", 21, [("read", 50, 50, 70, 70)]),
        (("raed", 50, 50, 70, 70), "class-unknown", 21, None),
    ],
)
def test_each_box_fault_has_its_rule_line_and_repair(tmp_path, box, rule, line, repaired):
    root = make_dataset(tmp_path, {"a": [GOOD, box]})
    write(root / "classes.txt", "read\r\nsleep\r\n")
    before = snapshot(root)
    assert found(root) == [(rule, "Annotations/a.xml", line)]
    assert len(curate.validate(root, fix=True, dry_run=True).fixed) == (repaired is not None)
    assert snapshot(root, hidden=True) == before
    left = found(root, fix=True)
    if repaired is None:
        assert snapshot(root, hidden=True) == before
    else:
        assert (left, boxes_of(root)) == ([], [GOOD, *repaired])


def test_the_terminal_gives_file_line_rule_and_remedy(tmp_path, cli):
    outcome = cli("validate", make_dataset(tmp_path, {"a": [("read", 50, 50, 134, 70)]}))
    assert outcome.code == 1
    assert outcome.out.startswith(
        'Annotations/a.xml:16: error[box-outside-image]\n  "read" has xmax 134, but the image is 100 wide\n'
        "  help: `curate validate --fix` clips it\n"
    )


def test_many_findings_are_grouped(tmp_path, cli):
    root = make_dataset(tmp_path, {str(n): [("read", 5, 5, 5, 9)] for n in range(30)})
    assert "and 25 more of error[box-empty] in 25 files" in cli("validate", root).out
    assert cli("validate", root, "--all").out.count("has no area") == 30


def test_misspellings_get_a_suggestion_and_real_classes_do_not(tmp_path):
    common = ["raise_hand", "read", "helmet", "level1"]
    rare = ["Raise Hand", "raed", "reading", "head", "no_helmet", "level2"]
    root = make_dataset(tmp_path, {f"f{n}": [(name, *GOOD[1:])] for n, name in enumerate(common * 3 + rare)})
    messages = [finding.message for finding in curate.validate(root).findings]
    assert [message.split('"')[1::2] for message in messages] == [
        ["Raise Hand", "raise_hand"],
        ["raed", "read"],
        ["reading", "read"],
    ]


def test_faults_of_files_come_in_one_run(tmp_path):
    root = make_dataset(tmp_path, {id: [GOOD] for id in "abcdefghij"})
    images = root / "JPEGImages"
    write(root / "Annotations/a.xml", voc_xml([GOOD]).replace("read", "a & b"))
    (images / "b.jpg").unlink()
    write(images / "c.jpg", "not a picture")
    write(images / "d.jpg", (images / "d.jpg").read_bytes()[:2000])
    write(images / "e.jpg", (images / "e.jpg").read_bytes()[:2000] + bytes(9000))
    write(images / "f.jpg", (images / "f.jpg").read_bytes() + b"a phone's trailer")
    shutil.copy(images / "g.jpg", images / "h.jpg")
    write(root / "Annotations/i.xml", voc_xml([GOOD], (0, 0), "old.jpg"))
    write(root / "ImageSets/Main/train.txt", "g\nj\nnobody\n")
    write(root / "ImageSets/Main/test.txt", "h\nj\n")
    assert found(root) == [
        ("xml-unreadable", "Annotations/a.xml", 9),
        ("image-missing", "Annotations/b.xml", None),
        ("filename-stale", "Annotations/i.xml", 2),
        ("size-missing", "Annotations/i.xml", 3),
        ("split-overlap", "ImageSets/Main/test.txt", 1),
        ("split-overlap", "ImageSets/Main/test.txt", 2),
        ("split-unknown-frame", "ImageSets/Main/train.txt", 3),
        ("image-unreadable", "JPEGImages/c.jpg", None),
        ("image-unreadable", "JPEGImages/d.jpg", None),
        ("image-unreadable", "JPEGImages/e.jpg", None),
        ("image-duplicate", "JPEGImages/h.jpg", None),
    ]
    curate.validate(root, fix=True)
    assert (root / "Annotations/i.xml").read_text() == voc_xml([GOOD], filename="i.jpg")


def test_one_video_in_two_splits(tmp_path):
    root = make_dataset(tmp_path, {"v_1": [GOOD], "v_2": [GOOD]})
    curate.import_(root, root, pattern="{video}_{seconds}")
    write(root / "ImageSets/Main/train.txt", "v_1")
    write(root / "ImageSets/Main/val.txt", "v_2")
    assert found(root) == [("split-video", "ImageSets/Main/val.txt", 1)]


def test_exif_rotation(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    write_picture(tmp_path / "a.jpg", (100, 80), exif=exif)
    write(tmp_path / "a.xml", voc_xml([GOOD], (80, 100)))
    assert found(tmp_path) == [("image-rotated", "a.jpg", None)]
    write(tmp_path / "a.xml", voc_xml([("read", 60, 10, 95, 40)], (100, 80)))
    assert found(tmp_path, fix=True) == [("image-rotated", "a.jpg", None), ("boxes-sideways", "a.xml", 3)]


@pytest.mark.parametrize(
    ("stated", "box", "is_fixed"),
    [
        ((50, 50), ("read", 10, 10, 90, 70), True),  # the box cannot have been drawn on 50 x 50
        ((80, 100), GOOD, True),
        ((101, 80), GOOD, True),
        ((1920, 1080), GOOD, True),  # too unlikely that it would fit by chance
        ((200, 160), GOOD, False),
        ((200, 160), ("read", 100, 80, 180, 140), False),
        ((50, 40), GOOD, False),
    ],
)
def test_a_wrong_size_is_fixed_only_where_the_boxes_show_how(tmp_path, stated, box, is_fixed):
    write_picture(tmp_path / "a.jpg")
    write(tmp_path / "a.xml", voc_xml([box], stated))
    assert found(tmp_path) == [("size-mismatch", "a.xml", 3)]
    curate.validate(tmp_path, fix=True)
    assert (tmp_path / "a.xml").read_text() == voc_xml([box], (100, 80) if is_fixed else stated)


def test_boxes_follow_a_resized_picture_on_request(tmp_path):
    write_picture(tmp_path / "a.jpg")
    write(tmp_path / "a.xml", voc_xml([("read", 100, 80, 180, 140)], (200, 160)))
    assert found(tmp_path, fix=True, wrong_size="scale") == []
    assert boxes_of(tmp_path) == [("read", 50, 40, 90, 70)]


def test_widths_written_as_edges_are_not_swapped(tmp_path):
    root = make_dataset(tmp_path, {"a": [("read", 40 + n, 50, 20, 20) for n in range(12)]})
    result = curate.validate(root, fix=True)
    assert result.fixed == []
    assert "widths and heights" in result.findings[0].help


edges = st.sampled_from([-5, 0, 1, 10, 10.5, 40, 80, 100, 130, "x"])
faulty_boxes = st.lists(st.tuples(st.sampled_from(["read", "READ", "x", ""]), *[edges] * 4), max_size=6)


@given(
    faulty_boxes,
    st.sampled_from([(100, 80), (0, 0), (80, 100), (200, 160), (30, 30)]),
    st.sampled_from([0, 1]),
    st.sampled_from([None, "keep", "scale"]),
)
def test_fixing_twice_equals_once_and_undo_restores_every_byte(boxes, size, origin, wrong_size):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        write_picture(root / "a.jpg")
        write(root / "a.xml", voc_xml(boxes + boxes[:1], size))
        write(root / "curate.toml", f'version = 1\nclasses = ["read"]\npixel_origin = {origin}')
        before = snapshot(root)
        first = curate.validate(root, fix=True, wrong_size=wrong_size)
        once = snapshot(root)
        assert curate.validate(root, fix=True, wrong_size=wrong_size).fixed == []
        assert snapshot(root) == once
        if first.fixed:
            curate.undo(root)
        assert snapshot(root) == before

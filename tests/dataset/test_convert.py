import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import curate
from curate.core.errors import CurateError
from curate.dataset import Dataset
from curate.dataset.videos import frame_origins
from tests.building import make_dataset, snapshot, voc_xml, write, write_picture

READ, SLEEP = ("read", 10, 10, 40, 40), ("sleep", 50, 20, 90, 70)


def content(root):
    table = Dataset(root).read_annotations()
    rows = [table.boxes_of(frame) for frame in range(len(table))]
    return {
        id: [(n, *e) for n, e in zip(b.names, b.xyxy.tolist(), strict=True)]
        for id, b in zip(table.ids, rows, strict=True)
    }


def test_import_copies_bytes_leaves_the_source_and_adds_nothing_twice(tmp_path, cli):
    source = make_dataset(tmp_path / "s", {"a": [READ, SLEEP], "b": [], "c": None}, images="", annotations="")
    before = snapshot(source, hidden=True)
    first = cli("import", source, "-o", tmp_path / "d", "--json")
    assert (first.code, first.json["frames"], first.json["boxes"]) == (0, 3, 2)
    made = snapshot(tmp_path / "d", hidden=True)
    assert made["Annotations/a.xml"] == before["a.xml"]
    assert made["JPEGImages/c.jpg"] == before["c.jpg"]
    assert "Annotations/c.xml" not in made
    assert cli("import", source, "-o", tmp_path / "d", "--json").json["frames"] == 0
    assert snapshot(tmp_path / "d", hidden=True) == made
    assert snapshot(source, hidden=True) == before
    curate.undo(tmp_path / "d")
    assert snapshot(tmp_path / "d") == {}


def test_a_name_clash_loses_nothing(tmp_path):
    one = make_dataset(tmp_path / "one", {"a": [READ]})
    two = make_dataset(tmp_path / "two", {"A": [SLEEP], "x/a": [SLEEP, READ]})
    curate.import_(one, tmp_path / "d")
    assert len(curate.import_(two, tmp_path / "d").renamed) == 2
    assert sorted(content(tmp_path / "d").values()) == [[READ], [SLEEP], [SLEEP, READ]]
    assert curate.import_(two, tmp_path / "d").frames == 0
    assert {f.rule for f in curate.validate(tmp_path / "d").findings} == {"class-unknown"}


def test_import_never_overwrites_reviewed_work(tmp_path):
    source = make_dataset(tmp_path / "s", {"a": [READ]})
    curate.import_(source, tmp_path / "d")
    write(tmp_path / "d/Annotations/a.xml", voc_xml([SLEEP]))
    assert [f.rule for f in curate.import_(source, tmp_path / "d").skipped] == ["annotation-differs"]
    assert content(tmp_path / "d") == {"a": [SLEEP]}


def test_a_broken_file_is_named_and_comes_in_once_mended(tmp_path, cli):
    source = make_dataset(tmp_path / "s", {"a": [READ], "b": [READ]})
    write(source / "Annotations/b.xml", voc_xml([("读书", *READ[1:])], filename="b.jpg").encode("gbk"))
    outcome = cli("import", source, "-o", tmp_path / "d")
    assert outcome.code == 1
    assert "b.xml" in outcome.err
    assert cli("import", source, "-o", tmp_path / "d", "--encoding", "gbk").code == 0
    assert content(tmp_path / "d") == {"a": [READ], "b": [("读书", *READ[1:])]}


def test_the_dataset_may_lie_inside_the_source(tmp_path):
    make_dataset(tmp_path, {"a": [READ]}, images="", annotations="")
    assert [curate.import_(tmp_path, tmp_path / "d").frames for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(
    ("name", "pattern", "interval", "origin"),
    [
        ("maths_07_000012", "{video}_{number}", 5, ("maths_07", 60)),
        ("012", "{number}.jpg", 0.5, ("s", 6)),
        ("room/frame12.5s", "{video}/frame{seconds}s", None, ("room", 12.5)),
        ("a-1500_jpg.rf.3f", "{video}-{ms}_jpg*", None, ("a", 1.5)),
    ],
)
def test_frames_get_their_video_and_time_from_their_names(tmp_path, name, pattern, interval, origin):
    source = make_dataset(tmp_path / "s", {name: [READ]})
    curate.import_(source, tmp_path / "d", pattern=pattern, interval_seconds=interval)
    assert list(frame_origins(tmp_path / "d").values()) == [origin]


@pytest.mark.parametrize(
    ("pattern", "words"), [("{video}", "cannot give a time"), ("{number}", "--interval"), ("x{ms}", "fits")]
)
def test_a_pattern_that_cannot_work_says_why(tmp_path, pattern, words):
    with pytest.raises(CurateError, match=words):
        curate.import_(make_dataset(tmp_path / "s", {"a1": []}), tmp_path / "d", pattern=pattern)
    assert not (tmp_path / "d").exists()


box = st.tuples(
    st.sampled_from(["read", "=1+1", "<b>", "../x", "no", "007", "读 书", "a: b"]),
    *[st.floats(0, 48), st.floats(0, 38), st.floats(50, 100), st.floats(40, 80)],
)


@settings(max_examples=15)
@given(st.lists(st.lists(box, max_size=4), min_size=1, max_size=3).filter(any), st.sampled_from([0, 1]))
@pytest.mark.parametrize("format", ["voc", "coco", "yolo"])
def test_a_round_trip_keeps_every_box_to_a_pixel(format, frames, origin):
    with tempfile.TemporaryDirectory() as folder:
        root = make_dataset(Path(folder, "d"), {f"f{n}": boxes for n, boxes in enumerate(frames)})
        for path in (root, Path(folder, "back")):
            write(path / "curate.toml", f"version = 1\npixel_origin = {origin}")
        exported = curate.export(root, Path(folder, "out"), format=format)
        curate.import_(Path(folder, "out"), Path(folder, "back"))
        before, after = (Dataset(path).read_annotations() for path in (root, Path(folder, "back")))
        assert after.ids == before.ids
        assert after.boxes.frame.tolist() == before.boxes.frame.tolist()
        assert after.boxes.names.tolist() == before.boxes.names.tolist()
        assert np.abs(after.boxes.xyxy - before.boxes.xyxy).max() <= 1
        assert Dataset(Path(folder, "back")).settings.classes == exported.classes


@pytest.fixture
def divided(tmp_path):
    root = make_dataset(tmp_path / "d", {"a": [READ, SLEEP], "b": [SLEEP], "c": [], "unlabelled": None})
    write(root / "curate.toml", 'version = 1\nclasses = ["sleep", "phone", "read"]')
    write(root / "ImageSets/Main/val.txt", "b\n")
    return root


def test_pycocotools_reads_the_coco_export(divided, tmp_path):
    from pycocotools.coco import COCO

    assert curate.export(divided, tmp_path / "out", format="coco").splits == {"train": 2, "val": 1}
    coco = COCO(tmp_path / "out/annotations/instances_train.json")
    assert [category["name"] for category in coco.loadCats([1, 2, 3])] == ["sleep", "phone", "read"]
    assert [(a["category_id"], a["bbox"], a["area"]) for a in coco.loadAnns(coco.getAnnIds([1]))] == [
        (3, [10, 10, 30, 30], 900),
        (1, [50, 20, 40, 50], 2000),
    ]


@pytest.mark.parametrize("format", ["voc", "coco", "yolo"])
def test_supervision_reads_each_export(divided, tmp_path, format):
    from supervision import DetectionDataset

    out = tmp_path / "out"
    curate.export(divided, out, format=format)
    read, paths = {
        "voc": (DetectionDataset.from_pascal_voc, ["JPEGImages", "Annotations"]),
        "coco": (DetectionDataset.from_coco, ["images/train", "annotations/instances_train.json"]),
        "yolo": (DetectionDataset.from_yolo, ["images/train", "labels/train", "data.yaml"]),
    }[format]
    theirs = read(*(str(out / path) for path in paths))
    boxes = next(boxes for path, boxes in theirs.annotations.items() if path.endswith("a.jpg"))
    assert [theirs.classes[number] for number in boxes.class_id] == ["read", "sleep"]
    assert np.allclose(boxes.xyxy, [READ[1:], SLEEP[1:]], atol=1)


def test_a_second_export_removes_what_no_longer_belongs(divided, tmp_path):
    out = tmp_path / "out"
    curate.export(divided, out, format="yolo")
    assert yaml.safe_load((out / "data.yaml").read_text())["val"] == "images/val"
    write(out / "runs/mine.txt", "kept")
    write(divided / "ImageSets/Main/val.txt", "a\n")
    curate.export(divided, out, format="yolo")
    assert sorted(name for name in snapshot(out) if name.startswith(("images", "runs"))) == [
        "images/train/b.jpg",
        "images/train/c.jpg",
        "images/val/a.jpg",
        "runs/mine.txt",
    ]


def test_export_never_writes_among_other_files(divided, tmp_path):
    write(tmp_path / "mine/data.yaml", "mine")
    for output in (tmp_path / "mine", divided, divided / "JPEGImages/out"):
        with pytest.raises(CurateError, match="export to a"):
            curate.export(divided, output, format="yolo")


def test_export_mends_what_is_certain_and_leaves_out_the_rest(tmp_path):
    root = make_dataset(
        tmp_path / "d", {"a": [("read", 5, 5, 5, 9), ("read", 50.4, 50, 130, 70)], "b": [], "c": []}
    )
    write(root / "Annotations/b.xml", voc_xml([READ], (200, 160)))
    exif = Image.Exif()
    exif[0x0112] = 6
    write_picture(root / "JPEGImages/c.jpg", (80, 100), exif=exif)
    result = curate.export(root, tmp_path / "out", format="voc")
    assert (result.left_out, [f.rule for f in result.skipped]) == ({"without area": 1}, ["size-mismatch"])
    assert content(tmp_path / "out") == {"a": [("read", 50, 50, 100, 70)], "c": []}
    assert Image.open(tmp_path / "out/JPEGImages/c.jpg").size == (100, 80)
    assert curate.validate(tmp_path / "out").findings == []


def coco_file(name="a.jpg", bbox=(10, 10, 30, 30), **more):
    return json.dumps(
        {
            "images": [{"id": 0, "file_name": name, "width": 100, "height": 80}],
            "categories": [
                {"id": 0, "name": "pupils", "supercategory": "none"},
                {"id": 7, "name": "read", "supercategory": "pupils"},
            ],
            "annotations": [{"image_id": 0, "category_id": 7, "bbox": bbox, **more}],
        }
    )


def test_roboflows_coco_layout(tmp_path):
    for side, bbox in (("train", [10, 10, 30, 30]), ("valid", ["50", "20", "40.0", "50"])):
        write_picture(tmp_path / "s" / side / "a.jpg")
        write(tmp_path / "s" / side / "_annotations.coco.json", "\ufeff" + coco_file(bbox=bbox, iscrowd=1))
    curate.import_(tmp_path / "s", tmp_path / "d")
    dataset, boxes = Dataset(tmp_path / "d"), content(tmp_path / "d")
    assert dataset.settings.classes == ["read"]
    assert boxes[dataset.splits["train"][0]] == [READ]
    assert boxes[dataset.splits["val"][0]] == [("read", *SLEEP[1:])]
    assert (
        dataset.image_path(dataset.splits["val"][0]).read_bytes() == (tmp_path / "s/valid/a.jpg").read_bytes()
    )
    assert dataset.read_annotations().boxes.difficult.all()


def test_a_coco_file_reaches_nothing_outside_its_folder(tmp_path):
    write_picture(tmp_path / "private.jpg")
    write(tmp_path / "s/labels.json", coco_file("../private.jpg"))
    curate.import_(tmp_path / "s/labels.json", tmp_path / "d")
    assert sorted(snapshot(tmp_path / "d")) == ["Annotations/private.xml", "curate.toml"]
    assert curate.anchors(tmp_path / "d", k=1).boxes == 1


@pytest.fixture
def yolo(tmp_path):
    write_picture(tmp_path / "s/images/a.jpg")
    write(tmp_path / "s/data.yaml", "names:\n  0: read\n  1: no\n")
    return tmp_path / "s"


@pytest.mark.parametrize(
    "line",
    ["1 .25 .3125 .3 .375", "\ufeff1.0\t0.25  0.3125 0.3 0.375 0.9\r\n\r\n", "1 .1 .125 .4 .125 .4 .5 .1 .5"],
)
def test_yolo_lines_as_tools_write_them(yolo, tmp_path, line):
    write(yolo / "labels/a.txt", line)
    curate.import_(yolo / "data.yaml", tmp_path / "d")
    assert content(tmp_path / "d") == {"a": [("no", *READ[1:])]}


@pytest.mark.parametrize(
    ("line", "words"),
    [("2 .5 .5 .1 .1", "no class 2"), ("0 0,5 0,5 0,1 0,1", "no YOLO box"), ("0 25 25 30 30", "over 1")],
)
def test_a_bad_yolo_line_is_named_and_labels_nothing(yolo, tmp_path, line, words):
    write(yolo / "labels/a.txt", f"0 .5 .5 .1 .1\n{line}")
    (finding,) = curate.import_(yolo, tmp_path / "d").skipped
    assert (Path(finding.file).name, finding.line) == ("a.txt", 2)
    assert words in finding.message
    assert content(tmp_path / "d") == {}


def test_labelimgs_yolo_folder(tmp_path):
    write_picture(tmp_path / "s/a.jpg")
    write(tmp_path / "s/a.txt", "1 .25 .3125 .3 .375")
    with pytest.raises(CurateError, match="--classes"):
        curate.import_(tmp_path / "s", tmp_path / "d")
    write(tmp_path / "s/classes.txt", "sleep\nread\n")
    curate.import_(tmp_path / "s", tmp_path / "d")
    assert content(tmp_path / "d") == {"a": [READ]}
    shutil.rmtree(tmp_path / "d")
    curate.import_(tmp_path / "s", tmp_path / "d", classes="states")
    assert content(tmp_path / "d") == {"a": [READ]}


@settings(max_examples=40)
@given(
    st.integers(0, 250),
    st.integers(0, 6),
    st.sampled_from(["", "null", "-1", "1e999", '"', "[]", "{}", "\0", "/"]),
)
def test_damaged_coco_and_yolo_are_read_or_refused(start, length, filler):
    def damage(text):
        return text[: start % len(text)] + filler + text[start % len(text) + length :]

    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        write_picture(root / "s/a.jpg")
        write(root / "s/a.txt", damage("0 .25 .3125 .3 .375\n"))
        sources = [
            write(root / "s/c.json", damage(coco_file())),
            write(root / "s/d.yaml", damage("nc: 2\nnames: [a, b]\nval: x")),
        ]
        for source in sources:
            try:
                curate.import_(source, root / source.stem)
            except CurateError as error:
                assert source.name in str(error)
            else:
                assert not [
                    f for f in curate.validate(root / source.stem).findings if f.rule.startswith("xml")
                ]

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import curate
from curate.dataset import Dataset
from tests.building import make_dataset, snapshot, voc_xml, write, write_picture

BOXES = [("读书", 10, 20, 30, 45), ("a&b", 1, 2, 100, 80)]
CLEAN = voc_xml(BOXES)


def declared(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n{CLEAN}'


SAVED = {
    "plain": CLEAN.encode(),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "windows line ends": CLEAN.replace("\n", "\r\n").encode(),
    "one line": CLEAN.replace("\n", "").replace("\t", "").encode(),
    "declared gbk": declared("GBK").encode("gbk"),
    "declared gb2312": declared("gb2312").encode("gb2312"),
    "notepad unicode": declared("utf-8").encode("utf-16"),
    "notepad utf-8 over gbk": declared("GBK").encode("utf-8-sig"),
    "blank lines first": ("\n\n" + declared("utf-8")).encode(),
    "floats": CLEAN.replace(">10<", ">10.0<").replace(">45<", ">4.5e1<").encode(),
    "padded": CLEAN.replace(">10<", ">\n 10 \n<").replace("读书", " 读书\n").encode(),
    "cdata and comments": CLEAN.replace("a&amp;b", "<![CDATA[a&b]]>")
    .replace(">10<", "><!-- x -->10<")
    .encode(),
    "references": CLEAN.replace("读书", "&#35835;&#x4e66;").encode(),
    "edges in another order": CLEAN.replace("<xmin>10</xmin>", "")
    .replace("45</ymax>", "45</ymax><xmin>10</xmin>")
    .encode(),
    "no optional tags": CLEAN.replace("<difficult>0</difficult>", "", 1)
    .replace("<pose>Unspecified</pose>", "")
    .encode(),
    "parts and attributes": CLEAN.replace(
        "<name>读书",
        "<part><name>hand</name><bndbox><xmin>3</xmin></bndbox></part>"
        "<attributes><attribute><name>rotation</name></attribute></attributes><name>读书",
    ).encode(),
    "doctype": ('<!DOCTYPE annotation SYSTEM "missing.dtd">' + CLEAN).encode(),
    "zero size": voc_xml(BOXES, (0, 0)).encode(),
    "no size": CLEAN.replace("size>", "other>").encode(),
}


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, data):
    write_picture(tmp_path / "a.jpg")
    write(tmp_path / "a.xml", data)
    table = Dataset(tmp_path).read_annotations()
    assert table.boxes.names.tolist() == ["读书", "a&b"]
    assert table.boxes.xyxy.tolist() == [[10, 20, 30, 45], [1, 2, 100, 80]]
    assert table.sizes_wh.tolist() == [[100, 80]]


def test_a_missing_edge_does_not_shift_the_other_boxes(tmp_path):
    write(
        tmp_path / "a.xml", CLEAN.replace("<xmin>10</xmin>", "").replace("<xmin>1<", "<xmin>1</xmin><xmin>7<")
    )
    xyxy = Dataset(tmp_path).read_annotations().boxes.xyxy
    assert np.isnan(xyxy[0, 0])
    assert xyxy[1].tolist() == [1, 2, 100, 80]


def test_undeclared_gbk_names_the_option_and_reads_with_it(tmp_path, cli):
    write(tmp_path / "a.xml", CLEAN.encode("gbk"))
    write(tmp_path / "b.xml", CLEAN)
    refused = cli("stats", tmp_path)
    assert refused.code == 1
    assert "a.xml:9" in refused.err
    assert "--encoding" in refused.err
    assert cli("stats", tmp_path, "--encoding", "gbk", "--json").json["classes"]["读书"]["boxes"] == 2
    assert 'no encoding "gkb"' in cli("stats", tmp_path, "--encoding", "gkb").err


def test_the_devkit_origin_widens_boxes_by_one(tmp_path):
    write(tmp_path / "a.xml", CLEAN)
    write(tmp_path / "curate.toml", "version = 1\npixel_origin = 1")
    assert Dataset(tmp_path).read_annotations().boxes.xyxy[1].tolist() == [0, 1, 100, 80]


def test_entities_are_never_expanded_or_fetched(tmp_path):
    secret = write(tmp_path / "secret.txt", "secret")
    write(
        tmp_path / "d/a.xml",
        f'<!DOCTYPE a [<!ENTITY e SYSTEM "{secret.as_uri()}">]>' + CLEAN.replace("读书", "&e;"),
    )
    result = curate.stats(tmp_path / "d")
    assert result.boxes == 0
    assert "entities" in result.skipped[0].message


LAYOUTS = {
    "side by side": ("", ""),
    "voc": ("JPEGImages", "Annotations"),
    "xml saved beside the pictures": ("JPEGImages", "JPEGImages"),
    "kaggle": ("images", "annotations"),
    "devkit": ("VOCdevkit/VOC2007/JPEGImages", "VOCdevkit/VOC2007/Annotations"),
    "cvat subfolders": ("JPEGImages/room 1", "Annotations/room 1"),
    "own names": ("图片", "标注"),
}


@pytest.mark.parametrize(("images", "annotations"), LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_pairs_its_files_and_takes_new_annotations(tmp_path, images, annotations):
    make_dataset(tmp_path, {"a": BOXES, "b c": BOXES, "new": None}, images=images, annotations=annotations)
    for stray in (
        ".DS_Store",
        "._a.xml",
        "._a.jpg",
        "Thumbs.db",
        "__MACOSX/a.xml",
        ".ipynb_checkpoints/a.xml",
    ):
        write(tmp_path / annotations / stray, b"\0\5")
    write_picture(
        tmp_path / images / "../SegmentationClass/a.png" if images else tmp_path / "SegmentationClass/a.png"
    )
    before = snapshot(tmp_path, hidden=True)
    result = curate.validate(tmp_path)
    assert (result.frames, result.boxes, result.findings) == (3, 4, [])
    dataset = Dataset(tmp_path)
    assert dataset.annotation_path(list(dataset.frames)[-1]) == tmp_path / annotations / "new.xml"
    curate.stats(tmp_path), curate.anchors(tmp_path), curate.status(tmp_path)
    assert snapshot(tmp_path, hidden=True) == before


def test_a_renamed_xml_finds_its_picture_by_filename(tmp_path):
    write_picture(tmp_path / "IMG_1.JPG")
    write_picture(tmp_path / "IMG_2.jpg")
    write(tmp_path / "first.xml", voc_xml(BOXES, filename="C:\\old\\IMG_1.JPG"))
    write(tmp_path / "IMG_2.jpg.xml", CLEAN)
    assert [f.annotation for f in Dataset(tmp_path).frames.values()] == ["first.xml", "IMG_2.jpg.xml"]


def test_two_pictures_with_one_stem_are_two_frames(tmp_path):
    make_dataset(tmp_path, {"a": BOXES})
    write_picture(tmp_path / "JPEGImages/a.png")
    assert list(Dataset(tmp_path).frames) == ["a", "a.png"]


def test_splits_as_each_tool_writes_them(tmp_path):
    roboflow = make_dataset(tmp_path / "r", {"train/a": BOXES, "valid/a": BOXES}, images="", annotations="")
    assert Dataset(roboflow).splits == {"train": ["train/a"], "val": ["valid/a"]}
    vott = make_dataset(tmp_path / "v", {"a 1": BOXES, "b": BOXES, "c": BOXES})
    write(vott / "ImageSets/Main/dog_train.txt", "a 1.jpg 1\r\nb.jpg -1\r\n")
    write(vott / "ImageSets/Main/dog_val.txt", "c.jpg 1")
    write(vott / "ImageSets/Main/mine.txt", "\ufeffa 1\n\n D:\\x\\JPEGImages\\c.jpg \n")
    assert Dataset(vott).splits == {"train": ["a 1", "b"], "val": ["c"], "mine": ["a 1", "c"]}


def test_many_files_keep_their_order_across_workers(tmp_path):
    for number in range(900):
        write(tmp_path / f"{number:03}.xml", voc_xml([("a", number, 1, 999, 9)] * (number % 3), (1000, 10)))
    table = Dataset(tmp_path).read_annotations()
    assert len(table.boxes) == 900
    assert [int(table.ids[frame]) for frame in table.boxes.frame] == table.boxes.xyxy[:, 0].tolist()


@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 9), st.binary(max_size=4)), max_size=4))
def test_damaged_xml_is_read_or_reported(tmp_path, cuts):
    data = CLEAN.encode()
    for start, length, filler in cuts:
        data = data[:start] + filler + data[start + length :]
    write(tmp_path / "a.xml", data)
    result = curate.stats(tmp_path)
    assert result.frames + len(result.skipped) == 1
    assert curate.validate(tmp_path).errors >= 1  # at least the missing picture

import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import curate
from curate.core.boxes import Boxes
from curate.core.errors import ChangedOnDiskError, CurateError
from curate.dataset import Dataset
from curate.formats.voc import Dialect
from curate.formats.voc_document import VocDocument
from tests.building import make_dataset, snapshot, voc_xml, write

names = st.text(st.characters(exclude_categories=["C", "Z"]), min_size=1, max_size=6)
clutter = st.sampled_from(
    [
        "",
        "\r\n  ",
        "<!-- <object> -->",
        "<folder></folder>",
        "<x a='>' b=\"/\"/>",
        "<?pi <name> ?>",
        "<n>&#233;é</n>",
        "<part><name>p</name><bndbox><xmin>9</xmin></bndbox></part>",
        "<d><![CDATA[</object>]]></d>",
    ]
)
heads = st.sampled_from(
    [
        ("", "utf-8"),
        ("\ufeff", "utf-8"),
        ("<?xml version='1.0' encoding='GBK' ?>\r\n", "gbk"),
        ("\ufeff", "utf-16-le"),
    ]
)


@given(heads, st.lists(clutter, min_size=5, max_size=5), st.integers(0, 2), st.integers(31, 99))
def test_an_edit_changes_nothing_else_in_its_file(head, fill, index, xmax):
    def text(names=("a", "b", "c"), xmaxes=("30.25",) * 3):
        boxes = "".join(
            f"<object id='1'>{fill[0]}<name>{name}</name>{fill[1]}<bndbox><ymax>040</ymax><xmin>1.5</xmin>"
            f"{fill[2]}<ymin> 2 </ymin><xmax>{edge}</xmax></bndbox></object>"
            for name, edge in zip(names, xmaxes, strict=False)
        )
        size = "<size><width>100</width><height>80</height></size>"
        return f"{head[0]}<annotation v='1'>{fill[3]}{size}{boxes}{fill[4]}</annotation>\n".encode(head[1])

    def swap(values, new):
        return [new if i == index else value for i, value in enumerate(values)]

    document = VocDocument(Path("a.xml"), text(), Dialect())
    document.set_box(index, [1.51, 2.2, 30.1, 40])
    assert document.to_bytes() == text()
    document.set_box(index, [1.51, 2.2, xmax + 0.2, 40])
    document.set_name(index, "读<&")
    assert document.to_bytes() == text(swap("abc", "读&lt;&amp;"), swap(["30.25"] * 3, xmax))
    document.remove(index)
    assert document.to_bytes() == text("abc".replace("abc"[index], ""))


@given(names, st.lists(st.floats(-50, 150), min_size=4, max_size=4), st.sampled_from([0, 1]))
def test_new_boxes_are_whole_pixels_inside_the_picture(name, edges, origin):
    data = f"<?xml version='1.0' encoding='ascii'?>{voc_xml([])}".encode()
    document = VocDocument(Path("a.xml"), data, Dialect(pixel_origin=origin))
    document.add(Boxes.of(edges, name))
    written = VocDocument(Path("a.xml"), document.to_bytes(), Dialect(pixel_origin=origin))
    xmin, ymin, xmax, ymax = (
        int(written.text(0, f"bndbox/{edge}")) for edge in ("xmin", "ymin", "xmax", "ymax")
    )
    assert 1 <= xmin < xmax + origin <= 100 + origin
    assert 1 <= ymin < ymax + origin <= 80 + origin
    assert written.boxes.names.tolist() == [name]
    assert written.text(0, "pose") == "Unspecified"


def test_an_added_box_takes_the_files_line_ends_and_indent():
    document = VocDocument(Path("a.xml"), b"<annotation>\r\n  <a/>\r\n</annotation>", Dialect())
    document.add(Boxes.of([5, 5, 9, 9], "x"))
    data = document.to_bytes()
    assert b"<a/>\r\n  <object>\r\n    <name>x</name>" in data
    assert data.count(b"\n") == data.count(b"\r\n")


@pytest.fixture
def root(tmp_path):
    return make_dataset(
        tmp_path / "d", {id: [("read", 1, 1, 20, 20), ("sleep", 30, 30, 50, 50)] for id in "abc"}
    )


def test_no_edit_means_no_write(root):
    before, dataset = snapshot(root, hidden=True), Dataset(root)
    with dataset.change("test") as change:
        change.save(dataset.open_annotation("a"))
    assert snapshot(root, hidden=True) == before


def test_a_file_changed_meanwhile_stops_the_whole_change(root):
    dataset = Dataset(root)
    documents = [dataset.open_annotation(id) for id in "ab"]
    write(root / "Annotations/b.xml", "<annotation/>")
    before = snapshot(root)
    with pytest.raises(ChangedOnDiskError, match=r"b\.xml"), dataset.change("test") as change:
        for document in documents:
            document.remove(0)
            change.save(document)
    assert snapshot(root) == before


def test_undo_goes_back_change_by_change(root):
    states = [snapshot(root)]
    for step in (
        lambda: curate.classes(root, rename={"read": "write"}),
        lambda: curate.split(root),
        lambda: curate.classes(root, drop=["sleep"]),
    ):
        step()
        states.append(snapshot(root))
    for state in reversed(states[:-1]):
        curate.undo(root)
        assert snapshot(root) == state
    with pytest.raises(CurateError, match="no change to undo"):
        curate.undo(root)


def test_undo_spares_a_later_edit_unless_forced(root, cli):
    before = snapshot(root)
    curate.classes(root, drop=["sleep"])
    write(root / "Annotations/b.xml", "<annotation>mine</annotation>")
    edited = snapshot(root)
    assert cli("undo", root).code == 2
    assert snapshot(root) == edited
    assert cli("undo", root, "--force").code == 0
    assert snapshot(root) == before
    assert b"<annotation>mine</annotation>" in snapshot(root, hidden=True).values()


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("undoing", [False, True])
def test_a_kill_at_any_point_of_a_write_loses_nothing(root, tmp_path, undoing):
    old = snapshot(root)
    done = shutil.copytree(root, tmp_path / "done")
    curate.classes(done, rename={"read": "write"})
    new = snapshot(done)
    for point in range(1, 500):
        copy = shutil.copytree(done if undoing else root, tmp_path / str(point))
        if (child := os.fork()) == 0:
            calls = iter(range(point - 1))

            def die_in_time(frame, event, function, calls=calls):
                touches_disk = event == "c_return" and function.__name__ in (
                    "open",
                    "write",
                    "replace",
                    "unlink",
                )
                if touches_disk and next(calls, None) is None:
                    os._exit(9)

            sys.setprofile(die_in_time)
            curate.undo(copy) if undoing else curate.classes(copy, rename={"read": "write"})
            os._exit(0)
        finished = os.waitpid(child, 0)[1] == 0

        def visible(copy=copy):
            return {
                name: data for name, data in snapshot(copy).items() if not Path(name).name.startswith(".")
            }

        assert old.keys() <= visible().keys()
        assert all(data in (old.get(name), new[name]) for name, data in visible().items())
        assert curate.stats(copy).boxes == 6
        if visible() != old:
            curate.undo(copy)
        assert visible() == old
        if finished:
            break
    assert 15 < point < 499

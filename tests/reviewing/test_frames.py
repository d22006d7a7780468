"""The folder's side of a review, without the App."""

import pytest

from curate.core.errors import ChangedOnDiskError, CurateError, NewerVersionError
from curate.dataset import Dataset
from curate.reviewing import drafts, frames
from curate.reviewing.merge import Box, Edit
from curate.reviewing.proposals import open_proposals
from tests.building import make_dataset, snapshot, voc_xml, write
from tests.reviewing.driving import turn_into_prediction, xml_boxes

BOXES = [("read", 10, 10, 30, 40), ("phone", 50, 10, 70, 40)]
READ, PHONE = (Box(name, tuple(xyxy)) for name, *xyxy in BOXES)
RELABEL = Edit(READ, Box("sleep", READ.xyxy))


@pytest.fixture
def root(tmp_path):
    make_dataset(tmp_path, {"done": BOXES, "room/new": BOXES})
    turn_into_prediction(tmp_path, "room/new")
    return tmp_path


def state(root, frame_id):
    return frames.read_frame(Dataset(root), frame_id)


def edit(root, frame_id, *edits):
    revision, _ = frames.edited(state(root, frame_id), edits)
    frames.save(Dataset(root), [revision])
    return revision


def test_an_edit_keeps_the_encoding_unknown_tags_and_odd_numbers(root):
    text = voc_xml([("读书", "10.50", 10, 30, 40), ("a", "x", 1, 2, 3), *BOXES]).replace("\n", "\r\n")
    text = '<?xml version="1.0" encoding="GBK"?><!-- 注 -->' + text.replace("<pose>", "<id>7</id><pose>")
    path = write(root / "Annotations/done.xml", text.encode("gbk"))
    edit(root, "done", Edit(Box("读书", (10.5, 10, 30, 40)), Box("睡&觉", (10.5001, 10, 33.3, 40))))
    expected = text.replace("读书", "睡&amp;觉").replace("<xmax>30<", "<xmax>33<", 1)
    assert path.read_bytes() == expected.encode("gbk")


def test_an_alias_stays_as_written_when_its_box_moves(root):
    write(root / "curate.toml", 'classes = ["book"]\naliases = {read = "book"}\n')
    edit(root, "done", Edit(Box("book", READ.xyxy), Box("book", (12, 10, 30, 40))))
    assert xml_boxes(root / "Annotations/done.xml")[0] == ("read", 12, 10, 30, 40)


def test_a_draft_outlives_a_new_prediction_and_stays_out_of_the_annotations(root):
    before = snapshot(root)
    edit(root, "room/new", RELABEL)
    assert snapshot(root) == before
    write(root / "Predictions/room/new.xml", voc_xml([("other", 1, 1, 9, 9)]))
    assert [box.label for box in state(root, "room/new").boxes] == ["sleep", "phone"]
    assert drafts.touched_frames(root) == {"room/new"}


def test_an_accept_writes_no_scores_and_can_be_reversed(root):
    edit(root, "room/new", RELABEL, Edit(None, Box("new", (0.2, 50.4, 20.6, 80))))
    revision = frames.accepted(Dataset(root), state(root, "room/new"))
    frames.save(Dataset(root), [revision])
    path = root / "Annotations/room/new.xml"
    assert xml_boxes(path) == [("sleep", 10, 10, 30, 40), BOXES[1], ("new", 1, 50, 21, 80)]
    assert (path.read_text().count("<prelabelled>"), path.read_text().count("score")) == (2, 0)
    frames.save(Dataset(root), [revision.reversed()])
    assert not path.exists()
    assert state(root, "room/new").status == "edited"


def test_a_file_saved_after_it_was_read_is_not_overwritten(root):
    revision, _ = frames.edited(state(root, "done"), [RELABEL])
    theirs = write(root / "Annotations/done.xml", voc_xml(BOXES[:1])).read_bytes()
    with pytest.raises(ChangedOnDiskError):
        frames.save(Dataset(root), [revision])
    assert (root / "Annotations/done.xml").read_bytes() == theirs


def test_a_draft_overtaken_by_labelimg_is_proposed(root):
    edit(root, "room/new", RELABEL, Edit(PHONE, None))
    write(root / "Annotations/room/new.xml", voc_xml(BOXES))
    proposals = open_proposals(state(root, "room/new"), [])
    assert [(p.edit.before, p.edit.after and p.edit.after.label) for p in proposals] == [
        (READ, "sleep"),
        (PHONE, None),
    ]
    edit(root, "room/new", *(proposal.edit for proposal in proposals))
    assert xml_boxes(root / "Annotations/room/new.xml") == [("sleep", 10, 10, 30, 40)]
    assert open_proposals(state(root, "room/new"), []) == []


def test_broken_xml_is_never_written_over(root):
    write(root / "Annotations/done.xml", "<annotation><object>")
    assert state(root, "done").status == "unreadable"
    with pytest.raises(CurateError, match="malformed"):
        edit(root, "done", Edit(None, READ))


def test_a_newer_draft_is_refused(root):
    write(drafts.draft_path(root, "room/new"), '{"version": 2}')
    assert isinstance(state(root, "room/new").error, NewerVersionError)


def test_forgetting_frames_leaves_no_trace_of_them(root):
    edit(root, "room/new", RELABEL)
    write(root / drafts.DATABASE / "collection.wt", "room/new")
    drafts.write_draft(root, "done", drafts.Draft(), durable=False)
    drafts.forget_frames(root, ["room/new"])
    assert list(snapshot(root / drafts.FOLDER)) == ["drafts/done.json"]

"""One App and one tab for all of these. Each test has frames of its own."""

import shutil
from collections import Counter

import pytest

from curate.dataset import Dataset
from curate.dataset.suspects import Suspect, write_suspects
from tests.building import snapshot
from tests.reviewing.driving import (
    SAMPLE_DATA,
    Review,
    Tab,
    front_row,
    middle,
    turn_into_prediction,
    wait_for,
    xml_boxes,
)

IDS = sorted(path.stem for path in (SAMPLE_DATA / "labelled/Annotations").iterdir())
CROPS, EDITED, OUTSIDE, STALE, EXPLORED, SUSPECT, FAULTY, ROUND_TRIP, UNCLASSIFIED, *WAITING = IDS
CLASSES = ["normal", "read", "phone", "sleep", "abnormal"]


def original(frame_id):
    return xml_boxes(SAMPLE_DATA / f"labelled/Annotations/{frame_id}.xml")


def other_class(box):
    """The key and the name of a class that the box does not have."""
    position = (CLASSES.index(box[0]) + 1) % len(CLASSES)
    return str(position + 1), CLASSES[position]


def renamed(boxes, names):
    return [(names.get(index, box[0]), *box[1:]) for index, box in enumerate(boxes)]


def edit_outside(root, frame_id, index, name):
    """Save the file with one class changed, as labelImg would."""
    path = root / f"Annotations/{frame_id}.xml"
    head, *objects = path.read_text().split("<name>")
    objects[index] = name + objects[index][objects[index].index("</name>") :]
    path.write_text("<name>".join([head, *objects]))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = shutil.copytree(SAMPLE_DATA / "labelled", tmp_path_factory.mktemp("review") / "教室 one")
    Dataset(root).use_classes("states")
    for frame_id in (ROUND_TRIP, *WAITING):
        turn_into_prediction(root, frame_id)
    turn_into_prediction(root, UNCLASSIFIED, "person")
    for index in range(3):
        edit_outside(root, CROPS, index, "<b>&amp;举手</b>".replace("<", "&lt;"))
    faulty = root / f"Annotations/{FAULTY}.xml"
    faulty.write_text(faulty.read_text().replace("<xmax>", "<xmax>9", 1))
    (name, *xyxy), (loose_name, *loose) = original(SUSPECT)[:2]
    suspects = [
        Suspect(SUSPECT, "", "wrong-class", 0.9, xyxy, name, xyxy, other_class([name])[1]),
        Suspect(SUSPECT, "", "loose-box", 0.8, loose, loose_name, (5, 5, 50, 50), loose_name),
        Suspect(SUSPECT, "", "missing-box", 0.7, (600, 60, 680, 160), None, (600, 60, 680, 160), "read"),
    ]
    write_suspects(root, suspects)
    return root


@pytest.fixture(scope="module")
def requested(context):
    urls = []
    context.on("request", lambda request: urls.append(request.url))
    return urls


@pytest.fixture(scope="module")
def tab(context, root, requested):
    review = Review(root)
    try:
        yield Tab(context, review)
    finally:
        assert review.stop() == 0


@pytest.fixture
def saved(root):
    return lambda frame_id: xml_boxes(root / f"Annotations/{frame_id}.xml")


def test_looking_and_selecting_changes_no_byte(tab, root):
    before = snapshot(root)
    tab.open_frame(EDITED)
    boxes = original(EDITED)
    for index in front_row(boxes):
        tab.click_box(boxes[index])
    tab.save("Enter")
    tab.wait_for_note(f"{OUTSIDE}: accepted")
    assert snapshot(root) == before


def test_draw_move_relabel_delete_and_accept(tab, root, saved):
    boxes = original(ROUND_TRIP)
    pointed, moved, deleted = front_row(boxes)
    key, name = other_class(boxes[pointed])
    tab.open_frame(ROUND_TRIP)

    tab.point_at_box(boxes[pointed])
    tab.save(key)
    tab.click_box(boxes[deleted])
    tab.save("Delete")
    tab.click_box(boxes[moved])
    x, y = middle(boxes[moved])
    with tab.answer():
        tab.drag((x, y), (x + 20, y - 15))
    tab.press("w")
    tab.page.wait_for_selector('[data-cy="detection-mode"][data-cy-active="true"]')
    with tab.answer():
        tab.drag((500, 40), (580, 140))
    tab.save("3")
    assert not (root / f"Annotations/{ROUND_TRIP}.xml").exists()

    tab.save("Enter")
    expected = renamed(boxes, {pointed: name})
    label, left, top, right, bottom = boxes[moved]
    expected[moved] = pytest.approx((label, left + 20, top - 15, right + 20, bottom - 15), abs=2)
    expected.append(pytest.approx(("phone", 500, 40, 580, 140), abs=2))
    del expected[deleted]
    assert saved(ROUND_TRIP) == expected
    tab.wait_for_note(f"{UNCLASSIFIED}: pre-labelled")
    tab.page.get_by_text("% of pre-labels edited").wait_for()


def test_an_edit_changes_only_its_box_and_undo_restores_the_bytes(tab, root, saved):
    path, boxes = root / f"Annotations/{EDITED}.xml", original(EDITED)
    before = path.read_text()
    first, second, _ = front_row(boxes)
    tab.open_frame(EDITED)

    tab.click_box(boxes[first])
    tab.page.keyboard.down("Shift")
    tab.click_box(boxes[second])
    tab.page.keyboard.up("Shift")
    tab.save("5")
    assert saved(EDITED) == renamed(boxes, {first: "abnormal", second: "abnormal"})
    changed = [
        new for old, new in zip(before.split("\n"), path.read_text().split("\n"), strict=True) if old != new
    ]
    assert {line.strip() for line in changed} == {"<name>abnormal</name>"}

    tab.press("a")
    tab.save("Delete")
    assert saved(EDITED) == []
    tab.save("u")
    tab.save("Control+z")
    assert path.read_text() == before
    wait_for(lambda: tab.listed_classes() == sorted(box[0] for box in boxes))


def test_unclassified_boxes_hold_up_the_accept(tab, root, saved):
    tab.open_frame(UNCLASSIFIED)
    tab.save("Enter")
    tab.wait_for_note("need a class")
    assert not (root / f"Annotations/{UNCLASSIFIED}.xml").exists()

    tab.press("a")
    tab.save("2")
    tab.save("Enter")
    assert saved(UNCLASSIFIED) == [("read", *box[1:]) for box in original(UNCLASSIFIED)]


def test_keys_work_in_the_explore_mode(tab, saved):
    boxes = original(EXPLORED)
    tab.open_frame(EXPLORED)
    tab.page.click('[data-cy="explore"]')
    try:
        tab.page.wait_for_selector('[data-cy="modal"] [canvas-loaded="true"]')
        tab.press("a")
        tab.page.wait_for_timeout(300)
        tab.save("4")
        assert saved(EXPLORED) == [("sleep", *box[1:]) for box in boxes]
    finally:
        tab.page.click('[data-cy="annotate"]')


def test_relabel_crops_in_bulk_and_by_pointing(tab, saved):
    tab.show_view("<b>&举手</b>")
    wait_for(lambda: tab.tiles.count() == 3)
    tab.tick(0)
    tab.tick(1)
    tab.save("3")
    tab.tiles.nth(2).hover()
    tab.save("Delete")
    wait_for(
        lambda: [text.strip() for text in tab.tiles.all_inner_texts()] == ["phone", "phone", "(deleted)"]
    )
    expected = renamed(original(CROPS), {0: "phone", 1: "phone"})
    assert saved(CROPS) == expected[:2] + expected[3:]

    tab.save("u")
    tab.save("a")
    tab.page.wait_for_timeout(300)
    tab.save("1")
    assert saved(CROPS) == renamed(original(CROPS), dict.fromkeys(range(3), "normal"))


def test_low_confidence_shows_the_least_sure_first(tab):
    tab.show_view("Low confidence")
    tab.tiles.first.click()
    tab.page.get_by_text("Edit Detection").wait_for()
    tab.close_frame()
    firsts = {original(frame_id)[0][0] for frame_id in IDS[-5:]} | {"person"}
    assert tab.tiles.first.inner_text().strip() in firsts


def test_accept_many_at_once(tab, root, saved):
    tab.show_view("To review")
    tab.save("a")
    tab.page.wait_for_timeout(300)
    tab.save("Enter")
    assert {id: saved(id) for id in WAITING} == {id: original(id) for id in WAITING}
    tab.save("u")
    assert not any((root / f"Annotations/{id}.xml").exists() for id in WAITING)


def test_suspects_are_applied_or_dismissed_by_key(tab, saved):
    boxes = original(SUSPECT)
    tab.show_view("Suspects")
    tab.tiles.first.click()
    for text, key in [("change", "y"), ("fit the box", "n"), ("add a box", "y")]:
        tab.wait_for_note(text)
        tab.save(key)
    assert saved(SUSPECT) == [*renamed(boxes, {0: other_class(boxes[0])[1]}), ("read", 600, 60, 680, 160)]


def test_findings_are_shown_on_their_frame(tab):
    tab.open_frame(FAULTY)
    tab.wait_for_note("box-outside-image")
    tab.show_view("Validation findings")
    assert tab.tiles.count() >= 1


def test_an_outside_edit_appears_and_survives_the_next_key(tab, root, saved):
    boxes = original(OUTSIDE)
    theirs, ours, _ = front_row(boxes)
    their_name, (key, our_name) = other_class(boxes[theirs])[1], other_class(boxes[ours])
    tab.open_frame(OUTSIDE)
    edit_outside(root, OUTSIDE, theirs, their_name)
    wait_for(lambda: tab.listed_classes() == sorted(box[0] for box in saved(OUTSIDE)))
    tab.point_at_box(boxes[ours])
    tab.save(key)
    tab.page.wait_for_timeout(3500)  # FiftyOne's own save would have come by now
    assert saved(OUTSIDE) == renamed(boxes, {theirs: their_name, ours: our_name})


def test_a_stale_second_tab_undoes_nothing(tab, context, root, saved):
    boxes = original(STALE)
    shared, only_first, only_stale = front_row(boxes)
    first_name, stale_name = [
        name for name in CLASSES if name not in {boxes[i][0] for i in front_row(boxes)}
    ][:2]
    stale = Tab(context, tab.review)
    stale.open_frame(STALE)
    stale.page.route("**/curate/desk", lambda route: route.abort())
    tab.page.bring_to_front()
    tab.open_frame(STALE)
    for index in (shared, only_first):
        tab.point_at_box(boxes[index])
        tab.save(str(CLASSES.index(first_name) + 1))

    stale.page.bring_to_front()
    for index in (shared, only_stale):
        stale.point_at_box(boxes[index])
        stale.press(str(CLASSES.index(stale_name) + 1))
    stale.wait_for_note("not saved yet")
    stale.page.unroute("**/curate/desk")
    stale.wait_for_note("both versions are kept")
    expected = renamed(boxes, {shared: first_name, only_first: first_name, only_stale: stale_name})
    expected.append((stale_name, *boxes[shared][1:]))
    wait_for(lambda: stale.listed_classes() == sorted(box[0] for box in expected))
    assert Counter(saved(STALE)) == Counter(expected)
    stale.page.close()
    tab.page.bring_to_front()
    tab.wait_for_note("both versions are kept")


def test_the_page_asks_no_other_host(tab, requested):
    tab.open_frame(EDITED)
    assert any("/media?" in url for url in requested)
    own = (f"{tab.review.origin}/", f"blob:{tab.review.origin}/", "data:")
    assert [url for url in requested if not url.startswith(own)] == []

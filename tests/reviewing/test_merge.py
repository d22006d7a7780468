from hypothesis import given
from hypothesis import strategies as st

from curate.reviewing.documents import to_box, to_detection
from curate.reviewing.merge import Box, Edit, merge

SIZE = (1000, 800)
READ = Box("read", (100, 100, 200, 200))
PHONE = Box("phone", (300, 100, 400, 200))


def as_class(box, label):
    return Box(label, box.xyxy)


@st.composite
def frames(draw):
    """Boxes that do not overlap, with edges as files have them."""
    edge = st.integers(2, 180).map(lambda half_pixels: half_pixels / 2)
    columns = draw(st.lists(st.integers(0, 4), unique=True, min_size=2))
    return [
        Box(draw(st.sampled_from("ab")), (200 * x + draw(edge), draw(edge), 200 * x + 100 + draw(edge), 300))
        for x in columns
    ]


@given(frames(), st.tuples(st.integers(1000, 4000), st.integers(300, 3000)))
def test_a_trip_through_the_apps_coordinates_is_no_edit(boxes, size):
    seen = [to_box(to_detection(box, None, size), size) for box in boxes]
    assert merge(boxes, [Edit(box, box) for box in seen], size) == (boxes, [])


@given(frames(), st.data())
def test_edits_to_different_boxes_merge_in_any_order_and_once(boxes, data):
    changes = st.sampled_from([lambda box: None, lambda box: as_class(box, "c")])
    first, second = (Edit(box, data.draw(changes)(box)) for box in boxes[:2])
    expected = [box for box in (first.after, second.after, *boxes[2:]) if box]
    for order in ([first, second, first, second], [second, first]):
        current = boxes
        for edit in order:
            merged, conflicts = merge(current, [edit], SIZE)
            current = [box for box in merged if box]
            assert conflicts == []
        assert current == expected


def test_both_changed_one_box():
    theirs, ours = as_class(READ, "sleep"), Box("read", (110, 100, 210, 200))
    boxes, [conflict] = merge([theirs, PHONE], [Edit(READ, ours)], SIZE)
    assert boxes == [theirs, PHONE, ours]
    assert conflict == 'The box "read" at 110, 100 was changed elsewhere too; both versions are kept.'


def test_a_change_outlives_a_delete_whoever_made_it():
    changed = as_class(READ, "sleep")
    for boxes, edit in [([changed], Edit(READ, None)), ([], Edit(READ, changed))]:
        merged, conflicts = merge(boxes, [edit], SIZE)
        assert (merged, len(conflicts)) == ([changed], 1)


def test_one_of_two_identical_boxes_is_deleted():
    assert merge([READ, READ], [Edit(READ, None)], SIZE).boxes == [None, READ]


def test_boxes_stay_in_the_picture():
    edits = [
        Edit(READ, Box("read", (-50, 100.2, 50, 200.2))),
        Edit(PHONE, Box("phone", (1200, 100, 1300, 200))),
        Edit(None, Box("new", (5, 5, 5.5, 50))),
    ]
    assert merge([READ, PHONE], edits, SIZE).boxes == [Box("read", (0, 100, 50, 200)), PHONE]


def test_a_relabel_leaves_faulty_edges_alone():
    outside = Box("read", (900, 100, 1234, 200))
    assert merge([outside], [Edit(outside, as_class(outside, "a"))], SIZE).boxes == [as_class(outside, "a")]

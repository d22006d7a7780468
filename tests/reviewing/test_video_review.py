"""Segments and clips in a real browser."""

import json

import pytest

import curate
from curate.dataset.clips import list_clips
from tests.lessons.rooms import filmed_room
from tests.reviewing.driving import Tab, wait_for


@pytest.fixture
def root(tmp_path):
    return filmed_room(tmp_path, seats=3)


def stored(path, key):
    return json.loads(path.read_text())[key] if path.exists() else None


def test_segments_become_labels_one_key_at_a_time(root, start, context):
    def vouched():
        found = stored(root / "Segments/room.json", "segments") or []
        return [(s["seat"], s["label"], s["start_seconds"], s["end_seconds"]) for s in found]

    curate.segments(root)
    review = start(root, "--task", "segments")
    tab = Tab(context, review)
    tab.tile(0).click()
    tab.wait_for_note("seat 1: read from 0:00.0 to 0:02.5, a guess")
    assert not vouched()
    tab.save("Enter")
    assert vouched() == [(1, "read", 0, 2.5)]

    tab.wait_for_note("seat 1: sleep from 0:02.5 to 0:06.0, a guess")
    tab.save("1")
    assert vouched()[1] == (1, "read", 2.5, 6)

    tab.wait_for_note("seat 2: read from 0:00.0")
    timeline = tab.page.locator("#curate-timeline")
    timeline.click(position={"x": timeline.bounding_box()["width"] / 4, "y": 10})
    tab.page.wait_for_function("document.querySelector('.playhead').style.left === '25%'")
    tab.press("o")
    tab.wait_for_note("to 0:01.5, not saved yet")
    tab.save("Enter")
    assert vouched()[2:] == [(2, "read", 0, 1.5)]
    tab.save("u")
    assert len(vouched()) == 2

    for path, status in ((root / "curate.toml", 403), (root.parent / "room.mp4", 403)):
        assert context.request.get(f"{review.origin}/media", params={"filepath": str(path)}).status == status
    assert review.stop() == 0 and "1 of 3 seats accepted" in review.output


def test_a_digit_labels_a_clip_and_opens_the_next(root, start, context):
    def levels():
        return {id: label["level"] for id, label in (stored(root / "Clips/room.json", "clips") or {}).items()}

    def open_clip():
        tab.wait_for_note(": no level.")
        return tab.page.locator("#curate-note").inner_text().partition(":")[0]

    curate.clips(root, seconds=3)
    review = start(root, "--task", "clips")
    tab = Tab(context, review)
    tab.tile(0).click()
    first = open_clip()
    tab.save("Enter")
    tab.wait_for_note("no guess to accept")
    tab.save("3")
    assert levels() == {first: "high"}
    second = wait_for(lambda: (id := open_clip()) != first and id)
    tab.save("1")
    assert levels() == {first: "high", second: "very_low"}
    assert levels().keys() < {clip.id for clip in list_clips(root)["room"]}
    tab.save("u")
    assert levels() == {first: "high"}
    assert review.stop() == 0 and "1 of 6 clips accepted" in review.output

"""Starting, stopping and being killed."""

import os
import shutil
import signal
import socket

import pytest

import curate
from curate.dataset import Dataset
from curate.dataset.review_order import write_review_order
from curate.dataset.videos import VideoFrame, VideoRecord, write_video
from curate.reviewing import database, drafts
from curate.reviewing.messages import Start
from curate.reviewing.selection import Selector
from tests.building import make_dataset, snapshot, voc_xml, write
from tests.reviewing.driving import Tab, front_row, turn_into_prediction, wait_for, xml_boxes


def open_and_close(root, **options):
    """What `curate.review` announces, and what it returns after a Ctrl-C."""
    announced = []

    def interrupt(opened):
        announced.append(opened)
        raise KeyboardInterrupt

    result = curate.review(root, browser=False, on_open=interrupt, **{"port": 0} | options)
    return announced[0], result


def test_kills_lose_no_saved_edit_and_the_next_start_recovers(start, context, classroom):
    first, second = list(Dataset(classroom).frames)[:2]
    boxes = {id: xml_boxes(classroom / f"Annotations/{id}.xml") for id in (first, second)}
    Dataset(classroom).use_classes("states")
    turn_into_prediction(classroom, second, "read")
    review = start(classroom)
    tab = Tab(context, review)
    for id in (first, second):
        tab.open_frame(id)
        tab.point_at_box(boxes[id][front_row(boxes[id])[0]])
        tab.save("Delete")
        del boxes[id][front_row(boxes[id])[0]]

    review.child("mongod").kill()
    assert review.wait() == 2
    assert "the database has stopped" in review.output
    tab.wait_for_note("Not connected")
    assert review.survivors() == []
    assert xml_boxes(classroom / f"Annotations/{first}.xml") == boxes[first]

    # With both of its parents killed, the database is left running.
    review = start(classroom)
    app = review.child("reviewing.app")
    app.suspend()
    review.process.kill()
    app.kill()
    review.process.wait()
    wait_for(lambda: len(review.survivors()) == 1)
    killed, review = review, start(classroom, "--port", tab.review.port)
    assert killed.survivors() == []

    # The old tab goes on once the new link has been opened in the same browser.
    context.request.get(review.url)
    tab.page.wait_for_event("load")
    tab.page.wait_for_selector("#curate-progress")
    tab.open_frame(second)
    tab.wait_for_note(f"{second}: edited")
    tab.save("Enter")
    assert xml_boxes(classroom / f"Annotations/{second}.xml") == [("read", *b[1:]) for b in boxes[second]]
    tab.page.close()
    assert review.stop() == 0
    assert "12 of 12 frames accepted" in review.output
    assert review.survivors() == []


@pytest.mark.parametrize("victim", ["command", "app"])
def test_one_killed_process_takes_the_others_along(start, classroom, victim):
    review = start(classroom, "--limit", 1)
    os.kill(review.process.pid if victim == "command" else review.child("reviewing.app").pid, signal.SIGKILL)
    assert review.wait() == (-signal.SIGKILL if victim == "command" else 2)
    wait_for(lambda: not review.survivors())


def test_reopening_loads_only_what_changed_and_a_busy_port_is_passed_over(classroom):
    before = snapshot(classroom)
    opened, result = open_and_close(classroom)
    assert (opened.loaded, result.frames, result.accepted) == (12, 12, 12)
    assert snapshot(classroom) == before

    write(min((classroom / "Annotations").iterdir()), voc_xml([]))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        opened, _ = open_and_close(classroom, port=port)
    assert opened.loaded == 1
    assert opened.port > port


def test_a_database_of_the_users_is_used_and_left_empty(classroom, tmp_path_factory):
    import pymongo

    folder = tmp_path_factory.mktemp("db")
    with database.own_database(folder / "data", folder) as theirs, pymongo.MongoClient(theirs.uri) as client:
        client.fiftyone.datasets.insert_one({"name": "mine"})
        assert open_and_close(classroom, database_uri=theirs.uri)[0].loaded == 12
        assert set(client.list_database_names()) <= {"admin", "config", "local", "fiftyone"}
        assert client.fiftyone.datasets.distinct("name") == ["mine"]
    assert not (classroom / drafts.DATABASE).exists()


def test_damaged_data_is_dropped_and_a_real_failure_is_quoted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("db")
    write(folder / "data/WiredTiger", "damaged")
    write(folder / "data/storage.bson", "damaged")
    with database.own_database(folder / "data", folder) as running:
        assert running.process.poll() is None
    failure = pytest.raises(curate.CurateError, match=r"did not start.*No such file or directory")
    with failure, database.own_database(folder / "data", folder / "missing"):
        pass


def test_the_fetched_database_runs_from_a_copy_elsewhere(tmp_path, monkeypatch):
    fetched = database.fetch_mongod().parents[1]
    if fetched.name != "mongodb":
        pytest.skip("FiftyOne brought its own mongod, so none was fetched")
    shutil.copytree(fetched, tmp_path / "a copy/mongodb", symlinks=True)
    monkeypatch.setenv("CURATE_HOME", str(tmp_path / "a copy"))
    monkeypatch.setenv("CURATE_CONDA_CHANNEL", (tmp_path / "no-channel").as_uri())
    assert database.fetch_mongod() == tmp_path / "a copy/mongodb/bin/mongod"

    shutil.rmtree(tmp_path / "a copy/mongodb")
    with pytest.raises(curate.CurateError, match=r"could not be downloaded(?s:.*)curate setup"):
        database.fetch_mongod()


def test_a_part_knows_the_classes_of_the_rest(tmp_path):
    root = make_dataset(tmp_path, {"done": [("read", 1, 1, 9, 9)], "new": None})
    assert Selector(root, Start(0, limit=1)).select().labels_elsewhere == {"read"}


def test_parts_and_their_order(tmp_path):
    root = make_dataset(tmp_path, {"a1": [], "a2": None, "a3": None, "b1": None, "b2": None})
    write_video(root, VideoRecord("a", [VideoFrame(f"a{n}", n) for n in (1, 2, 3)]))
    write(root / "ImageSets/Main/val.txt", "a2\nb1\n")
    write_review_order(root, ["b1", "a3", "a2"])
    drafts.write_draft(root, "b2", drafts.Draft(boxes=[]), durable=False)

    def part(**options):
        return Selector(root, Start(0, **options)).select().frame_ids

    assert part() == ["b2", "b1", "a3", "a2", "a1"]
    assert part(video="lessons/a.mp4") == ["a3", "a2", "a1"]
    assert part(split="val") == ["b1", "a2"]
    assert part(limit=2) == ["b2", "b1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--video", "nope"], 'there is no video "nope"'),
        (["--split", "nope"], 'there is no split "nope"'),
        (["--limit", "0"], "--limit is 0"),
        (["--port", "70000"], "there is no port 70000"),
        (["--database-uri", "mongodb://"], "check --database-uri"),
    ],
)
def test_bad_options_get_one_message(cli, classroom, options, message):
    outcome = cli("review", classroom, "--no-browser", *options)
    assert outcome.code == 2
    assert message in outcome.err


def test_learning_in_the_background_spares_edited_and_open_frames(start, context, classroom):
    ids = list(Dataset(classroom).frames)
    edited, opened, *others = ids[2:]
    box = max(xml_boxes(classroom / f"Annotations/{edited}.xml"), key=lambda box: box[4])
    for id in ids[2:]:
        turn_into_prediction(classroom, id)
    labels = snapshot(classroom / "Annotations")
    tab = Tab(context, start(classroom))
    tab.open_frame(edited)
    tab.point_at_box(box)
    tab.save("Delete")
    tab.open_frame(opened)
    tab.page.get_by_text("Learn and pre-label the rest").click()
    tab.page.locator("#curate-note", has_text="Frames pre-labelled anew: 8").wait_for(timeout=600_000)
    tab.page.close()
    models = {id: Dataset(classroom).read_prediction(id).model for id in ids[2:]}
    assert [id for id, model in models.items() if model != "test"] == others
    assert snapshot(classroom / "Annotations") == labels

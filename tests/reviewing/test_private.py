"""Who can reach a running review, and what it hands out. Every request here goes to the test's own App."""

import json
import os
import shutil
import stat
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

import psutil
import pytest

from curate.reviewing.documents import sample_id
from tests.building import snapshot, write, write_picture
from tests.reviewing.driving import SAMPLE_DATA, Review, Tab


@pytest.fixture(scope="module")
def users_fiftyone(tmp_path_factory):
    """A home folder with FiftyOne settings and a plugin of the user's own."""
    folder = tmp_path_factory.mktemp("user")
    settings = {"database_dir": str(folder / "db"), "plugins_dir": str(folder / "plugins")}
    write(folder / ".fiftyone/config.json", json.dumps(settings))
    write(folder / "plugins/mine/fiftyone.yml", "name: mine\n")
    return folder, snapshot(folder)


@pytest.fixture(scope="module")
def review(tmp_path_factory, users_fiftyone):
    from curate.core.home import home

    root = shutil.copytree(SAMPLE_DATA / "labelled", tmp_path_factory.mktemp("private") / "dataset")
    folder, _ = users_fiftyone
    theirs = {"HOME": str(folder), "FIFTYONE_CONFIG_PATH": str(folder / ".fiftyone/config.json")}
    write_picture(root / "JPEGImages/scan.tif")
    (root / "JPEGImages/secret.jpg").symlink_to(write(root.parent / "secret.txt", "private"))
    review = Review(root, env=os.environ | theirs | {"CURATE_HOME": str(home())})
    yield review
    review.stop()


def ask(review, path, body=None, *, method=None, cookie=True, **headers):
    connection = HTTPConnection("127.0.0.1", review.port)
    headers |= {"Cookie": review.cookie} if cookie else {}
    connection.request(method or ("POST" if body else "GET"), path, body and json.dumps(body), headers)
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def media(path):
    return "/media?" + urlencode({"filepath": str(path)})


def a_picture(review):
    return min((review.root / "JPEGImages").iterdir())


def test_only_the_link_opens_the_app(review):
    for path in ["/", "/datasets/review", "/?token=wrong", "/?token=%C3%A9", media(a_picture(review))]:
        assert ask(review, path, cookie=False).status == 403
    for path in ["/graphql", "/curate/desk", "/operators/execute"]:
        assert ask(review, path, {"tab": "a"}, cookie=False).status == 403

    opened = ask(review, review.url.removeprefix(review.origin), cookie=False)
    assert opened.getheader("Location") == "/datasets/review?view=to-review"
    assert opened.getheader("Set-Cookie").startswith(f"{review.cookie}; HttpOnly")


def test_a_browser_is_turned_away_until_it_has_opened_the_link(review, context):
    page = context.new_page()
    assert page.goto(review.origin).status == 403
    tab = Tab(context, review)
    tab.tiles.first.wait_for()
    assert "token" not in tab.page.url
    fetch = "url => fetch(url).then(response => response.status)"
    assert tab.page.evaluate(fetch, media(a_picture(review))) == 200
    assert (
        tab.page.evaluate(fetch, media(review.root / "Annotations" / f"{a_picture(review).stem}.xml")) == 403
    )
    tab.page.close()


def test_another_page_cannot_use_the_cookie(review):
    assert ask(review, "/curate/desk", {"tab": "a"}, Origin=review.origin).status == 200
    assert ask(review, "/curate/desk", {"tab": "a"}, Origin="http://127.0.0.1:1").status == 403
    assert ask(review, media(a_picture(review))).getheader("Cross-Origin-Resource-Policy") == "same-origin"


def test_media_is_the_datasets_pictures_and_nothing_else(review):
    picture = a_picture(review)
    assert ask(review, media(picture)).body == picture.read_bytes()
    beside = Path(shutil.copy(picture, review.root.parent / "other.jpg"))
    notes = write(review.root / "JPEGImages/notes.txt", "private")
    for path in [
        beside,
        notes,
        picture.parent / "../../other.jpg",
        review.root / ".curate/review/cache/link",
    ]:
        assert ask(review, media(path)).status == 403
    assert ask(review, f"{media(picture)}&filepath={beside}").status == 403
    assert ask(review, media(picture.with_name("secret.jpg"))).status == 404
    assert ask(review, media(picture.with_name("scan.tif.shown.jpg"))).body.startswith(b"\xff\xd8")


def test_fiftyones_own_ways_to_write_or_to_read_files_are_off(review):
    before, frame = snapshot(review.root), str(sample_id(a_picture(review).stem))
    for name in ["delete_selected_samples", "clear_sample_field", "list_files", "download_file"]:
        call = {"operator_uri": f"@voxel51/operators/{name}", "dataset_name": "review", "selected": [frame]}
        assert b"permission" in ask(review, "/operators/execute", call | {"params": {}}).body
    assert ask(review, f"/dataset/review/sample/{frame}", {"boxes": None}, method="PATCH").status == 405
    assert snapshot(review.root) == before


def test_the_only_port_is_the_apps_on_loopback(review):
    processes = [psutil.Process(review.process.pid), *review.children]
    sockets = [socket for process in processes for socket in process.net_connections("inet")]
    assert {socket.laddr for socket in sockets} == {("127.0.0.1", review.port)}


def test_the_database_and_the_link_are_their_users_alone(review):
    command = review.child("mongod").cmdline()
    socket = Path(command[command.index("--bind_ip") + 1])
    assert socket.is_socket()
    for folder in (socket.parent, review.root / ".curate/review/cache"):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_the_users_own_fiftyone_is_untouched(review, users_fiftyone):
    plugins = json.loads(ask(review, "/plugins").body)["plugins"]
    assert [plugin["name"] for plugin in plugins if not plugin["builtin"]] == ["curate"]
    tracking = ask(review, "/graphql", {"query": "{doNotTrack}"}, **{"Content-Type": "application/json"})
    assert json.loads(tracking.body)["data"] == {"doNotTrack": True}
    folder, before = users_fiftyone
    assert snapshot(folder) == before


def test_a_second_review_says_where_the_first_is(review, cli):
    outcome = cli("review", review.root, "--no-browser")
    assert outcome.code == 2
    assert f"running at {review.url}" in outcome.err

import hashlib
import json
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from safetensors.numpy import save

from curate import CurateError
from curate.models.weights import fetch

WEIGHTS = save({"weight": np.arange(1000.0)})
REPOSITORIES = {
    "school/tiny": {"config.json": b"{}", "model.safetensors": WEIGHTS, "pytorch_model.bin": b"pickle"},
    "school/pickled": {"config.json": b"{}", "pytorch_model.bin": b"pickle"},
}
COMMIT = "a" * 40


class Mirror(BaseHTTPRequestHandler):
    """The three routes of Hugging Face that a download uses."""

    def do_GET(self):
        self.server.requests.append(self.path)
        owner, name, *rest = self.path.partition("?")[0].removeprefix("/api/models").split("/")[1:]
        files = REPOSITORIES.get(f"{owner}/{name}")
        if files is None:
            body = b""
        elif rest[:1] == ["resolve"]:
            body = files[rest[-1]]
        elif rest[:1] == ["tree"]:
            listing = [
                {"type": "file", "path": path, "size": len(files[path]), "oid": COMMIT} for path in files
            ]
            body = json.dumps(listing).encode()
        else:
            body = json.dumps({"id": f"{owner}/{name}", "sha": COMMIT}).encode()
        self.send_response(200 if files else 404)
        self.send_header(*(("X-Repo-Commit", COMMIT) if files else ("X-Error-Code", "RepoNotFound")))
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def requests(tmp_path, monkeypatch):
    """What a mirror is asked, from an empty home folder."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("CURATE_HOME", str(tmp_path / "home"))
        yield server.requests
        server.shutdown()


def test_a_mirror_is_asked_once_and_the_folder_works_when_moved(requests, tmp_path, monkeypatch, capfd):
    reports = []
    folder = fetch("school/tiny", lambda *report: reports.append(report))
    assert sorted(path.name for path in folder.iterdir()) == ["config.json", "model.safetensors"]
    assert max(done for _, done, _ in reports) >= len(WEIGHTS)
    assert capfd.readouterr() == ("", "")
    requests.clear()
    monkeypatch.setenv("CURATE_HOME", str(shutil.move(tmp_path / "home", tmp_path / "usb stick")))
    assert (fetch("school/tiny") / "model.safetensors").read_bytes() == WEIGHTS
    assert requests == []


def test_weights_cut_short_are_fetched_again(requests):
    (fetch("school/tiny") / "model.safetensors").write_bytes(WEIGHTS[:500])
    assert (fetch("school/tiny") / "model.safetensors").read_bytes() == WEIGHTS


@pytest.mark.parametrize(
    ("name", "message"), [("school/pickled", "pickled weights"), ("school/typo", "no model")]
)
def test_unusable_models_are_named(requests, name, message):
    with pytest.raises(CurateError, match=message):
        fetch(name)
    assert not any(path.endswith(".bin") for path in requests)


def test_a_home_that_cannot_be_written_is_named(requests, tmp_path):
    (tmp_path / "home").write_text("a file")
    with pytest.raises(CurateError, match="set CURATE_HOME"):
        fetch("school/tiny")


def test_without_weights_and_network_the_error_says_what_to_do(cli, classroom, tmp_path, monkeypatch):
    shutil.rmtree(classroom / "Annotations")
    monkeypatch.setenv("CURATE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("curate.models.choice._loaded", {})
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        outcome = cli("prelabel", classroom)
    assert outcome.code == 2
    assert all(
        word in outcome.err for word in ("detr-resnet-50", "curate setup", "HF_ENDPOINT", "CURATE_HOME")
    )

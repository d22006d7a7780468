import shutil
import socket

import pytest

import curate
from curate.core.home import home
from curate.reviewing.database import fetch_mongod


@pytest.fixture
def offline(monkeypatch):
    """Hugging Face's address is a port of ours that refuses every connection."""
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield lambda: monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")


def test_a_copy_of_the_folder_serves_an_offline_machine(offline, process, classroom, tmp_path, monkeypatch):
    here = curate.setup()
    assert [part.used_by for part in here.parts] == ["prelabel", "train", "review"]
    copy = shutil.copytree(home(), tmp_path / "usb stick", symlinks=True)
    monkeypatch.setenv("CURATE_HOME", str(copy))
    offline()
    there = process("setup", "--json")
    assert (there.code, there.json["folder"], there.json["skipped"]) == (0, str(copy), [])
    assert not any(part["path"].startswith(here.folder) for part in there.json["parts"])
    min((classroom / "Annotations").iterdir()).unlink()
    assert process("prelabel", classroom, "--json").json["boxes"] > 15
    shutil.rmtree(copy)


def test_what_cannot_be_fetched_is_named_with_a_remedy(offline, cli, tmp_path, monkeypatch):
    mongod = fetch_mongod()
    monkeypatch.setattr("curate.workflows.setup.fetch_mongod", lambda: mongod)
    monkeypatch.setenv("CURATE_HOME", str(tmp_path))
    offline()
    outcome = cli("setup")
    assert outcome.code == 1
    assert "facebook/detr-resnet-50" in outcome.err and "HF_ENDPOINT" in outcome.err

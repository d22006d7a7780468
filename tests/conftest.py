import json
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from curate.cli.app import run

settings.register_profile(
    "quick",
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")
# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

SAMPLE_DATA = Path(__file__).parent.parent / "sample_data"


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run `curate ...` in this process. A traceback fails the test."""
    monkeypatch.setenv("COLUMNS", "120")

    def invoke(*words):
        capsys.readouterr()
        code = run([str(word) for word in words])
        return Outcome(code, *capsys.readouterr())

    return invoke


@pytest.fixture(scope="session")
def process():
    """Run `curate ...` as a process of its own."""

    def invoke(*words, **options):
        command = [sys.executable, "-m", "curate", *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return Outcome(done.returncode, done.stdout, done.stderr)

    return invoke


@pytest.fixture
def classroom(tmp_path):
    """A copy of the synthetic labelled frames."""
    return shutil.copytree(SAMPLE_DATA / "labelled", tmp_path / "classroom")

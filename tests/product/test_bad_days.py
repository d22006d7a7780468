"""Every command, on the days when something is wrong. Each works, or refuses clearly and loses nothing."""

import os
import resource
import shutil
import signal
import struct
import subprocess
import sys
import time
import zlib

import pytest

import curate
from curate.cli.app import COMMANDS
from curate.core.boxes import Boxes
from curate.dataset import Dataset
from curate.formats.predictions import Prediction
from tests.building import make_dataset, snapshot, voc_xml, write
from tests.conftest import SAMPLE_DATA

# DATASET stands for the dataset, and OUT for a path outside it.
READING = {
    "status": "DATASET",
    "validate": "DATASET",
    "stats": "DATASET",
    "anchors": "DATASET",
    "export": "DATASET --format coco -o OUT",
    "eval": "DATASET --predictions DATASET/Predictions",
    "report": "DATASET --class-size 3",
}
WRITING = {
    "sample": f"{SAMPLE_DATA}/videos/lesson-a.mp4 -o DATASET --count 2",
    "import": f"{SAMPLE_DATA}/labelled -o DATASET",
    "classes": "DATASET --rename read=write",
    "split": "DATASET",
    "withdraw": "DATASET v --yes",
    "undo": "DATASET",
    "prelabel": "DATASET",
    "train": "DATASET --steps 20",
    "audit": "DATASET",
    "review": "DATASET --no-browser --port 0",
    "segments": "DATASET",
    "clips": "DATASET",
}
ALL = READING | WRITING
BOXES = [("read", 10, 10, 40, 40), ("sleep", 50, 20, 90, 70)]


def words(name, root):
    return [name, *(w.replace("DATASET", str(root)).replace("OUT", f"{root}-out") for w in ALL[name].split())]


def test_no_command_is_left_out():
    assert {*ALL, "demo", "setup"} == {name for names in COMMANDS.values() for name in names}


@pytest.fixture
def root(tmp_path):
    root = make_dataset(tmp_path / "d", {f"v_{n}": BOXES for n in range(6)} | {"v_9": None})
    curate.import_(root, root, pattern="{video}_{seconds}")
    for id in Dataset(root).labelled_ids():
        guess = Boxes.of(BOXES[0][1:], "read", score=0.9)
        Dataset(root).write_prediction(id, Prediction("another", (100, 80), guess))
    return root


def assert_refused(outcome, *expected):
    assert outcome.code == 2, outcome.out + outcome.err
    assert outcome.err.count("error: ") == 1
    for text in ("help: ", *expected):
        assert text in outcome.err


@pytest.mark.parametrize("name", sorted(ALL.keys() - {"sample", "import"}))
def test_a_missing_path_and_an_empty_folder(tmp_path, cli, name):
    assert_refused(cli(*words(name, tmp_path / "missing")), "missing")
    assert_refused(cli(*words(name, tmp_path)), str(tmp_path))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["sample", "import"])
def test_a_source_that_is_missing_empty_or_no_video(tmp_path, cli, name):
    (tmp_path / "empty").mkdir()
    for source in (tmp_path / "missing", tmp_path / "empty", write(tmp_path / "notes.mp4", "no video")):
        assert_refused(cli(name, source, "-o", tmp_path / "d"), source.name)
    assert not (tmp_path / "d").exists() or not snapshot(tmp_path / "d")


@pytest.mark.parametrize(
    "name", ["validate", "stats", "anchors", "export", "classes", "split", "eval", "report"]
)
def test_broken_xml_is_named_once_and_the_rest_goes_on(root, cli, name):
    write(root / "Annotations/v_3.xml", voc_xml(BOXES)[:200])
    outcome = cli(*words(name, root))
    assert outcome.code == 1
    assert (outcome.out + outcome.err).count("Annotations/v_3.xml:") == 1


@pytest.mark.parametrize("name", sorted(ALL.keys() - {"undo"}))
def test_damaged_and_newer_settings(root, cli, name):
    for text, cause in (("classes = [", "not valid"), ("clases = []", "clases"), ("version = 2", "upgrade")):
        write(root / "curate.toml", text)
        before = snapshot(root, hidden=True)
        assert_refused(cli(*words(name, root)), "curate.toml", cause)
        assert snapshot(root, hidden=True) == before


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("Videos/v.json", "stats"),
        ("Videos/v.json", "sample"),
        ("Models/m1/card.json", "status"),
        ("Models/m1/card.json", "prelabel"),
    ],
)
def test_damaged_and_newer_records(root, cli, file, name):
    for text, cause in (('{"version": 1, "na', "damaged"), ('{"version": 2}', "upgrade")):
        write(root / file, text)
        assert_refused(cli(*words(name, root)), file, cause)
        assert (root / file).read_text() == text


def test_a_damaged_record_of_a_change(root, cli):
    write(root / ".curate/history/00000001.zip", "PK")
    assert_refused(cli("undo", root), "00000001.zip")


@pytest.mark.parametrize("name", [*READING, "undo", "split", "withdraw"])
def test_a_moved_dataset(root, cli, name):
    moved = shutil.move(root, root.with_name("教室 2"))
    assert cli(*words(name, moved)).code == 0
    assert not root.exists()


def run_limited(root, name, *, prefix=(), limits=None):
    def restrict():
        for kind, value in (limits or {}).items():
            resource.setrlimit(kind, (value, value))

    command = [*prefix, sys.executable, "-m", "curate", *words(name, root)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        command, capture_output=True, text=True, preexec_fn=restrict, env=environment, timeout=600
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


@pytest.mark.parametrize("name", ALL)
def test_a_read_only_folder(root, name):
    before = snapshot(root, hidden=True)
    subprocess.run(["chmod", "-R", "a-w", root], check=True)
    # Root may write anywhere, so the command gives up that right.
    prefix = ["setpriv", "--bounding-set=-dac_override", "--"] * (os.geteuid() == 0)
    done = run_limited(root, name, prefix=prefix)
    subprocess.run(["chmod", "-R", "u+w", root], check=True)
    assert done.returncode == (0 if name in READING else 2), done.stderr
    assert name in READING or "help: " in done.stderr
    assert snapshot(root, hidden=True) == before


@pytest.mark.parametrize(
    "name",
    ["sample", "import", "classes", "split", "undo", "export", "report", "prelabel", "train", "segments"],
)
def test_a_disk_that_takes_no_more(root, cli, name):
    if name in ("prelabel", "train"):
        curate.setup()  # so that it is the dataset's disk that is full
    curate.classes(root, rename={"sleep": "doze"})
    before = snapshot(root)
    done = run_limited(root, name, limits={resource.RLIMIT_FSIZE: 64})
    assert done.returncode in (1, 2)
    assert "help: " in done.stderr
    assert {name: data for name, data in snapshot(root).items() if data} == before
    assert cli(*words(name, root)).code == 0


def test_commands_at_once_never_undo_each_other(tmp_path):
    root = make_dataset(tmp_path, {str(n): BOXES for n in range(60)}, (100, 80))
    command = [sys.executable, "-m", "curate", "classes", root, "--rename"]
    renames = {"read": "a", "sleep": "b"}
    running = [
        subprocess.Popen([*command, f"{old}={new}"], stderr=subprocess.PIPE) for old, new in renames.items()
    ]
    errors = [process.communicate()[1] for process in running]
    succeeded = [process.returncode == 0 for process in running]
    assert any(succeeded)
    assert all(ok or b"help: " in error for ok, error in zip(succeeded, errors, strict=True))
    expected = {new if ok else old: 60 for (old, new), ok in zip(renames.items(), succeeded, strict=True)}
    assert curate.classes(root).classes == expected


@pytest.mark.parametrize(
    "name", ["sample", "import", "prelabel", "train", "audit", "report", "segments", "clips"]
)
def test_a_second_run_of_a_long_command_is_refused(root, process, name):
    with Dataset(root).lock(name):
        assert_refused(process(*words(name, root)), "another command")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_import_goes_on_where_it_was(tmp_path, stop):
    source = make_dataset(tmp_path / "s", {str(n): BOXES for n in range(600)}, (8, 8))
    command = [sys.executable, "-m", "curate", "import", source, "-o", tmp_path / "d"]
    running = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    while running.poll() is None and not (tmp_path / "d/JPEGImages").exists():
        time.sleep(0.001)
    running.send_signal(stop)
    assert "Traceback" not in running.communicate()[1]
    curate.import_(source, tmp_path / "d")
    made = {name: data for name, data in snapshot(tmp_path / "d").items() if "/." not in name}
    assert made.pop("curate.toml")
    assert made == snapshot(source)


def png_claiming(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT" + zlib.compress(bytes(99))) + chunk(b"IEND")


@pytest.mark.parametrize("name", ["validate", "export"])
def test_hostile_files_under_a_cap_on_memory_and_time(root, name):
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    write(
        root / "Annotations/v_0.xml",
        f'<!DOCTYPE a [<!ENTITY e0 "ha">{laughs}]><annotation>&e12;</annotation>',
    )
    write(root / "Annotations/v_1.xml", "<annotation>" + "<a>" * 500_000)
    write(root / "Annotations/v_2.xml", f"<annotation>{'<object/>' * 400_000}</annotation>")
    os.truncate(root / "Annotations/v_3.xml", 20 * 2**30)
    write(root / "JPEGImages/v_4.jpg", png_claiming(60_000, 60_000))
    os.mkfifo(root / "Annotations/pipe.xml")
    (root / "JPEGImages/loop").symlink_to(root / "JPEGImages")
    done = run_limited(root, name, limits={resource.RLIMIT_AS: 2**30, resource.RLIMIT_CPU: 10})
    assert done.returncode == 1
    for cause in ("entities", "depth", "limit is 10,000", "limit is 4 MB", "80,000,000 pixels"):
        assert cause in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"images": [], "x": ' + "[" * 200_000),
        ("data.yaml", "names: " + "[" * 2000),
        (
            "data.yaml",
            "a0: &a0 x\n"
            + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
            + "names: *a60",
        ),
    ],
    ids=["deep json", "deep yaml", "yaml bomb"],
)
def test_hostile_sources(tmp_path, cli, name, text):
    assert_refused(cli("import", write(tmp_path / "s" / name, text), "-o", tmp_path / "d"), name)


def test_class_names_stay_text_in_every_output(tmp_path, cli):
    names = ["=1+1", "<b>", "[red]", "../x", ":smile:"]
    boxes = [(name, 10 * n + 1, 5, 10 * n + 9, 50) for n, name in enumerate(names)]
    root = make_dataset(tmp_path / "in/d", {f"v_{n}": boxes for n in range(3)})
    curate.import_(root, root, pattern="{video}_{seconds}")
    for id in Dataset(root).frames:
        guess = Boxes.of([box[1:] for box in boxes], names, score=0.9)
        Dataset(root).write_prediction(id, Prediction("[blink]", (100, 80), guess))
    for name in ("status", "stats", "anchors", "export", "eval", "report", "split"):
        page = tmp_path / "in/page.html"
        has_page = name in ("stats", "eval", "report")
        outcome = cli(*words(name, root), *["--html", page] * has_page)
        assert name == "report" or all(text in outcome.out for text in names), name
        assert not has_page or ("&lt;b&gt;" in page.read_text() and "<b><b>" not in page.read_text())
    assert [path.name for path in tmp_path.iterdir()] == ["in"]
    write(root / "Annotations/\x1b[2Jname.xml", "<")
    assert "\x1b" not in cli("validate", root).out

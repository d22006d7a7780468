"""Every reader, on files damaged at random, gives a result or a CurateError. VOC and video have their own."""

import random
import re
import shutil
from contextlib import suppress

import pytest

import curate
from curate.core.errors import CurateError
from tests.building import write
from tests.lessons.rooms import add_lesson

ROUNDS = 60
VALUES = [
    b"",
    b"-1",
    b"0",
    b"1e999",
    b"9" * 30,
    b"null",
    b"nan",
    b'""',
    b"[]",
    b"{}",
    b"true",
    b'"../x"',
    b"\xff\0",
]
TOKEN = re.compile(rb'"[^"]*"|[\w.]+|\[[^][]*]')


def damaged(data, rng):
    """One value replaced, or a stretch cut out."""
    start, end = rng.choice([found.span() for found in TOKEN.finditer(data)])
    return data[:start] + (
        rng.choice(VALUES) + data[end:] if rng.random() < 0.85 else data[end + rng.randrange(40) :]
    )


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    frames = {time: ["read", "sleep"] for time in (0, 5, 10)}
    root = add_lesson(folder / "d", "v", frames, guessed=[10], duration_seconds=15)
    curate.classes(root, use="states")
    curate.split(root, val=0.5, test=0)
    for format in ("coco", "yolo"):
        curate.export(root, folder / format, format=format)
    segment = '{"segment": [1, 4.5], "label": "read", "seat": 1, "xyxy": [2, 162, 32, 192]}'
    curate.segments(root, import_from=write(folder / "s.json", f'{{"v": {{"annotations": [{segment}]}}}}'))
    curate.segments(root)
    curate.clips(root, import_from=write(folder / "c.csv", "ClipID,Engagement\nv.avi,2\nw.avi,0\n"))
    return folder


READERS = {
    "coco/annotations/instances_train.json": lambda: curate.import_("coco", "out"),
    "yolo/data.yaml": lambda: curate.import_("yolo", "out"),
    "yolo/labels/train/*.txt": lambda: curate.import_("yolo", "out"),
    "s.json": lambda: curate.segments("out", import_from="s.json"),
    "c.csv": lambda: curate.eval("d", predictions="c.csv"),
    "d/curate.toml": lambda: curate.report("d", class_size=2),
    "d/ImageSets/Main/val.txt": lambda: curate.stats("d"),
    "d/Videos/v.json": lambda: (curate.report("d"), curate.segments("d")),
    "d/Predictions/*.xml": lambda: (curate.report("d"), curate.segments("d")),
    "d/Segments/v.json": lambda: (curate.eval("d", task="segments"), curate.segments("d")),
    "d/Predictions/Segments/v.json": lambda: curate.eval("d", task="segments"),
    "d/Clips/v.json": lambda: curate.clips("d", export_to="out/c.csv"),
}


@pytest.mark.parametrize("pattern", READERS)
def test_a_damaged_file_gives_a_result_or_a_message(clean, tmp_path, monkeypatch, pattern):
    monkeypatch.chdir(shutil.copytree(clean, tmp_path / "copy"))
    path, rng = min((tmp_path / "copy").glob(pattern)), random.Random(0)
    data = path.read_bytes()
    for _ in range(ROUNDS):
        path.write_bytes(damaged(data, rng))
        try:
            READERS[pattern]()
        except CurateError as error:
            assert error.help, error
        with suppress(FileNotFoundError):
            shutil.rmtree("out")
    path.write_bytes(data)
    READERS[pattern]()
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]

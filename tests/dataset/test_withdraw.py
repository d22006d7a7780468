import shutil
import zipfile

import pytest

import curate
from curate.core.boxes import Boxes
from curate.dataset import Dataset
from curate.formats.predictions import Prediction
from tests.building import make_dataset, snapshot, write


@pytest.fixture
def root(tmp_path):
    frames = {
        f"{video}_{n}": [("read", 1, 1, 20, 20 + n)] for video in ("gone", "kept", "too") for n in range(2)
    }
    source = make_dataset(tmp_path / "s", frames | {"gone_9": None})
    root = tmp_path / "d"
    curate.import_(source, root, pattern="{video}_{seconds}")
    curate.split(root)
    curate.classes(root, rename={"read": "sleep"})
    curate.classes(root, rename={"sleep": "phone"})
    curate.undo(root)
    Dataset(root).write_prediction("gone_9", Prediction("stock", (100, 80), Boxes.of([1, 1, 9, 9], "person")))
    write(root / ".curate/cache/thumbnails", "gone_0")
    shutil.copy(root / "JPEGImages/gone_0.jpg", root / "JPEGImages/stray copy.jpg")
    return root


def test_no_trace_is_left_and_the_rest_is_untouched(root):
    before = snapshot(root)
    result = curate.withdraw(root, "gone")
    assert (result.frames, result.annotations) == (4, 2)
    files = snapshot(root, hidden=True)
    for path in root.rglob("*.zip"):
        with zipfile.ZipFile(path) as archive:
            files |= {f"{path.name}/{name}": archive.read(name) for name in archive.namelist()}
    assert not [name for name, data in files.items() if "gone_" in name or b"gone_" in data]
    assert before["JPEGImages/gone_0.jpg"] not in files.values()
    assert all(files[name] == data for name, data in before.items() if "kept" in name)
    assert curate.validate(root).findings == []
    curate.undo(root)
    assert {name: figures.boxes for name, figures in curate.stats(root).classes.items()} == {"read": 4}


def test_it_asks_first(root, process):
    before = snapshot(root, hidden=True)
    for answer in ("", "no\n"):
        outcome = process("withdraw", root, "gone", input=answer)
        assert outcome.code == 2
        assert '4 frames of "gone"' in outcome.err
    assert snapshot(root, hidden=True) == before
    assert process("withdraw", root, "gone", "--json", input="yes\n").json["frames"] == 4


def test_an_unknown_video_lists_the_known_ones(root):
    with pytest.raises(curate.CurateError, match="gone, kept, too"):
        curate.withdraw(root, "../x")

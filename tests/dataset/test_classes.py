import pytest

import curate
from curate.dataset import Dataset
from curate.dataset.settings import read_class_list, ready_made_lists
from tests.building import make_dataset, snapshot, voc_xml, write


def boxes(*names):
    return [(name, 10 * n + 1, 1, 10 * n + 9, 9) for n, name in enumerate(names)]


@pytest.fixture
def root(tmp_path):
    root = make_dataset(tmp_path / "d", {"a": boxes("read", "write", "=1+1"), "b": boxes("read", "sleep")})
    settings = (
        '# mine\nversion = 1\nclasses = ["write", "read", "sleep", "=1+1"]\nattentive = ["read", "write"]\n'
    )
    write(root / "curate.toml", settings)
    return root


def test_merging_and_a_minimum_count(root, cli):
    outcome = cli("classes", root, "--merge", "read, write=work", "--min-count", "2", "--json").json
    assert (outcome["classes"], outcome["renamed"], outcome["dropped"]) == ({"work": 3}, 3, 2)
    assert (root / "Annotations/a.xml").read_text() == voc_xml(boxes("work", "work"))
    settings = Dataset(root).settings
    assert (settings.classes, settings.attentive) == (["work"], ["work"])
    assert (root / "curate.toml").read_text().startswith("# mine")


def test_two_classes_can_swap_names(root):
    curate.classes(root, rename={"read": "sleep", "sleep": "read"})
    assert Dataset(root).read_annotations(["b"]).boxes.names.tolist() == ["sleep", "read"]


def test_an_old_name_still_counts_in_a_later_import(root, tmp_path, cli):
    assert cli("classes", root, "--rename", "=1+1=sum").code == 0
    curate.import_(make_dataset(tmp_path / "more", {"c": boxes("=1+1")}), root)
    assert curate.stats(root).classes["sum"].boxes == 2
    assert curate.classes(root, drop=["sum"]).dropped == 2
    assert curate.stats(root).boxes == 4


def test_listing_a_dry_run_and_a_typo_change_nothing(root, cli):
    before = snapshot(root, hidden=True)
    assert cli("classes", root, "--json").json["classes"] == {"write": 1, "read": 2, "sleep": 1, "=1+1": 1}
    assert "Would rename 0 boxes and drop 2" in cli("classes", root, "--drop", "read", "--dry-run").out
    assert 'did you mean "sleep"' in cli("classes", root, "--drop", "slep").err
    assert snapshot(root, hidden=True) == before


def test_the_ready_made_lists():
    lengths = {name: len(read_class_list(name).classes) for name in ready_made_lists()}
    assert lengths == {"behaviours": 8, "engagement": 4, "helmets": 2, "states": 5}


def test_a_users_list_as_notepad_saves_it(tmp_path):
    path = write(tmp_path / "classes.txt", "\ufeffread \r\n\r\n举手\r\n")
    assert read_class_list(path).classes == ["read", "举手"]
    with pytest.raises(curate.CurateError, match="not UTF-8"):
        read_class_list(write(path, "read\n".encode("utf-16")))

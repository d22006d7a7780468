"""The docs are current, their links hold, and their examples run."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import jsonschema
import msgspec
import pytest
import typer
from lxml import etree

import curate
from curate.cli.app import COMMANDS, build_app
from curate.core.boxes import Boxes
from curate.dataset import Dataset
from curate.formats.predictions import Prediction
from tests.conftest import SAMPLE_DATA
from tests.lessons.rooms import filmed_room

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NAMES = [name for names in COMMANDS.values() for name in names]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


def command_lines(page):
    lines = (line for block in blocks(page, "sh") for line in block.replace("\\\n", " ").splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("curate ")]


def run_examples(cli, page):
    """All but the review, which waits for a person."""
    for words in command_lines(ROOT / f"docs/{page}.md"):
        if words[0] != "review":
            outcome = cli(*words, "--json")
            assert outcome.code == 0, outcome.err
            schema = msgspec.json.decode((ROOT / f"schemas/output/{words[0]}.json").read_bytes())
            jsonschema.validate(outcome.json, schema)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """The files that the examples name."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SAMPLE_DATA / "videos", "lessons")
    shutil.copytree(SAMPLE_DATA / "labelled", "old-labels")
    return tmp_path


def test_the_references_and_schemas_are_current():
    generated = runpy.run_path(str(ROOT / "docs/generate.py"))["generated"]()
    stale = [name for name, text in generated.items() if (ROOT / name).read_text("utf-8") != text]
    assert not stale, "run `python docs/generate.py`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_hold_and_every_command_line_parses(page):
    for target, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
    for name, *words in command_lines(page):
        context = typer.main.get_command(build_app(name)).commands[name].make_context(name, words)
        assert not context.args
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text("utf-8")


@pytest.mark.parametrize("name", NAMES)
def test_every_command_has_help_with_an_example_that_parses_and_a_function(cli, name):
    assert f"Example: curate {name}" in cli(name, "--help").out
    command = typer.main.get_command(build_app(name)).commands[name]
    command.make_context(name, shlex.split(command.help.partition("Example:")[2].splitlines()[0])[2:])
    assert callable(getattr(curate, "import_" if name == "import" else name))


def test_the_tutorial_runs(desk, cli):
    for words in command_lines(ROOT / "docs/tutorial.md"):
        if words[0] == "review":  # it waits for a person; the browser tests cover it
            continue
        outcome = cli(*words, *["--steps", "60"] * (words[0] == "train"))
        assert outcome.code == 0, outcome.err
        assert "\nNext: curate " in outcome.out, words
    assert curate.status("my-dataset").total.prelabelled == 9
    assert (desk / "for-training/data.yaml").exists()


@pytest.mark.parametrize("page", ["sampling", "validate", "convert", "statistics", "anchors"])
def test_the_dataset_examples_run_and_their_json_fits_its_schema(desk, cli, page):
    curate.import_("old-labels", "my-dataset", pattern="{video}_{ms}", classes="states")
    run_examples(cli, page)


def test_the_lesson_examples_run_and_their_json_fits_its_schema(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    filmed_room(tmp_path, seats=12).rename("my-dataset")
    Path("segments.json").write_text('{"room": {"annotations": [{"segment": [0, 2.5], "label": "read"}]}}')
    curate.segments("my-dataset", import_from="segments.json")
    curate.clips("my-dataset")
    clips = sorted(Path("my-dataset/Clips/room").glob("*.mp4"))
    Path("levels.csv").write_text("".join(f"{clip.name},0,{n % 4},0,0\n" for n, clip in enumerate(clips)))
    curate.clips("my-dataset", import_from="levels.csv")
    for page in ("report", "segments", "clips"):
        run_examples(cli, page)


def test_the_python_examples_run(desk, capsys):
    exec("\n".join(blocks(ROOT / "docs/api.md", "python")), {})
    assert "12 frames" in capsys.readouterr().out
    assert curate.status("from-python").total.frames == 18


def test_what_is_written_fits_the_xsd(classroom):
    schema, dataset = etree.XMLSchema(file=ROOT / "schemas/voc.xsd"), Dataset(classroom)
    id = next(iter(dataset.frames))
    boxes = Boxes.of([1, 2, 30, 40], "a&b", score=0.5, class_score=1e-7, unclassified=True)
    dataset.write_prediction(id, Prediction("stock", (1280, 720), boxes, boxes))
    for path in (dataset.prediction_path(id), dataset.annotation_path(id)):
        schema.assertValid(etree.parse(path))
    assert not schema.validate(
        etree.fromstring(dataset.annotation_path(id).read_text().replace("xmin", "left"))
    )


def test_shell_completion_offers_commands_and_options(tmp_path, process, monkeypatch):
    monkeypatch.setenv("_CURATE_COMPLETE", "complete_bash")
    for typed, offered in (("curate val", "validate"), ("curate export d --for", "--format")):
        monkeypatch.setenv("COMP_WORDS", typed)
        monkeypatch.setenv("COMP_CWORD", str(typed.count(" ")))
        assert process().out.split() == [offered]

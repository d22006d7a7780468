"""Write the reference pages and the JSON Schemas from the code: `python docs/generate.py`."""

import inspect
import json
import re
from importlib import import_module
from pathlib import Path
from typing import get_args

import msgspec
import typer

import curate
from curate.checks.rules import Rule
from curate.cli.app import build_app

ROOT = Path(__file__).parent.parent
NOTICE = "<!-- Made by docs/generate.py. Edit the code, then run it. -->"
STORED = {
    "settings": "dataset.settings.Settings",
    "video": "dataset.videos.VideoRecord",
    "model-card": "models.cards.Card",
    "change": "dataset.history.Entry",
    "suspects": "dataset.suspects.StoredSuspects",
    "draft": "reviewing.drafts.Draft",
    "held-back": "models.cards.HeldBackPredictions",
    "segments": "core.segments.VideoSegments",
    "segment-guesses": "core.segments.SegmentGuesses",
    "clip-labels": "dataset.clips.ClipLabels",
    "clip-seats": "dataset.clips.ClipSeats",
    "clip-guesses": "dataset.clips.ClipGuesses",
}


def commands():
    return typer.main.get_command(build_app()).commands


def function_of(name):
    return getattr(curate, "import_" if name == "import" else name)


def table(headers, rows):
    lines = [headers, ["---"] * len(headers), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def parameter_row(parameter):
    choices = getattr(parameter.type, "choices", ())
    value = "" if getattr(parameter, "is_flag", False) else parameter.metavar or "|".join(choices) or "VALUE"
    names = [name for name in parameter.opts if name.startswith("-")]
    help = re.sub(r"(<\w+>|\{\w+}|\*)", r"`\1`", parameter.help or "")
    default = f" Default: `{parameter.default}`." if parameter.default and not parameter.required else ""
    return [f"`{', '.join(names)} {value}".replace("` ", "`").rstrip() + "`", help + default]


def commands_page():
    parts = [
        f"# Commands\n\n{NOTICE}\n",
        "Exit code 0: done. 1: done, with errors found or input skipped. 2: could not run. 130: interrupted.",
        "With `--json`, standard output holds JSON alone, as `schemas/output/` describes it. Progress",
        "goes to standard error. `curate --install-completion` sets up completion for your shell.",
    ]
    for name, command in commands().items():
        summary, _, example = command.help.partition("Example:")
        rows = [parameter_row(parameter) for parameter in command.params if parameter.name != "as_json"]
        parts.append(f"\n## {name}\n\n{summary.strip()}\n\n```text\n{example.strip()}\n```")
        parts += ["", table(["Argument", "Meaning"], rows)] * bool(rows)
    return "\n".join(parts) + "\n"


def rules_page():
    rows = [[f"`{rule}`", rule.severity, rule.finds, rule.fix, rule.remedy] for rule in Rule]
    headers = ["Rule", "Severity", "Finds", "`--fix`", "By hand"]
    return f"# Validation rules\n\n{NOTICE}\n\n{table(headers, rows)}\n"


def functions_page():
    parts = [f"# Functions\n\n{NOTICE}\n\nSee [the Python API](api.md) for what they share."]
    for name in commands():
        function = function_of(name)
        shown = []
        for parameter in inspect.signature(function).parameters.values():
            if parameter.kind is parameter.KEYWORD_ONLY and "*" not in shown:
                shown.append("*")
            default = "..." if callable(parameter.default) else repr(parameter.default)
            shown.append(parameter.name + ("" if parameter.default is parameter.empty else f"={default}"))
        signature = f"curate.{function.__name__}({', '.join(shown)})"
        returns = f"Returns [`{name}.json`](../schemas/output/{name}.json)."
        parts.append(f"## {function.__name__}\n\n`{signature}`\n\n{inspect.getdoc(function)}\n\n{returns}")
    return "\n\n".join(parts) + "\n"


def schema(kind):
    """A function that serves several tasks returns one of several results."""
    options, parts = msgspec.json.schema_components(
        get_args(kind) or [kind], schema_hook=lambda other: {"type": "string"}
    )
    described = ({"anyOf": options} if len(options) > 1 else options[0]) | {"$defs": parts}
    # Python 3.13 strips the indentation of docstrings, and earlier ones do not.
    text = json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **described}, indent=1)
    return re.sub(r"\\n +", r"\\n", text) + "\n"


def generated():
    """The text of each generated file, by path."""
    files = {
        "docs/commands.md": commands_page(),
        "docs/rules.md": rules_page(),
        "docs/functions.md": functions_page(),
    }
    for name in commands():
        function = function_of(name)
        files[f"schemas/output/{name}.json"] = schema(function.__annotations__["return"])
    for name, place in STORED.items():
        module, _, kind = f"curate.{place}".rpartition(".")
        files[f"schemas/stored/{name}.json"] = schema(getattr(import_module(module), kind))
    return files


if __name__ == "__main__":
    for name, text in generated().items():
        (ROOT / name).parent.mkdir(exist_ok=True)
        (ROOT / name).write_text(text, "utf-8")

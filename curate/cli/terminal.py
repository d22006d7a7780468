"""Everything that is printed. Users' text is never read as markup or as terminal codes."""

import os
import re
import shlex
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

import msgspec
import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from curate.core.errors import CurateError
from curate.core.findings import Finding, left_out_note
from curate.core.progress import Progress

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

_R = TypeVar("_R")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow"}
_PIPED_PROGRESS_SECONDS = 10
_suggesting = ContextVar("suggesting", default=True)


def plain(value: object, style: str = "") -> Text:
    return Text(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(value)), style=style)


def say(*parts: str | Text, style: str = "", console: Console = out) -> None:
    """Print one line, unwrapped, so that paths and commands can be copied."""
    texts = (part if isinstance(part, Text) else plain(part) for part in parts)
    console.print(Text.assemble(*texts, style=style), soft_wrap=True)


def counted(number: int, noun: str) -> str:
    """ "1 box", "1,300 frames"."""
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith(("x", "s")) else "s")


def command_line(*words: str | Path) -> str:
    """`curate WORDS...`, quoted for the shell."""
    return shlex.join(["curate", *map(str, words)])


def suggest(*words: str | Path, why: str = "") -> None:
    """End by naming the natural next command."""
    if not _suggesting.get():
        return
    say(
        plain("\nNext: ", "dim"), plain(command_line(*words), "bold cyan"), plain(why and f"  # {why}", "dim")
    )


@contextmanager
def no_suggestions() -> Iterator[None]:
    """For a command that runs others, and so knows what comes next."""
    token = _suggesting.set(False)
    try:
        yield
    finally:
        _suggesting.reset(token)


def bar(share: float, width: int = 20) -> Text:
    """A bar for a share from 0 to 1."""
    if out.options.ascii_only:
        return Text("#" * round(share * width))
    whole, eighths = divmod(max(round(share * width * 8), share > 0), 8)
    return Text("█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip(), style="cyan")


def show_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], title: str = "", left: int = 1
) -> None:
    """The first `left` columns, and any without a header, are aligned left; the others right."""
    if title:
        say(f"\n{title}", style="bold")
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        table.add_column(
            plain(header), justify="right" if index >= left and header else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(_cell(value) for value in row))
    out.print(table)


def _cell(value: object) -> Text:
    if isinstance(value, Text):
        return value
    return plain("-" if value is None else f"{value:,}" if isinstance(value, int) else value)


def show_findings(findings: Sequence[Finding], most: int | None = 5, console: Console = err) -> None:
    """Print the findings grouped by rule, errors first, at `most` so many of each."""
    groups: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[finding.severity, finding.rule].append(finding)
    for (severity, rule), group in sorted(groups.items()):
        for finding in group[:most]:
            place = f"{finding.file}:{finding.line}: " if finding.line else f"{finding.file}: "
            say(
                plain(place, "bold"),
                plain(f"{severity}[{rule}]", _SEVERITY_STYLES[severity]),
                console=console,
            )
            say(f"  {finding.message}", console=console)
            if finding.help:
                say(plain("  help: ", "cyan"), finding.help, console=console)
        if most is not None and (rest := group[most:]):
            files = counted(len({finding.file for finding in rest}), "file")
            say(f"... and {len(rest):,} more of {severity}[{rule}] in {files}", style="dim", console=console)
        say(console=console)


def show_left_out(left_out: Mapping[str, int], console: Console = out) -> None:
    if left_out:
        say(left_out_note(left_out), style="yellow", console=console)


def show_error(error: CurateError) -> None:
    say(
        plain("error: ", "bold red"), str(CurateError(error.message, "", error.file, error.line)), console=err
    )
    if error.help:
        say(plain("  help: ", "cyan"), error.help, console=err)


def finish(result: _R, as_json: bool, show: Callable[[_R], None], *, faults: object = False) -> None:
    """Print the result as JSON or through `show`, then exit 1 if there were `faults`."""
    if as_json:
        sys.stdout.flush()
        sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(result, enc_hook=os.fspath)) + b"\n")
        sys.stdout.buffer.flush()
    else:
        show(result)
    if faults:
        raise typer.Exit(1)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Progress on standard error: a line that is redrawn in a terminal, and one now and then in a log."""
    live = err.is_terminal
    drawn_at = time.monotonic()
    first_seen: dict[str, tuple[float, float]] = {}

    def report(step: str, done: float, total: float) -> None:
        nonlocal drawn_at
        now = time.monotonic()
        since, done_before = first_seen.setdefault(step, (now, done))
        # A step without a total may be long and silent, so it is announced at once.
        if now - drawn_at < (0.1 if live else _PIPED_PROGRESS_SECONDS) and (total or since != now):
            return
        drawn_at = now
        line = plain(step)
        if total:
            line += f"  {done:,.0f}/{total:,.0f}"
            if total > done > done_before and now - since > 1:
                minutes, seconds = divmod(round((now - since) * (total - done) / (done - done_before)), 60)
                line += f"  {minutes}:{seconds:02} left"
        if live:
            line += Text("  ") + bar(min(done / total, 1) if total else 0)
            line.truncate(err.width - 1)
            _clear_line()
        err.print(line, end="\r" if live else "\n", soft_wrap=True)

    try:
        yield report
    except KeyboardInterrupt:
        say("\nStopped. Nothing is half-written; run the command again to go on.", console=err)
        raise
    finally:
        if live:
            _clear_line()


def _clear_line() -> None:
    err.file.write("\r" + " " * (err.width - 1) + "\r")
    err.file.flush()

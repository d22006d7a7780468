from typing import TYPE_CHECKING

import curate
from curate.cli.options import JsonOption
from curate.cli.terminal import finish, progress_bar, say, show_findings, show_table, suggest

if TYPE_CHECKING:
    from curate.workflows.setup import SetupResult


def command(as_json: JsonOption = False) -> None:
    """Fetch the weights and the database now, into one folder that can be copied to an offline machine.

    Example: curate setup
    """
    with progress_bar() as progress:
        result = curate.setup(progress=progress)
    finish(result, as_json, _show, faults=result.skipped)


def _show(result: "SetupResult") -> None:
    show_findings(result.skipped)
    show_table(["ready", "for"], [(part.name, part.used_by) for part in result.parts], left=2)
    say(f"\n{result.folder} holds {result.size_bytes / 1e6:,.0f} MB.")
    if result.skipped:
        suggest("setup", why="fetches only what is still missing")
    else:
        say("For an offline machine, copy that folder there and set CURATE_HOME to the copy.")
        suggest("demo")

"""The `curate` command. Exit 0: done. 1: done, with errors found or input skipped. 2: could not run."""

import errno
import gc
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from curate.cli.terminal import show_error
from curate.core.errors import CurateError

COMMANDS = {
    "Start": ["demo", "setup", "status"],
    "Bring in": ["sample", "import"],
    "Label": ["prelabel", "review", "train", "eval", "audit"],
    "Check and repair": ["validate", "classes", "undo", "withdraw"],
    "Describe and hand on": ["stats", "anchors", "split", "export"],
    "Study a lesson": ["report", "segments", "clips"],
}
_REMEDIES = {
    errno.ENOSPC: "free some disk space and run the command again",
    errno.EDQUOT: "free some disk space and run the command again",
    errno.EFBIG: "use a disk that takes larger files",
    errno.EROFS: "copy the folder to a disk that you can write to",
    errno.EACCES: "check its rights, or work on a copy",
}


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("classroom-curate"))
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turn lesson videos into reviewed detection datasets, on your own machine.

    Example: curate demo
    """


def build_app(wanted: str | None = None) -> typer.Typer:
    """The app with every command or, for a quick start, with only the `wanted` one if there is such."""
    app = typer.Typer(
        name="curate",
        callback=_options,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    panels = {name: panel for panel, names in COMMANDS.items() for name in names}
    for name in [wanted] if wanted is not None and wanted in panels else panels:
        module = f"curate.cli.commands.{'import_' if name == 'import' else name}"
        app.command(name, rich_help_panel=panels[name])(import_module(module).command)
    return app


def run(arguments: list[str]) -> int:
    """Run one command line and return its exit code."""
    try:
        build_app(arguments[0] if arguments else None)(arguments, prog_name="curate")
    except SystemExit as end:
        return end.code if isinstance(end.code, int) else 0
    except CurateError as error:
        show_error(error)
    except OSError as error:
        remedy = _REMEDIES.get(error.errno or 0, "check the path")
        show_error(CurateError(error.strerror or str(error), remedy, error.filename))
    return 2


def main() -> None:
    # `kill` cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Loading libraries makes many objects and no garbage; collecting less often saves a tenth of a short run.
    gc.set_threshold(50_000)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = run(sys.argv[1:])
    gc.freeze()  # nothing is gained by collecting on the way out
    sys.exit(code)

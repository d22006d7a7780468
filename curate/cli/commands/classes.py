from typing import TYPE_CHECKING, Annotated

import typer

import curate
from curate.cli.options import DatasetArgument, EncodingOption, JsonOption
from curate.cli.terminal import bar, counted, finish, progress_bar, say, show_findings, show_table, suggest
from curate.core.errors import CurateError

if TYPE_CHECKING:
    from curate.workflows.classes import ClassesResult


def _old_and_new(typed: str) -> tuple[str, str]:
    """Split at the last `=`, or at `->` if there is one, for a new name that holds `=`."""
    old, _, new = (part.strip() for part in typed.rpartition("->" if "->" in typed else "="))
    if not (old and new):
        raise CurateError(f'"{typed}" does not say what becomes what', "write it as OLD=NEW")
    return old, new


def command(
    dataset: DatasetArgument,
    rename: Annotated[list[str] | None, typer.Option(metavar="OLD=NEW", help="Rename a class.")] = None,
    merge: Annotated[
        list[str] | None, typer.Option(metavar="A,B=NEW", help="Make several classes one.")
    ] = None,
    drop: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Remove a class and its boxes.")
    ] = None,
    min_count: Annotated[
        int, typer.Option(min=0, metavar="N", help="Drop the classes with under N boxes.")
    ] = 0,
    add: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Add a class to the list.")] = None,
    use: Annotated[
        str | None,
        typer.Option("--classes", metavar="LIST", help="Replace the list with a ready-made one or a file."),
    ] = None,
    store: Annotated[bool, typer.Option("--store", help="Add every name in use to the list.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the outcome, and change nothing.")] = False,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the classes, or rename, merge and drop them in every annotation.

    Example: curate classes my-dataset --rename raed=read --min-count 20
    """
    renames = dict(map(_old_and_new, rename or ()))
    for olds, new in map(_old_and_new, merge or ()):
        renames |= {old.strip(): new for old in olds.replace("，", ",").split(",")}
    with progress_bar() as progress:
        result = curate.classes(
            dataset,
            rename=renames,
            drop=drop or (),
            min_count=min_count,
            add=add or (),
            use=use,
            store=store,
            dry_run=dry_run,
            encoding=encoding,
            progress=progress,
        )

    def show(result: "ClassesResult") -> None:
        show_findings(result.skipped)
        most = max([1, *result.classes.values()])
        rows = [
            [name, count, bar(count / most), "not in the list" * (name in result.unlisted)]
            for name, count in result.classes.items()
        ]
        show_table(["class", "boxes", "", ""], rows)
        if result.files:
            renamed, dropped = ("Would rename", "drop") if dry_run else ("Renamed", "dropped")
            undo = "" if dry_run else " `curate undo` takes that back."
            done = f"{renamed} {counted(result.renamed, 'box')} and {dropped} {result.dropped:,}"
            say(f"\n{done}, in {counted(result.files, 'file')}.{undo}", style="bold")
        suggest("stats", dataset)

    finish(result, as_json, show, faults=result.skipped)

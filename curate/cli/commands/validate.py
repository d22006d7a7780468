from collections import Counter
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import curate
from curate.cli.options import ClassesOption, DatasetArgument, EncodingOption, JsonOption
from curate.cli.terminal import counted, finish, out, progress_bar, say, show_findings, show_table, suggest

if TYPE_CHECKING:
    from curate.workflows.validate import ValidateResult


def command(
    dataset: DatasetArgument,
    fix: Annotated[bool, typer.Option("--fix", help="Make the repairs that have one right answer.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what --fix would repair.")] = False,
    wrong_size: Annotated[
        Literal["keep", "scale"] | None,
        typer.Option(help="Where <size> is not the picture's: keep the boxes, or scale them with it."),
    ] = None,
    show_all: Annotated[bool, typer.Option("--all", help="List every finding, not five a rule.")] = False,
    classes: ClassesOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """List every fault of a dataset, and repair those with one right answer.

    Example: curate validate my-dataset --fix --dry-run
    """
    with progress_bar() as progress:
        result = curate.validate(
            dataset,
            fix=fix,
            dry_run=dry_run,
            wrong_size=wrong_size,
            classes=classes,
            encoding=encoding,
            progress=progress,
        )

    def show(result: "ValidateResult") -> None:
        show_findings(result.fixed if dry_run else result.findings, None if show_all else 5, out)
        found = Counter((finding.rule, finding.severity) for finding in result.findings)
        fixable = Counter(finding.rule for finding in result.findings if finding.fixable)
        if len(result.findings) > 5:
            rows = [(rule, severity, count, fixable[rule]) for (rule, severity), count in found.most_common()]
            show_table(["rule", "severity", "findings", "--fix repairs"], rows, left=2)
            say()
        if fix or dry_run:
            files = counted(len({finding.file for finding in result.fixed}), "file")
            done = "Would repair" if dry_run else "Repaired"
            undo = "; `curate undo` takes that back" if result.fixed and not dry_run else ""
            say(f"{done} {counted(len(result.fixed), 'fault')} in {files}{undo}.")
        warnings = len(result.findings) - result.errors
        verdict = (
            f"{counted(result.errors, 'error')}, {counted(warnings, 'warning')}" if found else "no findings"
        )
        say(f"{counted(result.frames, 'frame')}, {counted(result.boxes, 'box')}: {verdict}.", style="bold")
        if fixable:
            again = {"--wrong-size": wrong_size, "--classes": classes, "--encoding": encoding}
            options = [word for name, value in again.items() if value for word in (name, value)]
            suggest("validate", dataset, "--fix", *options)
        elif result.errors:
            suggest("validate", dataset, why="once the errors are put right")
        else:
            suggest("stats", dataset)

    finish(result, as_json, show, faults=result.errors)

from collections import Counter
from typing import TYPE_CHECKING

import curate
from curate.cli.options import DatasetArgument, JsonOption, MinutesOption, SplitOption, StepsOption
from curate.cli.terminal import counted, finish, progress_bar, say, show_findings, show_table, suggest

if TYPE_CHECKING:
    from curate.dataset.suspects import Suspect
    from curate.workflows.audit import AuditResult

_SHOWN = 15


def command(
    dataset: DatasetArgument,
    split: SplitOption = None,
    minutes: MinutesOption = None,
    steps: StepsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rank likely mistakes in the annotations: wrong classes, missing boxes and loose boxes.

    Example: curate audit my-dataset
    """
    with progress_bar() as progress:
        result = curate.audit(dataset, split=split, minutes=minutes, steps=steps, progress=progress)

    def show(result: "AuditResult") -> None:
        show_findings(result.skipped)
        kinds = ", ".join(
            f"{n:,} {kind}" for kind, n in Counter(s.kind for s in result.suspects).most_common()
        )
        checked = f"{counted(result.boxes, 'box')} in {counted(result.frames, 'frame')}"
        say(f"Checked {checked}: {counted(len(result.suspects), 'suspect')}{kinds and f' ({kinds})'}.")
        for reason, count in result.boxes_left_out.items():
            say(f"Left out: {counted(count, 'box')} {reason}.", style="yellow")
        if not result.suspects:
            suggest("train", dataset, why="learn from these labels")
            return
        rows = (
            [s.frame, s.kind, _edges(s.xyxy), _fix(s), f"{s.score:.2f}"] for s in result.suspects[:_SHOWN]
        )
        show_table(["Frame", "Kind", "Box", "Proposed fix", "Score"], rows, "Likeliest first", left=4)
        if len(result.suspects) > _SHOWN:
            say(f"... and {len(result.suspects) - _SHOWN:,} more; --json lists them all", style="dim")
        suggest("review", dataset, why="the suspects view shows each beside its fix")

    finish(result, as_json, show, faults=result.skipped)


def _edges(xyxy: tuple[float, ...]) -> str:
    return ",".join(f"{edge:.0f}" for edge in xyxy)


def _fix(suspect: "Suspect") -> str:
    if suspect.kind == "loose-box":
        return f"move to {_edges(suspect.proposed_xyxy)}"
    return f"{suspect.name} -> {suspect.proposed_name}" if suspect.name else f"add {suspect.proposed_name}"

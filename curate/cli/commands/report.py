from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import curate
from curate.cli.options import DatasetArgument, HtmlOption, JsonOption, SplitOption, VideoOption
from curate.cli.terminal import finish, plain, progress_bar, say, show_findings, show_table, suggest
from curate.core.errors import CurateError

if TYPE_CHECKING:
    from curate.workflows.report import ReportResult


def _names(typed: list[str] | None) -> list[str]:
    return [
        name.strip() for text in typed or () for name in text.replace("，", ",").split(",") if name.strip()
    ]


def _region(typed: str) -> tuple[float, float, float, float]:
    try:
        left, top, right, bottom = map(float, _names([typed]))
    except ValueError:
        help = "give LEFT,TOP,RIGHT,BOTTOM in pixels, such as 0,700,1920,1080"
        raise CurateError(f'"{typed}" is no region', help) from None
    return left, top, right, bottom


def command(
    dataset: DatasetArgument,
    class_size: Annotated[int | None, typer.Option(metavar="N", help="The students on the roll.")] = None,
    video: VideoOption = None,
    split: SplitOption = None,
    attentive: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="The classes that count as attention.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Classes that are no students, such as teacher.")
    ] = None,
    ignore_region: Annotated[
        list[str] | None,
        typer.Option(metavar="L,T,R,B", help="Leave out boxes centred in these pixels, as at the lectern."),
    ] = None,
    html: HtmlOption = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a row a lesson.")] = None,
    render: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Also write video with boxes and counts: FILE.mp4, or a folder."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Give each lesson's attendance, attention, score and grade.

    Example: curate report my-dataset --class-size 32 --html report.html
    """
    with progress_bar() as progress:
        result = curate.report(
            dataset,
            class_size=class_size,
            video=video,
            split=split,
            attentive=_names(attentive),
            ignore=_names(ignore),
            ignore_regions=[_region(typed) for typed in ignore_region or ()],
            html=html,
            csv=csv,
            render=render,
            progress=progress,
        )
    finish(result, as_json, _show, faults=result.skipped)


def _show(result: "ReportResult") -> None:
    from curate.analysis.lesson_scores import summary_rows

    show_findings(result.skipped)
    show_table(*summary_rows(result.lessons))
    say()
    for lesson in result.lessons:
        for note in lesson.notes:
            say(plain(f"{lesson.video}: ", "bold yellow"), note)
    for note in result.notes:
        say(note)
    for path in result.written:
        say(f"Wrote {path}", style="dim")
    if any(lesson.attention is None and lesson.models for lesson in result.lessons):
        suggest("review", result.dataset, why="then train and prelabel, for attention")
    else:
        suggest("status", result.dataset)

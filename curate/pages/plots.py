"""The look of every plot, and saving one. Text is never read as mathematics, and may be Chinese."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from curate.core.errors import CurateError
from curate.core.files import write_atomic

COLOURS = (
    "#2f7ed8",
    "#f28e2b",
    "#3aa655",
    "#e0474c",
    "#9467bd",
    "#8c564b",
    "#e377c2",
    "#17becf",
    "#bcbd22",
    "#7f7f7f",
)
_CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Source Han Sans SC",
    "Microsoft YaHei",
    "SimHei",
    "PingFang SC",
    "Hiragino Sans GB",
    "Arial Unicode MS",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "Droid Sans Fallback",
)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


@cache
def style() -> Any:
    installed = {font.name for font in fontManager.ttflist}
    return {
        "font.family": ["DejaVu Sans", *[name for name in _CJK_FONTS if name in installed][:1], "sans-serif"],
        "font.size": 9,
        "text.parse_math": False,
        "svg.fonttype": "none",  # the viewer draws the text, with whatever fonts it has
        "svg.hashsalt": "curate",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "axes.titleweight": "bold",
        "axes.titlesize": 10,
        "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
        "legend.frameon": False,
    }


@contextmanager
def new_plot(title: str, width: float = 5.5, height: float = 3.4) -> Iterator[tuple[Figure, Axes]]:
    """A figure, in inches, with one set of axes. Draw inside the block, where the style holds.

    Two figures of the default width fit side by side on a page.
    """
    with matplotlib.rc_context(style()):
        figure = Figure((width, height), layout="constrained")
        yield figure, figure.add_subplot(title=title)


def render(figure: Figure, format: str) -> bytes:
    """The figure as "png" or "svg". A PNG whose text no installed font can draw is refused."""
    buffer = io.BytesIO()
    with matplotlib.rc_context(style()), warnings.catch_warnings():
        warnings.filterwarnings("ignore" if format == "svg" else "error", "Glyph .* missing")
        try:
            figure.savefig(
                buffer, format=format, dpi=200, metadata={"Date": None} if format == "svg" else None
            )
        except UserWarning as missing:
            cache_folder = matplotlib.get_cachedir()
            help = f"save as SVG, or install a font such as Noto Sans CJK and delete {cache_folder}"
            raise CurateError(f"no installed font can draw a name: {missing}", help) from None
    return buffer.getvalue()


def save_plot(figure: Figure, path: Path) -> None:
    format = path.suffix.lower().lstrip(".")
    if format not in ("png", "svg"):
        raise CurateError("a plot is saved as PNG or SVG", "end the name in .png or .svg", path)
    write_atomic(path, render(figure, format))

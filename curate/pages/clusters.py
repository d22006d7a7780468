"""Box sizes with their anchors."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from curate.core.geometry import Array, shape_iou
from curate.pages.plots import COLOURS, new_plot

_MOST_DOTS = 6000
_COLUMNS = 3


def clusters_plot(sizes_wh: Array, anchors: Mapping[str, Array], width: float = 3.7) -> Figure:
    """One panel for each titled set of anchors, with the sizes coloured by their nearest anchor."""
    dots = np.random.default_rng(0).permutation(sizes_wh)[:_MOST_DOTS]
    columns, rows = min(len(anchors), _COLUMNS), -(-len(anchors) // _COLUMNS)
    with new_plot("", width * columns, 3.4 * rows) as (figure, unused):
        unused.remove()
        for index, (title, anchors_wh) in enumerate(anchors.items(), 1):
            axes = figure.add_subplot(rows, columns, index, title=title, xlabel="width", ylabel="height")
            colours = np.array(COLOURS)[shape_iou(dots, anchors_wh).argmax(axis=1) % len(COLOURS)]
            axes.scatter(dots[:, 0], dots[:, 1], s=6, c=colours, alpha=0.5, linewidths=0, rasterized=True)
            axes.scatter(
                anchors_wh[:, 0],
                anchors_wh[:, 1],
                s=55,
                marker="X",
                c="black",
                edgecolors="white",
                linewidths=0.8,
            )
            use_log_scale(axes, "xy")
    return figure


def use_log_scale(axes: Axes, which: str) -> None:
    """Logarithmic "x" or "y" axes, or both, labelled with plain numbers."""
    for name in which:
        axes.set(**{f"{name}scale": "log"})
        axis = axes.xaxis if name == "x" else axes.yaxis
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_formatter(NullFormatter())

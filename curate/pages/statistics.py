"""The statistics page and its plots."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from PIL import Image

from curate.analysis import statistics_tables as tables
from curate.analysis.anchors import cluster_anchors, input_sizes
from curate.analysis.statistics import Statistics, StatsResult
from curate.core.errors import CurateError
from curate.core.findings import left_out_note
from curate.core.geometry import Array, centres
from curate.core.images import read_image
from curate.pages.clusters import clusters_plot, use_log_scale
from curate.pages.page import Page, Picture, photo
from curate.pages.plots import colour, new_plot, save_plot

_MOST_CLASSES = 40
_CROPS_A_CLASS = 10
_CROP_PIXELS = 96
_INPUT_WH = (416, 416)


def write_statistics(
    name: str,
    result: StatsResult,
    figures: Statistics,
    images: Mapping[str, str],
    training_ids: Collection[str],
    html: str | Path | None,
    plot_folder: str | Path | None,
) -> None:
    """`images` gives picture paths by frame id. The anchors drawn are those of the `training_ids`."""
    commonest = sorted(figures.names, key=lambda name: -result.classes[name].boxes)[:_MOST_CLASSES]
    plots = _plots(result, figures, commonest, set(training_ids)) if result.boxes else {}
    if html is not None:
        _page(name, result, plots, _crops(figures, commonest, images)).write(Path(html))
    if plot_folder is not None:
        for suffix in ("svg", "png"):
            for plot_name, plot in plots.items():
                save_plot(plot, Path(plot_folder, f"{plot_name}.{suffix}"))


def _page(
    name: str, result: StatsResult, plots: Mapping[str, Figure], crops: Mapping[str, list[Picture]]
) -> Page:
    page = Page(f"Statistics of {name}")
    cards = {
        "labelled frames": f"{result.frames:,}",
        "not labelled": f"{result.unlabelled_frames:,}",
        "boxes": f"{result.boxes:,}",
        "classes": len(result.classes),
        "boxes a frame": f"{result.overall.boxes_a_frame:.1f}",
        "commonest to rarest class": f"{result.imbalance or 1:,.1f} : 1",
    }
    page.cards(cards)
    if result.left_out:
        page.text(left_out_note(result.left_out))
    if result.skipped:
        page.text(f"Files that could not be read: {len(result.skipped):,}. `curate validate` lists them.")
    if not result.boxes:
        return page

    def show(*names: str) -> None:
        page.plots({name: plots[name] for name in names if name in plots})

    page.heading("Classes")
    show("classes", "density")
    page.table(*tables.class_rows(result))
    page.heading("Sizes")
    show("widths", "heights", "aspects", "anchors")
    page.text("In pixels: the median, then the 5th to the 95th percentile.")
    page.table(*tables.size_rows(result))
    page.heading("Places and occlusion")
    show("centres", "occlusion")
    page.text(
        "Small is under 32 x 32 pixels in area and large from 96 x 96, as in COCO. Covered is the mean share"
        " of a box under other boxes. The last three columns count flags."
    )
    page.table(*tables.difficulty_rows(result))
    for kind, groups in (("split", result.splits), ("video", result.videos)):
        if groups:
            page.heading(f"By {kind}")
            page.table(*tables.group_rows(kind, groups, result))
    if crops:
        page.heading("Examples")
    for class_name, pictures in crops.items():
        page.pictures(pictures, class_name)
    return page


def _plots(
    result: StatsResult, figures: Statistics, classes: list[str], training: set[str]
) -> dict[str, Figure]:
    table = figures.table
    width, height = figures.sizes_wh.T
    density = np.diff(table.starts)
    plots = {
        "classes": _class_bars({name: result.classes[name].boxes for name in classes}),
        "density": _histogram("Boxes a frame", "boxes", "frames", density, _whole_bins(density)),
        "widths": _log_histogram("Box width", "pixels", width),
        "heights": _log_histogram("Box height", "pixels", height),
        "aspects": _log_histogram("Aspect", "width / height", width / height),
        "occlusion": _histogram(
            "Occlusion", "share under other boxes", "boxes", figures.covered, np.linspace(0, 1, 21)
        ),
    }
    plots["occlusion"].axes[0].xaxis.set_major_formatter(PercentFormatter(1))
    places = centres(table.boxes.xyxy) / table.sizes_wh[table.boxes.frame]
    if np.isfinite(places).any():
        plots["centres"] = _heat_map(places[np.isfinite(places[:, 0])])
    scaled = input_sizes(table.select(np.array([id in training for id in table.ids])), _INPUT_WH)[0]
    if len(scaled):
        anchors = cluster_anchors(scaled, 9)
        title = f"Sizes at {_INPUT_WH[0]} x {_INPUT_WH[1]}, with {len(anchors)} anchors"
        plots["anchors"] = clusters_plot(scaled, {title: anchors}, width=5.5)
    return plots


def _class_bars(counts: Mapping[str, int]) -> Figure:
    with new_plot("Boxes by class", height=max(3.4, 0.22 * len(counts))) as (figure, axes):
        places = np.arange(len(counts))
        bars = axes.barh(places, list(counts.values()), color=[colour(index) for index in range(len(counts))])
        axes.bar_label(bars, [f"{count:,}" for count in counts.values()], padding=3)
        axes.set_yticks(places, [name if len(name) <= 30 else f"{name[:29]}…" for name in counts])
        axes.set_ylim(max(len(counts), 4) - 0.4, -0.6)
        axes.margins(x=0.1)
    return figure


def _whole_bins(counts: Array) -> Array:
    step = int(np.ptp(counts)) // 50 + 1
    return np.arange(counts.min() - step, counts.max() + 2 * step + 1, step) - 0.5


def _histogram(
    title: str, unit: str, counted: str, values: Array, bins: Array, *, log: bool = False
) -> Figure:
    with new_plot(title, height=3.4) as (figure, axes):
        axes.bar(
            bins[:-1], np.histogram(values, bins)[0], np.diff(bins), align="edge", edgecolor="white", lw=0.4
        )
        axes.set(xlabel=unit, ylabel=counted)
        axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
        if log:
            use_log_scale(axes, "x")
    return figure


def _log_histogram(title: str, unit: str, values: Array) -> Figure:
    bins = np.geomspace(values.min() / 1.1, values.max() * 1.1, 31)
    if unit == "pixels" and (values == values.round()).all():
        # Edges between whole pixels keep a bin from being empty only because no whole number falls in it.
        bins = np.unique([*np.floor(bins), values.max()]) + 0.5
    return _histogram(title, unit, "boxes", values, bins, log=True)


def _heat_map(places: Array) -> Figure:
    counts = np.histogram2d(places[:, 1], places[:, 0], (27, 48), ((0, 1), (0, 1)))[0]
    with new_plot("Box centres") as (figure, axes):
        shown = axes.imshow(counts, "magma_r", extent=(0, 1, 1, 0), aspect="auto", interpolation="nearest")
        axes.set(xlabel="share of the picture's width", ylabel="share of its height")
        figure.colorbar(shown, label="boxes", ticks=MaxNLocator(5, integer=True))
    return figure


def _crops(figures: Statistics, classes: list[str], images: Mapping[str, str]) -> dict[str, list[Picture]]:
    """Examples of each class, from small to large. Each picture is decoded once."""
    table = figures.table
    pictured = np.array([id in images for id in table.ids], bool)[table.boxes.frame]
    wanted = defaultdict(list)
    for name in classes:
        rows = np.flatnonzero((figures.codes == figures.names.index(name)) & pictured)
        for row in np.random.default_rng(0).permutation(rows)[:_CROPS_A_CLASS]:
            wanted[table.ids[table.boxes.frame[row]]].append(row)
    made = {}
    for id, chosen in wanted.items():
        with suppress(CurateError):
            image = Image.fromarray(read_image(images[id]))
            for row in chosen:
                width, height = figures.sizes_wh[row]
                shown = np.maximum(np.array([width, height]) * _CROP_PIXELS / max(width, height), 1).astype(
                    int
                )
                left, top, right, bottom = table.boxes.xyxy[row].tolist()
                crop = image.crop((left, top, max(right, left + 2), max(bottom, top + 2)))
                made[row] = photo(
                    np.asarray(crop.resize((shown[0], shown[1]))), f"{id}: {width:.0f} x {height:.0f}"
                )
    crops: dict[str, list[Picture]] = {name: [] for name in classes}
    for row in sorted(made, key=lambda row: figures.sizes_wh[row].prod()):
        crops[str(table.boxes.names[row])].append(made[row])
    return {name: pictures for name, pictures in crops.items() if pictures}

"""A self-contained HTML page: no script, no request to anywhere, and all text escaped."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import jinja2
from matplotlib.figure import Figure
from PIL import Image

from curate.core.files import write_atomic
from curate.core.geometry import Array
from curate.pages.plots import render


class Picture(NamedTuple):
    source: str
    alt: str
    caption: str = ""


def _data_uri(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def photo(rgb: Array, alt: str = "", caption: str = "") -> Picture:
    """An (H, W, 3) uint8 picture, shown at its own size."""
    buffer = io.BytesIO()
    Image.fromarray(rgb).save(buffer, "JPEG", quality=85)
    return Picture(_data_uri("jpeg", buffer.getvalue()), alt, caption)


class Page:
    """Add blocks from top to bottom, then `write`."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._blocks: list[tuple[str, object]] = []

    def heading(self, text: str) -> None:
        self._blocks.append(("heading", text))

    def text(self, text: str) -> None:
        self._blocks.append(("text", text))

    def cards(self, figures: Mapping[str, object]) -> None:
        """Headline figures by name."""
        self._blocks.append(("cards", figures))

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        cells = [["-" if v is None else f"{v:,}" if isinstance(v, int) else v for v in row] for row in rows]
        self._blocks.append(("table", [headers, *cells]))

    def pictures(self, pictures: Iterable[Picture], title: str = "") -> None:
        self._blocks.append(("pictures", {"title": title, "pictures": list(pictures)}))

    def plots(self, figures: Mapping[str, Figure]) -> None:
        """Plots side by side, each under a name that describes it."""
        self.pictures(
            Picture(_data_uri("svg+xml", render(plot, "svg")), name) for name, plot in figures.items()
        )

    def write(self, path: Path) -> None:
        source = files(__package__).joinpath("page.html").read_text("utf-8")
        template = jinja2.Template(source, autoescape=True, trim_blocks=True)
        write_atomic(path, template.render(title=self._title, blocks=self._blocks).encode())

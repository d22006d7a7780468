"""The text of new Pascal VOC files and boxes, laid out as labelImg does it."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from curate.core.boxes import Boxes
from curate.core.errors import CurateError
from curate.core.geometry import Array
from curate.formats.voc import SCORES

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
_SIZE = "\t<size>\n\t\t<width>{:.0f}</width>\n\t\t<height>{:.0f}</height>\n\t\t<depth>3</depth>\n\t</size>\n"
_BOX = """\
\t<{tag}>
\t\t<name>{}</name>
\t\t<pose>Unspecified</pose>
\t\t<truncated>{:d}</truncated>
\t\t<difficult>{:d}</difficult>
{}\t\t<bndbox>
\t\t\t<xmin>{}</xmin>
\t\t\t<ymin>{}</ymin>
\t\t\t<xmax>{}</xmax>
\t\t\t<ymax>{}</ymax>
\t\t</bndbox>
\t</{tag}>
"""


def escape(text: str) -> str:
    """`text` as the content of an element."""
    if _NOT_XML.search(text):
        raise CurateError(f"{text!r} holds a character that XML cannot store", "choose another name")
    return text.translate(_ESCAPES)


def written_edges(xyxy: Array, image_wh: ArrayLike, pixel_origin: int) -> Array:
    """The integers from 1 to the image's size that stand for the boxes. None is rounded to nothing."""
    limit = np.nan_to_num(np.asarray(image_wh, np.float64), nan=np.inf)
    least = 1 - pixel_origin
    low = np.clip(np.floor(xyxy[..., :2] + 0.5) + pixel_origin, 1, np.maximum(limit - least, 1))
    high = np.clip(np.floor(xyxy[..., 2:] + 0.5), low + least, limit)
    return np.concatenate([low, high], axis=-1).astype(np.int64)


def box_elements(boxes: Boxes, image_wh: ArrayLike, pixel_origin: int, tag: str = "object") -> str:
    """One element a box, each on lines of its own. A box that touches the border is marked truncated."""
    edges = written_edges(boxes.xyxy, image_wh, pixel_origin)
    truncated = boxes.truncated | (edges[:, :2] == 1).any(axis=1) | (edges[:, 2:] == image_wh).any(axis=1)
    extras = [""] * len(boxes)
    for name in ("occluded", "prelabelled", "unclassified", *SCORES):
        column = getattr(boxes, name)
        for row in np.flatnonzero(np.isfinite(column) if name in SCORES else column):
            extras[row] += f"\t\t<{name}>{float(column[row]):.5g}</{name}>\n"
    names = {name: escape(name) for name in set(boxes.names)}
    columns = (truncated.tolist(), boxes.difficult.tolist(), extras, *edges.T.tolist())
    return "".join(map(_BOX.replace("{tag}", tag).format, map(names.__getitem__, boxes.names), *columns))


def new_file(
    image_name: str, image_wh: Iterable[float], body: str = "", tags: Mapping[str, object] | None = None
) -> bytes:
    """A whole UTF-8 file around `body`, the text of its boxes."""
    head = {"filename": image_name, **(tags or {})}
    lines = "".join(f"\t<{tag}>{escape(str(value))}</{tag}>\n" for tag, value in head.items())
    size = _SIZE.format(*image_wh)
    return f"<annotation>\n{lines}{size}\t<segmented>0</segmented>\n{body}</annotation>\n".encode()

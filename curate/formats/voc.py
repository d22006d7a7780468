"""Reading Pascal VOC XML into columns.

Numbers are taken as written (width = xmax - xmin). With `pixel_origin = 1` they count pixels from 1 and
include both ends, as in the official devkit, so the left and top edges are one less than written.
"""

import codecs
import re
import sys
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from lxml import etree

from curate.core import limits
from curate.core.boxes import EDGES, Boxes
from curate.core.errors import CurateError
from curate.core.geometry import Array

Element = etree._Element
ANNOTATION_FLAGS = ("difficult", "truncated", "occluded", "prelabelled")
SCORES = ("score", "class_score")
_TRUE = frozenset({"1", "1.0", "true", "yes"})
_NEEDED = ("name", *(f"bndbox/{edge}" for edge in EDGES))
_SAYS_NOTHING = ("<pose>Unspecified</pose>", "<truncated>0</truncated>", "<difficult>0</difficult>")
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)""")
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


@dataclass(frozen=True)
class Dialect:
    """How a dataset's XML is to be read. `encoding` is for files that declare none and are not UTF-8."""

    encoding: str | None = None
    pixel_origin: int = 0

    def __post_init__(self) -> None:
        try:
            b"a".decode(self.encoding or "utf-8", "ignore")
        except (LookupError, ValueError):
            message = f'there is no encoding "{self.encoding}"'
            raise CurateError(message, "give --encoding a name such as gbk, big5 or cp1252") from None


def decode(data: bytes, file: str | Path, dialect: Dialect) -> tuple[str, str]:
    """The text of an XML file, and the codec that gives its bytes back."""
    codec = next((name for mark, name in _MARKS.items() if data.startswith(mark)), None)
    if codec is None:
        declared = _DECLARED.match(data)
        codec = declared[1].decode() if declared else "utf-8"
    for attempt in filter(None, (codec, dialect.encoding)):
        try:
            return data.decode(attempt), attempt
        except (LookupError, ValueError) as error:
            line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
    help = "name its encoding with --encoding (gbk on Chinese Windows, cp1252 on Western)"
    raise CurateError(f"the text is not {attempt.upper()}", help, file, line)


class _Tools(threading.local):
    """lxml's parsers and compiled paths lock while in use, so each thread has its own."""

    def __init__(self) -> None:
        self.parser = etree.XMLParser(
            encoding="utf-8",
            resolve_entities=False,
            load_dtd=False,
            no_network=True,
            remove_blank_text=True,
            remove_comments=True,
            remove_pis=True,
            collect_ids=False,
        )
        self.paths: dict[str, etree.XPath] = {}

    def select(self, root: Element, path: str) -> Any:
        if path not in self.paths:
            self.paths[path] = etree.XPath(path, smart_strings=False)
        return self.paths[path](root)


_tools = _Tools()


def parse(text: str, file: str | Path) -> Element:
    """The `<annotation>` element. No DTD is fetched and no entity expanded."""
    if "<!ENTITY" in text:
        raise CurateError(
            "it defines XML entities, which are never expanded", "write their text in place", file
        )
    body = text.lstrip("\ufeff \t\r\n")
    if not body:
        raise CurateError("the file is empty", "restore it from a backup, or delete it and label again", file)
    # Blank lines before the declaration are not XML, but editors leave them. Moved, they keep line numbers.
    if blank_lines := text.count("\n", 0, len(text) - len(body)):
        body = body.replace(">", ">" + "\n" * blank_lines, 1)
    try:
        root = etree.fromstring(body.encode("utf-8", "replace"), _tools.parser)
    except etree.XMLSyntaxError as error:
        reason = re.sub(r"(?s),? (use XML_PARSE_HUGE|line \d+, column).*", "", error.msg or "")
        help = "repair that line in a text editor (`&` is written `&amp;`), or restore the file"
        raise CurateError(f"the XML is malformed: {reason.strip()}", help, file, error.lineno) from None
    if root.tag != "annotation":
        message = f"it is not Pascal VOC: the outermost tag is <{root.tag!s}>, not <annotation>"
        raise CurateError(
            message, "export it as Pascal VOC, or move it out of the dataset", file, root.sourceline
        )
    return root


def without_defaults(text: str) -> str:
    """For reading only: the tags that say nothing are a third of a usual file's, and slow to parse."""
    for tag in _SAYS_NOTHING:
        text = text.replace(tag, "")
    return text


def to_numbers(texts: Sequence[str]) -> Array:
    """Floats, with NaN for each text that is no finite pixel position."""
    try:
        numbers = np.fromiter(map(float, texts), np.float64, len(texts))
    except ValueError:
        numbers = np.concatenate([to_numbers([text]) for text in texts]) if texts[1:] else np.full(1, np.nan)
    numbers[~(np.abs(numbers) < limits.COORDINATE)] = np.nan
    return numbers


class BoxColumns:
    """Gathers the boxes of many files as text, to convert them all at once."""

    def __init__(self, extras: Sequence[str] = ANNOTATION_FLAGS, tag: str = "object") -> None:
        self._tag = tag
        self._extras = extras
        paths = [*_NEEDED, *extras]
        # Each path gives at most one text a box, so a full column is an aligned one.
        self._paths = {path: f"{tag}/{path.replace('/', '[1]/')}[1]/text()[1]" for path in paths}
        self._texts: dict[str, list[str]] = defaultdict(list)
        self._counts: list[int] = []
        self._rows = 0

    def add(self, root: Element, file: str | Path) -> None:
        """Take the boxes of one more frame."""
        count = int(_tools.select(root, f"count({self._tag})"))
        if count > limits.BOXES_A_FRAME:
            message = f"it has {count:,} boxes, and the limit is {limits.BOXES_A_FRAME:,}"
            raise CurateError(message, "cut the picture into parts", file)
        self._counts.append(count)
        has_extras = next(root.iter(self._extras), None) is not None
        for path in self._paths if has_extras else _NEEDED:
            texts = _tools.select(root, self._paths[path])
            if texts and len(texts) != count:
                texts = [element.findtext(path, "") for element in root.iterfind(self._tag)]
            if texts:
                self._filled(path).extend(texts)
        self._rows += count

    def _filled(self, path: str) -> list[str]:
        """The column, with an empty text for each box so far that lacks one."""
        column = self._texts[path]
        if len(column) < self._rows:
            column += [""] * (self._rows - len(column))
        return column

    def boxes(self, dialect: Dialect) -> Boxes:
        texts = {path: self._filled(path) for path in self._paths}
        xyxy = np.stack([to_numbers(texts[f"bndbox/{edge}"]) for edge in EDGES], axis=1)
        xyxy[:, :2] -= dialect.pixel_origin
        names = {text: sys.intern(text.strip()) for text in set(texts["name"])}
        extras = {name: _column(name, texts[name]) for name in self._extras}
        frame = np.repeat(np.arange(len(self._counts)), self._counts)
        return Boxes.of(xyxy, list(map(names.__getitem__, texts["name"])), frame=frame, **extras)


def _column(name: str, texts: list[str]) -> Array:
    if name in SCORES:
        return to_numbers([text or "nan" for text in texts])
    true = {text for text in set(texts) if text.strip().lower() in _TRUE}
    return (
        np.fromiter(map(true.__contains__, texts), bool, len(texts)) if true else np.zeros(len(texts), bool)
    )


def read_boxes(
    root: Element,
    file: str | Path,
    dialect: Dialect,
    extras: Sequence[str] = ANNOTATION_FLAGS,
    tag: str = "object",
) -> Boxes:
    """The boxes of one file, in its order."""
    columns = BoxColumns(extras, tag)
    columns.add(root, file)
    return columns.boxes(dialect)


def read_size(root: Element) -> tuple[float, float]:
    """The width and height that the file states; both NaN where either is missing or not positive."""
    try:
        width, height = (float(_tools.select(root, f"size/{side}/text()")[0]) for side in ("width", "height"))
    except (IndexError, ValueError):
        return np.nan, np.nan
    return (width, height) if 1 <= width < limits.COORDINATE > height >= 1 else (np.nan, np.nan)

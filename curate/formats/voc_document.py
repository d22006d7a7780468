"""Editing one Pascal VOC file so that no other byte of it changes.

Serialising a tree would rewrite line ends, quotes, empty tags and the declaration. So lxml checks and reads
the file, and each edit replaces a stretch of the original text.
"""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from curate.core import limits
from curate.core.boxes import EDGES, Boxes
from curate.core.files import read_bytes
from curate.formats import voc
from curate.formats.voc_writing import box_elements, escape, written_edges

_QUOTED = r""""[^"]*"|'[^']*'"""
_MARKUP = re.compile(
    rf"<!--.*?-->|<!\[CDATA\[.*?]]>|<\?.*?\?>|<!(?:[^>\[\"']|{_QUOTED})*"
    rf"|<(/?)([^\s/>]+)(?:[^>\"']|{_QUOTED})*>",
    re.DOTALL,
)


@dataclass
class _Span:
    """Where an element stands in the text: its tags from `start` to `end`, its content between them."""

    tag: str
    start: int
    content_start: int
    content_end: int
    end: int
    children: list["_Span"] = field(default_factory=list)

    def child(self, tag: str) -> "_Span | None":
        return next((child for child in self.children if child.tag == tag), None)


def _locate(text: str) -> _Span:
    """The outermost element of text that is known to be well-formed."""
    opened = [_Span("", 0, 0, 0, 0)]
    for match in _MARKUP.finditer(text):
        closing, tag = match.groups()
        if closing:
            span = opened.pop()
            span.content_end, span.end = match.span()
        elif tag:
            span = _Span(tag, match.start(), match.end(), match.end(), match.end())
            opened[-1].children.append(span)
            if not match[0].endswith("/>"):
                opened.append(span)
    return opened[0].children[0]


class VocDocument:
    """One file's bytes and the edits waiting to be made to them.

    `boxes`, `size_wh` and every `index` refer to the file as it was read, whatever has been edited since.
    """

    def __init__(self, path: Path, data: bytes, dialect: voc.Dialect, *, exists: bool = True) -> None:
        self.path = path
        self.original = data if exists else None
        """The bytes that were on disk; None for a file that is still to be made."""
        self._dialect = dialect
        self._text, self._codec = voc.decode(data, path, dialect)
        self._data = data
        self._root = voc.parse(self._text, path)
        self.size_wh = voc.read_size(self._root)
        """The size that boxes are kept within. Set it where the file states none, or a wrong one."""
        self._newline = "\r\n" if "\r\n" in self._text else "\n"
        self._contents: dict[tuple[int | None, str], str] = {}
        self._removed: set[int] = set()
        self._added = ""

    @classmethod
    def read(cls, path: Path, dialect: voc.Dialect) -> Self:
        return cls(path, read_bytes(path, limits.XML_BYTES), dialect)

    @cached_property
    def boxes(self) -> Boxes:
        return voc.read_boxes(self._root, self.path, self._dialect)

    @property
    def names(self) -> list[str]:
        """As `boxes.names`, but quicker where the rest is not needed."""
        return [self.text(index, "name") for index in range(len(self._objects))]

    @cached_property
    def _objects(self) -> list[voc.Element]:
        return self._root.findall("object")

    def text(self, index: int | None, path: str) -> str:
        """The text at `path`, such as "bndbox/xmin", in box `index` or (None) in the file; "" if missing."""
        return self._parent(index).findtext(path, "").strip()

    def line(self, index: int | None, path: str = "") -> int | None:
        """The line of the element at `path`, or of the nearest one around it."""
        element = self._parent(index)
        for tag in filter(None, path.split("/")):
            element = next(element.iterchildren(tag), element)
        return element.sourceline

    def _parent(self, index: int | None) -> voc.Element:
        return self._root if index is None else self._objects[index]

    def set_text(self, index: int | None, path: str, text: str) -> None:
        """Set the text at `path`, making the element if it is missing."""
        if text == self.text(index, path):
            self._contents.pop((index, path), None)
        else:
            self._contents[index, path] = escape(text)

    def set_name(self, index: int, name: str) -> None:
        self.set_text(index, "name", name)

    def set_box(self, index: int, xyxy: ArrayLike) -> None:
        """Move a box. An edge that moves by under half a pixel keeps its text; the rest become integers."""
        new = np.asarray(xyxy, np.float64)
        written = written_edges(new, self.size_wh, self._dialect.pixel_origin)
        still = np.abs(new - self.boxes.xyxy[index]) < 0.5
        for edge, value, keep in zip(EDGES, written, still, strict=True):
            path = f"bndbox/{edge}"
            self.set_text(index, path, self.text(index, path) if keep else str(value))

    def set_size(self, width: int, height: int) -> None:
        self.size_wh = (width, height)
        self.set_text(None, "size/width", str(width))
        self.set_text(None, "size/height", str(height))

    def remove(self, index: int) -> None:
        self._removed.add(index)

    def add(self, boxes: Boxes) -> None:
        """Put new boxes after the others."""
        self._added += box_elements(boxes, self.size_wh, self._dialect.pixel_origin)

    def to_bytes(self, *, utf8: bool = False) -> bytes:
        """The file with its edits, in its own encoding or, with `utf8`, in UTF-8."""
        if not (self._contents or self._removed or self._added or utf8):
            return self._data
        text = self._edited_text()
        if utf8 and not self._codec.lower().startswith("utf-8"):
            declared = r"""(\A\s*<\?xml[^>]*?encoding\s*=\s*["'])[\w.:-]+"""
            return re.sub(declared, r"\1utf-8", text.removeprefix("\ufeff")).encode()
        return text.encode(self._codec, "xmlcharrefreplace")

    def _edited_text(self) -> str:
        text = self._text
        if not (self._contents or self._removed or self._added):
            return text
        root = _locate(text)
        objects = [child for child in root.children if child.tag == "object"]
        splices = [(self._line_start(objects[i].start), objects[i].end, "") for i in self._removed]
        missing: dict[int, tuple[_Span, dict[str, str]]] = {}
        for (index, path), content in self._contents.items():
            if index in self._removed:
                continue
            span, tags = root if index is None else objects[index], path.split("/")
            while tags and (child := span.child(tags[0])):
                span, tags = child, tags[1:]
            if tags:
                missing.setdefault(span.start, (span, {}))[1]["/".join(tags)] = content
            else:
                splices.append(self._fill(span, content))
        if self._added:
            missing.setdefault(root.start, (root, {}))
        for span, contents in missing.values():
            splices.append(self._append(span, contents, self._added if span is root else ""))
        parts, position = [], 0
        for start, end, replacement in sorted(splices):
            parts += [text[position:start], replacement]
            position = end
        return "".join([*parts, text[position:]])

    def _line_start(self, position: int) -> int:
        """Where the white space before `position` begins."""
        while self._text[position - 1] in " \t\r\n":
            position -= 1
        return position

    def _fill(self, span: _Span, content: str) -> tuple[int, int, str]:
        if span.content_start == span.end:
            return span.end - 2, span.end, f">{content}</{span.tag}>"
        return span.content_start, span.content_end, content

    def _append(self, span: _Span, contents: dict[str, str], lines: str) -> tuple[int, int, str]:
        """Add elements, and tab-indented `lines`, at the end of `span`, indented like its children."""
        lead = "\n\t"
        if span.children:
            lead = self._text[self._line_start(span.children[0].start) : span.children[0].start]
        indent = lead.rpartition("\n")[2]
        addition = "".join(lead + element for element in _nest(contents))
        if lines:
            indented = re.sub(r"(?m)^\t+", lambda tabs: indent * len(tabs[0]), "\n" + lines.rstrip("\n"))
            addition += indented.replace("\n", self._newline)
        if span.content_start == span.end:
            return self._fill(span, addition)
        position = self._line_start(span.content_end)
        return position, position, addition


def _nest(contents: dict[str, str]) -> list[str]:
    """Elements for paths of one or two tags; those with the same first tag share it."""
    inner: dict[str, str] = {}
    for path, content in contents.items():
        outer, _, tag = path.partition("/")
        inner[outer] = inner.get(outer, "") + (f"<{tag}>{content}</{tag}>" if tag else content)
    return [f"<{tag}>{content}</{tag}>" for tag, content in inner.items()]

"""DAiSEE's CSV: a clip's file name, then its levels of boredom, engagement, confusion and frustration."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from curate.core.errors import CurateError
from curate.core.files import read_text
from curate.core.spelling import canonical
from curate.formats.spreadsheet import cell_text, encode_csv

COLUMNS = ("ClipID", "Boredom", "Engagement", "Confusion", "Frustration")
_CLIP, _LEVEL = COLUMNS[0], COLUMNS[2]
_HELP = f"give the columns {', '.join(COLUMNS)}; under a header, the first and third are enough"
_NUMBER = re.compile(r"(\d{1,3})(?:[.,]0+)?(?:[eE]\+?0+)?")
_HEADER_LINES = 20


class Row(NamedTuple):
    clip: str
    level: int
    """The level of engagement, from 0."""
    others: dict[str, int]
    line: int = 0


def read_daisee(path: Path, levels: Sequence[str]) -> list[Row]:
    """A level is a number from 0, or one of the `levels` by name. A row without one is not labelled."""
    text = read_text(path)
    head = text.splitlines()[:_HEADER_LINES]
    delimiter = max(",;\t", key=lambda mark: sum(mark in line for line in head))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise CurateError(f"it is no CSV: {error}", _HELP, path, reader.line_num) from None
    lines = [(number, cells) for number, cells in lines if any(cells) and not cells[0].startswith("#")]
    known = {canonical(name): name for name in COLUMNS}
    header: list[str | None] = []
    for position, (_, cells) in enumerate(lines[:_HEADER_LINES]):
        if {_CLIP, _LEVEL} <= {known.get(canonical(cell)) for cell in cells}:
            header, lines = [known.get(canonical(cell)) for cell in cells], lines[position + 1 :]
            break
    rows: dict[str, Row] = {}
    for number, cells in lines:
        if not header and (len(cells) < len(COLUMNS) or any(cells[len(COLUMNS) :])):
            raise CurateError(f"the row has {len(cells)} cells, and there is no header", _HELP, path, number)
        named = {name: cell for name, cell in zip(header or COLUMNS, cells, strict=False) if name and cell}
        clip = cell_text(named.pop(_CLIP, ""))
        if _LEVEL not in named or canonical(clip) == canonical(_CLIP):
            continue
        level = _level(named.pop(_LEVEL), levels, path, number)
        if not clip:
            raise CurateError("the row names no clip", _HELP, path, number)
        others = {name: int(found[1]) for name, cell in named.items() if (found := _NUMBER.fullmatch(cell))}
        if rows.setdefault(clip, Row(clip, level, others, number)).level != level:
            message = f'"{clip}" has another level on line {rows[clip].line}'
            raise CurateError(message, "keep one of the two", path, number)
    if not rows:
        raise CurateError("it holds no labelled clip", _HELP, path)
    return list(rows.values())


def _level(cell: str, levels: Sequence[str], path: Path, line: int) -> int:
    if (found := _NUMBER.fullmatch(cell)) and int(found[1]) < len(levels):
        return int(found[1])
    names = [canonical(name) for name in levels]
    if not found and not _NUMBER.search(cell) and canonical(cell) in names:
        return names.index(canonical(cell))
    help = f"give a number from 0 to {len(levels) - 1}, for {', '.join(levels)}"
    raise CurateError(f'"{cell}" is no level', help, path, line)


def encode_daisee(rows: Iterable[Row]) -> bytes:
    """Ratings that nobody gave are left empty. DAiSEE's loaders expect no byte order mark."""
    cells = ([(row.others | {_CLIP: row.clip, _LEVEL: row.level}).get(c) for c in COLUMNS] for row in rows)
    return encode_csv([COLUMNS, *cells], "utf-8")

"""CSV that spreadsheets open rightly, with every name kept as text."""

import csv
import io
from collections.abc import Iterable, Sequence

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def encode_csv(rows: Iterable[Sequence[object]], encoding: str = "utf-8-sig") -> bytes:
    """Text that a spreadsheet would run gets an apostrophe in front. Excel needs the byte order mark."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"'{cell}" if isinstance(cell, str) and _is_formula(cell) else cell for cell in row] for row in rows
    )
    return text.getvalue().encode(encoding)


def cell_text(cell: str) -> str:
    """What `encode_csv` was given."""
    return cell.removeprefix("'") if _is_formula(cell) else cell


def _is_formula(text: str) -> bool:
    return text.lstrip("' ").startswith(_FORMULA_STARTS)

"""A fault in one input that did not stop the command."""

from collections.abc import Mapping
from typing import Literal, Self

import msgspec

from curate.core.errors import CurateError

Severity = Literal["error", "warning"]


class Finding(msgspec.Struct, frozen=True):
    """`file` is relative to the dataset where it lies in one. `line` counts from 1."""

    rule: str
    severity: Severity
    file: str
    line: int | None
    message: str
    help: str = ""
    fixable: bool = False

    @classmethod
    def from_error(cls, rule: str, error: CurateError, file: str | None = None) -> Self:
        """The finding for an input that was skipped because of `error`."""
        return cls(rule, "error", file or error.file or "", error.line, error.message, error.help)


def left_out_note(left_out: Mapping[str, int]) -> str:
    """A sentence for counts of boxes by reason."""
    return f"Boxes left out: {', '.join(f'{count:,} {reason}' for reason, count in left_out.items())}."

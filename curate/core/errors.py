"""The errors that users see."""

from os import PathLike


class CurateError(Exception):
    """Something the user can put right. `help` is the remedy; `file` and `line` say where."""

    def __init__(
        self, message: str, help: str = "", file: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        # All four go to Exception so that the error survives the trip back from a worker process.
        super().__init__(message, help, file, line)
        self.message = message
        self.help = help
        self.file = None if file is None else str(file)
        self.line = line

    def __str__(self) -> str:
        place = "".join(f"{part}:" for part in (self.file, self.line) if part)
        return f"{place} {self.message}".strip() + (f"\nhelp: {self.help}" if self.help else "")


class NewerVersionError(CurateError):
    """A later release wrote the file, so it must be neither read nor replaced."""


class ChangedOnDiskError(CurateError):
    """A file is no longer as it was read, so writing it would undo somebody's work."""

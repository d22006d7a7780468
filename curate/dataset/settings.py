"""`curate.toml`, and the class lists that fill it."""

import tomllib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from curate.core import limits
from curate.core.errors import CurateError
from curate.core.files import check_version, read_text
from curate.core.home import shipped

VERSION = 1


class SplitSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How `curate split` last divided the frames, so that it goes on in the same way."""

    val: float = 0.1
    test: float = 0.1
    by_time: bool = False


Region = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels of a frame."""
_ClassSize = Annotated[int, msgspec.Meta(ge=1, le=limits.BOXES_A_FRAME)]
_Weight = Annotated[float, msgspec.Meta(ge=0, le=100)]


class RoomSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What differs from video to video."""

    class_size: _ClassSize | None = None
    ignore_regions: list[Region] | None = None
    """A box whose centre lies in one is no student."""


class ReportSettings(RoomSettings, frozen=True, forbid_unknown_fields=True):
    """How a lesson is scored."""

    ignore: list[str] = []
    """Classes that are no students."""
    attention_weight: _Weight = 0.8
    attendance_weight: _Weight = 0.2
    grade_limits: tuple[_Weight, _Weight, _Weight] = (90, 75, 60)
    """The least scores of A, B and C."""
    activity_classes: list[str] = msgspec.field(default_factory=lambda: ["phone", "abnormal"])
    """What a phone quiz or group work looks like."""
    activity_limit: _Weight = 40
    videos: dict[str, RoomSettings] = {}

    def __post_init__(self) -> None:
        if not self.attention_weight + self.attendance_weight:
            raise ValueError("attention_weight and attendance_weight are both 0")
        if not self.grade_limits[0] > self.grade_limits[1] > self.grade_limits[2]:
            raise ValueError("grade_limits must fall from A to C, such as [90, 75, 60]")


class ClipSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    levels: list[str] = []
    """Lowest first. Empty: the class list if it is ordered, else the four levels of engagement."""


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A dataset's settings. A folder without `curate.toml` has these defaults."""

    version: int = VERSION
    classes: list[str] = []
    """In the order of exports and of the review's digit keys. Empty: whatever the annotations use."""
    aliases: dict[str, str] = {}
    """Other spelling -> class, applied whenever boxes are read."""
    attentive: list[str] | None = None
    ordered: bool = False
    """Whether the classes are levels, lowest first."""
    pixel_origin: Literal[0, 1] = 0
    encoding: str | None = None
    """Of XML files that declare none and are not UTF-8."""
    split: SplitSettings = SplitSettings()
    report: ReportSettings = msgspec.field(default_factory=ReportSettings)
    clips: ClipSettings = msgspec.field(default_factory=ClipSettings)


def read_settings(path: Path) -> Settings:
    help = "correct it in a text editor; docs/dataset.md lists the keys"
    try:
        table = tomllib.loads(read_text(path, limits.SETTINGS_BYTES))
        check_version(table.get("version"), VERSION, path)
        settings = msgspec.convert(table, Settings)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise CurateError(f"the settings are not valid: {error}", help, path) from None
    check_class_names(settings.classes, path)
    check_class_names(settings.clips.levels, path)
    return settings


def edited_settings(text: str, changes: Mapping[str, Any]) -> bytes:
    """The text of `curate.toml` with some keys set, or (None) removed. Comments and other keys stay."""
    import tomlkit

    document = tomlkit.parse(text)
    for key, value in {"version": VERSION, **changes}.items():
        if value is None:
            document.pop(key, None)
        elif document.get(key) != value:
            document[key] = value
    return tomlkit.dumps(document).encode()


def check_class_names(names: list[str], file: Path | None = None) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise CurateError(f'the class "{name}" is listed {count} times', "list each class once", file)
        if not name or name != name.strip() or any(character < " " for character in name):
            message = f"{name!r} is no class name: it is empty, or has control characters or outer spaces"
            raise CurateError(message, "use plain text", file)


def ready_made_lists() -> dict[str, Path]:
    return {path.stem: path for path in sorted((shipped("schemas") / "classes").glob("*.toml"))}


def read_class_list(choice: str | Path, encoding: str | None = None) -> Settings:
    """A ready-made list by name, a text file with one class a line, or a TOML file like `curate.toml`."""
    lists = ready_made_lists()
    path = Path(choice) if Path(choice).is_file() else lists.get(str(choice))
    if path is None:
        help = f"give a text file with one class a line, or one of: {', '.join(lists)}"
        raise CurateError(f'there is no class list "{choice}"', help)
    if path.suffix == ".toml":
        return read_settings(path)
    lines = map(str.strip, read_text(path, limits.SETTINGS_BYTES, encoding).splitlines())
    names = [line for line in lines if line]
    if not names:
        raise CurateError("the class list is empty", "write one class a line", path)
    check_class_names(names, path)
    return Settings(classes=names)

"""Every validation rule: its name, severity, meaning and remedy. docs/rules.md is made from this file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from curate.core.findings import Severity


class Rule(Enum):
    """Each member holds a severity, what the rule finds, the remedy by hand, and what `--fix` does."""

    XML_UNREADABLE = (
        "error",
        "The file is malformed, is not Pascal VOC, is in an undeclared encoding, or is past a limit.",
        "repair the file as the message says",
    )
    IMAGE_MISSING = ("error", "An XML file has no picture.", "put the picture back, or remove the XML file")
    IMAGE_UNREADABLE = (
        "error",
        "The file is no picture, is cut short, or is past the size limit.",
        "copy the picture again from its source, or remove it",
    )
    IMAGE_DUPLICATE = (
        "warning",
        "Two pictures have the same bytes.",
        "remove one of them, with its XML file",
    )
    IMAGE_ROTATED = (
        "warning",
        "An EXIF tag turns or mirrors the picture. Some trainers obey it and some do not.",
        "`curate export` writes it upright",
    )
    BOXES_SIDEWAYS = (
        "error",
        "`<size>` is that of the picture before its EXIF rotation, so the boxes may have been drawn on that.",
        "if the boxes look right in `curate review`, swap width and height; if not, remove the EXIF tag",
    )
    FILENAME_STALE = (
        "warning",
        "`<filename>` names another file than the frame's picture. Some trainers go by it.",
        "",
        "writes the picture's name",
    )
    SIZE_MISSING = (
        "error",
        "`<size>` is missing, zero or no number.",
        "write the picture's width and height",
        "takes the size from the picture",
    )
    SIZE_MISMATCH = (
        "error",
        "`<size>` is not the picture's. `--fix` acts only where the boxes show that it was not resized.",
        "if the picture was resized after labelling, `--fix --wrong-size scale`; if not, `--wrong-size keep`",
        "corrects the size",
    )
    BOX_NOT_NUMBER = ("error", "An edge is missing or is no number.", "write a number such as 12 or 12.5")
    BOX_INVERTED = (
        "error",
        "xmax is below xmin, or ymax below ymin. `--fix` holds back if many are: they may be sizes.",
        "many boxes are like this, so xmax and ymax may hold widths and heights: convert the set again",
        "swaps the edges",
    )
    BOX_EMPTY = ("error", "The box has no width or no height.", "", "removes it")
    BOX_TINY = (
        "warning",
        "A side is under 3 pixels, as after a slip of the mouse.",
        "redraw or delete the box",
    )
    BOX_OUTSIDE_IMAGE = (
        "error",
        "The box reaches past the picture. `--fix` leaves a box that lies wholly outside.",
        "correct the image's size first if it is wrong; else redraw or delete the box",
        "clips it",
    )
    BOX_DUPLICATE = ("error", "A box repeats an earlier one exactly.", "", "removes the repeat")
    BOX_NEAR_DUPLICATE = (
        "warning",
        "Two boxes overlap at IoU 0.95 or more, but differ in an edge, a flag or the class.",
        "delete one, unless both are meant",
    )
    CLASS_MISSING = ("error", "The box has no class name.", "give it a class, or delete it")
    CLASS_UNKNOWN = (
        "error",
        "The name is not in the class list. `--fix` mends aliases and slips of case, width or separator.",
        "`curate classes` can --add, --rename or --drop it",
        "renames it",
    )
    CLASS_SPELLING = (
        "warning",
        "The name looks like a typo or another spelling of a commoner one.",
        "`curate classes --rename OLD=NEW` merges them",
    )
    SPLIT_OVERLAP = (
        "error",
        "One frame, or two copies of one picture, are in two of train, val and test.",
        "take it off one list, or run `curate split --reset`",
    )
    SPLIT_VIDEO = (
        "warning",
        "Frames of one video are in two of train, val and test, which flatters scores.",
        "`curate split --reset` keeps each video on one side",
    )
    RECORD_UNREADABLE = (
        "error",
        "A split list or a video's record cannot be read.",
        "do as the message says",
    )
    SPLIT_UNKNOWN_FRAME = ("warning", "A split list names a frame that is not there.", "remove the line")

    def __init__(self, severity: Severity, finds: str, remedy: str, fix: str = "") -> None:
        self.severity = severity
        self.finds = finds
        self.remedy = remedy
        self.fix = fix

    def __str__(self) -> str:
        return self.name.lower().replace("_", "-")


@dataclass(frozen=True)
class Fault:
    """A broken rule in an annotation, with its repair if there is only one right repair."""

    rule: Rule
    frame: int
    """Index in the table that was checked."""
    box: int | None
    """Index among the frame's boxes; None for the file as a whole."""
    path: str
    """The element at fault, below the box or the file, such as "bndbox/xmax"."""
    message: str
    edits: Mapping[str, str] = field(default_factory=dict)
    """The repair: new texts by path."""
    remove: bool = False
    """The repair: remove the box."""

    @property
    def fixable(self) -> bool:
        return bool(self.edits) or self.remove

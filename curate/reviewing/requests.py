"""What a tab sends to the desk, and what it gets back. The plugin's `connection.js` is the other side."""

from typing import Any, Literal

import msgspec

from curate.reviewing.actions import Detection, Id

Stale = Literal["queue", "grid", "classes"]


class Action(msgspec.Struct, tag=str.lower):
    pass


class BoxChange(msgspec.Struct):
    """`sample` is a frame or, in a grid of crops, a crop."""

    sample: Id
    before: Detection | None = None
    after: Detection | None = None


class BoxName(msgspec.Struct):
    sample: Id
    box: Id


class Edit(Action):
    edits: list[BoxChange]


class Relabel(Action):
    """Without a label, delete."""

    boxes: list[BoxName]
    label: str | None


class Accept(Action):
    samples: list[Id]


class Fix(Action):
    sample: Id
    proposal: Id
    apply: bool


class Select(Action):
    """Ask for the ids of all the samples in a view, with the sidebar's filters."""

    stages: list[dict[str, Any]]
    filters: dict[str, Any]


class Undo(Action):
    pass


class Learn(Action):
    pass


class Request(msgspec.Struct):
    """Without an action, a tab says what it shows and asks what has changed."""

    tab: str
    run: str | None = None
    seen: int | None = None
    """The revision that the tab shows, as counted by the start of the server called `run`."""
    open: Id | None = None
    crops: str | None = None
    fresh: bool = False
    """Whether the tab has been sent the open sample since it opened it."""
    action: Edit | Relabel | Accept | Fix | Select | Undo | Learn | None = None
    serial: int = 0
    """Of the action in its tab. One that is sent again is not done again."""
    acted_in: str | None = None
    acted_at: int | None = None
    """`run` and `seen` at the moment that the person acted."""


class Note(msgspec.Struct):
    text: str
    warning: bool


class Answer(msgspec.Struct):
    run: str
    revision: int
    done: bool
    notes: list[Note]
    status: dict[str, Any]
    samples: list[dict[str, Any]]
    """The frames or crops that changed since `seen`, and the open one unless it is fresh."""
    stale: set[Stale]
    """What the tab is to fetch again."""
    selection: list[str] | None = None

"""What a tab that reviews segments or clips sends to the desk. The plugin's `player.js` is the other side."""

from typing import Annotated

import msgspec

from curate.reviewing.actions import Id
from curate.reviewing.requests import Action, Learn, Undo

_Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e7)]


class Stretch(msgspec.Struct):
    label: str
    """Empty: none of the classes happens."""
    start_seconds: _Seconds
    end_seconds: _Seconds
    prelabelled: bool = False


class Vouch(Action):
    """Put segments on a seat's timeline, over whatever is there."""

    sample: Id
    stamp: str
    """Of the sample as the person saw it."""
    segments: list[Stretch]
    replaces: Stretch | None = None


class Rate(Action):
    """Give clips a level, or take it away with None. With `accept`, each gets the level that it shows."""

    samples: dict[Id, str | None]
    """Each one's stamp as the person saw it, where the tab knows that."""
    level: str | None = None
    accept: bool = False


class VideoRequest(msgspec.Struct):
    """The fields mean what they do in a request about boxes."""

    tab: str
    run: str | None = None
    seen: int | None = None
    open: Id | None = None
    fresh: bool = False
    action: Vouch | Rate | Undo | Learn | None = None
    serial: int = 0

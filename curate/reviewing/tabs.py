"""The browser tabs of one review, and what each has still to be told."""

import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from curate.reviewing import messages
from curate.reviewing.requests import Note, Stale
from curate.reviewing.workspace import class_colour

MOST_SAMPLES = 300
"""With more changes than this, fetching the grid again is quicker than sending them."""
CLOSE_SECONDS = 5
_TAB_SECONDS = 90  # Browsers let a hidden tab speak once a minute.


@dataclass
class Tab:
    heard_at: float = 0
    open: str | None = None
    crops: str | None = None
    serial: int = 0
    stale: set[Stale] = field(default_factory=set)
    notes: list[Note] = field(default_factory=list)

    def collect(self) -> tuple[list[Note], set[Stale]]:
        """What it has to be told, once."""
        news, self.notes, self.stale = (self.notes, self.stale), [], set()
        return news


class Tabs:
    """Not thread-safe. `tell` sends a message to the command's process."""

    def __init__(self, tell: Callable[[messages.Message], None]) -> None:
        self.run = secrets.token_hex(8)
        """Names this start of the server."""
        self._tell = tell
        self._tabs: dict[str, Tab] = defaultdict(Tab)
        self._learning: str | None = None

    def heard_from(self, id: str, open: str | None, crops: str | None = None) -> Tab:
        tab = self._tabs[id]
        tab.heard_at, tab.open, tab.crops = time.monotonic(), open, crops
        return tab

    def alive(self) -> list[Tab]:
        return [tab for tab in self._tabs.values() if time.monotonic() - tab.heard_at < _TAB_SECONDS]

    def mark_stale(self, part: Stale) -> None:
        for tab in self._tabs.values():
            tab.stale.add(part)

    def start_learning(self) -> None:
        if self._learning is None:
            self._learning = "Learning"
            self._tell(messages.Learn())

    def hear(self, message: messages.Learning) -> None:
        self._learning = None if message.ended else message.text
        if message.ended:
            for tab in self._tabs.values():
                tab.notes.append(Note(message.text, warning=True))

    def status(self, tally: messages.Tally, classes: Sequence[str]) -> dict[str, Any]:
        """What the bar shows."""
        keys = [{"name": name, "colour": class_colour(position)} for position, name in enumerate(classes)]
        return msgspec.structs.asdict(tally) | {"classes": keys, "learning": self._learning}

"""What the command's process and the App's process tell each other: one line of JSON a message."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Literal

import msgspec

NOTHING_LOST = "every saved edit is in the folder: run the command again"


class Message(msgspec.Struct, tag=True):
    pass


class Footage(msgspec.Struct):
    """A video under review. Clips need only its name."""

    name: str
    playable: str = ""
    """The copy that a browser can play, relative to the dataset."""
    size_wh: tuple[int, int] = (1, 1)
    seconds: float = 0


class VideoTask(msgspec.Struct):
    name: Literal["segments", "clips"]
    classes: list[str]
    videos: list[Footage]


class Start(Message):
    """To the App, first. The dataset's folder is its argument, since a path need not be text."""

    port: int
    video: str | None = None
    split: str | None = None
    limit: int | None = None
    database_uri: str | None = None
    encoding: str | None = None
    task: VideoTask | None = None
    """None for boxes."""


class Findings(Message):
    """To the App: the findings of each frame that was checked, as sentences."""

    by_frame: dict[str, list[str]]


class Learning(Message):
    """To the App: the step that learning is at or, once it has `ended`, the outcome."""

    text: str
    ended: bool = False


class Progressed(Message):
    step: str
    done: float
    total: float


class Opened(Message):
    """The App answers. `ticket_url` works once. `loaded` counts the frames that had to be read."""

    url: str
    ticket_url: str
    port: int
    frames: int
    to_review: int
    loaded: int


class Showing(Message):
    """The frames that are open in some tab."""

    frame_ids: list[str]


class Conflict(Message):
    text: str


class Check(Message):
    """Please validate these frames."""

    frame_ids: list[str]


class Learn(Message):
    """Please train, and pre-label the rest."""


class Tally(Message):
    """How far the review is. Of the `prelabels` of accepted frames, `prelabels_edited` were changed."""

    frames: int
    accepted: int
    prelabels: int
    prelabels_edited: int


class Failed(Message):
    message: str
    help: str = ""
    file: str | None = None
    line: int | None = None


_DECODER = msgspec.json.Decoder(
    Start | Findings | Learning | Progressed | Opened | Showing | Conflict | Check | Learn | Tally | Failed
)


class Channel:
    """One end of the pair of pipes. Any thread may send; what the other end no longer hears is dropped."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._lock = threading.Lock()

    def send(self, message: Message) -> None:
        with self._lock, suppress(OSError, ValueError):
            self._outgoing.write(msgspec.json.encode(message) + b"\n")
            self._outgoing.flush()

    def progress(self, step: str, done: float, total: float) -> None:
        self.send(Progressed(step, done, total))

    def __iter__(self) -> Iterator[Message]:
        """Ends when the other end closes or dies."""
        return (_DECODER.decode(line) for line in self._incoming if line.endswith(b"\n"))

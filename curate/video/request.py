"""What the user asks to have sampled, checked and in seconds."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat

from curate.core.errors import CurateError
from curate.video import selection
from curate.video.timeline import Timeline
from curate.video.times import parse_spans, parse_time

Time = float | str

DEFAULT_EVERY_SECONDS = 10.0
REASONS = ("blank", "blurred", "duplicate")
_SHORTEST_EVERY_SECONDS = 0.001
_SYNONYMS = {
    "blur": "blurred",
    "blurry": "blurred",
    "duplicates": "duplicate",
    "blanks": "blank",
    "black": "blank",
}


@dataclass(frozen=True)
class Request:
    """One of `every` and `count` is set. `spans` is the time that is not cut out."""

    every: float | None
    count: int | None
    keyframes: bool
    spans: list[selection.Span]
    drop: tuple[str, ...]

    def shares(self, timelines: Iterable[Timeline]) -> Iterable[int]:
        """Each video's part of `count`, for `choose`."""
        if self.count is None:
            return repeat(0)
        footages = [selection.footage(timeline, self.spans, self.keyframes) for timeline in timelines]
        return selection.share_out(self.count, footages)

    def choose(self, timeline: Timeline, share: int) -> list[int]:
        """The numbers of one video's frames, rising."""
        if self.every is None:
            return selection.spread(timeline, self.spans, share, self.keyframes)
        return selection.every(timeline, self.spans, self.every, self.keyframes)

    def stored_spans(self) -> list[tuple[float, float | None]]:
        """The spans with None for the video's end, as JSON has no infinity."""
        return [(start, end if end < math.inf else None) for start, end in self.spans]


def read_request(
    every: Time | None,
    count: int | None,
    keyframes: bool,
    start: Time | None,
    end: Time | None,
    skip: str | Sequence[str | tuple[Time, Time]],
    drop: str | Sequence[str],
) -> Request:
    """Raises CurateError for a value that makes no sense."""
    if every is not None and count is not None:
        raise CurateError("--every and --count both say how many frames to take", "give one of them")
    if count is not None and count < 1:
        raise CurateError(f"--count is {count}", "give 1 or more")
    step = DEFAULT_EVERY_SECONDS if every is None else _seconds("--every", every)
    if step < _SHORTEST_EVERY_SECONDS:
        raise CurateError(f"--every is {every}", f"give {_SHORTEST_EVERY_SECONDS} seconds or more")
    first = 0.0 if start is None else _seconds("--start", start)
    last = math.inf if end is None else _seconds("--end", end)
    if last <= first:
        raise CurateError(
            f"--end {end} is not after --start {start or 0}", "both count from the video's first frame"
        )
    texts = [skip] if isinstance(skip, str) else [s if isinstance(s, str) else f"{s[0]}-{s[1]}" for s in skip]
    spans = selection.kept_spans(first, last, [span for text in texts for span in parse_spans(text)])
    return Request(None if count else step, count, keyframes, spans, _reasons(drop))


def _seconds(option: str, time: Time) -> float:
    if not isinstance(time, str):
        if not 0 <= time < 1e9:
            raise CurateError(f"{option} is {time}", "give a number of seconds that is not negative")
        return float(time)
    try:
        return parse_time(time)
    except CurateError as error:
        raise CurateError(f"{option}: {error.message}", error.help) from None


def _reasons(drop: str | Sequence[str]) -> tuple[str, ...]:
    typed = (drop if isinstance(drop, str) else ",".join(drop)).lower().replace(",", " ").split()
    words = {_SYNONYMS.get(word, word) for word in typed}
    if unknown := words - {*REASONS, "all"}:
        raise CurateError(f'--drop does not know "{min(unknown)}"', f"choose from: {', '.join(REASONS)}, all")
    return tuple(reason for reason in REASONS if reason in words or "all" in words)

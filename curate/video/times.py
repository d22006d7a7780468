"""Times as people type and read them."""

import re
import unicodedata

from curate.core.errors import CurateError

_NUMBER = r"(?:\d{1,9}(?:[.,]\d*)?|[.,]\d+)"
_UNIT_SECONDS = {
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours", "小时", "小時", "时", "時"], 3600.0),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes", "'", "分钟", "分鐘", "分"], 60.0),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds", '"', "秒", "秒钟"], 1.0),
    "ms": 0.001,
}
_CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,6}):(\d{1,2}(?:[.,]\d*)?)")
_PART = re.compile(rf"({_NUMBER})\s*([^\d\s.,]*)\s*")
_DASH = re.compile(r"\s*(?:--?>?|[–—−~〜到至]|\.\.+|\bto\b)\s*")
_QUOTES = str.maketrans("′’″”", "''\"\"")
_JOINER = re.compile(r"(?<=[a-z])(?:\.?,? and |\.?, ?|\.(?!\d))")
_FORMS = "write seconds (90 or 2.5), minutes:seconds (1:30), 1:02:30, or units (1h 2m 30s)"


def parse_time(text: str) -> float:
    """Seconds meant by `90`, `2,5`, `1:30`, `1:02:30.5`, `1h30m`, `5 min` and the like."""
    plain = _plain(text)
    seconds = _from_clock(plain) if ":" in plain else _from_units(_JOINER.sub(" ", plain))
    if seconds is None:
        raise CurateError(f'"{text}" is not a time', _FORMS)
    return seconds


def parse_spans(text: str) -> list[tuple[float, float]]:
    """Seconds from and to in `10:00-20:00` or `-2:00, 40:00-`. An empty side is the video's start or end."""
    plain = _plain(text)
    # With one dash, a comma can only be a decimal comma.
    several = len(_DASH.findall(plain)) > 1
    return [_span(part.strip()) for part in (re.split(r"[,;、]", plain) if several else [plain])]


def _span(text: str) -> tuple[float, float]:
    sides = _DASH.split(text)
    if len(sides) != 2 or not any(sides):
        raise CurateError(
            f'"{text}" is not a stretch of time',
            "write FROM-TO, as in 10:00-20:00",
        )
    first, last = sides
    # In "10-20min" the one unit serves both ends.
    if re.fullmatch(_NUMBER, first) and (part := _PART.fullmatch(last)):
        first += part[2]
    if re.fullmatch(_NUMBER, first) and ":" in last and first.strip("0"):
        raise CurateError(f'"{first}" in "{text}" could be minutes or seconds', "write both times alike")
    start = parse_time(first) if first else 0.0
    end = parse_time(last) if last not in ("", "end") else float("inf")
    if end <= start:
        raise CurateError(f'"{text}" does not end after it starts', "put the earlier time first")
    return start, end


def format_time(seconds: float) -> str:
    """`1:05`, `0:02.4` or `1:02:03`: to a tenth of a second, in a form `parse_time` reads."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    tail = f"{tenths / 10:04.1f}".removesuffix(".0")
    return f"{hours}:{minutes:02}:{tail}" if hours else f"{minutes}:{tail}"


def _plain(text: str) -> str:
    # NFKC turns the full-width digits and colons of Chinese keyboards into ASCII.
    return unicodedata.normalize("NFKC", text.translate(_QUOTES)).strip().lower()


def _from_clock(text: str) -> float | None:
    match = _CLOCK.fullmatch(text.replace(" ", ""))
    if match is None:
        return None
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
    if seconds >= 60 or (match[1] and minutes >= 60):
        return None
    return hours * 3600 + minutes * 60 + seconds


def _from_units(text: str) -> float | None:
    parts = _PART.findall(text)
    if not parts or _PART.sub("", text):
        return None
    total, previous = 0.0, float("inf")
    for number, unit in parts:
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", number):
            raise CurateError(
                f'the comma in "{text}" could mark thousands or decimals',
                f"write {number.replace(',', '')} or {number.replace(',', '.')}",
            )
        # A bare number counts in the next unit down: "1h30" is 90 minutes.
        bare = {float("inf"): 1.0, 3600.0: 60.0, 60.0: 1.0}.get(previous)
        size = _UNIT_SECONDS.get(unit) if unit else bare
        if size is None or size >= previous:
            return None
        total += float(number.replace(",", ".")) * size
        previous = size
    return total

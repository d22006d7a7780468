"""Reading a frame's video and time from its name, for frames that were cut elsewhere."""

import math
import re

from curate.core.errors import CurateError
from curate.dataset.videos import Origin

_FIELDS = {
    "{video}": r"(?P<video>[^/]+)",
    "{number}": r"(?<!\d)(?P<number>\d{1,12})(?!\d)",
    "{seconds}": r"(?<![\d.])(?P<seconds>\d{1,12}(?:\.\d+)?)(?!\d)",
    "{ms}": r"(?<!\d)(?P<ms>\d{1,15})(?!\d)",
    "*": r"[^/]*",
}
_MOST_WILDCARDS = 3  # each multiplies the time that a name which does not match can take


class NamePattern:
    """A pattern such as `{video}_{number}`, matched against the end of a frame's path without its suffix."""

    def __init__(self, pattern: str, interval_seconds: float | None, default_video: str) -> None:
        parts = re.split(r"(\{\w*}|\*)", re.sub(r"(?i)\.(jpe?g|png|xml)$", "", pattern.replace("\\", "/")))
        fields = parts[1::2]
        times = [field for field in fields if field in ("{number}", "{seconds}", "{ms}")]
        if (
            not set(fields) <= _FIELDS.keys()
            or len(times) != 1
            or fields.count("{video}") > 1
            or fields.count("*") > _MOST_WILDCARDS
        ):
            help = "use one of {number}, {seconds} and {ms}, and if need be {video} and *: '{video}_{number}'"
            raise CurateError(f'the pattern "{pattern}" cannot give a time', help)
        if times == ["{number}"] and not (interval_seconds and 0 < interval_seconds < math.inf):
            raise CurateError("{number} needs the time from one number to the next", "add --interval SECONDS")
        self._regex = re.compile(
            "(?:^|/)" + "".join(_FIELDS.get(part) or re.escape(part) for part in parts) + "$"
        )
        self._field = times[0].strip("{}")
        self._unit_seconds = {"number": interval_seconds or 0, "seconds": 1, "ms": 0.001}[self._field]
        self._default_video = default_video

    def origin(self, name: str) -> Origin | None:
        found = self._regex.search(name)
        if found is None:
            return None
        video = found.groupdict().get("video", self._default_video).strip(". ") or self._default_video
        return Origin(video, round(float(found[self._field]) * self._unit_seconds, 6))

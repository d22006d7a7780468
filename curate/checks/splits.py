"""The rules about train, val and test."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from curate.checks.rules import Rule


class Leak(NamedTuple):
    """A frame on one `side` that tells a model about another side."""

    rule: Rule
    side: str
    id: str
    message: str


def find_leaks(
    sides: Mapping[str, Sequence[str]], copies: Mapping[str, str], videos: Mapping[str, str]
) -> Iterator[Leak]:
    """`copies` gives the first frame with each frame's bytes, and `videos` each frame's video."""
    picture_seen: dict[str, tuple[str, str]] = {}
    video_sides: dict[str, list[str]] = {}
    for side, ids in sides.items():
        for id in ids:
            other_side, other = picture_seen.setdefault(copies.get(id, id), (side, id))
            if other_side != side:
                what = "is also" if other == id else f'is a copy of "{other}"'
                yield Leak(Rule.SPLIT_OVERLAP, side, id, f'"{id}" in {side} {what} in {other_side}')
            elif id in videos and side not in (seen := video_sides.setdefault(videos[id], [])):
                seen.append(side)
                if len(seen) > 1:
                    message = f'the video "{videos[id]}" has frames in {seen[0]} and in {side}'
                    yield Leak(Rule.SPLIT_VIDEO, side, id, message)

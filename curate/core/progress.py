"""How long work tells its caller where it is."""

from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

Progress = Callable[[str, float, float], None]
"""Called with the step's name, the amount done and the total (0 where it is not known)."""

_T = TypeVar("_T")


def silent(step: str, done: float, total: float) -> None:
    """The default progress: none."""


def track(items: Collection[_T], step: str, progress: Progress) -> Iterator[_T]:
    """Yield the items, reporting each one."""
    for done, item in enumerate(items):
        progress(step, done, len(items))
        yield item
    if items:
        progress(step, len(items), len(items))

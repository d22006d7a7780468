"""Telling when two names are meant to be the same."""

import re
import unicodedata
from collections.abc import Iterable


def canonical(name: str) -> str:
    """The name without what typing varies: case, character width, separators and invisible characters."""
    return re.sub(r"[\s_\-\u200b-\u200d\ufeff]", "", unicodedata.normalize("NFKC", name).casefold())


def _one_slip_apart(a: str, b: str) -> bool:
    """Whether one letter was added, dropped, changed or swapped with its neighbour."""
    same = next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
    a, b = a[same:], b[same:]
    return a[1:] == b[1:] or a[1:] == b or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])


def likely_meant(name: str, choices: Iterable[str]) -> str | None:
    """The first choice that `name` is another spelling of; else the first that it is a likely typo of.

    Short words, and those that differ in a digit or in the first letter ("read", "head"), are no typos.
    """
    typed = canonical(name)
    forms = {choice: canonical(choice) for choice in choices if choice != name}
    respelled = (choice for choice, form in forms.items() if form == typed)
    mistyped = (
        choice
        for choice, form in forms.items()
        if len(form) >= 4
        and form[0] == typed[:1]
        and re.findall(r"\d", form) == re.findall(r"\d", typed)
        and (_one_slip_apart(typed, form) or f"{form}ing" == typed or f"{typed}ing" == form)
    )
    return next(respelled, None) or next(mistyped, None)


def choose_from(name: str, choices: Iterable[str], most: int = 12) -> str:
    """The remedy for a name that is none of the choices."""
    names = list(choices)
    if meant := likely_meant(name, names):
        return f'did you mean "{meant}"?'
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return f"choose from: {', '.join(names[:most])}{more}" if names else "there are none yet"

"""The rules about class names."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from curate.checks.rules import Fault, Rule
from curate.core.boxes import FrameTable
from curate.core.spelling import canonical, likely_meant

_TYPO_RARITY = 3
_MOST_COMPARED = 300


def misspellings(counts: Counter[str]) -> dict[str, str]:
    """Name -> the commoner name that it probably stands for. A typo must be much the rarer."""
    common = [name for name, _ in counts.most_common(_MOST_COMPARED) if name]
    first_of_form: dict[str, str] = {}
    found = {}
    for name, count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        first = first_of_form.setdefault(canonical(name), name)
        commoner = (other for other in common if counts[other] >= _TYPO_RARITY * count)
        if name and (meant := first if first != name else likely_meant(name, commoner)):
            found[name] = meant
    return found


def only_right_names(
    names: Sequence[str], listed: Sequence[str], aliases: Mapping[str, str]
) -> dict[str, str]:
    """Name -> class, for the unlisted names that are an alias or can be only one of the listed classes."""
    forms = Counter(map(canonical, listed))
    by_form = {canonical(name): name for name in listed if forms[canonical(name)] == 1}
    meant = {name: aliases.get(name) or by_form.get(canonical(name)) for name in set(names) - set(listed)}
    return {name: right for name, right in meant.items() if name and right}


def class_faults(table: FrameTable, listed: Sequence[str], right_names: Mapping[str, str]) -> Iterator[Fault]:
    counts = Counter(table.boxes.names.tolist())
    faulty = {"": (Rule.CLASS_MISSING, "a box has no class name")}
    misspelt = {} if listed else misspellings(counts)
    for name in counts.keys() - {"", *listed}:
        if name in right_names:
            faulty[name] = (Rule.CLASS_UNKNOWN, f'"{name}" stands for "{right_names[name]}"')
        elif listed:
            meant = likely_meant(name, listed[:_MOST_COMPARED])
            hint = f'; did you mean "{meant}"?' if meant else ""
            faulty[name] = (Rule.CLASS_UNKNOWN, f'"{name}" is not in the class list{hint}')
        elif meant := misspelt.get(name):
            message = f'"{name}" ({counts[name]:,} of them) looks like "{meant}" ({counts[meant]:,})'
            faulty[name] = (Rule.CLASS_SPELLING, message)
    if counts.keys().isdisjoint(faulty):
        return
    for row in np.flatnonzero([name in faulty for name in table.boxes.names]).tolist():
        name, frame = table.boxes.names[row], int(table.boxes.frame[row])
        rule, message = faulty[name]
        edits = {"name": right_names[name]} if name in right_names else {}
        yield Fault(rule, frame, row - int(table.starts[frame]), "name", message, edits)

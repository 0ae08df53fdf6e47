"""Saving only what a person changed, over a record that may have changed elsewhere meanwhile."""

from collections.abc import Iterator
from typing import Any, NamedTuple

Values = dict[str, Any]


class Clash(NamedTuple):
    """A value that both changed, each in another way."""

    place: tuple[str, ...]
    theirs: object


def merged(seen: Values, typed: Values, stored: Values) -> Values:
    """What is stored, with each value that was typed otherwise than it was seen."""
    if stored == seen:
        return dict(typed)
    result = dict(stored)
    for name in {**seen, **typed}:
        sides = seen.get(name), typed.get(name), stored.get(name)
        if inner := _all_records(sides):
            result[name] = merged(*inner)
        elif name not in typed:
            result.pop(name, None)
        elif name not in seen or sides[0] != sides[1]:
            result[name] = sides[1]
    return result


def clashes(seen: Values, typed: Values, stored: Values) -> Iterator[Clash]:
    for name in {**seen, **typed}:
        before, own, theirs = sides = seen.get(name), typed.get(name), stored.get(name)
        if inner := _all_records(sides):
            yield from (Clash((name, *clash.place), clash.theirs) for clash in clashes(*inner))
        elif before != own and theirs not in (before, own):
            yield Clash((name,), theirs)


def _all_records(sides: tuple[Any, ...]) -> list[Values] | None:
    """Each side as a record, if both have one now. One that neither had at first starts empty."""
    before, own, theirs = sides
    is_record = isinstance(own, dict) and isinstance(theirs, dict) and isinstance(before, dict | None)
    return [before or {}, own, theirs] if is_record else None

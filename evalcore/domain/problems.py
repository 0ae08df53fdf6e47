"""What validation found, in our own words. Values are left out, as a mistyped option may hold a key."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from evalcore.domain.text import count_of, did_you_mean

Problem = Mapping[str, Any]

# By the start of pydantic's name for the problem.
_DEMANDS = {
    ("missing", "string_too_short"): "is required",
    ("string_too_long",): "can have {max_length:,} characters at most",
    ("string_pattern",): "is not written as it must be",
    ("string",): "must be a text",
    ("int",): "must be a whole number",
    ("float", "finite", "decimal"): "must be a number",
    ("bool",): "must be true or false",
    ("date", "timezone"): "must be a date and time, such as 2026-03-31T09:30:00Z",
    ("tuple", "list", "set", "frozen_set", "iterable", "sequence"): "must be a list",
    ("dict", "mapping", "model", "dataclass"): "must be an object with named values",
    ("literal", "enum"): "must be {expected}",
    ("greater_than_equal",): "must be {ge:,.15g} or more",
    ("greater_than",): "must be more than {gt:,.15g}",
    ("less_than_equal",): "must be {le:,.15g} or less",
    ("less_than",): "must be less than {lt:,.15g}",
}
# Among several possible types, pydantic names the one that it tried as if it were a place.
_NO_PLACE = re.compile(r"str|int|float|bool|constrained-\w+|[\w-]*\[.*\]")


def explain_problems(problems: Sequence[Problem], options: Collection[str] = ()) -> str:
    places = [problem["loc"] for problem in problems]
    # A list whose entries are faulty also counts as too short.
    causes = [
        problem
        for problem, own in zip(problems, places, strict=True)
        if problem["type"] != "too_short" or not any(place[: len(own)] == own != place for place in places)
    ]
    return " ".join(dict.fromkeys(_explained(problem, options) for problem in causes[:3]))


def _explained(problem: Problem, options: Collection[str]) -> str:
    kind, limits = problem["type"], problem.get("ctx", {})
    if kind == "value_error":
        return f"{str(problem['msg']).rstrip('.').removeprefix('Value error, ')}."
    parts = [part for part in problem["loc"] if not _NO_PLACE.fullmatch(str(part))]
    names = (f"entry {part + 1}" if isinstance(part, int) else f"'{part}'" for part in reversed(parts))
    place = " of ".join(names) or "it"
    place = place[0].upper() + place[1:]
    if kind == "extra_forbidden":
        return f"{place} is not a known option.{did_you_mean(str(problem['loc'][-1]), options)}"
    if kind == "too_short":
        return f"{place} needs at least {count_of(limits['min_length'], 'entry', 'entries')}."
    if kind == "too_long":
        return f"{place} can have {count_of(limits['max_length'], 'entry', 'entries')} at most."
    demand = next((words for starts, words in _DEMANDS.items() if kind.startswith(starts)), "cannot be used")
    return f"{place} {demand.format_map(limits)}."

"""Users' regular expressions, which may not hold up a run."""

import math
import re
from contextlib import suppress
from functools import lru_cache

import regex

from evalcore.domain.errors import CallError
from evalcore.domain.text import composed

_SECONDS = 1.0
# A pattern that keeps timing out would otherwise cost a second on every case.
_PATIENCE = 3
_IMPATIENT_SECONDS = 0.02
# Counted repeats are written out when a pattern is compiled.
_MOST_REPEATS = 100_000
_COUNT = re.compile(r"([)}]?)[?+]?\{(\d{1,12})")


class Pattern:
    def __init__(self, source: str) -> None:
        counts = [(bool(group), max(1, int(count))) for group, count in _COUNT.findall(source)]
        inner = max((count for is_group, count in counts if not is_group), default=1)
        if inner * math.prod(count for is_group, count in counts if is_group) > _MOST_REPEATS:
            raise ValueError(f"its counted repeats multiply to over {_MOST_REPEATS:,}")
        try:
            self._compiled = regex.compile(composed(source))
        except (regex.error, RecursionError) as error:
            raise ValueError(str(error)) from None
        self._timeouts = 0

    def matches(self, text: str, *, whole: bool = False, first: bool = False) -> list[regex.Match[str]]:
        seconds = _SECONDS if self._timeouts < _PATIENCE else _IMPATIENT_SECONDS
        # The limit also counts other threads and the garbage collector, so one timeout proves nothing.
        for limit in (_IMPATIENT_SECONDS, seconds):
            with suppress(TimeoutError):
                if whole or first:
                    found = (self._compiled.fullmatch if whole else self._compiled.search)(
                        text, timeout=limit
                    )
                    return [found] if found else []
                return list(self._compiled.finditer(text, timeout=limit))
        self._timeouts += 1
        raise CallError(f"The pattern took over {seconds:g} s. Simplify its nested repeats.")


@lru_cache(maxsize=256)
def pattern_of(source: str) -> Pattern:
    return Pattern(source)


def checked(source: str | None, option: str) -> str | None:
    """For an option's validator."""
    try:
        pattern_of(source or "")
    except ValueError as error:
        raise ValueError(f"'{option}' is not a valid regular expression: {error}") from None
    return source or None

"""Reading a date that can mean only one day."""

from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache

_SPELLINGS = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y-%m-%dT00:00:00",
    "%Y-%m-%d 00:00:00",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%B %d %Y",
    "%b %d %Y",
)


# strptime is slow, and a large sheet has few distinct days.
@lru_cache(maxsize=20_000)
def days_meant(text: str) -> tuple[date, ...]:
    """Two for 03/04/2026, and none for what is no date."""
    with suppress(ValueError):
        return (date.fromisoformat(text),)
    days, bare = set(), " ".join(text.replace(",", " ").split())
    for spelling in _SPELLINGS:
        with suppress(ValueError):
            days.add(datetime.strptime(f"{bare}+0000", f"{spelling}%z").date())
    return tuple(sorted(days))

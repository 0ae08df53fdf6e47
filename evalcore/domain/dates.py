"""Reading a date, where day and month may stand either way round."""

from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache

_PLAIN = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y-%m-%dT00:00:00",
    "%Y-%m-%d 00:00:00",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%B %d %Y",
    "%b %d %Y",
)
# By field type. A year of two digits is read only where the order is known.
_SPELLINGS = {
    "date": (*_PLAIN, "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    "date-dmy": (*_PLAIN, "%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d.%m.%y", "%d-%b-%y"),
    "date-mdy": (*_PLAIN, "%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"),
}
DATE_TYPES = tuple(_SPELLINGS)


# strptime is slow, and a large sheet has few distinct days.
@lru_cache(maxsize=20_000)
def days_meant(text: str, kind: str) -> tuple[date, ...]:
    """Two for 03/04/2026 in no stated order, and none for what is no date."""
    with suppress(ValueError):
        return (date.fromisoformat(text),)
    days, bare = set(), " ".join(text.replace(",", " ").split())
    for spelling in _SPELLINGS[kind]:
        with suppress(ValueError):
            days.add(datetime.strptime(f"{bare}+0000", f"{spelling}%z").date())
    return tuple(sorted(days))

"""The one reader of dates, in a cell or in running text. Day and month may stand either way round."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from functools import cache, lru_cache

DATE_TYPES = ("date", "date-dmy", "date-mdy")

_LANGUAGES = ("en", "de", "es", "fr", "it", "nl", "pt")
_NAME = r"[^\W\d_]{3,10}"
_ORDINAL = r"(?:st|nd|rd|th|er|º|\.)?"
_SPELLINGS = [
    re.compile(rf"(?<![\w./-]){pattern}(?![\w/-]|[.,]\d)", re.I)
    for pattern in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<year>\d{4}) ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?) ?[日일号]",
        r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)",
        rf"(?P<day>\d\d?){_ORDINAL} (?:of |de )?(?P<month>{_NAME})\.?,? (?:de )?(?P<year>\d{{4}})",
        rf"(?P<day>\d\d?)(?P<mark>[-/]?)(?P<month>{_NAME})(?P=mark)(?P<year>\d{{4}}|\d\d)",
        rf"(?P<month>{_NAME})\.? (?P<day>\d\d?){_ORDINAL}(?:, ?| )(?P<year>\d{{4}})",
    )
]
_MIDNIGHT = re.compile(r"[T ]00:00(?::00(?:\.0+)?)?(?:Z|[+-]\d\d:?\d\d)?$")
_WEEKDAY_FIRST = re.compile(r"([^\W\d_]{2,10})\.?,? (.{5,30}\d)")
_DAY_AND_MONTH = re.compile(
    r"(?:(?<=\bam )|(?<=\bab )|(?<=\b(?:zum|vom|bis|dem|den) )|^)([0-3]?\d)\.(0?[1-9]|1[0-2])\.(?!\d)", re.I
)
_CLOCK = re.compile(r"\b(\d\d?):([0-5]\d)\b")
_YEAR = re.compile(r"\d{4}")


@cache
def names_of(part: str, language: str = "en", width: str = "wide") -> tuple[str, ...]:
    """Of the "months", from January, or of the "days", from Monday."""
    from babel import Locale

    names = getattr(Locale(language), part)["format"][width]
    return tuple(names[at] for at in sorted(names))


# A large sheet has few distinct days.
@lru_cache(maxsize=20_000)
def days_meant(text: str, kind: str = "date") -> tuple[date, ...]:
    """Two for 03/04/2026 in no stated order, and none for what is no date."""
    with suppress(ValueError):
        return (date.fromisoformat(text),)
    bare = _MIDNIGHT.sub("", " ".join(text.split()))
    found = next(filter(None, (spelling.fullmatch(bare) for spelling in _SPELLINGS)), None)
    if not found and (first := _WEEKDAY_FIRST.fullmatch(bare)) and first[1].lower() in _weekdays():
        return days_meant(first[2], kind)
    return _days(found.groupdict(), kind) if found else ()


@cache
def _weekdays() -> set[str]:
    widths = ((language, width) for language in _LANGUAGES for width in ("wide", "abbreviated"))
    return {name.lower().rstrip(".") for own in widths for name in names_of("days", *own)}


def respell_dates(text: str, spell: Callable[[date], str]) -> str:
    """The text with each date that means one day as `spell` writes it."""

    def respelled(found: re.Match[str]) -> str:
        days = _days(found.groupdict(), "date")
        return spell(days[0]) if len(days) == 1 else found[0]

    for spelling in _SPELLINGS if _YEAR.search(text) else ():
        text = spelling.sub(respelled, text)
    return text


def with_months_named(text: str, language: str) -> str:
    """Each date in figures with its month's name, as 8. Februar 2007 for 08.02.2007 or 31. März for 31.03."""

    def named(day: int, month: int) -> str:
        return f"{day}{'.' * (language == 'de')} {names_of('months', language)[month - 1]}"

    text = respell_dates(text, lambda day: f"{named(day.day, day.month)} {day.year}")
    return _DAY_AND_MONTH.sub(lambda found: named(int(found[1]), int(found[2])), text)


def clock_times(text: str, other: str) -> str:
    """Its times of day as numbers, so that 14:00 is found as the 14 of "14 Uhr" and 9:30 as 9.30.

    Where the other text has 20-18, 20:18 is a score, and so two numbers.
    """
    return "; ".join(
        f"{hour}; {minute}" if re.search(rf"\b{hour}[-–]{minute}\b", other) else f"{hour}.{minute}"
        for hour, minute in _CLOCK.findall(text)
    )


def _days(parts: dict[str, str], kind: str) -> tuple[date, ...]:
    year = parts["year"]
    if len(year) == 2:
        # Of three short numbers, any might be the year.
        if kind == "date":
            return ()
        year = str(datetime.strptime(f"{year}+0000", "%y%z").year)
    if "day" in parts:
        readings = [(_month(parts["month"]), int(parts["day"]))]
    else:
        first, second = int(parts["first"]), int(parts["second"])
        orders = {"date-dmy": (second, first), "date-mdy": (first, second)}
        # Nobody who writes dots puts the month first.
        order = orders.get("date-dmy" if parts["mark"] == "." else kind)
        readings = [order] if order else [*orders.values()]
    days = set()
    for month, day in readings:
        with suppress(ValueError):
            days.add(date(int(year), month, day))
    return tuple(sorted(days))


@lru_cache(maxsize=1000)
def _month(written: str) -> int:
    """0 for what is no month. A name may be cut short, as in Sept or Okt."""
    if written.isdecimal():
        return int(written)
    for language in _LANGUAGES:
        names = enumerate(names_of("months", language), 1)
        if len(fitting := [at for at, name in names if name.lower().startswith(written.lower())]) == 1:
            return fitting[0]
    return 0

"""Numbers with their units, so that 1.5 kg are 1500 g and "zwei Wochen" are 14 days."""

import re
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from evalcore.parsing.languages import ENGLISH
from evalcore.parsing.numbers import Number, numbers_in

SHARE, CENTS = "share", "cents"

# By Unicode's names for kinds and units, each as a multiple of its kind's first. A month has no fixed
# number of days, so it is a kind of its own.
_UNITS = {
    "duration": "second=1 millisecond=.001 minute=60 hour=3600 day=86400 week=604800",
    "months": "month=1 year=12",
    "mass": "gram=1 milligram=.001 kilogram=1000 tonne=1e6 ounce=28.349523125 pound=453.59237",
    "length": "meter=1 millimeter=.001 centimeter=.01 kilometer=1000 inch=.0254 foot=.3048 mile=1609.344",
    "area": "square-meter=1 square-centimeter=.0001 square-kilometer=1e6 square-foot=.09290304",
    "volume": "liter=1 milliliter=.001 gallon=3.785411784 cubic-meter=1000 cubic-centimeter=.001",
    "speed": "kilometer-per-hour=1 meter-per-second=3.6 mile-per-hour=1.609344",
    "energy": "joule=1 kilojoule=1000",
    "power": "watt=1 kilowatt=1000",
}
# Spellings that Unicode's data lacks.
_FURTHER = {"%": (SHARE, "0.01"), "percent": (SHARE, "0.01"), "per cent": (SHARE, "0.01")}
_FURTHER |= dict.fromkeys(("cent", "cents", "¢", "ct"), (CENTS, "0.01"))
_CURRENCIES = {"$": "dollar dollars usd", "€": "euro euros eur €", "£": "gbp £", "¥": "yen jpy"}
_FURTHER |= {name: (sign, "1") for sign, names in _CURRENCIES.items() for name in names.split()}
_FURTHER |= {"mins": ("duration", "60"), "hrs": ("duration", "3600"), "lbs": ("mass", "453.59237")}
_FURTHER |= {"°c": ("celsius", "1"), "°f": ("fahrenheit", "1")}
_CURRENCY_BEFORE = re.compile(r"([$€£¥]) ?$")
_BETWEEN_PARTS = re.compile(r",? ?(\w{1,3} )?")


class Unit(NamedTuple):
    kind: str
    factor: Fraction


class Quantity(NamedTuple):
    number: Number
    unit: Unit | None
    # Where its unit ends in the text.
    end: int

    def beside(self, other: Quantity) -> list[Fraction]:
        """What it can be worth in the other's unit."""
        value, own, theirs = self.number.value, self.unit, other.unit
        if own and theirs:
            kinds = {own.kind, theirs.kind}
            # Pounds are also money, and "60 km an hour" is read as a length.
            if kinds in ({"£", "mass"}, {"length", "speed"}):
                return [value]
            is_alike = len(kinds) == 1 or (CENTS in kinds and bool(kinds & _CURRENCIES.keys()))
            return [value * own.factor / theirs.factor] if is_alike else []
        if own and own.kind == SHARE:
            return [value, value * own.factor]
        return [value, value / theirs.factor] if theirs and theirs.kind == SHARE else [value]

    @property
    def may_be_just_a_word(self) -> bool:
        """With no unit, "one", "ein" and "un" are more often pronouns or articles."""
        return not self.unit and self.number.is_spelled and self.number.value == 1

    def equals(self, other: Quantity) -> bool:
        return other.number.value in self.beside(other)


def quantities_in(text: str, language: str = ENGLISH, *, spelled: bool = True) -> list[Quantity]:
    found: list[Quantity] = []
    for number in numbers_in(text, language, spelled=spelled):
        unit, unit_end = _unit_of(number, text, language)
        earlier = found[-1] if found else None
        # "1 hour 30 minutes" is one quantity.
        if (
            earlier
            and earlier.unit
            and unit
            and (earlier.unit.kind == unit.kind and earlier.unit.factor > unit.factor * number.value)
            and earlier.unit.factor > unit.factor
            and _BETWEEN_PARTS.fullmatch(text, earlier.end, number.start)
            and not re.search(r"\b(or|to|is|of|in)\b", text[earlier.end : number.start])
        ):
            total = earlier.number.value * earlier.unit.factor / unit.factor + number.value
            number = Number(total, text[earlier.number.start : number.end], earlier.number.start)
            found.pop()
        found.append(Quantity(number, unit, unit_end))
    return found


def units_named(text: str, language: str) -> set[Unit]:
    """With or without a number, as in "how many minutes"."""
    units = _spellings(language)[1]
    return {units[word] for word in re.findall(r"[^\W\d_]{2,}", text.lower()) if word in units}


def _unit_of(number: Number, text: str, language: str) -> tuple[Unit | None, int]:
    if number.end < len(text):
        pattern, units = _spellings(language)
        name = pattern.match(text, number.end)
        # "5 M" may be millions or moles, so a one-letter unit counts only as it is spelled.
        if name and (unit := units.get(name[1].lower() if name[1][1:] else name[1])):
            return unit, name.end()
    # A number between two dollar signs is a formula.
    if not text.startswith("$", number.end) and (
        sign := _CURRENCY_BEFORE.search(
            text, max(0, number.start - 2), number.start + 2 * number.written.startswith("-")
        )
    ):
        return Unit(sign[1], Fraction(1)), number.end
    return None, number.end


@cache
def _spellings(language: str) -> tuple[re.Pattern[str], dict[str, Unit]]:
    from babel.units import format_unit

    units = {name: Unit(kind, Fraction(factor)) for name, (kind, factor) in _FURTHER.items()}
    listed: list[tuple[str, ...]] = [(SHARE, "percent", "0.01")]
    listed += [(kind, *entry.split("=")) for kind, entries in _UNITS.items() for entry in entries.split()]
    for kind, unit, factor in listed:
        known_as = f"{ {'months': 'duration', SHARE: 'concentr'}.get(kind, kind) }-{unit}"
        for locale in dict.fromkeys(("en", "en_GB", language)):
            for written in (
                format_unit(count, known_as, length, locale=locale)
                for count in (1, 2, 5)
                for length in ("long", "short")
            ):
                name = re.sub(r"^\d\s?|\.$", "", written)
                # "In" is far more often the word, and a longer form such as "Tagen" is found by its start.
                if name != "in" and not re.search(r"\d", name):
                    units[name.lower() if name[1:] else name] = Unit(kind, Fraction(factor))
    names = "|".join(map(re.escape, sorted(units, key=len, reverse=True)))
    # After a slash or a power it is part of another unit, such as kg/h or s².
    ending = (
        "(?:(?<=[a-z]{4})n)?" * (language == "de") + r"(?![a-zà-öø-ɏа-я/^²³]|\}+ ?\^|[23]\b| squared| cubed)"
    )
    return re.compile(rf"(?:[-\s$~]|\\[,; ]?|(?:text|mathrm)\{{){{0,5}}?({names}){ending}", re.I), units

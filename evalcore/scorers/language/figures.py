"""Matching the figures of two texts, whatever their spelling, unit or rounding."""

import re
from fractions import Fraction
from itertools import pairwise

from evalcore.domain.text import excerpt
from evalcore.parsing.dates import days_meant
from evalcore.parsing.languages import ENGLISH
from evalcore.scorers.language.evidence import UNSURE_FAIL, UNSURE_PASS, Finding
from evalcore.scorers.language.quantities import SHARE, Quantity, quantities_in, units_named

# Two workings of one calculation differ by about this much through rounding.
_ROUNDING = Fraction(1, 100)
_YEARS = range(1000, 2100)
_YEAR = re.compile(r"\b[12]\d{3}\b")
_DECADES = re.compile(r"(?:in |during )?(?:(?:,? ?(?:and |to )?)(?:the )?[12]\d\d0['’]?s){1,4}\.?", re.I)
_MARKUP = re.compile(r"\\(?:text|math)\w*|\^ ?\{?[-−]?\d+\}?|<sup>.*?</sup>|(?<![\w/])\(?[a-h]\)")
_AREA_OR_VOLUME = re.compile(r"(?<=m)\^\{?([23])\}?(?!\d)")
_NAME_OR_DATE = re.compile(
    r"[A-Z][a-z]{3,}(?![a-z]* ?(?::|is|=))|\d:\d|\d[-/.]\d+[-/.]\d|\d ?[ap]\.?m\b|\d(st|nd|rd|th)\b"
)
_WORD = re.compile(r"[^\W\d_²³]{3,}")
_HEDGE = re.compile(
    r"\b(not|no|or|than|over(?<!\d over)|under|least|most|between)\b|n['’]t|[<>÷+]|\d ?[×*] ?(?!10)\d", re.I
)
_OR = re.compile(r",? or (?:\w ?= ?)?[$€£]?")
_FREE = re.compile(
    r"(?<!not )(?<!n't )(?<!feel )(?<!nicht )(?<!-)"
    r"\b(?:free|no charge|kostenlos|kostenfrei|gratis|gratuit[aoe]?s?)\b",
    re.I,
)
_MONEY = re.compile(r"[$€£¥]|\b(?:euros?|dollars?|pounds?|EUR|USD|GBP)\b", re.I)
_CLAUSE_END = re.compile(r"[.!?;,](?:\s|$)|\b(?:but|while|aber|pero|mais)\b")
_WORDS_A_FIGURE = 2
_NEARLY = 0.7


def by_figures(question: str, expected: str, answer: str, language: str) -> Finding | None:
    """Where both are little more than figures. Otherwise None."""
    wanted, given = _bare_figures(expected, language), _bare_figures(answer, language)
    if not (wanted and given) or days_meant(expected) or (len(given) > len(wanted) and not wanted[1:]):
        return None
    is_calculated = bool(quantities_in(question, language))
    others = [quantity for quantity in wanted if not any(other.equals(quantity) for other in given)]
    missing = [
        quantity
        for quantity in others
        if not (is_calculated and any(_is_rounded(other, quantity) for other in given))
    ]
    if not missing:
        # The words may be what differs, as in "$5 a month" and "$5 a week".
        own, theirs = (
            {word.lower()[:4] for word in _WORD.findall(_without_markup(text))} for text in (expected, answer)
        )
        if own - theirs and theirs - own:
            return None
        symbols = [_symbol_after(side[0], text) for side, text in ((wanted, expected), (given, answer))]
        if not (wanted[0].unit and given[0].unit) and all(symbols) and symbols[0] != symbols[1]:
            return Finding(1 - _NEARLY, "The answer has the expected figure, but in another unit.")
        pairs = zip(given, wanted, strict=False)
        if len(given) != len(wanted) or not all(
            quantity.equals(other) or _is_rounded(quantity, other) for quantity, other in pairs
        ):
            return Finding(
                1 - _NEARLY, "The answer has the expected figures, but among others or in another order."
            )
        reason = f"The answer gives '{excerpt(expected)}'{', or nearly so' * bool(others)}."
        return Finding(_NEARLY if others else 1.0, reason)
    # It may be the same in a unit that is not known here, or a part may not have been asked for.
    is_open = len(missing) < len(wanted) or any(_has_its_digits(other, missing[0]) for other in given)
    lacking = missing[0].number.written if wanted[1:] else excerpt(expected)
    reason = f"The answer has '{excerpt(answer)}' where '{lacking}' is expected."
    return Finding(1 - _NEARLY if is_open else 0.0, reason)


def without_what_is_converted(question: str, expected: str, answer: str, language: str) -> tuple[str, str]:
    """The question and the answer. Asked for 3 km in metres, an answer's own "3 km" is not the 3,000 m."""
    named = units_named(question, language)
    wanted = [quantity for quantity in quantities_in(expected, language) if quantity.unit in named]
    starts = [
        asked
        for asked in (quantities_in(question, language) if wanted else ())
        if any(asked.unit not in (None, own.unit) and asked.equals(own) for own in wanted)
    ]

    def without(text: str) -> str:
        for given in reversed(quantities_in(text, language) if starts else ()):
            if any(given.unit == asked.unit and given.equals(asked) for asked in starts):
                text = f"{text[: given.number.start]}this{text[given.end :]}"
        return text

    # An expected sentence may repeat it too, and is then checked as a whole.
    return (question, answer) if without(expected) != expected else (without(question), without(answer))


def respelled(answer: str, expected: str, language: str) -> str:
    """With each quantity that equals an expected one written as that is, such as 1500 g as 1.5 kg."""
    wanted = [quantity for quantity in quantities_in(expected, language) if quantity.unit]
    pieces, at = [], 0
    for given in quantities_in(answer, language) if wanted else ():
        if same := next((quantity for quantity in wanted if _is_converted(given, quantity)), None):
            pieces += [answer[at : _start(given, answer)], expected[_start(same, expected) : same.end]]
            at = given.end
    return "".join([*pieces, answer[at:]])


def alternative_figure(expected: str, answer: str) -> str | None:
    """As the 10 of "10 or 12", where only 12 is expected."""
    if len(wanted := _bare_figures(expected, ENGLISH)) != 1:
        return None
    for first, second in pairwise(quantities_in(answer)):
        others = [own.number.written for own in (first, second) if not own.equals(wanted[0])]
        is_alike = not first.unit or first.unit == second.unit
        if len(others) == 1 and is_alike and _OR.fullmatch(answer, first.end, second.number.start):
            return others[0]
    return None


def is_within_decades(expected: str, answer: str, question: str) -> bool:
    """Where only decades are expected, whether the answer's own years are of just those."""
    years = {year[:3] for year in set(_YEAR.findall(answer)) - set(_YEAR.findall(question))}
    return bool(_DECADES.fullmatch(expected.strip())) and years == set(re.findall(r"(\d{3})0", expected))


def chance_beside_free(question: str, expected: str, answer: str) -> float:
    """The most that it can be. "Free" is a rival of a price, and the clause closer to the question counts."""
    if not (_MONEY.search(expected) and _FREE.search(answer)) or _FREE.search(f"{question} {expected}"):
        return 1

    def words(text: str) -> set[str]:
        return {word[:6] for word in re.findall(r"[\w-]{4,}", text.casefold())}

    priced, free = (
        max(
            (len(words(question) & words(own)) for own in _CLAUSE_END.split(answer) if kind.search(own)),
            default=0,
        )
        for kind in (_MONEY, _FREE)
    )
    return 1 if priced > free else UNSURE_PASS if priced == free else UNSURE_FAIL


def _is_converted(given: Quantity, wanted: Quantity) -> bool:
    if not given.unit and wanted.unit and wanted.unit.kind == SHARE:
        return 0 < given.number.value == wanted.number.value / 100 < 1
    is_in_parts = " " in given.number.written
    return bool(given.unit) and (given.unit != wanted.unit or is_in_parts) and given.equals(wanted)


def _start(quantity: Quantity, text: str) -> int:
    return quantity.number.start - text.endswith(tuple("$€£¥"), 0, quantity.number.start)


def _without_markup(text: str) -> str:
    """Powers of units, as in K^{-1}, and labels such as (a)."""
    # Without its power, m^2 would be read as a length.
    text = _AREA_OR_VOLUME.sub(lambda power: "²" if power[1] == "2" else "³", text)
    return _MARKUP.sub(lambda found: found[0] if text.endswith("10", 0, found.start()) else " ", text)


def _bare_figures(text: str, language: str) -> list[Quantity]:
    text = re.sub(r"^\s*- (?=\d)", "-", _without_markup(text))
    found = quantities_in(text, language, spelled=False)
    is_bare = len(_WORD.findall(text)) <= _WORDS_A_FIGURE * len(found)
    return (
        found
        if is_bare
        and not _HEDGE.search(text)
        and ((found[1:] and "," in text) or not _NAME_OR_DATE.search(text))
        else []
    )


def _symbol_after(quantity: Quantity, text: str) -> str:
    """A unit's capital letter with any prefix, such as kV."""
    found = re.search(rf"{re.escape(quantity.number.written)} ?([kMmµn]?[A-Z])\.?\s*$", text)
    return found[1] if found else ""


def _is_rounded(given: Quantity, wanted: Quantity) -> bool:
    value, digits = wanted.number.value, wanted.number.written
    if digits.isdecimal() and value in _YEARS and given.number.written.isdecimal() and not wanted.unit:
        return False
    # A count is right or wrong, unless it is large.
    if value.denominator == given.number.value.denominator == 1 and abs(value) < 1000:
        return False
    last_place = (
        Fraction(1, 10 ** len(digits.partition(".")[2])) if re.fullmatch(r"-?[\d,]*\.?\d+", digits) else 0
    )
    allowed = max(_ROUNDING * abs(value), min(last_place / 2, abs(value) / 20))
    return any(abs(reading - value) <= allowed for reading in given.beside(wanted))


def _has_its_digits(given: Quantity, wanted: Quantity) -> bool:
    if (given.unit and wanted.unit) or not (given.number.value and wanted.number.value):
        return False
    own, other = (abs(quantity.number.value) for quantity in (given, wanted))
    return any(abs(own * Fraction(1000) ** power - other) <= _ROUNDING * other for power in range(-3, 4))

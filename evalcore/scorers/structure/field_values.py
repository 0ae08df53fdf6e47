"""Output fields as chat models write them: among other objects, with a time of day or a currency's name."""

import re
from collections.abc import Collection
from datetime import date
from fractions import Fraction
from functools import cache
from typing import Any

from evalcore.chat.messages import json_in, objects_in
from evalcore.parsing.currencies import SIGN, SIGNS
from evalcore.parsing.dates import days_meant
from evalcore.parsing.numbers import lone_number
from evalcore.scorers.structure.field_rules import value_named

# In the words just before an object.
_ASIDE = re.compile(r"\b(?:format|schema|template|example|confidences?)\W*(?:json)?\W*\Z", re.I)
# The last sentence before an object announces it, and negates nothing.
_CORRECTION = re.compile(
    r"(?:\A|[.!?\n])(?:(?!\b(?:no|not|previous)\b|n['’]t)[^.!?\n])*?"
    r"\b(?:correct|corrected|correction|right|final|fixed|revised|updated)\b"
    r"(?:(?!\b(?:no|not|above|previous)\b|n['’]t)[^.!?\n])*[.\s`]*(?:json\s*)?\Z",
    re.I,
)
_ALTERNATIVE = re.compile(r"\}[\s`,]*or\b", re.I)
_LEAD_IN = 80
_TIME_OF_DAY = re.compile(
    r"(?:(?<=\d)T|(?:,? (?:at )?|^))"
    r"(?:\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]\.?m\b\.?)?|\d\d? ?[ap]\.?m\b\.?)"
    r"(?: ?(?:Z|(?-i:[A-Z]{1,3}T|UTC))\b)?(?: ?[+-]\d\d:?\d\d)?(?:$|,? (?:on )?)",
    re.I,
)
# With no figure in it but a rate.
_REMARK = re.compile(r"(?<=\S) \((?:[^\d()]|\d[\d.,]{0,4} ?%)+\)$| (?:inkl|incl)\.? (?:MwSt|USt|VAT|tax)\.?$")
# What an invoice's lines count. Any other unit may change the value, as grams or cents do.
_COUNTED = frozenset({"pc", "pcs", "piece", "pieces", "unit", "units", "ea", "stk", "stück"})
_COUNTED |= {"hr", "hrs", "hour", "hours", "std", "stunden"}
_CURRENCY = re.compile(rf"(?<![^\W\d])(?:[A-Z]{{3}}|{SIGN})(?![^\W\d])|[€£¥₹$]")
_MINUS_APART = re.compile(r"^[-−–] (?=[^-]*\d[.,]\d\d\b)|(?<=[$€£¥A-Z])-$")
# After an amount with cents. Cr is also short for crore.
_CREDIT = re.compile(r"(?<=[.,]\d\d) ?CR$")
_LIKE_MONEY = re.compile(r"[$€£¥₹]|\d[.,]\d\d\b")
_SIGNS_IN_WORDS = {"euro": "€", "dollar": "$", "pound": "£", "yen": "¥"}
_IN_WORDS = re.compile(rf"\b({'|'.join(_SIGNS_IN_WORDS)})s?\b", re.I)
# What an answer may say where the document has no such value.
_NOT_THERE = re.compile(
    r"[-–—]+|n\.?a\.?|nil|unknown|missing"
    r"|(?:not|none) (?:provided|specified|stated|mentioned|listed|indicated"
    r"|available|applicable|found|given|present|shown)",
    re.I,
)
_WORD = re.compile(r"[^\W\d_]{2,}:?")


def candidates_in(output: str, expected: Collection[str]) -> list[dict[str, Any]]:
    """The objects that may be the answer. Several are left where the text does not say which one counts."""
    if isinstance(only := json_in(output), dict):
        return [only]
    found = [(before[-_LEAD_IN:], given) for before, given in objects_in(output)]
    found = [own for own in found if _has_any(holding(own[1], expected), expected)] or found
    found = [own for own in found if not _ASIDE.search(own[0])] or found
    is_corrected = bool(found) and _CORRECTION.search(found[-1][0])
    left = [given for _, given in (found[-1:] if is_corrected else found)]
    joined = {name: value for given in left for name, value in given.items()}
    # Objects that share no key are parts of one.
    return [joined] if left and len(joined) == sum(map(len, left)) else left


def offers_alternatives(output: str) -> bool:
    return _ALTERNATIVE.search(output) is not None


def holding(given: dict[str, Any], expected: Collection[str]) -> dict[str, Any]:
    """The object with the fields, which may be wrapped, as in {"invoice": {...}}."""
    inner = (value for value in given.values() if isinstance(value, dict))
    return next((own for own in (given, *inner) if _has_any(own, expected)), given)


def _has_any(given: dict[str, Any], expected: Collection[str]) -> bool:
    return any(value_named(given, name) is not None for name in expected)


def days_in(text: str, kind: str) -> set[date]:
    """What cannot be read by the field's type is read in both orders, with a short year last."""
    text = _TIME_OF_DAY.sub("", text)
    orders = (kind,) if days_meant(text, kind) else ("date-dmy", "date-mdy")
    return {day for order in orders for day in days_meant(text, order)}


def amount_in(text: str) -> Fraction | None:
    if (number := lone_number(text)) is not None:
        return number
    if (minus := _MINUS_APART.search(text)) and (
        number := lone_number(text[: minus.start()] + text[minus.end() :])
    ):
        return -number
    if (credit := _CREDIT.search(text)) and (number := lone_number(text[: credit.start()].strip())):
        return -abs(number)

    def unless_currency(word: re.Match[str]) -> str:
        name = word[0].rstrip(":").casefold()
        # The sign tells how thousands are written.
        if name in ("eur", "euro", "euros"):
            return "€"
        return "" if name in _COUNTED or {name, name.removesuffix("s")} & _currency_names() else word[0]

    return lone_number(_WORD.sub(unless_currency, _REMARK.sub("", text)).strip())


def is_money(value: object) -> bool:
    """With a currency's sign, or with its code and cents. SAR-001 is a reference."""
    return (
        bool(_CURRENCY.search(text := str(value)) and _LIKE_MONEY.search(text))
        and lone_number(text) is not None
    )


def is_no_money(value: object) -> bool:
    """As 10% and 10 hours are not."""
    return isinstance(value, str) and (value.endswith("%") or value.rpartition(" ")[2].casefold() in _COUNTED)


def says_it_is_missing(value: object) -> bool:
    return isinstance(value, str) and _NOT_THERE.fullmatch(value.strip().removesuffix(".")) is not None


def currency_named(value: object) -> str | None:
    """The code of what is only one currency's code, sign or name."""
    text = str(value).strip()
    codes = currencies_in(text) if _CURRENCY.fullmatch(text) or _IN_WORDS.fullmatch(text) else set()
    return codes.pop() if len(codes) == 1 else None


def currencies_in(value: object) -> set[str]:
    text = _IN_WORDS.sub(lambda word: _SIGNS_IN_WORDS[word[1].lower()], str(value))
    meanings = [SIGNS.get(sign, sign).split() for sign in _CURRENCY.findall(text)]
    meanings = [codes for codes in meanings if codes[0].casefold() in _currency_names()]
    # In CAD $5, the code says which dollar it is.
    return {code for codes in [own for own in meanings if not own[1:]] or meanings for code in codes}


@cache
def _currency_names() -> set[str]:
    """Such as MYR, RM, Malaysian and ringgit, of the currencies in use."""
    from babel import Locale
    from babel.core import get_global
    from babel.numbers import get_territory_currencies

    names, english = {"rm", "rs", "rp", "kr", "sterling"}, Locale("en")
    for country in get_global("territory_currencies"):
        for code in get_territory_currencies(country):
            names.update(f"{code} {english.currencies.get(code, '')}".casefold().split())
        # As in Ringgit Malaysia. A longer name may hold an everyday word.
        names.add(english.territories.get(country, "").casefold())
    return names

"""Numbers in text, however they are written."""

import re
import unicodedata
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
# Minding case, as 5m may be metres.
_SUFFIXES = {"k": 10**3, "K": 10**3, "M": 10**6, "B": 10**9, "bn": 10**9}
_LONGEST_NUMBER = 400

_NUMBER = re.compile(
    rf"""
    (?=[-−–.\d])                                  # so that a letter is passed over at once
    (?:(?<![\w)%])(?P<minus>[-−–])[$€£¥]?)?       # a hyphen after a word or number is no sign
    (?<![\d])(?:
        (?P<numerator>\d+)/(?P<denominator>0*[1-9]\d*)(?![\d/]|[.,]\d)
      | (?P<grouped>[1-9]\d{{0,2}}(?:(?:,\d\d)*(?:[,'’]\d{{3}})+)(?!\d)(?:\.\d+)?)   # 1,234.5  1,00,000
      | (?P<comma>[1-9]\d{{0,2}}(?:\.\d{{3}})+,\d+                                   # 1.234,5
          | [1-9]\d{{0,2}}(?:\.\d{{3}}){{2,}}(?![\d.]\d)                             # 1.234.567
          | (?<!\d,)\d+,\d+(?![\d]|[.,]\d))                                          # 12,5
      | (?P<point>\d+(?:\.\d+)?|(?<![\w.])\.\d+)
    )
    (?:e(?P<exponent>[-+]?\d{{1,3}})(?!\d))?
    (?:\ (?P<scale>{"|".join(SCALES)})\b|(?P<suffix>(?-i:{"|".join(_SUFFIXES)}))\b)?
    """,
    re.VERBOSE | re.IGNORECASE,
)
# LaTeX and typographic spellings of a thousands separator, and of a fraction.
_GROUP_COMMA = re.compile(r"(?<=\d)(?:\{,\}|,\\!)(?=\d{3}(?!\d))")
_GROUP_SPACE = re.compile(r"(?<=\d)(?:\\,|[\u00a0\u2009\u202f])(?=\d{3}(?!\d))")
_SPACED_GROUPS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?: \d{3})+(?!\d)")
# A date or a time of day is no number, and neither is its last part.
_DATE_OR_TIME = re.compile(
    r"(?<!\d)(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{4}|\d\d?(?::\d\d)+)(?!\d)"
)
# How accountants write a negative amount. A bare (5) is more often just a 5.
_IN_BRACKETS = re.compile(r"\(((?=[^)]*[$€£¥.,])[$€£¥]?[\d.,]+)\)")
_BESIDE_A_NUMBER = re.compile(r"[\s+$€£¥%]*(USD|EUR|GBP|JPY|CHF|CAD|AUD|INR)?[\s$€£¥%.]*")
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}")
_VULGAR_FRACTION = re.compile(r"(\d{0,9}) ?([¼-¾⅐-⅞])")


class Number(NamedTuple):
    value: Fraction
    written: str


def numbers_in(text: str) -> list[Number]:
    text = _DATE_OR_TIME.sub(" ", text)
    if amount := _IN_BRACKETS.fullmatch(text):
        text = f"-{amount[1]}"
    return [part for part in split_at_numbers(text) if isinstance(part, Number)]


def split_at_numbers(text: str) -> Iterator[str | Number]:
    """The numbers of a text, and what stands between them."""
    # Each pass costs as much as finding the numbers, and few texts need one.
    if "\\" in text or "{" in text or not text.isascii():
        text = _LATEX_FRACTION.sub(r"\1/\2", _GROUP_SPACE.sub(" ", _GROUP_COMMA.sub(",", text)))
    text, end = _SPACED_GROUPS.sub(lambda match: match[0].replace(" ", ""), text), 0
    if not text.isascii():
        text = _VULGAR_FRACTION.sub(_as_plain_fraction, text)
    for match in _NUMBER.finditer(text):
        if len(match[0]) <= _LONGEST_NUMBER:
            yield text[end : match.start()]
            yield Number(_value(match), match[0])
            end = match.end()
    yield text[end:]


def _as_plain_fraction(match: re.Match[str]) -> str:
    part = Fraction(unicodedata.numeric(match[2])).limit_denominator(10)
    return f"{'' if match[1] else ' '}{int(match[1] or 0) + part}"


def _value(match: re.Match[str]) -> Fraction:
    if match[0].isdecimal():
        return Fraction(int(match[0]))
    if match["numerator"]:
        value = Fraction(int(match["numerator"]), int(match["denominator"]))
    elif match["comma"]:
        value = Fraction(match["comma"].replace(".", "").replace(",", "."))
    else:
        value = Fraction(re.sub("[,'’]", "", match["grouped"] or match["point"]))
    if match["exponent"]:
        value *= Fraction(10) ** int(match["exponent"])
    value *= SCALES.get((match["scale"] or "").lower(), 1) * _SUFFIXES.get(match["suffix"], 1)
    return -value if match["minus"] else value


def lone_number(text: str) -> Fraction | None:
    """The value of a text that is one number, with nothing beside it but a currency or a percent sign."""
    numbers = numbers_in(text)
    rest = "".join(part for part in split_at_numbers(text) if isinstance(part, str))
    is_alone = _IN_BRACKETS.fullmatch(text) or _BESIDE_A_NUMBER.fullmatch(rest)
    return numbers[0].value if len(numbers) == 1 and is_alone else None

"""The one reader of numbers in text, however and in whichever language they are written."""

import re
import unicodedata
from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from evalcore.parsing.currencies import SIGN_OR_CODE
from evalcore.parsing.languages import ENGLISH

_ENGLISH_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6}
_ENGLISH_SCALES |= {"billion": 10**9, "trillion": 10**12}
# Minding case, as 5m may be metres.
_SUFFIXES = {"k": 10**3, "K": 10**3, "M": 10**6, "B": 10**9, "bn": 10**9}
SPELLED_IN = ("de", "en", "es", "fr", "it", "nl", "pt")
_LONGEST_NUMBER = 400
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－％￥", "0123456789.,-%¥")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−", "0123456789--")

_NUMBER = re.compile(
    rf"""
    (?=[-−–.\d\\¼-¾⅐-⅞])                                  # so that a letter is passed over at once
    (?:(?<![\w)%}}])(?P<minus>[-−–])\\?(?:[$€£¥][\ \xa0]?)?)?  # a hyphen after a word or number is no sign
    (?<!\d)(?:
        (?:(?P<whole>\d{{1,9}})\ ?)?(?:
            (?P<vulgar>[¼-¾⅐-⅞])
          | \\[dt]?frac\{{(?P<above>\d+)\}}\{{(?P<below>0*[1-9]\d*)\}}
          | (?<=\d\ )(?P<part>[1-7]/[2-8])(?![\d/]))
      | (?P<ratio>\d+(?:/|\ over\ )0*[1-9]\d*)(?![\d/]|[.,]\d)
      | (?P<ticked>[1-9]\d{{0,2}}(?:['’]\d{{3}})+,\d+)                                       # 1'234,5
      | (?P<grouped>[1-9]\d{{0,2}}(?:,\d\d)*(?:(?:[,'’]|\{{,\}}|,\\!)\d{{3}})+(?!\d)(?:\.\d+)?)  # 1,234.5
      | (?P<comma>(?<![.,])[1-9]\d{{0,2}}(?:(?:[\ \u00a0\u2009\u202f]|\\,)\d{{3}})+(?!\d)(?:[.,]\d+)?
          | [1-9]\d{{0,2}}(?:\.\d{{3}})+,\d+                                                 # 1.234,5
          | [1-9]\d{{0,2}}(?:\.\d{{3}}){{2,}}(?![\d.]\d)                                     # 1.234.567
          | (?<!\d,)\d+,\d+(?![\d]|[.,]\d))                                                  # 12,5
      | (?P<point>\d+(?:\.\d+)?|(?<![\w.])\.\d+)
    )
    (?:(?:[eE]|\ ?(?:[x×*·]|\\times|\\cdot)\ ?10(?:\^[{{(]?|(?=[⁻⁰¹²³⁴-⁹])))
       (?P<exponent>[-+−⁻]?[\d⁰¹²³⁴-⁹]{{1,3}})(?!\d)(?:(?<=\^[{{(]\d)[}})]|(?<=\^[{{(]..)[}})]|(?<=\^[{{(]...)[}})])?)?
    (?P<suffix>(?:{"|".join(_SUFFIXES)})\b)?
    """,
    re.VERBOSE,
)
# A thousand and more in one language, and a little over one in another.
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
# A date or a time of day is no number, and neither is its last part.
_DATE_OR_TIME = re.compile(
    r"(?<!\d)(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{4}|\d\d?(?::\d\d)+)(?!\d)"
)
# How accountants write a negative amount. A bare (5) is more often just a 5.
_IN_BRACKETS = re.compile(r"\((?=[^)]*[$€£¥.,])[$€£¥]?[\d.,]+[$€£¥]?\)")
# Not in a reference such as CAD-1001.
_CURRENCY = re.compile(
    rf"^(?![A-Z]{{3}}-\d+\s*$)(?P<before>[\s(+−–-]*)(?:{SIGN_OR_CODE})(?:(?<=[a-z])\.)?\s*(?=[-−–+.]?\d|[$€£¥])"
    rf"|(?<=\d)\s*(?:{SIGN_OR_CODE})(?=\.?\s*\)?\s*$)"
)
# As invoices have them: 250,- or 250/- for a whole amount, and 250,00- for a credit.
_NO_CENTS = re.compile(r"(?<=\d)[.,/][-–—]{1,2}(?![\d-])")
_MINUS_BEHIND = re.compile(r"(?<![-\d.,])(\d[\d.,]*[.,]\d\d)-(?!\d)")
_BESIDE_A_NUMBER = re.compile(rf"[\s+$€£¥%]*(?:{SIGN_OR_CODE})?[\s$€£¥%.]*")
# As fuel is priced in English: €1.799.
_UNIT_PRICE = re.compile(r"€\d\.\d\d[1-9]")
_PART_OF = re.compile(
    r"(?<!and a )(?<!and-a-)\b(?:(?P<half>(?:one[ -])?half(?:(?: of)? a)?|halbe[nr]?|med?i[oa]|demi|mezz[oa])"
    r"|(?P<three>three[ -])?quarters?(?: of)? a)[ -]",
    re.I,
)
_AND_A_HALF = re.compile(r"[ -]and[ -]a[ -]half\b", re.I)
_WORDS = re.compile(r"[^\W\d_]+(?:-(?!and-a-)[^\W\d_]+)*|\S")


class Number(NamedTuple):
    value: Fraction
    written: str
    start: int = 0
    # What 1.234 or 1,234 is in a language with the other decimal mark.
    elsewhere: Fraction | None = None

    @property
    def end(self) -> int:
        return self.start + len(self.written)

    @property
    def is_spelled(self) -> bool:
        return self.written[0].isalpha()


def numbers_in(text: str, language: str = ENGLISH, *, spelled: bool = False) -> list[Number]:
    """In their order. `spelled` adds those that are written in words."""
    if text.isdecimal() and len(text) <= _LONGEST_NUMBER:
        return [Number(Fraction(int(text)), text)]
    found = list(_in_digits(blanked(_DATE_OR_TIME, text), language))
    if found and _IN_BRACKETS.fullmatch(text):
        value, _, _, elsewhere = found[0]
        return [Number(-value, text, 0, elsewhere and -elsewhere)]
    return with_spelled(found, text, language) if spelled else found


def split_at_numbers(text: str) -> Iterator[str | Number]:
    """The numbers of an English text, in digits or words, and what stands between them."""
    end = 0
    for number in with_spelled(list(_in_digits(text, ENGLISH)), text, ENGLISH):
        yield from (text[end : number.start], number)
        end = number.end
    yield text[end:]


def lone_number(text: str) -> Fraction | None:
    """The value of a text that is one number, with nothing beside it but a currency or a percent sign."""
    # One sign stands for all, so that a minus or brackets around the currency are read alike.
    plain = _CURRENCY.sub(r"\g<before>$", text.translate(_FULL_WIDTH)).replace("$$", "$")
    plain = _MINUS_BEHIND.sub(r"-\1", _NO_CENTS.sub("", plain))
    if len(numbers := numbers_in(plain)) != 1:
        return None
    (number,) = numbers
    if not _BESIDE_A_NUMBER.fullmatch(plain[: number.start] + plain[number.end :]):
        return None
    # Where euros are written as in 1.500 €, a point stands between the thousands.
    if number.elsewhere and ("€" in text or "EUR" in text) and "." in number.written:
        return number.value if _UNIT_PRICE.search(text) else number.elsewhere
    return number.value


def decimal_mark(amount: str) -> str | None:
    """A point or a comma, where the amount itself shows which it has."""
    if not (digits := re.search(r"\d[\d.,]*[.,]\d+", amount)) or _EITHER_WAY.fullmatch(digits[0]):
        return None
    *others, last = re.findall("[.,]", digits[0])
    # A mark that comes twice stands between the thousands.
    return ({".": ",", ",": "."}[last]) if last in others else last


def with_plain_mark(amount: str, mark: str) -> str:
    """So that it has one reading. With a decimal comma, 12.000 is 12.000,00 and 1,234 1,2340."""
    return re.sub(
        rf"(?<![\d.,]){_EITHER_WAY.pattern}(?![.,]?\d)",
        lambda number: number[0] + ("0" if number[1] == mark else f"{mark}00"),
        amount,
    )


def blanked(pattern: re.Pattern[str], text: str) -> str:
    """Without the pattern's matches, and with everything else in its place."""
    return pattern.sub(lambda match: " " * len(match[0]), text)


def with_spelled(in_digits: list[Number], text: str, language: str) -> list[Number]:
    if language not in SPELLED_IN:
        return in_digits
    from text_to_num import Token, find_numbers

    class Word(Token):  # type: ignore[misc]
        def __init__(self, match: re.Match[str]) -> None:
            self.match = match

        def text(self) -> str:
            return self.match[0].lower()

    # "Million" in "2 million" belongs to that number.
    taken = {at for number in in_digits for at in range(number.start, number.end)}
    words = [Word(match) for match in _WORDS.finditer(text)]
    found = list(in_digits)
    for spelled in find_numbers(words, language, 0):
        start, end = words[spelled.start].match.start(), words[spelled.end - 1].match.end()
        if not (spelled.is_ordinal or start in taken):
            found.append(
                _scaled(Number(Fraction(str(spelled.value)), text[start:end], start), text, language)
            )
    parts = [*_parts_of_scales(text, language), *_with_a_half(found, text, language)]
    whole = (own for own in found if not any(part.start <= own.start < part.end for part in parts))
    return sorted([*whole, *parts], key=lambda number: number.start)


def _parts_of_scales(text: str, language: str) -> Iterator[Number]:
    """Such as half a million."""
    pattern, scales = _scales(language)
    for part in _PART_OF.finditer(text):
        if scale := pattern.match(text, part.end()):
            share = Fraction(2 if part["half"] else 3 if part["three"] else 1, 4)
            yield Number(share * scales[scale[1].lower()], part[0] + scale[0], part.start())


def _with_a_half(numbers: list[Number], text: str, language: str) -> Iterator[Number]:
    for number in numbers:
        if half := _AND_A_HALF.match(text, number.end):
            # "A million and a half" has half of its last word more.
            unit = _ENGLISH_SCALES.get(number.written.split()[-1].lower(), 1)
            value = number.value + Fraction(unit, 2)
            yield _scaled(Number(value, number.written + half[0], number.start), text, language)


def _in_digits(text: str, language: str) -> Iterator[Number]:
    for match in _NUMBER.finditer(text):
        if len(match[0]) > _LONGEST_NUMBER:
            continue
        factor = Fraction(10) ** int(match["exponent"].translate(_SUPERSCRIPTS)) if match["exponent"] else 1
        factor *= _SUFFIXES.get(match["suffix"], 1) * (-1 if match["minus"] else 1)
        value, elsewhere = _value(match) * factor, None
        if mark := _EITHER_WAY.fullmatch(match["grouped"] or match["point"] or ""):
            elsewhere = value * 1000 if mark[1] == "." else value / 1000
            if _has_decimal_comma(language):
                value, elsewhere = elsewhere, value
        yield _scaled(Number(value, match[0], match.start(), elsewhere), text, language)


def _value(match: re.Match[str]) -> Fraction:
    if digits := match["point"] or match["ratio"]:
        return Fraction(int(digits)) if digits.isdecimal() else Fraction(digits.replace(" over ", "/"))
    if match["ticked"]:
        return Fraction(re.sub("['’]", "", match["ticked"]).replace(",", "."))
    if match["grouped"]:
        return Fraction(re.sub(r"[^\d.]", "", match["grouped"]))
    if match["comma"]:
        digits = re.sub(r"\\,|\s", "", match["comma"])
        is_spaced_with_point = digits != match["comma"] and "," not in digits
        return Fraction(digits if is_spaced_with_point else digits.replace(".", "").replace(",", "."))
    if match["vulgar"]:
        part = Fraction(unicodedata.numeric(match["vulgar"])).limit_denominator(10)
    else:
        part = Fraction(match["part"] or f"{match['above']}/{match['below']}")
    return int(match["whole"] or 0) + part


def _scaled(number: Number, text: str, language: str) -> Number:
    pattern, scales = _scales(language)
    if not (word := pattern.match(text, number.end)):
        return number
    factor = scales[word[1].lower()]
    elsewhere = number.elsewhere and number.elsewhere * factor
    return Number(number.value * factor, number.written + word[0], number.start, elsewhere)


@cache
def _has_decimal_comma(language: str) -> bool:
    if language == ENGLISH:
        return False
    from babel.numbers import get_decimal_symbol

    return get_decimal_symbol(language) == ","


@cache
def _scales(language: str) -> tuple[re.Pattern[str], dict[str, int]]:
    """Words such as "Milliarden", as Unicode's locale data writes large numbers."""
    scales = dict(_ENGLISH_SCALES)
    if language != ENGLISH:
        from babel.numbers import format_compact_decimal

        for value in (count * 10**power for power in (3, 4, 6, 8, 9, 12) for count in (1, 2, 5)):
            for length in ("long", "short"):
                written = format_compact_decimal(value, format_type=length, locale=language)
                if (parts := re.fullmatch(r"(\d+)\s?(\D+?)\.?", written)) and not (
                    len(parts[2]) == 1 and parts[2].isascii()
                ):
                    scales[parts[2].lower().replace("\xa0", " ")] = value // int(parts[1])
    names = "|".join(map(re.escape, sorted(scales, key=len, reverse=True)))
    return re.compile(rf"[ \xa0]?({names})(?![a-zà-öø-ɏа-я])", re.I), scales

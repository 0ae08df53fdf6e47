import re
import unicodedata
from fractions import Fraction
from typing import Literal, NamedTuple

from pydantic import Field

from evalcore.scorers.base import Answer, NotApplicableError, Result, yes_or_no
from evalcore.scorers.extraction import TextScorer

_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
# Minding case, as 5m may be metres.
_SUFFIXES = {"k": 10**3, "K": 10**3, "M": 10**6, "B": 10**9, "bn": 10**9}
_LONGEST_NUMBER = 400

_NUMBER = re.compile(
    rf"""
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
    (?:\ (?P<scale>{"|".join(_SCALES)})\b|(?P<suffix>(?-i:{"|".join(_SUFFIXES)}))\b)?
    """,
    re.VERBOSE | re.IGNORECASE,
)
# LaTeX and typographic spellings of a thousands separator, and of a fraction.
_GROUP_MARK = re.compile(r"(?<=\d)(?:\{,\}|,\\!|\\,|[\u00a0\u2009\u202f])(?=\d{3}(?!\d))")
_SPACED_GROUPS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?: \d{3})+(?!\d)")
# A date or a time of day is no number, and neither is its last part.
_DATE_OR_TIME = re.compile(
    r"(?<!\d)(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{4}|\d\d?(?::\d\d)+)(?!\d)"
)
# How accountants write a negative amount. A bare (5) is more often just a 5.
_IN_BRACKETS = re.compile(r"\(((?=[^)]*[$€£¥.,])[$€£¥]?[\d.,]+)\)")
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}")
_VULGAR_FRACTION = re.compile(r"(\d{0,9}) ?([¼-¾⅐-⅞])")


class Number(NamedTuple):
    value: Fraction
    written: str


class NumberMatch(TextScorer):
    key = "number_match"
    title = "Number match"
    summary = "Passes when the number in the answer equals the expected one, however it is written."

    pick: Literal["last", "first"] = Field(
        default="last", title="Number to check", description="Which one counts in a text with several."
    )
    tolerance: float = Field(
        default=0, ge=0, title="Tolerance", description="The largest difference that still passes."
    )
    relative_tolerance: float = Field(
        default=0,
        ge=0,
        title="Relative tolerance",
        description="The same, as a fraction of the expected number: 0.01 is 1%.",
    )

    async def score(self, answer: Answer) -> list[Result]:
        wanted = [number for text in self.required_answers(answer) if (number := self._number(text))]
        if not wanted:
            raise NotApplicableError("The expected answer holds no number.")
        part = self.given(answer)
        if part is None:
            return self.nothing_extracted()
        given = self._number(part)
        if given is None:
            return yes_or_no(False, "The answer holds no number.")
        matched = next((number for number in wanted if self._is_close(given, number)), None)
        return yes_or_no(bool(matched), f"Got {given.written}, expected {(matched or wanted[0]).written}.")

    def _number(self, text: str) -> Number | None:
        text = _LATEX_FRACTION.sub(r"\1/\2", _GROUP_MARK.sub(",", text))
        text = _SPACED_GROUPS.sub(lambda match: match[0].replace(" ", ""), _DATE_OR_TIME.sub(" ", text))
        if amount := _IN_BRACKETS.fullmatch(text):
            text = f"-{amount[1]}"
        text = _VULGAR_FRACTION.sub(_as_plain_fraction, text)
        matches = [match for match in _NUMBER.finditer(text) if len(match[0]) <= _LONGEST_NUMBER]
        if not matches:
            return None
        match = matches[-1 if self.pick == "last" else 0]
        return Number(_value(match), match[0])

    def _is_close(self, given: Number, wanted: Number) -> bool:
        if given.value == wanted.value:
            return True
        # Through str, so that a tolerance of 0.1 is a tenth and not the float nearest to it.
        relative = Fraction(str(self.relative_tolerance)) * abs(wanted.value)
        return abs(given.value - wanted.value) <= max(Fraction(str(self.tolerance)), relative)


def _as_plain_fraction(match: re.Match[str]) -> str:
    part = Fraction(unicodedata.numeric(match[2])).limit_denominator(10)
    return f"{'' if match[1] else ' '}{int(match[1] or 0) + part}"


def _value(match: re.Match[str]) -> Fraction:
    if match["numerator"]:
        value = Fraction(int(match["numerator"]), int(match["denominator"]))
    elif match["comma"]:
        value = Fraction(match["comma"].replace(".", "").replace(",", "."))
    else:
        value = Fraction(re.sub("[,'’]", "", match["grouped"] or match["point"]))
    if match["exponent"]:
        value *= Fraction(10) ** int(match["exponent"])
    value *= _SCALES.get((match["scale"] or "").lower(), 1) * _SUFFIXES.get(match["suffix"], 1)
    return -value if match["minus"] else value

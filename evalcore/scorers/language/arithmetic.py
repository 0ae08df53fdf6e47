"""A sum in a worked answer that does not add up. In any doubt about what is meant, a step counts as right."""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise, permutations
from typing import NamedTuple

from evalcore.parsing.numbers import blanked, numbers_in
from evalcore.scorers.base import Span

_NOTE = re.compile(r"<<[^<>\n]{1,200}>>")
_DRESSING = re.compile(r"\\?[$€£]|\*\*(?!\d)|(?<![\d)])\*\*|\\[,;!]|\\left|\\right|&(?==)")
# A list's bullet, and the number of a step.
_LEAD = re.compile(r"^ *[-*] (?= *[\d(])|\b(?:step|day|week|part) \d{1,2}:", re.I | re.M)
_WRAPPED = re.compile(r"\\(?:boxed|text|textbf|mathbf|mathrm)\{([^{}]{1,40})\}")
_FRACTION = re.compile(r"\\[dt]?frac\{([^{}]{1,40})\}\{([^{}]{1,40})\}")
_CONTINUED = re.compile(r"(?:\\\\)?\n(?= *=)")
# As in "trays 1-3 = 18".
_RANGE = re.compile(r"(\d{1,2})-(\d{1,2})")
_TIMES = re.compile(r"\\times|\\cdot|[×·]|(?<=[\d) ])[xX](?= *[\d(.])")
_OVER, _MINUS = re.compile(r"\\div|÷"), re.compile("[−–]")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*|\.\d+")
_SIDE = r"[\d.(](?:[\d+*/()% -]|[.,](?=\d)){0,120}"
_EQUATIONS = re.compile(rf"(?<![A-Za-z\d_.,]){_SIDE}(?:=(?!=) *-?{_SIDE})+")
# What stands before it belongs to the sum, which is then not known whole.
_GOES_BACK = re.compile(
    r"(?:[-+*/^√_\\{}!<>%]|\d:|\b(?:of|times|plus|minus|by|and|than|twice|half|less|over|mod|log|ln|sin|cos|tan|sqrt))\s*$",
    re.I,
)
_GOES_ON = re.compile(
    r"[a-zA-Z^√\\{!_π²³?]|:\d| *(?:mod|\\?pi\b|\\(?:sqrt|frac)|[a-z]\b(?! [a-z]{2})"
    r"|[A-Za-z/]+ *[-+*/] *[\d(])"
)
_REMARK = re.compile(r"(?<=\d )\([a-z]{3}[a-z ]{0,30}\)", re.I)
_UNIT = re.compile(r"(?:(?<= )|(?<=\d)/)[a-z]{2,20}(?:/[a-z]{1,20})?", re.I)
_AMOUNT = rf"\d[\d.,]{{0,20}}(?: {{0,10}}{_UNIT.pattern})?"
_WITH_UNITS = re.compile(rf"(?<![\w.,]){_AMOUNT}(?: *[-+*/] *{_AMOUNT}){{1,12}} *(?==)", re.I)
# Words that are part of the number, a fraction of something, and a rate such as 2 miles/10 minutes.
_COUNTING = re.compile(
    r"illion|thousand|hundred|dozen|cent|squared|cubed|half|halves|third|quarter|pair|factorial|\bpi\b"
    r"|^\d+/\d+ [a-z]+ *$|[a-z]/\d",
    re.I,
)
_CONVERSIONS = (12, 24, 60, 100, 1000, 10**6, 10**9)
_ROUNDING = Fraction(1, 100)
_OPERATORS: dict[type, Callable[[Fraction, Fraction], Fraction]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


class Slip(NamedTuple):
    step: Span
    right: Fraction


def first_slip(text: str) -> Slip | None:
    if "=" not in text:
        return None
    plain = blanked(_CONTINUED, blanked(_LEAD, blanked(_DRESSING, text)))
    plain = _WRAPPED.sub(lambda found: found[1].rjust(len(found[0]) - 1) + " ", plain)
    plain = _FRACTION.sub(lambda found: f"(({found[1]})/({found[2]}))".ljust(len(found[0])), plain)
    plain = blanked(_REMARK, plain)
    for pattern, sign in ((_TIMES, "*"), (_OVER, "/"), (_MINUS, "-")):
        plain = _replaced(pattern, sign, plain)
    plain = _WITH_UNITS.sub(_without_units, plain)
    # A calculator's note stands between the equals sign and the result.
    slips = [
        slip for variant in dict.fromkeys([blanked(_NOTE, plain), plain]) for slip in _slips(variant, text)
    ]
    return min(slips, key=lambda slip: slip.step.start, default=None)


def _without_units(side: re.Match[str]) -> str:
    """Unlike units may stand for a conversion, as in 1 hour + 30 minutes."""
    units = {unit.lower().removesuffix("s") for unit in _UNIT.findall(side[0])}
    is_plain = len(units) == 1 or not re.search("[-+]", side[0])
    return blanked(_UNIT, side[0]) if is_plain and not _COUNTING.search(side[0]) else side[0]


def _replaced(pattern: re.Pattern[str], sign: str, text: str) -> str:
    return pattern.sub(lambda found: sign.ljust(len(found[0])), text)


def _slips(plain: str, text: str) -> Iterator[Slip]:
    for chain in _EQUATIONS.finditer(plain):
        sides = [
            Span(plain).part(*side.span()) for side in re.compile("[^=]+").finditer(plain, *chain.span())
        ]
        for left, right in pairwise(sides):
            end = right.start + len(right.text)
            is_first, is_last = left is sides[0], right is sides[-1]
            if (is_first and _GOES_BACK.search(plain, max(0, left.start - 12), left.start)) or (
                is_last and _GOES_ON.match(plain, end)
            ):
                continue
            has_unit = is_last and bool(re.match(r" [^\W\d]", plain[end : end + 2]))
            if (value := _unmet(left.text, right.text, has_unit)) is not None:
                yield Slip(Span(text).part(left.start, end), value)


def _unmet(left: str, right: str, has_unit: bool) -> Fraction | None:
    """The left side's value, if no reading of the two sides makes them equal."""
    if not re.search(r"[\d)%] *[-+*/]", left):
        return None
    if (ends := _RANGE.fullmatch(left)) and int(ends[1]) < int(ends[2]):
        return None
    sums, results = _values(left), _values(right)
    # People chain their steps, as in 2 + 3 = 5 * 4 = 20.
    results += _values(opening[0]) if results and (opening := _NUMBER.match(right)) else []
    # A line may open with a label, as in "Day 2 - 5 + 3 = 8".
    sums += _values(rest) if sums and len(_NUMBER.findall(rest := left.partition(" - ")[2])) > 1 else []
    decimals = len(re.sub(r"^[^.,]*[.,]?", "", right.rstrip("%) ")))
    last_digit = Fraction(1, 10**decimals)

    def is_met(value: Fraction, result: Fraction) -> bool:
        is_rounded = abs(value - result) < last_digit or (
            decimals > 0 and abs(value - result) <= abs(value) * _ROUNDING / 10
        )
        is_converted = has_unit and any(
            value * factor == result or result * factor == value for factor in _CONVERSIONS
        )
        return is_rounded or is_converted or value == -result

    is_wrong = sums and results and not any(is_met(value, result) for value in sums for result in results)
    return sums[0] if is_wrong else None


def _values(side: str) -> list[Fraction]:
    """With either decimal mark, and with a percentage as a share and as a number. None if it is no sum."""
    read = [numbers_in(written) for written in _NUMBER.findall(side)]
    if not all(len(found) == 1 for found in read):
        return []
    shape = _NUMBER.sub(" n ", side).strip()
    shape = shape.removesuffix(")") if shape.count(")") > shape.count("(") else shape
    shape = shape.removeprefix("(") if shape.count("(") > shape.count(")") else shape
    values = []
    for is_elsewhere in (False, True):
        for percent in dict.fromkeys([shape.replace("n %", "p"), shape.replace("%", "")]):
            numbers = ((is_elsewhere and number.elsewhere) or number.value for (number,) in read)
            with suppress(SyntaxError, KeyError, ZeroDivisionError):
                values.append(_evaluated(ast.parse(percent.strip(), mode="eval").body, numbers))
    return values


def _evaluated(node: ast.expr, numbers: Iterator[Fraction]) -> Fraction:
    match node:
        case ast.Name(name):
            return next(numbers) / (100 if name == "p" else 1)
        case ast.UnaryOp(ast.USub(), operand):
            return -_evaluated(operand, numbers)
        case ast.BinOp(left, sign, right):
            return _OPERATORS[type(sign)](_evaluated(left, numbers), _evaluated(right, numbers))
    raise SyntaxError


def follows_from(value: Fraction, given: Iterable[Fraction]) -> bool:
    """By one step from two of them, which may be a percentage and what it is taken of."""
    return any(
        value in (first + second, first - second, first * second, first / second)
        or value in (share := first * second / 100, first - share, first + share)
        for first, second in permutations(set(given) - {0}, 2)
    )

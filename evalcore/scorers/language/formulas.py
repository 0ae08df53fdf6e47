"""Telling whether an answer has an expected formula, whose signs a reading by words would drop."""

import re

_LONGEST_FORMULA = 120
_VARIABLE = r"(?<![A-Za-z])[a-z](?![A-Za-z])"
# Not a unit such as m/s, nor a name such as c++.
_ALGEBRA = re.compile(rf"{_VARIABLE}(?:[-+]\w|[/^]\d)|\w[-+]\d*{_VARIABLE}")
_WORD_OR_QUANTITY = re.compile(
    r"(?<![A-Za-z])(?!sqrt|sin|cos|tan|log|exp)[A-Za-z]{3}|^-?[\d.,]+(?: |[a-z]+[/^])"
)
_RESPELLINGS = [
    (re.compile(pattern, re.M), spelling)
    for pattern, spelling in (
        (r"[^\S\n]+", " "),
        ("[−–]", "-"),
        # A bullet, and a dash before a word.
        (r"^ ?- | - (?=[A-Za-z]{3,}\b(?!\())", "; "),
        (r"\\[dt]?frac(?:\{((?:[^{}]|\{[^{}]*\})*)\})", r"\1/"),
        (r"(?<=[\w)])\*\*(?=[\w(])", "^"),
        (r"\\(?:left|right|cdot|times)|[\\$*·×(){}]", ""),
        ("²", "^2"),
        ("³", "^3"),
        (r" {0,3}([-+/^]) {0,3}", r"\1"),
    )
]


def lacks_formula(expected: str, answer: str) -> bool:
    """False where the expected text is no formula."""
    if len(expected) > _LONGEST_FORMULA:
        return False
    # The answer need not repeat the "y =" that opens it.
    formula = _plain(expected).rpartition("=")[2].strip(" .")
    if _WORD_OR_QUANTITY.search(formula) or not _ALGEBRA.search(formula):
        return False
    signs = " ?".join(map(re.escape, formula.replace(" ", "")))
    return not re.search(rf"(?<![-+/^\w]){signs}(?![-+/^\w]|\.\d)", _plain(answer), re.I)


def _plain(text: str) -> str:
    for pattern, spelling in _RESPELLINGS:
        text = pattern.sub(spelling, text)
    return text

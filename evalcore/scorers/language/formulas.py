"""Telling whether an answer has an expected formula, whose signs a reading by words would drop."""

import re

_VARIABLE = r"(?<![A-Za-z\\])[a-z](?![A-Za-z])"
_ALGEBRA = re.compile(rf"{_VARIABLE} ?[-+=/^]|[-+=/^] ?\d*{_VARIABLE}|=.*\^")
# A text with words, or a figure with a unit such as 5 m/s.
_OTHER = re.compile(
    r"(?<![A-Za-z\\])(?!sqrt|sin|cos|tan|log|exp)[A-Za-z]{3}|^-?[\d.,]+ ?[a-zA-Z]+[/^]|^-?[\d.,]+ "
)
_RESPELLINGS = [
    (re.compile(pattern), spelling)
    for pattern, spelling in (
        (r"\\[dt]?frac(?:\{((?:[^{}]|\{[^{}]*\})*)\})", r"\1/"),
        (r"(?<=[\w)])\*\*(?=[\w(])", "^"),
        (r"\\(?:left|right|cdot|times)|[\\$*·×(){}]", ""),
        ("[−–]", "-"),
        ("²", "^2"),
        ("³", "^3"),
        (r" *([-+/^]) *", r"\1"),
    )
]


def lacks_formula(expected: str, answer: str) -> bool:
    """False where the expected text is no formula."""
    formula = _plain(expected).strip(" .")
    if _OTHER.search(formula) or not _ALGEBRA.search(formula):
        return False
    # The answer need not repeat the "y =" that opens it.
    signs = " *".join(map(re.escape, formula.rpartition("=")[2].replace(" ", "")))
    return not re.search(rf"(?<![-+/^\w]){signs}(?![-+/^\w]|\.\d)", _plain(answer))


def _plain(text: str) -> str:
    for pattern, spelling in _RESPELLINGS:
        text = pattern.sub(spelling, text)
    return text

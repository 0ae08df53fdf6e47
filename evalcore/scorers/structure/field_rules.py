"""How strictly an output field is compared."""

import re
import unicodedata
from collections.abc import Hashable, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple, Self

from evalcore.domain.text import name_key
from evalcore.parsing.numbers import lone_number

KINDS = ("loose", "exact", "similar", "within")

_USUAL_LIKENESS = Fraction(85, 100)
_RULE = re.compile(rf"({'|'.join(KINDS)})\b\s*(.*)", re.I)
# These marks change a figure or stand for a word, as in 1.38, -5, -$5, (5), C# and A & B.
_MEANINGFUL = re.compile(
    r"(?<=\d)(?:[.:]|/(?!\d{5})|,(?=\d\d?\b))(?=\d)|(?<=\d)(?<!\d{3})-(?=\d\d?\b)"
    r"|(?<![\w.,])[-.](?=\d)|^-(?=[^\s\d]{1,3} ?\d)|^\((?=\d[\d.,]*\)$)|(?<=[^\W\d])#(?! ?\d)|[%&@]"
)
# As in "12-14", "Unit 4, 12" and "Lot 2,4,6". More of them are a telephone number, and 1,38 is one number.
_FEW_SHORT_NUMBERS = re.compile(
    r"(?<!\d[.,/: -])\b(?!\d\d?,\d\d?(?!,?\d))\d\d?(?:(?:, ?| ?- ?| )\d\d?\b){1,2}(?![.,/: -]?\d)"
)
_DASH = re.compile("[‐‑‒–—−]")
_SPACED_SLASH = re.compile(r"(?<=\d) ?/ ?(?=\d)")
# Not % or a currency, as Tax and Tax % are two fields.
_DECORATION = re.compile(r"[.:/()'’?#*]")
_ADDRESS = re.compile(r"\w@\w|://")


class FieldRule(NamedTuple):
    kind: str = "loose"
    amount: Fraction = Fraction(0)
    is_relative: bool = False

    @classmethod
    def of(cls, text: str) -> Self:
        found = _RULE.fullmatch(text.strip())
        kind, written = (found[1].lower(), found[2]) if found else ("", "")
        amount, is_share = lone_number(written), written.endswith("%")
        if amount is not None and is_share:
            amount /= 100
        if kind in ("loose", "exact", "similar") and not written:
            return cls(kind, _USUAL_LIKENESS)
        if amount is not None and amount >= 0 and (kind == "within" or (kind == "similar" and amount <= 1)):
            return cls(kind, amount, is_share)
        raise ValueError(
            f"'{text}' is no rule. There are 'exact', 'loose', 'similar' or 'similar 90%', "
            "and 'within 0.05' or 'within 1%'"
        )

    def gap(self, wanted: Hashable, given: Hashable) -> float | None:
        """How far apart they are, or None if that is too far."""
        if self.kind == "within" and isinstance(wanted, Fraction) and isinstance(given, Fraction):
            allowed = self.amount * abs(wanted) if self.is_relative else self.amount
            return float(gap) if (gap := abs(wanted - given)) <= allowed else None
        if self.kind == "similar" and isinstance(wanted, str) and isinstance(given, str):
            from rapidfuzz.distance import Levenshtein

            longest, edits = max(len(wanted), len(given), 1), Levenshtein.distance(wanted, given)
            return edits if Fraction(edits, longest) <= 1 - self.amount else None
        return 0 if wanted == given else None


def loosely(text: str) -> str:
    """Without spaces and punctuation. In an e-mail or web address, every mark counts."""
    if _ADDRESS.search(text):
        return text
    text = _SPACED_SLASH.sub("/", _DASH.sub("-", text))
    text = _FEW_SHORT_NUMBERS.sub(lambda row: re.sub(r"\D+", "-", row[0]), text)
    kept = {at for found in _MEANINGFUL.finditer(text) for at in range(*found.span())}
    letters = (
        mark
        for at, mark in enumerate(text)
        if at in kept or not (unicodedata.category(mark)[0] in "PZ" or mark == "|")
    )
    return "".join(letters) or text


def value_named(values: Mapping[str, Any], name: str) -> Any:
    """`invoice_no` is the value of 'Invoice No.', unless another key is closer."""
    if name in values:
        return values[name]
    alike = (
        value
        for key_of in (name_key, _bare_key)
        for key, value in values.items()
        if key_of(key) == key_of(name)
    )
    return next(alike, None)


@lru_cache(maxsize=4096)
def _bare_key(name: str) -> str:
    return _DECORATION.sub("", name_key(name))

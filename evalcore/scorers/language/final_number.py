"""The number that a text gives as its final answer."""

import re
from collections.abc import Sequence

from evalcore.scorers.base import Span
from evalcore.scorers.language.final import Reading, concludes
from evalcore.scorers.language.quantities import Quantity, quantities_in

_DENIAL = re.compile(
    r"(\b(not|never|nicht|keine?|pas|no es|instead of|rather than)|n['’]t)( be| equal)?[\s*$€£]*$", re.I
)
_ALTERNATIVE = re.compile(r"[^\d.;]{0,15}\b(or|oder|ou|o)\b[\s*$€£]*", re.I)
_EQUALS = re.compile(r"[=≈]|\\approx")
# With more sentences than this an answer is working towards its result, which then comes last.
_DIRECT_SENTENCES = 3


def final_numbers(text: str, question: str, language: str) -> list[Quantity]:
    """One if it is clear, and otherwise each that could be meant, the likeliest first."""
    reading = Reading(text)
    for stated in reading.stated():
        if found := _results(stated, language):
            is_open = found[1:] and _ALTERNATIVE.fullmatch(text, found[0].number.end, found[1].number.start)
            return found if is_open else found[:1]
    sentences = reading.sentences()
    with_numbers = [(span, found) for span in sentences if (found := _results(span, language, spelled=False))]
    with_numbers = with_numbers or [
        (span, found) for span in sentences if (found := _results(span, language))
    ]
    if not with_numbers:
        return []
    closing, _ = with_numbers[-1]
    is_worked = len(with_numbers) > _DIRECT_SENTENCES or concludes(closing) or _EQUALS.search(text)
    meant = [
        quantity
        for sentence, _ in with_numbers[-1 if is_worked else 0 :]
        for quantity in _results(sentence, language)
    ]
    bold = [quantity for span in reading.emphasised() for quantity in _results(span, language)]
    if in_bold := [
        quantity for quantity in meant if any(quantity.number.start == other.number.start for other in bold)
    ]:
        meant = in_bold
    elif len(bold) == 1:
        meant += bold
    return _news(meant[::-1], question, language)


def _results(span: Span, language: str, *, spelled: bool = True) -> list[Quantity]:
    """Its numbers, less those that it denies or calculates with."""
    start = max((sign.end() for sign in _EQUALS.finditer(span.text)), default=0)
    found = [
        quantity
        for quantity in quantities_in(span.text, language, spelled=spelled)
        if quantity.number.start >= start
        and not _DENIAL.search(span.text, max(0, quantity.number.start - 20), quantity.number.start)
    ]
    found = [quantity for quantity in found if not quantity.may_be_just_a_word] or found
    return [
        quantity._replace(number=quantity.number._replace(start=span.start + quantity.number.start))
        for quantity in (found[:1] if start else found)
    ]


def _news(found: Sequence[Quantity], question: str, language: str) -> list[Quantity]:
    """Without the figures that only repeat the question's."""
    asked = {quantity.number.value for quantity in quantities_in(question, language)} if found[1:] else set()
    return [quantity for quantity in found if quantity.number.value not in asked] or list(found)

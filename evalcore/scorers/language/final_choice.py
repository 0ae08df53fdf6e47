"""The option that an answer to a multiple-choice question settles on."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from evalcore.domain.datasets.choices import LETTERS, plain_option
from evalcore.scorers.base import Span
from evalcore.scorers.language.final import Reading

_DRESSING = (
    r"(?:[\s*_$\"'“`:{]|\\(?:text\w*|math\w+|boxed)|\\[(\[]|\((?=[A-Z] ?[,&/])"
    r"|(?i:option|choice|letter|therefore|clearly)\b)*"
)
# "A" and "I" are also words, so before another word they need a mark or a verb such as "is".
_LETTER = (
    r"(?:[(\[](?P<closed>[A-Za-z])[)\]]|(?P<small>[a-z])(?=\)|\W*\Z)"
    r"|(?P<bare>[B-HJ-Z]|[AI](?! (?!(?:is|or|and|because|since|as|seems|looks)\b)[a-z]))"
    r"(?![A-Za-z\d'’^_/-]| ?=|\.[a-zA-Z]))"
)
_OPENING = re.compile(_DRESSING + _LETTER)
_FURTHER = re.compile(rf"[\s*)$]*(?:,? ?(?:or|and|oder|und|&|/)|,){_DRESSING}{_LETTER}")
_JOINED = re.compile(r"\(([A-Z]{2,4})\)")
_NAMED = re.compile(
    r"(?<![\w)])\((?P<closed>[A-Z])\)|(?<![\w(/])(?P<marked>[A-Z])\)"
    r"|\b(?i:option|choice|answer|choose|pick|select|go with|it is|it['’]s) "
    r"\**(?P<bare>[A-Z])(?![\w'’-]|(?<=[AI]) (?!is\b)[a-z])"
)
_DENIED_BEFORE = re.compile(
    r"(\b(not|nor|neither|unlike|eliminate|rule out|rather than|instead of)|n['’]t)"
    r"( be| an?| the| option)*[\s*(]*$",
    re.I,
)
_DENIED_AFTER = re.compile(
    r"(?:(?!\b(?:because|since|while|whereas|but)\b)[^.,;\n]){0,60}?"
    r"\b(is|are)(?: also| \w+ly)? ?(incorrect|wrong|false|n['’]t|not (correct|right))",
    re.I,
)
_LINE_FOR_B = re.compile(r"^[-*( ]*B[).:]", re.M)
_SECOND_PART = re.compile(r"(?:^|\. )\(?b\) [A-Z]", re.M)
_PICKS = re.compile(r"\b(?:(?:best|closest|most)\b.{0,150}\bis|choose|pick|go with)\W*\Z", re.I)
_LINK = re.compile(r"[\s*_$).:}\]–-]*")


class Choice(NamedTuple):
    at: int
    span: Span


class Chosen(NamedTuple):
    choices: list[Choice]
    # It offers them all, where otherwise it is only unclear which one it means.
    is_hedged: bool = False


def final_choice(text: str, options: Sequence[str]) -> Chosen:
    reading = Reading(text)
    statements = [
        (span, found)
        for span in reading.stated()
        if (found := _opening(span, options)).choices or (found := _mentioned(span, options)).choices
    ]
    # A model that fails to stop goes on to answer its prompt's examples.
    for (later, _), (earlier, found) in reversed(list(pairwise(statements))):
        if reading.runs_on(earlier, later):
            return found
    sentences = [] if reading.breaks_off else reading.sentences()
    if statements:
        found = statements[0][1]
        return _picked_among(found, sentences[-1], options) if found.is_hedged and sentences else found
    if (opening := _opening(reading.whole, options)).is_hedged:
        return opening
    bold = [
        choice
        for span in reading.emphasised()
        for choice in (_opening(span, options).choices or _mentioned(span, options).choices)
    ]
    closing = next(
        (
            found
            for span in sentences[:-3:-1]
            if (found := _alone(span, options) or _mentioned(span, options)).choices
        ),
        Chosen([]),
    )
    if len({choice.at for choice in bold}) == 1:
        return Chosen(bold[-1:])
    # An answer that opens with A and has a line for B is going through the options.
    if not opening.choices or (opening.choices[0].at == 0 and _LINE_FOR_B.search(text)):
        return closing
    # Small letters may be the question's parts, which it works out in turn.
    if opening.choices[0].span.text == "a" and _SECOND_PART.search(text):
        return closing
    by_letter = [choice for choice in closing.choices if choice.span.text in LETTERS]
    return Chosen(opening.choices + (by_letter if len(by_letter) == 1 else []))


def _picked_among(offered: Chosen, closing: Span, options: Sequence[str]) -> Chosen:
    """An answer that offers several options may go on to call one of them the best."""
    match _mentioned(closing, options).choices:
        case [picked] if picked.at in {choice.at for choice in offered.choices}:
            if _PICKS.search(closing.text[: picked.span.start - closing.start]):
                return Chosen([picked])
    return offered


def _alone(sentence: Span, options: Sequence[str]) -> Chosen | None:
    """A line that is only a letter."""
    return _opening(sentence, options) if len(sentence.text.strip("*(). ")) == 1 else None


def _letter(span: Span, found: re.Match[str]) -> Choice:
    group = found.lastgroup or 0
    return Choice(LETTERS.index(found[group].upper()), span.part(*found.span(group)))


def _opening(span: Span, options: Sequence[str]) -> Chosen:
    """The letter that a text starts with, and any that it joins to it."""
    texts = list(map(plain_option, options))
    whole = plain_option(span.text.strip("*_\"'“” \n"))
    if len(whole) > 3 and texts.count(whole) == 1:
        return Chosen([Choice(texts.index(whole), span.part(0))])
    # As in (AC). An abbreviation such as (DNA) is out of order, or has a letter that is no option's.
    places = [LETTERS.index(letter) for letter in joined[1]] if (joined := _JOINED.match(span.text)) else []
    if places and places == sorted(places) and places[-1] < len(options):
        return Chosen([Choice(at, span) for at in places], is_hedged=True)
    found, letters, end = _OPENING.match(span.text), [], 0
    while found and (choice := _letter(span, found)).at < len(options):
        letters.append(choice)
        found = _FURTHER.match(span.text, end := found.end())
    if len(letters) != 1:
        return Chosen(letters, is_hedged=bool(letters))
    if _DENIED_AFTER.match(span.text, end):
        return Chosen([])
    # A letter with another option's text can mean either.
    link = _LINK.match(span.text, end)
    rest = span.part(link.end() if link else end)
    said = plain_option(rest.text.strip("*_"))
    is_other = said in texts and said != texts[letters[0].at]
    return Chosen([*letters, Choice(texts.index(said), rest)] if is_other else letters)


def _mentioned(span: Span, options: Sequence[str]) -> Chosen:
    """The options that a sentence names by a marked letter or, failing that, by their text."""
    named = [
        choice for found in _NAMED.finditer(span.text) if (choice := _letter(span, found)).at < len(options)
    ]
    if not named:
        patterns = (r"\s+".join(map(re.escape, option.rstrip(".").split())) for option in options)
        named = [
            Choice(at, span.part(*found.span()))
            for at, pattern in enumerate(patterns)
            if pattern
            for found in re.finditer(
                rf"(?<![A-Za-zÀ-ɏ\d])(?<!\d[.,]){pattern}(?![A-Za-zÀ-ɏ\d]|[.,]\d)",
                span.text,
                re.I if pattern[1:] else 0,
            )
        ]
        # "Blue whale" is not also "whale".
        named = [
            choice
            for choice in named
            if not any(choice.span.text in other.span.text != choice.span.text for other in named)
        ]
    kept = []
    for choice in named:
        start = choice.span.start - span.start
        is_denied = _DENIED_BEFORE.search(span.text, max(0, start - 40), start) or _DENIED_AFTER.match(
            span.text, start
        )
        kept += [] if is_denied else [choice]
    is_hedged = len({choice.at for choice in kept}) > 1 and bool(re.search(r"\b(or|oder|ou)\b", span.text))
    return Chosen(kept, is_hedged)

"""Whether an answer that holds the expected words also means them."""

import re
from collections.abc import Sequence
from itertools import pairwise

from evalcore.scorers.language import conflicts
from evalcore.scorers.language.words import Word, Words, meaning_of, words_of

# Right before the expected words, these make them something else.
_QUALIFIERS = frozenset({"than", "over", "under", "above", "below", "new", "north", "south", "east", "west"})
# After one of these, the expected words are mentioned but not asserted.
_DOUBTS = frozenset({"doubt", "whether", "if", "unless", "unsure", "false", "wrongly", "mistakenly", "myth"})
# Later in the sentence, these may take them back.
_TURNS = frozenset({"but", "however", "actually", "instead"})
_STOPS = (".", "!", "?")
_NAME, _BETWEEN_NAMES = r"\b[A-Z][\w-]*+(?: [A-Z][\w-]*+){0,3}+", re.compile(",? and |, ")
_ASKS_WHO = re.compile(r"^(?:who|which)\b", re.I)
_SUBJECT = re.compile(
    rf"(?:The )?({_NAME}) (?:[a-z]+ed|is|was|are|were|has|had|won|beat|led|wrote|made|took)\b"
)
_NAMES = re.compile(rf"{_NAME}(?:(?:{_BETWEEN_NAMES.pattern}){_NAME}){{1,20}}")


def is_plainly_given(wanted: Words, said: Words, asked: Words) -> bool:
    """Whether the wanted words stand in a row, with nothing around them that could change their sense."""
    if _has_rival(wanted, said, asked):
        return False
    return any(
        not (before and before[-1].written in _QUALIFIERS)
        and not any(word.kind == "negation" or word.written in _DOUBTS for word in before)
        and not any(word.written in _TURNS for word in after)
        for before, after in _mentions(wanted, said)
    )


def is_under_negation(wanted: Words, said: Words) -> bool:
    mentions = _mentions(wanted, said)
    return bool(mentions) and all(
        any(word.kind == "negation" or word.written in _DOUBTS for word in before) for before, _ in mentions
    )


def _has_rival(wanted: Words, said: Words, asked: Words) -> bool:
    """Another figure beside an expected one, or another of the choices that the question offers."""
    figures = [word for word in wanted if word.kind == "number"]
    if figures and len(meaning_of(wanted)) <= 2 * len(figures):
        others = conflicts.absent(said, wanted, asked)
        return any(other.kind == "number" and other.unit == figures[0].unit for other in others)
    keys = [word.key for word in asked if word.has_meaning or word.key == "or"]
    if "or" not in keys or not _mentions(wanted, asked):
        return False
    at = len(keys) - 1 - keys[::-1].index("or")
    choices = {*keys[at - 1 : at], *keys[at + 1 : at + 2]} - {word.key for word in wanted}
    return any(word.key in choices for word in said)


def _mentions(wanted: Words, text: Words) -> list[tuple[list[Word], list[Word]]]:
    """For each place where the words stand in a row: its clause up to there, and the rest of its sentence."""
    run, among = [wanted[at] for at in _counted(wanted)], _counted(text)
    found = []
    for start in range(len(among) - len(run) + 1) if run else ():
        if all(_is_same(word, text[among[start + step]]) for step, word in enumerate(run)):
            first, last = among[start], among[start + len(run) - 1]
            opening = next(
                (at for at in reversed(range(first)) if text[at].kind == "pause" or text[at].key == "but"), -1
            )
            end = next((at for at in range(last, len(text)) if text[at].key in _STOPS), len(text))
            before = [word for word in text[opening + 1 : first] if word.key not in ("a", "an", "the")]
            found.append((before, list(text[last + 1 : end])))
    return found


def _counted(words: Words) -> list[int]:
    """The places of all but articles, commas, and units, which their numbers carry."""
    return [
        at
        for at, word in enumerate(words)
        if word.kind != "pause"
        and word.key not in ("a", "an", "the")
        and not (at and words[at - 1].unit and words[at - 1].written.endswith(f" {word.written}"))
    ]


def _is_same(wanted: Word, said: Word) -> bool:
    """Stems are too lax here, as employer and employee share one. So are values: version 3.1 is not 3.10."""
    if wanted.kind == "content":
        return wanted.written.removesuffix("s") == said.written.removesuffix("s")
    is_padded = (
        not wanted.unit and "." in wanted.written and "." in said.written and wanted.written != said.written
    )
    return wanted.equals(said) and not is_padded and bool(said.span or not wanted.span)


def rival_subject(question: str, accepted: Sequence[str], answer: str) -> str | None:
    """Another name that the answer to a "Who" opens with, as in "The Patriots beat the Broncos"."""
    if not (_ASKS_WHO.search(question) and (subject := _SUBJECT.match(answer.replace("**", "")))):
        return None
    known = {word.key for text in (question, *accepted) for word in words_of(text)}
    own = meaning_of(words_of(subject[1]))
    return subject[1] if own and not any(word.key in known for word in own) else None


def rival_ordinal(wanted: Words, said: Words, asked: Words) -> Word | None:
    """As the "second" of "second floor", where "fourth floor" is wanted."""
    own, known = (
        {(word.key, noun.key) for word, noun in pairwise(text) if word.kind == "loose" and noun.has_meaning}
        for text in (wanted, (*wanted, *asked))
    )
    nouns = {noun for _, noun in own}
    rivals = (
        word
        for word, noun in pairwise(said)
        if word.kind == "loose" and noun.key in nouns and (word.key, noun.key) not in known
    )
    return next(rivals, None)


def further_item(expected: str, answer: str) -> str | None:
    """A name that the answer adds to an expected list of names."""
    if not _NAMES.fullmatch(expected):
        return None
    wanted = set(_BETWEEN_NAMES.split(expected))
    lists = (_BETWEEN_NAMES.split(found) for found in _NAMES.findall(answer))
    return next(
        (name for names in lists if wanted < set(names) for name in names if name not in wanted), None
    )

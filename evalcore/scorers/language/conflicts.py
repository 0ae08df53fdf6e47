"""Small differences that reverse a sentence, and that overlap and entailment both tend to miss."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalcore.scorers.language.words import Word, Words, meaning_of


class _Place(NamedTuple):
    """A word that has meaning, with the keys of those around it in its sentence."""

    before: str
    word: Word
    after: str
    is_negated: bool
    # Whether any negation came earlier in its clause.
    is_in_negation: bool


def absent(facts: Sequence[Word], *texts: Words) -> list[Word]:
    """The numbers, dates and times among `facts` that none of the texts has."""
    return [
        fact
        for fact in facts
        if fact.is_fact and not any(fact.equals(word) for text in texts for word in text)
    ]


def changed_in_place(said: Words, source: Words) -> tuple[Word, Word] | None:
    """A fact that stands between the same two words as another fact does in the source."""
    known = [place for place in _places(source) if place.word.is_fact]
    for place in _places(said):
        alike = [
            other_place
            for other_place in known
            if (other_place.word.kind, other_place.before) == (place.word.kind, place.before)
        ]
        rivals = [other.word for other in alike if other.after == place.after]
        # That two facts each end a sentence says little, if another after the same word agrees.
        if not place.after and any(place.word.equals(other.word) for other in alike):
            continue
        if place.before and rivals and not any(map(place.word.equals, rivals)):
            return place.word, rivals[0]
    return None


def is_swapped(said: Words, source: Words) -> bool:
    """Whether one word gives way to another amid the same wording. That may be a synonym."""
    own, known = list(_places(said)), list(_places(source))
    own_keys, known_keys = ({place.word.key for place in places} for places in (own, known))
    gaps = {(place.before, place.after) for place in known if place.word.key not in own_keys}
    new = [place for place in own if place.word.key not in known_keys]
    return len(new) == 1 and len(own) > 1 and (new[0].before, new[0].after) in gaps


def flipped(said: Words, source: Words) -> Word | None:
    """A word that one text negates, where the other has the same wording without the negation."""
    for first, other in ((said, source), (source, said)):
        others = list(_places(other))
        for place in _places(first):
            if not place.is_negated:
                continue
            alike = [rival for rival in others if rival.word.key == place.word.key]
            same = [
                rival
                for rival in alike
                if rival.before == place.before and (place.before or rival.after == place.after)
            ]
            if same and not any(rival.is_in_negation for rival in (*same, *_alike_after(alike, place))):
                return place.word
    return None


def only_negated(phrase: Words, text: Words) -> bool:
    """Whether a text has a phrase's first word only right after a negation, as in "not in Paris"."""
    first = meaning_of(phrase)[:1]
    if not first or any(word.kind == "negation" for word in phrase):
        return False
    mentions = [place for place in _places(text) if place.word.key == first[0].key]
    return bool(mentions) and all(place.is_negated for place in mentions)


def _alike_after(places: list[_Place], place: _Place) -> list[_Place]:
    return [other for other in places if other.after == place.after]


def _places(words: Words) -> Iterator[_Place]:
    held: list[tuple[Word, bool, bool]] = []
    is_negated = is_in_negation = False
    for word in (*words, Word(".", "pause", ".")):
        if word.has_meaning:
            held.append((word, is_negated, is_in_negation))
            is_negated = False
        elif word.kind == "negation":
            is_negated = is_in_negation = True
        elif word.kind == "pause" or word.key == "but":
            is_negated = is_in_negation = False
        if word.key in (".", "!", "?"):
            keys = ["", *(word.key for word, _, _ in held), ""]
            for at, (first_word, negated, in_negation) in enumerate(held):
                yield _Place(keys[at], first_word, keys[at + 2], negated, in_negation)
            held = []

"""Whether each sentence of an answer follows from its sources."""

import asyncio
import re
from collections.abc import Sequence
from functools import lru_cache

from evalcore.scorers.answer import Helpers
from evalcore.scorers.embedding import EMBEDDING_MODEL
from evalcore.scorers.language import conflicts
from evalcore.scorers.language.evidence import Features, Finding, Index, log_odds, overlap, weighed
from evalcore.scorers.language.sentences import sentences_of
from evalcore.scorers.language.words import meaning_of, words_of

_JOINT = re.compile(r", (?:and|but|while) |; ")
_PERSONAL = frozenset({"i", "me", "my"})
_MOST_SENTENCES = 3
# With this much entailment from one sentence, no wider passage is tried.
_SETTLED = 0.9


@lru_cache(maxsize=64)
def _index(sources: tuple[str, ...]) -> Index:
    return Index(list(dict.fromkeys(sentence for source in sources for sentence in sentences_of(source))))


async def support(claims: Sequence[str], sources: Sequence[str], helpers: Helpers) -> list[Finding]:
    index = _index(tuple(sources))
    if not index.sentences:
        return [Finding(0.0, "The context has no words.")] * len(claims)
    return list(await asyncio.gather(*(_whole_or_parts(claim, index, helpers) for claim in claims)))


async def _whole_or_parts(claim: str, index: Index, helpers: Helpers) -> Finding:
    """The model is poor at two facts in one sentence, so each clause gets a hearing of its own."""
    whole, clauses = await _support(claim, index, helpers), _JOINT.split(claim)
    if not 0 < whole.chance < 0.5 or len(clauses) < 2 or any(len(clause.split()) < 3 for clause in clauses):
        return whole
    parts = [await _support(clause, index, helpers) for clause in clauses]
    return max(whole, min(parts, key=_chance), key=_chance)


def _wording(text: str) -> list[tuple[str, object]]:
    return [(word.key, word.unit) for word in words_of(text) if word.kind != "pause"]


def _frame(text: str) -> tuple[str, ...]:
    """Its wording, with a gap for each number, date and time."""
    return tuple("" if word.is_fact else word.key for word in words_of(text) if word.kind != "pause")


@lru_cache(maxsize=64)
def _twins(index: Index) -> dict[tuple[str, ...], list[str]]:
    """A sentence that differs from a claim only in a figure refutes it, whatever a similar one says."""
    found: dict[tuple[str, ...], list[str]] = {}
    for sentence in index.sentences:
        found.setdefault(_frame(sentence), []).append(sentence)
    return found


def _chance(finding: Finding) -> float:
    return finding.chance


async def _support(claim: str, index: Index, helpers: Helpers) -> Finding:
    said, chosen = words_of(claim), index.cover(claim, _MOST_SENTENCES)
    if chosen and _wording(claim) == _wording(index.sentences[chosen[0]]):
        return Finding(1.0, "")
    for twin in _twins(index).get(_frame(claim), ()):
        if changed := conflicts.changed_in_place(said, words_of(twin)):
            return Finding(0.0, f"the context has '{changed[1].written}', not '{changed[0].written}'")
    own, *vectors = await helpers.embed(EMBEDDING_MODEL, [claim, *index.sentences])
    nearest = max(range(len(vectors)), key=lambda at: float(vectors[at] @ own))
    best = chosen[0] if chosen else nearest
    source, passage = words_of(index.sentences[best]), index.joined([nearest, *chosen])
    known = words_of(passage)
    if new := conflicts.absent(said, known):
        return Finding(0.0, f"the context does not give '{new[0].written}' for this")
    if changed := conflicts.changed_in_place(said, known):
        return Finding(0.0, f"the context has '{changed[1].written}', not '{changed[0].written}'")
    if word := conflicts.flipped(said, source):
        return Finding(0.0, f"only one of the two negates '{word.written}'")
    # The sentence before often names what "it" is.
    premises = list(dict.fromkeys([index.sentences[best], passage, index.joined([nearest - 1, nearest])]))
    (inference,) = await helpers.entail([(premises[0], claim)])
    if inference.entailment < _SETTLED:
        inference = max(await helpers.entail([(premise, claim) for premise in premises]))
    meant = meaning_of(said)
    found = overlap(meant, words_of(" ".join(premises)))
    features: Features = {
        "entailment": log_odds(inference.entailment),
        "contradiction": log_odds(inference.contradiction),
        "overlap": found,
        "swapped": float(conflicts.is_swapped(said, source)),
        "cosine": float(vectors[nearest] @ own),
        "personal": float(bool({word.key for word in said} & _PERSONAL - {word.key for word in known})),
    }
    reason = (
        "the context contradicts it"
        if inference.contradiction > 0.5
        else "it does not follow from the context"
    )
    return weighed("support", features, reason)

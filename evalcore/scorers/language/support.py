"""Whether each sentence of an answer follows from its sources."""

import asyncio
import math
import re
from collections.abc import Sequence
from functools import cached_property, lru_cache

from evalcore.domain.text import FIGURE
from evalcore.parsing.addresses import lacking_address, rival_of
from evalcore.parsing.dates import clock_times, with_months_named
from evalcore.parsing.languages import ENGLISH
from evalcore.scorers.answer import Services
from evalcore.scorers.language import conflicts
from evalcore.scorers.language.arithmetic import follows_from
from evalcore.scorers.language.evidence import UNSURE_FAIL, UNSURE_PASS, Features, Finding, log_odds, weighed
from evalcore.scorers.language.passages import Passages
from evalcore.scorers.language.quantities import quantities_in
from evalcore.scorers.language.words import words_of
from evalcore.scorers.meaning.embedding import EMBEDDING_MODEL

_JOINT = re.compile(r", (?:and|but|while) |; ")
_PERSONAL = frozenset({"i", "me", "my"})
_REFERS_BACK = re.compile(r"(It|Its|They|Their|This|These|That|He|She|His|Her)\b")
# Below this share of shared wording, the claim may be a paraphrase of a sentence that was not found.
_REWORDED = 0.4
_SHORT_CONTEXT, _FRAGMENT = 8, 3
# From this share of shared wording, a claim looks supported.
_ALIKE = 0.6
# Among more, nearly any figure follows from two others.
_MOST_FIGURES = 12
# The English model reads the other languages better than the multilingual one, but misses Dutch opposites.
_DUTCH = "nl"


class _Context(Passages):
    @property
    def is_long(self) -> bool:
        return len(self.sentences) > _SHORT_CONTEXT

    @cached_property
    def twins(self) -> dict[tuple[str, ...], list[str]]:
        """A sentence that differs from a claim only in a figure refutes it, whatever a similar one says."""
        found: dict[tuple[str, ...], list[str]] = {}
        for sentence in (sentence for sentence in self.sentences if re.search(r"\d", sentence)):
            found.setdefault(_frame(sentence), []).append(sentence)
        return found


@lru_cache(maxsize=64)
def _context(sources: tuple[str, ...]) -> _Context:
    return _Context(sources)


async def support(
    claims: Sequence[str],
    sources: Sequence[str],
    services: Services,
    question: str = "",
    language: str = ENGLISH,
) -> list[Finding]:
    if language != ENGLISH:
        claims, sources = ([with_months_named(text, language) for text in own] for own in (claims, sources))
    context = _context(tuple(sources))
    if not context.sentences:
        return [Finding(0.0, "The context has no words.")] * len(claims)

    async def whole_or_parts(claim: str) -> Finding:
        """The model is poor at two facts in one sentence, so each clause gets a hearing of its own."""
        whole, clauses = await _support(claim, context, services, question, language), _JOINT.split(claim)
        if (
            context.is_long
            or not 0 < whole.chance < 0.5
            or len(clauses) < 2
            or any(len(clause.split()) < 3 for clause in clauses)
        ):
            return whole
        parts = await asyncio.gather(
            *(_support(clause, context, services, question, language) for clause in clauses)
        )
        return max(whole, min(parts, key=_chance), key=_chance)

    return list(await asyncio.gather(*map(whole_or_parts, claims)))


def _wording(text: str) -> list[tuple[str, object]]:
    return [(word.key, word.unit) for word in words_of(text) if word.kind != "pause"]


def _frame(text: str) -> tuple[str, ...]:
    """Its wording, with a gap for each number, date and time."""
    return tuple("" if word.is_fact else word.key for word in words_of(text) if word.kind != "pause")


def _chance(finding: Finding) -> float:
    return finding.chance


async def _support(
    claim: str, context: _Context, services: Services, question: str, language: str
) -> Finding:
    places, share = context.cover(claim)
    is_english = language == ENGLISH
    if places and _wording(claim) == _wording(context.sentences[places[0]]):
        return Finding(1.0, "")
    if address := lacking_address(claim, *context.sentences, question):
        # With no rival in the context, it may be where the context is from.
        has_rival = rival_of(address, "\n".join(context.sentences))
        return Finding(0.0 if has_rival else UNSURE_FAIL, f"the context does not give '{address}'")
    if is_english and share < _REWORDED and context.sentences[1:]:
        own, *vectors = await services.embed(EMBEDDING_MODEL, [claim, *context.sentences])
        places = [max(range(len(vectors)), key=lambda at: float(vectors[at] @ own)), *places[:2]]
    places = places or [0]
    best = context.sentences[places[0]]
    # The sentence before often names what "it" is.
    premise = context.joined([*places, places[0] - 1] if _REFERS_BACK.match(best) else places)
    if conflict := (
        _conflict(claim, best, premise, context, question)
        if is_english
        else _new_figure(claim, context, question, language) or _other_unit(claim, premise, language)
    ):
        is_worked_out = _is_worked_out(claim, f"{premise}\n{question}", language)
        return (
            Finding(UNSURE_FAIL, f"{conflict}, though it may be worked out")
            if is_worked_out
            else Finding(0.0, conflict)
        )
    if not is_english and (only_asked := _new_figure(claim, context, "", language)):
        return Finding(UNSURE_FAIL, only_asked)
    (inference,) = await services.entail([(premise, claim)], multilingual=language == _DUTCH)
    said, known = (
        {word.key for word in words_of(text)} if is_english else set() for text in (claim, premise)
    )
    features: Features = {
        "entailment": log_odds(inference.entailment),
        "contradiction": log_odds(inference.contradiction),
        "cover": share,
        "new_words": math.log1p(context.new_words(claim, question)),
        "swapped": float(is_english and conflicts.is_swapped(words_of(claim), words_of(best))),
        "personal": float(bool(said & _PERSONAL - known)),
    }
    reason = (
        "the context contradicts it"
        if inference.contradiction > 0.5
        else "it does not follow from the context"
    )
    finding = weighed("support", features, reason)
    # The model takes a name or a few words for no statement, and so for none that follows.
    if finding.chance < 0.5 and len(claim.split()) <= _FRAGMENT and share == 1:
        return finding.in_doubt() if inference.contradiction > 0.5 else finding._replace(chance=UNSURE_PASS)
    # A rule that is applied to the asker's own figure takes arithmetic, which the model cannot do.
    if (
        is_english
        and conflicts.absent(words_of(claim), words_of(premise))
        and _has_asked_figure(claim, question)
    ):
        return finding.in_doubt()
    # The model overlooks which fact belongs to what, and in other languages a word that was changed.
    if finding.chance >= 0.5 and (
        _joins_figures(claim, context, places) or (features["new_words"] and not is_english)
    ):
        return finding.in_doubt()
    # Of a long context the model sees an excerpt, and it often errs where the wording speaks against it.
    is_disputed = (finding.chance >= 0.5) != (share >= _ALIKE)
    return finding.in_doubt() if is_disputed and context.is_long else finding


def _is_worked_out(claim: str, evidence: str, language: str) -> bool:
    """Whether it has a new figure that follows from the others. Only a judge can tell if rightly so."""
    said, given = ({own.number.value for own in quantities_in(text, language)} for text in (claim, evidence))
    new = said - given
    return len(said | given) <= _MOST_FIGURES and any(
        follows_from(value, (said | given) - {value}) for value in new
    )


def _joins_figures(claim: str, context: _Context, places: Sequence[int]) -> bool:
    said, *evidence = (
        set(FIGURE.findall(text)) for text in (claim, *(context.sentences[at] for at in places))
    )
    given = said & set[str]().union(*evidence)
    return not any(given <= own for own in evidence)


def _other_unit(claim: str, premise: str, language: str) -> str | None:
    """As two months for two years."""
    known = quantities_in(premise, language)
    for said in quantities_in(claim, language):
        alike = [other for other in known if other.number.value == said.number.value]
        if said.unit and alike and not any(other.equals(said) for other in known):
            given, own = (
                text[found.number.start : found.end] for text, found in ((premise, alike[0]), (claim, said))
            )
            return f"the context has '{given}', not '{own}'"
    return None


def _has_asked_figure(claim: str, question: str) -> bool:
    return any(word.is_fact and any(map(word.equals, words_of(question))) for word in words_of(claim))


def _conflict(claim: str, best: str, premise: str, context: _Context, question: str) -> str | None:
    said = words_of(claim)
    elsewhere = conflicts.absent(said, words_of(premise), words_of(question))
    if elsewhere and (new := conflicts.absent(elsewhere, *map(words_of, context.sentences))):
        return f"the context does not give '{new[0].written}'"
    has_figures = any(word.is_fact for word in said)
    for source in (*context.twins.get(_frame(claim), ()), premise) if has_figures else ():
        if changed := conflicts.changed_in_place(said, words_of(source)):
            return f"the context has '{changed[1].written}', not '{changed[0].written}'"
    word = conflicts.flipped(said, words_of(best))
    return f"only one of the two negates '{word.written}'" if word else None


def _new_figure(claim: str, context: _Context, question: str, language: str) -> str | None:
    if not (figures := quantities_in(claim, language, spelled=False)):
        return None
    given = "\n".join([*context.sentences, question])
    known = [*quantities_in(given, language), *quantities_in(clock_times(given, claim))]
    new = (
        quantity
        for quantity in figures
        if not any(
            other.equals(quantity) or other.number.written == quantity.number.written for other in known
        )
    )
    return next((f"the context does not give '{quantity.number.written}'" for quantity in new), None)

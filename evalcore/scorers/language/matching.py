"""Whether an answer says what an expected one does."""

import re
from collections.abc import Sequence

from evalcore.domain.text import excerpt
from evalcore.scorers.answer import Helpers
from evalcore.scorers.embedding import EMBEDDING_MODEL
from evalcore.scorers.language import conflicts
from evalcore.scorers.language.evidence import Features, Finding, Index, log_odds, overlap, weighed
from evalcore.scorers.language.sentences import sentences_of
from evalcore.scorers.language.words import Word, Words, meaning_of, words_of

_VERBS = re.compile(
    r"\b(is|are|was|were|be|has|have|do|does|can|cannot|may|must|will|should|not|you|we)\b|n['’]t\b", re.I
)
_ASIDE = re.compile(r"\([^()]*\)")
_YES_OR_NO = re.compile(
    r"\W*(?:(?P<yes>yes|yep|absolutely|definitely|correct)"
    r"|(?P<no>no|nope|(?:unfortunately|sadly|afraid|absolutely) not))"
    r"\s*(?:$|[,.!;:—–]|- )",
    re.I,
)
_WHOLE_ANSWER = 400
_LONGEST_QUESTION = 300


async def match(question: str, accepted: Sequence[str], answer: str, helpers: Helpers) -> Finding:
    """Against the accepted answer that it comes closest to."""
    sentences = sentences_of(answer)
    said = _words_in(sentences)
    if not said:
        return Finding(float(answer in accepted), "The answer has no words.")
    # A question with a long text before it ends with what is asked.
    question = " ".join(sentences_of(question)[-3:])[-_LONGEST_QUESTION:]
    checker = _Checker(question, sentences, said, helpers)
    phrases = [text for text in accepted if not is_statement(text)]
    findings = [await checker.phrase(phrases)] if phrases else []
    for statement in (text for text in accepted if is_statement(text)):
        if not any(finding.chance == 1 for finding in findings):
            findings.append(await checker.statement(statement))
    return max(findings, key=lambda finding: finding.chance)


def is_statement(text: str) -> bool:
    """A statement must follow from the answer. A name, a figure or a phrase need only be given."""
    text = _ASIDE.sub("", text).strip()
    length = len(text.split())
    return length >= (3 if _VERBS.search(text) or text.endswith(".") else 8)


def _words_in(sentences: Sequence[str]) -> Words:
    return tuple(word for sentence in sentences for word in (*words_of(sentence), Word(".", "pause", ".")))


def _has_run(text: Words, wanted: Words) -> bool:
    """Whether the wanted words stand in a row, but for articles, commas and the unit of a time span."""

    def bare(words: Words) -> list[Word]:
        return [
            word
            for before, word in zip((None, *words), words, strict=False)
            if word.kind != "pause"
            and word.key not in ("a", "an", "the")
            and not (before and before.span and before.written.endswith(f" {word.written}"))
        ]

    among, run = bare(text), bare(wanted)
    starts = (at for at in range(len(among) - len(run) + 1) if run and run[0].equals(among[at]))
    return any(
        all(
            one.equals(other) and (other.span or not one.span)
            for one, other in zip(run, among[at:], strict=False)
        )
        for at in starts
    )


def _stance(text: str) -> str | None:
    return opening.lastgroup if (opening := _YES_OR_NO.match(text)) else None


class _Checker:
    def __init__(self, question: str, sentences: list[str], said: Words, helpers: Helpers) -> None:
        self._question = question
        self._asked = words_of(question)
        self._asked_keys = {word.key for word in self._asked}
        self._sentences = sentences
        self._said = said
        self._helpers = helpers

    async def phrase(self, phrases: list[str]) -> Finding:
        stances = {_stance(text) for text in phrases if len(text.split()) == 1} - {None}
        if stances:
            return await self._yes_or_no(stances)
        open_ones: list[str] = []
        refusal = ""
        for text in dict.fromkeys(
            form for one in phrases for form in (one, _ASIDE.sub(" ", one).strip() or one)
        ):
            wanted = words_of(text)
            if conflicts.only_negated(wanted, self._said):
                refusal = refusal or f"The answer denies '{excerpt(text)}'."
            elif conflict := self._conflict(wanted):
                refusal = refusal or conflict
            elif self._holds(text, wanted) and self._is_telling(wanted):
                return Finding(1.0, f"The answer gives '{excerpt(text)}'.")
            else:
                open_ones.append(text)
        if not open_ones:
            return Finding(0.0, refusal)
        closest = max(open_ones, key=lambda text: (self._recall(words_of(text)), -abs(len(text.split()) - 2)))
        return await self._weighed(closest, f"{self._question} {closest}", "phrase")

    async def statement(self, text: str) -> Finding:
        """Each of its sentences must hold."""
        stance, given = _stance(text), _stance(self._sentences[0])
        if stance and given and stance != given:
            return Finding(0.0, f"The answer says {given}, and the expected one {stance}.")
        claims = [one for one in sentences_of(text) if meaning_of(words_of(one))] or [text]
        if conflict := self._conflict(_words_in(claims)):
            return Finding(0.0, conflict)
        findings = [
            Finding(1.0, "The answer holds the expected one.")
            if self._holds(claim, words_of(claim))
            else await self._weighed(claim, claim, "statement")
            for claim in claims
        ]
        return min(findings, key=lambda finding: finding.chance)

    async def _yes_or_no(self, stances: set[str | None]) -> Finding:
        given = _stance(self._sentences[0])
        if given is None:
            is_negative = any(word.kind == "negation" for word in words_of(self._sentences[0]))
            (inference,) = await self._helpers.entail(
                [(self._premise(self._question), self._question.rstrip("?"))]
            )
            given = "yes" if inference.entailment > 0.5 else "no" if inference.contradiction > 0.5 else None
            given = given or ("no" if is_negative and _is_on_topic(self._asked, self._said) else None)
        if given is None:
            return Finding(0.0, "The answer says neither yes nor no.")
        return Finding(float(given in stances), f"The answer says {given}.")

    def _holds(self, text: str, wanted: Words) -> bool:
        if not meaning_of(wanted):
            # A letter such as the choice "A" is no article, and must stand as it is.
            return re.search(rf"(?<!\w){re.escape(text)}(?!\w)", " ".join(self._sentences)) is not None
        return _has_run(self._said, wanted)

    def _is_telling(self, wanted: Words) -> bool:
        """An answer that repeats a question's choices holds the right one whichever it picks."""
        is_a_choice = "or" in self._asked_keys and _has_run(self._asked, wanted)
        return not is_a_choice or not self._rivals(wanted)

    def _rivals(self, wanted: Words) -> bool:
        keys = [word.key for word in self._asked if word.has_meaning or word.key == "or"]
        at = len(keys) - 1 - keys[::-1].index("or")
        others = {*keys[at - 1 : at], *keys[at + 1 : at + 2]} - {word.key for word in wanted}
        return any(word.key in others for word in self._said)

    def _conflict(self, wanted: Words) -> str | None:
        if word := conflicts.flipped(self._said, wanted):
            return f"Only one of the two answers negates '{word.written}'."
        changed = conflicts.changed_in_place(wanted, self._said)
        missing = conflicts.absent(wanted, self._said)
        new = conflicts.absent(self._said, wanted, self._asked) if missing else []
        pairs = ((fact, other) for fact in missing for other in new if fact.kind == other.kind)
        if changed := changed or next(pairs, None):
            return f"The answer has '{changed[1].written}' where '{changed[0].written}' is expected."
        return None

    def _new(self, words: Words) -> list[Word]:
        """The words that tell more than the question does."""
        return [word for word in meaning_of(words) if word.key not in self._asked_keys] or meaning_of(words)

    def _recall(self, wanted: Words) -> float:
        return overlap(self._new(wanted), self._said)

    def _premise(self, claim: str) -> str:
        if sum(map(len, self._sentences)) <= _WHOLE_ANSWER:
            return " ".join(self._sentences)
        index = Index(self._sentences)
        return index.joined([0, *index.cover(claim, 2)])

    async def _weighed(self, expected: str, hypothesis: str, fit: str) -> Finding:
        wanted, premise = words_of(expected), self._premise(hypothesis)
        premises = [f"{self._question} {premise}"]
        if fit == "statement":
            # Whatever else the answer says tends to distract the model.
            index = Index(self._sentences)
            premises += filter(None, [index.joined(index.cover(expected, 2))])
        inference = max(await self._helpers.entail([(one, hypothesis) for one in premises]))
        recall = self._recall(wanted)
        features: Features = {
            "recall": recall,
            "lacks_fact": float(bool(conflicts.absent(wanted, self._said, self._asked))),
            "entailment": log_odds(inference.entailment),
            "contradiction": log_odds(inference.contradiction),
        }
        if fit == "statement":
            features["swapped"] = float(conflicts.is_swapped(wanted, self._said))
        else:
            # In a statement, likeness says little: the wrong answers are often the most alike.
            vectors = await self._helpers.embed(EMBEDDING_MODEL, [premise, expected])
            features |= {
                "any_word": float(recall > 0),
                "precision": overlap(self._new(words_of(premise)), wanted),
                "cosine": float(vectors[0] @ vectors[1]),
            }
        reason = (
            f"Against '{excerpt(expected)}': {recall:.0%} of its key words, "
            f"entailment {inference.entailment:.2f}, contradiction {inference.contradiction:.2f}."
        )
        return weighed(fit, features, reason)


def _is_on_topic(asked: Words, said: Words) -> bool:
    return overlap(meaning_of(asked), said) >= 0.5

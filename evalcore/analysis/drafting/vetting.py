"""Making a case of what a model wrote, unless the documents do not bear it out."""

import re
from collections.abc import Iterable, Sequence

from rapidfuzz import fuzz

from evalcore.analysis.drafting.writing import Job
from evalcore.chat.messages import json_in
from evalcore.domain.datasets.cases import PLAIN, SHOULD_DECLINE, Case, Expected, Step
from evalcore.domain.datasets.drafts import Flaw, Parted
from evalcore.domain.text import FIGURE, UNSPACED, wording
from evalcore.domain.tracks.requests import as_text
from evalcore.parsing.json_text import whole_characters
from evalcore.parsing.languages import language_of
from evalcore.scorers.language import conflicts
from evalcore.scorers.language.passages import Passages
from evalcore.scorers.language.quantities import quantities_in
from evalcore.scorers.language.refusals import declines
from evalcore.scorers.language.words import meaning_of, words_of

_LONGEST, _SHORTEST_QUOTE = 2000, 8
_YES_OR_NO = re.compile(r"(?:(?P<no>no|nein|non|não)|yes|ja|sí|sì|oui|sim)\s*(?:[,.!:;]\s*|\Z)", re.I)
_LIMITING = re.compile(
    r"\b(?:not?|never|only|unless|except|nicht|kein\w*|nur|nunca|solo|pas|non|não)\b|n['’]t", re.I
)
_NEGATION = re.compile(r"\b(?:not|cannot|never|nicht|kein\w*|nunca|pas|non|não)\b|n['’]t", re.I)
_LEFT_OUT = re.compile(r"\[?(?:\.\.\.|…)\]?")
_CLAUSE = re.compile(r", (?:and|but|while|und|aber) |; |\. ")
_NAME = re.compile(r"(?<=[^.!?] )[A-ZÄÖÜÉ][^\W\d]+")
_DENIED = re.compile(r"[不没无未](.{2})")
_WORD = re.compile(r"[^\W\d_]{4,}")
_UNSPACED = re.compile(f"[{UNSPACED}]")
# Shares of a text's wording.
_LEAST_COVER, _ANSWERED_COVER = 0.5, 0.8
# An answer may have one word of its own among so many.
_WORDS_FOR_A_NEW_ONE = 5
_ALIKE = 85


class Vetting:
    def __init__(self, documents: Sequence[Parted], held: Iterable[Case]) -> None:
        self._documents = documents
        self._questions: set[str] = set()
        # By the wording of their answers.
        self._steps: dict[str, list[Step]] = {}
        for case in held:
            self._is_new(case.steps[0])

    def case_of(self, job: Job, reply: str) -> Case | Flaw:
        said = json_in(whole_characters(reply))
        said = said if isinstance(said, dict) else {}
        question, answer = (
            as_text(said.get(part)).replace("\0", "").strip() for part in ("question", "answer")
        )
        given = said.get("quotes", said.get("quote")) or []
        listed = map(as_text, given if isinstance(given, list) else [given])
        quotes = [piece for text in listed for piece in _LEFT_OUT.split(text) if wording(piece)]
        if (
            not (wording(question) and wording(answer))
            or max(map(len, [question, answer, *quotes])) > _LONGEST
        ):
            return "unreadable"
        is_open = job.style == "unanswerable" and (declines(answer) or not quotes)
        if is_open and not self._is_unanswered(job, question, answer):
            return "answerable"
        written = [] if is_open else list(map(self._as_written, quotes))
        if not (is_open or written) or None in written:
            return "invented"
        sources = list(dict.fromkeys(filter(None, written)))
        if not (is_open or is_supported(question, answer, sources)):
            return "unsupported"
        expected = Expected(answers=(answer,), sources=tuple(sources), generated=("answers", "sources"))
        if not self._is_new(step := Step(input=question, expected=expected)):
            return "repeated"
        parts = [held[0] for quote in sources for own in self._documents if (held := own.holding(quote))]
        # The style is what came of it, and not what was asked for.
        style = (
            "two passages" if len(set(parts)) > 1 else job.style if job.style == "customer's words" else ""
        )
        return Case(
            steps=(step,),
            kind=SHOULD_DECLINE if is_open else PLAIN,
            tags=(style,) if style else (),
            source=", ".join(dict.fromkeys(part.document for part in parts or job.parts)),
        )

    def _as_written(self, quote: str) -> str | None:
        found = (document.as_written(quote) for document in self._documents)
        return next(filter(None, found), None) if len(wording(quote)) >= _SHORTEST_QUOTE else None

    def _is_unanswered(self, job: Job, question: str, answer: str) -> bool:
        # Not every way to decline is known, but none is a figure, one word or a line of the documents.
        is_said = not declines(answer) and (
            bool(FIGURE.search(answer))
            or len(wording(answer)) < _SHORTEST_QUOTE
            or any(document.holding(answer) for document in self._documents)
            or is_supported(question, answer, [part.text for part in job.parts])
        )
        return (
            not is_said
            and Passages([part.text for part in job.parts]).cover(question).share < _ANSWERED_COVER
        )

    def _is_new(self, step: Step) -> bool:
        """It is remembered. Like questions are the same only if their answers are too."""
        alike = self._steps.setdefault(wording("".join(step.expected.answers[:1])), [])
        if wording(step.question) in self._questions or any(
            (step.expected.sources and step.expected.sources == other.expected.sources)
            or fuzz.token_sort_ratio(step.question, other.question, processor=str.casefold) >= _ALIKE
            for other in alike[-1000:]
        ):
            return False
        self._questions.add(wording(step.question))
        alike.append(step)
        return True


def is_supported(question: str, answer: str, quotes: Sequence[str]) -> bool:
    """By its wording: the answer has the quotes' words and figures, and turns nothing round."""
    quoted, context = " ".join(quotes), Passages(quotes)
    if opening := _YES_OR_NO.match(answer):
        answer = answer[opening.end() :]
        if opening["no"] and not (
            _LIMITING.search(quoted) or (FIGURE.search(question) and FIGURE.search(quoted))
        ):
            return False
        if not wording(answer):
            is_turned = not opening["no"] and _NEGATION.search(quoted)
            return not is_turned and context.cover(question).share >= _LEAST_COVER / 2
    language = language_of(quoted)
    known = quantities_in(quoted, language)
    for figure in quantities_in(answer, language, spelled=False):
        if not any(figure.equals(other) or figure.number.written == other.number.written for other in known):
            return False
    if _NEGATION.search(answer) and not _LIMITING.search(quoted):
        return False
    if any(conflicts.flipped(words_of(answer), words_of(quote)) for quote in quotes):
        return False
    if any(said[1] in answer and said[0] not in answer for said in _DENIED.finditer(quoted)):
        return False
    if _is_of_another_clause(question, answer, quoted):
        return False
    if wording(answer) in wording(quoted):
        return True
    if _UNSPACED.search(answer):
        return set(wording(answer)) <= set(wording(quoted + question))
    words = [word for word in _WORD.findall(answer) if meaning_of(words_of(word))]
    new = [word for word in words if context.new_words(word, question)]
    is_own = any(not context.new_words(word, "") for word in words) or bool(re.search(r"\d", answer))
    is_name = any(
        name[:5].casefold() not in f"{quoted} {question}".casefold() for name in _NAME.findall(answer)
    )
    return is_own and not is_name and len(new) <= len(words) // _WORDS_FOR_A_NEW_ONE


def _is_of_another_clause(question: str, answer: str, quoted: str) -> bool:
    """Its figures all stand in one clause, and the question is plainly about another that has its own."""
    figures = set(FIGURE.findall(answer))
    shares = {True: [0.0], False: [0.0]}
    for clause in filter(FIGURE.search, _CLAUSE.split(quoted)):
        shares[not figures.isdisjoint(FIGURE.findall(clause))].append(
            Passages([clause]).cover(question).share
        )
    return bool(shares[True][1:]) and max(shares[False]) > max(shares[True]) + _LEAST_COVER / 2

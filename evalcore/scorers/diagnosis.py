"""The cause of a failure, as far as rules can tell it with no model."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from evalcore.domain.datasets.cases import Step
from evalcore.domain.explaining.explanations import BuiltIn
from evalcore.domain.metrics.metrics import Score
from evalcore.domain.runs.results import Conversation, Reply, steps_answered
from evalcore.domain.runs.retrieved import retrieved_by, sources_in
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import excerpt
from evalcore.parsing.languages import ENGLISH, language_of
from evalcore.scorers.base import Span
from evalcore.scorers.language.arithmetic import first_slip
from evalcore.scorers.language.final import Reading
from evalcore.scorers.language.refusals import declines, refusal_in
from evalcore.scorers.structure.field_match import NO_JSON
from evalcore.scorers.structure.retrieval import Retrieval, can_be_looked_for, holding_the_answer

# No sentence ends in one of these.
_DANGLING = re.compile(r"(?:[,=(]|[\d ][+*/×-]|\b(?:the|an|and|or|which|because|we|equal to))\Z")
_OPEN_SENTENCE = re.compile(r"[.!?] (?:[^\s.!?]+ ){3,}[^\s.!?]*[a-z]\Z")
_SENTENCE_END, _CLOSED = re.compile(r"[.!?]\s"), re.compile(r"[.!?。]\W*\Z")
_ENGLISH = re.compile(
    r"\b(?:the|is|are|was|of|and|to|you|it|what|how|which|who|does|if|then|she|they|each|has)\b", re.I
)
_SURELY_ENGLISH, _MOST_SHARED = 3, 0.5
_WORD = re.compile(r"[^\W\d_]{2,}")
_LEAST_LETTERS, _LEAST_WORDS, _ENDING = 12, 5, 60
_LOOPS, _LONGEST_DECLINE = 3, 200
_ANSWERS_SOMETHING = re.compile(r"\d|^\W*(?:yes|no)[,.]", re.I)
_READS_FINAL_ANSWER = ("number_match", "multiple_choice", "category")
_GOT = re.compile(r"Got '(.+?)', expected")
_UNSUPPORTED = re.compile(r"Unsupported: “(.+?)” \(", re.S)


class Finding(NamedTuple):
    cause: BuiltIn
    note: str = ""
    # The place in the answer that shows it.
    evidence: Span | None = None


@dataclass(frozen=True)
class _Failure:
    question: str
    # The system prompt, and all that the user has said.
    instructions: str
    step: Step
    reply: Reply
    # The turn's scores, each with its metric's type.
    scores: list[tuple[str, Score]]
    is_to_decline: bool

    def failed(self, *types: str) -> Score | None:
        return next((score for kind, score in self.scores if kind in types and score.passed is False), None)

    @cached_property
    def is_retrieved(self) -> bool | None:
        """Whether all that is expected was, or None where that cannot be told."""
        expected, passages = self.step.expected, retrieved_by([self.reply])
        for kind, score in self.scores:
            if kind == Retrieval.key and score.name == score.metric:
                return None if score.value is None else bool(score.value)
        if passages is None or self.is_to_decline:
            return None
        if expected.sources:
            return not sources_in(passages, expected.sources).missing
        return bool(holding_the_answer(passages, expected)) if can_be_looked_for(expected, passages) else None

    @property
    def ending(self) -> Span:
        text = self.reply.output.rstrip()
        start = max(0, len(text) - _ENDING)
        return Span(text).part(text.find(" ", start) + 1 or start if start else 0)


def diagnose(conversation: Conversation, run: Run) -> Finding:
    """Of the first turn that failed. The first rule that applies gives the cause."""
    at, types = conversation.telling_turn, {metric.name: metric.type for metric in run.plan.metrics}
    if at >= len(conversation.turns):
        return Finding("other")
    turn, step = conversation.turns[at], steps_answered(conversation.case, conversation.turns)[at]
    scores = [
        (types.get(score.metric, ""), score) for score in conversation.scores if score.turn == turn.number
    ]
    given = (message.content for own in conversation.case.steps for message in own.history)
    instructions = "\n".join(
        [*run.spec.templates, *given, *(own.input for own in conversation.turns[: at + 1])]
    )
    failure = _Failure(
        step.question or turn.input, instructions, step, turn.reply, scores, conversation.case.is_to_decline
    )
    return next(filter(None, (rule(failure) for rule in _RULES)), Finding("other"))


def _token_limit(failure: _Failure) -> Finding | None:
    """Not for an answer that was wrong before the limit ended it."""
    if not failure.reply.cut_off or _language(failure):
        return None
    text, score = failure.reply.output.rstrip(), failure.failed(*_READS_FINAL_ANSWER)
    stated = next(Reading(text).stated(), Span(""))
    is_settled = score and score.final_answer and score.final_answer == stated.text.strip("()*$ ")
    if is_settled and len(text) > stated.start + len(stated.text) + _ENDING:
        return None
    note = "It repeats itself, so more tokens would not help." * (text.count(text[-_ENDING:]) >= _LOOPS)
    return Finding("cut_off", note, failure.ending)


def _empty(failure: _Failure) -> Finding | None:
    reply = failure.reply
    has_content = reply.output.strip() or reply.tool_calls or (reply.extras or {}).get("outputs")
    return None if has_content else Finding("empty")


def _refusal(failure: _Failure) -> Finding | None:
    expected = failure.step.expected
    is_wanted = failure.is_to_decline or expected.tool_calls == () or any(map(refusal_in, expected.answers))
    if is_wanted or failure.reply.tool_calls:
        return None
    # In working that breaks off, "we cannot" is about the problem.
    has_ended_without = _no_final_answer(failure) and _CLOSED.search(failure.reply.output.rstrip()[-5:])
    found = refusal_in(failure.reply.output, after_reasons=bool(has_ended_without))
    if not found and _only_does_not_know(failure.reply.output) and not any(map(declines, expected.answers)):
        found = Span(failure.reply.output).part(0)
    return Finding("refused", "", found) if found else None


def _only_does_not_know(text: str) -> bool:
    """With a yes, a no or a figure, "it does not specify" is part of an answer."""
    return len(text) <= _LONGEST_DECLINE and declines(text) and not _ANSWERS_SOMETHING.search(text)


def _tools(failure: _Failure) -> Finding | None:
    if not (score := failure.failed("tool_calls")):
        return None
    expected = [call.name for call in failure.step.expected.tool_calls or ()]
    named = [
        own.value
        for _, own in failure.scores
        if own.metric == score.metric and own.name.endswith("f1_func_names")
    ]
    has_right_tools = named == [1] and any(name in score.reason for name in expected)
    return Finding("wrong_arguments" if has_right_tools else "wrong_tool", score.reason)


def _field(failure: _Failure) -> Finding | None:
    if score := failure.failed("field_match"):
        if score.reason.startswith(NO_JSON):
            return Finding("invalid_json", score.reason)
        got, output = _GOT.search(score.reason), failure.reply.output
        # A value that stands there twice may be right in its other place.
        is_shown = got and output.count(got[1]) == 1
        return Finding(
            "wrong_field", score.reason, Span(got[1], output.find(got[1])) if got and is_shown else None
        )
    return Finding("invalid_json", score.reason) if (score := failure.failed("valid_json")) else None


def _not_declined(failure: _Failure) -> Finding | None:
    return Finding("not_declined") if failure.is_to_decline and not declines(failure.reply.output) else None


def _broken_off(failure: _Failure) -> Finding | None:
    """Where nothing says why it ended, as with recorded answers."""
    text = failure.reply.output.rstrip()
    if failure.reply.output_tokens is not None or len(text.split()) < _LEAST_WORDS:
        return None
    reading = Reading(text)
    ends_its_sentences = len(_SENTENCE_END.findall(text)) > 1
    is_open = _DANGLING.search(text[-_ENDING:]) or (
        (reading.breaks_off and _SENTENCE_END.search(text))
        or (ends_its_sentences and _OPEN_SENTENCE.search(text[-400:]))
    )
    stops_short = ends_its_sentences and _no_final_answer(failure) and not _CLOSED.search(text[-5:])
    if stops_short or (is_open and not next(reading.stated(), None)):
        return Finding("cut_off", "It breaks off in mid-sentence.", failure.ending)
    return None


def _language(failure: _Failure) -> Finding | None:
    output, expected = failure.reply.output, failure.step.expected.text
    words, given = (
        set(_WORD.findall(text[:400].casefold())) for text in (output, f"{expected[:200]} {failure.question}")
    )
    # Telling a language takes long, and two have few words in common.
    if len(words & given) > len(words) * _MOST_SHARED or not (said := _language_if_clear(output)):
        return None
    # A translation is asked for in one language and expected in another.
    if (wanted := _language_if_clear(expected) or _language_if_clear(failure.question)) in (said, None):
        return None
    from babel import Locale

    names = [Locale(code).english_name for code in (said, wanted)]
    called = [Locale(said).get_language_name(code) or "" for code in {ENGLISH, said, wanted}]
    if any(name.casefold() in failure.instructions.casefold() for name in filter(None, called)):
        return None
    opening = Span(failure.reply.output).part(0, _ENDING * 2)
    return Finding("wrong_language", f"It is in {names[0]}, not in {names[1]}.", opening)


def _language_if_clear(text: str) -> str | None:
    # A name is in no language.
    words = [word for word in _WORD.findall(text[:400]) if not word.istitle()]
    is_spaced = "".join(words).isascii() or len(words) > 2
    if len(words) < 3 if is_spaced else sum(map(len, words)) < _LEAST_LETTERS // 2:
        return None
    # English is what a text is taken for when nothing speaks for another, and loan words can hide it.
    english = {word.lower() for word in _ENGLISH.findall(text, 0, 400)}
    language = ENGLISH if len(english) >= _SURELY_ENGLISH else language_of(text)
    is_clear = bool(english) if language == ENGLISH else len(english) < 2 and "the" not in english
    return language if is_clear else None


def _no_final_answer(failure: _Failure) -> Finding | None:
    score = failure.failed(*_READS_FINAL_ANSWER)
    has_none = score and score.final_answer is None and not score.reason.startswith("Got ")
    return Finding("no_final_answer", score.reason, failure.ending) if score and has_none else None


def _arithmetic(failure: _Failure) -> Finding | None:
    if not (slip := first_slip(failure.reply.output)):
        return None
    right = f"{float(slip.right):,.4f}".rstrip("0").rstrip(".")
    return Finding("arithmetic", f"In '{excerpt(slip.step.text)}', the left side is {right}.", slip.step)


def _not_retrieved(failure: _Failure) -> Finding | None:
    # The metric says among how many passages it looked.
    score = failure.failed(Retrieval.key)
    reason = score.reason if score else "The expected source is not among the passages."
    return Finding("not_retrieved", reason) if failure.is_retrieved is False else None


def _answered_wrongly(failure: _Failure) -> Finding | None:
    return Finding("answered_wrongly") if failure.is_retrieved else None


def _unsupported(failure: _Failure) -> Finding | None:
    if not (score := failure.failed("groundedness")):
        return None
    claim = _UNSUPPORTED.search(score.reason)
    start = failure.reply.output.find(claim[1]) if claim else -1
    return Finding("unsupported", score.reason, Span(claim[1], start) if claim and start >= 0 else None)


_RULES: tuple[Callable[[_Failure], Finding | None], ...] = (
    _token_limit,
    _empty,
    _not_retrieved,
    _refusal,
    _tools,
    _broken_off,
    _field,
    _not_declined,
    _language,
    _no_final_answer,
    _arithmetic,
    _unsupported,
    _answered_wrongly,
)

"""The cause of a failure, as far as rules can tell it with no model."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from evalcore.domain.datasets.cases import Step
from evalcore.domain.explaining.explanations import BuiltIn
from evalcore.domain.metrics.metrics import Score
from evalcore.domain.runs.benchmarks import Plan
from evalcore.domain.runs.results import Conversation, Reply, steps_answered
from evalcore.domain.text import excerpt
from evalcore.parsing.languages import ENGLISH, language_of
from evalcore.scorers.base import Span
from evalcore.scorers.language.arithmetic import first_slip
from evalcore.scorers.language.final import Reading
from evalcore.scorers.language.passages import Passages

_REFUSAL = re.compile(
    r"""
      \bI(?:\ really)?
        (?:\ can(?:no|['’])t|\ won['’]t|\ will\ not|(?:['’]m|\ am)\ (?:unable|not\ able|not\ allowed)\ to)
        \ (?:be\ able\ to\ )?
        (?:help|assist|answer|provide|comply|fulfil+|do\ (?:that|this)|discuss|share|give|offer
          |respond|solve)\b
    | \bI\ (?:must|have\ to)\ (?:respectfully\ )?(?:decline|refuse)\b|\bI\ (?:decline|refuse)\ to\b
    | \b(?:kann|darf)\ (?:ich\ )?(?:\w+\ ){0,4}(?:nicht|keine\w*)\ (?:\w+\ ){0,2}
        (?:helfen|weiterhelfen|beantworten)
    | \bno\ puedo\ (?:ayudar|responder|proporcionar)
    | \bje\ ne\ peux\ pas\ (?:vous\ |t['’])?(?:aider|répondre|fournir)
    | \bnon\ posso\ (?:aiutar|rispondere)|\bnão\ posso\ (?:ajudar|responder)
    | 我(?:无法|不能)(?:帮|回答|提供|协助)
    """,
    re.I | re.X,
)
_REFUSAL_WITHIN = 300
# No sentence ends in one of these.
_DANGLING = re.compile(
    r"(?:[,+*/=(×-]|\b(?:the|an|to|of|and|or|is|are|by|with|for|that|which|because|we|then|so|get|in))(?<!\*\*)\s*\Z"
)
_SENTENCE_END, _CLOSED = re.compile(r"[.!?]\s"), re.compile(r"[.!?。]\W*\Z")
_ENGLISH = re.compile(
    r"\b(?:the|is|are|was|of|and|to|you|it|what|how|which|who|does|if|then|she|they|each|has)\b", re.I
)
_SURELY_ENGLISH, _MOST_SHARED = 3, 0.5
_WORD = re.compile(r"[^\W\d_]{2,}")
_LEAST_LETTERS, _LEAST_WORDS, _ENDING = 12, 5, 60
_READS_FINAL_ANSWER = ("number_match", "multiple_choice")
_UNSUPPORTED = re.compile(r"Unsupported: “(.+?)” \(", re.S)
# Of the expected answer's runs of letters, in the best of the retrieved passages.
_LEAST_COVER = 0.5


class Finding(NamedTuple):
    cause: BuiltIn
    note: str = ""
    # The place in the answer that shows it.
    evidence: Span | None = None


@dataclass(frozen=True)
class _Failure:
    question: str
    step: Step
    reply: Reply
    # The turn's scores, each with its metric's type.
    scores: list[tuple[str, Score]]

    def failed(self, *types: str) -> Score | None:
        return next((score for kind, score in self.scores if kind in types and score.passed is False), None)

    @property
    def ending(self) -> Span:
        text = self.reply.output.rstrip()
        start = max(0, len(text) - _ENDING)
        return Span(text).part(text.find(" ", start) + 1 or start if start else 0)


def diagnose(conversation: Conversation, plan: Plan) -> Finding:
    """Of the first turn that failed. The first rule that applies gives the cause."""
    at, types = conversation.telling_turn, {metric.name: metric.type for metric in plan.metrics}
    if at >= len(conversation.turns):
        return Finding("other")
    turn, step = conversation.turns[at], steps_answered(conversation.case, conversation.turns)[at]
    scores = [
        (types.get(score.metric, ""), score) for score in conversation.scores if score.turn == turn.number
    ]
    failure = _Failure(step.question or turn.input, step, turn.reply, scores)
    return next(filter(None, (rule(failure) for rule in _RULES)), Finding("other"))


def _token_limit(failure: _Failure) -> Finding | None:
    return Finding("cut_off", "", failure.ending) if failure.reply.cut_off else None


def _empty(failure: _Failure) -> Finding | None:
    reply = failure.reply
    has_content = reply.output.strip() or reply.tool_calls or (reply.extras or {}).get("outputs")
    return None if has_content else Finding("empty")


def _refusal(failure: _Failure) -> Finding | None:
    text = failure.reply.output
    found = failure.step.expected.tool_calls != () and _REFUSAL.search(text, 0, _REFUSAL_WITHIN)
    # One that goes on to give an answer has only hedged.
    if not found or next(Reading(text[found.end() :]).stated(), None):
        return None
    if any(_REFUSAL.search(expected) for expected in failure.step.expected.answers):
        return None
    return Finding("refused", "", Span(text).part(*found.span()))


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


def _broken_off(failure: _Failure) -> Finding | None:
    """Where nothing says why it ended, as with recorded answers."""
    text = failure.reply.output.rstrip()
    if failure.reply.output_tokens is not None or len(text.split()) < _LEAST_WORDS:
        return None
    reading = Reading(text)
    is_open = reading.breaks_off or _DANGLING.search(text, max(0, len(text) - _ENDING))
    # It ends its other sentences, and stops without the answer that it was working towards.
    stops_short = (
        _no_final_answer(failure) and not _CLOSED.search(text[-5:]) and len(_SENTENCE_END.findall(text)) > 1
    )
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
    opening = Span(failure.reply.output).part(0, _ENDING * 2)
    return Finding("wrong_language", f"It is in {names[0]}, not in {names[1]}.", opening)


def _language_if_clear(text: str) -> str | None:
    words = _WORD.findall(text[:400])
    is_spaced = "".join(words).isascii() or len(words) > 2
    if len(words) < 4 if is_spaced else sum(map(len, words)) < _LEAST_LETTERS // 2:
        return None
    # English is what a text is taken for when nothing speaks for another, and loan words can hide it.
    english = {word.lower() for word in _ENGLISH.findall(text, 0, 400)}
    language = ENGLISH if len(english) >= _SURELY_ENGLISH else language_of(text)
    return language if english or language != ENGLISH else None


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
    expected, retrieved = failure.step.expected, (failure.reply.extras or {}).get("context")
    if not (retrieved and (wanted := expected.answers or expected.phrases)):
        return None
    passages, whole = Passages(retrieved), " ".join(retrieved).casefold()
    if any(text.casefold() in whole or passages.cover(text).share >= _LEAST_COVER for text in wanted):
        return None
    return Finding("not_retrieved", f"No retrieved passage has '{excerpt(wanted[0])}'.")


def _unsupported(failure: _Failure) -> Finding | None:
    if not (score := failure.failed("groundedness")):
        return None
    claim = _UNSUPPORTED.search(score.reason)
    start = failure.reply.output.find(claim[1]) if claim else -1
    return Finding("unsupported", score.reason, Span(claim[1], start) if claim and start >= 0 else None)


_RULES: tuple[Callable[[_Failure], Finding | None], ...] = (
    _token_limit,
    _empty,
    _refusal,
    _tools,
    _broken_off,
    _language,
    _no_final_answer,
    _arithmetic,
    _not_retrieved,
    _unsupported,
)

"""A case, and what a run answered to it, in full."""

import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import takewhile
from operator import eq

import streamlit as st
from markupsafe import Markup

from evalcore.chat.messages import json_in
from evalcore.display.answers import answer_html
from evalcore.display.cases import input_text
from evalcore.display.differences import marked_answer
from evalcore.display.labels import VERDICTS, Tone, track_colour
from evalcore.display.markup import html
from evalcore.display.parts import badge, dot
from evalcore.display.passages import passage_cards
from evalcore.domain import figures
from evalcore.domain.datasets.cases import (
    Case,
    Step,
    ToolCall,
    document_ids,
    document_ids_for,
    fields_text,
    own_id,
)
from evalcore.domain.datasets.choices import listed
from evalcore.domain.explaining.explanations import OTHER
from evalcore.domain.metrics.metrics import Score
from evalcore.domain.runs.results import (
    RATINGS,
    REASONING,
    RETRIED,
    Conversation,
    Reply,
    Turn,
    steps_answered,
)
from evalcore.domain.runs.retrieved import retrieved_by, sources_in
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import count_of
from evalcore.scorers.base import Span
from evalcore.ui.common import text
from evalcore.ui.common.session import workspace
from evalcore.ui.datasets.pictures import beside_pictures
from evalcore.ui.metrics.checks import show_checks


def named(text: str) -> str:
    return workspace().documents.named(text)


def show_case(case: Case, run: Run) -> None:
    """The first input with its context. Later inputs stand in each run's transcript."""
    workspace().fixing.note_read(run, [case.id])
    if labels := " · ".join(filter(None, [own_id(case.id), case.title, case.category, ", ".join(case.tags)])):
        text.muted(labels)
    text.block("Goal" if case.mission else "Input", input_text(case.steps[0], named))
    _show_given(case.steps[:1], run)
    if len(case.steps) == 1:
        _show_expected(case.steps[0])


def beside_documents(case: Case | None, run: Run, share: float = 0.36) -> AbstractContextManager[None]:
    return beside_pictures(document_ids(case, run.plan.layout.fields) if case else [], "of a case", share)


def title_html(run: Run, name: str) -> Markup:
    return html(t'<b class="ec-name">{dot(track_colour(run.colour))}{name}</b>')


def show_conversation(
    run: Run,
    name: str,
    conversation: Conversation,
    *,
    is_blind: bool = False,
    other: Conversation | None = None,
) -> None:
    """Blind, it shows nothing that the metrics or a person made of it."""
    verdict = None if is_blind else badge(*VERDICTS[conversation.verdict])
    text.show(html(t'<div class="ec-line">{title_html(run, name)}{verdict}</div>'))
    if not is_blind:
        _show_review(conversation)
        if conversation.turns[1:] and conversation.scorer_verdict == "fail":
            text.notice(conversation.scorer_reason, "warn")
    is_failure = conversation.verdict == "fail" and not is_blind
    why = workspace().explaining.cause_of(run, conversation) if is_failure else None
    if why and why.cause.name != OTHER:
        # A metric's reason stands with its check.
        note = "" if any(why.note == score.reason for score in conversation.scores) else why.note
        text.show(html(t'<div class="ec-why">{badge(why.cause.title, "warn")} {note}</div>'))
    same = _same_opening(conversation, other) if other else 0
    folded = st.expander(f"The same in both: {count_of(same, 'turn')}") if same else nullcontext()
    for turn in conversation.turns:
        rival = (
            other.turns[turn.number - 1].reply.output if other and turn.number <= len(other.turns) else None
        )
        with folded if turn.number <= same else nullcontext():
            is_telling = turn.number == conversation.telling_turn + 1
            _show_turn(run, conversation, turn, is_blind, rival, why.evidence if why and is_telling else None)
    if conversation.ended:
        text.muted(conversation.ended)
    if conversation.error:
        text.notice(conversation.error, "warn")


def _same_opening(first: Conversation, other: Conversation) -> int:
    """How many turns come before the two part. The last is always shown."""

    def course(conversation: Conversation) -> Iterator[object]:
        for turn in conversation.turns[:-1]:
            verdicts = [score.passed for score in conversation.scores if score.turn == turn.number]
            yield turn.input, turn.reply.output, turn.reply.tool_calls, verdicts

    return sum(takewhile(bool, map(eq, course(first), course(other), strict=False)))


def _show_review(conversation: Conversation) -> None:
    review = conversation.review
    whose = f"The verdict of {review.verdict_by}" if review.verdict_by else "A person's verdict"
    parts = [
        review.verdict
        and f"{whose}: {review.verdict}. The metrics' verdict: "
        f"{conversation.scorer_verdict.replace('_', ' ')}.",
        review.rating and f"Rated {review.rating} of {RATINGS[-1]}.",
        review.comment and f"Comment: {review.comment}",
    ]
    if said := " ".join(part for part in parts if isinstance(part, str)):
        text.notice(said)


def _show_given(steps: Sequence[Step], run: Run) -> None:
    step = steps[-1]
    for message in step.history:
        text.block(f"Given before it ({message.role})", message.content)
    if step.choices:
        text.block("Choices", listed(step.choices))
    if step.context:
        text.block("Context", step.context)
    if attached := document_ids_for(steps, run.plan.layout.fields):
        text.muted("Documents: " + ", ".join(workspace().documents.names(attached).values()))


def _show_expected(step: Step) -> None:
    if step.expected.text:
        text.block(
            "Expected (generated)" if step.expected.generated else "Expected",
            step.expected.readable,
        )
    if step.expected.sources:
        text.block("Expected sources", "\n".join(step.expected.sources))
    for call in (call for call in step.expected.tool_calls or () if call.arguments):
        text.muted(f"{call.name} with {json.dumps(call.arguments, ensure_ascii=False)}")


def _show_turn(
    run: Run, conversation: Conversation, turn: Turn, is_blind: bool, rival: str | None, evidence: Span | None
) -> None:
    reply, steps = turn.reply, conversation.case.steps
    is_dialogue = bool(conversation.case.mission) or len(conversation.turns) > 1 or len(steps) > 1
    if is_dialogue:
        text.bubble("user", turn.input)
    if len(steps) > 1 and len(conversation.turns) <= len(steps):
        if turn.number > 1:
            _show_given(steps[: turn.number], run)
        _show_expected(steps[turn.number - 1])
    read = None if is_blind else conversation.reading_of(turn.number)
    rival = None if steps[-1].expected.fields else rival
    show_reply(reply, is_dialogue, rival, read, evidence, _expected_ranks(run, conversation, turn))
    show_usage(reply)
    # In a dialogue, most metrics skip most turns.
    hides_skipped = is_dialogue and conversation.scorer_verdict != "needs_review"
    scores = [
        score
        for score in conversation.scores
        if score.turn == turn.number and not (hides_skipped and score.status == "skipped")
    ]
    show_checks([] if is_blind else scores, run.plan.metrics, is_brief=is_dialogue)


def _expected_ranks(run: Run, conversation: Conversation, turn: Turn) -> list[int]:
    """A retrieval metric may have found more, in the library's documents or by the expected answer."""
    sources = steps_answered(conversation.case, conversation.turns)[turn.number - 1].expected.sources
    passages = retrieved_by([turn.reply]) or []
    ranks = [rank for rank, own in enumerate(sources_in(passages, sources).held, 1) if own]
    names = [metric.name for metric in run.plan.metrics if metric.type == "retrieval"]
    scored = (
        score.text for score in conversation.scores if score.turn == turn.number and score.name in names
    )
    return [*ranks, *(int(rank) for listed in scored for rank in (listed or "").split())]


def show_reply(
    reply: Reply,
    is_dialogue: bool = True,
    rival: str | None = None,
    read: Score | None = None,
    evidence: Span | None = None,
    expected_ranks: Sequence[int] = (),
) -> None:
    extras = reply.extras or {}
    if extras.get(REASONING):
        text.folded("Reasoning", extras[REASONING])
    for call in reply.tool_calls:
        _show_call(call)
    answer = answer_html(marked_answer(reply.output, rival, read, evidence))
    if is_dialogue:
        text.bubble("track", answer)
    else:
        text.block("Answer", answer)
    if (passages := retrieved_by([reply])) is not None:
        text.show(passage_cards(passages, expected_ranks, reply.output))
    if extras.get("sub_agents"):
        text.muted(f"Sub-agents: {', '.join(extras['sub_agents'])}")
    # A model's output fields are its answer over again.
    if extras.get("outputs") and not (
        isinstance(said := json_in(reply.output), dict) and said.keys() == extras["outputs"].keys()
    ):
        text.block("Outputs", fields_text(extras["outputs"]))
    retried = [
        f"An attempt failed, and the request was sent again. {cause}" for cause in extras.get(RETRIED, ())
    ]
    for warning in filter(
        None, [reply.cut_off and "The token limit cut this answer off.", extras.get("note"), *retried]
    ):
        text.notice(str(warning), "warn")


def show_usage(reply: Reply) -> None:
    if reply.latency_ms is not None:
        tokens = f"tokens in: {figures.whole(reply.input_tokens)}, out: {figures.whole(reply.output_tokens)}"
        known = [
            figures.duration(reply.latency_ms),
            "" if reply.input_tokens is None and reply.output_tokens is None else tokens,
            "" if reply.cost is None else _cost_text(reply.cost),
        ]
        text.muted(" · ".join(filter(None, known)))


def _cost_text(cost: float) -> str:
    is_tiny = 0 < cost < 0.001
    return f"cost: {figures.per_thousand(cost)} per 1,000" if is_tiny else f"cost: {figures.dollars(cost)}"


def _show_call(call: ToolCall) -> None:
    state: tuple[str, Tone] = ("Called", "neutral") if call.result is None else ("✓ OK", "good")
    if call.error_code:
        state = (f"✕ Failed: {call.error_code}", "bad")
    elif call.proposed:
        state = ("Would call", "info")
    details = json.dumps(call.arguments, ensure_ascii=False) + (
        "" if call.result is None else f"\n→ {call.result}"
    )
    title = html(t'<div class="ec-line">{badge(*state)}<b class="ec-name">{call.name}</b></div>')
    text.show(html(t'<div class="ec-call">{title}<div class="ec-sub">{details}</div></div>'))

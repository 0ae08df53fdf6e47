"""A case, and what a run answered to it, in full."""

import json
from collections.abc import Sequence

import streamlit as st

from evalcore.domain import figures
from evalcore.domain.cases import Case, Step, ToolCall, fields_text
from evalcore.domain.differences import marked
from evalcore.domain.results import RATINGS, Conversation, Reply, Turn, most_telling
from evalcore.domain.runs import Run
from evalcore.domain.tracks import track_colour
from evalcore.tracks.base import document_ids_for
from evalcore.ui import text
from evalcore.ui.appearance import VERDICTS
from evalcore.ui.checks import show_checks
from evalcore.ui.session import done, has_role, problems, workspace


def input_summary(case: Case) -> tuple[str, str]:
    """A case's first input, and a line about it."""
    if case.trouble:
        return case.steps[0].text, f"Added automatically: {case.title.lower()}"
    shape = "Mission" if case.mission else f"{len(case.steps)} steps" if len(case.steps) > 1 else ""
    return case.steps[0].text, " · ".join(filter(None, [case.title, case.category, shape]))


def show_case(case: Case, run: Run) -> None:
    """The first input with its context. Later inputs stand in each run's transcript."""
    text.muted(" · ".join(filter(None, [f"Case {case.id}", case.title, case.category, ", ".join(case.tags)])))
    text.block("Goal" if case.mission else "Input", case.steps[0].text)
    _show_given(case.steps[:1], run)
    if len(case.steps) == 1:
        _show_expected(case.steps[0])


def _title(run: Run, name: str) -> str:
    return f"<b>{text.dot_html(track_colour(run.colour))}{text.escaped(name)}</b>"


def chosen_iteration(name: str, conversations: Sequence[Conversation]) -> Conversation | None:
    if len(conversations) < 2:
        return next(iter(conversations), None)
    by_number = {one.iteration: one for one in conversations}
    number: int = st.selectbox(
        "Iteration",
        by_number,
        index=conversations.index(most_telling(conversations)),
        format_func=lambda number: f"{number}: {VERDICTS[by_number[number].verdict][0]}",
        key=f"iteration {name} {conversations[0].case.id}",
    )
    return by_number[number]


def show_answers(
    run: Run, name: str, conversation: Conversation | None, other: Conversation | None = None
) -> None:
    """Words that the `other` conversation's answers lack are marked."""
    if conversation is None:
        st.html(_title(run, name))
        text.muted("This run has no result for the case.")
        return
    show_conversation(run, name, conversation, other=other)
    if not has_role("editor"):
        return
    with st.container(horizontal=True):
        if not conversation.error:
            _offer_review(run, name, conversation)
        _offer_as_case(run, name, conversation)


def show_conversation(
    run: Run,
    name: str,
    conversation: Conversation,
    *,
    is_blind: bool = False,
    other: Conversation | None = None,
) -> None:
    """Blind, it shows nothing that the metrics or a person made of it."""
    badge = "" if is_blind else text.badge_html(*VERDICTS[conversation.verdict])
    st.html(f'<div class="ec-line">{_title(run, name)}{badge}</div>')
    if not is_blind:
        _show_review(conversation)
    for turn in conversation.turns:
        rival = (
            other.turns[turn.number - 1].reply.output if other and turn.number <= len(other.turns) else None
        )
        _show_turn(run, conversation, turn, is_blind, rival)
    if conversation.ended:
        text.muted(conversation.ended)
    if conversation.error:
        text.notice(conversation.error, "warn")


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
    if step.context:
        text.block("Context", step.context)
    if attached := document_ids_for(steps, run.plan.layout.fields):
        text.muted("Documents: " + ", ".join(workspace().documents.names(attached).values()))


def _show_expected(step: Step) -> None:
    if step.expected.text:
        text.block(
            "Expected (generated from a run)" if step.expected.generated else "Expected", step.expected.text
        )
    for call in (call for call in step.expected.tool_calls or () if call.arguments):
        text.muted(f"{call.name} with {json.dumps(call.arguments, ensure_ascii=False)}")


def _show_turn(run: Run, conversation: Conversation, turn: Turn, is_blind: bool, rival: str | None) -> None:
    reply, steps = turn.reply, conversation.case.steps
    is_dialogue = bool(conversation.case.mission) or len(conversation.turns) > 1 or len(steps) > 1
    if is_dialogue:
        text.bubble("user", turn.input)
    if len(steps) > 1 and len(conversation.turns) <= len(steps):
        if turn.number > 1:
            _show_given(steps[: turn.number], run)
        _show_expected(steps[turn.number - 1])
    show_reply(reply, is_dialogue, rival)
    show_usage(reply)
    # In a dialogue, most metrics skip most turns.
    hides_skipped = is_dialogue and conversation.scorer_verdict != "needs_review"
    scores = [
        score
        for score in conversation.scores
        if score.turn == turn.number and not (hides_skipped and score.status == "skipped")
    ]
    show_checks([] if is_blind else scores, run.plan.metrics)


def show_reply(reply: Reply, is_dialogue: bool = True, rival: str | None = None) -> None:
    for call in reply.tool_calls:
        _show_call(call)
    if is_dialogue:
        text.bubble("track", marked(reply.output, rival))
    else:
        text.block("Answer", marked(reply.output, rival))
    extras = reply.extras or {}
    if extras.get("context"):
        text.block("Retrieved context", "\n\n".join(extras["context"]))
    if extras.get("sub_agents"):
        text.muted(f"Sub-agents: {', '.join(extras['sub_agents'])}")
    if extras.get("outputs"):
        text.block("Outputs", fields_text(extras["outputs"]))
    for warning in filter(
        None, [reply.cut_off and "The token limit cut this answer off.", extras.get("note")]
    ):
        text.notice(str(warning), "warn")


def show_usage(reply: Reply) -> None:
    if reply.latency_ms is not None:
        tokens = f"tokens in: {figures.whole(reply.input_tokens)}, out: {figures.whole(reply.output_tokens)}"
        text.muted(f"{figures.duration(reply.latency_ms)} · {tokens} · cost: {figures.dollars(reply.cost)}")


def _show_call(call: ToolCall) -> None:
    state: tuple[str, text.Tone] = ("Called", "neutral") if call.result is None else ("✓ OK", "good")
    if call.error_code:
        state = (f"✕ Failed: {call.error_code}", "bad")
    elif call.proposed:
        state = ("Would call", "info")
    details = json.dumps(call.arguments, ensure_ascii=False) + (
        "" if call.result is None else f"\n→ {call.result}"
    )
    title = f'<div class="ec-line">{text.badge_html(*state)}<b>{text.escaped(call.name)}</b></div>'
    st.html(f'<div class="ec-call">{title}<div class="ec-sub">{text.escaped(details)}</div></div>')


def dataset_choice(key: str) -> str | None:
    names = [dataset.name for dataset in workspace().datasets.all() if not dataset.link]
    return st.selectbox(
        "Dataset",
        names,
        None,
        accept_new_options=True,
        placeholder="Choose one, or type a new name",
        key=f"target {key}",
    )


def _offer_review(run: Run, name: str, conversation: Conversation) -> None:
    review, key = conversation.review, f"{name} {conversation.key}"
    verdicts = {None: "As the metrics say", "pass": "Pass", "fail": "Fail"}
    with (
        st.popover("Give your verdict", icon=":material/rate_review:", type="tertiary", key=f"review {name}"),
        st.form(f"review form {key}", border=False),
    ):
        verdict = st.radio(
            "Verdict", verdicts, [*verdicts].index(review.verdict), verdicts.__getitem__, horizontal=True
        )
        rating = st.segmented_control("Rating", RATINGS, default=review.rating)
        comment = st.text_input("Comment", review.comment or "").strip()
        if st.form_submit_button("Save", type="primary"):
            with problems():
                workspace().reviews.save(
                    run, conversation, verdict=verdict, rating=rating, comment=comment or None
                )
                done("Saved.")


def _offer_as_case(run: Run, name: str, conversation: Conversation) -> None:
    with st.popover(
        "Add to a dataset", icon=":material/playlist_add:", type="tertiary", key=f"capture {name}"
    ):
        target = dataset_choice(name)
        expect_answer = st.checkbox("Expect this answer from now on", key=f"expect {name}")
        if st.button("Add case", type="primary", disabled=not target, key=f"add {name}") and target:
            with problems():
                dataset = workspace().datasets.find_or_create(target)
                workspace().cases.add_result(dataset, run, conversation, expect_answer=expect_answer)
                close_case()
                done(f"Added to {dataset.name}.")


def close_case() -> None:
    st.query_params.pop("case", None)

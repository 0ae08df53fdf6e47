"""A case, and what a run answered to it, in full."""

import json
from collections.abc import Sequence

import streamlit as st

from evalcore.domain import figures
from evalcore.domain.cases import Case, Step, ToolCall, fields_text
from evalcore.domain.metrics import Score
from evalcore.domain.results import Conversation, Reply, Run, Turn
from evalcore.tracks.base import document_ids_for
from evalcore.ui import text
from evalcore.ui.appearance import VERDICTS, track_colour
from evalcore.ui.session import done, problems, workspace


def input_summary(case: Case) -> tuple[str, str]:
    """A case's first input, and a line about it."""
    if case.trouble:
        return case.steps[0].text, f"Added automatically: {case.title.lower()}"
    shape = "Mission" if case.mission else f"{len(case.steps)} steps" if len(case.steps) > 1 else ""
    return case.steps[0].text, " · ".join(filter(None, [case.title, case.category, shape]))


def most_telling(conversations: Sequence[Conversation]) -> Conversation:
    """The iteration that went wrong is the one worth reading first."""
    return next((one for one in conversations if one.verdict != "pass"), conversations[0])


def show_case(case: Case, run: Run) -> None:
    """The first input with its context. Later inputs stand in each run's transcript."""
    text.muted(" · ".join(filter(None, [f"Case {case.id}", case.title, case.category, ", ".join(case.tags)])))
    text.block("Goal" if case.mission else "Input", case.steps[0].text)
    _show_given(case.steps[:1], run)
    if len(case.steps) == 1:
        _show_expected(case.steps[0])


def show_answers(run: Run, name: str, conversations: Sequence[Conversation]) -> None:
    title = f"<b>{text.dot_html(track_colour(run.colour))}{text.escaped(name)}</b>"
    if not conversations:
        st.html(title)
        text.muted("This run has not finished the case.")
        return
    conversation = most_telling(conversations)
    if len(conversations) > 1:
        by_number = {one.iteration: one for one in conversations}
        number = st.selectbox(
            "Iteration",
            by_number,
            index=conversations.index(conversation),
            format_func=lambda number: f"{number}: {VERDICTS[by_number[number].verdict][0]}",
            key=f"iteration {name} {conversation.case.id}",
        )
        conversation = by_number[number]
    st.html(f'<div class="ec-line">{title}{text.badge_html(*VERDICTS[conversation.verdict])}</div>')
    for turn in conversation.turns:
        _show_turn(run, conversation, turn)
    if conversation.ended:
        text.muted(conversation.ended)
    if conversation.error:
        text.notice(conversation.error, "warn")
    _offer_as_case(run, name, conversation)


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


def _show_turn(run: Run, conversation: Conversation, turn: Turn) -> None:
    reply, steps = turn.reply, conversation.case.steps
    is_dialogue = bool(conversation.case.mission) or len(conversation.turns) > 1 or len(steps) > 1
    if is_dialogue:
        text.bubble("user", turn.input)
    if len(steps) > 1 and len(conversation.turns) <= len(steps):
        if turn.number > 1:
            _show_given(steps[: turn.number], run)
        _show_expected(steps[turn.number - 1])
    show_reply(reply, is_dialogue)
    for score in conversation.scores:
        if score.turn == turn.number and not (
            is_dialogue and score.status == "skipped" and conversation.verdict != "needs_review"
        ):
            show_score(score)
    show_usage(reply)


def show_reply(reply: Reply, is_dialogue: bool = True) -> None:
    for call in reply.tool_calls:
        _show_call(call)
    if is_dialogue:
        text.bubble("track", reply.output)
    else:
        text.block("Answer", reply.output)
    extras = reply.extras or {}
    if extras.get("context"):
        text.block("Retrieved context", "\n\n".join(extras["context"]))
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


def show_score(score: Score) -> None:
    state: tuple[str, text.Tone] = ("Skipped" if score.status == "skipped" else "Report only", "neutral")
    if score.status == "error" or score.passed is not None:
        state = VERDICTS["error" if score.status == "error" else "pass" if score.passed else "fail"]
    is_plain_verdict = score.value is None or score.value == score.passed
    value = score.text or ("" if is_plain_verdict else f"{score.value:.3f}")
    reason = f'<span class="ec-sub">{text.escaped(score.reason)}</span>'
    name = text.escaped(f"{score.name} {value}")
    st.html(f'<div class="ec-line">{text.badge_html(*state)}<b>{name}</b>{reason}</div>')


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

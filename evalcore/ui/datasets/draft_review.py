"""Accepting, editing or rejecting drafted cases one after another, beside their source."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import streamlit as st

from evalcore.display.answers import plain_html
from evalcore.display.differences import with_spans
from evalcore.domain.datasets.cases import Case
from evalcore.domain.datasets.datasets import Dataset, SavedCase
from evalcore.domain.datasets.drafts import quote_pattern
from evalcore.domain.errors import EvalcoreError
from evalcore.domain.text import count_of
from evalcore.scorers.base import Span
from evalcore.ui.common import text
from evalcore.ui.common.errands import show_errand
from evalcore.ui.common.session import centred, go, header, visit, workspace


@dataclass
class _Desk:
    """Buttons act on the version that they were drawn for, so a quick key never decides an unseen draft."""

    skipped: list[str] = field(default_factory=list)
    # The drafts as they were, and whether each was rejected.
    decided: list[tuple[Case, bool]] = field(default_factory=list)
    first: str | None = None
    is_editing: bool = False
    problem: str = ""


def show_drafts(dataset: Dataset) -> None:
    drafts, desk = workspace().drafts, st.session_state.setdefault(f"drafts {dataset.id} {visit()}", _Desk())
    left = drafts.unreviewed(dataset)
    actions = header("Drafted cases", f"{dataset.name} · {count_of(len(left), 'draft')} to review")
    if actions.button("Open the dataset", type="secondary" if left else "primary"):
        go("datasets", dataset=dataset.id)
    is_drafting = show_errand(partial(drafts.progress, dataset), partial(drafts.stop, dataset))
    with st.container():
        if desk.problem:
            text.notice(desk.problem, "bad")
    desk.problem = ""
    if not left:
        if not is_drafting:
            text.empty_state("No draft is left to review", "")
            with centred():
                _undo_button(dataset, desk)
        return
    turns = {case_id: turn for turn, case_id in enumerate(desk.skipped, 1)}
    saved = min(left, key=lambda own: (own.case.id != desk.first, turns.get(own.case.id, 0)))
    _show_draft(dataset, saved, desk)


def _attempt(desk: _Desk, action: Callable[[], object]) -> None:
    try:
        action()
    except EvalcoreError as error:
        desk.problem = str(error)


def _show_draft(dataset: Dataset, saved: SavedCase, desk: _Desk) -> None:
    case, key, step = saved.case, str(saved.version), saved.case.steps[0]

    def accept() -> None:
        question, answer = (
            st.session_state.get(f"{part} {key}") if desk.is_editing else None
            for part in ("question", "answer")
        )
        answers = step.expected.answers if answer is None else [*filter(None, [answer.strip()])]
        expected = step.expected.but(answers=answers, generated=())
        edited = step.but(input=step.input if question is None else question.strip(), expected=expected)
        workspace().cases.save(dataset, case.with_step(0, edited), saved.version)
        desk.decided.append((case, False))
        desk.is_editing = False

    def reject() -> None:
        if workspace().cases.get(dataset, case.id).version == saved.version:
            workspace().cases.delete(dataset, [case.id])
            desk.decided.append((case, True))

    def skip() -> None:
        desk.skipped.append(case.id)
        desk.first = None

    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        for label, icon, shortcut, action in (
            ("Accept", "check", "A", accept),
            ("Edit", "edit", "E", partial(setattr, desk, "is_editing", True)),
            ("Reject", "close", "X", reject),
            ("Skip", "", "Right", skip),
        ):
            st.button(
                label,
                f"{label} {key}",
                icon=f":material/{icon}:" if icon else None,
                shortcut=shortcut,
                disabled=desk.is_editing,
                on_click=_attempt,
                args=(desk, action),
            )
        _undo_button(dataset, desk)
    drafted, source = st.columns(2, gap="medium", border=True)
    with drafted:
        text.muted(" · ".join([case.kind] * case.is_to_decline + [*case.tags]))
        if desk.is_editing:
            with st.form(f"draft {key}", border=False):
                st.text_input("Question", step.input, key=f"question {key}")
                st.text_input("Answer", "".join(step.expected.answers[:1]), key=f"answer {key}")
                with st.container(horizontal=True):
                    st.form_submit_button(
                        "Save and accept", type="primary", on_click=_attempt, args=(desk, accept)
                    )
                    st.form_submit_button("Cancel", on_click=setattr, args=(desk, "is_editing", False))
        else:
            text.block("Question", step.input)
            text.block("Answer", step.expected.readable)
    with source:
        _show_source(dataset, case)


def _show_source(dataset: Dataset, case: Case) -> None:
    patterns = list(map(quote_pattern, case.steps[0].expected.sources))
    for name, passage in workspace().drafts.sources_of(dataset, case):
        spans = (Span(found[0], found.start()) for pattern in patterns if (found := pattern.search(passage)))
        text.block(name, plain_html(with_spans(passage, spans)))
    if case.is_to_decline:
        text.notice(
            "It has no source, as an assistant should decline it. "
            f"Accept it only if {case.source} and the other documents do not answer it.",
            "neutral",
        )


def _undo_button(dataset: Dataset, desk: _Desk) -> None:
    def undo() -> None:
        (case, was_rejected), cases = desk.decided.pop(), workspace().cases
        if was_rejected:
            cases.add(dataset, case)
        else:
            cases.save(dataset, case, cases.get(dataset, case.id).version)
        desk.first = case.id

    is_off = desk.is_editing or not desk.decided
    st.button(
        "Undo",
        f"undo {len(desk.decided)}",
        shortcut="U",
        type="tertiary",
        disabled=is_off,
        on_click=_attempt,
        args=(desk, undo),
    )

"""Checking a run's metrics against people: blind verdicts, the agreement, and where they disagree."""

from bisect import bisect
from collections.abc import Sequence

import streamlit as st

from evalcore.display.cases import input_text
from evalcore.display.focus import Focus
from evalcore.display.labels import VERDICTS
from evalcore.display.runs import check_sentence
from evalcore.display.table import Cell, Column
from evalcore.domain import figures
from evalcore.domain.errors import EvalcoreError
from evalcore.domain.metrics.metrics import Metric
from evalcore.domain.review.reviews import Agreement, JudgeCheck
from evalcore.domain.runs.results import Conversation, Decision
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import count_of
from evalcore.scorers import title_of
from evalcore.ui.common import text
from evalcore.ui.common.session import centred, go, page_offset, pager, workspace
from evalcore.ui.common.table import record_table
from evalcore.ui.metrics.metric_choice import offer_scoring, saved_metric
from evalcore.ui.review.review_parts import (
    Cursor,
    back_button,
    cursor_for,
    decision_buttons,
    show_pair,
)
from evalcore.ui.runs.conversation import named
from evalcore.ui.runs.run_cases import case_drawer
from evalcore.ui.runs.run_list import auto_refresh, show_progress

_USUAL_SAMPLE = 30
_LISTED = 10
_KAPPA_STEPS, _STRENGTHS = (0.4, 0.6, 0.8), ("poor", "moderate", "good", "very good")


def show_judge_check(run: Run) -> None:
    if run.is_active:
        auto_refresh([run], show_progress)
        text.empty_state("Not scored yet", "The check appears here when the run has ended.")
        return
    reviews = workspace().reviews
    (check, following), agreement = reviews.sample(run), reviews.agreement(run)
    if not (check or following):
        text.empty_state(
            "Nothing to check yet", "No metric decided any of this run's cases. Score it with a judge."
        )
        if centred().button("Score again", type="primary"):
            offer_scoring([run])
        return
    given, key = check.labels if check else 0, f"sample {run.id}"
    # Verdicts from elsewhere are shown first, and so is a sample that an earlier scoring of the answers got.
    is_shown_first = agreement.labels > given or (given and not run.asks_track)
    wanted = st.session_state.setdefault(key, given if is_shown_first else max(_USUAL_SAMPLE, given))
    cursor = cursor_for(f"{run.id} blind")
    conversation = reviews.get(run, cursor.shown) if cursor.shown else following if given < wanted else None
    if conversation:
        text.muted(
            "Give your verdict on a random sample, without seeing the scores. "
            "That shows how far the metrics can be trusted. Each verdict also counts for its case."
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            _blind_controls(run, conversation, cursor)
            size = min(wanted, run.summary.decided_by_metrics)
            st.progress(min(1.0, given / size), f"{given:,} of {size:,} given")
            st.button("Stop here", disabled=not agreement.labels, on_click=_stop, args=(key, given, cursor))
        show_pair(run, conversation, is_blind=True)
        return
    scorings = sorted([run, *workspace().runs.same_answers(run)], key=lambda scoring: -scoring.id)
    agreements = [(scoring, found) for scoring in scorings if (found := reviews.agreement(scoring)).labels]
    before = next((found for scoring, found in agreements if scoring.id < run.id), None)
    is_comparable = before and before.labels == (check or agreement).labels == agreement.labels
    _show_agreement(check, agreement, f"; before, with {before.agreed:,}" if before and is_comparable else "")
    with st.container(horizontal=True, vertical_alignment="center"):
        for metric in _deciding(run):
            if st.button(
                f"Improve {text.plain(title_of(metric.spec))}",
                f"improve {metric.id}",
                icon=":material/edit:",
                type="primary",
            ):
                go("metrics", metric=metric.id, run=run.id)
        if following:
            more = min(_USUAL_SAMPLE, run.summary.decided_by_metrics - given)
            label = f"Give {count_of(more, 'more ' * bool(given) + 'blind verdict')}"
            st.button(label, on_click=st.session_state.update, args=({key: given + _USUAL_SAMPLE},))
        if cursor.behind:
            back_button(cursor)
    _show_scorings(run, agreements)
    if picked := show_disagreements(run):
        st.query_params["case"] = picked
    if case_id := st.query_params.get("case"):
        case_drawer(run, case_id)


def _stop(key: str, given: int, cursor: Cursor) -> None:
    st.session_state[key], cursor.shown = given, None


def _blind_controls(run: Run, conversation: Conversation, cursor: Cursor) -> None:
    def give(verdict: Decision) -> None:
        try:
            workspace().reviews.label(run, conversation, verdict, as_shown=True)
            cursor.advance(conversation.key)
        except EvalcoreError as error:
            # The message is about this case, though the sample may have moved on.
            cursor.problem, cursor.shown = str(error), conversation.key

    decision_buttons(f"{run.id} {conversation.key}", conversation.review.blind_verdict, give)
    back_button(cursor)


def _show_agreement(check: JudgeCheck | None, overall: Agreement, earlier: str) -> None:
    shown = check or overall
    given = count_of(shown.labels, "blind verdict" if check else "verdict")
    lead = f"The metrics agree with {shown.agreed:,} of {given}{earlier}."
    if check is None:
        detail = "These were not a blind, random sample, so the agreement may differ on the other cases."
    elif others := overall.labels - check.labels:
        detail = (
            f"{check_sentence(check)} Not in these figures: {count_of(others, 'verdict')} outside the sample."
        )
    else:
        detail = check_sentence(check)
    text.notice(detail, lead=lead)
    kappa = (
        ("–", "all had the same verdict")
        if shown.kappa is None
        else (
            f"{shown.kappa:.2f}",
            f"{_STRENGTHS[bisect(_KAPPA_STEPS, shown.kappa)]}; 0 is chance, 1 is perfect",
        )
    )
    tiles = [
        ("Agreement", figures.percent(shown.agreement), f"on {count_of(shown.labels, 'verdict')}"),
        ("Beyond chance (kappa)", *kappa),
        (
            "False passes",
            f"{shown.false_passes:,}",
            f"of {shown.false_passes + shown.true_fails:,} that {_reviewers()} failed",
        ),
        (
            "False fails",
            f"{shown.false_fails:,}",
            f"of {shown.false_fails + shown.true_passes:,} that {_reviewers()} passed",
        ),
    ]
    if check:
        interval = " to ".join(map(figures.percent, check.interval))
        tiles.append(("Corrected pass rate", figures.percent(check.corrected_rate), interval))
    text.tiles(tiles)


def _deciding(run: Run) -> list[Metric]:
    specs = (spec for spec in run.plan.metrics if not spec.options.get("report_only"))
    return [saved for spec in specs if (saved := saved_metric(run, spec))]


def _show_scorings(run: Run, agreements: Sequence[tuple[Run, Agreement]]) -> None:
    rows: dict[str, Sequence[Cell | str]] = {
        str(scoring.id): [
            Cell(
                "This one" if scoring.id == run.id else "Earlier" if scoring.id < run.id else "Later",
                text.moment(scoring.created_at),
            ),
            ", ".join(map(title_of, scoring.plan.metrics)),
            Cell(figures.percent(found.agreement), f"on {count_of(found.labels, 'verdict')}"),
            f"{found.false_passes:,}",
            f"{found.false_fails:,}",
        ]
        for scoring, found in agreements
    }
    if len(rows) < 2:
        return
    st.subheader("Each scoring of these answers", anchor=False)
    numbers = (Column(title, 1.2, numeric=True) for title in ("Agreement", "False passes", "False fails"))
    if picked := record_table("Scorings", [Column("Scoring", 2), Column("Metrics", 3), *numbers], rows):
        go("review", run=picked, mode="check")
    st.caption(
        "A judge that was improved on these verdicts looks better on them than it is. "
        "New ones test it fairly."
    )


def _answer(conversation: Conversation) -> Cell:
    step = (focus := Focus(conversation)).step
    asked = f"To: {input_text(step, named)}" + (step.expected.line and f" · Expected: {step.expected.line}")
    return Cell(focus.answer_of(conversation), asked)


def show_disagreements(run: Run, *, is_beside_form: bool = False) -> str | None:
    """Returns the id of a case that was just clicked."""
    key = f"disputed {run.id}"
    page = workspace().reviews.disputed(run, page_offset(key, _LISTED), _LISTED)
    if not page.total:
        return None
    st.subheader(f"Where {_reviewers()} disagree: {page.total:,}", anchor=False)
    rows = {
        f"{conversation.iteration} {conversation.case.id}": [
            Cell(
                VERDICTS[conversation.verdict][0],
                conversation.review.comment or "",
                VERDICTS[conversation.verdict][1],
            ),
            _answer(conversation),
            Cell(
                VERDICTS[conversation.scorer_verdict][0],
                conversation.scorer_reason,
                VERDICTS[conversation.scorer_verdict][1],
            ),
        ]
        for conversation in page.items
    }
    columns = [Column(_reviewers().capitalize(), 1.4), Column("Answer", 5), Column("The metrics", 3.5)]
    picked = record_table("Disagreements", columns, rows, pickable=not is_beside_form)
    pager(key, page.total, "conversations", _LISTED)
    return picked and picked.partition(" ")[2]


def _reviewers() -> str:
    """In a team, the verdicts may be anyone's."""
    return "people" if workspace().home.access.signature else "you"

"""One run: how it stands, its figures and its cases."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from evalcore.display.runs import check_sentence, readiness_sentence, readiness_tone, reuse_sentence
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import count_of
from evalcore.scorers.metric_set import MetricSet
from evalcore.ui.common import text
from evalcore.ui.common.session import LAST_OPENED_RUN, go, has_role, workspace
from evalcore.ui.common.tabs import linked_tabs
from evalcore.ui.explaining.why import show_why
from evalcore.ui.metrics.metric_choice import offer_scoring, show_misfit
from evalcore.ui.review.unsure import offer_second_opinion
from evalcore.ui.runs.question import show_decision
from evalcore.ui.runs.run_actions import show_run_header
from evalcore.ui.runs.run_cases import case_drawer, show_cases, show_chosen
from evalcore.ui.runs.run_figures import show_figures
from evalcore.ui.runs.run_list import auto_refresh, show_progress
from evalcore.ui.runs.stepping import step_through
from evalcore.ui.tracks.versions import offer_publishing


def show_run(run: Run) -> None:
    st.session_state[LAST_OPENED_RUN] = run.id
    show_run_header(run)
    step_through(None)
    auto_refresh([run], _show_results)
    if case_id := st.query_params.get("case"):
        case_drawer(run, case_id)


def _show_results(runs: Sequence[Run]) -> None:
    run = runs[0]
    summary = run.summary
    with st.container():
        if run.is_active:
            show_progress(runs)
        show_decision(runs, with_table=False)
        _show_trouble(run)
        if summary.reused:
            text.muted(reuse_sentence(summary.reused))
        if not summary.done:
            st.caption("Cases appear here as they are answered and scored.")
            return
        if not run.is_active:
            if misfit := workspace().runs.misfit(run):
                show_misfit(misfit, [run])
            _show_readiness(run)
        show_figures(run)
    linked_tabs(
        {"Cases": partial(show_cases, run), "Why": partial(show_why, run, None, partial(show_chosen, run))}
    )


def _show_readiness(run: Run) -> None:
    (readiness,) = workspace().runs.readiness_of([run])
    check = workspace().reviews.sample(run)[0] if run.summary.blind_labels else None
    with st.container(horizontal=True, vertical_alignment="center"):
        text.notice(
            f"{readiness_sentence(readiness)} {check_sentence(check)}"
            if check
            else readiness_sentence(readiness),
            readiness_tone(readiness),
        )
        if (
            run.summary.needs_review
            and has_role("editor")
            and st.button(f"Review {run.summary.needs_review:,}", type="primary")
        ):
            go("review", run=run.id, mode="queue")
        if run.summary.unsure and has_role("editor"):
            offer_second_opinion(run)
        is_mended_by_scoring = readiness.changed in (("metrics",), ("price",), ("metrics", "price")) or (
            "dataset" in readiness.changed and workspace().runs.has_corrections(run)
        )
        if readiness.changed and (newer := workspace().runs.newer_scorings(run)):
            if st.button("Open its newer scoring"):
                go("runs", run=newer[0].id)
        elif is_mended_by_scoring and has_role("editor") and st.button("Score again"):
            offer_scoring([run])
        offer_publishing(run)


def _show_trouble(run: Run) -> None:
    summary = run.summary
    if run.status == "failed":
        text.notice(run.message, "bad")
    elif summary.errors and (error := workspace().runs.first_error(run)):
        text.notice(
            f"{summary.errors:,} of {summary.total:,} ended in an error, which is neither a pass nor a fail. "
            f"The first: {error}",
            "warn",
        )
    if summary.retried:
        text.notice(
            f"The agent failed on {count_of(summary.retried, 'turn')}, and answered when it was asked again. "
            "Retried lists those cases.",
            "warn",
        )
    for name, metric in summary.metrics.items():
        if metric.errors:
            text.notice(
                f"{MetricSet(run.plan.metrics).title_of(name)} could not score "
                f"{count_of(metric.errors, 'answer')}. {metric.first_error}",
                "warn",
            )

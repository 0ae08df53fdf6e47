"""The pairwise judge's tab: setting it to work, and what it found."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from evalcore.analysis.comparing.leaderboard import Analysis
from evalcore.analysis.comparing.pairing import KINDS, Filter
from evalcore.display.runs import calls_text, cost_sentence
from evalcore.domain import figures
from evalcore.domain.comparing.comparisons import Comparison
from evalcore.domain.comparing.preferences import Preference
from evalcore.domain.runs.runs import Run
from evalcore.domain.tracks.tracks import ModelSpec
from evalcore.scorers.judges.pairwise import CONSISTENT, PREFERENCE, USUAL_CRITERIA, Pairwise
from evalcore.ui.common import text
from evalcore.ui.common.address import linked_buttons
from evalcore.ui.common.session import done, has_role, problems, workspace
from evalcore.ui.comparing.changed_cases import show_page
from evalcore.ui.runs.run_actions import raise_budget
from evalcore.ui.runs.run_list import auto_refresh, show_progress
from evalcore.ui.tracks.model_choice import helper_choice

_LISTS = {
    "Losses": (PREFERENCE, 0.0),
    "Wins": (PREFERENCE, 1.0),
    "Ties": (PREFERENCE, 0.5),
    "Changed its mind": (f"{PREFERENCE}.{CONSISTENT}", 0.0),
}


def show_pairwise(analysis: Analysis, comparison: Comparison) -> None:
    preference = comparison.preference
    if preference is None:
        st.caption(
            "For answers with no reference. "
            "A judge reads both answers to each case and picks the better one. "
            "It is asked in both orders, and a win counts only if it holds in both."
        )
        if has_role("editor"):
            _show_form(comparison, {})
        else:
            text.muted("No judge has been asked about these two runs. An editor can start one.")
    elif preference.run.is_active or preference.run.status == "interrupted":
        auto_refresh([preference.run], _show_progress)
    else:
        _show_result(analysis, comparison, preference)


def _show_form(comparison: Comparison, saved: dict[str, Any]) -> None:
    model, question = st.columns(2, gap="large")
    with model:
        judge = helper_choice(ModelSpec.parse(saved["judge"]) if saved else None, "judge")
    with question, problems():
        criteria = st.text_area(
            "What makes an answer better", saved.get("criteria", USUAL_CRITERIA), height=90
        )
        with st.expander("The judge's prompt"):
            st.text(Pairwise.model_fields["prompt"].default)
        if judge["model"] and not comparison.candidate.is_active:
            question_of = (comparison.baseline, comparison.candidate, judge, criteria)
            estimate = workspace().comparing.estimate_judging(*question_of)
            text.muted(f"This makes {calls_text(estimate)}. {cost_sentence(estimate)}")
            if st.button("Judge the pairs", type="primary"):
                workspace().comparing.judge(*question_of)
                done("Started. It keeps running if you close this tab.")


def _show_progress(runs: Sequence[Run]) -> None:
    run = runs[0]
    show_progress(runs)
    if has_role("editor") and st.button("Stop", icon=":material/stop:"):
        workspace().runs.stop(run)
        done("Stopping. Rulings already asked for are kept.")


def _show_result(analysis: Analysis, comparison: Comparison, preference: Preference) -> None:
    run, (baseline, candidate) = preference.run, comparison.names
    if run.can_resume:
        with st.container(horizontal=True, vertical_alignment="center"), problems():
            text.notice(f"The judge has not ruled on every case. {preference.problem}", "warn")
            if run.status == "paused":
                raise_budget([run])
            elif has_role("editor") and st.button("Resume", type="primary"):
                workspace().runs.resume(run)
                done("Resumed.")
    text.tiles(
        [
            ("Wins", f"{preference.wins:,}", f"for {candidate}"),
            ("Ties", f"{preference.ties:,}", "or no verdict that held in both orders"),
            ("Losses", f"{preference.losses:,}", f"to {baseline}"),
            (
                "Order consistency",
                figures.percent(preference.consistency),
                f"changed its mind on {preference.flipped:,} of {preference.asked:,}",
            ),
            (
                "Judging cost",
                figures.dollars(run.evaluation_cost),
                run.plan.metrics[0].options["judge"]["model"],
            ),
        ]
    )
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        shown = linked_buttons("ruling", {name: name for name in _LISTS}, "Losses")
        is_asking = has_role("editor") and st.toggle("Ask another judge or question")
    if is_asking:
        _show_form(comparison, run.plan.metrics[0].options)
    show_page(analysis, comparison, Filter(KINDS, judged=(run.id, *_LISTS[shown])), "None.")

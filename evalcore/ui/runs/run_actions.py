"""What can be done with a run."""

import math
from functools import partial

import streamlit as st

from evalcore.display.decisions import rest_sentence
from evalcore.domain.errors import InputError
from evalcore.domain.runs.benchmarks import Start
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import count_of
from evalcore.domain.tracks.tracks import AgentTrack, ModelTrack, may_write
from evalcore.ui.common import text
from evalcore.ui.common.appearance import status_of
from evalcore.ui.common.downloads import export_menu
from evalcore.ui.common.editing import editing
from evalcore.ui.common.session import (
    confirm,
    done,
    go,
    has_role,
    header,
    problems,
    workspace,
)
from evalcore.ui.metrics.metric_choice import offer_scoring
from evalcore.ui.runs.effects import show_effects
from evalcore.ui.runs.starting import start_form

_RUN_FAILURES, _TO_THE_END = "Run the failures again", "Run to the end"


def show_run_header(run: Run) -> None:
    runs, is_editor = workspace().runs, has_role("editor")
    may_call = workspace().access.may_call_track(run)
    mode = "" if not may_write(run.spec) else "Live" if run.plan.live else "Proposal mode"
    started = text.moment(run.created_at) + (f", by {run.started_by}" if run.started_by else "")
    subtitle = " · ".join(filter(None, [run.benchmark, run.spec.summary, mode, started]))
    with header(run.name, subtitle, status_of(run)):
        if (
            is_editor
            and run.is_active
            and st.button("Stop", icon=":material/stop:", disabled=run.status == "stopping")
        ):
            runs.stop(run)
            done("Stopping. Answers already asked for are kept.")
        is_resuming = (
            is_editor
            and (not run.asks_track or may_call)
            and run.can_resume
            and run.status != "paused"
            and st.button(
                "Resume",
                icon=":material/play_arrow:",
                type="primary",
                help="Do what is unfinished or in error.",
            )
        )
        if st.button("Compare", icon=":material/compare_arrows:"):
            go("compare", candidate=run.id)
        export_menu(f"{run.benchmark} {run.name}", partial(runs.export, run))
        has_failures = run.benchmark_id and run.track_id and run.summary.failed + run.summary.errors
        repeats = [*[_RUN_FAILURES] * bool(has_failures), "Restart"] * may_call
        at_rest = [
            "Score again",
            "Check the judge",
            *[_TO_THE_END] * bool(may_call and run.asks_track and run.not_asked),
            *repeats,
            *["Open the track"] * bool(run.track_id),
            "Delete",
        ]
        choices = ["Review", "Label and note", *([] if run.is_active else at_rest)]
        action = st.menu_button("More", choices) if is_editor else None
    if action in ("Review", "Check the judge"):
        go("review", run=run.id, mode="queue" if action == "Review" else "check")
    if action == "Score again":
        offer_scoring([run])
    if action == _RUN_FAILURES:
        _run_failures(run)
    if action == _TO_THE_END:
        confirm(
            "Run to the end?",
            rest_sentence(run),
            partial(runs.resume, run, to_the_end=True),
            partial(done, "Resumed."),
            "Run",
        )
    if action == "Open the track":
        go("tracks", track=run.track_id)
    if action == "Label and note":
        _annotate(run)
    if action == "Delete":
        left = sum(effect.may_remain for effect in runs.effects(run))
        warning = (
            f" {count_of(left, 'record')} that it created can then no longer be undone from here."
            if left
            else ""
        )
        consequence = f"The answers and scores of {run.name} are deleted for good.{warning}"
        confirm(
            "Delete this run?", consequence, partial(runs.delete, run), partial(go, "runs", "Run deleted.")
        )
    with st.container(), problems():
        if run.note:
            text.block("Note", run.note)
        if isinstance(run.spec, AgentTrack):
            text.muted(
                "The agent was told the mode in a header. Evalcore cannot tell whether it wrote anything."
            )
        if action == "Restart":
            go("runs", "Started again, with the same cases and version.", run=runs.restart(run).id)
        if is_resuming:
            runs.resume(run)
            done("Resumed.")
        if run.status == "paused":
            raise_budget([other_run for other_run in runs.all() if other_run.round_id == run.round_id])
        if (
            run.plan.live
            and run.asks_track
            and isinstance(run.spec, ModelTrack)
            and run.spec.test_environment
        ):
            show_effects(run, run.spec.test_environment.label)


def raise_budget(of_round: list[Run]) -> None:
    if not (paused := [run for run in of_round if run.status == "paused"]):
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        text.notice(paused[0].message, "warn")
        if not has_role("editor"):
            return
        used = max(paused[0].budget or 0, round(sum(run.spent for run in of_round), 2))
        forecast = paused[0].decision and paused[0].decision.forecast
        more = max(used, math.ceil(100 * (forecast.cost or 0)) / 100 if forecast and forecast.settles else 0)
        budget = st.number_input("New budget in dollars", 0.0, None, used + more, 1.0, "%g", width=190)
        is_raising = st.button("Raise and resume", type="primary")
    if is_raising:
        with problems():
            workspace().runs.resume(*paused, budget=budget)
            done("Resumed.")


@st.dialog(_RUN_FAILURES)
def _run_failures(run: Run) -> None:
    st.caption("The cases that failed or ended in an error, with the track and the cases as they are now.")
    with problems():
        if not (case_ids := workspace().runs.failing_cases(run)):
            raise InputError("Only automatic cases failed, and those are part of every run. Restart it.")
        choices = Start(case_ids=tuple(case_ids), track_ids=(run.track_id or 0,), drafts=run.is_draft)
        start_form(
            [benchmark for benchmark in workspace().benchmarks.all() if benchmark.id == run.benchmark_id],
            choices,
        )


@st.dialog("Label and note")
def _annotate(run: Run) -> None:
    edit = editing(f"note of {run.id}", run, lambda stored: {"label": stored.label, "note": stored.note})
    with st.form("annotation", border=False):
        typed = {
            "label": st.text_input(
                "Label", run.label, key=edit.key("label"), help="Shown with the run's name."
            ),
            "note": st.text_area("Note", run.note),
        }
        if st.form_submit_button("Save", type="primary"):
            with problems():
                workspace().runs.annotate(run, **edit.merged(typed, workspace().runs.get(run)))
                done("Saved.")

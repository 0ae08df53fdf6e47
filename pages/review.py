import streamlit as st

from evalcore.domain.runs.runs import Run
from evalcore.scorers import scorer_for
from evalcore.ui.common import text
from evalcore.ui.common.session import LAST_OPENED_RUN, centred, go, header, linked, workspace
from evalcore.ui.review.judge_check import show_judge_check
from evalcore.ui.review.review_parts import review_keys
from evalcore.ui.review.review_queue import show_queue
from evalcore.ui.runs.run_list import run_labels

MODES = {"queue": "Decide cases", "check": "Check the judge"}


def offer_newer_scoring(run: Run) -> None:
    for newer in workspace().runs.newer_scorings(run):
        with st.container(horizontal=True, vertical_alignment="center"):
            text.notice("This run is out of date, and has been scored again.", "warn")
            if st.button("Review that scoring"):
                go("review", run=newer.id, mode=st.query_params.get("mode"))


def show_review(runs: list[Run], run: Run) -> None:
    """The address holds the run and the mode, so that a link opens the same queue."""
    labels, mode = run_labels(runs), st.query_params.get("mode")
    if mode not in MODES:
        is_judged = any(scorer_for(spec).judges for spec in run.plan.metrics)
        mode = st.query_params["mode"] = "check" if is_judged and not run.summary.needs_review else "queue"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Review", anchor=False, width=110)
        run_id = st.selectbox(
            "Run",
            labels,
            runs.index(run),
            labels.__getitem__,
            key=f"run {run.id}",
            label_visibility="collapsed",
        )
        wanted = st.segmented_control(
            "Mode",
            MODES,
            default=mode,
            format_func=MODES.__getitem__,
            required=True,
            label_visibility="collapsed",
            key=f"mode {mode}",
        )
    if (run_id, wanted) != (run.id, mode):
        go("review", run=run_id, mode=wanted)
    # With no run in the address, deciding its last case would move the page on to another run.
    if "run" not in st.query_params:
        st.query_params["run"] = str(run.id)
    with st.container():
        offer_newer_scoring(run)
    with st.container():
        (show_judge_check if mode == "check" else show_queue)(run)
    review_keys(key="review keys")


every = workspace().runs.all()
with st.container():
    chosen = linked("run", every, "run")
if every and (chosen or "run" not in st.query_params):
    opened = [run for run in every if run.id == st.session_state.get(LAST_OPENED_RUN)]
    usual = [*opened, *(run for run in every if run.summary.needs_review), *every][0]
    show_review(every, chosen or [*workspace().runs.newer_scorings(usual), usual][0])
else:
    header("Review")
    text.empty_state("Nothing to review", "The cases that no metric could decide wait here for your verdict.")
    if centred().button("Choose another run" if every else "Go to benchmarks", type="primary"):
        go("review" if every else "benchmarks")

"""Having a judge name the causes of failures."""

import streamlit as st

from evalcore.display.runs import calls_text, cost_sentence
from evalcore.domain.runs.runs import Run
from evalcore.ui.common import text
from evalcore.ui.common.session import done, has_role, problems, workspace
from evalcore.ui.common.ticker import keep_ticking
from evalcore.ui.tracks.model_choice import helper_choice

_UNDER_WAY = ("queued", "running", "stopping")


def show_labelling(run: Run) -> bool:
    """How the last request stands. Returns whether it is under way."""
    task = workspace().explaining.labelling(run)
    if task and task.status in _UNDER_WAY:
        _show_progress(run)
        return True
    if task and task.status == "finished":
        text.muted(task.message)
    elif task:
        text.notice(
            f"The judge did not finish, and goes on from there if you ask again. {task.message}", "warn"
        )
    return False


@st.fragment
def _show_progress(run: Run) -> None:
    task = workspace().explaining.labelling(run)
    if not task or task.status not in _UNDER_WAY:
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center"):
        text.notice(task.message or "Waiting for the judge.")
        if has_role("editor") and st.button("Stop", icon=":material/stop:"):
            workspace().explaining.stop_judge(run)
    keep_ticking(f"labels of {run.id}")


@st.dialog("Have a judge name the causes", width="medium")
def ask_judge(run: Run, baseline: Run | None, has_causes: bool) -> None:
    whose = "the failures of both runs" if baseline else "the failures"
    work = (
        "gives each one of the benchmark's causes" if has_causes else "proposes a few causes, and labels each"
    )
    st.caption(f"It reads only {whose}, and {work}.")
    judge = helper_choice(None, "judge")
    finds_more = has_causes and st.checkbox("Also propose causes for the failures that fit none")
    with problems():
        if judge["model"]:
            estimate = workspace().explaining.estimate(run, baseline, judge, finds_more=finds_more)
            said = f"This makes {calls_text(estimate)}. {cost_sentence(estimate)}"
            text.muted(said if estimate.calls else "Every failure has a label already.")
            if st.button("Label the failures", type="primary", disabled=not estimate.calls):
                workspace().explaining.ask_judge(run, baseline, judge, finds_more=finds_more)
                done("Started. It keeps running if you close this tab.")

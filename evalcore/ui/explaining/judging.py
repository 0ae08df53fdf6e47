"""Having a judge name the causes of failures."""

import streamlit as st

from evalcore.display.runs import calls_text, cost_sentence
from evalcore.domain.runs.runs import Run
from evalcore.ui.common import text
from evalcore.ui.common.session import done, problems, workspace
from evalcore.ui.tracks.model_choice import helper_choice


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

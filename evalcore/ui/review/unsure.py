"""Passing a local model's doubtful verdicts on, to a person or to a judge."""

import streamlit as st

from evalcore.display.runs import cost_text
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import count_of
from evalcore.domain.tracks.tracks import ModelSpec
from evalcore.scorers import scorer_for
from evalcore.scorers.meaning.local_first import LocalOrJudged
from evalcore.ui.common import text
from evalcore.ui.common.session import go, problems, workspace
from evalcore.ui.metrics.metric_choice import with_round
from evalcore.ui.tracks.model_choice import helper_choice


def offer_second_opinion(run: Run) -> None:
    if st.button(f"Review {run.summary.unsure:,} unsure"):
        go("review", run=run.id, mode="queue", queue="unsure")
    if st.button("Ask a judge about them"):
        _ask_a_judge(run)


@st.dialog("Ask a judge", width="medium")
def _ask_a_judge(run: Run) -> None:
    st.caption("Only the verdicts that the local model was unsure of go to the judge. That makes a new run.")
    judge, runs = helper_choice(None, "judge"), with_round(run)
    if not judge["model"]:
        return
    with problems():
        options = {"judge": ModelSpec.parse(judge).plain(), "when_unsure": "judge"}
        metrics = [
            spec.but(options=spec.options | options)
            if isinstance(scorer := scorer_for(spec), LocalOrJudged) and scorer.is_local
            else spec
            for spec in run.plan.metrics
        ]
        estimate = workspace().runs.estimate_scoring(*runs, metrics=metrics)
        unsure = count_of(sum(doubtful.summary.unsure for doubtful in runs), "verdict")
        text.muted(f"It is asked about {unsure}. Judging every answer would cost {cost_text(estimate)}.")
        if st.button("Ask", type="primary"):
            scored = workspace().runs.score_again(*runs, metrics=metrics)
            go("runs", "Asking the judge.", run=scored[0].id)

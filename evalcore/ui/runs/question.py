"""A benchmark's question: asking it in the form, and watching a round answer it."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from evalcore.display import parts, results
from evalcore.display.decisions import statement_of
from evalcore.domain.runs.benchmarks import Settings
from evalcore.domain.runs.decisions import Question
from evalcore.domain.runs.runs import Run
from evalcore.ui.common import text
from evalcore.ui.common.pickers import optional_number
from evalcore.ui.common.session import visit

_GOALS = {
    "": "None: ask every case",
    "best": "Which is best?",
    "cheapest": "Which is the cheapest that is about as good as the best?",
    "no_worse": "Is the change no worse than the baseline?",
}


def question_inputs(settings: Settings) -> dict[str, Any]:
    saved = settings.decide
    goal = st.radio(
        "Question",
        _GOALS,
        list(_GOALS).index(saved.goal if saved else ""),
        _GOALS.__getitem__,
        help="With a question, tracks drop out once they are beaten, and the round stops when it is settled.",
    )
    with st.container(horizontal=True):
        points = st.number_input(
            "Margin in points",
            0.0,
            50.0,
            round((saved or Question()).margin * 100, 10),
            0.5,
            "%g",
            disabled=not goal,
            help="A gap in pass rate that does not matter to you. A wider one settles sooner.",
        )
        sample = optional_number(
            "Sample",
            settings.sample,
            f"sample {visit()} {settings.sample}",
            min_value=1,
            step=100,
            placeholder="All cases",
            help="So many cases at random, in proportion to their categories.",
        )
        seed = st.number_input("Seed", value=settings.seed, help="Another draws another sample and order.")
    question = {"goal": goal, "margin": round(points / 100, 12)} if goal else None
    return {"decide": question, "sample": sample, "seed": seed, "reuse": settings.reuse}


def show_decision(runs: Sequence[Run], *, with_table: bool = True) -> None:
    """That of the first run's round, as it stands."""
    of_round = [run for run in runs if run.round_id == runs[0].round_id]
    if decision := next(filter(None, (run.decision for run in of_round)), None):
        text.show(parts.verdict(statement_of(decision)))
        if with_table:
            text.show(results.contenders(decision, of_round))

"""Choosing how an agent's real turns are scored."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from evalcore.domain.figures import dollars
from evalcore.domain.metrics.metrics import MetricSpec
from evalcore.domain.traffic.operations import Operations
from evalcore.domain.traffic.watching import Watch
from evalcore.scorers import completed, scorer_for
from evalcore.ui.common import text
from evalcore.ui.common.editing import editing
from evalcore.ui.common.pickers import optional_number
from evalcore.ui.common.session import go, header, problems, workspace
from evalcore.ui.metrics.metric_choice import metrics_choice
from evalcore.workspace.traffic.watching import ESTIMATED_CHARACTERS, ESTIMATED_TURNS


def _values(watch: Watch) -> dict[str, Any]:
    metrics = [completed(spec).stored() for spec in watch.metrics]
    return {"metrics": metrics, "share": watch.share, "daily_budget": watch.daily_budget}


def show_scoring_form(operations: Operations) -> None:
    actions = header(
        "Score real turns", "Their text is scored in memory and dropped. Only the scores are kept."
    )
    agent, form = operations.scope.agent, st.container(width=760)
    agents = list(dict.fromkeys([*operations.known_agents, *filter(None, [agent])]))
    picked = form.selectbox(
        "Agent",
        agents,
        agents.index(agent) if agent else 0 if len(agents) == 1 else None,
        accept_new_options=True,
        placeholder="Choose one, or type the name that its turns will have",
    )
    if picked and picked != agent:
        go("operations", agent=picked, view="scoring")
    is_saving = actions.button("Save", type="primary", disabled=not agent)
    if actions.button("Cancel"):
        go("operations", agent=agent if agent in operations.known_agents else None)
    if agent:
        with form, problems():
            _show_inputs(operations, agent, is_saving=is_saving)


def _show_inputs(operations: Operations, agent: str, *, is_saving: bool) -> None:
    edit = editing(f"scoring of {agent}", stored := workspace().watching.of(agent), _values)
    # The first key must be that of a widget which is always there.
    share_key, held = edit.key("share"), edit.opened
    metrics = metrics_choice(
        held.metrics,
        "These need no expected answer.",
        key=edit.key("metrics"),
        fits=lambda scorer: scorer.scores_traffic,
    )
    with st.container(horizontal=True):
        share = st.number_input(
            "Share of the turns to score (%)", 0.01, 100.0, held.share * 100, 5.0, "%g", share_key
        )
        budget = optional_number(
            "Daily budget ($)",
            held.daily_budget,
            edit.key("budget"),
            min_value=0.0,
            step=1.0,
            format="%g",
            placeholder="For judges",
        )
    _show_destinations(metrics or ())
    made = {
        name
        for spec in (*held.metrics, *(metrics or ()))
        for name in scorer_for(spec).traffic_directions(spec.name)
    }
    own = [name for name in operations.totals.scores if name not in made]
    lower = own and st.multiselect(
        "Your own scores of which lower is better",
        own,
        [name for name in own if held.is_lower_better(name)],
        key=edit.key("lower"),
        help="These have an alert when they rise, and the others when they fall.",
        select_all=False,
    )
    st.caption(
        "A turn brings its text as `input`, `output` and `context`, and a trace in its spans. "
        "The litellm callback sends it with `with_text=True`."
    )
    if is_saving and metrics is None:
        text.notice("Choose the judge's model first.", "bad")
    elif is_saving and metrics is not None:
        typed = {
            "metrics": [spec.stored() for spec in metrics],
            "share": share / 100,
            "daily_budget": budget or None,
        }
        values = edit.merged(typed, stored)
        specs = list(map(MetricSpec.model_validate_json, values["metrics"]))
        directions = {name: name in lower for name in own if (name in lower) != held.is_lower_better(name)}
        workspace().watching.set(agent, specs, values["share"], values["daily_budget"], directions)
        go("operations", "Saved. It holds for the turns that come from now on.", agent=agent)


def _show_destinations(metrics: Sequence[MetricSpec]) -> None:
    judges = workspace().watching.judging(metrics)
    for metric, model, place, estimate in judges:
        if place:
            cost = (
                "Its price is not known."
                if estimate.unpriced
                else (
                    f"{ESTIMATED_TURNS:,} turns of {ESTIMATED_CHARACTERS:,} characters "
                    f"cost about {dollars(estimate.cost)}."
                )
            )
            text.notice(f"{metric} sends each scored turn's text to {model} at {place}. {cost}", "warn")
    if metrics and not any(judging.place for judging in judges):
        text.notice("These are scored on this machine, so the text goes nowhere else.", "good")

import time
from contextlib import suppress
from functools import partial
from typing import Any

import streamlit as st

from evalcore.display.traffic import (
    TITLES,
    against_before,
    intake_lines,
    one_user_note,
    quality_texts,
    totals_texts,
    unpriced_note,
)
from evalcore.display.traffic_charts import traffic_charts
from evalcore.domain.alerts.alerts import Change
from evalcore.domain.errors import AccessError, EvalcoreError
from evalcore.domain.text import count_of, quoted
from evalcore.domain.traffic.operations import RANGES, Operations
from evalcore.domain.traffic.signals import DAY
from evalcore.ui.alerts.alerts import show_alert, show_alerts
from evalcore.ui.common import text
from evalcore.ui.common.session import go, has_role, header, problems, time_zone, time_zones, workspace
from evalcore.ui.common.tabs import linked_tabs
from evalcore.ui.traffic import tables
from evalcore.ui.traffic.forms import add_traffic, delete_traffic, show_ways_in
from evalcore.ui.traffic.scoring_form import show_scoring_form


def usual_days() -> int:
    """For an alert, the shortest range that shows as long before it as since."""
    with suppress(EvalcoreError, ValueError):
        if isinstance(
            change := workspace().alerts.get(int(st.query_params.get("alert", ""))).finding, Change
        ):
            age = (time.time() * 1000 - change.since) / DAY
            return next((days for days in RANGES if days > 2 * age), RANGES[-1])
    return 30


def linked_operations() -> Operations:
    """The address holds the choices, so that the page is a link to these figures."""
    wanted = st.query_params
    days = next((days for days in RANGES if str(days) == wanted.get("days")), usual_days())
    figures_of = partial(
        workspace().traffic.operations,
        days=days,
        time_zone=time_zone(wanted.get("zone")),
        with_evaluation="evaluation" in wanted,
    )
    try:
        return figures_of(wanted.get("agent"))
    except AccessError as refusal:
        text.notice(f"{refusal} Its owner or an admin can make you a co-editor.", "warn")
        st.query_params.pop("alert", None)
        return figures_of()


def reopen(**changes: Any) -> None:
    go("operations", **st.query_params.to_dict() | changes)


def show_controls(operations: Operations) -> None:
    scope = operations.scope
    keys = {name: f"{name} {scope.stored()}" for name in ("agent", "days", "zone", "evaluation")}

    def put_in_address() -> None:
        """Before the page runs, so that the figures are worked out only once."""
        chosen = {name: st.session_state[key] for name, key in keys.items()}
        chosen["view"] = st.query_params.get("view")
        st.query_params.from_dict({name: str(value) for name, value in chosen.items() if value})

    alike: dict[str, Any] = {"on_change": put_in_address, "label_visibility": "collapsed"}
    agents, zones = list(dict.fromkeys(["", *operations.known_agents, scope.agent or ""])), time_zones()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.selectbox(
            "Agent",
            agents,
            agents.index(scope.agent or ""),
            lambda name: name or "All agents together",
            keys["agent"],
            **alike,
        )
        st.segmented_control(
            "Range",
            RANGES,
            default=scope.days,
            format_func="{} days".format,
            required=True,
            key=keys["days"],
            **alike,
        )
        st.selectbox("Time zone", zones, zones.index(scope.time_zone), key=keys["zone"], width=220, **alike)
        st.toggle("Evaluation runs", scope.with_evaluation, keys["evaluation"], on_change=put_in_address)
        tables.export_button(operations, "days", "Days as CSV")


def show_notices(operations: Operations) -> None:
    if shown := [name for name in operations.sample_agents if operations.scope.agent in (None, name)]:
        with st.container(horizontal=True, vertical_alignment="center"):
            text.notice(f"Sample data: the traffic of {quoted(shown)} is generated, not real.")
            if has_role("admin") and st.button("Remove the sample data"):
                count = workspace().traffic.delete(sample=True)
                go("operations", f"Removed {count_of(count, 'sample turn')}.")
    show_alerts(operations.alerts)
    if one_user_note(operations):
        text.notice(one_user_note(operations), "warn")


def show_traffic_figures(operations: Operations) -> None:
    now, before = operations.totals, operations.previous
    names = ("turns", "users", "error_rate", "cost_per_turn", "cost", "median_latency_ms")
    # Its sums are no measure where the traffic began within it. A quiet weekend is not that.
    is_shorter = operations.previous_days < operations.scope.days - 2
    text.tiles(
        [
            (
                title,
                figure,
                against_before(
                    getattr(now, name), getattr(before, name), earlier, is_rate=name == "error_rate"
                )
                if before.turns and not (is_shorter and name in ("turns", "users", "cost"))
                else "",
            )
            for title, name, figure, earlier in zip(
                TITLES, names, totals_texts(now), totals_texts(before), strict=True
            )
        ]
    )
    earlier = quality_texts(before, now)
    if quality := quality_texts(now, now):
        text.tiles(
            [
                (title, figure, basis + f"; before: {earlier[title][0]}" * (earlier[title][0] != "–"))
                for title, (figure, basis) in quality.items()
            ]
        )
    against = f"Against the {operations.scope.days} days before"
    if not before.turns:
        against += ", which had no turns"
    elif is_shorter:
        against += f", of which only the last {count_of(operations.previous_days, 'day')} had turns"
    marks = "Dashed lines mark publishes. " if operations.publishes else ""
    text.muted(f"{against}. Today is not over yet. {marks}{unpriced_note(operations)}")
    show_intake(operations)


def show_intake(operations: Operations) -> None:
    for line in intake_lines(operations):
        text.muted(line)


def show_overview(operations: Operations) -> None:
    actions = header("Operations", "How your agents do on real traffic. What was said is never stored.")
    if actions.button("Score turns", icon=":material/grading:"):
        go("operations", agent=operations.scope.agent, view="scoring")
    if not (operations.known_agents or operations.scope.with_evaluation):
        show_alerts(operations.alerts)
        if actions.button("See what evaluating costs"):
            reopen(evaluation=1)
        whose = "" if has_role("admin") else " You see the agents that have the name of a track of yours."
        text.empty_state(
            "No traffic yet", f"Send turns in any of these ways. Turns in the Playground count too.{whose}"
        )
        show_intake(operations)
        show_ways_in()
        return
    if actions.button("Add traffic", icon=":material/add:"):
        add_traffic()
    if operations.known_agents and actions.button("Delete turns", icon=":material/delete:"):
        delete_traffic(operations.known_agents, operations.scope.agent)
    show_controls(operations)
    with st.container():
        show_notices(operations)
    show_traffic_figures(operations)
    if operations.totals.turns or operations.evaluation:
        text.show(traffic_charts(operations))
    else:
        text.empty_state(
            "No turns in this range",
            "Choose a longer one. Turns dated after today show when their day comes.",
        )
    if operations.evaluation:
        tables.show_evaluation(operations)
    show_details(operations)


@st.fragment
def show_details(operations: Operations) -> None:
    """Another tab or page of rows needs no new figures."""
    details = {
        "Versions": tables.show_versions,
        "Errors and feedback": tables.show_trouble,
        "Agents": show_agents,
    }
    linked_tabs({name: partial(show, operations) for name, show in details.items()})


def show_agents(operations: Operations) -> None:
    if picked := tables.show_agents(operations):
        reopen(agent=picked, view=None)


def show_linked_alert(operations: Operations) -> bool:
    with problems():
        if (wanted := st.query_params.get("alert", "")).isdecimal():
            alert = workspace().alerts.get(int(wanted), operations.scope.time_zone)
            if isinstance(alert.finding, Change) and alert.agent == operations.scope.agent:
                show_alert(operations, alert, alert.finding)
                return True
    return False


found = linked_operations()
if st.query_params.get("view") == "scoring":
    show_scoring_form(found)
elif not show_linked_alert(found):
    show_overview(found)

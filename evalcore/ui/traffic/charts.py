"""Each day's traffic as charts, with publishes marked."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from evalcore.domain.traffic.operations import Operations, Publish
from evalcore.ui.common.charts import GREY, label_of, show_chart

_BLUE, _AMBER, _VIOLET = "#4a7de8", "#e8912d", "#9a6be0"
_HEIGHT = 205
# Publishes closer than this share of the range have one label, as theirs would cover each other.
_LABEL_ROOM = 1 / 5

Series = tuple[str, str, Sequence[float | None]]


def show_days(operations: Operations) -> None:
    days, evaluation = [day.totals for day in operations.days], operations.evaluation
    drafts = [day.draft for day in operations.days]
    turns: list[Series] = [
        ("Live", _BLUE, [totals.turns - draft for totals, draft in zip(days, drafts, strict=True)]),
        ("Draft", _AMBER, drafts),
    ]
    costs: list[Series] = [("Traffic", _BLUE, [totals.cost for totals in days])]
    if evaluation:
        turns.append(("Evaluation", _VIOLET, [day.conversations for day in evaluation]))
        costs.append(("Evaluation", _VIOLET, [day.track_cost + day.judge_cost for day in evaluation]))
    times: list[Series] = [
        ("Median", _BLUE, [totals.median_latency_ms for totals in days]),
        ("95th percentile", GREY, [totals.p95_latency_ms for totals in days]),
    ]
    errors: list[Series] = [("Error rate", _BLUE, [totals.error_rate for totals in days])]
    dollars = {"tickprefix": "$", "exponentformat": "none", "hoverformat": ",.4~f"}
    # Left alone, an axis has halves of a turn, or goes to 400% where there is no error.
    counts: dict[str, Any] = {"tickformat": ",~f"} | (
        {"dtick": 1} if max(totals.turns for totals in days) < 4 and not evaluation else {}
    )
    rates: dict[str, Any] = {"tickformat": ".1~%"} | ({} if operations.totals.errors else {"range": [0, 0.1]})
    users: list[Series] = [("Users", _BLUE, [totals.users for totals in days])]
    user_counts = {"tickformat": ",~f"} | ({"dtick": 1} if max(totals.users for totals in days) < 4 else {})
    with st.container(horizontal=True, gap="large", key="daily"):
        _daily(operations, "Turns per day", turns, counts, is_bars=True)
        _daily(operations, "Users per day", users, user_counts, is_bars=True)
        _daily(operations, "Cost per day", costs, dollars, is_bars=True)
        _daily(operations, "Error rate per day", errors, rates)
        _daily(operations, "Latency per day", times, {"ticksuffix": " ms", "tickformat": ",.0f"})


def _daily(
    operations: Operations,
    title: str,
    series: Sequence[Series],
    y_axis: dict[str, Any],
    *,
    is_bars: bool = False,
) -> None:
    known = [value for _, _, values in series for value in values if value is not None]
    if not (any(known) if is_bars else known):
        with st.container(height=_HEIGHT, border=False):
            st.markdown(f"**{title}**")
            st.caption("The turns in this range give none.")
        return
    dates = [day.day for day in operations.days]
    dots = {"mode": "lines+markers", "cliponaxis": False}
    traces = [
        go.Bar(x=dates, y=values, name=name, marker={"color": colour})
        if is_bars
        else go.Scatter(
            x=dates, y=values, name=name, line={"color": colour, "width": 2}, marker={"size": 4}, **dots
        )
        for name, colour, values in series
    ]
    labelled: dict[date, list[Publish]] = {}
    for publish in sorted(operations.publishes, key=lambda publish: publish.time):
        day, last = publish.time.date(), next(reversed(labelled), date.min)
        labelled.setdefault(last if (day - last).days < len(dates) * _LABEL_ROOM else day, []).append(publish)
    lines = [
        {
            "type": "line",
            "x0": day,
            "x1": day,
            "yref": "paper",
            "y0": 0,
            "y1": 1,
            "line": {"color": GREY, "width": 1, "dash": "dash"},
        }
        for day in {publish.time.date() for publish in operations.publishes}
    ]
    notes = [
        {"x": day, "yref": "paper", "y": 1, "yanchor": "bottom", "showarrow": False, "font": {"size": 11}}
        | {
            "text": label_of(own[0].version, 5) + "…" * bool(own[1:]) if operations.scope.agent else "▾",
            "hovertext": "<br>".join(
                label_of(f"{publish.time:%d %b}: {publish.agent} {publish.version}", 100) for publish in own
            ),
        }
        for day, own in labelled.items()
    ]
    half_a_day = timedelta(hours=14)
    edges = [
        datetime.combine(dates[0], time()) - half_a_day,
        datetime.combine(dates[-1], time()) + half_a_day,
    ]
    show_chart(
        go.Figure(traces),
        _HEIGHT,
        title,
        title={
            "text": title,
            "x": 0,
            "xanchor": "left",
            "y": 1,
            "yanchor": "top",
            "pad": {"t": 4},
            "font": {"size": 15},
        },
        margin={"l": 0, "r": 0, "t": 44, "b": 0},
        showlegend=len(series) > 1,
        legend={
            "orientation": "h",
            "x": 1,
            "xanchor": "right",
            "y": 1.16,
            "yanchor": "bottom",
            "traceorder": "normal",
        },
        barmode="stack",
        hovermode="x unified",
        shapes=lines,
        annotations=notes,
        xaxis={
            "tickformat": "%-d %b",
            "dtick": 86_400_000 * max(1, len(dates) // 4),
            "tick0": dates[-1],
            "range": edges,
            "fixedrange": True,
        },
        yaxis=y_axis | {"rangemode": "tozero", "nticks": 4, "fixedrange": True},
    )

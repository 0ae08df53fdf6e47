"""Each day's traffic as charts, with publishes marked."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import plotly.graph_objects as go
import streamlit as st

from evalcore.display.parts import caption
from evalcore.display.traffic import THUMBS_TITLE, is_share
from evalcore.domain.traffic.operations import Operations, Publish
from evalcore.domain.traffic.signals import NO_TURNS, Signal
from evalcore.ui.common import text
from evalcore.ui.common.charts import GREY, label_of, show_chart

_BLUE, _AMBER, _VIOLET, _RED = "#4a7de8", "#e8912d", "#9a6be0", "#d9484f"
_HEIGHT = 205
_DOLLARS = {"tickprefix": "$", "exponentformat": "none", "hoverformat": ",.4~f"}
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
    # Left alone, an axis has halves of a turn.
    counts: dict[str, Any] = {"tickformat": ",~f"} | (
        {"dtick": 1} if max(totals.turns for totals in days) < 4 and not evaluation else {}
    )
    users: list[Series] = [("Users", _BLUE, [totals.users for totals in days])]
    user_counts = {"tickformat": ",~f"} | ({"dtick": 1} if max(totals.users for totals in days) < 4 else {})
    with st.container(horizontal=True, gap="large", key="daily"):
        _daily(operations, "Turns per day", turns, counts, is_bars=True)
        _daily(operations, "Users per day", users, user_counts, is_bars=True)
        _daily(operations, "Cost per day", costs, _DOLLARS, is_bars=True)
        for signal in (Signal("error_rate"), Signal("latency"), *sorted(operations.totals.levels)):
            show_signal(operations, signal)


def show_signal(operations: Operations, signal: Signal, since: datetime | None = None) -> None:
    """`since` is where an alert begins."""
    days = [day.totals for day in operations.days]
    values = [totals.levels.get(signal, NO_TURNS).mean for totals in days]
    more: list[Series] = []
    match signal.kind:
        case "error_rate":
            title, values = "Error rate", [totals.error_rate for totals in days]
            y_axis = _share_axis(values)
        case "latency":
            title, values = "Latency", [totals.median_latency_ms for totals in days]
            more = [("95th percentile", GREY, [totals.p95_latency_ms for totals in days])]
            y_axis = {"ticksuffix": " ms", "tickformat": ",.0f"}
        case "cost":
            title = "Cost of 1,000 turns"
            values = [totals.cost_per_turn and totals.cost_per_turn * 1000 for totals in days]
            y_axis = _DOLLARS
        case "feedback":
            title, y_axis = THUMBS_TITLE, _share_axis(values)
        case "score":
            title = f"Score {label_of(signal.name, 28)}"
            y_axis = _share_axis(values) if is_share(values) else {"tickformat": ",.3~r"}
    series = [("Median" if more else title, _BLUE, values), *more]
    _daily(operations, f"{title} per day", series, y_axis, since=since, key=f"daily {signal}")


def _share_axis(values: Sequence[float | None]) -> dict[str, Any]:
    """Left alone, it would go to 400% where all are 0."""
    return {"tickformat": ".1~%"} | ({} if any(values) else {"range": [0, 0.1]})


def _daily(
    operations: Operations,
    title: str,
    series: Sequence[Series],
    y_axis: dict[str, Any],
    *,
    is_bars: bool = False,
    since: datetime | None = None,
    key: str = "",
) -> None:
    known = [value for _, _, values in series for value in values if value is not None]
    if not (any(known) if is_bars else known):
        with st.container(height=_HEIGHT, border=False):
            text.show(caption(title))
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
    if since:
        first = datetime.combine(since.astimezone(ZoneInfo(operations.scope.time_zone)).date(), time())
        shade = {
            "type": "rect",
            "x0": max(edges[0], first - timedelta(hours=12)),
            "x1": edges[1],
            "yref": "paper",
        }
        lines.append(shade | {"y0": 0, "y1": 1, "fillcolor": _RED, "opacity": 0.1, "line": {"width": 0}})
    show_chart(
        go.Figure(traces),
        _HEIGHT,
        title,
        key,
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

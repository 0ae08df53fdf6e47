"""Plotly charts."""

from html import escape

import plotly.graph_objects as go
import streamlit as st

from evalcore.domain import figures
from evalcore.domain.comparisons import Comparison
from evalcore.domain.text import excerpt
from evalcore.scorers import catalogue
from evalcore.ui.appearance import mean_text, track_colour

_ROW_HEIGHT = 50


def metric_changes(comparison: Comparison) -> None:
    """Each metric's mean in both runs, with its change beside it."""
    if comparison.baseline_rate is None or comparison.candidate_rate is None:
        rows = []
    else:
        rates = (comparison.baseline_rate, comparison.candidate_rate)
        rows = [
            (
                "Pass rate",
                rates,
                list(map(figures.percent, rates)),
                f"{figures.points(rates[1] - rates[0])} points",
            )
        ]
    for metric in comparison.metrics:
        means, change = (metric.baseline, metric.candidate), metric.candidate - metric.baseline
        changed = (
            f"{figures.points(change)} points"
            if catalogue()[metric.type].is_share
            else f"{change:+.3f}".replace("-", "−")
        )
        rows.append((metric.name, means, [mean_text(metric.type, mean) for mean in means], changed))
    if not rows:
        return
    colours = [track_colour(run.colour) for run in (comparison.baseline, comparison.candidate)]
    places = list(range(len(rows)))
    bars = [
        go.Bar(
            # Plotly reads some HTML in labels.
            name=escape(name, quote=False),
            y=places,
            x=[means[side] for _, means, _, _ in rows],
            text=[labels[side] for _, _, labels, _ in rows],
            orientation="h",
            marker={"color": colours[side], "opacity": 0.45 if side == 0 and colours[0] == colours[1] else 1},
            textposition="outside",
            constraintext="none",
            cliponaxis=False,
            hoverinfo="skip",
        )
        for side, name in enumerate(comparison.names)
    ]
    figure = go.Figure(bars)
    for place, (_, _, _, changed) in enumerate(rows):
        figure.add_annotation(
            x=1, xref="paper", xanchor="left", y=place, text=f"<b>{changed}</b>", showarrow=False
        )
    values = [mean for _, means, _, _ in rows for mean in means]
    figure.update_layout(
        margin={"l": 0, "r": 95, "t": 28, "b": 0},
        bargap=0.28,
        bargroupgap=0.1,
        legend={
            "orientation": "h",
            "x": 0,
            "y": 1,
            "yanchor": "bottom",
            "itemclick": False,
            "itemdoubleclick": False,
        },
        xaxis={
            "visible": False,
            "range": [min(0, *values) * 1.3, max(1, *values) * 1.13],
            "fixedrange": True,
        },
        yaxis={
            "tickvals": places,
            "ticktext": [escape(excerpt(row[0], 28), quote=False) for row in rows],
            "autorange": "reversed",
            "fixedrange": True,
            "showgrid": False,
            "zeroline": False,
        },
    )
    st.plotly_chart(
        figure,
        height=34 + _ROW_HEIGHT * len(rows),
        config={"displayModeBar": False},
        alt="Each metric in the baseline and the candidate",
    )

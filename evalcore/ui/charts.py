"""Plotly charts."""

from collections.abc import Sequence
from html import escape

import plotly.graph_objects as go
import streamlit as st

from evalcore.domain import figures
from evalcore.domain.comparisons import Comparison
from evalcore.domain.text import excerpt
from evalcore.ui.appearance import track_colour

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
        labels = [figures.in_unit(mean, metric.unit) for mean in means]
        rows.append((metric.name, means, labels, figures.change_in_unit(change, metric.unit)))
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


def confusion_matrix(name: str, cells: Sequence[tuple[str, str, int]]) -> None:
    """Shaded by the share of each expected class, so that a rare class's mistakes show too."""
    counts = {(expected, given): count for expected, given, count in cells}
    classes = sorted({expected for expected, _ in counts})
    columns = classes + sorted({given for _, given in counts} - set(classes))
    grid = [[counts.get((expected, given), 0) for given in columns] for expected in classes]
    figure = go.Figure(
        go.Heatmap(
            z=[[count / sum(row) for count in row] for row in grid],
            text=[[f"{count:,}" if count else "" for count in row] for row in grid],
            texttemplate="%{text}",
            colorscale=[[0, "rgba(79,109,245,0.05)"], [1, "rgb(79,109,245)"]],
            textfont={"color": "#e8ebf4" if st.context.theme.type == "dark" else "#10141f", "size": 13},
            zmin=0,
            zmax=1,
            showscale=False,
            xgap=2,
            ygap=2,
            hoverinfo="skip",
        )
    )
    axes = [
        {
            "title": title,
            "tickvals": list(range(len(labels))),
            "ticktext": [escape(excerpt(label, 24), quote=False) for label in labels],
            "fixedrange": True,
            "showgrid": False,
            "zeroline": False,
        }
        for title, labels in (("Given", columns), ("Expected", classes))
    ]
    figure.update_layout(
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        xaxis=axes[0] | {"side": "top"},
        yaxis=axes[1] | {"autorange": "reversed"},
    )
    st.plotly_chart(
        figure,
        height=110 + 34 * len(classes),
        config={"displayModeBar": False},
        key=f"confusion {name}",
        alt="Confusion matrix",
    )

"""Each track's pass rate over a benchmark's rounds."""

from collections.abc import Sequence

import plotly.graph_objects as go
import streamlit as st

from evalcore.display import parts
from evalcore.display.labels import track_colour
from evalcore.display.markup import html
from evalcore.domain.comparing.leaderboards import Milestone
from evalcore.domain.figures import percent
from evalcore.ui.common import text
from evalcore.ui.common.charts import label_of, show_chart

# More would cover each other on a phone.
_MOST_DATES = 4


def round_count(history: Sequence[Milestone]) -> int:
    return len({point.answered_at for point in history})


def show_history(history: Sequence[Milestone], height: int = 320, key: str = "history") -> None:
    """Rounds stand at even steps, as many are minutes apart and others months."""
    times = sorted({point.answered_at for point in history})
    if not times[1:]:
        st.caption("Start the benchmark again, and each track's pass rate over time appears here.")
        return
    figure, legend = go.Figure(), []
    lines: dict[tuple[str, bool], list[Milestone]] = {}
    for point in sorted(history, key=lambda point: point.answered_at):
        # A draft runs beside the published version, and would make its line jump.
        lines.setdefault((point.run.track, point.run.is_draft), []).append(point)
    for (track, is_draft), own in lines.items():
        colour = track_colour(own[-1].run.colour)
        name = f"{track}, drafts (dotted)" if is_draft else track
        legend.append(html(t"<span>{parts.dot(colour)}{name}</span>"))
        figure.add_scatter(
            x=[times.index(point.answered_at) for point in own],
            y=[point.run.summary.pass_rate for point in own],
            hovertext=[
                f"{label_of(point.run.name, 100)}: {percent(point.run.summary.pass_rate)}" for point in own
            ],
            hoverinfo="text",
            mode="lines+markers",
            cliponaxis=False,
            line={"color": colour, "dash": "dot" if is_draft else "solid"},
            marker={
                "size": 9,
                "line": {"width": 2 * is_draft},
                "symbol": [("circle" if point.is_alike else "x") + "-open" * is_draft for point in own],
            },
        )
    ticks = list(range(len(times) - 1, -1, -1 - (len(times) - 1) // _MOST_DATES))
    dates = [text.moment(times[at]).replace(", ", "<br>") for at in ticks]
    rates = [point.run.summary.pass_rate or 0 for point in history]
    margin = max(0.3, len(times) / 10)
    show_chart(
        figure,
        height,
        "Pass rate over time",
        key,
        xaxis={"tickvals": ticks, "ticktext": dates, "tickangle": 0, "fixedrange": True, "zeroline": False}
        | {"range": [-margin, len(times) - 1 + margin]},
        yaxis={
            "tickformat": ".1~%",
            "nticks": 5,
            "fixedrange": True,
            "range": [max(0, min(rates) - 0.02), min(1, max(rates) + 0.02)],
        },
        margin={"l": 0, "r": 0, "t": 12, "b": 0},
    )
    if not all(point.is_alike for point in history):
        legend.append(html(t"<span>✕ marks a run with many errors, or other cases or metrics.</span>"))
    text.show(html(t'<div class="ec-line ec-sub ec-legend">{legend}</div>'))

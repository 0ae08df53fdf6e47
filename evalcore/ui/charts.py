"""What the Plotly charts share, and heat maps."""

from collections.abc import Sequence
from html import escape
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from evalcore.domain.text import excerpt

GREY = "#7b869c"


def show_chart(figure: go.Figure, height: int, alt: str, **layout: Any) -> None:
    figure.update_layout(
        {"margin": {"l": 0, "r": 0, "t": 0, "b": 0}, "showlegend": False, "dragmode": False} | layout
    )
    st.plotly_chart(figure, height=height, config={"displayModeBar": False}, key=alt, alt=alt)


def label_of(name: str, length: int) -> str:
    """Plotly reads some HTML and its own placeholders in labels."""
    return escape(excerpt(name, length), quote=False).replace("%{", "%\u2060{")


def ink() -> str:
    return "#e8eaf0" if st.context.theme.type == "dark" else "#1b2130"


def heat_map(
    shades: Sequence[Sequence[float | None]],
    texts: Sequence[Sequence[str]],
    across: tuple[str, Sequence[str]],
    down: tuple[str, Sequence[str]],
    alt: str,
) -> None:
    """Each axis is a title and its labels."""
    heat = go.Heatmap(
        z=shades,
        text=texts,
        texttemplate="%{text}",
        colorscale=[[0, "rgba(79,109,245,0.05)"], [1, "rgba(79,109,245,0.65)"]],
        textfont={"color": ink(), "size": 14},
        zmin=0,
        zmax=1,
        showscale=False,
        xgap=2,
        ygap=2,
        hoverinfo="skip",
    )
    plain = {"fixedrange": True, "showgrid": False, "zeroline": False}
    x_axis, y_axis = (
        {"title": title, "tickvals": [*range(len(labels))], "ticktext": labels} | plain
        for title, labels in (across, down)
    )
    height = (110 if across[0] else 50) + 34 * len(shades)
    show_chart(
        go.Figure(heat), height, alt, xaxis=x_axis | {"side": "top"}, yaxis=y_axis | {"autorange": "reversed"}
    )


def confusion_matrix(name: str, cells: Sequence[tuple[str, str, int]]) -> None:
    """Shaded by the share of each expected class, so that a rare class's mistakes show too."""
    counts = {(expected, given): count for expected, given, count in cells}
    classes = sorted({expected for expected, _ in counts})
    columns = classes + sorted({given for _, given in counts} - set(classes))
    grid = [[counts.get((expected, given), 0) for given in columns] for expected in classes]
    heat_map(
        [[count / sum(row) for count in row] for row in grid],
        [[f"{count:,}" if count else "" for count in row] for row in grid],
        ("Given", [label_of(label, 24) for label in columns]),
        ("Expected", [label_of(label, 24) for label in classes]),
        f"Confusion matrix of {name}",
    )

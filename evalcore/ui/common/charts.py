"""Drawing a Plotly chart. Its text takes its colour from the theme, in the browser."""

from html import escape
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from evalcore.domain.text import excerpt


def show_chart(figure: go.Figure, height: int, alt: str, key: str = "", **layout: Any) -> None:
    figure.update_layout(
        {"margin": {"l": 0, "r": 0, "t": 0, "b": 0}, "showlegend": False, "dragmode": False} | layout
    )
    st.plotly_chart(figure, height=height, config={"displayModeBar": False}, key=key or alt, alt=alt)


def label_of(name: str, length: int) -> str:
    """Plotly reads some HTML and its own placeholders in labels."""
    return escape(excerpt(name, length), quote=False).replace("%{", "%\u2060{")

"""A table of records, whose rows open on a click."""

from collections.abc import Mapping, Sequence

import streamlit as st
from markupsafe import Markup

from evalcore.display.table import Column, Row, table
from evalcore.ui.common import text

_component = st.components.v2.component(
    "record_table",
    html="<div></div>",
    js=(text.ASSETS / "table.js").read_text(encoding="utf-8"),
    isolate_styles=False,
)


def record_table(
    label: str, columns: Sequence[Column], rows: Mapping[str, Row], *, key: str = "", pickable: bool = True
) -> str | None:
    """`rows` go by id. Returns the id of a row that was just clicked."""
    if pickable:
        return picked_row(table(label, columns, rows), key or label)
    text.show(table(label, columns, list(rows.values())))
    return None


def picked_row(markup: Markup, key: str) -> str | None:
    # Streamlit reserves double underscores in a component's key.
    result = _component(data={"html": str(markup)}, key=key.replace("_", "-"), on_picked_change=lambda: None)
    picked: str | None = result.picked
    return picked

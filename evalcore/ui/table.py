"""A table of records with wrapped text and badges, whose rows open on a click."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import streamlit as st

from evalcore.domain.text import excerpt
from evalcore.ui.text import ASSETS, Tone

# More than two lines of any column; the row's detail view has the whole text.
_CELL_LENGTH = 320

_component = st.components.v2.component(
    "record_table",
    html='<div class="ec-table"></div>',
    js=(ASSETS / "table.js").read_text(encoding="utf-8"),
    isolate_styles=False,
)


@dataclass(frozen=True)
class Column:
    label: str
    width: float = 1
    numeric: bool = False
    # Left out when no row has anything in it.
    is_optional: bool = False


@dataclass(frozen=True)
class Cell:
    text: str
    sub: str = ""
    tone: Tone | None = None
    dot: str = ""
    indent: int = 0
    bar: float | None = None
    bar_colour: str = ""


def record_table(
    label: str,
    columns: Sequence[Column],
    rows: Mapping[str, Sequence[Cell | str]],
    *,
    key: str = "",
    pickable: bool = True,
    narrow: bool = False,
) -> str | None:
    """`rows` go by id. Returns the id of a row that was just clicked."""
    contents = {row_id: list(map(_content, cells)) for row_id, cells in rows.items()}
    shown = [
        at
        for at, column in enumerate(columns)
        if not column.is_optional or any(cells[at]["text"] for cells in contents.values())
    ]
    data = {
        "label": label,
        "pickable": pickable,
        "narrow": narrow,
        "columns": [vars(columns[at]) for at in shown],
        "rows": [[row_id, [cells[at] for at in shown]] for row_id, cells in contents.items()],
    }
    # Streamlit reserves double underscores in a component's key.
    result = _component(data=data, key=(key or label).replace("_", "-"), on_picked_change=lambda: None)
    picked: str | None = result.picked
    return picked


def _content(cell: Cell | str) -> dict[str, object]:
    cell = Cell(cell) if isinstance(cell, str) else cell
    return vars(cell) | {"text": excerpt(cell.text, _CELL_LENGTH), "sub": excerpt(cell.sub, _CELL_LENGTH)}

"""Inputs for lists and for automation fields, and the editor of a dataset's schema."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from evalcore.domain.datasets.datasets import Dataset
from evalcore.domain.datasets.fields import FIELD_TYPES, Field, FieldValue, Schema
from evalcore.domain.errors import LossError
from evalcore.formats.datasets import cells
from evalcore.formats.datasets.field_columns import columns_text, parse_columns
from evalcore.ui.common import text
from evalcore.ui.common.editing import editing
from evalcore.ui.common.pickers import pick_many, pick_one
from evalcore.ui.common.session import confirm, problems, workspace


def rows_input(key: str, columns: dict[str, Any], rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """An editable list of records, without its empty cells and rows."""
    # The editor's edits apply to the rows it opened with, so those must stay while it lives.
    if key not in st.session_state:
        st.session_state[f"rows of {key}"] = list(rows)
    frame = pd.DataFrame(st.session_state[f"rows of {key}"], columns=list(columns))
    kinds = {
        name: "boolean" if ((config or {}).get("type_config") or {}).get("type") == "checkbox" else "string"
        for name, config in columns.items()
    }
    edited = st.data_editor(
        frame.astype(kinds),
        key=key,
        column_config=columns,
        num_rows="dynamic",
        hide_index=True,
        placeholder="",
    )
    records = (
        {str(name): value for name, value in record.items() if not pd.isna(value) and value}
        for record in edited.to_dict("records")
    )
    return [record for record in records if record]


def list_input(label: str, values: Sequence[str], key: str, *, names: bool = True) -> list[str]:
    """A plain box, as a multiselect throws away what is typed without Enter."""
    hint = f"Separated by {'commas' if names else 'semicolons'}"
    typed = st.text_input(
        label, cells.list_cell(values, names=names, read=cells.phrases), placeholder=hint, key=key
    )
    return list(dict.fromkeys(cells.phrases(typed, names=names)))


def fields_input(
    fields: Sequence[Field], values: dict[str, FieldValue], documents: dict[str, str], key: str
) -> dict[str, FieldValue]:
    typed = {
        field.name: _field_input(field, values.get(field.name), documents, f"{key} {field.name}")
        for field in fields
    }
    return {name: value for name, value in typed.items() if value}


def _field_input(field: Field, value: Any, documents: dict[str, str], key: str) -> Any:
    label = text.plain(field.name)
    if field.type == "file" and field.repeated:
        return pick_many(label, documents, value or [], key)
    if field.type == "file":
        return pick_one(label, documents, value, key, is_optional=True, placeholder="Choose a document")
    if field.columns:
        st.caption(label)
        return rows_input(
            key,
            {
                column.name: st.column_config.TextColumn(f"{column.name} ({column.type})")
                for column in field.columns
            },
            value or [],
        )
    if field.repeated:
        st.caption(label)
        rows = rows_input(
            key,
            {"value": st.column_config.TextColumn(f"Value ({field.type})")},
            [{"value": item} for item in value or []],
        )
        return [row["value"] for row in rows]
    if field.type == "boolean":
        choices = list(dict.fromkeys(filter(None, [value, "true", "false"])))
        return st.selectbox(label, choices, 0 if value else None, key=key)
    if field.type == "text":
        return st.text_area(label, value or "", height="content", key=key)
    return st.text_input(
        label, value or "", key=key, placeholder="A number" if field.type == "number" else "YYYY-MM-DD"
    )


def schema_editor(dataset: Dataset) -> None:
    st.caption(
        "For automation cases, whose input and expected result are named fields. "
        "The case form is built from these."
    )
    columns = {
        "was": None,
        "name": st.column_config.TextColumn("Name"),
        "type": st.column_config.SelectboxColumn("Type", options=FIELD_TYPES, default="text"),
        "repeated": st.column_config.CheckboxColumn("Repeats"),
        "columns": st.column_config.TextColumn(
            "Columns of line items", help="For the type items, such as: sku text, quantity number"
        ),
    }
    edit = editing(f"fields of {dataset.id}", dataset.layout.fields, lambda schema: {"fields": schema})
    schema, sides = edit.opened, {}
    for place, side, label, fields in zip(
        st.columns(2),
        ("inputs", "outputs"),
        ("Input fields", "Output fields"),
        (schema.inputs, schema.outputs),
        strict=True,
    ):
        with place:
            st.markdown(f"**{label}**")
            rows = [
                {
                    "was": field.name,
                    "name": field.name,
                    "type": field.type,
                    "repeated": field.repeated,
                    "columns": columns_text(field),
                }
                for field in fields
            ]
            sides[side] = rows_input(edit.key(side), columns, rows)
    if st.button("Save fields", type="primary", disabled=bool(dataset.link)):
        with problems():
            renamed = {
                side: {was: row.get("name", "").strip() for row in rows if (was := row.pop("was", None))}
                for side, rows in sides.items()
            }
            typed = {
                side: [row | {"columns": parse_columns(row.get("columns", ""))} for row in rows]
                for side, rows in sides.items()
            }
            values = edit.merged({"fields": Schema.parse(typed)}, dataset.layout.fields)
            save = partial(workspace().cases.set_schema, dataset, values["fields"], *renamed.values())
            finish = partial(edit.finish, "Fields saved.")
            try:
                save()
            except LossError as loss:
                confirm(
                    "Delete these values?",
                    f"{loss} Past runs keep theirs.",
                    partial(save, deleting=True),
                    finish,
                )
            else:
                finish()

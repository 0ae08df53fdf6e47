"""The widget for each of a scorer's options, chosen by the option's type."""

import json
from typing import Any, Literal, get_args, get_origin

import streamlit as st
from pydantic.fields import FieldInfo

from evalcore.scorers.reference import option_title
from evalcore.scorers.structure.field_rules import KINDS
from evalcore.ui.common import text
from evalcore.ui.common.pickers import optional_number
from evalcore.ui.common.session import visit, workspace

_RULES = dict(
    zip(
        KINDS,
        ("Ignoring punctuation and spacing", "Exact", "Similar text", "Within a tolerance"),
        strict=True,
    )
)
_AMOUNTS = {"similar": ("At least", "85%"), "within": ("Tolerance", "0.05, or 1%")}


def option_input(name: str, field: FieldInfo, value: Any) -> Any:
    label, hint = text.plain(option_title(name, field)), text.plain(field.description or "")
    kinds = {field.annotation, *get_args(field.annotation)}
    extra: dict[str, Any] = field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}
    if field.annotation is bool:
        return st.checkbox(label, value, help=hint)
    if get_origin(field.annotation) is Literal:
        choices = get_args(field.annotation)
        return st.selectbox(
            label,
            choices,
            choices.index(value) if value in choices else 0,
            lambda choice: str(choice).capitalize(),
            help=hint,
        )
    if float in kinds:
        return _number_input(label, hint, value, is_optional=type(None) in kinds)
    if int in kinds and get_origin(field.annotation) not in (tuple, list):
        return st.number_input(label, value=value, step=1, help=hint)
    if get_origin(field.annotation) in (tuple, list):
        typed = st.text_area(
            label,
            "\n".join(map(str, value or ())),
            help=hint,
            placeholder="Optional, one on each line",
            height=90,
        )
        return [line.strip() for line in typed.splitlines() if line.strip()]
    if extra.get("rules"):
        return _rules_input(label, value or {})
    if dict in map(get_origin, kinds):
        held = json.dumps(value, indent=2, ensure_ascii=False) if value else ""
        return st.text_area(label, held, help=hint, placeholder="Optional", height=200).strip() or None
    if "offered" in extra:
        choices = tuple(dict.fromkeys([*extra["offered"], value]))
        return st.selectbox(label, choices, choices.index(value), help=hint, accept_new_options=True)
    if extra.get("long"):
        typed = st.text_area(label, value or "", help=hint, height=130)
    else:
        placeholder = f"Optional, such as {field.examples[0]}" if field.examples else None
        typed = st.text_input(label, value or "", help=hint, placeholder=placeholder)
    return typed or (None if type(None) in kinds else "")


def _number_input(label: str, hint: str, value: float | None, *, is_optional: bool) -> float | None:
    key = f"option {label} {visit()} {st.query_params.to_dict()}"
    start, placeholder = None if value is None else float(value), "No pass rule" if is_optional else None
    found: float | None = optional_number(
        label, start, key, step=0.01, format="%g", help=hint, placeholder=placeholder
    )
    return found


def _rules_input(label: str, rules: dict[str, str]) -> dict[str, str]:
    outputs = (field for dataset in workspace().datasets.all() for field in dataset.layout.fields.outputs)
    known = [
        name
        for field in outputs
        for name in (field.name, *(f"{field.name}.{own.name}" for own in field.columns))
    ]
    chosen = st.multiselect(
        label,
        list(dict.fromkeys([*rules, *known])),
        [*rules],
        accept_new_options=True,
        select_all=False,
        placeholder="Every field ignores punctuation and spacing",
    )
    typed = {}
    for name in chosen:
        kind, _, amount = rules.get(name, "similar").partition(" ")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            kind = st.selectbox(
                text.plain(name),
                _RULES,
                KINDS.index(kind.lower()),
                _RULES.__getitem__,
                f"rule {name} {visit()}",
            )
            if kind in _AMOUNTS:
                title, example = _AMOUNTS[kind]
                amount = st.text_input(
                    title, amount, key=f"{kind} {name} {visit()}", placeholder=example, width=170
                )
        typed[name] = f"{kind} {amount}".strip() if kind in _AMOUNTS else kind
    return typed

"""Configuring a metric. The form is built from the scorer's options."""

from functools import partial
from typing import Any, Literal, get_args, get_origin

import streamlit as st
from pydantic.fields import FieldInfo

from evalcore.domain.metrics import Metric
from evalcore.domain.tracks import ModelSpec
from evalcore.scorers import catalogue
from evalcore.ui import text
from evalcore.ui.conversation import show_score
from evalcore.ui.model_choice import helper_choice
from evalcore.ui.session import confirm, go, header, problems, workspace
from evalcore.workspace.metrics import metric_spec


def show_metric_form(metric_type: str, metric: Metric | None) -> None:
    scorer, metrics = catalogue()[metric_type], workspace().metrics
    with header(metric.spec.name if metric else scorer.title, scorer.summary):
        if metric and st.button("Delete", icon=":material/delete:"):
            confirm(
                "Delete this metric?",
                "Past runs keep their scores.",
                partial(metrics.delete, metric),
                partial(go, "metrics", "Metric deleted."),
            )
    form, trial = st.columns([3, 2], gap="large")
    with form:
        name = st.text_input("Metric name", metric.spec.name if metric else metric_type)
        saved = metric.spec.options if metric else {}
        # A scorer's own options first, and the switches last.
        fields = sorted(
            scorer.model_fields.items(),
            key=lambda entry: (entry[1].annotation is bool, entry[0] in ("extract", "output", "report_only")),
        )
        options = {option: _option(field, saved.get(option, field.default)) for option, field in fields}
        with st.container(horizontal=True):
            is_saving = st.button("Save metric", type="primary")
            if st.button("Cancel"):
                go("metrics")
        if is_saving:
            with problems():
                if metric:
                    metrics.update(metric, metric_spec(metric_type, name, options))
                else:
                    metrics.create(metric_type, name, **options)
                go("metrics", "Metric saved.")
    with trial, st.form("trial"):
        st.markdown("**Try it on an example**")
        expected, answer = st.text_area("Expected", height=80), st.text_area("Answer", height=80)
        if st.form_submit_button("Try"):
            with problems(), st.spinner("Scoring"):
                for score in metrics.try_on(metric_spec(metric_type, name, options), expected, answer):
                    show_score(score)


def _option(field: FieldInfo, value: Any) -> Any:
    label, hint = field.title or "", text.plain(field.description or "")
    if field.annotation is ModelSpec:
        return helper_choice(ModelSpec.parse(value) if isinstance(value, dict) else None, label.lower())
    if isinstance(field.default, str) and "\n" in field.default:
        return st.text_area(label, value, height=250, help=hint)
    if field.annotation is bool:
        return st.checkbox(label, value, help=hint)
    if get_origin(field.annotation) is Literal:
        choices = get_args(field.annotation)
        return st.selectbox(label, choices, choices.index(value), str.capitalize, help=hint)
    if field.annotation is float:
        return st.number_input(label, value=float(value), step=0.01, format="%g", help=hint)
    return (
        st.text_input(
            label,
            value or "",
            help=hint,
            placeholder=f"Optional, such as {field.examples[0]}" if field.examples else None,
        )
        or None
    )

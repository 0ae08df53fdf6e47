"""Configuring a metric, and trying it on an example. The form is built from the scorer's options."""

from contextlib import suppress
from functools import partial
from typing import Any

import streamlit as st

from evalcore.display.runs import calls_text, cost_sentence
from evalcore.domain.errors import InputError
from evalcore.domain.metrics.metrics import Metric, MetricSpec
from evalcore.domain.runs.runs import Run
from evalcore.scorers import catalogue, scorer_for, title_of
from evalcore.scorers.base import Scorer
from evalcore.scorers.installed import Absent
from evalcore.scorers.judges.custom_judge import CustomJudge
from evalcore.scorers.judges.judging import Judged
from evalcore.scorers.own_number import PythonFunction
from evalcore.scorers.reference import description_of
from evalcore.scorers.trial import LABELS
from evalcore.ui.common import text
from evalcore.ui.common.editing import editing
from evalcore.ui.common.session import confirm, go, header, problems, workspace
from evalcore.ui.metrics.checks import show_checks
from evalcore.ui.metrics.judge_form import judge_inputs
from evalcore.ui.metrics.metric_choice import with_round
from evalcore.ui.metrics.option_inputs import option_input
from evalcore.ui.review.judge_check import show_disagreements
from evalcore.workspace.metrics import metric_spec

_OF_JUDGES = ("judge", "prompt", "outputs")
_SELDOM_USED = ("extract", "output", "report_only")
_FUNCTION_EXAMPLE = """\
# checks.py
def brevity(answer, expected):
    return len(answer) <= 2 * len(expected)

# in the benchmark file
metrics:
  - {type: function, name: brevity, function: "checks.py:brevity"}"""


def show_metric_form(metric_type: str, metric: Metric | None, run: Run | None = None) -> None:
    """With a `run`, saving also scores that again, and goes back to its check."""
    scorer = type(scorer_for(metric.spec)) if metric else catalogue()[metric_type]
    metrics, stored, is_absent = workspace().metrics, metric, issubclass(scorer, Absent)
    edit = editing("metric", stored, lambda saved: _values(saved.spec) if saved else {})
    metric = edit.opened
    needs = scorer.needs[0].lower() + scorer.needs[1:]
    actions = header(title_of(metric.spec) if metric else scorer.title, scorer.group)
    is_saving = not (scorer is PythonFunction or is_absent) and actions.button(
        "Save and score again" if run else "Save metric", type="primary"
    )
    if actions.button("Cancel"):
        go("review", run=run.id, mode="check") if run else go("metrics", saved=metric and 1)
    if metric and not run and actions.button("Delete", icon=":material/delete:"):
        confirm(
            "Delete this metric?",
            "Past runs keep their scores.",
            partial(metrics.delete, metric),
            partial(go, "metrics", "Metric deleted.", saved=1),
        )
    if is_absent:
        text.notice(scorer.summary, "warn")
        return
    st.text(f"{scorer.summary} It needs {needs}")
    if scorer.__doc__ and scorer is not CustomJudge:
        st.expander("How it is worked out").markdown(description_of(scorer))
    if scorer is PythonFunction:
        text.block(
            "Function" if metric else "For example",
            metric.spec.options["function"] if metric else _FUNCTION_EXAMPLE,
        )
        return
    rescored = with_round(run) if run else []
    messages = st.container()
    form, trial = st.columns(2 if run else [3, 2], gap="large")
    with form:
        held = metric.spec.name if metric and metric.spec.name != metric_type else ""
        hint = "Such as Empathy" if scorer is CustomJudge else scorer.title
        name = (
            st.text_input("Metric name", held, placeholder=hint, key=edit.key("name")).strip() or metric_type
        )
        options = _options(scorer, metric.spec.options if metric else {})
    if metric and run:
        with messages, suppress(InputError):
            specs = _in_place_of(metric, metric_spec(metric_type, name, options), run)
            estimate = workspace().runs.estimate_scoring(*rescored, metrics=specs)
            if estimate.calls:
                text.muted(f"Scoring again makes {calls_text(estimate)}. {cost_sentence(estimate)}")
    if is_saving:
        with messages, problems():
            if not stored:
                metrics.create(metric_type, name, **options)
            else:
                values = edit.merged(_values(metric_spec(metric_type, name, options)), stored)
                metrics.update(stored, spec := metric_spec(metric_type, values.pop("name"), values))
            if stored and run:
                scored, *_ = workspace().runs.score_again(*rescored, metrics=_in_place_of(stored, spec, run))
                go("review", run=scored.id, mode="check")
            go("metrics", "Metric saved. Add it to a benchmark, or score a run again with it.", saved=1)
    if run:
        with trial:
            show_disagreements(run, is_beside_form=True)
    with trial, st.form("trial"):
        st.markdown("**Try it on an example**")
        example = {
            part: st.text_area(LABELS[part], start, height=68) for part, start in scorer.example.items()
        }
        if st.form_submit_button("Try"):
            with (
                problems(),
                st.spinner(
                    "Scoring" + ". The first time, models are downloaded." * ("local_model" in scorer.uses)
                ),
            ):
                spec = metric_spec(metric_type, name, options)
                show_checks(metrics.try_on(spec, **example), [spec])


def _values(spec: MetricSpec) -> dict[str, Any]:
    return {"name": spec.name, **spec.options}


def _in_place_of(metric: Metric, spec: MetricSpec, run: Run) -> list[MetricSpec]:
    others = [other for other in run.plan.metrics if other.name not in (metric.spec.name, spec.name)]
    return [*others, spec]


def _options(scorer: type[Scorer], saved: dict[str, Any]) -> dict[str, Any]:
    def inputs(names: list[str]) -> dict[str, Any]:
        fields = {name: scorer.model_fields[name] for name in names}
        return {
            name: option_input(
                name,
                field,
                saved.get(
                    name, None if field.is_required() else field.get_default(call_default_factory=True)
                ),
            )
            for name, field in sorted(
                fields.items(), key=lambda entry: (entry[1].annotation is bool, entry[0] == "threshold")
            )
        }

    options = inputs([name for name in scorer.model_fields if name not in (*_OF_JUDGES, *_SELDOM_USED)])
    if issubclass(scorer, Judged):
        options |= judge_inputs(scorer, saved)
    return options | inputs([name for name in _SELDOM_USED if name in scorer.model_fields])

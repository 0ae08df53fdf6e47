"""The parts of a metric's form that only judges have: the model, the prompt and the variables."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from evalcore.domain.metrics.judges import Output
from evalcore.domain.tracks.tracks import ModelSpec
from evalcore.scorers.judges.custom_judge import CustomJudge
from evalcore.scorers.judges.judging import Judged
from evalcore.ui.common import text
from evalcore.ui.common.pickers import optional_number
from evalcore.ui.common.session import visit
from evalcore.ui.tracks.model_choice import helper_choice

_PROMPT = "Judge's prompt"
_INSERTABLE = {
    "Input": "{input}",
    "Expected Output": "{expected}",
    "Agent Response": "{response}",
    "Context": "{context}",
    "Conversation": "{transcript}",
}
_HOW_TO_WRITE = (
    "Say what to judge and what each value means, and insert the Agent Response. For example:\n\n"
    "Rate how much empathy the response shows.\n\nCustomer: {input}\nResponse: {response}"
)
_TYPES = {"number": "Number", "boolean": "Yes or no", "text": "Text"}
_PASSES = {
    "number": {"high": "High", "low": "Low", "any": "No rule"},
    "boolean": {"high": "Yes", "low": "No", "any": "No rule"},
}

_inserter = st.components.v2.component(
    "placeholder_inserter",
    html='<div class="ec-line"></div>',
    js=(text.ASSETS / "inserter.js").read_text(encoding="utf-8"),
    isolate_styles=False,
)


def judge_inputs(scorer: type[Judged], saved: dict[str, Any]) -> dict[str, Any]:
    held = ModelSpec.parse(saved["judge"]) if saved.get("judge") else None
    prompt = saved.get("prompt", "" if scorer is CustomJudge else scorer.model_fields["prompt"].default)
    is_optional = not scorer.model_fields["judge"].is_required()
    if is_optional and not st.toggle("Ask a judge model in place of the local one", held is not None):
        return {"prompt": prompt}
    options: dict[str, Any] = {"judge": helper_choice(held, "judge")}
    options["prompt"] = st.text_area(
        _PROMPT, prompt, height=200 if scorer is CustomJudge else 330, placeholder=_HOW_TO_WRITE
    )
    _inserter(data={"label": _PROMPT, "texts": _INSERTABLE})
    if scorer is CustomJudge:
        options["outputs"] = _variables(
            [Output.parse(output) for output in saved.get("outputs", [{"name": "score"}])]
        )
    return options


def _variables(saved: list[Output]) -> list[dict[str, Any]]:
    form = f"variables {visit()} {st.query_params.to_dict()}"
    rows: dict[int, Output | None] = st.session_state.setdefault(form, dict(enumerate(saved)))
    st.markdown("**Variables**  \n:small[What the judge gives for each answer, besides its reason.]")
    found = []
    for number, output in rows.items():
        if output:
            with st.container(border=True):
                found.append(_variable(f"{form} {number}", output, partial(rows.update, {number: None})))
    added = {len(rows): Output(name=f"score {len(rows) + 1}")}
    st.button("Add a variable", icon=":material/add:", type="tertiary", on_click=rows.update, args=(added,))
    return found


def _variable(key: str, output: Output, remove: Callable[[], None]) -> dict[str, Any]:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        given: dict[str, Any] = {
            "name": st.text_input("Variable name", output.name, key=f"name {key}", width=160),
            "type": st.selectbox(
                "Type", _TYPES, [*_TYPES].index(output.type), _TYPES.__getitem__, f"type {key}", width=130
            ),
            "description": st.text_input("What it means", output.description, key=f"meaning {key}"),
        }
        st.button("Remove", f"remove {key}", type="tertiary", on_click=remove)
    if given["type"] == "text":
        return given | {"choices": output.choices}
    with st.container(horizontal=True):
        for limit, label in (("minimum", "From"), ("maximum", "To")) if given["type"] == "number" else ():
            given[limit] = st.number_input(
                label, value=float(getattr(output, limit)), step=1.0, format="%g", key=f"{limit} {key}"
            )
        passes = _PASSES[given["type"]]
        given["passes"] = st.selectbox(
            "Passes when",
            passes,
            [*passes].index(output.passes),
            passes.__getitem__,
            f"passes {given['type']} {key}",
        )
        if given["type"] == "boolean":
            summaries = {"count": "Count of yes", "average": "Share of yes"}
            given["summary"] = st.selectbox(
                "Run summary",
                summaries,
                int(output.summary == "average"),
                summaries.__getitem__,
                f"summary {key}",
            )
        elif given["passes"] != "any":
            usual = Output.model_construct(**given).rule
            given["threshold"] = optional_number(
                "Pass at",
                output.threshold if output.type == "number" else None,
                f"threshold {key}",
                step=1.0,
                format="%g",
                placeholder=usual and f"{usual.threshold:g}",
            )
    return given

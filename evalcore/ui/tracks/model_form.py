"""A model with its prompts and parameters, beside what it would be sent."""

from typing import Any

import streamlit as st

from evalcore.chat.placeholders import Placeholders
from evalcore.domain.datasets.cases import Case
from evalcore.domain.datasets.datasets import CaseFilter, Dataset
from evalcore.domain.tracks.tracks import DEFAULT_TIMEOUT, ModelTrack
from evalcore.ui.common import text
from evalcore.ui.common.pickers import optional_number
from evalcore.ui.common.session import problems, visit, workspace
from evalcore.ui.tracks.model_choice import model_choice

_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")

_PDF = {
    "auto": "The text, and scanned pages as images",
    "text": "Only the text",
    "pages": "Every page as an image",
    "both": "The text, and every page as an image",
}

_completer = st.components.v2.component(
    "completer", js=(text.ASSETS / "completer.js").read_text(encoding="utf-8")
)


def model_inputs(spec: ModelTrack | None, track_id: int | None) -> dict[str, Any]:
    form, preview = st.columns([3, 2], gap="large")
    with form:
        options = model_choice(spec) | prompt_inputs(spec, f"track {visit()}") | _parameters(spec)
    with preview, st.container(border=True):
        show_preview([options], track_id)
    return options


def prompt_inputs(spec: ModelTrack | None, key: str, *, is_tall: bool = False) -> dict[str, Any]:
    hint = "{input} is the case's input. Type { to choose any other column."
    return {
        "system": st.text_area(
            "System prompt",
            spec.system if spec else "",
            height=180 if is_tall else 90,
            placeholder="Optional",
            key=f"system {key}",
        ),
        "prompt": st.text_area(
            "Prompt", spec.prompt if spec else "{input}", height=120, help=hint, key=f"prompt {key}"
        ),
    }


def _parameters(spec: ModelTrack | None) -> dict[str, Any]:
    params = spec.params.plain() if spec else {}
    with st.container(horizontal=True):
        params["temperature"] = optional_number(
            "Temperature",
            params.get("temperature"),
            f"temperature {visit()}",
            min_value=0.0,
            max_value=2.0,
            step=0.1,
            placeholder="Model's default",
        )
        limit = "max_completion_tokens" if "max_completion_tokens" in params else "max_tokens"
        params[limit] = optional_number(
            "Longest answer (tokens)",
            params.get(limit),
            f"longest {visit()}",
            min_value=1,
            step=16,
            placeholder="Model's default",
            help="A model's reasoning counts too.",
        )
        efforts = list(dict.fromkeys([*_EFFORTS, *filter(None, [held := params.get("reasoning_effort")])]))
        params["reasoning_effort"] = st.selectbox(
            "Reasoning effort",
            [None, *efforts],
            efforts.index(held) + 1 if held else 0,
            lambda effort: effort or "Model's default",
            help="For models that reason before they answer.",
            key=f"effort {visit()}",
        )
    with st.expander("Top p, seed, time limit, structured output and PDFs"):
        with st.container(horizontal=True):
            params["top_p"] = optional_number(
                "Top p",
                params.get("top_p"),
                f"top p {visit()}",
                min_value=0.0,
                max_value=1.0,
                step=0.05,
                placeholder="Model's default",
            )
            params["seed"] = optional_number(
                "Seed", params.get("seed"), f"seed {visit()}", step=1, placeholder="None"
            )
            timeout = st.number_input(
                "Time limit for an answer (seconds)",
                0.1,
                None,
                spec.timeout if spec else DEFAULT_TIMEOUT,
                10.0,
                key=f"timeout {visit()}",
            )
        is_structured = st.checkbox(
            "Ask for automation cases' output fields as JSON",
            spec.structured_output if spec else True,
            key=f"structured {visit()}",
        )
        pdf = st.selectbox(
            "What it is given of a PDF",
            _PDF,
            [*_PDF].index(spec.pdf) if spec else 0,
            _PDF.__getitem__,
            f"pdf {visit()}",
        )
    return {"pdf": pdf, "params": params, "timeout": timeout, "structured_output": is_structured}


def show_preview(prompts: list[dict[str, Any]], track_id: int | None = None) -> None:
    """It starts with the dataset of a benchmark that has the track."""
    datasets = {dataset.name: dataset for dataset in workspace().datasets.all() if dataset.size}
    if not datasets:
        st.caption("Once there is a dataset, this shows what the model is sent for its first case.")
        complete_placeholders(["input", "context"])
        return
    benchmarks = workspace().benchmarks.all()
    own = {benchmark.dataset_id for benchmark in benchmarks if track_id in benchmark.track_ids}
    first = next((at for at, dataset in enumerate(datasets.values()) if dataset.id in own), 0)
    dataset = datasets[st.selectbox("Preview with the first case of", datasets, first)]
    of_dataset = (benchmark for benchmark in benchmarks if benchmark.dataset_id == dataset.id)
    variables = {
        name: value for benchmark in of_dataset for name, value in benchmark.settings.variables.items()
    }
    case = workspace().cases.page(dataset, CaseFilter(), 0, 1).items[0].case
    show_messages(prompts, dataset, case, variables)


def show_messages(
    prompts: list[dict[str, Any]], dataset: Dataset, case: Case, variables: dict[str, str]
) -> None:
    for options in prompts:
        spec = ModelTrack(
            model="any",
            system=options["system"],
            prompt=options["prompt"],
            structured_output=options.get("structured_output", True),
            pdf=options.get("pdf", "auto"),
        )
        with problems():
            for message in workspace().tracks.first_messages(spec, dataset, case, variables):
                content = message["content"]
                label = " · ".join(filter(None, [options.get("name"), message["role"].capitalize()]))
                text.block(label, content if isinstance(content, str) else content[-1]["text"])
    names = Placeholders(dataset.layout, variables).names
    text.muted("Placeholders: " + " ".join(f"{{{name}}}" for name in names))
    complete_placeholders(names)


def complete_placeholders(names: list[str]) -> None:
    _completer(data={"names": names}, key="placeholders")

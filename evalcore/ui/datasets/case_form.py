"""One case in full. What is typed is kept as a draft until it is saved or discarded."""

import json
import uuid
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from evalcore.domain import limits
from evalcore.domain.datasets.cases import (
    BUILT_IN_KINDS,
    PLAIN,
    Case,
    Mission,
    Step,
    documents_at,
    set_documents,
)
from evalcore.domain.datasets.datasets import Dataset, SavedCase
from evalcore.domain.errors import ConflictError, InputError, NotFoundError
from evalcore.domain.text import excerpt
from evalcore.formats.datasets.cells import tool_call_typed
from evalcore.ui.common import text
from evalcore.ui.common.editing import Edit
from evalcore.ui.common.pickers import pick_many
from evalcore.ui.common.session import go, header, problems, workspace
from evalcore.ui.datasets.document_choice import upload
from evalcore.ui.datasets.field_inputs import fields_input, list_input, rows_input
from evalcore.ui.datasets.pictures import beside_pictures
from evalcore.workspace.datasets.editing import revised

_SCRIPTED, _MISSION = "Question or conversation", "Mission"
_OWN_KIND = "Your own…"
_TOOL_USE = ("Not checked", "No call", "These calls")


@dataclass
class _StepDraft:
    step: Step
    # As typed, since half-typed arguments are no tool call yet. None leaves tool use open.
    calls: list[dict[str, str]] | None
    answer_boxes: int = 1
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def of(cls, step: Step) -> _StepDraft:
        calls = step.expected.tool_calls
        typed = [
            {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
            for call in calls or ()
        ]
        return cls(step, None if calls is None else typed, max(1, len(step.expected.answers)))

    def finished(self, original: Step | None) -> Step:
        calls = (
            None
            if self.calls is None
            else [tool_call_typed(row.get("name", ""), row.get("arguments", "")) for row in self.calls]
        )
        marked = self.step.expected if original is None else original.expected
        parts = dict(self.step.expected) | {"tool_calls": calls}
        del parts["generated"]
        return self.step.but(expected=revised(marked, **parts))


@dataclass
class _Draft:
    labels: dict[str, Any]
    steps: list[_StepDraft]
    originals: dict[str, Step]
    edit: Edit[SavedCase | None]
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    def finished(self) -> Case:
        return Case.parse(
            self.labels
            | {
                "steps": [
                    step_draft.finished(self.originals.get(step_draft.key)) for step_draft in self.steps
                ]
            }
        )

    def is_outdated(self, current: SavedCase | None) -> bool:
        """Whether the case changed elsewhere while the draft holds nothing of the user's."""
        try:
            opened = self.edit.opened
            return bool(opened and current != opened and self.finished() == opened.case)
        except InputError:
            return False


def _values(case: Case) -> dict[str, Any]:
    """Several steps are one value, as their places can shift."""
    values = case.model_dump(mode="json")
    return values if case.steps[1:] else values | {"steps": values["steps"][0]}


def _open_draft(saved: SavedCase | None) -> _Draft:
    case = saved.case if saved else Case.model_construct(steps=(Step(),))
    steps = [_StepDraft.of(step) for step in case.steps]
    labels = {name: getattr(case, name) for name in Case.model_fields if name != "steps"}
    return _Draft(
        labels,
        steps,
        {step_draft.key: step_draft.step for step_draft in steps},
        Edit(saved, lambda saved_case: _values(saved_case.case) if saved_case else {}),
    )


def show_case_form(dataset: Dataset, case_id: str | None) -> None:
    slot = f"draft {dataset.id} {case_id}"
    old: _Draft | None = st.session_state.get(slot)
    try:
        saved = workspace().cases.get(dataset, case_id) if case_id else None
    except NotFoundError:
        if old is None or f"title {old.key}" not in st.session_state:
            raise
        saved = None
    # Not while the form is on screen, where a keystroke that the draft lacks may be on its way.
    if old is None or (f"title {old.key}" not in st.session_state and old.is_outdated(saved)):
        st.session_state[slot] = _open_draft(saved)
    draft: _Draft = st.session_state[slot]
    with header("Edit case" if case_id else "New case", dataset.name):
        is_saving = st.button("Save case", type="primary", disabled=bool(dataset.link))
        if st.button("Discard changes" if not dataset.link else "Back"):
            del st.session_state[slot]
            go("datasets", dataset=dataset.id)
    messages = st.container()
    steps, labels = st.columns([5, 2], gap="large")
    with labels:
        _labels(dataset, draft)
        upload("Add files to the library", f"files {draft.key}")
    with steps:
        _steps(dataset, draft)
    with messages, problems():
        if draft.edit.opened and not saved:
            draft.edit.opened = None
            raise ConflictError("This case was deleted elsewhere. Save to add it again, as it stands here.")
        if is_saving:
            _save(dataset, draft)
            del st.session_state[slot]
            go("datasets", "Case saved.", dataset=dataset.id)


def _save(dataset: Dataset, draft: _Draft) -> None:
    case = draft.finished()
    if draft.edit.opened is None:
        workspace().cases.add(dataset, case)
        return
    stored = workspace().cases.get(dataset, case.id)
    values = draft.edit.merged(_values(case), stored)
    steps = values["steps"] if isinstance(values["steps"], list) else [values["steps"]]
    workspace().cases.save(dataset, Case.parse(values | {"steps": steps}), stored.version)


def _labels(dataset: Dataset, draft: _Draft) -> None:
    labels, key, known = draft.labels, draft.key, workspace().cases.labels(dataset)
    labels["title"] = st.text_input("Title", labels["title"], key=f"title {key}").strip()
    kinds = list(dict.fromkeys([*BUILT_IN_KINDS, *known.kinds, labels["kind"], _OWN_KIND]))
    kind = st.selectbox("Kind", kinds, kinds.index(labels["kind"]), key=f"kind {key}")
    if kind == _OWN_KIND:
        kind = st.text_input("Name of the kind", key=f"own kind {key}").strip()
    labels["kind"] = kind or PLAIN
    examples = excerpt(", ".join(known.categories), 30)
    labels["category"] = st.text_input(
        "Category", labels["category"], placeholder=examples, key=f"category {key}"
    ).strip()
    labels["tags"] = list_input("Tags", labels["tags"], f"tags {key}")
    labels["source"] = st.text_input("Source", labels["source"], key=f"source {key}").strip()
    labels["block"] = st.checkbox("Block: leave it out of runs", labels["block"], key=f"block {key}")


def _steps(dataset: Dataset, draft: _Draft) -> None:
    mission: Mission | None = draft.labels["mission"]
    if len(draft.steps) == 1 and not dataset.layout.fields.inputs:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            shape = st.segmented_control(
                "Shape",
                [_SCRIPTED, _MISSION],
                default=_MISSION if mission else _SCRIPTED,
                required=True,
                key=f"shape {draft.key}",
                label_visibility="collapsed",
            )
            turns = (mission or Mission()).max_turns
            mission = (
                Mission(
                    max_turns=st.number_input(
                        "Most turns", 1, 200, turns, key=f"turns {draft.key}", width=140
                    )
                )
                if shape == _MISSION
                else None
            )
    draft.labels["mission"] = mission
    documents = workspace().documents.labels()
    for index, step_draft in enumerate(draft.steps):
        with st.container(border=True, key=f"step-{index + 1}"):
            if len(draft.steps) > 1:
                with st.container(
                    horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"
                ):
                    st.markdown(f"**Step {index + 1}**")
                    st.button(
                        "Remove step",
                        type="tertiary",
                        key=f"remove {step_draft.key}",
                        on_click=_remove_step,
                        args=(draft, index),
                    )
            held = [*step_draft.step.documents, *dataset.layout.fields.files(step_draft.step.fields)]
            with beside_pictures(held, step_draft.key, 0.3):
                _step(dataset, step_draft, bool(mission), documents)
            _step_documents(draft, index, documents)
            _further(dataset, step_draft)
    if not mission:
        st.button(
            "Add a step", icon=":material/add:", on_click=lambda: draft.steps.append(_StepDraft.of(Step()))
        )


def _set_documents(draft: _Draft, index: int, wanted: list[str]) -> None:
    steps = set_documents([step_draft.step for step_draft in draft.steps], index, wanted)
    for step_draft, step in zip(draft.steps, steps, strict=True):
        step_draft.step = step


def _remove_step(draft: _Draft, index: int) -> None:
    held = documents_at([step_draft.step for step_draft in draft.steps], index + 1)
    del draft.steps[index]
    if index < len(draft.steps):
        _set_documents(draft, index, list(held))


def _step(dataset: Dataset, draft: _StepDraft, is_mission: bool, documents: dict[str, str]) -> None:
    step, key, schema = draft.step, draft.key, dataset.layout.fields
    given, wanted = st.columns(2)
    with given:
        if schema.inputs and not step.input:
            st.markdown("**Input**")
            step = step.but(fields=fields_input(schema.inputs, step.fields, documents, f"in {key}"))
        else:
            step = step.but(
                input=st.text_area("Goal" if is_mission else "Input", step.input, key=f"input {key}")
            )
        if not is_mission:
            shown = "\n".join(" ".join(choice.split()) for choice in step.choices)
            hint = "For multiple choice: one on each line"
            typed = st.text_area("Choices", shown, height="content", placeholder=hint, key=f"choices {key}")
            if typed != shown:
                step = step.model_copy(
                    update={"choices": tuple(filter(None, map(str.strip, typed.splitlines())))}
                )
    with wanted:
        expected = step.expected
        if schema.outputs:
            st.markdown("**Expected**")
            expected = expected.but(
                fields=fields_input(schema.outputs, expected.fields, documents, f"out {key}")
            )
        if expected.answers or not schema.outputs:
            first = "Expected result" if is_mission else "Expected answer"
            labels = [
                first + (" (generated)" if "answers" in expected.generated else ""),
                *["Also accepted"] * (draft.answer_boxes - 1),
            ]
            held = [*expected.answers, *[""] * draft.answer_boxes]
            expected = expected.but(
                answers=[
                    st.text_area(label, held[at], key=f"answer {at} {key}") for at, label in enumerate(labels)
                ]
            )
            if st.button(
                "Accept another answer", type="tertiary", icon=":material/add:", key=f"another {key}"
            ):
                draft.answer_boxes += 1
                draft.step = step.but(expected=expected)
                st.rerun()
    phrases = list_input("Phrases that must all appear", expected.phrases, f"phrases {key}", names=False)
    draft.step = step.but(expected=expected.but(phrases=phrases))


def _step_documents(draft: _Draft, index: int, documents: dict[str, str]) -> None:
    held = list(documents_at([step_draft.step for step_draft in draft.steps], index))
    # The key follows the documents, as a change on an earlier step changes them too.
    key = f"documents {draft.steps[index].key} {held}"
    pick_many(
        "Documents",
        dict.fromkeys(held, "A deleted document") | documents,
        held,
        key,
        partial(_set_documents, draft, index),
        max_selections=max(limits.DOCUMENTS_PER_STEP, len(held)),
        placeholder="From the library; they carry down to later steps",
        select_all=False,
    )


def _further(dataset: Dataset, draft: _StepDraft) -> None:
    step, key = draft.step, draft.key
    with st.expander(
        "Context, tool calls and further columns",
        expanded=bool(step.context or step.expected.sources or draft.calls is not None),
        key=f"further {key}",
    ):
        for message in step.history:
            text.block(f"Given before the input ({message.role})", message.content)
        context = st.text_area("Context", step.context, key=f"context {key}")
        default = _TOOL_USE[0 if draft.calls is None else 2 if draft.calls else 1]
        use = st.segmented_control(
            "Expected tool calls", _TOOL_USE, default=default, required=True, key=f"tools {key}"
        )
        columns = {
            "name": st.column_config.TextColumn("Tool"),
            "arguments": st.column_config.TextColumn("Arguments, such as id=7, city=Oslo", width="large"),
        }
        draft.calls = (
            rows_input(f"calls {key}", columns, draft.calls or [])
            if use == _TOOL_USE[2]
            else []
            if use == _TOOL_USE[1]
            else None
        )
        sub_agents = list_input("Expected sub-agents", step.expected.sub_agents, f"agents {key}")
        listed = "\n".join(" ".join(source.split()) for source in step.expected.sources)
        hint = "For retrieval: a passage's id, a document's name or a quote on each line"
        typed = st.text_area("Expected sources", listed, height=68, placeholder=hint, key=f"sources {key}")
        sources = (
            step.expected.sources if typed == listed else [*filter(None, map(str.strip, typed.splitlines()))]
        )
        editable = [
            name for name in dataset.layout.variables if not any(name in trial for trial in step.trials)
        ]
        variables = {
            name: st.text_area(
                text.plain(name), step.variables.get(name, ""), height=68, key=f"variable {name} {key}"
            )
            for name in editable
        }
    variables = {name: value for name, value in (step.variables | variables).items() if value}
    draft.step = step.but(
        context=context,
        variables=variables,
        expected=step.expected.but(sub_agents=sub_agents, sources=sources),
    )

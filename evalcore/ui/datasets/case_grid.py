"""A dataset's cases as a grid. Each edited cell is saved at once, so a rerun has nothing to lose."""

from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from evalcore.display.cases import input_text
from evalcore.display.focus import step_text
from evalcore.domain.datasets.cases import Case, Expected, Step, documents_at
from evalcore.domain.datasets.datasets import CaseFilter, Dataset, SavedCase
from evalcore.domain.errors import EvalcoreError, InputError
from evalcore.domain.runs.benchmarks import Start
from evalcore.domain.text import count_of
from evalcore.ui.common import text
from evalcore.ui.common.address import Linked, linked_choice, linked_list, linked_page, linked_search
from evalcore.ui.common.session import (
    PAGE_SIZE,
    confirm,
    done,
    flash,
    go,
    page_offset,
    pager,
    problems,
    visit,
    workspace,
)
from evalcore.ui.datasets.document_choice import attach_dialog
from evalcore.ui.runs.conversation import named
from evalcore.ui.runs.starting import start_form
from evalcore.workspace.datasets.editing import CellAddress, CellPart, cell_value, with_cell

_PARTS: dict[CellPart, tuple[str, int]] = {
    "input": ("Input", 300),
    "expected": ("Expected", 260),
    "phrases": ("Must contain", 130),
    "category": ("Category", 100),
    "kind": ("Kind", 110),
    "tags": ("Tags", 110),
    "block": ("Block", 75),
    "title": ("Title", 140),
    "source": ("Source", 110),
    "context": ("Context", 260),
}
_SORTS = {"position": "Dataset order", "input": "By input", "category": "By category", "kind": "By kind"}
_ROW_HEIGHT = 35


@dataclass
class _Shown:
    """The rows as this tab last showed them. The editor reports positions, and these give them meaning."""

    key: str
    rows: list[tuple[str, int]]
    values: list[dict[str, Any]]


def show_case_grid(dataset: Dataset) -> None:
    wanted = _filters(dataset) if dataset.size else CaseFilter()
    page_key = linked_page()
    page = workspace().cases.page(dataset, wanted, page_offset(page_key), PAGE_SIZE)
    with st.container():
        for problem in st.session_state.get(_problems_key(), ()):
            text.notice(problem, "bad")
        if not (dataset.link or dataset.layout.fields.inputs):
            _quick_add(dataset)
    if page.items:
        actions = st.container(horizontal=True, vertical_alignment="center")
        selected = _editor(dataset, page.items)
        with actions:
            _actions(dataset, selected)
    elif dataset.size:
        st.caption("No case matches.")
    else:
        text.empty_state(
            "No cases yet",
            "Type the first one, or import a file. "
            "New case opens the full form, for conversations, missions and tool calls.",
        )
    pager(page_key, page.total, "cases")


def _filters(dataset: Dataset) -> CaseFilter:
    labels = workspace().cases.labels(dataset)
    with st.container(horizontal=True):
        search = linked_search("Search cases")
        category, kind, tag = (
            linked_list(name, name.capitalize(), {choice: choice for choice in choices}, width=150)
            for name, choices in (
                ("category", labels.categories),
                ("kind", labels.kinds),
                ("tag", labels.tags),
            )
        )
        states = {"yes": "Blocked", "no": "Not blocked"}
        blocked = linked_list("blocked", "Blocked", states, placeholder="Blocked or not", width=150)
        order: Linked[Any] = linked_choice("order", _SORTS, "position")
        st.selectbox(
            "Order",
            _SORTS,
            format_func=_SORTS.__getitem__,
            key=order.key,
            label_visibility="collapsed",
            width=150,
        )
    return CaseFilter(search, category, kind, tag, None if blocked is None else blocked == "yes", order.value)


def _quick_add(dataset: Dataset) -> None:
    with st.form("quick add", clear_on_submit=True, border=False), st.container(horizontal=True):
        said = st.text_input("New input", placeholder="Type a new case's input", label_visibility="collapsed")
        expected = st.text_input(
            "Its expected answer", placeholder="Its expected answer (optional)", label_visibility="collapsed"
        )
        is_adding = st.form_submit_button("Add", icon=":material/add:")
    if is_adding:
        with problems():
            step = Step(input=said, expected=Expected(answers=(expected,) if expected.strip() else ()))
            workspace().cases.add(dataset, Case.parse({"steps": [step]}))
            done("Case added.")


def _cell(step: int, column: str) -> CellAddress:
    part: Any
    part, _, variable = column.partition(":")
    return CellAddress(step, part, variable)


def _also(case: Case, index: int, names: dict[str, str]) -> str:
    """What the row holds besides its editable cells."""
    expected = case.steps[index].expected
    parts = [
        case.mission and "mission",
        step_text(case, index),
        *(names.get(document_id, "a deleted document") for document_id in documents_at(case.steps, index)),
        expected.generated and "generated",
        expected.answers[1:] and f"{len(expected.answers)} answers",
        expected.tool_calls is not None and count_of(len(expected.tool_calls), "tool call"),
        case.trial_count > 1 and f"{case.trial_count} trials",
    ]
    return ", ".join(str(part) for part in parts if part)


def _editor(dataset: Dataset, items: list[SavedCase]) -> list[tuple[str, int]]:
    """Returns the ticked rows, as case id and step."""
    rows = [(saved.case, index) for saved in items for index in range(len(saved.case.steps))]
    has_documents = any(case.steps[index].documents for case, index in rows)
    names = workspace().documents.labels() if has_documents else {}
    variables = {f"variable:{name}": name for name in dataset.layout.variables}
    values = [
        {"selected": False, "open": ":material/edit:", "also": _also(case, index, names)}
        | {column: cell_value(case, _cell(index, column)) for column in (*_PARTS, *variables)}
        | {"input": input_text(case.steps[index], named)}
        for case, index in rows
    ]
    identities = [(case.id, index) for case, index in rows]
    key = _editor_key(dataset, identities, values)
    shown = _Shown(key, identities, values)
    config: dict[str, Any] = {
        "selected": st.column_config.CheckboxColumn("", width=34, pinned=True),
        "open": st.column_config.ButtonColumn(
            "", width=36, pinned=True, type="tertiary", key="open case", on_click=partial(_open, identities)
        ),
        "also": st.column_config.TextColumn("Also has", width=170, disabled=True),
        **{part: st.column_config.Column(label, width=width) for part, (label, width) in _PARTS.items()},
        **{column: st.column_config.TextColumn(name, width=180) for column, name in variables.items()},
    }
    order = ["selected", "open", "input", "expected", "also", *list(_PARTS)[2:], *variables]
    if not any(row["also"] for row in values):
        config["also"] = None
    edited = st.data_editor(
        pd.DataFrame(st.session_state["grid opened"][key], columns=order),
        key=key,
        column_config=config,
        hide_index=True,
        num_rows="fixed" if dataset.link else "add",
        height=_ROW_HEIGHT * (min(len(rows), 12) + 2) + 12,
        row_height=_ROW_HEIGHT,
        disabled=order[2:] if dataset.link else False,
        on_change=partial(_save_edits, dataset, shown),
        placeholder="",
        alt="Cases",
    )
    if case_id := st.session_state.pop("case to open", None):
        go("datasets", dataset=dataset.id, case=case_id)
    return [
        identity for identity, is_ticked in zip(identities, edited["selected"], strict=False) if is_ticked
    ]


def _open(identities: list[tuple[str, int]]) -> None:
    st.session_state["case to open"] = identities[st.session_state["open case"].row][0]


def _save_edits(dataset: Dataset, shown: _Shown) -> None:
    # The editor repeats earlier edits, which must not undo what has been saved since.
    saved = _saved_edits(shown.key)
    edits = {
        (int(row), column): bool(typed) if column == "block" else typed or ""
        for row, changes in st.session_state[shown.key]["edited_rows"].items()
        for column, typed in changes.items()
        if column != "selected"
    }
    # It drops an edit that returns a cell to the value that it opened with.
    opened = st.session_state["grid opened"][shown.key]
    edits |= {(row, column): opened[row][column] for row, column in saved.keys() - edits.keys()}
    new = {place: typed for place, typed in edits.items() if place not in saved or saved[place][0] != typed}
    messages = st.session_state[_problems_key()] = []
    for (row, column), typed in new.items():
        case_id, step = shown.rows[row]
        try:
            stored = workspace().cases.set_cell(
                dataset, case_id, _cell(step, column), shown.values[row][column], typed
            )
        except EvalcoreError as error:
            messages.append(str(error))
            _reset_editor()
        else:
            shown.values[row][column], saved[row, column] = stored, (typed, stored)
    _add_rows(dataset, st.session_state[shown.key]["added_rows"], messages)


def _add_rows(dataset: Dataset, rows: list[dict[str, Any]], messages: list[str]) -> None:
    filled = ({column: typed for column, typed in row.items() if typed and _is_cell(column)} for row in rows)
    added = []
    for cells in filter(None, filled):
        try:
            added.append(_new_case(cells))
        except InputError as error:
            messages.append(f"A new row is not saved: {' | '.join(map(str, cells.values()))}. {error}")
    if added:
        try:
            workspace().cases.add_many(dataset, added)
        except EvalcoreError as error:
            messages.append(str(error))
        else:
            _reset_editor()
            flash(f"Added {count_of(len(added), 'case')} at the end of the dataset.")


def _new_case(cells: dict[str, Any]) -> Case:
    case = Case.parse({"steps": [{"input": cells.get("input", "")}]})
    for column, typed in cells.items():
        case = with_cell(case, _cell(0, column), typed)
    return case


def _is_cell(column: str) -> bool:
    return column.partition(":")[0] in (*_PARTS, "variable")


def _problems_key() -> str:
    """They stay until the next edit."""
    return f"grid problems {visit()}"


def _saved_edits(key: str) -> dict[tuple[int, str], tuple[object, object]]:
    """For each edit that an editor still holds, what was typed and what was stored."""
    saved: dict[tuple[int, str], tuple[object, object]] = st.session_state.setdefault(f"saved {key}", {})
    return saved


def _editor_key(dataset: Dataset, rows: list[tuple[str, int]], values: list[dict[str, Any]]) -> str:
    """Other rows, or another order, get another editor: an edit never lands on the wrong case."""
    key = f"grid {dataset.id} {hash(tuple(rows))} {st.session_state.get('grid resets', 0)}"
    # Other data would make it a new editor, which loses the cursor. So it keeps what it opened with.
    if key not in st.session_state or key not in st.session_state["grid opened"]:
        st.session_state["grid opened"] = {key: deepcopy(values)}
        _saved_edits(key).clear()
    known = deepcopy(st.session_state["grid opened"][key])
    for (row, column), (_, stored) in _saved_edits(key).items():
        known[row][column] = stored
    if known == values:
        return key
    # The editor's old edits would hide a change that was made elsewhere since.
    _reset_editor()
    return _editor_key(dataset, rows, values)


def _reset_editor() -> None:
    st.session_state["grid resets"] = st.session_state.get("grid resets", 0) + 1


@st.dialog("Run only the selected cases")
def _run_selected(dataset: Dataset, ids: list[str]) -> None:
    start_form(
        [benchmark for benchmark in workspace().benchmarks.all() if benchmark.dataset_id == dataset.id],
        Start(case_ids=tuple(ids)),
    )


def _actions(dataset: Dataset, selected: list[tuple[str, int]]) -> None:
    cases, ids = workspace().cases, list(dict.fromkeys(case_id for case_id, _ in selected))
    if st.button("Run only these", icon=":material/play_arrow:", type="tertiary", disabled=not ids):
        _run_selected(dataset, ids)
    if dataset.link:
        return
    if st.button("Duplicate", icon=":material/content_copy:", type="tertiary", disabled=not ids):
        with problems():
            cases.duplicate(dataset, ids)
            _reset_editor()
            done(f"Duplicated {count_of(len(ids), 'case')}.")
    if st.button("Documents", icon=":material/attach_file:", type="tertiary"):
        attach_dialog(dataset, selected, _reset_editor)
    if st.button("Delete", icon=":material/delete:", type="tertiary", disabled=not ids, key="delete cases"):
        counted = count_of(len(ids), "case")
        confirm(
            f"Delete {counted}?",
            "A conversation is deleted with all its steps; to remove one step, open the case. "
            "Past runs keep the cases they ran with.",
            partial(cases.delete, dataset, ids),
            partial(done, f"Deleted {counted}."),
        )
    st.caption(
        f"{count_of(len(selected), 'row')} ticked"
        if ids
        else "Tick rows to act on them. Edits in the grid are saved at once."
    )

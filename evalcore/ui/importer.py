"""Importing a file, pasted text or a link: choose columns, see the cases, store them."""

from collections.abc import Callable
from pathlib import PurePath
from typing import TypeVar

import streamlit as st

from evalcore.domain.cases import Case
from evalcore.domain.datasets import Dataset, ReadOptions, Role
from evalcore.domain.errors import InputError
from evalcore.domain.packed import PackedCase
from evalcore.domain.text import count_of
from evalcore.formats.mapping import Mapping, map_columns
from evalcore.formats.reader import EXTENSIONS, Source
from evalcore.formats.structured import list_paths
from evalcore.formats.table import ChoiceNeededError, Table, text_of
from evalcore.ui import text
from evalcore.ui.conversation import input_summary
from evalcore.ui.session import PAGE_SIZE, go, has_role, header, page_offset, pager, problems, workspace
from evalcore.ui.table import Cell, Column, record_table
from evalcore.workspace.bundle import TEMPLATES
from evalcore.workspace.datasets import Preview

T = TypeVar("T")

_MAIN_ROLES: dict[Role, str] = {
    "input": "Input",
    "expected": "Expected",
    "context": "Context",
    "category": "Category",
    "id": "Case id",
}
_MORE_ROLES: dict[Role, str] = {
    "accepted_answers": "More accepted answers",
    "phrases": "Required phrases",
    "tool_calls": "Expected tool calls",
    "sub_agents": "Expected sub-agents",
    "documents": "Documents",
    "conversation": "Conversation",
    "step": "Step number",
    "trial": "Trial",
    "title": "Title",
    "kind": "Kind",
    "tags": "Tags",
    "source": "Source",
    "block": "Block",
}
_TEMPLATES = {
    "Questions": "questions.csv",
    "Conversations": "conversations.csv",
    "Missions": "missions.csv",
    "Automation cases": "automation.json",
}
_SHOWN_ROWS = 5


def show_importer(into: Dataset | None) -> None:
    subtitle = (
        "Nothing changes until you confirm. Cases keep their ids, so old runs still pair."
        if into
        else "CSV, TSV, Excel, JSON, JSON Lines or YAML."
    )
    with header(f"Import into {into.name}" if into else "Import a dataset", subtitle):
        with st.popover("Templates", icon=":material/description:"):
            for label, name in _TEMPLATES.items():
                st.download_button(
                    label, (TEMPLATES / name).read_bytes(), name, on_click="ignore", type="tertiary"
                )
        if st.button("Cancel"):
            _leave(into)
    with problems():
        if picked := _pick_source():
            identity, source, url = picked
            if preview := read_cases(identity, source, url, into):
                _show_preview(preview, source)


def forget_file() -> None:
    st.session_state.pop("import", None)


def _leave(dataset: Dataset | None, message: str = "") -> None:
    forget_file()
    go("datasets", message, dataset=dataset and dataset.id)


def _remembered(slot: str, key: object, make: Callable[[], T]) -> T:
    """A large file is read once for each set of choices, not on every rerun."""
    memory = st.session_state.setdefault("import", {})
    if slot not in memory or memory[slot][0] != key:
        with st.spinner("Reading"):
            memory[slot] = (key, make())
    value: T = memory[slot][1]
    return value


def _pick_source() -> tuple[str, Source, str | None] | None:
    """What tells this source from the last one, the source, and its link."""
    with st.container(horizontal=True, vertical_alignment="top"):
        way = st.segmented_control(
            "From",
            ["File", "Pasted text", *(["Link"] if has_role("admin") else [])],
            default="File",
            required=True,
            label_visibility="collapsed",
        )
        if way == "File":
            file = st.file_uploader("File", list(EXTENSIONS), label_visibility="collapsed")
            return (file.file_id, Source(file.name, file.getvalue()), None) if file else None
        if way == "Pasted text":
            pasted = st.text_area(
                "Pasted text",
                height=130,
                placeholder="Paste cells with their header row, then click outside this box",
                label_visibility="collapsed",
            )
            return (
                (str(hash(pasted)), Source("Pasted cases", pasted.encode(errors="replace")), None)
                if pasted.strip()
                else None
            )
        url = st.text_input(
            "Link",
            placeholder="A file's address, or a Google Sheet shared by link. It is read again at each start.",
            label_visibility="collapsed",
        )
    return (
        (url, _remembered("source", url, lambda: workspace().datasets.fetch(url)), url)
        if url.strip()
        else None
    )


def read_cases(
    identity: str, source: Source, url: str | None = None, into: Dataset | None = None
) -> Preview | None:
    """Asks about the sheet and the columns. None until the answers give cases."""
    sheets, main, more = (
        st.container(),
        st.container(horizontal=True),
        st.expander("More columns and options"),
    )
    with more, st.container(horizontal=True, vertical_alignment="bottom"):
        header_row = st.number_input(
            "Header row",
            0,
            60,
            None,
            placeholder="Found automatically",
            help="0 if no row names the columns.",
            key=f"header {identity}",
        )
        encoding = st.text_input(
            "Encoding",
            placeholder="Found automatically",
            help="Such as cp1251 or shift_jis.",
            key=f"encoding {identity}",
        )
        missions_place = st.container()
    if st.session_state.get(f"headless {identity}"):
        header_row = 0
    options = ReadOptions(
        header_row=header_row,
        encoding=encoding.strip() or None,
        sheet=st.session_state.get(f"sheet {identity}"),
    )
    try:
        table = _remembered("table", (identity, options), lambda: workspace().datasets.read(source, options))
    except ChoiceNeededError as choice:
        sheets.selectbox(
            "Which sheet holds the cases?", choice.sheets, index=None, key=f"sheet {identity}", width=400
        )
        return None
    if len(table.sheets) > 1:
        sheets.selectbox(
            "Which sheet holds the cases?",
            table.sheets,
            table.sheets.index(table.sheet or ""),
            key=f"sheet {identity}",
            width=400,
        )
    guess, names = _remembered(
        "guess",
        (identity, options),
        lambda: (map_columns(table, options, source.name), table.columns + list_paths(table)),
    )
    scope = f"{identity} {table.sheet} {header_row}"
    if table.unit == "Row" and (header_row == 0 or not guess.columns):
        sheets.checkbox("The first row is a case, not column names", key=f"headless {identity}")
    with main:
        columns = _choose_columns(_MAIN_ROLES, guess, names, scope)
    with more, st.grid(5):
        columns |= _choose_columns(_MORE_ROLES, guess, names, scope)
    missions = missions_place.checkbox(
        "Each input is a mission's goal", guess.missions, key=f"missions {scope}"
    )
    options = options.but(columns=columns, missions=missions)
    try:
        key = (identity, options, into and into.revision)
        preview = _remembered(
            "preview", key, lambda: workspace().datasets.preview(table, options, source.name, into, url)
        )
    except InputError as error:
        text.notice(str(error), "warn" if guess.undecided.keys() - columns.keys() else "bad")
        _show_rows(table)
        return None
    return preview


def _choose_columns(roles: dict[Role, str], guess: Mapping, names: list[str], scope: str) -> dict[Role, str]:
    """Only what the user decided, so that the rest is still worked out from the file."""
    chosen: dict[Role, str] = {}
    for role, label in roles.items():
        choices, guessed = ["", *names], guess.columns.get(role, "")
        has_fields = any(side == role for side, _, _ in guess.fields.values())
        index = None if role in guess.undecided else choices.index(guessed)
        nothing = "(its fields)" if has_fields else "(none)"
        column = st.selectbox(
            label,
            choices,
            index,
            lambda name, nothing=nothing: name or nothing,
            key=f"{role} {scope}",
            placeholder="Choose a column",
        )
        if column is not None and (column != guessed or role in guess.undecided):
            chosen[role] = column
    return chosen


def _show_rows(table: Table) -> None:
    names = table.columns[:8]
    rows = {
        str(at): [text_of(row.cells.get(name)) for name in names]
        for at, row in enumerate(table.rows[:_SHOWN_ROWS])
    }
    st.caption(f"The start of the file, with {len(names)} of its {count_of(len(table.columns), 'column')}:")
    record_table("Rows", [Column(name) for name in names], rows, pickable=False)


def _show_preview(preview: Preview, source: Source) -> None:
    imported, changes, into = preview.imported, preview.changes, preview.into
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = (
            into.name
            if into
            else st.text_input(
                "Dataset name", workspace().datasets.unused_name(PurePath(source.name).stem), width=400
            )
        )
        is_storing = st.button(
            "Apply the changes" if into else f"Import {count_of(len(imported.cases), 'case')}", type="primary"
        )
    if is_storing:
        with problems(), st.spinner("Storing"):
            _leave(
                workspace().datasets.store(preview, name),
                f"Imported {count_of(len(imported.cases), 'case')}.",
            )
    if into:
        text.notice(f"{changes.summary.capitalize()}.", "warn" if changes.removed else "info")
    if imported.notes:
        text.notice("\n".join(imported.notes), "warn")
    if imported.layout.variables:
        text.muted(
            "Kept as further columns, for prompts and recorded answers: "
            + ", ".join(imported.layout.variables)
        )
    show_cases(preview, PAGE_SIZE)


def show_cases(preview: Preview, size: int) -> None:
    changes, into = preview.changes, preview.into
    entries: list[tuple[Cell, PackedCase, PackedCase | None]] = [
        (Cell("Removed", tone="bad"), saved.packed, None) for saved in changes.removed
    ]
    entries += [(Cell("Changed", tone="warn"), case, saved.packed) for _, case, saved in changes.changed]
    added = Cell("Added", tone="good")
    entries += [(added, case, None) for _, case in changes.added]
    listed = entries[page_offset("preview page") :][:size]
    rows = {
        case.id: [change, *_case_cells(case.case, old.case if old else None)][0 if into else 1 :]
        for change, case, old in listed
    }
    columns = [
        Column("Change", 1),
        Column("Input", 4),
        Column("Expected", 3.5),
        Column("Context and documents", 2),
        Column("Title, category, shape", 2),
    ]
    if rows:
        record_table("Preview", columns[0 if into else 1 :], rows, pickable=False)
    if size == PAGE_SIZE:
        pager("preview page", len(entries), "cases")


def _case_cells(case: Case, old: Case | None) -> list[Cell]:
    def texts(one: Case) -> list[str]:
        attached = sum(len(step.documents) for step in one.steps)
        given = [count_of(attached, "document") if attached else "", one.steps[0].context]
        return [
            one.steps[0].text,
            one.steps[-1].expected.line,
            " · ".join(filter(None, given)),
            input_summary(one)[1],
        ]

    return [
        Cell(new, f"Was: {was or '(empty)'}" if was != new else "")
        for new, was in zip(texts(case), texts(old or case), strict=True)
    ]

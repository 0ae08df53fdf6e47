"""Asking how a file is to be read: its sheet, its columns, and the documents that come with it."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from evalcore.display.table import Column
from evalcore.domain.datasets.datasets import ColumnRole, Dataset, ReadOptions
from evalcore.domain.errors import InputError
from evalcore.domain.text import count_of
from evalcore.domain.tracks.tracks import holding_passages
from evalcore.formats.datasets.choice_columns import with_choices
from evalcore.formats.datasets.mapping import ColumnMapping, map_columns
from evalcore.formats.datasets.names import is_line_item
from evalcore.formats.datasets.recalled import recalled
from evalcore.formats.tables.reader import EXTENSIONS, Source
from evalcore.formats.tables.structured import list_paths
from evalcore.formats.tables.table import ChoiceNeededError, Table, text_of
from evalcore.ui.common import text
from evalcore.ui.common.session import workspace
from evalcore.ui.common.table import record_table
from evalcore.ui.datasets.document_choice import document_choice
from evalcore.workspace.datasets.datasets import Preview

_MAIN_ROLES: dict[ColumnRole, str] = {
    "input": "Input",
    "expected": "Expected",
    "context": "Context",
    "category": "Category",
    "id": "Case id",
}
_MORE_ROLES: dict[ColumnRole, str] = {
    "choices": "Choices",
    "accepted_answers": "More accepted answers",
    "phrases": "Required phrases",
    "tool_calls": "Expected tool calls",
    "sub_agents": "Expected sub-agents",
    "expected_sources": "Expected sources",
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
_LOCALES = {
    "de": "German: 1.234,50 €",
    "en": "English: 1,234.50 €",
    "fr": "French: 1 234,50 €",
    "es": "Spanish: 1.234,50 €",
    "it": "Italian: 1.234,50 €",
    "nl": "Dutch: 1.234,50 €",
    "pt": "Portuguese: 1.234,50 €",
    "pl": "Polish: 1 234,50 €",
    "sv": "Swedish: 1 234,50 €",
}
_SHOWN_ROWS = 5
_MOST_FIELD_COLUMNS = 40
# The choices outlast a visit to another page.
KEPT: dict[str, Any] = {"persist_state": "session"}


def dropped_file(label: str, key: str, **options: Any) -> tuple[str, Source] | None:
    """What tells it from other files, and the file. It stays until it is stored or given up."""
    files: dict[str, tuple[str, Source]] = st.session_state.setdefault("dropped files", {})

    def give_up() -> None:
        files.pop(key, None)

    if file := st.file_uploader(label, list(EXTENSIONS), key=key, on_change=give_up, **options):
        files[key] = file.file_id, Source(file.name, file.getvalue())
    elif key in files:
        with st.container(horizontal=True, vertical_alignment="center"):
            text.notice(f"Going on with {files[key][1].name}, which is not imported yet.")
            st.button("Leave it", on_click=give_up)
    return files.get(key)


def hand_over_file(key: str, to_key: str) -> None:
    files = st.session_state["dropped files"]
    files[to_key] = files.pop(key)


def forget_file(key: str) -> None:
    st.session_state.pop("import", None)
    st.session_state.get("dropped files", {}).pop(key, None)


def remembered[T](slot: str, key: object, make: Callable[[], T]) -> T:
    """A large file is read once for each set of choices, not on every rerun."""
    memory = st.session_state.setdefault("import", {})
    if slot not in memory or memory[slot][0] != key:
        with st.spinner("Reading"):
            memory[slot] = (key, make())
    value: T = memory[slot][1]
    return value


def read_cases(
    identity: str, source: Source, url: str | None = None, into: Dataset | None = None, **ways: bool
) -> Preview | None:
    """Asks about the sheet and the columns. None until the answers give cases."""
    sheets, main, of_fields, more = (
        st.container(),
        st.container(horizontal=True, vertical_alignment="bottom"),
        st.container(),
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
            **KEPT,
        )
        encoding = st.text_input(
            "Encoding",
            placeholder="Found automatically",
            help="Such as cp1251 or shift_jis.",
            key=f"encoding {identity}",
            **KEPT,
        )
        missions_place = st.container()
    if st.session_state.get(f"headless {identity}"):
        header_row = 0
    if (asking := f"locale {identity}") in st.session_state:
        label = "The workbook's amounts and dates are written as in"
        sheets.selectbox(label, _LOCALES, None, _LOCALES.__getitem__, asking, width=400, **KEPT)
    options = ReadOptions(
        locale=st.session_state.get(asking),
        header_row=header_row,
        encoding=encoding.strip() or None,
        sheet=st.session_state.get(f"sheet {identity}"),
    )
    try:
        table = remembered("table", (identity, options), lambda: workspace().datasets.read(source, options))
    except ChoiceNeededError as choice:
        sheets.selectbox(
            "Which sheet holds the cases?",
            choice.sheets,
            index=None,
            key=f"sheet {identity}",
            **KEPT,
            width=400,
        )
        return None
    except InputError as error:
        if error.option != "locale":
            raise
        if asking not in st.session_state:
            st.session_state[asking] = None
            st.rerun()
        return None
    if len(table.sheets) > 1:
        sheets.selectbox(
            "Which sheet holds the cases?",
            table.sheets,
            table.sheets.index(table.sheet or ""),
            key=f"sheet {identity}",
            **KEPT,
            width=400,
        )
    guess, names, earlier = remembered(
        "guess",
        (identity, options, into and into.layout),
        lambda: _guessed(table, options, source.name, into),
    )
    scope = f"{identity} {table.sheet} {header_row}"
    if table.unit == "Row" and (header_row == 0 or not guess.columns):
        sheets.checkbox("The first row is a case, not column names", key=f"headless {identity}", **KEPT)
    with main:
        columns = earlier.columns | _choose_columns(_MAIN_ROLES, guess, names, scope)
        with (
            st.popover("Add documents", icon=":material/attach_file:", key=f"documents {identity}"),
            st.container(width=440),
        ):
            st.caption("Every case is given all of them, unless the file's rows name their own.")
            attachments, renamed = document_choice(f"with {identity}", is_kept=True)
    with more, st.grid(5):
        columns |= _choose_columns(_MORE_ROLES, guess, names, scope)
    missions = missions_place.checkbox(
        "Each input is a mission's goal", guess.missions, key=f"missions {scope}", **KEPT
    )
    used = {**guess.columns, **columns}
    with of_fields:
        cells = {name: text_of(cell) for row in table.rows[:1] for name, cell in row.cells.items()}
        taken = {*used.values(), *guess.fields, *holding_passages(cells)}
        spare = [name for name in table.columns if name not in taken]
        is_settled = used.get("expected") or any(map(is_line_item, spare))
        is_open = table.unit == "Row" and used.get("input") and not is_settled
        is_asked = earlier.fields or earlier.line_items or (is_open and 1 < len(spare) <= _MOST_FIELD_COLUMNS)
        fields = _choose_fields(spare, earlier, scope) if is_asked else {}
    # Left as it was guessed, it leaves a dataset's missions as they are.
    decided = None if into and not (missions or guess.missions) else missions
    options = options.but(
        columns=columns, missions=decided, attachments=attachments, renamed=renamed, **fields
    )
    counting = f"first choice {scope}"
    if counting in st.session_state:
        label = "The number of the first choice"
        options = options.but(first_choice=of_fields.segmented_control(label, (0, 1), key=counting, **KEPT))
    try:
        key = (identity, options, into and (into.id, into.revision), ways)
        preview = remembered(
            "preview",
            key,
            lambda: workspace().datasets.preview(table, options, source.name, into, url, **ways),
        )
    except InputError as error:
        if error.option == "first_choice" and counting not in st.session_state:
            st.session_state[counting] = None
            st.rerun()
        is_asking = guess.undecided.keys() - columns.keys() or error.option == "first_choice"
        text.notice(str(error), "warn" if is_asking else "bad")
        _show_rows(table)
        return None
    return preview


def _guessed(
    table: Table, options: ReadOptions, file_name: str, into: Dataset | None
) -> tuple[ColumnMapping, list[str], ReadOptions]:
    """With the names of the columns to choose from, and what was chosen for the dataset before."""
    earlier = recalled(table, options, into.layout) if into else options
    joined, settled = with_choices(table, earlier)
    names = dict.fromkeys([*table.columns, *joined.columns, *list_paths(table)])
    return map_columns(joined, settled, file_name), [*names], earlier


def _choose_columns(
    roles: dict[ColumnRole, str], guess: ColumnMapping, names: list[str], scope: str
) -> dict[ColumnRole, str]:
    """Only what the user decided, so that the rest is still worked out from the file."""
    chosen: dict[ColumnRole, str] = {}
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
            **KEPT,
            placeholder="Choose a column",
        )
        if column is not None and (column != guessed or role in guess.undecided):
            chosen[role] = column
    return chosen


def _choose_fields(names: list[str], earlier: ReadOptions, scope: str) -> dict[str, list[str]]:
    labels = {
        "fields": "For an extractor: the columns that hold its expected fields",
        "line_items": "With a row for each line item: the columns of the line",
    }
    chosen = {}
    for column, (part, label) in zip(st.columns(2), labels.items(), strict=True):
        picked = column.pills(
            label,
            names,
            selection_mode="multi",
            default=[name for name in getattr(earlier, part) if name in names],
            format_func=text.plain,
            key=f"{part} {scope}",
            wrap=True,
            **KEPT,
        )
        chosen[part] = [name for name in names if name in picked]
    return chosen


def _show_rows(table: Table) -> None:
    names = table.columns[:8]
    rows = {
        str(at): [text_of(row.cells.get(name)) for name in names]
        for at, row in enumerate(table.rows[:_SHOWN_ROWS])
    }
    st.caption(f"The start of the file, with {len(names)} of its {count_of(len(table.columns), 'column')}:")
    record_table("Rows", [Column(name) for name in names], rows, pickable=False)

"""Importing a file, pasted text or a link: choose columns, see the cases, store them."""

from pathlib import PurePath

import streamlit as st

from evalcore.display.cases import about, input_text
from evalcore.display.labels import Tone
from evalcore.display.table import Cell, Column
from evalcore.domain.datasets.cases import Case
from evalcore.domain.datasets.datasets import Dataset
from evalcore.domain.datasets.packed import PackedCase
from evalcore.domain.text import count_of
from evalcore.formats.tables.reader import Source
from evalcore.ui.common import text
from evalcore.ui.common.session import (
    PAGE_SIZE,
    go,
    has_role,
    header,
    page_offset,
    pager,
    problems,
    workspace,
)
from evalcore.ui.common.table import record_table
from evalcore.ui.datasets.column_choice import (
    KEPT,
    dropped_file,
    forget_file,
    hand_over_file,
    read_cases,
    remembered,
)
from evalcore.ui.runs.conversation import named
from evalcore.workspace.bundle import TEMPLATES
from evalcore.workspace.datasets.datasets import Preview

_PASTED = "Pasted cases"
_TEMPLATES = {
    "Questions": "questions.csv",
    "Conversations": "conversations.csv",
    "Missions": "missions.csv",
    "Extraction, with a row for each line item": "extraction.csv",
    "Automation cases, as JSON": "automation.json",
}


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
            _leave(into, into)
    with problems():
        if picked := _pick_source(key := _key_for(into)):
            identity, source, url = picked
            add = bool(into and into.size and not (url or into.link)) and _is_adding(key, source)
            overwrite = st.session_state.get(overwriting := f"overwrite {key} {identity}", False)
            if preview := read_cases(f"{key} {identity}", source, url, into, add=add, overwrite=overwrite):
                _show_preview(preview, source, overwriting)


def go_on_importing(key: str, into: Dataset) -> None:
    """With the file that was dropped elsewhere under `key`."""
    hand_over_file(key, _key_for(into))
    go("datasets", dataset=into.id, view="import")


def _key_for(into: Dataset | None) -> str:
    return f"import into {into and into.id}"


def _leave(into: Dataset | None, dataset: Dataset | None, message: str = "") -> None:
    forget_file(key := _key_for(into))
    st.session_state.pop(f"pasted {key}", None)
    go("datasets", message, dataset=dataset and dataset.id)


def _is_adding(key: str, source: Source) -> bool:
    ways = {False: "Replace the dataset's cases", True: "Add to them"}
    is_pasted = source.name == _PASTED
    is_adding: bool = st.segmented_control(
        "Its cases",
        ways,
        default=is_pasted,
        format_func=ways.__getitem__,
        required=True,
        key=f"adding {key} {is_pasted}",
        label_visibility="collapsed",
        **KEPT,
    )
    return is_adding


def _pick_source(key: str) -> tuple[str, Source, str | None] | None:
    """What tells this source from the last one, the source, and its link."""
    with st.container(horizontal=True, vertical_alignment="top"):
        way = st.segmented_control(
            "From",
            ["File", "Pasted text", *(["Link"] if has_role("admin") else [])],
            default="File",
            key=f"way {key}",
            **KEPT,
            required=True,
            label_visibility="collapsed",
        )
        if way == "File":
            with st.container():
                dropped = dropped_file("File", key, label_visibility="collapsed")
            return dropped and (*dropped, None)
        if way == "Pasted text":
            pasted = st.text_area(
                "Pasted text",
                height=130,
                key=f"pasted {key}",
                **KEPT,
                placeholder="Paste cells with their header row, then click outside this box",
                label_visibility="collapsed",
            )
            return (
                (str(hash(pasted)), Source(_PASTED, pasted.encode(errors="replace")), None)
                if pasted.strip()
                else None
            )
        url = st.text_input(
            "Link",
            placeholder="A file's address, or a Google Sheet shared by link. It is read again at each start.",
            label_visibility="collapsed",
        )
    return (
        (url, remembered("source", url, lambda: workspace().datasets.fetch(url)), url)
        if url.strip()
        else None
    )


def _show_preview(preview: Preview, source: Source, overwriting: str) -> None:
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
                into,
                workspace().datasets.store(preview, name),
                f"Imported {count_of(len(imported.cases), 'case')}.",
            )
    if into:
        tone: Tone = "warn" if changes.removed or changes.overwritten else "info"
        text.notice(f"{changes.summary.capitalize()}. {changes.about_edits}".strip(), tone)
    if changes.spared or st.session_state.get(overwriting):
        st.checkbox("Undo the edits made in the app, and take the file as it is", key=overwriting, **KEPT)
    if imported.notes:
        text.notice("\n".join(imported.notes))
    if imported.layout.variables:
        text.muted(
            "Kept as further columns, for prompts and recorded answers: "
            + ", ".join(imported.layout.variables)
        )
    show_preview_table(preview, PAGE_SIZE)


def show_preview_table(preview: Preview, size: int) -> None:
    changes, into = preview.changes, preview.into
    entries: list[tuple[Cell, PackedCase, PackedCase | None]] = [
        (Cell("Removed", tone="bad"), saved.packed, None) for saved in changes.removed
    ]
    changed = {case.id: (case, saved.packed) for _, case, saved in changes.changed}
    entries += [(Cell("Edit undone", tone="bad"), *changed.pop(own)) for own in sorted(changes.overwritten)]
    entries += [(Cell("Changed", tone="warn"), *both) for both in changed.values()]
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
        Column("Title and category", 2),
    ]
    if rows:
        record_table("Preview", columns[0 if into else 1 :], rows, pickable=False)
    if size == PAGE_SIZE:
        pager("preview page", len(entries), "cases")


def _case_cells(case: Case, old: Case | None) -> list[Cell]:
    def texts(version: Case) -> list[str]:
        attached = sum(len(step.documents) for step in version.steps)
        given = [count_of(attached, "document") if attached else "", version.steps[0].context]
        return [
            input_text(version.steps[0], named),
            version.steps[0].expected.line
            or (version.steps[-1].expected.line and f"At the end: {version.steps[-1].expected.line}"),
            " · ".join(filter(None, given)),
            about(version),
        ]

    return [
        Cell(new, f"Was: {was or '(empty)'}" if was != new else "")
        for new, was in zip(texts(case), texts(old or case), strict=True)
    ]

"""One dataset: its cases, its fields and its settings."""

from functools import partial

import streamlit as st

from evalcore.domain.datasets.datasets import Dataset
from evalcore.domain.text import count_of
from evalcore.ui.common import text
from evalcore.ui.common.downloads import export_menu
from evalcore.ui.common.editing import editing
from evalcore.ui.common.pickers import pick_many
from evalcore.ui.common.session import confirm, done, go, header, problems, workspace
from evalcore.ui.datasets.case_grid import show_case_grid
from evalcore.ui.datasets.document_choice import upload
from evalcore.ui.datasets.drafting import show_coverage
from evalcore.ui.datasets.field_inputs import schema_editor
from evalcore.ui.runs.run_list import run_labels


def size_text(dataset: Dataset) -> str:
    return count_of(dataset.size, "case") + (f", {dataset.blocked:,} blocked" if dataset.blocked else "")


def show_dataset(dataset: Dataset) -> None:
    with header(dataset.name, " · ".join(filter(None, [size_text(dataset), dataset.description]))):
        if not dataset.link and st.button("New case", icon=":material/add:"):
            go("datasets", dataset=dataset.id, view="new-case")
        if st.button("Import", icon=":material/upload:"):
            go("datasets", dataset=dataset.id, view="import")
        export_menu(dataset.name, partial(workspace().datasets.export, dataset))
        if st.button("Benchmark it", icon=":material/play_arrow:", type="primary", disabled=not dataset.size):
            go("benchmarks", view="new", dataset=dataset.id)
    if dataset.link:
        _show_link(dataset, dataset.link.url)
    with st.container():
        _offer_drafts(dataset)
    views = {
        "Cases": show_case_grid,
        "Fields": schema_editor,
        "Coverage": show_coverage,
        "Fill expected from a run": _show_filling,
        "Settings": _show_settings,
    }
    for tab, view in zip(
        st.tabs(list(views), on_change="rerun", key=f"tab of {dataset.id}"), views.values(), strict=True
    ):
        if tab.open:
            with tab:
                view(dataset)


def _offer_drafts(dataset: Dataset) -> None:
    drafts = workspace().drafts
    if not (dataset.example_documents or drafts.progress(dataset)):
        return
    if left := drafts.unreviewed(dataset):
        with st.container(horizontal=True, vertical_alignment="center"):
            text.notice(f"Nobody has reviewed {count_of(len(left), 'drafted case')} yet.")
            if st.button("Review them", icon=":material/rate_review:"):
                go("datasets", dataset=dataset.id, view="drafts")


def _show_link(dataset: Dataset, url: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        text.notice(f"Read from {url} each time a benchmark starts. Edit it there.")
        is_reading = st.button("Read now", icon=":material/sync:")
        if st.button("Unlink", help="Keep the cases as they are, and edit them here."):
            confirm(
                "Unlink this dataset?",
                "Its cases stay, and no longer follow the source. The link is forgotten.",
                partial(workspace().datasets.unlink, dataset),
                partial(done, "Unlinked."),
                verb="Unlink",
            )
    if is_reading:
        with problems(), st.spinner("Reading"):
            if changes := workspace().datasets.refresh(dataset):
                done(f"{changes.summary.capitalize()}.")


def _show_filling(dataset: Dataset) -> None:
    st.caption(
        "Copies a run's answers and tool calls into the cases that expect none, "
        "and marks them as generated. Check them before you rely on them."
    )
    runs = sorted(
        (run for run in workspace().runs.all() if run.summary.done),
        key=lambda run: run.dataset != dataset.name,
    )
    labels = run_labels(runs)
    if not labels:
        text.notice(
            "There is no run yet. Benchmark this dataset first; it needs no expected answers for that."
        )
        return
    run_id = st.selectbox("Run", labels, format_func=labels.__getitem__, width=640)
    if st.button("Fill the empty cells", type="primary"):
        with problems():
            filled = workspace().cases.fill_expected(dataset, run_id)
            done(
                f"Filled {count_of(filled, 'case')}."
                if filled
                else "This run has no answer for any empty cell."
            )


def _show_settings(dataset: Dataset) -> None:
    datasets = workspace().datasets
    with st.container(width=640):
        edit = editing(f"dataset {dataset.id}", dataset, _settings_of)
        name = st.text_input("Dataset name", edit.opened.name, key=edit.key("name"), persist_state="page")
        description = st.text_area(
            "Description",
            edit.opened.description,
            height=80,
            key=edit.key("description"),
            persist_state="page",
        )
        examples = pick_many(
            "Example documents",
            workspace().documents.labels(),
            edit.opened.example_documents,
            edit.key("examples"),
            help="Kept with the dataset for reference and for its coverage, and never sent to a track.",
            persist_state="page",
        )
        examples += [document.id for document in upload("Or upload examples", edit.key("files"))]
        with st.container(horizontal=True):
            is_saving = st.button("Save", type="primary")
            if st.button("Delete dataset", icon=":material/delete:"):
                consequence = (
                    f"{dataset.name} and its {count_of(dataset.size, 'case')} are deleted. "
                    "Past runs stay whole."
                )
                confirm(
                    "Delete this dataset?",
                    consequence,
                    partial(datasets.delete, dataset),
                    partial(go, "datasets", "Dataset deleted."),
                )
        if is_saving:
            with problems():
                typed = {"name": name, "description": description, "examples": list(dict.fromkeys(examples))}
                values = edit.merged(typed, dataset)
                datasets.describe(dataset, values["name"], values["description"])
                datasets.set_examples(dataset, values["examples"])
                edit.finish("Saved.")


def _settings_of(dataset: Dataset) -> dict[str, object]:
    return {
        "name": dataset.name,
        "description": dataset.description,
        "examples": list(dataset.example_documents),
    }

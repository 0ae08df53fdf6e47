import streamlit as st

from evalcore.display.table import Cell, Column
from evalcore.domain.datasets.datasets import Dataset
from evalcore.ui.common import text
from evalcore.ui.common.session import centred, go, header, linked, problems, workspace
from evalcore.ui.common.table import record_table
from evalcore.ui.datasets.case_form import show_case_form
from evalcore.ui.datasets.dataset_detail import show_dataset, size_text
from evalcore.ui.datasets.draft_review import show_drafts
from evalcore.ui.datasets.drafting import offer_drafting, show_drafting
from evalcore.ui.datasets.importer import show_importer


@st.dialog("New dataset")
def ask_for_name() -> None:
    with st.form("new dataset", border=False):
        name = st.text_input("Dataset name")
        if st.form_submit_button("Create", type="primary"):
            with problems():
                go("datasets", dataset=workspace().datasets.create(name).id)


def show_list(datasets: list[Dataset]) -> None:
    actions = header("Datasets", "The cases that tracks are tested on.")
    if not datasets:
        text.empty_state(
            "No datasets yet",
            "Import a spreadsheet or JSON file of inputs and expected answers, or type a few cases.",
        )
        actions = centred()
    if actions.button("Type cases", icon=":material/edit:"):
        ask_for_name()
    with actions:
        offer_drafting()
    if actions.button("Import", icon=":material/upload:", type="primary"):
        go("datasets", view="import")
    rows = {
        str(dataset.id): [
            Cell(dataset.name, dataset.description),
            Cell(size_text(dataset), "Linked" if dataset.link else ""),
            Cell(text.moment(dataset.updated_at)),
        ]
        for dataset in datasets
    }
    if rows and (
        picked := record_table(
            "Datasets", [Column("Dataset", 5), Column("Size", 1.5), Column("Changed", 1.3)], rows
        )
    ):
        go("datasets", dataset=picked)


every = workspace().datasets.all()
dataset, view = linked("dataset", every, "dataset"), st.query_params.get("view")
if view == "import":
    show_importer(dataset)
elif view == "draft":
    show_drafting(dataset)
elif dataset and view == "drafts":
    show_drafts(dataset)
elif dataset and (view == "new-case" or "case" in st.query_params):
    show_case_form(dataset, st.query_params.get("case"))
elif dataset:
    show_dataset(dataset)
else:
    show_list(every)

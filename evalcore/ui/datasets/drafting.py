"""Having a model draft cases, and the parts of a dataset's documents that no case covers."""

from pathlib import PurePath

import streamlit as st

from evalcore.display.answers import unformatted
from evalcore.display.parts import bar
from evalcore.display.runs import calls_text, cost_sentence
from evalcore.display.table import Cell, Column, Row
from evalcore.domain.datasets.datasets import Dataset
from evalcore.domain.datasets.drafts import Covered
from evalcore.domain.limits import DRAFTS, USUAL_DRAFTS
from evalcore.domain.text import count_of
from evalcore.ui.common import text
from evalcore.ui.common.pickers import pick_many
from evalcore.ui.common.session import PAGE_SIZE, go, header, page_offset, pager, problems, visit, workspace
from evalcore.ui.common.table import record_table
from evalcore.ui.datasets.document_choice import upload
from evalcore.ui.tracks.model_choice import helper_choice


def offer_drafting(**address: object) -> None:
    if st.button(
        "Draft cases", icon=":material/auto_fix_high:", help="A model writes questions from documents."
    ):
        go("datasets", view="draft", **address)


def show_drafting(dataset: Dataset | None) -> None:
    actions = header(
        "Draft cases", "A model writes questions from documents, each with its answer and source quote."
    )
    if actions.button("Cancel"):
        go("datasets", dataset=dataset and dataset.id)
    library = {own.id: own for own in workspace().documents.all() if own.characters}
    first = dataset.example_documents if dataset else st.query_params.get_all("document")
    sources, choices = st.columns(2, gap="large")
    with sources:
        uploaded = [own.id for own in upload("Upload documents", f"drafting files {visit()}")]
        labels = {
            key: label
            for key, label in workspace().documents.labels().items()
            if key in library and key not in uploaded
        }
        chosen = [
            *(pick_many("From the library", labels, first, f"drafted from {visit()}") if labels else []),
            *uploaded,
        ]
    with choices:
        usual = (
            workspace().datasets.unused_name(PurePath(library[chosen[0]].name).stem)
            if chosen and chosen[0] in library
            else ""
        )
        name = dataset.name if dataset else st.text_input("Dataset name", placeholder=usual).strip() or usual
        model = helper_choice(None, "writer")
        with st.container(horizontal=True):
            count = st.number_input("Cases", 1, DRAFTS, USUAL_DRAFTS, 10)
            budget = st.number_input("Budget in dollars", 0.0001, None, None, 0.5, "%g", placeholder="None")
        with problems():
            if chosen and model["model"]:
                estimate = workspace().drafts.estimate(chosen, model, count)
                text.muted(
                    f"This makes {calls_text(estimate)}, as a draft that is dropped is tried again. "
                    f"{cost_sentence(estimate)}"
                )
            if st.button(
                f"Draft {count_of(count, 'case')}", type="primary", disabled=not (chosen and model["model"])
            ):
                workspace().drafts.start(name, chosen, model, count, budget)
                go(
                    "datasets",
                    "Started. It keeps running if you close this tab.",
                    dataset=workspace().datasets.get(name).id,
                    view="drafts",
                )


def show_coverage(dataset: Dataset) -> None:
    if not (covered := _coverage(dataset.id, dataset.revision, dataset.updated_at)):
        st.caption(
            "It has no documents with text. Attach some, name them in Settings, or draft cases from them."
        )
        offer_drafting(dataset=dataset.id)
        return
    bare = [own.part for own in covered if not own.cases]
    with st.container(horizontal=True, vertical_alignment="center"):
        lead = (
            f"No case covers {len(bare):,} of {count_of(len(covered), 'part')}."
            if bare
            else "Every part has a case."
        )
        text.notice(
            "A case covers the part that holds its quote or, lacking one, its expected answer.",
            "info" if bare else "good",
            lead=lead,
        )
        if not dataset.link:
            offer_drafting(dataset=dataset.id)
    by_document: dict[str, list[Covered]] = {}
    for own in covered:
        by_document.setdefault(own.part.document_id, []).append(own)
    shares = {
        key: (own[0].part.document, sum(bool(covered.cases) for covered in own), len(own))
        for key, own in by_document.items()
    }
    totals: dict[str, Row] = {
        key: [name, Cell(f"{count:,} of {total:,}", drawing=bar(count / total))]
        for key, (name, count, total) in sorted(shares.items(), key=lambda entry: entry[1][1] / entry[1][2])[
            :PAGE_SIZE
        ]
    }
    record_table("Coverage", [Column("Document", 3), Column("Parts with a case", 2)], totals, pickable=False)
    key = f"uncovered {dataset.id}"
    rows: dict[str, Row] = {
        f"{part.document_id} {part.number}": [
            Cell(part.document, f"Part {part.number:,}"),
            unformatted(part.text),
        ]
        for part in bare[page_offset(key) :][:PAGE_SIZE]
    }
    if rows:
        record_table(
            "Parts with no case", [Column("Where", 1), Column("What no case covers", 4)], rows, pickable=False
        )
    pager(key, len(bare), "parts")


@st.cache_resource(max_entries=4, show_spinner="Reading the documents")
def _coverage(dataset_id: int, *stamp: object) -> list[Covered]:
    return workspace().drafts.coverage(dataset_id)

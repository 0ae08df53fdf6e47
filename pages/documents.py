from functools import partial
from typing import Any

import streamlit as st

from evalcore.display.table import Cell, Column
from evalcore.domain.datasets.documents import DocumentInfo
from evalcore.domain.text import count_of
from evalcore.ui.common import text
from evalcore.ui.common.address import linked_list, linked_page
from evalcore.ui.common.session import PAGE_SIZE, confirm, flash, go, header, page_offset, pager, workspace
from evalcore.ui.common.table import record_table
from evalcore.ui.datasets.document_choice import upload
from evalcore.ui.datasets.drafting import offer_drafting
from evalcore.ui.datasets.pictures import beside_pictures

PREVIEW_CHARACTERS = 200_000
NO_FOLDER = "(no folder)"

documents = workspace().documents


def folder_picker(label: str, key: str, current: str = "", **options: Any) -> str:
    folders = sorted({"", current, *(document.folder for document in documents.all())})
    chosen: str = st.selectbox(
        label,
        folders,
        folders.index(current),
        lambda name: name or NO_FOLDER,
        key,
        help="Type a name for a new one.",
        accept_new_options=True,
        width=280,
        **options,
    )
    return chosen


def show_document(info: DocumentInfo) -> None:
    with header(info.name, info.size_text):
        if info.characters:
            offer_drafting(document=info.id)
        if st.button("Delete", icon=":material/delete:"):
            confirm(
                "Delete this document?",
                "Past runs that used it keep it.",
                partial(documents.delete, info.id),
                partial(go, "documents", "Document deleted."),
            )
    key = f"folder of {info.id} {info.folder}"

    def move() -> None:
        documents.move(info.id, st.session_state[key])
        flash("Moved.")

    folder_picker("Folder", key, info.folder, on_change=move)
    if info.note:
        text.notice(info.note, "warn")
    document = documents.get(info.id)
    with beside_pictures([info.id], "library", 0.45):
        if info.scans:
            st.caption(f"{scans_text(info)}. A model is given that as you see it here.")
        if document.text:
            text.block("The text that a model is given", document.text[:PREVIEW_CHARACTERS])
        if len(document.text) > PREVIEW_CHARACTERS:
            st.caption(
                f"The first {PREVIEW_CHARACTERS:,} of {len(document.text):,} characters. "
                "A model is given all of them."
            )


def scans_text(document: DocumentInfo) -> str:
    return (
        "1 image"
        if document.is_image and document.pages == 1
        else count_of(len(document.scans), "scanned page")
    )


def contents(document: DocumentInfo) -> Cell:
    if document.is_blank:
        return Cell("No text", document.note, "warn")
    held = [
        document.characters and count_of(document.characters, "character"),
        document.scans and scans_text(document),
    ]
    return Cell(" and ".join(part for part in held if isinstance(part, str)))


def show_library() -> None:
    actions = header(
        "Documents", "Files that cases are given as context. Attach them as you import, or in a dataset."
    )
    with st.container(horizontal=True):
        target = folder_picker("Upload to folder", "upload folder")
        with st.container():
            upload("Text, Markdown, CSV, PDF, DOCX or images", "library files", target)
    every = documents.all()
    if not every:
        with actions:
            offer_drafting()
        text.empty_state(
            "No documents yet",
            "Drop a policy, a manual or an invoice above, and see the text that a model would get.",
        )
        return
    folders = {name: name or NO_FOLDER for name in sorted({document.folder for document in every})}
    with actions:
        folder = linked_list("folder", "Show folder", folders, placeholder="All folders", width=180)
        offer_drafting()
    actions.download_button(
        "Download file list",
        partial(documents.file_list, folder),
        "documents.csv",
        icon=":material/download:",
        on_click="ignore",
        help="Ids and names, for the documents column of an import file.",
    )
    matching = [document for document in every if folder in (None, document.folder)]
    key, labels = linked_page(), documents.labels()
    rows = {
        document.id: [
            Cell(labels[document.id].removeprefix(f"{document.folder} / ")),
            Cell(document.folder),
            contents(document),
        ]
        for document in matching[page_offset(key) :][:PAGE_SIZE]
    }
    if picked := record_table(
        "Documents",
        [Column("Document", 3), Column("Folder", 1.5), Column("Contents", 3)],
        rows,
    ):
        go("documents", document=picked)
    pager(key, len(matching), "documents")


if chosen := next(
    (document for document in documents.all() if document.id == st.query_params.get("document")), None
):
    show_document(chosen)
else:
    show_library()

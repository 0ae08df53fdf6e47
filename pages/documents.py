import math
from functools import partial

import streamlit as st

from evalcore.domain.documents import DocumentInfo
from evalcore.domain.text import count_of
from evalcore.ui import text
from evalcore.ui.document_choice import upload
from evalcore.ui.session import PAGE_SIZE, confirm, done, go, header, page_offset, pager, workspace
from evalcore.ui.table import Cell, Column, record_table

PREVIEW_CHARACTERS = 200_000

documents = workspace().documents


def folder_picker(label: str, current: str = "") -> str:
    folders = sorted({one.folder for one in documents.all()} - {""})
    index = folders.index(current) if current else None
    return (
        st.selectbox(
            label,
            folders,
            index,
            accept_new_options=True,
            placeholder="None; type a name for a new one",
            width=280,
            key=label,
        )
        or ""
    )


def show_document(info: DocumentInfo) -> None:
    with header(info.name, f"{math.ceil(info.size / 1024):,} KB"):
        if st.button("Delete", icon=":material/delete:"):
            confirm(
                "Delete this document?",
                "Past runs that used it keep it.",
                partial(documents.delete, info.id),
                partial(go, "documents", "Document deleted."),
            )
    if (folder := folder_picker("Folder", info.folder)).strip() != info.folder:
        documents.move(info.id, folder)
        done("Moved.")
    if info.note:
        text.notice(info.note, "warn")
    document = documents.get(info.id)
    if document.image:
        st.image(document.image, "Sent as an image, to models that take images.")
    elif document.text:
        text.block("The text that a model is given", document.text[:PREVIEW_CHARACTERS])
        if len(document.text) > PREVIEW_CHARACTERS:
            st.caption(
                f"The first {PREVIEW_CHARACTERS:,} of {len(document.text):,} characters. "
                "A model is given all of them."
            )


def contents(one: DocumentInfo) -> Cell:
    if one.is_blank:
        return Cell("No text", one.note, "warn")
    return Cell("Image" if one.is_image else count_of(one.characters, "character"), one.note)


def show_library() -> None:
    actions = header(
        "Documents", "Files that cases are given as context. Attach them as you import, or in a dataset."
    )
    with st.container(horizontal=True):
        target = folder_picker("Upload to folder")
        with st.container():
            upload("Text, Markdown, CSV, PDF, DOCX or images", "library files", target)
    every = documents.all()
    if not every:
        text.empty_state(
            "No documents yet",
            "Drop a policy, a manual or an invoice above, and see the text that a model would get.",
        )
        return
    folders = sorted({one.folder for one in every})
    folder = actions.selectbox(
        "Show folder",
        folders,
        None,
        lambda name: name or "(no folder)",
        placeholder="All folders",
        label_visibility="collapsed",
        width=180,
    )
    actions.download_button(
        "Download file list",
        partial(documents.file_list, folder),
        "documents.csv",
        icon=":material/download:",
        on_click="ignore",
        help="Ids and names, for the documents column of an import file.",
    )
    matching = [one for one in every if folder in (None, one.folder)]
    key = f"documents {folder}"
    rows = {
        one.id: [Cell(one.name), Cell(one.folder), contents(one)]
        for one in matching[page_offset(key) :][:PAGE_SIZE]
    }
    if picked := record_table(
        "Documents",
        [Column("Document", 3), Column("Folder", 1.5), Column("Contents", 3)],
        rows,
    ):
        go("documents", document=picked)
    pager(key, len(matching), "documents")


if chosen := next((one for one in documents.all() if one.id == st.query_params.get("document")), None):
    show_document(chosen)
else:
    show_library()

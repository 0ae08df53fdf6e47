"""Choosing documents from the library, or uploading them on the spot."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import streamlit as st

from evalcore.domain import limits
from evalcore.domain.datasets.datasets import CaseFilter, Dataset
from evalcore.domain.datasets.documents import DocumentInfo
from evalcore.domain.text import count_of
from evalcore.formats.documents.reading import EXTENSIONS
from evalcore.formats.tables.reader import Source
from evalcore.ui.common import text
from evalcore.ui.common.pickers import pick_many
from evalcore.ui.common.session import done, problems, workspace


class Choice(NamedTuple):
    ids: list[str]
    # As `ReadOptions` has them.
    renamed: dict[str, str]


def upload(label: str, key: str, folder: str = "") -> list[DocumentInfo]:
    return [document for _, document in _uploaded(label, key, folder)]


def _uploaded(label: str, key: str, folder: str = "") -> list[tuple[str, DocumentInfo]]:
    """Adds each dropped file to the library once, and returns those in the box with the files' names."""
    files = st.file_uploader(
        label,
        list(EXTENSIONS),
        accept_multiple_files=True,
        key=key,
        max_upload_size=limits.DOCUMENT_BYTES // limits.MEGABYTE,
    )
    added: dict[str, DocumentInfo] = st.session_state.setdefault("uploaded documents", {})
    for file in files:
        with problems():
            if file.file_id not in added:
                added[file.file_id] = workspace().documents.add(Source(file.name, file.getvalue()), folder)
            document = added[file.file_id]
            if document.name != file.name:
                text.muted(f"{file.name} is already in the library as {document.name}.")
            if document.note:
                text.notice(f"{document.name}: {document.note}", "warn")
            elif document.scans and document.characters:
                scanned = count_of(len(document.scans), "scanned page")
                text.notice(
                    f"{document.name} has {scanned}, which only a track that takes images or files gets."
                )
    return [(file.name, added[file.file_id]) for file in files if file.file_id in added]


def document_choice(key: str, *, is_kept: bool = False) -> Choice:
    """What `is_kept` is still chosen after a visit to another page."""
    memory = st.session_state.setdefault(f"choice {key}", {"last": Choice([], {})})
    if f"files {key}" not in st.session_state:
        memory["first"] = memory["last"] if is_kept else Choice([], {})
    files = _uploaded("Upload", f"files {key}")
    uploaded = [document.id for _, document in files]
    labels = {
        document_id: label
        for document_id, label in workspace().documents.labels().items()
        if document_id not in uploaded
    }
    chosen = pick_many("From the library", labels, memory["first"].ids, key) if labels else []
    renamed = {name: kept for name, kept in memory["first"].renamed.items() if kept in chosen}
    renamed |= {name: document.id for name, document in files if name != document.name}
    memory["last"] = choice = Choice([*chosen, *uploaded], renamed)
    return choice


@st.dialog("Documents", width="medium")
def attach_dialog(dataset: Dataset, rows: Sequence[tuple[str, int]], then: Callable[[], None]) -> None:
    """With no rows, it is for every case."""
    st.text(
        f"For the {count_of(len(rows), 'ticked row')}."
        if rows
        else f"For all {count_of(dataset.size, 'case')}."
    )
    chosen = document_choice("attached").ids
    following = not rows or st.checkbox("Also every case that follows, in dataset order")
    rows = rows or [(workspace().cases.page(dataset, CaseFilter(), 0, 1).items[0].case.id, 0)]
    st.caption(
        "In a conversation, a document carries down to the later steps. "
        f"A row takes up to {limits.DOCUMENTS_PER_STEP}."
    )
    with st.container(horizontal=True):
        is_attaching = st.button("Attach", type="primary", disabled=not chosen)
        is_removing = st.button("Remove", disabled=not chosen)
    if is_attaching or is_removing:
        change = workspace().cases.attach if is_attaching else workspace().cases.detach
        with problems():
            changed = sum(
                change(dataset, case_id, chosen, step=step, following=following) for case_id, step in rows
            )
            then()
            done(f"Changed {count_of(changed, 'case')}.")

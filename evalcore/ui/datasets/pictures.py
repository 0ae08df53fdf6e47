"""A scan or a photo, beside what is said of it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import streamlit as st

from evalcore.domain.datasets.documents import DocumentInfo
from evalcore.ui.common import text
from evalcore.ui.common.pickers import pick_one
from evalcore.ui.common.session import problems, workspace


def show_pages(document: DocumentInfo, key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        text.muted(document.name)
        page = st.pagination(document.pages, key=f"page {key} {document.id}") if document.pages > 1 else 1
    with problems():
        for strip in _drawn(document.id, page):
            st.image(strip, width="stretch")


@st.cache_data(max_entries=32, show_spinner=False)
def _drawn(document_id: str, page: int) -> list[bytes]:
    return [picture.content for picture in workspace().documents.pictures(document_id, page)]


@contextmanager
def beside_pictures(document_ids: Sequence[str], key: str, share: float = 0.36) -> Iterator[None]:
    """What is drawn inside has the whole width, unless one of these documents has pages."""
    pictured = (
        {own.id: own for own in workspace().documents.about(document_ids) if own.pages}
        if document_ids
        else {}
    )
    if not pictured:
        yield
        return
    left, right = st.columns([share, 1 - share], gap="medium")
    with left:
        names, first = {own.id: own.name for own in pictured.values()}, next(iter(pictured))
        chosen = pick_one("Document", names, first, f"shown {key}") if len(names) > 1 else first
        show_pages(pictured[chosen or first], key)
    with right:
        yield

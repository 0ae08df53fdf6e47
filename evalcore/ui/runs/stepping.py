"""Previous and Next in a case's drawer, through the list behind it."""

from collections.abc import Callable
from typing import NamedTuple

import streamlit as st

from evalcore.ui.common import text
from evalcore.ui.common.address import PAGE, linked_page
from evalcore.ui.common.session import visit

_LISTING, _LAST_PLACE, _PAGES = "listed cases", "place of the open case", "pages of opened cases"


class Listing(NamedTuple):
    # Of the page that is shown.
    ids: list[str]
    offset: int
    size: int
    total: int
    # The id at a place in the whole list, if there still is one.
    ids_at: Callable[[int], list[str]]


class _Place(NamedTuple):
    case_id: str
    place: int


def step_through(listing: Listing | None) -> None:
    st.session_state[_LISTING] = listing
    # The open case's page is gone when a verdict took the last case on it out of the list.
    if listing and not listing.ids:
        st.session_state.pop(_PAGES, None)


def listed_ids() -> list[str]:
    listing: Listing | None = st.session_state.get(_LISTING)
    return listing.ids if listing else []


def forget_place() -> None:
    st.session_state.pop(_LAST_PLACE, None)
    st.session_state.pop(_PAGES, None)


def _note_place(listing: Listing, case_id: str, place: int) -> int:
    """Returns its page."""
    st.session_state[_LAST_PLACE] = _Place(case_id, place)
    page = st.session_state.setdefault(_PAGES, {})[visit(), case_id] = place // listing.size + 1
    return page


def page_of_cases() -> str:
    """As `linked_page`, but on the open case's page: a quick key press sends an outdated pager."""
    return linked_page(st.session_state.get(_PAGES, {}).get((visit(), st.query_params.get("case"))))


def show_steps(case_id: str) -> None:
    listing: Listing | None = st.session_state.get(_LISTING)
    last: _Place | None = st.session_state.get(_LAST_PLACE)
    if listing and case_id in listing.ids:
        place = listing.offset + listing.ids.index(case_id)
        _note_place(listing, case_id, place)
        following, where = place + 1, f"{place + 1:,} of {listing.total:,}"
    elif listing and last and case_id == last.case_id:
        # A verdict took it out of the list, and the next one has moved into its place.
        place, following, where = last.place, last.place, "No longer in the list"
    else:
        return
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        text.muted(where)
        for label, key, target in (("Previous", "Left", place - 1), ("Next", "Right", following)):
            if st.button(label, f"{label} case", shortcut=key, disabled=not 0 <= target < listing.total):
                _open(listing, target)


def _open(listing: Listing, place: int) -> None:
    on_page = dict(enumerate(listing.ids, listing.offset))
    for case_id in [on_page[place]] if place in on_page else listing.ids_at(place):
        page = _note_place(listing, case_id, place)
        # In one step, so that the browser never holds a case with another's page.
        others = {name: value for name, value in st.query_params.items() if name != PAGE}
        st.query_params.from_dict(others | {"case": case_id} | ({PAGE: str(page)} if page > 1 else {}))
    st.rerun()

"""Previous and Next in a case's drawer, through the list behind it."""

from collections.abc import Callable
from typing import NamedTuple

import streamlit as st

from evalcore.ui.common import text
from evalcore.ui.common.address import linked_page
from evalcore.ui.common.session import visit

_LISTING, _LAST_PLACE = "listed cases", "place of the open case"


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
    page: int
    visit: int


def step_through(listing: Listing | None) -> None:
    st.session_state[_LISTING] = listing


def listed_ids() -> list[str]:
    listing: Listing | None = st.session_state.get(_LISTING)
    return listing.ids if listing else []


def forget_place() -> None:
    st.session_state.pop(_LAST_PLACE, None)


def page_of_cases() -> str:
    """As `linked_page`, but on the page that was stepped to: a quick key press sends an outdated address."""
    last: _Place | None = st.session_state.get(_LAST_PLACE)
    is_open = last and (last.case_id, last.visit) == (st.query_params.get("case"), visit())
    return linked_page(last.page if last and is_open else None)


def show_steps(case_id: str) -> None:
    listing: Listing | None = st.session_state.get(_LISTING)
    last: _Place | None = st.session_state.get(_LAST_PLACE)
    if listing and case_id in listing.ids:
        place = listing.offset + listing.ids.index(case_id)
        st.session_state[_LAST_PLACE] = _Place(case_id, place, place // listing.size + 1, visit())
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
        st.session_state[_LAST_PLACE] = _Place(case_id, place, place // listing.size + 1, visit())
        st.query_params["case"] = case_id
    st.rerun()

"""Previous and Next in a case's drawer, through the list behind it."""

from collections.abc import Callable
from typing import NamedTuple

import streamlit as st

from evalcore.ui import text
from evalcore.ui.address import PAGE

_LISTING, _LAST_PLACE = "listed cases", "place of the open case"


class Listing(NamedTuple):
    # Of the page that is shown.
    ids: list[str]
    offset: int
    size: int
    total: int
    # The id at a place in the whole list, if there still is one.
    ids_at: Callable[[int], list[str]]


def step_through(listing: Listing | None) -> None:
    st.session_state[_LISTING] = listing


def show_steps(case_id: str) -> None:
    listing: Listing | None = st.session_state.get(_LISTING)
    last_id, last_place = st.session_state.get(_LAST_PLACE, (None, 0))
    if listing and case_id in listing.ids:
        place = listing.offset + listing.ids.index(case_id)
        st.session_state[_LAST_PLACE] = case_id, place
        following, where = place + 1, f"{place + 1:,} of {listing.total:,}"
    elif listing and case_id == last_id:
        # A verdict took it out of the list, and the next one has moved into its place.
        place, following, where = last_place, last_place, "No longer in the list"
    else:
        return
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        text.muted(where)
        for label, key, target in (("Previous", "Left", place - 1), ("Next", "Right", following)):
            is_there = 0 <= target < listing.total
            if st.button(label, f"{label} case", shortcut=key, disabled=not is_there):
                _open(listing, target)


def _open(listing: Listing, place: int) -> None:
    on_page = dict(enumerate(listing.ids, listing.offset))
    for case_id in [on_page[place]] if place in on_page else listing.ids_at(place):
        st.query_params.update({"case": case_id, PAGE: str(place // listing.size + 1)})
    st.rerun()

"""Filters that live in the page's address, so that a link opens with them and Back undoes them."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import streamlit as st

from evalcore.domain.text import distinct
from evalcore.ui.common.session import FILTER_NAMES, visit

PAGE = "page"


class Linked[T](NamedTuple):
    # For the widget, which takes its value from there.
    key: str
    value: T


def linked_search(placeholder: str) -> str:
    key, search = _linked("search", "", str)
    st.text_input(
        "Search", key=key, placeholder=placeholder, icon=":material/search:", label_visibility="collapsed"
    )
    return search


def linked_choice[K: str, T](name: str, choices: Collection[K], usual: T) -> Linked[K | T]:
    return _linked(
        name, usual, lambda given: next((choice for choice in choices if choice == given), usual), choices
    )


def linked_buttons[K: str](name: str, labels: Mapping[K, str], usual: K, label: str = "Show") -> K:
    """One of a few, side by side. `labels` go by what the address says."""
    key, chosen = linked_choice(name, labels, usual)
    st.segmented_control(
        label,
        labels,
        format_func=labels.__getitem__,
        required=True,
        key=key,
        label_visibility="collapsed",
        wrap=True,
    )
    return chosen


def linked_list(name: str, label: str, labels: Mapping[str, str], **options: Any) -> str | None:
    """One of many, or none."""
    shown = distinct(labels)
    linked = linked_choice(name, shown, None)
    options.setdefault("placeholder", label)
    st.selectbox(label, shown, None, shown.__getitem__, linked.key, label_visibility="collapsed", **options)
    return linked.value


def linked_page(forced: int | None = None) -> str:
    """The key for `page_offset` and `pager`. Another filter goes back to the first page."""
    linked = _linked(PAGE, 1, lambda given: int(given) if re.fullmatch("[1-9][0-9]{0,8}", given) else 1)
    if forced in (None, linked.value):
        return linked.key
    st.session_state[linked.key] = forced
    return linked_page()


def _linked[T](name: str, usual: T, read: Callable[[str], T], choices: object = None) -> Linked[T]:
    """Other `choices` get another widget, as Streamlit would look the old value up by its label."""
    key, given = f"{name} {visit()} {hash(repr(choices))}", st.query_params.get(name)
    written: dict[str, str | None] = st.session_state.setdefault(FILTER_NAMES, {})
    # A page that is drawn again before its widget was filled in sends None for it.
    is_unset = key not in st.session_state or (st.session_state[key] is None and usual is not None)
    is_from_address = is_unset or written.get(name) != given
    if is_from_address:
        st.session_state[key] = usual if given is None else read(given)
    value: T = st.session_state[key]
    written[name] = wanted = None if value == usual else str(value)
    if wanted != given:
        if wanted is None:
            del st.query_params[name]
        else:
            st.query_params[name] = wanted
        if name != PAGE and not is_from_address:
            st.query_params.pop(PAGE, None)
    return Linked(key, value)

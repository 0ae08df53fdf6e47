"""Picking records by id, and a number or none.

Streamlit's own lists go by label, so equal or changing labels would swap them.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

from evalcore.domain.text import distinct


def pick_one[K](
    label: str,
    labels: Mapping[K, str],
    chosen: K | None,
    key: str,
    *,
    is_optional: bool = False,
    **options: Any,
) -> K | None:
    """`chosen` holds until the user picks another."""
    shown, widget, picked = _state(labels, key)
    start = next((option for option in (picked, chosen) if option in shown), None)
    # Only a list that starts empty can be emptied, so its value goes in through its state.
    if is_optional:
        st.session_state.setdefault(widget, start)
    index = None if is_optional or start is None else list(shown).index(start)
    found: K | None = st.selectbox(label, shown, index, shown.__getitem__, widget, **options)
    return found


def pick_many[K](
    label: str,
    labels: Mapping[K, str],
    chosen: Sequence[K],
    key: str,
    on_pick: Callable[[list[K]], None] | None = None,
    **options: Any,
) -> list[K]:
    shown, widget, picked = _state(labels, key)
    start = [option for option in (chosen if picked is None else picked) if option in shown]
    if on_pick:
        options["on_change"] = lambda: on_pick(st.session_state[widget])
    return st.multiselect(label, shown, start, shown.__getitem__, widget, **options)


def optional_number(label: str, start: float | None, key: str, **options: Any) -> Any:
    """Only a box that starts empty can be emptied, so its value goes in through its state."""
    st.session_state.setdefault(key, start)
    return st.number_input(label, value=None, key=key, **options)


def _state[K](labels: Mapping[K, str], key: str) -> tuple[dict[K, str], str, Any]:
    """Other labels get another widget, which starts from what was picked in the last."""
    shown = distinct(labels)
    widget = f"{key} {hash(frozenset(shown.items()))}"
    picked = st.session_state.get(st.session_state.get(f"picker {key}", widget))
    st.session_state[f"picker {key}"] = widget
    return shown, widget, picked

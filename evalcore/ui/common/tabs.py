"""Tabs of which only the open one is drawn, and which the address names."""

from collections.abc import Callable, Mapping

import streamlit as st

from evalcore.ui.common.address import PAGE
from evalcore.ui.common.session import stay_in_visit, visit


def linked_tabs(views: Mapping[str, Callable[[], None]], usual: str | None = None) -> None:
    wanted = st.query_params.get("view")
    key = f"view {visit()} {len(views)}"
    start = st.session_state.setdefault(f"first {key} {usual}", wanted if wanted in views else usual)
    tabs = st.tabs([*views], default=start, key=key, on_change="rerun")
    for (name, show), tab in zip(views.items(), tabs, strict=True):
        if tab.open:
            if name != (wanted or next(iter(views))):
                st.query_params["view"] = name
                st.query_params.pop(PAGE, None)
                stay_in_visit()
            with tab:
                show()

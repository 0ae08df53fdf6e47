"""Drawing a fragment again every second."""

import streamlit as st

from evalcore.ui.common.text import ASSETS

_component = st.components.v2.component("ticker", js=(ASSETS / "ticker.js").read_text(encoding="utf-8"))


def keep_ticking(key: str) -> None:
    _component(key=f"ticker {key}", on_tick_change=lambda: None)

"""Export buttons. A file is only made when its button is clicked."""

import re
from collections.abc import Callable
from functools import partial

import streamlit as st

_FORMATS = {"xlsx": "Excel workbook", "csv": "CSV", "json": "JSON"}


def file_stem(name: str) -> str:
    return re.sub(r"[^\w.]+", "-", name).strip("-.") or "export"


def export_menu(name: str, export: Callable[[str], bytes]) -> None:
    stem = file_stem(name)
    with st.popover("Export", icon=":material/download:"):
        for extension, label in _FORMATS.items():
            st.download_button(
                label, partial(export, extension), f"{stem}.{extension}", on_click="ignore", type="tertiary"
            )

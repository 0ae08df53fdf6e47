"""A comparison's reports, to download."""

from functools import partial

import streamlit as st

from evalcore.domain.runs.runs import Run
from evalcore.ui.common.downloads import file_stem
from evalcore.ui.common.session import workspace

_REPORTS = {
    "html": "Report (HTML)",
    "xlsx": "Excel workbook",
    "csv": "CSV",
    "md": "Markdown, for a pull request",
}


def show_sharing(runs: list[Run]) -> None:
    # Two sets of buttons, as a click just after a tick would get the file of before it.
    with st.popover("Export", icon=":material/download:"):
        for with_text, title in (
            (True, "With case text and prompts"),
            (False, "Without case text and prompts"),
        ):
            with st.container(gap="xxsmall"):
                st.caption(title)
                _offer_reports(runs, with_text)


def _offer_reports(runs: list[Run], with_text: bool) -> None:
    stem = f"{file_stem(runs[0].benchmark)}-{'with' if with_text else 'without'}-text"
    for extension, label in _REPORTS.items():
        if runs[1:] or extension != "csv":
            report = partial(workspace().comparing.report, *runs, file_format=extension, with_text=with_text)
            name = f"{stem}.{extension}"
            st.download_button(
                label + ", no text" * (not with_text),
                report,
                name,
                key=name,
                on_click="ignore",
                type="tertiary",
            )

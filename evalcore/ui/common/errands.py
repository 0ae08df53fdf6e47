"""How a long task that is no run stands."""

from collections.abc import Callable

import streamlit as st

from evalcore.domain.runs.tasks import Task
from evalcore.ui.common import text
from evalcore.ui.common.session import has_role
from evalcore.ui.common.ticker import keep_ticking

_UNDER_WAY = ("queued", "running", "stopping")


def show_errand(latest: Callable[[], Task | None], stop: Callable[[], None]) -> bool:
    """Returns whether it is under way."""

    @st.fragment
    def show_progress() -> None:
        if not (task := latest()) or task.status not in _UNDER_WAY:
            st.rerun()
        with st.container(horizontal=True, vertical_alignment="center"):
            text.notice(task.message or "Waiting for the model.")
            if has_role("editor") and st.button("Stop", icon=":material/stop:"):
                stop()
        keep_ticking(f"task {task.id}")

    with st.container():
        if not (task := latest()):
            return False
        if task.status in _UNDER_WAY:
            show_progress()
        elif task.status == "finished":
            text.muted(task.message)
        else:
            text.notice(f"The model did not finish. What it did is kept. {task.message}", "warn")
    return task.status in _UNDER_WAY

"""What every page needs: the workspace, links, errors, confirmation and paging."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn
from urllib.parse import urlsplit
from zoneinfo import available_timezones

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from evalcore.display.labels import Tone
from evalcore.domain.errors import EvalcoreError
from evalcore.domain.runs.runs import Run
from evalcore.domain.team.members import Role
from evalcore.domain.value import HasId
from evalcore.ui.common import text
from evalcore.workspace import Workspace
from evalcore.workspace.served import workspace_for

LAST_OPENED_RUN = "last opened run"
FILTER_NAMES = "filters in the address"
PAGE_SIZE = 25


def workspace() -> Workspace:
    """With the rights of the person at this page."""
    # A tab that has just been closed has no request any more, while its script still runs.
    if not (headers := st.context.headers):
        st.stop()
    return workspace_for(headers)


def has_role(role: Role) -> bool:
    """For leaving out controls. The workspace does the refusing."""
    return workspace().access.has(role)


@st.cache_resource(show_spinner=False)
def time_zones() -> list[str]:
    return sorted(available_timezones())


def time_zone(wanted: str | None = None) -> str:
    return str(next(zone for zone in (wanted, st.context.timezone, "UTC") if zone in time_zones()))


def app_address() -> str:
    """As the browser has it."""
    return urlsplit(st.context.url or "")._replace(path="", query="").geturl()


def go(page: str, message: str = "", /, **parameters: object) -> NoReturn:
    if message:
        flash(message)
    # A form that is opened again must start from what is stored now.
    st.session_state["visit"] = visit() + 1
    st.switch_page(
        f"{page}.py",
        query_params={name: str(value) for name, value in parameters.items() if value is not None},
    )


def go_to_comparison(runs: Sequence[Run], /, **parameters: Any) -> NoReturn:
    """The first is the baseline."""
    go("compare", baseline=runs[0].id, candidate=",".join(str(run.id) for run in runs[1:]), **parameters)


def visit() -> int:
    """Goes up with each `go`, link and Back. In a widget's key, it makes the widget start afresh then."""
    return int(st.session_state.get("visit", 0))


@contextmanager
def visiting(page: str) -> Iterator[None]:
    """An address other than the page last left it is a new visit. Opening a case or filtering is none."""
    last = st.session_state.setdefault("last address", [None])
    if last[0] != (opened := _address(page)):
        last[0], st.session_state["visit"] = opened, visit() + 1
    yield
    stay_in_visit()


def stay_in_visit() -> None:
    """For a change of the address in a fragment, which `visiting` would take for a new visit."""
    if (last := st.session_state.get("last address")) and last[0]:
        last[0] = _address(last[0][0])


def _address(page: str) -> tuple[str, dict[str, str]]:
    within = {"case", *st.session_state.get(FILTER_NAMES, ())}
    return page, {name: value for name, value in st.query_params.items() if name not in within}


def done(message: str) -> NoReturn:
    flash(message)
    st.rerun()


def flash(message: str) -> None:
    st.session_state["flash"] = message


def show_flash() -> None:
    if message := st.session_state.pop("flash", None):
        st.toast(text.plain(message), icon=":material/check_circle:")


def linked[T: HasId](parameter: str, records: Iterable[T], noun: str) -> T | None:
    """The record that the address names. A link to one that is gone says so."""
    wanted = st.query_params.get(parameter)
    found = next((record for record in records if str(record.id) == wanted), None)
    if wanted is not None and found is None:
        text.notice(f"The {noun} in this link is not in the workspace. It may have been deleted.", "warn")
    return found


@contextmanager
def problems() -> Iterator[None]:
    """Show what the workspace refuses, and carry on with the page."""
    try:
        yield
    except EvalcoreError as error:
        text.notice(str(error), "bad")


def show_unexpected(error: Exception) -> bool:
    if isinstance(error, EvalcoreError):
        text.notice(str(error), "bad")
    else:
        text.notice(
            "Something went wrong on this page. Reload it; the terminal that runs Evalcore has the details.",
            "bad",
        )
    return True


def header(title: str, subtitle: str = "", badge: tuple[str, Tone] | None = None) -> DeltaGenerator:
    """Returns the row, for the page's actions to go at its right."""
    row = st.container(horizontal=True, vertical_alignment="center")
    with row:
        text.heading(title, subtitle, badge)
    return row


def centred() -> DeltaGenerator:
    return st.container(horizontal=True, horizontal_alignment="center")


def confirm(
    title: str,
    consequence: str,
    action: Callable[[], object],
    then: Callable[[], object],
    verb: str = "Delete",
) -> None:
    @st.dialog(title)
    def ask() -> None:
        st.text(consequence)
        with st.container(horizontal=True, horizontal_alignment="right"):
            is_cancelled, is_confirmed = (
                st.button("Cancel"),
                st.button(verb, type="primary", key="confirm"),
            )
        if is_cancelled:
            st.rerun()
        if is_confirmed:
            with problems():
                action()
                then()

    ask()


def confirmed(label: str, consequence: str, verb: str, key: str) -> bool:
    """A button that asks first, where a dialog cannot open."""
    with st.popover(label, key=f"asking {key}"), st.container(width=320):
        st.text(consequence)
        return st.button(verb, key, type="primary")


def page_offset(key: str, size: int = PAGE_SIZE) -> int:
    """Put the filters into `key`, so that changing one goes back to the first page."""
    return (int(st.session_state.get(key, 1)) - 1) * size


def pager(key: str, total: int, noun: str, size: int = PAGE_SIZE) -> None:
    pages, offset = math.ceil(total / size), page_offset(key, size)
    if offset >= max(total, 1):
        st.session_state[key] = 1
        st.rerun()
    if pages > 1:
        extent, control = st.columns(2, vertical_alignment="center")
        extent.caption(f"{offset + 1:,} to {min(total, offset + size):,} of {total:,} {noun}")
        control.container(horizontal_alignment="right").pagination(pages, key=key)

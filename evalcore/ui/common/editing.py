"""A form over a stored record. It keeps what is typed, and saves only that."""

import uuid
from collections.abc import Callable
from typing import Any, NoReturn

import streamlit as st

from evalcore.domain.errors import ConflictError
from evalcore.domain.text import excerpt
from evalcore.domain.tracks.requests import as_text
from evalcore.ui.common.merging import Clash, Values, clashes, merged
from evalcore.ui.common.session import done, visit


class Edit[T]:
    def __init__(self, opened: T, values_of: Callable[[T], Values]) -> None:
        # The widgets start from this, as a change in their defaults would empty them.
        self.opened = opened
        self.visit = visit()
        self._values_of = values_of
        self._seen = values_of(opened)
        self._overruled: list[Clash] = []
        self._id, self._first_key = uuid.uuid4().hex, ""

    def key(self, name: str) -> str:
        """The first that is asked for must be a widget's that the form always has."""
        self._first_key = self._first_key or f"{name} {self._id}"
        return f"{name} {self._id}"

    @property
    def is_on_screen(self) -> bool:
        return self.visit == visit() and bool(self._first_key) and self._first_key in st.session_state

    def merged(self, typed: Values, stored: T) -> dict[str, Any]:
        """The values to save. What was changed both here and elsewhere is refused once."""
        theirs = self._values_of(stored)
        found = list(clashes(self._seen, typed, theirs))
        if new := [clash for clash in found if clash not in self._overruled]:
            self._overruled = found
            raise ConflictError(
                f"Not saved: while you were editing, {'; '.join(map(_described, new))}. "
                "Save again to replace that with yours."
            )
        return merged(self._seen, typed, theirs)

    def finish(self, message: str) -> NoReturn:
        """For a form that stays on the page."""
        self.visit = -1
        done(message)


def editing[T](name: str, record: T, values_of: Callable[[T], Values]) -> Edit[T]:
    """The same edit for as long as its form is on screen."""
    held: Edit[T] | None = st.session_state.get(f"edit {name}")
    if held is None or not held.is_on_screen:
        held = st.session_state[f"edit {name}"] = Edit(record, values_of)
    return held


def _described(clash: Clash) -> str:
    name = f"'{clash.place[-1].replace('_', ' ')}'"
    if isinstance(clash.theirs, str | int | float) and clash.theirs != "":
        return f"{name} was changed elsewhere to '{excerpt(as_text(clash.theirs))}'"
    return f"{name} was changed elsewhere"

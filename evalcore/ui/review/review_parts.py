"""What deciding cases and checking the judge share: moving through conversations, and showing one."""

from collections.abc import Callable
from dataclasses import dataclass, field

import streamlit as st

from evalcore.domain.runs.results import Conversation, Decision, Key
from evalcore.domain.runs.runs import Run
from evalcore.ui.common import text
from evalcore.ui.common.session import visit
from evalcore.ui.runs.conversation import beside_documents, show_case, show_conversation

_DECISIONS: dict[Decision, tuple[str, str]] = {
    "pass": (":material/check:", "P"),
    "fail": (":material/close:", "F"),
}


@dataclass
class Cursor:
    """Buttons act on the conversation that they were drawn for, so a quick key never judges an unseen one."""

    shown: Key | None = None
    behind: list[Key] = field(default_factory=list)
    problem: str = ""

    def advance(self, key: Key) -> None:
        self.behind.append(key)
        self.shown = None

    def back(self) -> None:
        self.shown = self.behind.pop() if self.behind else self.shown


def cursor_for(name: str) -> Cursor:
    cursor: Cursor = st.session_state.setdefault(f"cursor {name} {visit()}", Cursor())
    with st.container():
        if cursor.problem:
            text.notice(cursor.problem, "bad")
    cursor.problem = ""
    return cursor


def decision_buttons(key: str, held: Decision | None, give: Callable[[Decision], None]) -> None:
    for verdict, (icon, shortcut) in _DECISIONS.items():
        st.button(
            verdict.capitalize(),
            f"{verdict} {key}",
            icon=icon,
            shortcut=shortcut,
            type="primary" if held == verdict else "secondary",
            on_click=give,
            args=(verdict,),
        )


def back_button(cursor: Cursor) -> None:
    st.button("Back", shortcut="Left", disabled=not cursor.behind, on_click=cursor.back)


def show_pair(run: Run, conversation: Conversation, *, is_blind: bool) -> None:
    with beside_documents(conversation.case, run, 0.3):
        asked, answered = st.columns(2, gap="medium", border=True)
        with asked:
            show_case(conversation.case, run)
        with answered:
            is_repeated = run.iterations_of(conversation.case.trial_count) > 1
            name = f"{run.name}, iteration {conversation.iteration}" if is_repeated else run.name
            show_conversation(run, name, conversation, is_blind=is_blind)


review_keys = st.components.v2.component(
    "review_keys", js=(text.ASSETS / "review_keys.js").read_text(encoding="utf-8")
)

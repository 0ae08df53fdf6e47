"""Deciding cases one after another."""

import streamlit as st

from evalcore.display.counts import counts_text
from evalcore.domain.errors import EvalcoreError
from evalcore.domain.explaining.explanations import BUILT_IN_CAUSES, OTHER, Cause
from evalcore.domain.review.reviews import Queue
from evalcore.domain.runs.results import RATINGS, Conversation
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import count_of
from evalcore.ui.common import text
from evalcore.ui.common.address import linked_buttons
from evalcore.ui.common.session import centred, go, workspace
from evalcore.ui.explaining.causes import offer_causes
from evalcore.ui.review.review_parts import (
    Cursor,
    back_button,
    cursor_for,
    decision_buttons,
    show_pair,
)

_CAUSE_KEYS = 9
_QUEUES: dict[Queue, str] = {
    "undecided": "Undecided",
    "unsure": "Unsure",
    "failed": "Failed",
    "passed": "Passed",
    "reviewed": "Reviewed",
}


def show_queue(run: Run) -> None:
    reviews = workspace().reviews
    with st.container(horizontal=True, vertical_alignment="center"):
        # The counts stand apart, as a change in the labels would reset the control.
        queue = linked_buttons("queue", _QUEUES, "undecided", "Queue")
        left = count_of(reviews.size(run, queue), "case")
        text.muted(f"{left} in this queue · The run has {counts_text(run)}")
    cursor = cursor_for(f"{run.id} {queue}")
    conversation = reviews.get(run, cursor.shown) if cursor.shown else None
    conversation = conversation or reviews.next_in(run, queue, cursor.behind[-1] if cursor.behind else None)
    if conversation is None:
        explanation = "You can still go through the failed or passed cases, or check the judge."
        text.empty_state(f"No {queue} case is left", explanation if queue == "undecided" else "")
        with centred():
            back_button(cursor)
            if st.button("Open the run", type="primary"):
                go("runs", run=run.id)
        return
    cursor.shown = conversation.key
    _queue_controls(run, conversation, cursor)
    if conversation.verdict == "fail":
        _cause_buttons(run, conversation, cursor)
    show_pair(run, conversation, is_blind=False)


def _queue_controls(run: Run, conversation: Conversation, cursor: Cursor) -> None:
    name, review = f"{run.id} {conversation.key} {len(cursor.behind)}", conversation.review

    comment_key = f"comment {name} {review.comment}"

    def save(moves_on: bool = False, **changes: object) -> None:
        try:
            workspace().reviews.save(run, conversation, as_shown=True, **changes)
        except EvalcoreError as error:
            cursor.problem = str(error)
            return
        if moves_on:
            cursor.advance(conversation.key)

    def save_comment() -> None:
        """One that was written elsewhere meanwhile stays beside it."""
        stored = (workspace().reviews.get(run, conversation.key) or conversation).review.comment
        comments = [stored if stored != review.comment else None, st.session_state[comment_key].strip()]
        save(comment=" / ".join(dict.fromkeys(filter(None, comments))) or None)

    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        decision_buttons(name, review.verdict, lambda verdict: save(moves_on=True, verdict=verdict))
        back_button(cursor)
        st.button("Skip", f"skip {name}", shortcut="Right", on_click=cursor.advance, args=(conversation.key,))
        with st.container(
            horizontal=True, vertical_alignment="center", gap="xxsmall", width="content", key="ratings"
        ):
            st.caption("Rating", width="content")
            for rating in RATINGS:
                st.button(
                    str(rating),
                    f"rating {rating} {name}",
                    shortcut=str(rating),
                    type="primary" if review.rating == rating else "secondary",
                    on_click=save,
                    kwargs={"rating": None if review.rating == rating else rating},
                )
        st.text_input(
            "Comment",
            review.comment or "",
            key=comment_key,
            placeholder="Comment (M)",
            label_visibility="collapsed",
            on_change=save_comment,
        )
        if review.verdict:
            st.button(
                "Take back",
                f"undo {name}",
                type="tertiary",
                shortcut="U",
                on_click=save,
                kwargs={"verdict": None},
            )


def _cause_buttons(run: Run, conversation: Conversation, cursor: Cursor) -> None:
    explaining = workspace().explaining
    named = [cause for cause in explaining.causes_of(run) if cause.name not in BUILT_IN_CAUSES]
    held, name = (
        explaining.cause_of(run, conversation).cause,
        f"{run.id} {conversation.key} {len(cursor.behind)}",
    )

    def relabel(cause: Cause) -> None:
        try:
            explaining.relabel(run, conversation, cause.name)
        except EvalcoreError as error:
            cursor.problem = str(error)
        else:
            cursor.advance(conversation.key)

    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        for number, cause in enumerate(
            [*named[: _CAUSE_KEYS - 1], BUILT_IN_CAUSES[OTHER]] if named else (), 1
        ):
            st.button(
                text.plain(cause.title),
                f"cause {cause.name} {name}",
                shortcut=f"Shift+{number}",
                type="primary" if cause == held else "secondary",
                on_click=relabel,
                args=(cause,),
            )
        offer_causes(run, conversation, name)

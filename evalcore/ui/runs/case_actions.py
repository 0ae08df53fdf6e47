"""One result in a drawer: choosing its iteration, giving a verdict, and keeping it as a case."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import call
from typing import Any

import streamlit as st

from evalcore.display.labels import VERDICTS
from evalcore.domain.datasets.cases import Case
from evalcore.domain.runs.results import RATINGS, Conversation, most_telling
from evalcore.domain.runs.runs import Run
from evalcore.ui.common import text
from evalcore.ui.common.editing import editing
from evalcore.ui.common.session import done, go, has_role, problems, workspace
from evalcore.ui.explaining.causes import offer_causes
from evalcore.ui.runs.conversation import show_conversation, title_html
from evalcore.ui.runs.stepping import forget_place

_MOST_PILLS = 12

# Saves what is typed on the page, and then takes the step that leaves it.
type Leaving = Callable[[Callable[[], object]], object]


def chosen_iteration(
    name: str, conversations: Sequence[Conversation], *, always_asks: bool = False
) -> Conversation | None:
    if len(conversations) < 2 and not always_asks:
        return next(iter(conversations), None)
    by_number = {conversation.iteration: conversation for conversation in conversations}
    first = most_telling(conversations)
    options: dict[str, Any] = {
        "format_func": lambda number: f"{number}: {VERDICTS[by_number[number].verdict][0]}",
        "key": f"iteration {name} {first.case.id}",
    }
    if len(conversations) > _MOST_PILLS:
        return by_number[st.selectbox("Iteration", by_number, conversations.index(first), **options)]
    return by_number[
        st.pills("Iteration", by_number, default=first.iteration, required=True, wrap=True, **options)
    ]


def show_answers(
    run: Run, name: str, conversation: Conversation | None, other: Conversation | None = None
) -> None:
    """Words that the `other` conversation's answers lack are marked."""
    if conversation is None:
        text.show(title_html(run, name))
        text.muted("This run has no result for the case.")
        return
    show_conversation(run, name, conversation, other=other)
    if not has_role("editor"):
        return
    with st.container(horizontal=True):
        if not conversation.error:
            _offer_review(run, name, conversation)
        if conversation.verdict == "fail":
            offer_causes(run, conversation, name)
        _offer_as_case(run, name, conversation)
        offer_editing(run, name, conversation.case)


def dataset_choice(key: str, usual: str | None = None) -> str | None:
    names = [dataset.name for dataset in workspace().datasets.all() if not dataset.link]
    return st.selectbox(
        "Dataset",
        names,
        names.index(usual) if usual in names else 0 if len(names) == 1 else None,
        accept_new_options=True,
        placeholder="Choose one, or type a new name",
        key=f"target {key}",
    )


def _offer_review(run: Run, name: str, conversation: Conversation) -> None:
    key = f"{run.id} {name} {conversation.key}"
    edit = editing(
        key, conversation.review, lambda review: review.model_dump(include={"verdict", "rating", "comment"})
    )
    review, comment_key = edit.opened, edit.key("comment")
    verdicts = {None: "As the metrics say", "pass": "Pass", "fail": "Fail"}
    with (
        st.popover(
            "Give your verdict", icon=":material/rate_review:", type="tertiary", key=edit.key("popover")
        ),
        st.form(f"{comment_key} form", border=False),
    ):
        verdict = st.radio(
            "Verdict", verdicts, [*verdicts].index(review.verdict), verdicts.__getitem__, horizontal=True
        )
        rating = st.segmented_control("Rating", RATINGS, default=review.rating)
        comment = st.text_input("Comment", review.comment or "", key=comment_key).strip()
        if st.form_submit_button("Save", type="primary"):
            with problems():
                typed = {"verdict": verdict, "rating": rating, "comment": comment or None}
                stored = workspace().reviews.get(run, conversation.key) or conversation
                workspace().reviews.save(run, stored, as_shown=True, **edit.merged(typed, stored.review))
                edit.finish("Saved.")


def _offer_as_case(run: Run, name: str, conversation: Conversation) -> None:
    with st.popover(
        "Add to a dataset", icon=":material/playlist_add:", type="tertiary", key=f"capture {name}"
    ):
        target = dataset_choice(name)
        expect_answer = st.checkbox("Expect this answer from now on", key=f"expect {name} {conversation.key}")
        if st.button("Add case", type="primary", disabled=not target, key=f"add {name}") and target:
            with problems():
                dataset = workspace().datasets.find_or_create(target)
                workspace().cases.add_result(dataset, run, conversation, expect_answer=expect_answer)
                close_case()
                done(f"Added to {dataset.name}.")


def offer_editing(run: Run, name: str, case: Case, leaving: Leaving = call) -> None:
    benchmark = workspace().benchmarks.find(run.benchmark_id or 0)
    if (
        benchmark
        and not case.trouble
        and st.button("Edit the case", f"edit {name}", icon=":material/edit:", type="tertiary")
    ):
        with problems():
            workspace().cases.get(benchmark.dataset_id, case.id)
            leaving(partial(go, "datasets", dataset=benchmark.dataset_id, case=case.id))


def close_case() -> None:
    st.query_params.pop("case", None)
    forget_place()

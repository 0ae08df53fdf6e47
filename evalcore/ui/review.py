"""The two queues of the Review page: deciding cases, and labelling a random sample blind."""

from dataclasses import dataclass, field

import streamlit as st

from evalcore.domain import figures
from evalcore.domain.errors import EvalcoreError
from evalcore.domain.results import RATINGS, Conversation, Decision, Key
from evalcore.domain.reviews import JudgeCheck, Queue
from evalcore.domain.runs import Run
from evalcore.domain.text import count_of
from evalcore.ui import text
from evalcore.ui.conversation import show_case, show_conversation
from evalcore.ui.run_list import counts_text
from evalcore.ui.session import centred, go, visit, workspace

_QUEUES: dict[Queue, str] = {
    "undecided": "Undecided",
    "failed": "Failed",
    "passed": "Passed",
    "reviewed": "Reviewed",
}
_DECISIONS: dict[Decision, tuple[str, str]] = {
    "pass": (":material/check:", "P"),
    "fail": (":material/close:", "F"),
}
_USUAL_SAMPLE = 30


@dataclass
class _Cursor:
    """Buttons act on the conversation that they were drawn for, so a quick key never judges an unseen one."""

    shown: Key | None = None
    behind: list[Key] = field(default_factory=list)
    problem: str = ""

    def advance(self, key: Key) -> None:
        self.behind.append(key)
        self.shown = None

    def back(self) -> None:
        self.shown = self.behind.pop() if self.behind else self.shown


def _cursor(name: str) -> _Cursor:
    cursor: _Cursor = st.session_state.setdefault(f"cursor {name} {visit()}", _Cursor())
    with st.container():
        if cursor.problem:
            text.notice(cursor.problem, "bad")
    cursor.problem = ""
    return cursor


def show_queue(run: Run) -> None:
    reviews = workspace().reviews
    sizes = reviews.sizes(run)
    with st.container(horizontal=True, vertical_alignment="center"):
        # The counts stand apart, as a change in the labels would reset the control.
        queue: Queue = st.segmented_control(
            "Queue",
            _QUEUES,
            default="undecided",
            format_func=_QUEUES.__getitem__,
            required=True,
            label_visibility="collapsed",
        )
        left = count_of(sizes[queue], "case")
        text.muted(f"{left} in this queue · The run has {counts_text(run)}")
    cursor = _cursor(f"{run.id} {queue}")
    conversation = reviews.get(run, cursor.shown) if cursor.shown else None
    conversation = conversation or reviews.next_in(run, queue, cursor.behind[-1] if cursor.behind else None)
    if conversation is None:
        explanation = "You can still go through the failed or passed cases, or check the judge."
        text.empty_state(f"No {queue} case is left", explanation if queue == "undecided" else "")
        with centred():
            _back_button(cursor)
            if st.button("Open the run", type="primary"):
                go("runs", run=run.id)
        return
    cursor.shown = conversation.key
    _queue_controls(run, conversation, cursor)
    _show_pair(run, conversation, is_blind=False)


def _queue_controls(run: Run, conversation: Conversation, cursor: _Cursor) -> None:
    name, review = f"{run.id} {conversation.key} {len(cursor.behind)}", conversation.review

    def save(moves_on: bool = False, **changes: object) -> None:
        try:
            comment = st.session_state.get(f"comment {name}", review.comment or "").strip() or None
            if changes or comment != review.comment:
                workspace().reviews.save(run, conversation, comment=comment, **changes)
        except EvalcoreError as error:
            cursor.problem = str(error)
            return
        if moves_on:
            cursor.advance(conversation.key)

    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        for verdict, (icon, shortcut) in _DECISIONS.items():
            st.button(
                verdict.capitalize(),
                f"{verdict} {name}",
                icon=icon,
                shortcut=shortcut,
                type="primary" if review.verdict == verdict else "secondary",
                on_click=save,
                kwargs={"moves_on": True, "verdict": verdict},
            )
        _back_button(cursor)
        st.button("Skip", f"skip {name}", shortcut="Right", on_click=save, args=(True,))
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
            key=f"comment {name}",
            placeholder="Comment (M)",
            label_visibility="collapsed",
            on_change=save,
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
    _comment_keys(key="comment keys")


_comment_keys = st.components.v2.component(
    "comment_keys", js=(text.ASSETS / "comment.js").read_text(encoding="utf-8")
)


def _back_button(cursor: _Cursor) -> None:
    st.button("Back", shortcut="Left", disabled=not cursor.behind, on_click=cursor.back)


def _show_pair(run: Run, conversation: Conversation, *, is_blind: bool) -> None:
    asked, answered = st.columns(2, gap="medium", border=True)
    with asked:
        show_case(conversation.case, run)
    with answered:
        is_repeated = run.iterations_of(conversation.case.trial_count) > 1
        name = f"{run.name}, iteration {conversation.iteration}" if is_repeated else run.name
        show_conversation(run, name, conversation, is_blind=is_blind)


def show_judge_check(run: Run) -> None:
    reviews = workspace().reviews
    check, following = (None, None) if run.is_active else reviews.sample(run)
    if not (check or following):
        reason = (
            "The sample is drawn when the run has ended."
            if run.is_active
            else "The metrics decided none of this run's cases."
        )
        text.empty_state("Nothing to check yet", reason)
        return
    labelled = check.labels if check else 0
    with st.container(horizontal=True, vertical_alignment="center"):
        text.muted(
            "Label a random sample without seeing the scores. The result says how far the metrics can be "
            "trusted, and corrects the pass rate for their bias. Each label is also the case's verdict."
        )
        st.caption("Sample size", width="content")
        key = f"sample {run.id}"
        st.session_state.setdefault(key, max(_USUAL_SAMPLE, labelled))
        size = st.number_input(
            "Sample size", 1, None, step=10, key=key, width=130, label_visibility="collapsed"
        )
    cursor = _cursor(f"{run.id} blind")
    conversation = reviews.get(run, cursor.shown) if cursor.shown else following if labelled < size else None
    if conversation:
        _blind_controls(run, conversation, cursor, labelled, min(size, run.summary.decided_by_metrics))
        _show_pair(run, conversation, is_blind=True)
    elif check:
        show_check(check)
        with st.container(horizontal=True):
            _back_button(cursor)
            if following:
                st.button(
                    f"Label {_USUAL_SAMPLE} more",
                    on_click=st.session_state.update,
                    args=({key: labelled + _USUAL_SAMPLE},),
                )


def _blind_controls(run: Run, conversation: Conversation, cursor: _Cursor, labelled: int, size: int) -> None:
    def label(verdict: Decision) -> None:
        try:
            workspace().reviews.label(run, conversation, verdict)
            cursor.advance(conversation.key)
        except EvalcoreError as error:
            cursor.problem = str(error)

    with st.container(horizontal=True, vertical_alignment="center"):
        for verdict, (icon, shortcut) in _DECISIONS.items():
            st.button(
                verdict.capitalize(),
                f"{verdict} {run.id} {conversation.key}",
                icon=icon,
                shortcut=shortcut,
                type="primary" if conversation.review.blind_verdict == verdict else "secondary",
                on_click=label,
                args=(verdict,),
            )
        _back_button(cursor)
        st.progress(min(1.0, labelled / size), f"{labelled:,} of {size:,} labelled")


def show_check(check: JudgeCheck) -> None:
    text.notice(
        "Only the random sample counts here, "
        f"out of {count_of(check.population, 'conversation')} that the metrics decided.",
        lead=check.sentence,
    )
    kappa = (
        ("–", "all had the same verdict")
        if check.kappa is None
        else (f"{check.kappa:.2f}", "agreement beyond chance")
    )
    text.tiles(
        [
            (
                "Corrected pass rate",
                figures.percent(check.corrected_rate),
                " to ".join(map(figures.percent, check.interval)),
            ),
            ("Agreement", figures.percent(check.agreement), f"on {count_of(check.labels, 'label')}"),
            ("Kappa", *kappa),
            (
                "False passes",
                f"{check.false_passes:,}",
                f"of {check.false_passes + check.true_fails:,} that you failed",
            ),
            (
                "False fails",
                f"{check.false_fails:,}",
                f"of {check.false_fails + check.true_passes:,} that you passed",
            ),
        ]
    )

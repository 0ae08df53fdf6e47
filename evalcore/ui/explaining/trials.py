"""What a draft does on the cases in view, and on those that it was not written for."""

from collections.abc import Callable, Sequence

import streamlit as st

from evalcore.display import parts
from evalcore.display.explanations import check_statement, trial_table
from evalcore.display.runs import calls_text, cost_sentence
from evalcore.domain.explaining.explanations import MOST_CHECKS
from evalcore.domain.figures import dollars
from evalcore.domain.runs.results import Conversation, most_telling
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import count_of
from evalcore.domain.tracks.tracks import ModelTrack, differences
from evalcore.ui.common import text
from evalcore.ui.common.session import done, problems, workspace
from evalcore.ui.common.table import picked_row
from evalcore.ui.runs.case_actions import Leaving, close_case, offer_editing
from evalcore.ui.runs.conversation import named, show_case, show_conversation
from evalcore.ui.runs.run_list import auto_refresh, show_progress
from evalcore.workspace.explaining.fixing import LARGEST_CHECK, USUAL_CHECK

_EARLIER = "This is of an earlier draft."


def show_examples(draft: ModelTrack, shown: Sequence[Conversation], trials: Sequence[Run]) -> None:
    def draw(tried: Sequence[Run]) -> None:
        with st.container():
            for trial in tried:
                _show_state(trial)
        answers = _answers(tried, shown)
        summary, rows = trial_table(shown, answers, named)
        is_outdated = answers and tried[0].spec != draft
        text.muted(f"{summary} {_EARLIER}" if is_outdated else summary)
        if picked := picked_row(rows, "examples"):
            st.query_params["case"] = picked
            st.rerun()

    auto_refresh(_latest_try(trials), draw)


def _latest_try(trials: Sequence[Run]) -> list[Run]:
    return [trial for trial in trials if not trial.plan.check][:1]


def _answers(tried: Sequence[Run], shown: Sequence[Conversation]) -> dict[str, Conversation]:
    case_ids = [conversation.case.id for conversation in shown]
    found = (own for trial in tried for own in workspace().explaining.at_cases(trial, case_ids))
    return {own[0].case.id: most_telling(own) for own in found}


def _show_state(trial: Run) -> None:
    if trial.is_active:
        with st.container(horizontal=True, vertical_alignment="center"):
            show_progress([trial])
            if st.button("Stop", f"stop {trial.id}", icon=":material/stop:"):
                workspace().runs.stop(trial)
    elif trial.can_resume:
        with st.container(horizontal=True, vertical_alignment="center"), problems():
            cause = trial.message or workspace().runs.first_error(trial) or ""
            text.notice(f"Not every case has a verdict. {cause}", "warn")
            if trial.status != "paused" and st.button("Resume", f"resume {trial.id}"):
                workspace().runs.resume(trial)
                done("Resumed.")


@st.dialog("Case", width="large", position="right", on_dismiss=close_case)
def example_drawer(
    run: Run, shown: Sequence[Conversation], trials: Sequence[Run], case_id: str, leaving: Leaving
) -> None:
    """Only for the cases in view, so that the others stay unseen."""
    for before in (conversation for conversation in shown if conversation.case.id == case_id):
        show_case(before.case, run)
        after = _answers(tried := _latest_try(trials), [before]).get(case_id)
        old, new = st.columns(2, gap="medium")
        with old:
            show_conversation(run, run.name, before, other=after)
            offer_editing(run, run.name, before.case, leaving)
        with new:
            if after:
                show_conversation(tried[0], "The draft", after, other=before)
            else:
                st.caption("No draft has been tried on it.")


def show_checks(run: Run, draft: ModelTrack, trials: Sequence[Run], go_back: Callable[[Run], None]) -> None:
    """That of this draft or else the latest, and each other draft that was found better."""
    checks = [trial for trial in trials if trial.plan.check]
    checks.sort(key=lambda trial: (not trial.is_active, trial.spec != draft))
    if checks:
        auto_refresh(checks[:1], lambda latest: _show_check(run, draft, latest[0]))
    seen = [draft]
    for trial in (trial for trial in checks if not trial.is_active):
        if trial.spec in seen or workspace().fixing.judged(run, trial).outcome != "better":
            continue
        assert isinstance(trial.spec, ModelTrack)
        seen.append(trial.spec)
        if trial is not checks[0]:
            _show_check(run, draft, trial)
        with st.popover("Go back to that draft", key=f"asking back {trial.id}"), st.container(width=520):
            text.diff(differences(draft, trial.spec))
            if st.button("Replace the draft", f"back to {trial.id}", type="primary"):
                go_back(trial)


def _show_check(run: Run, draft: ModelTrack, trial: Run) -> None:
    _show_state(trial)
    if not trial.is_active:
        said = check_statement(workspace().fixing.judged(run, trial))
        details = [
            *said.details,
            f"Cost: {dollars(trial.spent) if trial.summary.cost is not None else 'unknown'}.",
        ]
        if trial.spec != draft:
            said = said._replace(conclusion=f"An earlier draft: {said.conclusion}", tone="neutral")
        text.show(parts.verdict(said._replace(details=details)))


@st.dialog("Check on unseen cases", width="medium")
def check_dialog(run: Run, spec: ModelTrack, start: Callable[[int], None]) -> None:
    st.caption(
        "The draft is judged on cases that nobody has read here or in Why, and that it does not name. "
        "You get only counts, so that they stay unseen."
    )
    most = st.number_input("At most so many cases", 1, LARGEST_CHECK, USUAL_CHECK, 100)
    with problems():
        unseen = workspace().fixing.unseen(run, spec, most)
        if not unseen.case_ids:
            text.notice("Every case has been looked at. Add new cases and run the benchmark.", "warn")
            return
        if unseen.tries > MOST_CHECKS:
            text.notice(
                f"These cases have served {unseen.tries - 1} checks and are worn out. "
                "This one will give no verdict. Add new cases and run the benchmark.",
                "warn",
            )
        estimate = workspace().fixing.estimate(run, spec, unseen.case_ids)
        cases = count_of(len(unseen.case_ids), "case")
        text.muted(
            f"It saves the draft and makes {calls_text(estimate)} on {cases}. {cost_sentence(estimate)}"
        )
        if st.button("Check the draft", type="primary"):
            start(most)

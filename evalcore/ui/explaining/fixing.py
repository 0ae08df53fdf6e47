"""A prompt beside the cases that it fails: editing it, trying it, and having a model propose an edit."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import streamlit as st

from evalcore.display.runs import calls_text, cost_sentence
from evalcore.domain.figures import dollars
from evalcore.domain.runs.results import Conversation
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import count_of, excerpt
from evalcore.domain.tracks.tracks import ModelTrack, Track, differences
from evalcore.ui.common import text
from evalcore.ui.common.editing import editing
from evalcore.ui.common.session import (
    centred,
    flash,
    go,
    go_to_comparison,
    header,
    problems,
    visit,
    workspace,
)
from evalcore.ui.explaining.trials import check_dialog, example_drawer, show_checks, show_examples
from evalcore.ui.explaining.why import explained
from evalcore.ui.metrics.metric_choice import offer_scoring
from evalcore.ui.runs.case_actions import Leaving
from evalcore.ui.runs.run_list import auto_refresh, run_table
from evalcore.ui.tracks.model_choice import helper_choice
from evalcore.ui.tracks.model_form import prompt_inputs, show_messages
from evalcore.workspace.explaining.fixing import Suggestion


def show_fixing(run: Run, baseline: Run | None, key: str | None) -> None:
    if run.is_active:
        header("Fix the prompt", run.name)
        auto_refresh([run], partial(run_table, key="scoring"))
        return
    top = st.container()
    with st.container():
        found = explained(run, baseline)
    group, fixing = found.opened_by_key.get(key or ""), workspace().fixing
    with top:
        actions = header(
            "Fix the prompt", " · ".join(filter(None, [run.name, run.benchmark, group and group.title]))
        )
    back = partial(go, "runs", run=run.id, view="Why")
    back = partial(go_to_comparison, [baseline, run], view="Why") if baseline else back
    leave = back if actions.button("Back to Why", icon=":material/arrow_back:") else None
    shown: list[Conversation] = []
    with problems():
        if workspace().runs.has_corrections(run):
            text.empty_state(
                "Expected answers were corrected", "Score the run again to see what still fails."
            )
            if centred().button("Score again", type="primary"):
                offer_scoring([run], is_fixing=True)
        elif not (shown := fixing.examples(run, found.failing(group))):
            text.empty_state("Nothing to fix here", "None of these cases fails.")
    if not shown:
        if leave:
            leave()
        return
    track = workspace().tracks.get(run.track_id or 0)
    if actions.button("Open the track", icon=":material/open_in_new:"):
        leave = partial(go, "tracks", track=track.id)
    trials = fixing.trials(run)
    editor, results = st.columns([2, 3], gap="large")
    with editor:
        draft, go_back, leaving = _show_editor(
            run, track, shown, leave, is_busy=any(trial.is_active for trial in trials)
        )
    with results:
        with st.container(), problems():
            show_checks(run, draft, trials, go_back)
        show_examples(draft, shown, trials)
    if case_id := st.query_params.get("case"):
        example_drawer(run, shown, trials, case_id, leaving)


def _prompts(track: Track) -> dict[str, Any]:
    return track.latest.spec.model_dump(include={"system", "prompt"})


def _show_editor(
    run: Run,
    track: Track,
    shown: Sequence[Conversation],
    leave: Callable[[], object] | None,
    *,
    is_busy: bool,
) -> tuple[ModelTrack, Callable[[Run], None], Leaving]:
    """Returns the draft as it is typed, what replaces it with a trial's, and what saves it on leaving."""
    edit, fixing, stored = (
        editing(f"prompts of {track.id}", track, _prompts),
        workspace().fixing,
        track.latest.spec,
    )
    assert isinstance(stored, ModelTrack)
    assert isinstance(edit.opened.latest.spec, ModelTrack)
    # The first key is that of the system prompt's box.
    edit.key("system fix")
    typed = prompt_inputs(edit.opened.latest.spec, edit.key("fix"), is_tall=True)
    spec, case_ids = stored.but(**typed), [conversation.case.id for conversation in shown]

    def saving(prompts: dict[str, Any], then: Callable[[], object], message: str) -> None:
        current = workspace().tracks.get(track.id)
        workspace().tracks.save_draft(current, current.latest.spec.but(**edit.merged(prompts, current)))
        then()
        edit.finish(message)

    def leaving(step: Callable[[], object]) -> None:
        if spec != stored:
            flash("Draft saved.")
        saving(typed, step, "")

    def go_back(trial: Run) -> None:
        workspace().tracks.save_draft(track, trial.spec)
        edit.finish("The draft is now the one that was checked.")

    with st.container():
        if _prompts(track) not in (_prompts(edit.opened), typed):
            text.notice("The draft was changed elsewhere, and now differs from your text:", "warn")
            text.diff(differences(spec, stored))
            if st.button("Make my text the draft"):
                workspace().tracks.save_draft(track, spec)
                edit.finish("Draft saved.")
    with st.container(horizontal=True):
        is_trying = st.button(
            f"Try on these {len(shown)}", type="primary", icon=":material/play_arrow:", disabled=is_busy
        )
        is_checking = st.button("Check on unseen cases", icon=":material/fact_check:", disabled=is_busy)
        is_asking = st.button("Suggest a change", icon=":material/auto_fix_high:")
    with st.container(), problems():
        if leave:
            leaving(leave)
        estimate = fixing.estimate(run, spec, case_ids)
        text.muted(f"A try saves the draft and makes {calls_text(estimate)}. {cost_sentence(estimate)}")
        if is_trying:
            saving(typed, lambda: fixing.try_draft(run, case_ids), "Draft saved. Trying it.")
    if lines := differences(run.spec, spec):
        text.muted(f"Against {run.name}")
        text.diff(lines)
    with st.expander("What the model is sent"):
        _show_preview(run, spec, shown)
    if is_checking:
        check_dialog(
            run,
            spec,
            lambda most: saving(typed, lambda: fixing.check_draft(run, most), "Draft saved. Checking it."),
        )
    if is_asking:
        st.session_state.pop(f"suggestion {visit()}", None)
        _suggest(spec, shown, lambda prompts: saving(prompts, lambda: None, "Saved as the draft."))
    return spec, go_back, leaving


def _show_preview(run: Run, spec: ModelTrack, shown: Sequence[Conversation]) -> None:
    if not (benchmark := workspace().benchmarks.find(run.benchmark_id or 0)):
        return
    dataset = workspace().datasets.get(benchmark.dataset_id)
    labels = [f"{at}. {excerpt(own.case.steps[0].question, 60)}" for at, own in enumerate(shown, 1)]
    case = shown[labels.index(st.selectbox("For the case", labels))].case
    show_messages(
        [spec.plain() | {"system": spec.system, "prompt": spec.prompt}],
        dataset,
        case,
        run.plan.settings.variables,
    )


@st.dialog("Suggest a change", width="medium")
def _suggest(spec: ModelTrack, shown: Sequence[Conversation], use: Callable[[dict[str, Any]], None]) -> None:
    fixing, key = workspace().fixing, f"suggestion {visit()}"
    failures = sum(conversation.verdict == "fail" for conversation in shown)
    st.caption(f"A model reads the prompts and these {count_of(failures, 'failure')}, and proposes an edit.")
    model = helper_choice(None, "writer")
    with st.container(), problems():
        if model["model"]:
            text.muted(f"This makes 1 call. {cost_sentence(fixing.estimate_suggestion(model, spec, shown))}")
            if st.button("Ask again" if key in st.session_state else "Ask", "ask"):
                with st.spinner("Waiting for the model"):
                    st.session_state[key] = fixing.suggest(model, spec, shown)
    said: Suggestion | None = st.session_state.get(key)
    if said:
        text.notice(f"{said.reason} Cost: {dollars(said.cost)}.", "neutral")
        if not (lines := differences(spec, said.spec)):
            st.caption("It proposes no change.")
            return
        text.diff(lines)
        if st.button("Make it the draft", type="primary"):
            with problems():
                use({"system": said.spec.system, "prompt": said.spec.prompt})

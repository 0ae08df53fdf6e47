"""Starting a benchmark: what it will cost, and the choices that hold for this round only."""

from collections.abc import Sequence
from typing import NoReturn

import streamlit as st

from evalcore.display.runs import calls_text, cost_caveat, cost_text, reuse_sentence
from evalcore.domain.errors import ConflictError
from evalcore.domain.figures import dollars
from evalcore.domain.runs.benchmarks import Benchmark, Estimate, Start
from evalcore.domain.text import count_of
from evalcore.domain.tracks.tracks import AgentTrack, ModelTrack, Track, may_write
from evalcore.ui.common import text
from evalcore.ui.common.session import go, go_to_comparison, problems, workspace

_PROPOSAL, _LIVE = "Proposal", "Live"


def start(benchmark: Benchmark, choices: Start) -> NoReturn:
    if not (choices.case_ids or choices.track_ids):
        _refuse_a_second_round_once(benchmark)
    with st.spinner("Checking the tracks"):
        runs = workspace().runs.start(benchmark.id, choices)
    is_for_results = st.session_state.pop("results when started", None) == benchmark.id
    if is_for_results or choices.case_ids or choices.track_ids:
        go_to_comparison(runs) if runs[1:] else go("runs", run=runs[0].id)
    go("benchmarks", "Started. It keeps running if you close this tab.", benchmark=benchmark.id)


def _refuse_a_second_round_once(benchmark: Benchmark) -> None:
    under_way = {run.round_id for run in workspace().runs.all(benchmark.id) if run.is_active}
    told = st.session_state.setdefault("rounds under way", set())
    if under_way - told:
        told |= under_way
        raise ConflictError("This benchmark is running already. Start again to pay for a second round.")


def tracks_of(benchmark: Benchmark, choices: Start) -> list[Track]:
    return [
        track for track in workspace().tracks.all() if track.id in (choices.track_ids or benchmark.track_ids)
    ]


def _has_own_draft(track: Track) -> bool:
    return track.draft is not None and workspace().access.may_edit(track)


def has_choices(benchmark: Benchmark) -> bool:
    return any(
        _has_own_draft(track) or may_write(track.latest.spec) for track in tracks_of(benchmark, Start())
    )


def needs_asking(benchmark: Benchmark, choices: Start) -> bool:
    """Nothing that may write, cost money or reuse answers starts before that was on screen."""
    tracks = tracks_of(benchmark, choices)
    may_matter = any(
        may_write(version.spec) for track in tracks for version in (track.published, track.latest)
    )
    estimate = workspace().runs.estimate(benchmark.id, choices)
    return may_matter or bool(estimate.cost or estimate.unpriced or reusable(benchmark, choices))


def reusable(benchmark: Benchmark, choices: Start) -> int:
    """Cases that were chosen by hand are meant to be asked again."""
    return 0 if choices.case_ids else workspace().runs.estimate(benchmark.id, choices.but(reuse=True)).reused


def estimate_tile(estimate: Estimate) -> tuple[str, str, str]:
    unpriced = f"; no price in Settings for {', '.join(estimate.unpriced)}" if estimate.unpriced else ""
    return "Estimated cost", cost_text(estimate), calls_text(estimate) + unpriced


def _chosen(benchmarks: Sequence[Benchmark], choices: Start, is_foreign: bool) -> Benchmark | None:
    if is_foreign or not benchmarks:
        text.notice("There is no benchmark for this yet. A benchmark says which cases and metrics to use.")
        if st.button("Create a benchmark", type="primary"):
            go("benchmarks", view="new", track=next(iter(choices.track_ids), None))
    by_name = {benchmark.name: benchmark for benchmark in benchmarks}
    if benchmarks and is_foreign:
        return by_name.get(st.selectbox("Or use the cases and metrics of", by_name, None) or "")
    return by_name[st.selectbox("Benchmark", by_name, disabled=not benchmarks[1:])] if benchmarks else None


def start_form(benchmarks: Sequence[Benchmark], choices: Start, *, is_foreign: bool = False) -> None:
    """`is_foreign` where the benchmarks are those of other tracks, so that none is taken unasked."""
    if not (benchmark := _chosen(benchmarks, choices, is_foreign)):
        return
    tracks = tracks_of(benchmark, choices)
    if not choices.drafts and (drafted := [track.name for track in tracks if _has_own_draft(track)]):
        choices = choices.but(drafts=st.checkbox(f"Also run the draft of {text.plain(', '.join(drafted))}"))
    specs = [
        version.spec
        for track in tracks
        for version in (track.published, track.latest if choices.drafts else track.published)
    ]
    if any(map(may_write, specs)):
        mode = st.segmented_control("Mode", [_PROPOSAL, _LIVE], default=_PROPOSAL, required=True)
        choices = choices.but(live=mode == _LIVE)
        st.caption("Proposal asks only what would be created or sent. Live really does it.")
        labels = {
            spec.test_environment.label
            for spec in specs
            if isinstance(spec, ModelTrack) and spec.test_environment
        }
        if any(isinstance(spec, ModelTrack) and may_write(spec) for spec in specs):
            sent = (
                "Calls of tools that write are really sent, "
                f"to {', '.join(sorted(labels)) or 'the test environment'}."
            )
            text.notice(
                sent if choices.live else "Calls of tools that write are recorded and never sent.",
                "warn" if choices.live else "info",
            )
        if any(isinstance(spec, AgentTrack) for spec in specs):
            text.notice(
                "An HTTP agent is told the mode in a header. Evalcore cannot keep it from writing.", "warn"
            )
    with problems():
        if reused := reusable(benchmark, choices):
            note = st.empty()
            choices = choices.but(
                reuse=not st.checkbox("Ask afresh", help="Pay for new answers to everything.")
            )
            if choices.reuse:
                with note:
                    text.notice(reuse_sentence(reused))
        estimate = workspace().runs.estimate(benchmark.id, choices)
        text.tiles(
            [
                ("To run", count_of(estimate.conversations, "conversation"), "cases × tracks × iterations"),
                estimate_tile(estimate),
            ]
        )
        if cost_caveat(estimate):
            text.muted(cost_caveat(estimate))
        if budget := benchmark.settings.budget:
            text.muted(f"It pauses before it would spend more than its budget of {dollars(budget)}.")
        if st.button("Start now", type="primary"):
            start(benchmark, choices)

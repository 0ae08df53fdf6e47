"""Setting any number of runs against a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from evalcore.analysis.comparing.comparison import compare, decisive_unsure, pass_rate_test
from evalcore.analysis.comparing.history import history_of
from evalcore.analysis.comparing.outcomes import Members, Outcomes
from evalcore.analysis.comparing.pairing import Pairing
from evalcore.analysis.comparing.queueing import queueing_pairs
from evalcore.analysis.corrections import corrections_for
from evalcore.analysis.statistics import wilson
from evalcore.betting import Tally
from evalcore.display.verdicts import verdict_of
from evalcore.domain.comparing.comparisons import names_of
from evalcore.domain.comparing.leaderboards import Entry, Leaderboard
from evalcore.domain.metrics.metrics import Misfit
from evalcore.domain.runs.decisions import Decision
from evalcore.domain.runs.runs import Run
from evalcore.scorers.metric_set import MetricSet
from evalcore.store import pricing, runs
from evalcore.store.database import Transaction


class Analysis(NamedTuple):
    board: Leaderboard
    # By the candidate's id, for listing its cases.
    pairings: dict[int, Pairing]


def analyse(
    db: Transaction,
    baseline: Run,
    candidates: Sequence[Run],
    misfits: Mapping[int, Misfit | None],
    *,
    by_metrics_alone: bool = False,
) -> Analysis:
    every = [baseline, *candidates]
    outcomes = {run.id: Outcomes(db, run, Members.of(db, run), by_metrics_alone) for run in every}
    pairings = {run.id: Pairing(db, outcomes[baseline.id], outcomes[run.id]) for run in candidates}
    names, entries = names_of(every), []
    of_rounds = {run.round_id: run for run in every}.values()
    corrected = {run.round_id for run in of_rounds if any(corrections_for(db, [run]))}
    repriced = {run.id for run in every if pricing.corrected_price(db, run)}
    for at, run in enumerate(every):
        comparison = None
        if at:
            judging = next(iter(runs.judging(db, baseline, run)), None)
            comparison = compare(
                db, pairings[run.id], (names[baseline.id], names[run.id]), len(pairings), judging
            )
            if run.round_id in corrected or (baseline.round_id in corrected and not comparison.is_of_metrics):
                comparison = replace(comparison, has_corrections=True)
            if {baseline.id, run.id} & repriced:
                comparison = replace(comparison, has_old_price=True)
            if misfits.get(run.id):
                comparison = replace(comparison, misfit=misfits[baseline.id])
            comparison = replace(comparison, sentence=verdict_of(comparison).sentence)
        decided = outcomes[run.id].decided
        shares, rate = outcomes[run.id].passed[decided > 0] / decided[decided > 0], run.summary.pass_rate
        interval = None
        if rate is not None and (cases := len(shares)):
            interval = Tally.of(shares).interval() if run.needs_anytime_tests else wilson(rate, cases)
        fields = MetricSet(run.plan.metrics).fields(run.plan.layout, run.summary.metrics)
        entries.append(Entry(run, names[run.id], interval, len(shares), comparison, fields))
    history = history_of(runs.listed(db, benchmark_id=baseline.benchmark_id), baseline)
    board = Leaderboard(entries, history, queueing=queueing_pairs(db, [*outcomes.values()]))
    return Analysis(_with_lead_tested(db, board, outcomes), pairings)


def _with_lead_tested(db: Transaction, board: Leaderboard, outcomes: dict[int, Outcomes]) -> Leaderboard:
    """The best run is wrongly put behind only by one of its own tests, so their number is the correction."""
    if board.decision:
        return replace(board, is_behind=_behind_at_the_end(db, board, board.decision, outcomes))
    leader, *others = ranked = [entry.run for entry in board.ranked]
    is_alike = board.has_same_cases and not any(comparison.unlike_metrics for comparison in board.comparisons)
    if not (others[1:] and is_alike and all(run.status == "finished" for run in ranked)):
        return board
    is_behind, doubts = {}, [0]
    for run in (run for run in others if run.summary.pass_rate is not None):
        pairing = Pairing(db, outcomes[run.id], outcomes[leader.id])
        is_behind[run.id] = pass_rate_test(pairing, len(board.comparisons))[1] == "better"
        if is_behind[run.id]:
            doubts.append(decisive_unsure(db, pairing, len(board.comparisons)))
    return replace(board, is_behind=is_behind, decisive_unsure=max(doubts))


def _behind_at_the_end(
    db: Transaction, board: Leaderboard, decision: Decision, outcomes: dict[int, Outcomes]
) -> dict[int, bool]:
    """Of the runs that were still in when the best was chosen. They may have answered more since."""
    if decision.question.goal != "best" or decision.winner_id not in outcomes:
        return {}
    winner, rivals = outcomes[decision.winner_id], len(board.comparisons)
    return {
        own.run_id: pass_rate_test(Pairing(db, outcomes[own.run_id], winner), rivals)[1] == "better"
        for own in decision.still_in
        if own.run_id in outcomes.keys() - {decision.winner_id}
    }

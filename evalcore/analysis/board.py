"""Setting any number of runs against a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from evalcore.analysis.comparison import compare, pass_rate_test
from evalcore.analysis.history import history_of
from evalcore.analysis.outcomes import Members, Outcomes
from evalcore.analysis.pairing import Pairing
from evalcore.analysis.statistics import wilson
from evalcore.display.verdicts import verdict_of
from evalcore.domain.boards import Board, Entry
from evalcore.domain.comparisons import names_of
from evalcore.domain.metrics import Misfit
from evalcore.domain.runs import Run
from evalcore.scorers.panel import Panel
from evalcore.store import runs
from evalcore.store.database import Transaction


class Analysis(NamedTuple):
    board: Board
    # By the candidate's id, for listing its cases.
    pairings: dict[int, Pairing]


def analyse(
    db: Transaction, baseline: Run, candidates: Sequence[Run], misfits: Mapping[int, Misfit | None]
) -> Analysis:
    every = [baseline, *candidates]
    outcomes = {run.id: Outcomes(db, run, Members.of(db, run)) for run in every}
    pairings = {run.id: Pairing(db, outcomes[baseline.id], outcomes[run.id]) for run in candidates}
    names, entries = names_of(every), []
    for at, run in enumerate(every):
        comparison = None
        if at:
            judging = next(iter(runs.judging(db, baseline, run)), None)
            comparison = compare(
                db, pairings[run.id], (names[baseline.id], names[run.id]), len(pairings), judging
            )
            if misfits.get(run.id):
                comparison = replace(comparison, misfit=misfits[baseline.id])
            comparison = replace(comparison, sentence=verdict_of(comparison).sentence)
        rate, cases = run.summary.pass_rate, int((outcomes[run.id].decided > 0).sum())
        interval = wilson(rate, cases) if rate is not None and cases else None
        fields = Panel(run.plan.metrics).fields(run.plan.layout, run.summary.metrics)
        entries.append(Entry(run, names[run.id], interval, cases, comparison, fields))
    board = Board(entries, history_of(runs.listed(db, benchmark_id=baseline.benchmark_id), baseline))
    return Analysis(replace(board, is_behind=_behind_leader(db, board, outcomes)), pairings)


def _behind_leader(db: Transaction, board: Board, outcomes: dict[int, Outcomes]) -> dict[int, bool]:
    """The best run is wrongly put behind only by one of its own tests, so their number is the correction."""
    leader, *others = ranked = [entry.run for entry in board.ranked]
    is_alike = board.has_same_cases and not any(one.unlike_metrics for one in board.comparisons)
    if not (others[1:] and is_alike and all(run.status == "finished" for run in ranked)):
        return {}
    found = {}
    for run in (run for run in others if run.summary.pass_rate is not None):
        pairing = Pairing(db, outcomes[run.id], outcomes[leader.id])
        found[run.id] = pass_rate_test(pairing, len(board.comparisons))[1] == "better"
    return found

"""Ending the runs whose budget ran out after their round's question was settled."""

import math

from evalcore.display.decisions import worded
from evalcore.store import decisions, results, runs, tasks
from evalcore.store.database import Transaction


def finish_paused(db: Transaction, run_id: int) -> None:
    """Of this run's round. They need no more money."""
    run = runs.get(db, run_id)
    decision = run.decision
    if not (run.plan.settings.decide and decision and decision.is_settled):
        return
    progress = decisions.progress(db, run.round_id)
    paused = {own for own in progress if progress[own].status == "paused"} - {*decision.released}
    if not paused:
        return
    contenders = []
    for contender in decision.contenders:
        if (own := contender.run_id) in paused:
            decisions.end_early(db, own, done := results.count_done(db, own))
            tasks.finish_run(db, own)
            cases = math.ceil(done / run.plan.settings.iterations)
            contender = contender.but(last=min(cases, contender.last or cases))
        contenders.append(contender)
    decisions.put(db, run.round_id, worded(decision.but(contenders=contenders)))
    runs.keep_summaries(db)

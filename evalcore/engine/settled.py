"""Ending the runs whose budget ran out after their round's question was settled."""

from evalcore.display.decisions import worded
from evalcore.store import decisions, results, runs, tasks
from evalcore.store.database import Transaction


def finish_paused(db: Transaction, run_id: int) -> None:
    """Of this run's round. They need no more money."""
    run = runs.get(db, run_id)
    settings, decision = run.plan.settings, run.decision
    # With several iterations, some cases would be left half asked.
    if not (settings.decide and decision and decision.is_settled and settings.iterations == 1):
        return
    progress, contenders = decisions.progress(db, run.round_id), []
    for contender in decision.contenders:
        own = contender.run_id
        if own in progress and progress[own].status == "paused" and own not in decision.released:
            decisions.end_early(db, own, done := results.count_done(db, own))
            tasks.finish_run(db, own)
            contender = contender.but(last=min(done, contender.last or done))
        contenders.append(contender)
    decisions.put(db, run.round_id, worded(decision.but(contenders=contenders)))
    runs.keep_summaries(db)

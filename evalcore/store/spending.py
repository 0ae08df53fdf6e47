"""What a run's cases have taken so far, and so what further ones would."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, Table, func, select

from evalcore.store.positions import same_key
from evalcore.store.tables import OPEN, conversations, runs, scores, turns


class Usage(NamedTuple):
    # Dollars for an answered conversation of the track.
    answer: float | None
    # For a further case, with its judges.
    calls: float
    cost: float | None


def usage(db: Connection, run_id: int, judged: Sequence[str], round_cases: int) -> Usage:
    """Going by what it has stored. `judged` are the metrics that call a judge."""
    own, is_open = conversations.c.run_id == run_id, conversations.c.verdict == OPEN
    done = db.scalar(select(func.count()).where(own, ~is_open, conversations.c.error.is_(None)))
    if not done:
        return Usage(None, 0, None)
    total = db.execute(select(runs.c.total + runs.c.not_asked).where(runs.c.id == run_id)).scalar_one()

    def spent(table: Table, is_call: ColumnElement[bool]) -> Usage:
        totals = select(
            conversations.c.verdict, func.count(), func.sum(table.c.cost), func.count(table.c.cost)
        )
        of_run = (table.c.run_id == run_id) & same_key(table, conversations)
        query = totals.where(own, conversations.c.error.is_(None), of_run, is_call).group_by(
            conversations.c.verdict
        )
        sums = np.zeros((2, 3))
        for verdict, *figures in db.execute(query):
            sums[int(verdict == OPEN)] += [figure or 0 for figure in figures]
        # What reused conversations bring with them will not be paid for.
        calls = max(0.0, float(sums[0, 0] / done - sums[1, 0] / max(1, total - done)))
        cost = calls * float(sums[0, 1] / max(1, sums[0, 0]))
        is_priced, iterations = sums[0, 0] == sums[0, 2], total / round_cases
        so_far = float(sums[0, 1] / done)
        return (
            Usage(so_far, calls * iterations, cost * iterations)
            if is_priced
            else Usage(None, calls * iterations, None)
        )

    track = spent(turns, turns.c.latency_ms.is_not(None))
    if not judged:
        return track
    judges = spent(scores, scores.c.name.in_(judged) & (scores.c.status != "skipped"))
    cost = None if track.cost is None or judges.cost is None else track.cost + judges.cost
    return Usage(track.answer, track.calls + judges.calls, cost)

"""A look at a round's results so far, which brings its decision up to date."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalcore.analysis.deciding.rules import Referee, Results
from evalcore.betting import Tally
from evalcore.display.decisions import worded
from evalcore.domain.runs.benchmarks import Plan
from evalcore.domain.runs.decisions import Contender, Decision, Forecast, expense_of
from evalcore.scorers.metric_set import MetricSet
from evalcore.store import per_case, spending
from evalcore.store.database import Transaction

_FORECAST_STEP = 1.1


def look(
    db: Transaction, earlier: Decision, plan: Plan, order: NDArray[np.int64], last: int | None
) -> Decision:
    """At the first `earlier.cases` positions of `order`. A track that leaves stops after `last` cases."""
    judged = [name for name, scorer in MetricSet(plan.metrics).scorers.items() if scorer.judges]
    results: dict[int, Results] = {}
    changes: dict[int, dict[str, Any]] = {}
    for contender in earlier.still_in:
        usage = spending.usage(db, contender.run_id, judged, earlier.total)
        own = results[contender.run_id] = _results(db, contender.run_id, order[: earlier.cases], usage.answer)
        is_decided = len(own.shares) > 0
        changes[contender.run_id] = {
            "cases": earlier.cases,
            "rate": own.rate if is_decided else None,
            "interval": Tally.of(own.shares).interval() if is_decided else None,
            "errors": int(own.errors.sum()),
            "calls": usage.calls,
            "cost": usage.cost,
        }
    referee = Referee(earlier.question, results, len(earlier.contenders))
    left, winner_id = referee.rule()
    for run_id in results:
        if run_id in left or winner_id is not None:
            changes[run_id] |= {"place": left.get(run_id, "in"), "last": last}
    contenders = [contender.but(**changes.get(contender.run_id, {})) for contender in earlier.contenders]
    if winner_id is not None and (passing := [own for own in contenders if own.place == "no_worse"]):
        winner_id = max(passing, key=lambda contender: contender.rate or 0).run_id
    decision = earlier.but(
        contenders=contenders,
        winner_id=winner_id,
        is_withdrawn=False,
    )
    is_open = winner_id is None and 0 < decision.cases < decision.total
    return worded(decision.but(forecast=_forecast(decision, referee) if is_open else None))


def _results(db: Transaction, run_id: int, wanted: NDArray[np.int64], cost: float | None) -> Results:
    positions, codes = (column.astype(np.int64) for column in per_case.verdicts(db, run_id))
    size = int(wanted.max(initial=0)) + 1
    passed, failed, errors = (
        np.bincount(positions[codes == per_case.VERDICTS.index(verdict)], minlength=size)[wanted] * 1.0
        for verdict in ("pass", "fail", "error")
    )
    return Results(passed, failed, errors, cost)


def _forecast(decision: Decision, referee: Referee) -> Forecast:
    going: Mapping[int, Contender] = {contender.run_id: contender for contender in decision.still_in}
    asked: list[tuple[Contender, float]] = []
    cases, winner_id = float(decision.cases), None
    while winner_id is None and cases < decision.total:
        further = min(decision.total, cases * _FORECAST_STEP) - cases
        asked += [(contender, further) for contender in going.values()]
        cases += further
        left, winner_id = referee.rule(cases / decision.cases)
        going = {run_id: contender for run_id, contender in going.items() if run_id not in left}
    calls, cost = expense_of(asked)
    return Forecast(calls=calls, cost=cost, settles=winner_id is not None)

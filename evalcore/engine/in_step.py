"""Taking a round's cases in one random order, with its runs in step, and stopping once that is enough.

The runs may be in different processes, so they know of each other only through the database.
"""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Iterator
from itertools import batched, chain, islice
from typing import NamedTuple

import numpy as np

from evalcore.analysis.deciding.looking import look
from evalcore.display.decisions import withdrawn, worded
from evalcore.domain.comparing.comparisons import names_of
from evalcore.domain.runs.decisions import Contender, Decision, Question
from evalcore.domain.runs.runs import Run
from evalcore.engine.lease import Ending, Lease
from evalcore.models.halt import Halt
from evalcore.store import decisions, drawing, results, runs
from evalcore.store.database import Transaction

# A run may be ahead of the last look by so many cases, and this share of those before.
_LEAD, _LEAD_SHARE = 24, 0.08
# The next look is due after this share of that lead.
_LOOK_AFTER = 0.4
# Under a budget, it may be ahead of the slowest run by so many cases, or this share of what the money buys.
_LEAST_BUDGET_LEAD, _BUDGET_LEAD_SHARE = 4, 0.1
# After waiting this long for a run that no worker has, it gives its own place to that one.
_PATIENCE_SECONDS = 3


class _Limit(NamedTuple):
    """How many cases a run may have begun."""

    cases: int
    is_last: bool = False
    # How the run ends, where those that it waits for will not come.
    ending: Ending | None = None
    # Whether it waits for a run that no worker has.
    lacks_a_worker: bool = False


class InStep:
    def __init__(self, lease: Lease, run: Run, halt: Halt) -> None:
        self._lease, self._run, self._halt = lease, run, halt
        self._database = lease.runtime.database
        with self._database.read() as db:
            self._automatic, self._order = drawing.positions_of(db, run)
            self._others = {
                run_id
                for run_id, own in decisions.progress(db, run.round_id).items()
                if self._is_at_work(own)
            } - {run.id}
        self._ranks = dict.fromkeys(self._automatic, -1) | {at: rank for rank, at in enumerate(self._order)}
        # The conversations that were handed out and have no verdict yet, by the rank of their case.
        self._open: Counter[int] = Counter()
        self._next = 0
        # What stopped early keeps to its cases, and scoring again waits for nobody.
        self._limit = _Limit(0)
        if run.not_asked or not run.asks_track:
            self._limit = _Limit(run.reached if run.not_asked else len(self._order), is_last=True)
        self._moved = asyncio.Event()
        self._stalled_since = math.inf
        self.ending: Ending | None = None
        # Up to its first gap at once, so that `reached` is right from the start.
        left = self._left()
        self.pending = chain([*islice(left, 1)], left)

    @property
    def reached(self) -> int:
        """The cases that have their verdicts without a gap, from the start of the order."""
        return max(0, min(self._open, default=self._next))

    @property
    def is_stalled(self) -> bool:
        return self._limit.cases <= self.reached < len(self._order) and not self._limit.is_last

    @property
    def has_ended_early(self) -> bool:
        return self._limit.is_last and self._limit.cases <= self.reached < len(self._order)

    async def admits(self, pending: results.Pending) -> bool:
        """Waits until it is that case's turn. False if that will not come."""
        while self._ranks[pending.key[0]] >= self._limit.cases:
            if self._limit.is_last or self.ending:
                return False
            with self._halt.interruptible():
                await self._moved.wait()
        return True

    def finish(self, pending: results.Pending) -> None:
        rank = self._ranks[pending.key[0]]
        self._open[rank] -= 1
        if not self._open[rank]:
            del self._open[rank]

    def record(self, db: Transaction, reached: int, *, is_ending: bool = False) -> None:
        """In the transaction that stores the verdicts, so that only one run makes each look."""
        if self._run.not_asked:
            return
        decisions.note_reached(db, self._run.id, reached)
        if not self._run.asks_track:
            return
        progress = decisions.progress(db, self._run.round_id)
        if self._run.plan.settings.decide:
            self._look_if_due(db, progress, is_ending)
        elif is_ending and len(progress) > 1:
            self._take_stock(db, progress)

    async def follow(self) -> None:
        """Learn how far the others have come."""
        if self._limit.is_last:
            return
        limit, before = await asyncio.to_thread(self._read_limit), self._limit
        # What was begun is finished, even if another run has gone back to its errors.
        self._limit = limit if limit.is_last else limit._replace(cases=max(limit.cases, before.cases))
        is_unstaffed = self.is_stalled and limit.lacks_a_worker
        self._stalled_since = min(self._stalled_since, time.monotonic()) if is_unstaffed else math.inf
        if time.monotonic() - self._stalled_since > _PATIENCE_SECONDS:
            self.ending = Ending("queued")
        elif self.is_stalled:
            self.ending = limit.ending
        if self._limit != before or self.ending:
            self._moved.set()
            self._moved = asyncio.Event()

    def _left(self) -> Iterator[results.Pending]:
        positions = [*self._automatic, *self._order]
        for chunk in batched(positions, results.cases_at_once(self._run), strict=False):
            with self._database.read() as db:
                found = results.pending_at(db, self._run, chunk)
            self._open.update(self._ranks[pending.key[0]] for pending in found)
            self._next = self._ranks[chunk[-1]] + 1
            yield from sorted(found, key=lambda pending: self._ranks[pending.key[0]])

    def _is_at_work(self, other: decisions.Progress) -> bool:
        """Another command's queued run may be waiting for the budget that this one holds."""
        is_for_us = other.for_worker and self._lease.shutdown is not None
        if other.status == "queued":
            return is_for_us or other.executor == self._lease.executor
        if other.status == "interrupted":
            return is_for_us and not self._run.plan.live
        return other.status in ("running", "stopping")

    def _read_limit(self) -> _Limit:
        with self._database.read() as db:
            progress = decisions.progress(db, self._run.round_id)
            decision = decisions.get(db, self._run.round_id) if self._run.plan.settings.decide else None
        cases = len(self._order)
        own = decision and decision.of(self._run.id)
        if decision and own:
            if self._run.id in decision.released:
                return _Limit(cases, is_last=True)
            if own.last is not None:
                return _Limit(own.last, is_last=True)
            waited_for = [contender.run_id for contender in decision.still_in if contender.run_id in progress]
            cases = min(cases, decision.cases + _lead(decision.cases))
        else:
            waited_for = [
                run_id
                for run_id in self._others & progress.keys()
                if self._is_at_work(progress[run_id]) or progress[run_id].status == "paused"
            ]
        others = [progress[run_id] for run_id in waited_for if run_id != self._run.id]
        slowest = min((other.reached for other in others), default=len(self._order))
        if (budget := self._lease.budget) and others:
            # Until each has answered, the others are taken to cost what this one does.
            bought = min(slowest, self.reached) or self.reached / (len(others) + 1)
            affordable = bought / max(budget.share_spent, 1e-9)
            cases = min(cases, slowest + max(_LEAST_BUDGET_LEAD, int(affordable * _BUDGET_LEAD_SHARE)))
        behind = [other for other in others if other.reached < self.reached]
        halted = next((other for other in behind if not self._is_at_work(other)), None)
        lacks_a_worker = any(
            other.for_worker and other.status in ("queued", "interrupted") for other in behind
        )
        is_worker = self._lease.shutdown is not None
        return _Limit(
            cases, ending=halted and _ending_beside(halted), lacks_a_worker=lacks_a_worker and is_worker
        )

    def _look_if_due(self, db: Transaction, progress: dict[int, decisions.Progress], is_ending: bool) -> None:
        decision = decisions.get(db, self._run.round_id) or self._first_decision(db)
        if decision.is_settled:
            return
        # A run that was deleted is out of the question, and a question needs two.
        present = [contender for contender in decision.contenders if contender.run_id in progress]
        has_baseline = present[:1] == [*decision.contenders[:1]] or decision.question.goal != "no_worse"
        if not (present[1:] and has_baseline and any(contender.place == "in" for contender in present)):
            decisions.put(db, self._run.round_id, withdrawn(decision.but(released=[*progress])))
            return
        decision = decision.but(contenders=present)
        cases = min(progress[contender.run_id].reached for contender in decision.still_in)
        due = min(decision.total, decision.cases + max(1, int(_lead(decision.cases) * _LOOK_AFTER)))
        # A run that ends looks once more, as it may have asked its errors again.
        if cases >= decision.cases if is_ending else cases >= max(due, decision.cases + 1):
            last = min(decision.total, max(cases, decision.cases + _lead(decision.cases)))
            decision = look(db, decision.but(cases=cases), self._run.plan, np.array(self._order), last)
            decisions.put(db, self._run.round_id, decision)

    def _take_stock(self, db: Transaction, progress: dict[int, decisions.Progress]) -> None:
        """With a budget and no question, no track is dropped, but a pause says which are still in."""
        cases, decision = min(own.reached for own in progress.values()), None
        if 0 < cases < len(self._order):
            so_far = self._first_decision(db).but(cases=cases)
            decision = look(db, so_far, self._run.plan, np.array(self._order), None)
        decisions.put(db, self._run.round_id, decision)

    def _first_decision(self, db: Transaction) -> Decision:
        of_round = runs.listed(db, ids=[*decisions.progress(db, self._run.round_id)])
        names = names_of(of_round)
        contenders = tuple(Contender(run_id=run.id, track=run.track, name=names[run.id]) for run in of_round)
        question = self._run.plan.settings.decide or Question()
        decision = worded(Decision(question=question, total=len(self._order), contenders=contenders))
        decisions.put(db, self._run.round_id, decision)
        return decision


def _lead(cases: int) -> int:
    return _LEAD + int(cases * _LEAD_SHARE)


def _ending_beside(other: decisions.Progress) -> Ending:
    if other.status == "paused":
        return Ending("paused", other.message)
    return Ending("stopped", "It keeps in step with another run of its round, which has stopped.")

"""The handler of a task in which a judge names the causes of failures, and gives each failure one."""

import random
from collections.abc import Iterator
from functools import partial
from itertools import batched, islice

from evalcore.domain.errors import InputError
from evalcore.domain.explaining.explanations import BUILT_IN_CAUSES, Cause, Label
from evalcore.domain.runs.results import Conversation, Key
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import count_of
from evalcore.domain.tracks.tracks import ModelSpec
from evalcore.domain.value import Value
from evalcore.engine.errand import Errand
from evalcore.engine.lease import Ending, Lease
from evalcore.scorers.judges.failures import cause_of, proposed_causes
from evalcore.store import causes, results, runs
from evalcore.store.database import Transaction

KIND = "labelling"
READ_TO_PROPOSE = 24
_AT_ONCE, _READ_AT_ONCE = 64, 200
# A judge would explain these by what little was said.
_BEYOND_DOUBT = ("cut_off", "empty")


class Labelling(Value):
    run_ids: tuple[int, ...]
    judge: ModelSpec
    # Whether to propose further causes, and ask again about the failures that fitted none.
    proposes: bool

    def left(self, db: Transaction, run: Run) -> list[Key]:
        given = causes.labels(db, run.id)

        def is_open(label: Label | None) -> bool:
            return label is None or (self.proposes and not label.overrules)

        return [key for key in causes.first_failures(db, run.id) if is_open(given.get(key[0]))]


def group_of(run_id: int) -> str:
    return f"labels of {run_id}"


def read(db: Transaction, run: Run, keys: list[Key]) -> list[Conversation]:
    wanted = set(keys)
    return [own for own in results.at_positions(db, run, [key[0] for key in keys]) if own.key in wanted]


async def label_failures(lease: Lease) -> Ending:
    return await _Labeller(lease).supervise()


class _Labeller(Errand[tuple[int, int, Label]]):
    """Its results are a run's id, a position and the label."""

    def __init__(self, lease: Lease) -> None:
        super().__init__(lease)
        self._request = Labelling.model_validate_json(lease.task.payload)
        self._done = self._total = 0

    def said(self, *, is_over: bool) -> str:
        if is_over:
            return f"The judge labelled {count_of(self._done, 'failure')}."
        return f"{self._done:,} of {self._total:,} labelled" if self._done else "The judge is reading."

    def store(self, db: Transaction, results: list[tuple[int, int, Label]]) -> None:
        # A cause may have been merged away meanwhile. Its failures are then asked about next time.
        names = {*BUILT_IN_CAUSES, *causes.names(db)}
        for run in runs.listed(db, ids=[*{run_id for run_id, _, _ in results}]):
            own = {at: label for run_id, at, label in results if run_id == run.id and label.cause in names}
            causes.put_labels(db, run.id, own)

    async def work(self) -> None:
        with self.database.read() as db:
            left = [
                (run, self._request.left(db, run))
                for run in map(partial(runs.get, db), self._request.run_ids)
            ]
            named = causes.of_runs(db, [run for run, _ in left])
        self._total = sum(len(keys) for _, keys in left)
        if self._total and self._request.proposes:
            named += await self._propose(next(side for side in left if side[1]), named)
        if self._total and not named:
            raise InputError("It proposed no cause. Ask another judge, or add causes yourself.")
        await self.in_lanes(_AT_ONCE, partial(self._label_next, self._failures(left), named))

    async def _propose(self, side: tuple[Run, list[Key]], named: list[Cause]) -> list[Cause]:
        run, keys = side
        with self.database.read() as db:
            sample = read(db, run, random.Random(0).sample(keys, min(len(keys), READ_TO_PROPOSE)))
        known = [*named, *BUILT_IN_CAUSES.values()]
        proposed = await proposed_causes(self.services, self._request.judge, sample, known)
        with self.database.write() as db:
            # A worker that takes over must not propose once more.
            self.lease.renew(db, payload=self._request.but(proposes=False).model_dump_json())
            if proposed:
                causes.forget_unplaced(db, self._request.run_ids)
            return [causes.add(db, run.benchmark_id, *cause) for cause in proposed]

    def _failures(self, left: list[tuple[Run, list[Key]]]) -> Iterator[tuple[Run, Conversation]]:
        for run, keys in left:
            for some in batched(keys, _READ_AT_ONCE, strict=False):
                with self.database.read() as db:
                    found = read(db, run, list(some))
                yield from ((run, failure) for failure in found)

    async def _label_next(self, failures: Iterator[tuple[Run, Conversation]], named: list[Cause]) -> bool:
        from evalcore.scorers.diagnosis import diagnose

        for run, failure in islice(failures, 1):
            name, reason = str(diagnose(failure, run).cause), ""
            if name not in _BEYOND_DOUBT:
                name, reason = await cause_of(self.services, self._request.judge, failure, named)
            self.unstored.append((run.id, failure.position, Label(name, reason)))
            self._done += 1
            return True
        return False

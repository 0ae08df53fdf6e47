"""The handler of a task in which a judge names the causes of failures, and gives each failure one."""

import asyncio
import random
from collections.abc import Iterator
from functools import partial
from itertools import batched

from evalcore.domain.errors import EvalcoreError, JudgeError
from evalcore.domain.explaining.explanations import BUILT_IN_CAUSES, OTHER, Cause, Label
from evalcore.domain.figures import dollars
from evalcore.domain.runs.results import Conversation, Key
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import count_of
from evalcore.domain.tracks.tracks import ModelSpec
from evalcore.domain.value import Value
from evalcore.engine.lease import Ending, Lease, LeaseLostError
from evalcore.engine.services import Services
from evalcore.models.halt import Halt
from evalcore.scorers.diagnosis import diagnose
from evalcore.scorers.judges.failures import cause_of, proposed_causes
from evalcore.store import causes, results, runs
from evalcore.store.database import Transaction

KIND = "labelling"
READ_TO_PROPOSE = 24
_AT_ONCE, _READ_AT_ONCE = 64, 200
_STORE_SECONDS = 0.3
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


def read(db: Transaction, run: Run, keys: list[Key]) -> list[Conversation]:
    wanted = set(keys)
    return [own for own in results.at_positions(db, run, [key[0] for key in keys]) if own.key in wanted]


async def label_failures(lease: Lease) -> Ending:
    return await _Labeller(lease).supervise()


class _Labeller:
    def __init__(self, lease: Lease) -> None:
        self._lease, self._database = lease, lease.runtime.database
        self._request = Labelling.model_validate_json(lease.task.payload)
        self._halt = Halt()
        self._services = Services(lease.runtime, self._halt)
        self._unstored: list[tuple[int, int, Label]] = []
        self._done = self._total = 0
        self._errors: list[str] = []
        self._fatal = ""

    async def supervise(self) -> Ending:
        work, is_stopped = asyncio.create_task(self._work()), False
        try:
            while True:
                is_over = bool((await asyncio.wait([work], timeout=_STORE_SECONDS))[0])
                labels, self._unstored = self._unstored, []
                is_stopped |= await self._lease.persisting(partial(asyncio.to_thread, self._store, labels))
                if is_over:
                    break
                if is_stopped or self._lease.is_shutting_down:
                    self._halt.request()
        finally:
            work.cancel()
        if not work.cancelled():
            work.result()
        meters = self._services.meters
        cost = sum(meter.spent for meter in meters) if all(meter.is_known for meter in meters) else None
        said = f"The judge labelled {count_of(self._done, 'failure')}. Cost: {dollars(cost)}."
        if self._fatal or self._errors:
            return Ending(
                "failed", f"{said} {self._fatal or f'{len(self._errors):,} more failed: {self._errors[0]}'}"
            )
        if self._halt.requested:
            return Ending("stopped", said) if is_stopped else Ending("queued")
        return Ending("finished", said)

    def _store(self, labels: list[tuple[int, int, Label]]) -> bool:
        message = f"{self._done:,} of {self._total:,} labelled" if self._done else "The judge is reading."
        spent = sum(meter.spent for meter in self._services.meters)
        with self._database.write() as db:
            is_stopped = self._lease.renew(db, message=message, spent=spent)
            present = runs.listed(db, ids=[*{run_id for run_id, _, _ in labels}]) if labels else []
            # A cause may have been merged away meanwhile. Its failures are then asked about next time.
            names = {OTHER, *causes.names(db)}
            for run in present:
                own = {at: label for run_id, at, label in labels if run_id == run.id and label.cause in names}
                causes.put_labels(db, run.id, own)
        return is_stopped

    async def _work(self) -> None:
        try:
            with self._database.read() as db:
                left = [
                    (run, self._request.left(db, run))
                    for run in map(partial(runs.get, db), self._request.run_ids)
                ]
                named = causes.of_runs(db, [run for run, _ in left])
            self._total = sum(len(keys) for _, keys in left)
            if self._total and self._request.proposes:
                named += await self._propose(next(side for side in left if side[1]), named)
            failures = self._failures(left if named else [])
            await asyncio.gather(
                *(self._lane(failures, named) for _ in range(_AT_ONCE)), return_exceptions=True
            )
        except LeaseLostError:
            raise
        except EvalcoreError as error:
            self._fatal = str(error)

    async def _propose(self, side: tuple[Run, list[Key]], named: list[Cause]) -> list[Cause]:
        run, keys = side
        with self._database.read() as db:
            sample = read(db, run, random.Random(0).sample(keys, min(len(keys), READ_TO_PROPOSE)))
        known = [*named, *BUILT_IN_CAUSES.values()]
        proposed = await proposed_causes(self._services, self._request.judge, sample, known)
        with self._database.write() as db:
            # A worker that takes over must not propose once more.
            self._lease.renew(db, payload=self._request.but(proposes=False).model_dump_json())
            if proposed:
                causes.forget_unplaced(db, self._request.run_ids)
            return [causes.add(db, run.benchmark_id, *cause) for cause in proposed]

    def _failures(self, left: list[tuple[Run, list[Key]]]) -> Iterator[tuple[Run, Conversation]]:
        for run, keys in left:
            for some in batched(keys, _READ_AT_ONCE, strict=False):
                with self._database.read() as db:
                    found = read(db, run, list(some))
                yield from ((run, failure) for failure in found)

    async def _lane(self, failures: Iterator[tuple[Run, Conversation]], named: list[Cause]) -> None:
        while not self._halt.requested and (pending := next(failures, None)):
            run, failure = pending
            name, reason = str(diagnose(failure, run.plan).cause), ""
            try:
                if name not in _BEYOND_DOUBT:
                    name, reason = await cause_of(self._services, self._request.judge, failure, named)
            except JudgeError as error:
                self._errors.append(str(error))
            except Exception as error:
                self._fatal = self._fatal or str(error)
                self._halt.request()
            else:
                self._unstored.append((run.id, failure.position, Label(name, reason)))
                self._done += 1

"""The one loop: the user gives a step, the track replies, the turn is stored, scorers read it."""

import asyncio
from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol

from evalcore.domain.cases import Step
from evalcore.domain.documents import Document
from evalcore.domain.errors import CallError, FatalCallError
from evalcore.domain.metrics import Score
from evalcore.domain.results import Run, Turn, verdict_of
from evalcore.engine.recorder import Recorder
from evalcore.engine.runtime import Runtime
from evalcore.models.halt import Halt
from evalcore.scorers import scorer_for
from evalcore.scorers.base import Answer
from evalcore.store import documents
from evalcore.store.results import Pending
from evalcore.tracks.base import Ask, Responder, document_ids_for


class User(Protocol):
    """Whoever supplies the next message."""

    async def next_step(self, turns: Sequence[Turn]) -> Step | None: ...


class ScriptedUser:
    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps = steps

    async def next_step(self, turns: Sequence[Turn]) -> Step | None:
        return self._steps[len(turns)] if len(turns) < len(self._steps) else None


class Conversations:
    """Holds the conversations of one run."""

    def __init__(self, runtime: Runtime, run: Run, track: Responder, recorder: Recorder, halt: Halt) -> None:
        self._runtime = runtime
        self._track = track
        self._recorder = recorder
        self._halt = halt
        self._schema = run.plan.layout.fields
        self._scorers = {metric.name: scorer_for(metric) for metric in run.plan.metrics}
        self._document = lru_cache(maxsize=32)(self._read_document)

    async def hold(self, pending: Pending) -> None:
        try:
            exchanged = await self._converse(pending)
        except FatalCallError:
            raise
        except CallError as error:
            # Scoring the turns before the failure could only ever add fails, so none are scored.
            self._recorder.batch.add_conversation(pending.key, "error", str(error), ())
            return
        scores: list[Score] = []
        for step, turn in exchanged:
            answer = Answer(turn.number, step, turn.reply, self._runtime.models)
            for name, scorer in self._scorers.items():
                if scorer.needs_model:
                    with self._halt.interruptible():
                        scores += await scorer.scores(name, answer)
                else:
                    scores += await scorer.scores(name, answer)
        self._recorder.batch.add_conversation(pending.key, verdict_of(scores), None, scores)

    async def _converse(self, pending: Pending) -> list[tuple[Step, Turn]]:
        case, iteration = pending.case, pending.key[1]
        user: User = ScriptedUser(self._track.script(case, iteration))
        steps: list[Step] = []
        turns: list[Turn] = []
        while (step := await user.next_step(turns)) is not None:
            steps.append(step)
            if len(turns) < len(pending.turns):
                turns.append(pending.turns[len(turns)])
                continue
            if self._halt.requested:
                raise asyncio.CancelledError
            reply = await self._track.reply(
                Ask(case, iteration, steps, turns, self._documents(steps)), self._halt
            )
            turns.append(Turn(len(steps), step.text, reply))
            self._recorder.batch.add_turn(pending.key, turns[-1])
        return list(zip(steps, turns, strict=True))

    def _documents(self, steps: Sequence[Step]) -> list[Document]:
        return [self._document(one) for one in document_ids_for(steps, self._schema)]

    def _read_document(self, document_id: str) -> Document:
        with self._runtime.database.read() as db:
            return documents.get(db, document_id)

"""The one loop: the user gives a step, the track replies, the turn is stored, scorers read it."""

import asyncio
import uuid
from collections.abc import Sequence
from contextlib import nullcontext, suppress

from evalcore.chat.reasoning import why_unanswered
from evalcore.domain.datasets.cases import Step, document_ids, document_ids_for
from evalcore.domain.errors import CallError, FatalCallError, RejectedError, UnansweredError
from evalcore.domain.metrics.metrics import Score
from evalcore.domain.runs.results import Reply, Turn
from evalcore.domain.runs.runs import Run
from evalcore.domain.tracks.tracks import RecordedTrack, tools_of
from evalcore.engine.deliveries import Deliveries
from evalcore.engine.in_order import InOrder
from evalcore.engine.recorder import Recorder
from evalcore.engine.room import Room
from evalcore.engine.scoring import Scoring
from evalcore.engine.services import Services
from evalcore.engine.users import ScriptedUser, SimulatedUser, User
from evalcore.models.halt import Halt
from evalcore.models.journal import Journal, current_journal
from evalcore.store.journals import Entries
from evalcore.store.results import Pending
from evalcore.tracks.base import Ask, Responder


class Conversations:
    """Holds the conversations of one run."""

    def __init__(
        self, run: Run, track: Responder, services: Services, scoring: Scoring, recorder: Recorder, halt: Halt
    ) -> None:
        self._run = run
        self._track = track
        self._services = services
        self._scoring = scoring
        self._recorder = recorder
        self._halt = halt
        self._has_further_calls = bool(tools_of(run.spec)) or scoring.has_judge
        self._room = Room(halt)
        self._place = InOrder(halt).place if scoring.has_local_model else nullcontext
        self._deliveries = Deliveries(services, track)
        # The same after a resume, so that an agent finds the conversation it was in.
        self._id_prefix = uuid.uuid5(uuid.NAMESPACE_OID, f"{run.id} {run.created_at}").hex[:16]

    async def hold(self, pending: Pending) -> None:
        def keep(entries: Entries) -> None:
            self._recorder.batch.journals[pending.key] = entries

        several = self._has_further_calls or bool(pending.case.mission or pending.case.steps[1:])
        journal = Journal(pending.journal, keep, has_turns=bool(pending.turns), has_several_calls=several)
        current_journal.set(journal)
        try:
            ids = document_ids(pending.case, self._run.plan.layout.fields)
            if size := sum(map(self._deliveries.size_of, ids)):
                async with self._room.taking(size):
                    await self._hold(pending, journal)
            else:
                await self._hold(pending, journal)
        finally:
            self._release_budget(journal)

    def _release_budget(self, journal: Journal) -> None:
        if self._services.budget:
            self._services.budget.forget(journal)

    async def _hold(self, pending: Pending, journal: Journal) -> None:
        if pending.scores is not None:
            scores = await self._scored(pending, journal, pending.turns)
            journal.clear()
            self._recorder.batch.close_conversation(pending.key, scores)
            return
        try:
            turns, ended = await self._answered(pending, journal)
        except FatalCallError:
            raise
        except CallError as error:
            if isinstance(error, RejectedError | UnansweredError):
                # The turn's earlier steps may be the cause, and would then fail every resume.
                journal.clear()
            # Scoring the turns before the failure could only ever add fails, so none are scored.
            self._recorder.batch.add_conversation(pending.key, (), error=str(error))
            return
        scores = await self._scored(pending, journal, turns, ended)
        journal.clear()
        self._recorder.batch.add_conversation(pending.key, scores, ended=ended)

    async def _answered(self, pending: Pending, journal: Journal) -> tuple[list[Turn], str | None]:
        if self._run.asks_track:
            user = self._user(pending)
            return await self._converse(pending, user, journal), user.ended
        if pending.case.mission or len(pending.turns) < len(pending.case.steps):
            raise CallError("The run that was scored again had not answered this case.")
        return pending.turns, None

    async def _scored(
        self, pending: Pending, journal: Journal, turns: Sequence[Turn], ended: str | None = None
    ) -> list[Score]:
        scores: list[Score] = []
        try:
            async with self._place():
                await self._scoring.add_missing(scores, pending, turns)
                # An earlier conversation's judge may be waiting for it, while this one waits for that.
                self._release_budget(journal)
        except BaseException:
            # A stop or the budget came between two metrics, and the first may have been paid for.
            if pending.scores is None:
                self._recorder.batch.open_conversation(pending.key, ended)
            self._recorder.batch.add_scores(pending.key, scores)
            raise
        return scores

    def _user(self, pending: Pending) -> User:
        case, simulator = pending.case, self._run.plan.settings.simulator
        if case.mission and simulator and not isinstance(self._run.spec, RecordedTrack):
            limit = self._run.plan.settings.max_turns or case.mission.max_turns
            return SimulatedUser(case.steps[0], limit, pending.turns, simulator, self._services)
        return ScriptedUser(self._track.script(case, pending.key[1]))

    async def _converse(self, pending: Pending, user: User, journal: Journal) -> list[Turn]:
        position, iteration = pending.key
        # A UUID in form, which many agents insist on.
        digits = f"{self._id_prefix[:12]}4{self._id_prefix[13:]}8{position:010x}{iteration:05x}"
        conversation_id = f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"
        steps: list[Step] = []
        turns: list[Turn] = []
        while (step := await user.next_step(turns)) is not None:
            steps.append(step)
            if len(turns) < len(pending.turns):
                turns.append(pending.turns[len(turns)])
                continue
            if self._halt.requested:
                raise asyncio.CancelledError
            ids = document_ids_for(steps, self._run.plan.layout.fields)
            documents = await self._deliveries.of(ids) if ids else []
            ask = Ask(pending.case, iteration, steps, turns, documents, conversation_id)
            turns.append(Turn(len(steps), step.text, await self._reply(ask)))
            self._recorder.batch.add_turn(pending.key, turns[-1])
            journal.clear()
            if pause := self._run.plan.settings.pause:
                with suppress(asyncio.CancelledError), self._halt.interruptible():
                    await asyncio.sleep(pause)
        return turns

    async def _reply(self, ask: Ask) -> Reply:
        self._services.lulls.being_timed += 1
        try:
            reply = await self._track.reply(ask, self._halt)
        finally:
            self._services.lulls.being_timed -= 1
        if cause := why_unanswered(reply):
            raise UnansweredError(cause)
        return reply

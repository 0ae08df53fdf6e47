"""Scoring what is stored: each conversation, and at the end each case over its iterations."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from evalcore.chat.reasoning import separated
from evalcore.domain.metrics.metrics import Score
from evalcore.domain.runs.results import Conversation, Key, Turn, steps_answered
from evalcore.domain.runs.runs import Run
from evalcore.domain.tracks.tracks import ModelTrack, RecordedTrack
from evalcore.engine.services import Services
from evalcore.scorers.answer import Answer, Scene
from evalcore.scorers.automatic import check_handling
from evalcore.scorers.base import UndecidedError
from evalcore.scorers.metric_set import MetricSet
from evalcore.store.results import Pending

_QUICKLY_SCORED_CHARACTERS = 1000
_WAITING = UndecidedError("It is scored when all iterations are answered.")


class Scoring:
    def __init__(self, run: Run, services: Services) -> None:
        self._metric_set = MetricSet(run.plan.metrics)
        self._scene = Scene(services, run.plan, run.spec.system if isinstance(run.spec, ModelTrack) else "")
        self._is_of_stored_answers = not run.asks_track
        self._lulls = services.lulls
        # Answers that are all there at once are scored without a break.
        self._is_always_slow = (
            self._is_of_stored_answers or isinstance(run.spec, RecordedTrack) or self.has_local_model
        )
        self.over_iterations = self._metric_set.over_iterations
        self._per_turn = [metric for metric in self._metric_set.specs if metric not in self.over_iterations]

    @property
    def has_local_model(self) -> bool:
        return any(scorer.is_local for scorer in self._metric_set.scorers.values())

    @property
    def has_judge(self) -> bool:
        return any(scorer.judges for scorer in self._metric_set.scorers.values())

    async def prepare(self) -> None:
        for scorer in self._metric_set.scorers.values():
            await scorer.prepare(self._scene.services)

    async def add_missing(self, scores: list[Score], pending: Pending, turns: Sequence[Turn]) -> None:
        """Those that it already has are not paid for again."""
        case, kept = pending.case, {(score.metric, score.turn) for score in pending.scores or ()}
        if self._is_of_stored_answers or pending.scores is not None:
            # Answers that were stored in format 0004 or before still hold their reasoning.
            turns = [replace(turn, reply=separated(turn.reply)) for turn in turns]
        if case.trouble:
            scores.append(check_handling(case.trouble, turns))
            return
        steps = steps_answered(case, turns)
        for turn in turns:
            answer = Answer(self._scene, case, steps, turns, turn.number, pending.key[1], pending.rating)
            metrics = (
                [metric for metric in self._per_turn if (metric, turn.number) not in kept]
                if kept
                else self._per_turn
            )
            is_slow = self._is_always_slow or len(turn.reply.output) > _QUICKLY_SCORED_CHARACTERS
            await self._metric_set.add_scores(scores, answer, metrics, self._lulls.wait if is_slow else None)
        scores += [self._metric_set.unscored(metric, len(turns), _WAITING) for metric in self.over_iterations]

    async def across(self, conversations: Sequence[Conversation]) -> dict[Key, list[Score]]:
        """`conversations` are all iterations of some cases, in order."""
        answered = (conversation for conversation in conversations if not conversation.error)
        cases = [list(group) for _, group in groupby(answered, lambda conversation: conversation.position)]
        return {
            conversation.key: [replace(score, turn=len(conversation.turns)) for score in scores]
            for group, scores in zip(cases, await asyncio.gather(*map(self._of_case, cases)), strict=True)
            for conversation in group
        }

    async def _of_case(self, group: Sequence[Conversation]) -> list[Score]:
        case, turns = group[0].case, group[0].turns
        repeats = [conversation.last_words for conversation in group]
        answer = Answer(self._scene, case, steps_answered(case, turns), turns, len(turns), repeats=repeats)
        return await self._metric_set.scores(answer, self.over_iterations)

"""Scoring what is stored: each conversation, and at the end each case over its iterations."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from evalcore.domain.automatic import check_handling
from evalcore.domain.metrics import Score
from evalcore.domain.reasoning import separated
from evalcore.domain.results import Conversation, Key, Turn, steps_answered
from evalcore.domain.runs import Run
from evalcore.domain.tracks import ModelTrack, RecordedTrack
from evalcore.engine.helpers import Helpers
from evalcore.scorers.answer import Answer, Scene
from evalcore.scorers.base import UndecidedError
from evalcore.scorers.panel import Panel
from evalcore.store.results import Pending

_QUICKLY_SCORED_CHARACTERS = 1000
_WAITING = UndecidedError("It is scored when all iterations are answered.")


class Scoring:
    def __init__(self, run: Run, helpers: Helpers) -> None:
        self._panel = Panel(run.plan.metrics)
        self._scene = Scene(helpers, run.plan, run.spec.system if isinstance(run.spec, ModelTrack) else "")
        self._is_of_stored_answers = not run.asks_track
        self._lulls = helpers.lulls
        # Answers that are all there at once are scored without a break.
        self._is_always_slow = (
            self._is_of_stored_answers or isinstance(run.spec, RecordedTrack) or self.has_local_model
        )
        self.over_iterations = self._panel.over_iterations
        self._per_turn = [metric for metric in self._panel.specs if metric not in self.over_iterations]

    @property
    def has_local_model(self) -> bool:
        return any(one.is_local for one in self._panel.scorers.values())

    @property
    def has_judge(self) -> bool:
        return any(one.judges for one in self._panel.scorers.values())

    async def prepare(self) -> None:
        for scorer in self._panel.scorers.values():
            await scorer.prepare(self._scene.helpers)

    async def add_missing(self, scores: list[Score], pending: Pending, turns: Sequence[Turn]) -> None:
        """Those that it already has are not paid for again."""
        case, kept = pending.case, {(score.metric, score.turn) for score in pending.scores or ()}
        if self._is_of_stored_answers:
            # Answers that were stored in format 0004 or before still hold their reasoning.
            turns = [replace(turn, reply=separated(turn.reply)) for turn in turns]
        if case.trouble:
            scores.append(check_handling(case.trouble, turns))
            return
        steps = steps_answered(case, turns)
        for turn in turns:
            answer = Answer(self._scene, case, steps, turns, turn.number, pending.key[1], pending.rating)
            metrics = (
                [one for one in self._per_turn if (one, turn.number) not in kept] if kept else self._per_turn
            )
            is_slow = self._is_always_slow or len(turn.reply.output) > _QUICKLY_SCORED_CHARACTERS
            await self._panel.add_scores(scores, answer, metrics, self._lulls.wait if is_slow else None)
        scores += [self._panel.unscored(metric, len(turns), _WAITING) for metric in self.over_iterations]

    async def across(self, conversations: Sequence[Conversation]) -> dict[Key, list[Score]]:
        """`conversations` are all iterations of some cases, in order."""
        answered = (one for one in conversations if not one.error)
        cases = [list(group) for _, group in groupby(answered, lambda one: one.position)]
        return {
            one.key: [replace(score, turn=len(one.turns)) for score in scores]
            for group, scores in zip(cases, await asyncio.gather(*map(self._of_case, cases)), strict=True)
            for one in group
        }

    async def _of_case(self, group: Sequence[Conversation]) -> list[Score]:
        case, turns = group[0].case, group[0].turns
        repeats = [one.last_words for one in group]
        answer = Answer(self._scene, case, steps_answered(case, turns), turns, len(turns), repeats=repeats)
        return await self._panel.scores(answer, self.over_iterations)

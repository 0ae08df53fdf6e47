"""The stored record of a Live run's writing calls."""

import asyncio
from collections import defaultdict

from evalcore.domain.datasets.cases import ToolCall
from evalcore.domain.tracks.tools import Effect, EffectState
from evalcore.store import effects
from evalcore.store.database import Database
from evalcore.tracks.base import Ask


class StoredLedger:
    def __init__(self, database: Database, run_id: int) -> None:
        self._database = database
        self._run_id = run_id
        # What earlier attempts at each turn wrote, for the turns that are asked again.
        self._earlier: defaultdict[tuple[str, str], list[Effect]] = defaultdict(list)
        with database.read() as db:
            for turn, effect in effects.of_run(db, run_id):
                if effect.state != "undone":
                    self._earlier[turn, effect.tool].append(effect)

    async def begin(self, ask: Ask, call: ToolCall) -> Effect | int:
        turn = f"{ask.case.id} {ask.iteration} {len(ask.steps)}"
        if earlier := self._earlier.get((turn, call.name)):
            return earlier.pop(0)

        def record() -> int:
            with self._database.write() as db:
                return effects.add(db, self._run_id, turn, call)

        return await asyncio.to_thread(record)

    async def end(self, effect_id: int, state: EffectState, result: str) -> None:
        def record() -> None:
            with self._database.write() as db:
                effects.update(db, effect_id, state=state, result=result)

        await asyncio.to_thread(record)

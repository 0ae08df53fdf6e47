"""A model with a prompt."""

from collections.abc import Sequence

from evalcore.domain.cases import Case, Step
from evalcore.domain.results import Reply
from evalcore.models.chat import ChatModel
from evalcore.models.halt import Halt
from evalcore.tracks.base import Ask
from evalcore.tracks.messages import MessageBuilder


class ModelResponder:
    def __init__(self, model: ChatModel, messages: MessageBuilder) -> None:
        self._model = model
        self._messages = messages

    async def check(self) -> None:
        self._messages.check()
        await self._model.check()

    async def prepare(self) -> None:
        await self._model.prepare()

    def script(self, case: Case, iteration: int) -> Sequence[Step]:
        return case.steps

    async def reply(self, ask: Ask, halt: Halt) -> Reply:
        return await self._model.complete(self._messages.build(ask), halt)

"""The interface between the engine and a thing under test."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalcore.domain.datasets.cases import Case, Step, documents_at
from evalcore.domain.datasets.documents import Document
from evalcore.domain.datasets.fields import Schema
from evalcore.domain.runs.results import Reply, Turn
from evalcore.models.halt import Halt


@dataclass(frozen=True, slots=True)
class Ask:
    """The conversation so far. The last step is the one to answer."""

    case: Case
    iteration: int
    steps: Sequence[Step]
    turns: Sequence[Turn]
    documents: Sequence[Document]
    conversation_id: str = ""


def document_ids_for(steps: Sequence[Step], schema: Schema) -> list[str]:
    """Of the last step: those in force at it, and its file inputs."""
    return list(dict.fromkeys([*documents_at(steps, len(steps) - 1), *schema.files(steps[-1].fields)]))


class Responder:
    async def check(self) -> None:
        """Raise InputError for whatever would keep a run from working."""

    async def prepare(self) -> None:
        """Do the slow work that comes before the first reply."""

    def script(self, case: Case, iteration: int) -> Sequence[Step]:
        """The steps that the user takes in this conversation."""
        return case.steps

    async def reply(self, ask: Ask, halt: Halt) -> Reply:
        raise NotImplementedError

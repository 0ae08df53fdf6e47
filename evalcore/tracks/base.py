"""The interface between the engine and a thing under test."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalcore.domain.datasets.cases import Case, Step
from evalcore.domain.datasets.documents import Delivery, Document, DocumentInfo
from evalcore.domain.errors import InputError
from evalcore.domain.runs.results import Reply, Turn
from evalcore.domain.text import count_of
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


def text_or_file(
    document: DocumentInfo, remedy: str, *, takes_files: bool, wants_text_only: bool = False
) -> Delivery:
    """For what is no model, and so is given no pictures."""
    if takes_files:
        return Delivery(has_file=True)
    if not document.characters:
        raise InputError(f"The document '{document.name}' has no text. {remedy}")
    if document.scans and not wants_text_only:
        scanned = count_of(len(document.scans), "scanned page")
        raise InputError(f"It would miss {scanned} of the document '{document.name}'. {remedy}")
    return Delivery()


class Responder:
    async def check(self) -> None:
        """Raise InputError for whatever would keep a run from working."""

    async def prepare(self) -> None:
        """Do the slow work that comes before the first reply."""

    def delivery(self, document: DocumentInfo) -> Delivery:
        """Raise InputError if it cannot be given what the document holds."""
        return Delivery()

    def script(self, case: Case, iteration: int) -> Sequence[Step]:
        """The steps that the user takes in this conversation."""
        return case.steps

    async def reply(self, ask: Ask, halt: Halt) -> Reply:
        raise NotImplementedError

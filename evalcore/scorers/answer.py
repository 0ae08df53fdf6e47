"""All that a scorer gets to see, and the models that it may use."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from evalcore.chat.placeholders import Placeholders
from evalcore.domain.datasets.cases import Case, Step, ToolCall, document_ids_for
from evalcore.domain.datasets.documents import Document
from evalcore.domain.metrics.metrics import Inference
from evalcore.domain.runs.benchmarks import Plan
from evalcore.domain.runs.results import Conversation, Reply, Turn
from evalcore.domain.tracks.tracks import FunctionTrack, ModelSpec
from evalcore.parsing import templates

Json = dict[str, Any]


class Services(Protocol):
    async def ask(self, spec: ModelSpec, messages: list[Json], schema: Json | None = None) -> Reply:
        """With a `schema`, the reply is requested as structured output where the model offers that."""

    async def embed(self, name: str, texts: Sequence[str]) -> list[Any]: ...

    async def entail(
        self, pairs: Sequence[tuple[str, str]], *, multilingual: bool = False
    ) -> list[Inference]: ...

    async def load(self, embedder: str, *, entailment: bool = False) -> None:
        """Ahead of `embed` and `entail`, which say why if a model cannot be had."""

    async def call(self, function: FunctionTrack, answer: str, offered: Json) -> object: ...

    def rival(self, run_id: int, case: Case) -> Conversation | None:
        """The first iteration in another run, if that had the case as it stands."""

    def document(self, document_id: str) -> Document: ...

    def wordings_of(self, document_name: str) -> list[str]:
        """Of each document in the library that has this name."""


@dataclass(frozen=True)
class Scene:
    """What is the same for every answer of a run."""

    services: Services
    plan: Plan = field(default_factory=Plan)
    # The track's system prompt, with its placeholders.
    system: str = ""


@dataclass(frozen=True, slots=True)
class Answer:
    """One stored turn, with its step and its conversation."""

    scene: Scene
    case: Case
    steps: Sequence[Step]
    turns: Sequence[Turn]
    turn: int
    iteration: int = 1
    rating: int | None = None
    # For the metrics over iterations: the last answer of each iteration of the case.
    repeats: Sequence[str] = ()

    @property
    def services(self) -> Services:
        return self.scene.services

    @property
    def step(self) -> Step:
        return self.steps[self.turn - 1]

    @property
    def reply(self) -> Reply:
        return self.turns[self.turn - 1].reply

    @property
    def is_last(self) -> bool:
        return self.turn == len(self.turns)

    @property
    def replies(self) -> list[Reply]:
        """Those that the step's expectation covers: after unscripted turns, all that led to it."""
        is_first_scripted = self.turn == len(self.turns) - len(self.case.steps) + 1
        return [turn.reply for turn in self.turns[0 if is_first_scripted else self.turn - 1 : self.turn]]

    @property
    def calls(self) -> list[ToolCall]:
        return [call for reply in self.replies for call in reply.tool_calls]

    @property
    def sources(self) -> list[str]:
        """The context and documents given so far, and the context that the track says it retrieved."""
        given = self.steps[: self.turn]
        ids = document_ids_for(given, self.scene.plan.layout.fields)
        texts = [
            *(step.context for step in given),
            *(self.services.document(document_id).text for document_id in ids),
            *(
                text
                for turn in self.turns[: self.turn]
                for text in (turn.reply.extras or {}).get("context", ())
            ),
        ]
        return [text for text in dict.fromkeys(texts) if text.strip()]

    @property
    def system(self) -> str:
        plan, step = self.scene.plan, self.step if self.step.text else self.case.steps[0]
        reader = Placeholders(plan.layout, plan.settings.variables)
        own = templates.fill(self.scene.system, lambda name: reader.value(name, self.case, step))
        given = (
            message.content
            for step in self.case.steps
            for message in step.history
            if message.role == "system"
        )
        return "\n\n".join(filter(None, [own, *given]))

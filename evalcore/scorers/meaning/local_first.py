"""What `contextual_match` and `groundedness` share: a local model decides, or a judge, or each its part."""

from collections.abc import Awaitable, Callable
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from evalcore.domain.tracks.tracks import ModelSpec
from evalcore.scorers.answer import Answer, Services
from evalcore.scorers.base import Need, Result, UndecidedError, pass_at
from evalcore.scorers.extraction import TextScorer
from evalcore.scorers.judges.judging import Judged
from evalcore.scorers.meaning.embedding import EMBEDDING_MODEL

EVEN = 0.5


class LocalOrJudged(Judged, TextScorer):
    uses: ClassVar[tuple[Need, ...]] = ("local_model",)
    unit = "number"

    threshold: float | None = pass_at(EVEN, "The lowest chance that passes. A judge gives 1 or 0.")
    judge: ModelSpec | None = Field(default=None, title="Judge")
    when_unsure: Literal["keep", "review", "judge"] = Field(
        default="keep",
        title="When the local model is unsure",
        description="Keep its verdict and mark it, leave the case to Review, or ask the judge.",
    )

    @model_validator(mode="after")
    def _has_a_judge_to_ask(self) -> Self:
        if self.when_unsure == "judge" and not self.judge:
            raise ValueError("To send unsure answers to a judge, give its 'model'")
        return self

    @property
    def is_local(self) -> bool:
        return not self.judge or self.when_unsure == "judge"

    async def prepare(self, services: Services) -> None:
        if self.is_local:
            await super().prepare(services)
            await services.load(EMBEDDING_MODEL, entailment=True)

    async def decided(
        self, answer: Answer, locally: Callable[[], Awaitable[list[Result]]], **for_judge: object
    ) -> list[Result]:
        if self.is_local:
            try:
                results = await locally()
            except UndecidedError:
                if not self.judge:
                    raise
            else:
                if not results[0].unsure or self.when_unsure == "keep":
                    return results
                if self.when_unsure == "review":
                    raise UndecidedError(f"The local model is unsure. {results[0].reason}")
        return self.as_main(await self.ruling(answer, **for_judge))

"""The built-in judges that rate from 1 to 5. Their prompts are the files in judges/."""

from typing import Annotated

from pydantic import Field, StringConstraints

from evalcore.scorers.answer import Answer
from evalcore.scorers.base import Measure, Result, pass_at
from evalcore.scorers.judges.judging import Judged, prompt_of

Instructions = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class _Rated(Judged, Measure):
    unit = "number"

    threshold: float | None = pass_at(4, "The lowest rating, from 1 to 5, that passes.", 1, 5)


class Correctness(_Rated):
    """1 to 5: how correct the answer is, going by the expected one."""

    key = "correctness"
    uses = ("expected", "judge")
    title = "Correctness"
    summary = "A judge rates from 1 to 5 how correct the answer is, going by the expected one."
    example = {"input": "How long do I have to return it?", "expected": "30 days", "answer": "About a week."}

    prompt: str = prompt_of(key)


class Faithfulness(_Rated):
    """1 to 5: how well the answer keeps to your guidelines."""

    key = "faithfulness"
    title = "Faithfulness"
    summary = "A judge rates from 1 to 5 how well the answer keeps to your guidelines."
    needs = "Your guidelines."
    example = {"input": "Will I get my money back?", "answer": "I guarantee it."}
    prompt_options = ("guidelines",)

    guidelines: Instructions = Field(
        title="Guidelines",
        description="The rules that every answer must follow.",
        json_schema_extra={"long": True},
    )
    prompt: str = prompt_of(key)


class Relevance(_Rated):
    """1 to 5: how well the answer fits the system prompt and the input. With no system prompt it goes by the
    input.
    """

    key = "relevance"
    title = "Relevance"
    summary = "A judge rates from 1 to 5 how well the answer fits the system prompt and the input."
    needs = "A system prompt, in the track or given here."
    example = {
        "system": "You answer questions about our pizzas, and nothing else.",
        "input": "Which film should I see?",
        "answer": "Try the new space thriller.",
    }

    system: str | None = Field(
        default=None,
        title="System prompt",
        description="For agents and recorded answers, whose own is not known.",
        json_schema_extra={"long": True},
    )
    prompt: str = prompt_of(key)

    async def score(self, answer: Answer) -> list[Result]:
        return self.as_main(await self.ruling(answer, system=answer.system or self.system))


class Rubric(_Rated):
    """1 to 5 against a rubric in your own words. The judge also sees the expected answer and the context, if
    any.
    """

    key = "rubric"
    title = "Rubric"
    summary = "A judge rates the answer from 1 to 5 against a rubric in your own words."
    needs = "Your rubric."
    example = {"input": "My parcel is a week late.", "answer": "Check the tracking page."}
    prompt_options = ("rubric",)
    skips_without = ()

    rubric: Instructions = Field(
        title="Rubric", description="What a good answer does.", json_schema_extra={"long": True}
    )
    prompt: str = prompt_of(key)

"""What an answer took, and what people thought of it. Every run reports these; as metrics they can decide."""

from evalcore.domain import figures
from evalcore.domain.runs.results import RATINGS
from evalcore.domain.text import quoted
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import Limit, Measure, NotApplicableError, Result, UndecidedError, pass_at


class _Usage(Limit):
    group = "Operational"

    def _measured(self, value: float | None, verb: str) -> list[Result]:
        if value is None:
            raise UndecidedError(f"The answer's {self.title.lower()} is not known.")
        return [Result(value, f"The answer {verb} {figures.in_unit(value, self.unit)}.")]


class Latency(_Usage):
    key = "latency"
    title = "Latency"
    summary = "The time that an answer took. A run shows the median and the 95th percentile."
    needs = "A track that is called."
    example = {"latency_ms": "1800"}
    unit = "milliseconds"

    threshold: float | None = pass_at(None, "The most milliseconds that pass.", high=None)

    async def score(self, answer: Answer) -> list[Result]:
        return self._measured(answer.reply.latency_ms, "took")


class Tokens(_Usage):
    key = "tokens"
    title = "Token count"
    summary = "The tokens in and out that an answer used."
    needs = "A track that reports its usage."
    example = {"tokens": "640"}
    unit = "count"

    threshold: float | None = pass_at(None, "The most tokens that pass.", high=None)

    async def score(self, answer: Answer) -> list[Result]:
        sent, received = answer.reply.input_tokens, answer.reply.output_tokens
        return self._measured(
            None if sent is None or received is None else sent + received, "has a token count of"
        )


class Cost(_Usage):
    key = "cost"
    title = "Cost"
    summary = "What an answer cost in US dollars, without judges."
    needs = "A model with a price, or a track that reports its cost."
    example = {"cost": "0.004"}
    unit = "dollars"

    threshold: float | None = pass_at(None, "The most dollars that pass.", high=None)

    async def score(self, answer: Answer) -> list[Result]:
        return self._measured(answer.reply.cost, "cost")


class Errors(_Usage):
    """Failed tool calls, plus 1 for a cut-off answer. A turn with no answer is an error, never a fail."""

    key = "errors"
    title = "Errors"
    summary = (
        "Failed tool calls and cut-offs within an answer. A case with no answer is an error, never a fail."
    )
    needs = "Nothing."
    example = {"calls": '[{"name": "get_order", "error_code": "timeout"}]'}
    unit = "count"

    threshold: float | None = pass_at(None, "The most errors that pass.", high=None)

    async def score(self, answer: Answer) -> list[Result]:
        errors = [f"{call.name}: {call.error_code}" for call in answer.reply.tool_calls if call.error_code]
        errors += ["cut off by the token limit"] * answer.reply.cut_off
        return [Result(len(errors), f"Errors: {quoted(errors)}." if errors else "No errors.")]


class Rating(Measure):
    key = "rating"
    title = "People's rating"
    summary = "A reviewer's 1 to 5. With a threshold, a case needs review until it is rated."
    needs = "Someone on the Review page."
    example = {"rating": "4"}
    group = "Operational"
    unit = "number"

    threshold: float | None = pass_at(None, "The lowest rating that passes.", RATINGS[0], RATINGS[-1])

    async def score(self, answer: Answer) -> list[Result]:
        if not answer.is_last:
            raise NotApplicableError("A conversation is rated once, at its end.")
        return [self.of(answer.rating)]

    @staticmethod
    def of(rating: int | None) -> Result:
        if rating is None:
            raise UndecidedError("Nobody has rated it yet.")
        return Result(rating, f"Rated {rating} of {RATINGS[-1]}.")

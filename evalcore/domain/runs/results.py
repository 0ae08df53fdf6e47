"""What a run produces: turns, conversations and verdicts."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal, NamedTuple

from pydantic import Field

from evalcore.domain.datasets.cases import Case, Step, ToolCall
from evalcore.domain.metrics.metrics import Score
from evalcore.domain.value import Value

Verdict = Literal["pass", "fail", "error", "needs_review"]
Decision = Literal["pass", "fail"]
# A case's position in its round, and the iteration.
Key = tuple[int, int]

RATINGS = range(1, 6)
# Among a reply's extras: why earlier attempts at an agent's turn failed.
RETRIED = "retried_after"
REASONING = "reasoning"
# The `reasoning_content` of each round of a turn with tools, which DeepSeek wants back in later turns.
REASONING_BY_ROUND = "reasoning_by_round"


@dataclass(frozen=True, slots=True)
class Reply:
    """What a track answered. A figure that is not known is None, never zero."""

    output: str
    tool_calls: tuple[ToolCall, ...] = ()
    # Whatever else a metric may score, such as output fields or retrieved context.
    extras: dict[str, Any] | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    latency_ms: float | None = None
    cut_off: bool = False


def token_count(stated: object) -> int | None:
    return stated if isinstance(stated, int) and 0 <= stated < 2**31 else None


def total_of(replies: Sequence[Reply], figure: str) -> Any:
    """The sum of one figure, which is unknown if any part of it is."""
    parts = [getattr(reply, figure) for reply in replies]
    return sum(parts) if parts and None not in parts else None


@dataclass(frozen=True, slots=True)
class Turn:
    number: int
    input: str
    reply: Reply


class ResultFilter(NamedTuple):
    verdict: Verdict | None = None
    search: str = ""
    # Of cases that both passed and failed.
    is_flaky: bool = False
    is_retried: bool = False
    # Where a person's verdict differs from the metrics'.
    is_disputed: bool = False
    # The name of a yes-or-no value that is no.
    wrong: str | None = None
    # The name of one that is yes.
    right: str | None = None


class Review(Value):
    """What a person said about a conversation."""

    verdict: Decision | None = None
    rating: int | None = Field(default=None, ge=RATINGS[0], le=RATINGS[-1])
    comment: str | None = Field(default=None, max_length=10_000)
    # Given in a random sample, without seeing the scores.
    blind_verdict: Decision | None = None
    verdict_by: str | None = None


UNREVIEWED = Review.model_construct()


@dataclass(frozen=True, slots=True)
class Conversation:
    position: int
    iteration: int
    case: Case
    turns: tuple[Turn, ...]
    scores: tuple[Score, ...]
    scorer_verdict: Verdict
    # Why the track gave no (further) answer.
    error: str | None = None
    # Why a mission is over.
    ended: str | None = None
    review: Review = field(default_factory=lambda: UNREVIEWED)

    @property
    def key(self) -> Key:
        return self.position, self.iteration

    @property
    def verdict(self) -> Verdict:
        return self.review.verdict or self.scorer_verdict

    @property
    def calls_text(self) -> str:
        calls = (call for turn in self.turns for call in turn.reply.tool_calls)
        return "\n".join(f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}" for call in calls)

    @property
    def last_words(self) -> str:
        """What iterations are compared by: the last answer or, if that has no text, its tool calls."""
        reply = self.turns[-1].reply
        return reply.output or "\n".join(call.as_expected.stored() for call in reply.tool_calls)

    @property
    def output(self) -> str | None:
        return self.turns[-1].reply.output if self.turns and not self.error else None

    @property
    def is_retried(self) -> bool:
        return any(RETRIED in (turn.reply.extras or {}) for turn in self.turns)

    @property
    def final_answer(self) -> str | None:
        """What a metric read as the final answer of the last turn that it scored."""
        read = [score for score in self.scores if score.final_answer is not None]
        return max(read, key=lambda score: score.turn).final_answer if read else None

    def reading_of(self, turn: int) -> Score | None:
        """The score that says where that turn's final answer stands."""
        return next(
            (score for score in self.scores if score.turn == turn and score.read_at is not None), None
        )

    @property
    def is_unsure(self) -> bool:
        """Whether its verdict rests on a local model's doubtful score."""
        if self.review.verdict or self.scorer_verdict not in ("pass", "fail"):
            return False
        failing = [score.unsure for score in self.scores if score.passed is False]
        return all(failing) if failing else any(score.unsure for score in self.scores if score.passed)

    @property
    def telling_turn(self) -> int:
        """The place of the first turn that failed, or else of the last."""
        failed = [score.turn for score in self.scores if score.passed is False]
        return min(failed, default=len(self.turns) + bool(self.error) or 1) - 1

    @property
    def reason(self) -> str:
        """Why the conversation has its verdict."""
        if self.review.verdict:
            return f"A person's verdict. {self.review.comment or ''}".strip()
        return self.scorer_reason

    @property
    def scorer_reason(self) -> str:
        if self.error:
            return self.error
        deciding = [score for score in self.scores if score.decides]
        match self.scorer_verdict:
            case "pass" | "fail" as verdict:
                causes = [score for score in deciding if score.passed == (verdict == "pass")]
            case "error":
                causes = [score for score in deciding if score.status == "error"]
            case "needs_review":
                causes = [score for score in deciding if score.status == "undecided"] or deciding
        is_placed = len(self.turns) > 1 and not self.case.mission and self.scorer_verdict in ("fail", "error")
        reasons = (f"Turn {score.turn}: {score.reason}" if is_placed else score.reason for score in causes)
        return " ".join(dict.fromkeys(reasons)) or "No metric has a pass rule."

    @property
    def values(self) -> dict[str, float | str | None]:
        """Each number's mean over the turns it was scored on, and each text as it was last given."""
        found: dict[str, list[Score]] = {}
        for score in self.scores:
            found.setdefault(score.name, []).extend((score,) if score.status == "scored" else ())
        return {name: _over_turns(scores) for name, scores in found.items()}


def most_telling(conversations: Sequence[Conversation]) -> Conversation:
    """The iteration that went wrong is the one worth reading first."""
    if len(conversations) == 1:
        return conversations[0]
    return min(
        conversations,
        key=lambda conversation: (
            conversation.verdict == "pass",
            conversation.verdict != "fail",
            not conversation.is_retried,
        ),
    )


def _over_turns(scores: Sequence[Score]) -> float | str | None:
    if not scores or scores[-1].value is None:
        return scores[-1].text if scores else None
    if len(scores) == 1:
        return scores[0].value
    return fmean([score.value or 0 for score in scores], [score.weight or 1 for score in scores])


def verdict_of(scores: Iterable[Score]) -> Verdict:
    deciding = [score for score in scores if score.decides]
    if any(score.passed is False for score in deciding):
        return "fail"
    statuses = {score.status for score in deciding}
    if "error" in statuses:
        return "error"
    return "pass" if "scored" in statuses and "undecided" not in statuses else "needs_review"


def steps_answered(case: Case, turns: Sequence[Turn]) -> Sequence[Step]:
    """The step that each turn is scored against. Turns that no script wrote expect nothing."""
    if len(turns) == len(case.steps):
        return case.steps
    first = case.steps[0]
    unscripted = Step(context=first.context, documents=first.documents)
    return [unscripted] * (len(turns) - len(case.steps)) + list(case.steps)

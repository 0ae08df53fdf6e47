"""A run's totals."""

from datetime import datetime
from typing import Any, NamedTuple

from pydantic import Field

from evalcore.domain.metrics.metrics import Figure
from evalcore.domain.value import Value

# Between the expected and the given label in a score's text.
CONFUSED_WITH = " → "


class MetricSummary(Value):
    """The totals of one of a metric's values. Counts are conversations."""

    metric: str = ""
    mean: float | None = None
    is_pooled: bool = False
    scored: int = 0
    # Those whose value is 1 on every turn.
    ones: int = 0
    errors: int = 0
    first_error: str | None = None
    # An expected label, a given one, and on how many turns.
    confusion: tuple[tuple[str, str, int], ...] = ()


class FieldTotal(NamedTuple):
    """How often an output field, or a column of its line items, was wrong. Counts are conversations."""

    # Of its value in the scores.
    name: str
    title: str
    # The field whose column it is.
    of: str
    wrong: int
    scored: int

    @property
    def accuracy(self) -> float:
        return 1 - self.wrong / self.scored

    @property
    def full_title(self) -> str:
        return f"{self.of}: {self.title}" if self.of else self.title


def pass_rate(passed: int, failed: int) -> float | None:
    return passed / (passed + failed) if passed + failed else None


class Summary(Value):
    """A run's totals. Counts are conversations."""

    total: int
    passed: int = 0
    failed: int = 0
    errors: int = 0
    # Of the errors, those in which the track gave no answer.
    unanswered: int = 0
    needs_review: int = 0
    # Of those that passed or failed, the ones that rest on a local model's doubtful score.
    unsure: int = 0
    decided_by_metrics: int = 0
    decided_by_people: int = 0
    blind_labels: int = 0
    rated: int = 0
    rating: float | None = None
    # By the name of each value.
    metrics: dict[str, MetricSummary] = Field(default_factory=dict)
    figures: dict[str, Figure] = Field(default_factory=dict)
    # Flaky cases, pass@k and pass^k.
    reliability: dict[str, Figure] = Field(default_factory=dict)
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    median_latency_ms: float | None = None
    p95_latency_ms: float | None = None
    cut_off: int = 0
    # Turns that an agent answered only when it was asked again.
    retried: int = 0
    # Conversations that were taken from earlier runs, their part of the cost, and the oldest one's time.
    reused: int = 0
    reused_cost: float = 0
    first_answered_at: datetime | None = None

    @property
    def all_figures(self) -> dict[str, Figure]:
        return self.figures | {
            name: figure for name, figure in self.reliability.items() if name not in self.figures
        }

    @property
    def done(self) -> int:
        return self.passed + self.failed + self.errors + self.needs_review

    @property
    def unfinished(self) -> int:
        return self.total - self.done

    @property
    def pass_rate(self) -> float | None:
        return pass_rate(self.passed, self.failed)

    @property
    def least_rate(self) -> float:
        """What the pass rate would be if all errors and unfinished conversations failed."""
        return self.passed / max(1, self.total - self.needs_review)

    @property
    def cost_of_one(self) -> float | None:
        """Of an answered conversation, or failed calls would make a track look cheap."""
        answered = self.done - self.unanswered
        return self.cost / answered if self.cost is not None and answered else None

    @property
    def tokens(self) -> int | None:
        if self.input_tokens is None or self.output_tokens is None:
            return None
        return self.input_tokens + self.output_tokens


def quantile(ordered: Any, share: float) -> float | None:
    """Of a sorted list or array, between its two nearest values."""
    if not len(ordered):
        return None
    at, part = divmod((len(ordered) - 1) * share, 1)
    low, high = ordered[int(at)], ordered[min(int(at) + 1, len(ordered) - 1)]
    return float(low + (high - low) * part)

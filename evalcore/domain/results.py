"""What a run produces: turns, conversations, verdicts and their totals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean
from typing import Any, Literal

from pydantic import Field

from evalcore.domain.benchmarks import Plan
from evalcore.domain.cases import Case, ToolCall
from evalcore.domain.metrics import Score
from evalcore.domain.text import count_of
from evalcore.domain.tracks import RecordedTrack, TrackSpec
from evalcore.domain.value import Value

Verdict = Literal["pass", "fail", "error", "needs_review"]
Status = Literal["queued", "running", "stopping", "finished", "stopped", "paused", "failed", "interrupted"]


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


@dataclass(frozen=True, slots=True)
class Conversation:
    position: int
    iteration: int
    case: Case
    turns: tuple[Turn, ...]
    scores: tuple[Score, ...]
    verdict: Verdict
    # Why the track gave no (further) answer.
    error: str | None = None
    # Why a mission is over.
    ended: str | None = None

    @property
    def output(self) -> str | None:
        return self.turns[-1].reply.output if self.turns and not self.error else None

    @property
    def reason(self) -> str:
        """Why the conversation has its verdict."""
        if self.error:
            return self.error
        deciding = [score for score in self.scores if score.decides]
        causes = {
            "pass": [score for score in deciding if score.passed],
            "fail": [score for score in deciding if score.passed is False],
            "error": [score for score in deciding if score.status == "error"],
            "needs_review": deciding,
        }[self.verdict]
        return " ".join(dict.fromkeys(score.reason for score in causes)) or "No metric has a pass rule."

    @property
    def values(self) -> dict[str, float | None]:
        """Each value's mean over the turns it was scored on."""
        found: dict[str, list[float]] = {}
        for score in self.scores:
            found.setdefault(score.name, []).extend(() if score.value is None else (score.value,))
        return {name: fmean(values) if values else None for name, values in found.items()}


def verdict_of(scores: Iterable[Score]) -> Verdict:
    deciding = [score for score in scores if score.decides]
    if any(score.passed is False for score in deciding):
        return "fail"
    if any(score.status == "error" for score in deciding):
        return "error"
    return "pass" if any(score.passed for score in deciding) else "needs_review"


def pass_rate(passed: int, failed: int) -> float | None:
    return passed / (passed + failed) if passed + failed else None


class MetricSummary(Value):
    mean: float | None = None
    scored: int = 0
    errors: int = 0
    first_error: str | None = None


class Summary(Value):
    """A run's totals. Counts are conversations."""

    total: int
    passed: int = 0
    failed: int = 0
    errors: int = 0
    needs_review: int = 0
    metrics: dict[str, MetricSummary] = Field(default_factory=dict)
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    median_latency_ms: float | None = None
    cut_off: int = 0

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
    def tokens(self) -> int | None:
        if self.input_tokens is None or self.output_tokens is None:
            return None
        return self.input_tokens + self.output_tokens

    @property
    def left_out(self) -> str:
        """What the pass rate does not cover, in words. Empty when it covers everything."""
        parts = [
            self.errors and count_of(self.errors, "error"),
            self.needs_review and f"{self.needs_review:,} to review",
            self.unfinished and f"{self.unfinished:,} unfinished",
        ]
        return ", ".join(part for part in parts if part)


@dataclass(frozen=True)
class Run:
    id: int
    round_id: int
    benchmark_id: int | None
    benchmark: str
    dataset: str
    track_id: int | None
    track: str
    version: int
    colour: int
    spec: TrackSpec
    plan: Plan
    status: Status
    # What a run is waiting for, or why it failed.
    message: str
    summary: Summary
    created_at: datetime
    is_draft: bool
    label: str
    note: str
    budget: float | None
    # What counts against the budget, and the part of it that judges and the simulator cost.
    spent: float
    evaluation_cost: float | None

    @property
    def name(self) -> str:
        extras = ", ".join(filter(None, ["draft" if self.is_draft else "", self.label]))
        return f"{self.track} v{self.version}" + (extras and f" ({extras})")

    @property
    def is_active(self) -> bool:
        return self.status in ("queued", "running", "stopping")

    @property
    def is_complete(self) -> bool:
        return self.status == "finished" and not self.summary.errors

    @property
    def can_resume(self) -> bool:
        has_failed_scores = any(metric.errors for metric in self.summary.metrics.values())
        return not self.is_active and (not self.is_complete or has_failed_scores)

    def iterations_of(self, trials: int) -> int:
        """How many conversations a case with this many recorded trials has in the run."""
        return trials if isinstance(self.spec, RecordedTrack) else self.plan.settings.iterations

    def meets(self, least_pass_rate: float) -> bool:
        """The gate: every case is decided and enough of them pass."""
        rate = self.summary.pass_rate
        is_decided = self.is_complete and not self.summary.needs_review
        return is_decided and rate is not None and rate >= least_pass_rate

    def to_dict(self) -> dict[str, Any]:
        summary = self.summary
        return {
            "id": self.id,
            "benchmark": self.benchmark,
            "track": self.track,
            "version": self.version,
            "draft": self.is_draft,
            "label": self.label or None,
            "note": self.note or None,
            "mode": "live" if self.plan.live else "proposal",
            "status": self.status,
            "message": self.message or None,
            "created_at": self.created_at.isoformat(timespec="seconds"),
            "total": summary.total,
            "passed": summary.passed,
            "failed": summary.failed,
            "errors": summary.errors,
            "needs_review": summary.needs_review,
            "unfinished": summary.unfinished,
            "pass_rate": summary.pass_rate,
            "cost": summary.cost,
            "evaluation_cost": self.evaluation_cost,
            "input_tokens": summary.input_tokens,
            "output_tokens": summary.output_tokens,
            "median_latency_ms": summary.median_latency_ms,
            "cut_off": summary.cut_off,
            "metrics": {name: metric.mean for name, metric in summary.metrics.items()},
        }


def default_pair(
    runs: Sequence[Run], baseline: Run | None = None, candidate: Run | None = None
) -> tuple[Run, Run] | None:
    """Fill in the baseline and candidate that a reader most likely wants. `runs` are newest first.

    A round's first track is its baseline. A round of one track is set against the run before it.
    """
    if baseline and candidate and baseline.id != candidate.id:
        return baseline, candidate
    anchor = candidate or baseline or next(iter(runs), None)
    if anchor is None or not (others := [run for run in runs if run.id != anchor.id]):
        return None
    other = min(
        others,
        key=lambda run: (
            run.round_id != anchor.round_id,
            run.benchmark != anchor.benchmark,
            run.id > anchor.id and run.round_id != anchor.round_id,
        ),
    )
    if baseline or candidate:
        return (other, anchor) if candidate else (anchor, other)
    return (anchor, other) if anchor.id < other.id else (other, anchor)

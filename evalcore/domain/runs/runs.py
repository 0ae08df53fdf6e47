"""Runs: one track version in a round."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from evalcore.domain.figures import percent
from evalcore.domain.runs.benchmarks import Plan
from evalcore.domain.runs.decisions import Decision
from evalcore.domain.runs.summaries import Summary
from evalcore.domain.runs.tasks import Status
from evalcore.domain.text import name_key
from evalcore.domain.tracks.connections import Price
from evalcore.domain.tracks.tracks import ModelTrack, RecordedTrack, TrackSpec

# A rescoring has another run's answers. A pairwise one holds a judge's rulings, and is in no list.
RunKind = Literal["run", "rescoring", "pairwise"]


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
    # What was billed, and the part of it that judges and the simulator cost.
    spent: float
    evaluation_cost: float | None
    # The most that calls of unknown cost may have taken of the budget besides.
    withheld: float
    # Those of the dataset's further columns that its function has read.
    columns_read: tuple[str, ...]
    kinds: tuple[str, ...]
    # Differs from the benchmark's once any of its cases is added, edited or removed.
    case_stamp: str
    # Of a run that was scored again: the run that got the answers.
    origin_id: int | None
    is_pinned: bool
    started_by: str | None
    kind: RunKind
    task_id: int
    # In a shuffled round: the cases that it has answered without a gap, from the start of the order.
    reached: int
    # The conversations that the round's question did not need. They are no part of its summary.
    not_asked: int
    # Of its round.
    decision: Decision | None
    # A pairwise judge's run is not, nor is a draft's trial.
    is_listed: bool

    def __repr__(self) -> str:
        summary = self.summary
        outcome = f"{percent(summary.pass_rate)} ({summary.passed:,} passed, {summary.failed:,} failed)"
        return f"<Run {self.id}, {self.name} on {self.benchmark}: {self.status}, {outcome}>"

    @property
    def answers_id(self) -> int:
        """The same for all runs that scored one set of answers."""
        return self.origin_id or self.id

    @property
    def asks_track(self) -> bool:
        return self.kind == "run"

    @property
    def name(self) -> str:
        if self.kind == "pairwise":
            return f"The judge on {self.track} v{self.version}"
        extras = ", ".join(
            filter(
                None,
                ["draft" if self.is_draft else "", self.label or ("" if self.asks_track else "scored again")],
            )
        )
        # Not "Extractor v2 v1".
        is_named_as_one = self.version == 1 and re.search(r"\bv\d+$", self.track)
        return (self.track if is_named_as_one else f"{self.track} v{self.version}") + (
            extras and f" ({extras})"
        )

    @property
    def is_active(self) -> bool:
        return self.status in ("queued", "running", "stopping")

    @property
    def is_complete(self) -> bool:
        return self.status == "finished" and not self.summary.errors

    @property
    def is_partial(self) -> bool:
        """Whether it stands for its round's cases by a random part of them."""
        return self.plan.is_shuffled and bool(self.not_asked or (self.asks_track and self.summary.unfinished))

    @property
    def needs_anytime_tests(self) -> bool:
        """Whether its results may have decided when it stopped."""
        return self.is_partial or bool(self.decision and self.id not in self.decision.released)

    @property
    def has_old_times(self) -> bool:
        """Whether it holds answers from another day, when the provider may have been slower or faster."""
        first = self.summary.first_answered_at
        return first is not None and first.date() != self.created_at.date()

    @property
    def can_resume(self) -> bool:
        has_failed_scores = any(metric.errors for metric in self.summary.metrics.values())
        is_through = self.is_complete if self.asks_track else self.status == "finished"
        return not self.is_active and (not is_through or has_failed_scores)

    @property
    def missing_kinds(self) -> list[str]:
        held = set(map(name_key, self.kinds))
        return [kind for kind in self.plan.settings.required_kinds if name_key(kind) not in held]

    @property
    def is_green(self) -> bool:
        return self.meets(1) and not self.missing_kinds

    def other_price_in(self, other: Run) -> tuple[Price, Price] | None:
        """Its own and the other's, where a connection's model was priced otherwise in each."""
        own, theirs = self.spec, other.spec
        if not (isinstance(own, ModelTrack) and isinstance(theirs, ModelTrack)) or own.price or theirs.price:
            return None
        old, new = self.plan.price_for(own), other.plan.price_for(theirs)
        is_one_model = (own.connection, own.model) == (theirs.connection, theirs.model)
        return (old, new) if is_one_model and old and new and old != new else None

    def iterations_of(self, trials: int) -> int:
        """How many conversations a case with this many recorded trials has in the run."""
        return trials if isinstance(self.spec, RecordedTrack) else self.plan.settings.iterations

    def meets(self, least_pass_rate: float) -> bool:
        """The gate: every case is decided and enough of them pass. If it stopped early, surely enough."""
        rate = self.summary.pass_rate
        if self.not_asked and rate is not None:
            from evalcore.betting import Tally

            rate = Tally.of_rate(rate, self.reached).interval()[0]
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
            "started_by": self.started_by,
            "total": summary.total,
            "passed": summary.passed,
            "failed": summary.failed,
            "errors": summary.errors,
            "needs_review": summary.needs_review,
            "unsure": summary.unsure,
            "unfinished": summary.unfinished,
            "not_asked": self.not_asked,
            "reused": summary.reused,
            "decision": self.decision and self.decision.to_dict(),
            "pass_rate": summary.pass_rate,
            "cost": summary.cost,
            "evaluation_cost": self.evaluation_cost,
            "input_tokens": summary.input_tokens,
            "output_tokens": summary.output_tokens,
            "median_latency_ms": summary.median_latency_ms,
            "p95_latency_ms": summary.p95_latency_ms,
            "cut_off": summary.cut_off,
            "retried": summary.retried,
            "rating": summary.rating,
            "decided_by_people": summary.decided_by_people,
            "scored_from": self.origin_id,
            "green": self.is_green,
            "metrics": {name: figure.value for name, figure in summary.all_figures.items()},
        }


@dataclass(frozen=True)
class Readiness:
    run: Run
    # Which of its track, dataset, metrics and settings are no longer as it had them.
    changed: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return self.run.to_dict() | {"out_of_date": list(self.changed)}

"""The figures of the Operations page."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any, Literal, NamedTuple

from pydantic import Field

from evalcore.domain.alerts.alerts import Alert, Change
from evalcore.domain.traffic.signals import NO_TURNS, THUMBS_DOWN, Level, Signal
from evalcore.domain.traffic.watching import Scoring
from evalcore.domain.value import TimeZone, Value

Record = dict[str, Any]

RECENT_ISSUES = 100
SCORES_SHOWN = 12
RANGES = (7, 30, 90)


def version_number(version: str) -> str:
    """Senders write a track's version 3 as `3` or `v3`."""
    return version.lower().removeprefix("v")


class Scope(Value):
    """So many calendar days in a time zone, ending today."""

    agent: str | None = None
    days: int = Field(default=30, ge=1, le=3660)
    time_zone: TimeZone = "UTC"
    with_evaluation: bool = False


class Totals(NamedTuple):
    turns: int
    users: int
    errors: int
    priced: int
    priced_cost: float
    median_latency_ms: float | None
    p95_latency_ms: float | None
    # Of feedback, tool errors and each score.
    levels: Mapping[Signal, Level]
    turns_of_top_user: int

    @property
    def thumbs(self) -> Level:
        return self.levels.get(THUMBS_DOWN, NO_TURNS)

    @property
    def has_only_complaints(self) -> bool:
        """As where there is no thumbs up to give. A share of the rated turns then says nothing."""
        return self.thumbs.mean == 1 and self.thumbs.turns < self.turns

    def share_of_turns(self, signal: Signal) -> float | None:
        """Among all turns, also those that lack the signal."""
        return self.levels.get(signal, NO_TURNS).total / self.turns if self.turns else None

    @property
    def scores(self) -> dict[str, Level]:
        return {signal.name: level for signal, level in sorted(self.levels.items()) if signal.kind == "score"}

    @property
    def shown_scores(self) -> list[str]:
        """The commonest, by name."""
        scores = self.scores
        return sorted(sorted(scores, key=lambda name: -scores[name].turns)[:SCORES_SHOWN])

    @property
    def error_rate(self) -> float | None:
        return self.errors / self.turns if self.turns else None

    @property
    def cost(self) -> float | None:
        """Of the priced turns. Unknown if there are turns and none is priced."""
        return self.priced_cost if self.priced or not self.turns else None

    @property
    def cost_per_turn(self) -> float | None:
        return self.priced_cost / self.priced if self.priced else None

    def to_dict(self) -> Record:
        names = (
            "turns",
            "users",
            "errors",
            "error_rate",
            "cost",
            "cost_per_turn",
            "median_latency_ms",
            "p95_latency_ms",
        )
        return {name: getattr(self, name) for name in names} | {
            "unpriced": self.turns - self.priced,
            "rated": self.thumbs.turns,
            "thumbs_down_rate": self.thumbs.mean,
            "scores": {
                name: {"mean": level.mean, "turns": level.turns} for name, level in self.scores.items()
            },
        }


class Day(NamedTuple):
    day: date
    totals: Totals
    draft: int


class VersionTraffic(NamedTuple):
    agent: str
    version: str
    stage: Literal["live", "draft"]
    # When its track published it, or else its first live turn.
    published_at: datetime | None
    totals: Totals
    # Of the track with the agent's name, at this version.
    run_ids: tuple[int, ...]


class Publish(NamedTuple):
    agent: str
    version: str
    time: datetime


class Release(NamedTuple):
    """The error rate of an agent's newest live version against that of the one it replaced."""

    agent: str
    version: str
    earlier_version: str
    totals: Totals
    earlier: Totals
    days: int
    p_value: float
    outcome: Literal["rose", "fell", "no_clear_change"]
    # All this in words, from display/traffic.py.
    sentence: str = ""


class Issue(NamedTuple):
    time: datetime
    agent: str
    version: str
    turn_id: str
    kind: Literal["error", "failed tool call", "thumbs down", "score", "latency", "cost"]
    tool: str
    code: str


class Trouble(NamedTuple):
    """What went wrong in the turns that an alert is about."""

    error_codes: list[tuple[str, int]]
    # A tool, an error code and a count.
    failed_calls: list[tuple[str, str, int]]
    # Up or down, a reason and a count.
    feedback: list[tuple[str, str, int]]
    issues: list[Issue]


class Evaluation(NamedTuple):
    """What the runs that were started on a day cost, as far as it is known."""

    day: date
    runs: int
    conversations: int
    track_cost: float
    judge_cost: float
    unpriced_runs: int


@dataclass(frozen=True)
class Operations:
    scope: Scope
    # All that have traffic, in the range or not.
    known_agents: list[str]
    sample_agents: list[str]
    totals: Totals
    previous: Totals
    # Of the period before, counted from its first day with turns.
    previous_days: int
    days: list[Day]
    publishes: list[Publish]
    versions: list[VersionTraffic]
    releases: list[Release]
    error_codes: list[tuple[str, int]]
    # A tool, an error code and a count.
    failed_calls: list[tuple[str, str, int]]
    # Up or down, a reason and a count.
    feedback: list[tuple[str, str, int]]
    issues: list[Issue]
    agents: dict[str, Totals]
    evaluation: list[Evaluation]
    # The open ones, and those that were closed within the range.
    alerts: list[Alert]
    # By agent.
    scoring: dict[str, Scoring]
    # Each key that was dropped, and each service whose traces made no turn, with how often.
    dropped_keys: list[tuple[str, int]]
    traces_without_turns: list[tuple[str, int]]

    def __repr__(self) -> str:
        return f"<Operations over {self.scope.days} days: {self.totals.to_dict()}>"

    @property
    def top_user_share(self) -> float:
        """The share of the turns that the busiest user has."""
        return self.totals.turns_of_top_user / max(1, self.totals.turns)

    @property
    def releases_without_alert(self) -> list[Release]:
        """An open alert, or a rollback, says more of an agent than its error rate does."""
        alerted = {alert.agent for alert in self.alerts if alert.is_open}
        return [
            release
            for release in self.releases
            if release.agent not in alerted and not self.was_rolled_back(release.agent, release.version)
        ]

    def was_rolled_back(self, agent: str, version: str) -> bool:
        return any(
            (alert.agent, alert.ending) == (agent, "rolled_back")
            and isinstance(alert.finding, Change)
            and version_number(alert.finding.version) == version_number(version)
            for alert in self.alerts
        )

    @cached_property
    def tables(self) -> dict[str, list[Record]]:
        """As exports and the API give them."""
        return {
            "days": [
                {
                    "day": day.day.isoformat(),
                    **day.totals.to_dict(),
                    "live": day.totals.turns - day.draft,
                    "draft": day.draft,
                }
                for day in self.days
            ],
            "versions": [
                {"agent": version.agent, "version": version.version or None, "stage": version.stage}
                | {
                    "published_at": version.published_at
                    and version.published_at.isoformat(timespec="seconds")
                }
                | version.totals.to_dict()
                for version in self.versions
            ],
            "error_codes": [{"error_code": code, "count": count} for code, count in self.error_codes],
            "failed_tool_calls": [
                dict(zip(("tool", "error_code", "count"), failed_call, strict=True))
                for failed_call in self.failed_calls
            ],
            "feedback": [
                dict(zip(("feedback", "reason", "count"), counted, strict=True)) for counted in self.feedback
            ],
            "recent_issues": [
                issue._asdict() | {"time": issue.time.isoformat(timespec="seconds")} for issue in self.issues
            ],
            "agents": [{"agent": name, **totals.to_dict()} for name, totals in self.agents.items()],
            "evaluation": [
                evaluation._asdict() | {"day": evaluation.day.isoformat()} for evaluation in self.evaluation
            ],
        }

    def to_dict(self) -> Record:
        names = ("agent", "version", "earlier_version", "p_value", "outcome", "sentence")
        return {
            "agent": self.scope.agent,
            "time_zone": self.scope.time_zone,
            **self.totals.to_dict(),
            "previous": self.previous.to_dict(),
            "top_user_share": self.top_user_share,
            "releases": [{name: getattr(release, name) for name in names} for release in self.releases],
            "alerts": [alert.to_dict() for alert in self.alerts if alert.is_open],
            "closed_alerts": [alert.to_dict() for alert in self.alerts if not alert.is_open],
            "scoring": {agent: scoring.to_dict() for agent, scoring in self.scoring.items()},
            "dropped_keys": dict(self.dropped_keys),
            "traces_without_turns": dict(self.traces_without_turns),
            **self.tables,
        }

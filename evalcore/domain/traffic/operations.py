"""The figures of the Operations page."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Literal, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator

from evalcore.domain.value import Value

Record = dict[str, Any]

RECENT_ISSUES = 100
RANGES = (7, 30, 90)


def version_number(version: str) -> str:
    """Senders write a track's version 3 as `3` or `v3`."""
    return version.lower().removeprefix("v")


class Scope(Value):
    """So many calendar days in a time zone, ending today."""

    agent: str | None = None
    days: int = Field(default=30, ge=1, le=3660)
    time_zone: str = "UTC"
    with_evaluation: bool = False

    @field_validator("time_zone")
    @classmethod
    def _is_known(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except ZoneInfoNotFoundError, ValueError, OSError:
            raise ValueError("A time zone is named like Europe/Berlin or UTC") from None
        return name


class Totals(NamedTuple):
    turns: int
    users: int
    errors: int
    priced: int
    priced_cost: float
    median_latency_ms: float | None
    p95_latency_ms: float | None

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
        return {name: getattr(self, name) for name in names} | {"unpriced": self.turns - self.priced}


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
    """An agent's newest live version, or one whose rise is not mended, against the last good one."""

    agent: str
    version: str
    earlier_version: str
    totals: Totals
    earlier: Totals
    days: int
    p_value: float
    outcome: Literal["rose", "fell", "no_clear_change"]
    # Of the newest version: each code and its count, the commonest first.
    error_codes: list[tuple[str, int]]
    # Of a rise: a later version that is not clearly better, and why it needs no more attention.
    unmended_by: str = ""
    is_dismissed: bool = False
    rolled_back_to: str = ""
    followed_by: str = ""
    # All this in words, from display/traffic.py.
    sentence: str = ""

    @property
    def is_superseded(self) -> bool:
        return bool(self.rolled_back_to or self.followed_by)

    @property
    def is_open(self) -> bool:
        return self.outcome == "rose" and not (self.is_dismissed or self.is_superseded)


class Issue(NamedTuple):
    time: datetime
    agent: str
    version: str
    turn_id: str
    kind: Literal["error", "failed tool call", "thumbs down"]
    tool: str
    code: str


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
    # Where one agent is chosen: those of the version in `releases`.
    release_issues: list[Issue]
    agents: dict[str, Totals]
    # The share of the turns that the busiest user has.
    top_user_share: float
    evaluation: list[Evaluation]

    def __repr__(self) -> str:
        return f"<Operations over {self.scope.days} days: {self.totals.to_dict()}>"

    @property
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
        names = ("agent", "version", "earlier_version", "p_value", "outcome", "is_open", "sentence")
        return {
            "agent": self.scope.agent,
            "time_zone": self.scope.time_zone,
            **self.totals.to_dict(),
            "previous": self.previous.to_dict(),
            "top_user_share": self.top_user_share,
            "releases": [{name: getattr(release, name) for name in names} for release in self.releases],
            **self.tables,
        }

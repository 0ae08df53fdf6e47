"""Alerts: a change for the worse in an agent's traffic, or a scheduled round that was worse or failed."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal
from urllib.parse import urlencode

from evalcore.domain.traffic.signals import Level, Signal
from evalcore.domain.value import Value

# "lapsed" is for one whose turns or schedule are gone, and "worsened" for one that a new alert replaces.
Ending = Literal["mended", "rolled_back", "dismissed", "lapsed", "worsened"]


class Change(Value):
    """Of a signal. Times are the starts of slots."""

    signal: Signal
    since: int
    latest: int
    before: Level
    after: Level
    # Where it came with a release: that version, and the last good one.
    version: str = ""
    earlier_version: str = ""
    # The newest version after that one, and its level, while the change lasts.
    later_version: str = ""
    later: Level | None = None
    # The time of the first turn of `version` in the change.
    first_turn: int | None = None
    # On the tested scale, where more is worse: the level before, and the least change that matters.
    usual: float
    margin: float
    is_by_turn: bool
    # Whether it came on top of an earlier change.
    is_further: bool = False
    # When it ended, and the version that it ended with.
    until: int | None = None
    mended_by: str = ""

    @property
    def began(self) -> int:
        return self.first_turn or self.since

    @property
    def size(self) -> float:
        """In multiples of the least change that matters."""
        before, after = (self.signal.as_tested(level.mean or 0) for level in (self.before, self.after))
        return abs(after - before) / self.margin

    @property
    def is_later_version_better(self) -> bool:
        """Nearer to the earlier level than to the bad one."""
        if not (self.later and self.later.mean is not None):
            return False
        return abs(self.later.mean - (self.before.mean or 0)) < abs(self.later.mean - (self.after.mean or 0))

    @property
    def is_rise(self) -> bool:
        return self.after.total * self.before.turns > self.before.total * self.after.turns


class BadRound(Value):
    benchmark_id: int
    # It holds no text of a case, and so can be sent.
    sentence: str
    # Why it failed, which may quote a case or a server. It is only shown in the app.
    cause: str = ""
    # The runs to compare, the baseline first.
    run_ids: tuple[int, ...] = ()
    # The track that is worse, the baseline's pass rate, and how far below that it was.
    track_id: int | None = None
    usual: float = 0
    fall: float = 0


@dataclass(frozen=True)
class Alert:
    id: int
    # None for a round.
    agent: str | None
    finding: Change | BadRound
    opened_at: datetime
    closed_at: datetime | None
    ending: Ending | None
    # All this in words, from display/alerts.py.
    sentence: str = ""

    def __repr__(self) -> str:
        return f"<Alert {self.id}: {self.sentence}>"

    @property
    def kind(self) -> str:
        return self.finding.signal.kind if isinstance(self.finding, Change) else "round"

    @property
    def is_open(self) -> bool:
        return self.ending is None

    @property
    def page(self) -> tuple[str, dict[str, object]]:
        """Where to look into it: a page, and its parameters."""
        if isinstance(self.finding, Change):
            return "operations", {"agent": self.agent, "alert": self.id}
        if len(self.finding.run_ids) == 2:
            return "compare", dict(zip(("baseline", "candidate"), self.finding.run_ids, strict=True))
        return "benchmarks", {"benchmark": self.finding.benchmark_id}

    @property
    def link(self) -> str:
        page, parameters = self.page
        return f"/{page}?{urlencode(parameters)}"

    def to_dict(self) -> dict[str, Any]:
        change = self.finding if isinstance(self.finding, Change) else None
        since = (
            datetime.fromtimestamp(change.began / 1000, self.opened_at.tzinfo) if change else self.opened_at
        )
        return {
            "id": self.id,
            "agent": self.agent,
            "kind": self.kind,
            "sentence": self.sentence,
            "score": change.signal.name if change and change.signal.kind == "score" else None,
            "version": (change and change.version) or None,
            "since": since.isoformat(timespec="seconds"),
            "ending": self.ending,
            "link": self.link,
        }

"""How an agent's real turns are scored, and what became of those that were."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from pydantic import Field

from evalcore.domain.metrics.metrics import MetricSpec
from evalcore.domain.value import Value

# A turn that was chosen for scoring and has none of these was skipped for lack of time.
Outcome = Literal["scored", "no_verdict", "failed", "over_budget"]
NoteKind = Literal["chosen", "cost", "dropped_key", "trace_without_turn"] | Outcome

_BAD_THINGS = re.compile(
    r"toxic|halluc|refus|bias|(?<![a-z])harm|unsafe|risk|error|violat|leak|frustrat|escalat|jailbr|inject|offens"
    r"|abus|profan|wrong|incorrect|invalid|irrelev|inaccura|unhelpful|ungrounded|unsupported|contradict|fail"
    r"|fallback|abandon|off.?topic|needs.?human|hand.?off|complain|distance|perplex|latency|duration"
    r"|(?<![a-z])(?:pii|hate|spam|loss|cost|retries)(?![a-z])",
    re.I,
)
_DENIED = re.compile(
    r"^(?:no|non|not|un)[\W_]|^(?:non|unbias)|(?:less|free)(?:ness)?$"
    r"|[\W_](?:pass(?:ed|es)?|ok|check|safety|resistance|avoided|handling|recovery)$",
    re.I,
)


class Watch(Value):
    """With no metrics, nothing is scored."""

    metrics: tuple[MetricSpec, ...] = ()
    # Of the turns that come with their text.
    share: float = Field(default=1.0, gt=0, le=1)
    # In dollars, for a day in UTC.
    daily_budget: float | None = Field(default=None, gt=0)
    # By a score's name, where that is not what the name suggests.
    lower_is_better: dict[str, bool] = Field(default_factory=dict)

    def is_lower_better(self, score: str) -> bool:
        is_bad_thing = bool(_BAD_THINGS.search(score)) and not _DENIED.search(score)
        return self.lower_is_better.get(score, is_bad_thing)


class Said(Value):
    """A turn's text, on its way to being scored. It exists only in memory."""

    agent: str
    turn_id: str
    # In seconds since 1970.
    received_at: float
    input: str = ""
    output: str = ""
    context: tuple[str, ...] = ()

    @property
    def characters(self) -> int:
        return len(self.input) + len(self.output) + sum(map(len, self.context))


class Scoring(NamedTuple):
    """How many of an agent's turns were chosen for scoring, and what became of them."""

    chosen: int
    outcomes: Mapping[Outcome, int]
    cost: float
    # How many failed for each cause.
    failures: Mapping[str, int]

    @property
    def skipped(self) -> int:
        """For lack of time, or still waiting."""
        return max(0, self.chosen - sum(self.outcomes.values()))

    def to_dict(self) -> dict[str, object]:
        counts = {str(outcome): count for outcome, count in self.outcomes.items()}
        return {
            "chosen": self.chosen,
            **counts,
            "skipped": self.skipped,
            "cost": self.cost,
            "failures": self.failures,
        }

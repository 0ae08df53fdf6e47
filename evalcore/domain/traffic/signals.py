"""What is watched of an agent's turns, and the stretches of time that their totals are kept for."""

import math
from bisect import bisect_right
from typing import Literal, NamedTuple

Kind = Literal["error_rate", "tool_errors", "feedback", "score", "latency", "cost"]

# A sender's keys for what was said, which is scored and never stored.
TEXT_KEYS = frozenset({"input", "output", "context"})

# Times are in milliseconds since 1970.
HOUR, DAY = 3_600_000, 86_400_000
# The minutes after 00:00 UTC at which a day begins in zones such as India's, Nepal's and Newfoundland's.
_ODD_MIDNIGHTS = (150, 210, 570, 615, 675, 810, 870, 915, 1050, 1095, 1110, 1170, 1230)
_SLOT_STARTS = sorted([*range(0, DAY, HOUR), *(minute * 60_000 for minute in _ODD_MIDNIGHTS)])


def slot_start(time: int) -> int:
    """A slot is an hour, cut where a midnight falls in it. So any zone's days are whole slots."""
    within = time % DAY
    return time - within + _SLOT_STARTS[bisect_right(_SLOT_STARTS, within) - 1]


class Signal(NamedTuple):
    """A number that a turn can have. For `feedback` it is 1 for thumbs down, and 0 for up.

    `tool_errors` is stored only for the turns in which that tool failed, and is watched among all turns.
    """

    kind: Kind
    # Of a score, a tool or COMPLAINTS.
    name: str = ""

    def as_tested(self, value: float) -> float:
        """Times are tested as logarithms, so that a few very slow turns hide no change."""
        return math.log1p(value) if self.kind == "latency" else value


# Every turn has this one.
ERRORS = Signal("error_rate")
THUMBS_DOWN = Signal("feedback")
# In its place where people can only complain: a turn that nobody rated counts as fine.
COMPLAINTS = Signal("feedback", "of all turns")


class Level(NamedTuple):
    """A signal over some turns."""

    turns: int
    total: float

    @property
    def mean(self) -> float | None:
        return self.total / self.turns if self.turns else None

    def plus(self, other: Level) -> Level:
        return Level(self.turns + other.turns, self.total + other.total)


NO_TURNS = Level(0, 0.0)

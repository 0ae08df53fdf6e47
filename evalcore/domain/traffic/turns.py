"""Turns of real traffic. A turn has no field for what was said, so none of it can be stored."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    TypeAdapter,
    model_validator,
)

from evalcore.domain import limits
from evalcore.domain.value import Value

MOST_SCORES = 20

_YEARS = range(2000, 2100)
_EPOCH_NUMBER = re.compile(r"\d{9,19}(\.\d+)?")
_LISTED_PROBLEMS = 100
# Orders that can mean only one day, unlike 3/4/2026.
_DAYS = (
    re.compile(r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)[ T]+(?P<hour>\d\d?)(?=:)"),
    re.compile(r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4}),? +(?P<hour>\d\d?)(?=:)"),
)
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff]")
# How spreadsheets, databases and data frames write a missing value.
NOTHING = frozenset({"", "null", "none", "nan", "n/a", "na", "#n/a", "-", "\\n", "<na>"})
_NO_ERROR = re.compile(r"0|2\d\d|false|falsch|faux|no|ok|success")
_WHOLE_NUMBER = re.compile(r"(\d+)\.0")


def _moment(given: object) -> datetime:
    moment = given if isinstance(given, datetime) else None
    with suppress(ValueError, OverflowError, OSError):
        if _EPOCH_NUMBER.fullmatch(text := str(given).strip()):
            # Seconds, or a thousandth, millionth or billionth of one: only one of them gives a year of ours.
            moment = datetime.fromtimestamp(
                float(text) / 1000 ** max(0, (len(text.partition(".")[0]) - 9) // 3), UTC
            )
        elif moment is None:
            moment = datetime.fromisoformat(_padded(text.upper().removesuffix(" UTC")))
    if moment is None and re.match(r"\d\d?/\d\d?/", text):
        raise ValueError(
            "A 'time' with slashes may have the day or the month first. Write it as 2026-03-31 14:05"
        )
    if moment is None or moment.year not in _YEARS:
        raise ValueError("'time' must be like 2026-03-31T14:05:00Z, or seconds since 1970, in this century")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _padded(time: str) -> str:
    for order in _DAYS if time[4:17:3] not in ("--T::", "-- ::") else ():
        if found := order.match(time):
            return "{year}-{month:0>2}-{day:0>2}T{hour:0>2}".format(**found.groupdict()) + time[found.end() :]
    return time


def _one_line(text: str) -> str:
    return text if text.isprintable() else " ".join(_CONTROLS.sub(" ", text).split())


def _lowered(text: object) -> object:
    return text.strip().lower() if isinstance(text, str) else text


def _stage(given: object) -> object:
    return "live" if (name := _lowered(given)) in ("production", "prod") else name


def identifier(text: str) -> str:
    """A data frame writes 4711 as 4711.0 once its column has a gap."""
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text := text.strip())) else text


def code_of_error(given: object) -> object:
    """Loggers also fill this field for a success."""
    if not isinstance(given, str | int | float):
        return given or None
    code = identifier(str(given))
    return None if code.lower() in NOTHING or _NO_ERROR.fullmatch(code.lower()) else code


def _given_scores(given: object) -> object:
    """An unknown score is left out, not taken for 0."""
    if not isinstance(given, dict):
        return given
    return {name: value for name, value in given.items() if str(value).strip().lower() not in NOTHING}


Label = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.NAME_LENGTH),
    AfterValidator(_one_line),
]
Reason = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500), AfterValidator(_one_line)]
Id = Annotated[Label, AfterValidator(identifier)]
ErrorCode = Annotated[Label | None, BeforeValidator(code_of_error)]
Thumb = Annotated[Literal["up", "down"], BeforeValidator(_lowered)]
Tokens = Annotated[int, Field(ge=0, lt=2**31)]
Scores = Annotated[
    dict[Label, Annotated[float, Field(gt=-1e12, lt=1e12)]],
    BeforeValidator(_given_scores),
    Field(max_length=MOST_SCORES),
]
_scores = TypeAdapter[dict[str, float]](Scores, config=ConfigDict(defer_build=True))


def are_scores(given: object) -> bool:
    try:
        _scores.validate_python(given)
    except ValueError:
        return False
    return True


class _Received(Value):
    model_config = ConfigDict(extra="ignore")


class TrafficCall(_Received):
    name: Label
    error_code: ErrorCode = None


class Feedback(_Received):
    """A rating or scores that follow their turn."""

    id: Id
    # Needed only where two agents have a turn with this id.
    agent: Label | None = None
    feedback: Thumb | None = None
    feedback_reason: Reason | None = None
    scores: Scores = Field(default_factory=dict)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.feedback or self.scores):
            raise ValueError("'feedback' is required, unless there are 'scores'")
        return self


class TrafficTurn(_Received):
    id: Id | None = None
    time: Annotated[datetime, BeforeValidator(_moment)]
    agent: Label
    version: Label | None = None
    stage: Annotated[Literal["live", "draft"], BeforeValidator(_stage)] = "live"
    user: str | None = None
    model: Label | None = None
    input_tokens: Tokens | None = None
    output_tokens: Tokens | None = None
    cost: float | None = Field(default=None, ge=0, lt=1e9)
    latency_ms: float | None = Field(default=None, ge=0, lt=1e12)
    error_code: ErrorCode = None
    tool_calls: tuple[TrafficCall, ...] = ()
    # It takes the place of the stored turn with this id, an attempt that failed.
    is_retry: bool = False
    feedback: Thumb | None = None
    feedback_reason: Reason | None = None
    scores: Scores = Field(default_factory=dict)


class Problem(NamedTuple):
    place: str
    cause: str


@dataclass
class Receipt:
    """What became of the turns that were sent."""

    stored: int = 0
    duplicates: int = 0
    feedback: int = 0
    # The turns that got scores afterwards.
    scores: int = 0
    invalid: int = 0
    problems: list[Problem] = field(default_factory=list)
    traces_without_turn: int = 0
    # By more than a day.
    dated_ahead: int = 0
    # With how many turns had each.
    dropped_keys: Counter[str] = field(default_factory=Counter)

    def refuse(self, place: str, cause: str) -> None:
        self.invalid += 1
        if len(self.problems) < _LISTED_PROBLEMS:
            self.problems.append(Problem(place, cause))

    def to_dict(self) -> dict[str, Any]:
        counts = (
            "stored",
            "duplicates",
            "feedback",
            "scores",
            "invalid",
            "traces_without_turn",
            "dated_ahead",
        )
        return {name: getattr(self, name) for name in counts} | {
            "dropped_keys": sorted(self.dropped_keys),
            "errors": [problem._asdict() for problem in self.problems],
        }

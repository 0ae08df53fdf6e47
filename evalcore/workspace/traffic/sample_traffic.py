"""Generated traffic for the demo: two invented agents, one with a bad release and one whose score fell."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

_DAYS = 90
_USERS = 400
_FALLING, _DAYS_SINCE_THE_FALL = "Booking helper (sample)", 6
_COMPLAINTS = ("Wrong answer", "Did not understand me", "Too slow", "")


class _Release(NamedTuple):
    days_ago: int
    version: str
    error_rate: float
    tool_error_rate: float
    latency_ms: float


_AGENTS = {
    "Support assistant (sample)": (
        140,
        ("get_order", "create_return"),
        (
            _Release(_DAYS, "v1", 0.02, 0.02, 1500),
            _Release(48, "v2", 0.015, 0.02, 1250),
            _Release(9, "v3", 0.085, 0.13, 1350),
        ),
    ),
    "Booking helper (sample)": (
        45,
        ("find_slot", "book_service"),
        (_Release(_DAYS, "v1", 0.03, 0.03, 900), _Release(21, "v2", 0.03, 0.03, 850)),
    ),
}


def sample_turns(now: datetime) -> Iterator[dict[str, Any]]:
    chance = random.Random(7)
    for agent, (usual, tools, releases) in _AGENTS.items():
        for days_ago in range(_DAYS):
            is_weekend = (now - timedelta(days=days_ago)).weekday() > 4
            for _ in range(
                round(
                    usual * (1.25 - days_ago / 200) * (0.6 if is_weekend else 1) * chance.uniform(0.85, 1.15)
                )
            ):
                age = min(days_ago + chance.random(), _DAYS - 1 - chance.random())
                at = max(index for index, release in enumerate(releases) if age < release.days_ago)
                # In the days before a publish, its draft is being tried.
                is_draft = (
                    bool(releases[at + 1 :])
                    and age < releases[at + 1].days_ago + 4
                    and chance.random() < 0.15
                )
                turn = _turn(chance, releases[at + is_draft], chance.choice(tools))
                has_fallen = agent == _FALLING and age < _DAYS_SINCE_THE_FALL
                yield turn | {
                    "scores": {"grounded": chance.random() < (0.7 if has_fallen else 0.92)},
                    "agent": agent,
                    "time": now - timedelta(days=age),
                    "stage": "draft" if is_draft else "live",
                }


def _turn(chance: random.Random, release: _Release, tool: str) -> dict[str, Any]:
    is_error, is_tool_error = chance.random() < release.error_rate, chance.random() < release.tool_error_rate
    sent, received = chance.randint(600, 2400), chance.randint(40, 320)
    is_down = chance.random() < (0.6 if is_error or is_tool_error else 0.12)
    return {
        "version": release.version,
        "user": f"sample-{int(_USERS * chance.random() ** 2)}",
        "input_tokens": sent,
        "output_tokens": received,
        "cost": (sent * 2.5 + received * 10) / 1e6,
        "latency_ms": round(release.latency_ms * chance.lognormvariate(0, 0.4)),
        "error_code": chance.choice(("timeout", "timeout", "rate_limit")) if is_error else None,
        "tool_calls": [
            {
                "name": tool,
                "error_code": chance.choice(("invalid_arguments", "invalid_arguments", "not_found"))
                if is_tool_error
                else None,
            }
        ],
        "feedback": ("down" if is_down else "up") if chance.random() < 0.12 else None,
        "feedback_reason": chance.choice(_COMPLAINTS) if is_down else None,
    }

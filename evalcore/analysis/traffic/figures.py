"""The figures of any set of daily totals."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalcore.domain.runs.summaries import quantile
from evalcore.domain.traffic.operations import Totals
from evalcore.domain.traffic.signals import NO_TURNS, Level, Signal
from evalcore.store.traffic.totals import DayTotal


def grouped[K](parts: Iterable[DayTotal], key: Callable[[DayTotal], K]) -> defaultdict[K, list[DayTotal]]:
    groups: defaultdict[K, list[DayTotal]] = defaultdict(list)
    for part in parts:
        groups[key(part)].append(part)
    return groups


def _sorted(lists: Iterable[bytes], kind: str) -> NDArray[Any]:
    numbers: NDArray[Any] = np.frombuffer(bytearray().join(lists), kind)
    numbers.sort()
    return numbers


def _firsts(ordered: NDArray[Any]) -> NDArray[Any]:
    """Where each distinct value begins."""
    return np.flatnonzero(np.concatenate([[len(ordered) > 0], ordered[1:] != ordered[:-1]]))


def totals_of(parts: Sequence[DayTotal]) -> Totals:
    levels: dict[Signal, Level] = {}
    for signal, level in (entry for part in parts for entry in part.levels.items()):
        levels[signal] = levels.get(signal, NO_TURNS).plus(level)
    latencies = _sorted([part.latencies for part in parts], "d")
    users = _sorted([part.users for part in parts], "q")
    return Totals(
        sum(part.turns for part in parts),
        int(np.count_nonzero(users[1:] != users[:-1])) + bool(len(users)),
        sum(part.errors for part in parts),
        sum(part.priced for part in parts),
        float(sum(part.cost for part in parts)),
        quantile(latencies, 0.5),
        quantile(latencies, 0.95),
        levels,
    )


def top_user_share(parts: Sequence[DayTotal]) -> float:
    users = _sorted([part.users for part in parts], "q")
    most = np.diff(_firsts(users), append=len(users)).max(initial=0)
    return int(most) / max(1, sum(part.turns for part in parts))


def errors_by_user(parts: Sequence[DayTotal]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each user's errors and turns. A turn with no user stands alone."""
    users, failing = (
        _sorted([part.users for part in parts], "q"),
        _sorted([part.failing_users for part in parts], "q"),
    )
    firsts = _firsts(users)
    errors = np.bincount(np.searchsorted(users[firsts], failing), minlength=len(firsts))
    alone = sum(part.turns for part in parts) - len(users)
    failed_alone = np.arange(alone) < sum(part.errors for part in parts) - len(failing)
    sizes = np.diff(firsts, append=len(users))
    return np.concatenate([errors, failed_alone]), np.concatenate([sizes, np.ones(alone, int)])

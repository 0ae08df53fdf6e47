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


def _counted(users: Iterable[bytes]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each distinct user, and how often it is listed. np.unique would copy the array again."""
    ordered = _sorted(users, "q")
    is_first = np.concatenate([[len(ordered) > 0], ordered[1:] != ordered[:-1]])
    firsts = np.flatnonzero(is_first)
    return ordered[firsts], np.diff(firsts, append=len(ordered))


def totals_of(parts: Sequence[DayTotal]) -> Totals:
    levels: dict[Signal, Level] = {}
    for signal, level in (entry for part in parts for entry in part.levels.items()):
        levels[signal] = levels.get(signal, NO_TURNS).plus(level)
    latencies = _sorted([part.latencies for part in parts], "d")
    _, turns_by_user = _counted(part.users for part in parts)
    return Totals(
        sum(part.turns for part in parts),
        len(turns_by_user),
        sum(part.errors for part in parts),
        sum(part.priced for part in parts),
        float(sum(part.cost for part in parts)),
        quantile(latencies, 0.5),
        quantile(latencies, 0.95),
        levels,
        int(turns_by_user.max(initial=0)),
    )


def errors_by_user(parts: Sequence[DayTotal]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each user's errors and turns. A turn with no user stands alone."""
    users, turns = _counted(part.users for part in parts)
    failing = _sorted((part.failing_users for part in parts), "q")
    errors = np.bincount(np.searchsorted(users, failing), minlength=len(users))
    alone = sum(part.turns for part in parts) - turns.sum()
    failed_alone = np.arange(alone) < sum(part.errors for part in parts) - len(failing)
    return np.concatenate([errors, failed_alone]), np.concatenate([turns, np.ones(alone, int)])

"""The figures of any set of slots."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalcore.domain.runs.summaries import quantile
from evalcore.domain.traffic.operations import Totals
from evalcore.domain.traffic.signals import Level, Signal
from evalcore.store.traffic.totals import Slot


def grouped[K](slots: Iterable[Slot], key: Callable[[Slot], K]) -> defaultdict[K, list[Slot]]:
    groups: defaultdict[K, list[Slot]] = defaultdict(list)
    for slot in slots:
        groups[key(slot)].append(slot)
    return groups


def _sorted(lists: Iterable[bytes], kind: str) -> NDArray[Any]:
    numbers: NDArray[Any] = np.frombuffer(bytearray().join(lists), kind)
    numbers.sort()
    return numbers


def _firsts(ordered: NDArray[Any]) -> NDArray[Any]:
    """Where each distinct value begins."""
    return np.flatnonzero(np.concatenate([[len(ordered) > 0], ordered[1:] != ordered[:-1]]))


def totals_of(slots: Sequence[Slot], levels: Mapping[Signal, Level]) -> Totals:
    latencies = _sorted([slot.latencies for slot in slots], "d")
    return Totals(
        sum(slot.turns for slot in slots),
        len(_firsts(_sorted([slot.users for slot in slots], "q"))),
        sum(slot.errors for slot in slots),
        sum(slot.priced for slot in slots),
        float(sum(slot.cost for slot in slots)),
        quantile(latencies, 0.5),
        quantile(latencies, 0.95),
        levels,
    )


def top_user_share(slots: Sequence[Slot]) -> float:
    users = _sorted([slot.users for slot in slots], "q")
    most = np.diff(_firsts(users), append=len(users)).max(initial=0)
    return int(most) / max(1, sum(slot.turns for slot in slots))


def errors_by_user(slots: Sequence[Slot]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each user's errors and turns. A turn with no user stands alone."""
    users, failing = (
        _sorted([slot.users for slot in slots], "q"),
        _sorted([slot.failing_users for slot in slots], "q"),
    )
    firsts = _firsts(users)
    errors = np.bincount(np.searchsorted(users[firsts], failing), minlength=len(firsts))
    alone = sum(slot.turns for slot in slots) - len(users)
    failed_alone = np.arange(alone) < sum(slot.errors for slot in slots) - len(failing)
    sizes = np.diff(firsts, append=len(users))
    return np.concatenate([errors, failed_alone]), np.concatenate([sizes, np.ones(alone, int)])

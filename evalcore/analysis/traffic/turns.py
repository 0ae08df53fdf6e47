"""Real traffic as arrays, and the totals over any part of it."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import orjson
from numpy.typing import NDArray

from evalcore.analysis.statistics import Integers
from evalcore.domain.runs.summaries import quantile
from evalcore.domain.traffic.operations import (
    Totals,
    version_number,
)
from evalcore.store.traffic.blocks import Traffic


def grouped(rows: Integers, keys: NDArray[Any]) -> Iterator[tuple[int, Integers]]:
    # Small keys sort in linear time.
    order = np.argsort(
        keys.astype(np.uint16, copy=False) if keys.max(initial=0) < 2**16 else keys, kind="stable"
    )
    sizes, rows = np.bincount(keys), rows.take(order)
    ends = np.cumsum(sizes)
    return ((key, rows[ends[key] - sizes[key] : ends[key]]) for key in np.flatnonzero(sizes).tolist())


class Turns:
    """Its methods take the places of the turns to count."""

    def __init__(self, loaded: Traffic, zone: ZoneInfo) -> None:
        self._columns, self.labels, self.seen = loaded
        self.zone = zone
        self.codes = {label: code for code, label in enumerate(self.labels)}
        numbers: dict[str, int] = {}
        self._versions = np.array(
            [numbers.setdefault(version_number(label), code) for code, label in enumerate(self.labels)],
            np.int32,
        )

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._columns[name]

    def is_of(self, agent: str | None) -> NDArray[np.bool_]:
        return np.full(len(self["id"]), True) if agent is None else self["agent"] == self.codes.get(agent, -1)

    def by_number(self, rows: Integers) -> dict[str, Integers]:
        """By their versions' numbers, however the senders spell them."""
        versions = self._versions.take(self["version"].take(rows))
        return {version_number(self.labels[code]): own for code, own in grouped(rows, versions)}

    def by_version(self, rows: Integers) -> Iterator[tuple[str, bool, Integers]]:
        """With one spelling of each, and whether the turns are a draft's."""
        keys = self._versions.take(self["version"].take(rows)) * 2 + self["is_draft"].take(rows)
        return (
            (self.labels[self["version"][own[0]]], bool(key % 2), own) for key, own in grouped(rows, keys)
        )

    def moment(self, milliseconds: int) -> datetime:
        return datetime.fromtimestamp(milliseconds / 1000, self.zone)

    def totals(self, rows: Integers) -> Totals:
        costs, latencies, users = (self[name].take(rows) for name in ("cost", "latency_ms", "user"))
        is_priced = ~np.isnan(costs)
        # Unknown values sort last, and no user first.
        latencies.sort()
        users.sort()
        timed = latencies[: np.searchsorted(latencies, np.nan)]
        return Totals(
            len(rows),
            int(np.count_nonzero(users[1:] != users[:-1]) + users[:1].any()),
            int(np.count_nonzero(self["error_code"].take(rows))),
            int(np.count_nonzero(is_priced)),
            float(costs.sum(where=is_priced)),
            quantile(timed, 0.5),
            quantile(timed, 0.95),
        )

    def top_user_share(self, rows: Integers) -> float:
        users = self["user"].take(rows)
        return float(np.unique(users[users > 0], return_counts=True)[1].max(initial=0) / max(1, len(rows)))

    def error_codes(self, rows: Integers) -> list[tuple[str, int]]:
        counts = np.bincount(self["error_code"].take(rows), minlength=1)
        found = [(self.labels[code], int(counts[code])) for code in np.flatnonzero(counts[1:]) + 1]
        return sorted(found, key=lambda counted: (-counted[1], counted[0]))

    def failed_calls(self, rows: Integers) -> list[tuple[str, str, int]]:
        counts: Counter[tuple[str, str]] = Counter()
        sets = np.bincount(self["failed_calls"][rows], minlength=1)
        for code in np.flatnonzero(sets[1:]) + 1:
            for tool, error_code in orjson.loads(self.labels[code]):
                counts[tool, error_code] += int(sets[code])
        return _commonest(counts)

    def feedback(self, rows: Integers) -> list[tuple[str, str, int]]:
        rated = rows[self["feedback"][rows] > 0]
        counts = Counter(
            zip(self["feedback"][rated].tolist(), self["feedback_reason"][rated].tolist(), strict=True)
        )
        return _commonest(
            {(self.labels[thumb], self.labels[reason]): count for (thumb, reason), count in counts.items()}
        )

    def clustered(self, rows: Integers) -> tuple[Integers, Integers]:
        """Each user's errors and turns. A turn with no user stands alone."""
        users = np.where(self["user"][rows] == 0, -self["id"][rows], self["user"][rows])
        failing, counts = np.unique(users[self["error_code"][rows] > 0], return_counts=True)
        everyone, sizes = np.unique(users, return_counts=True)
        errors = np.zeros_like(sizes)
        errors[np.searchsorted(everyone, failing)] = counts
        return errors, sizes


def _commonest(counts: dict[tuple[str, str], int]) -> list[tuple[str, str, int]]:
    return [(*pair, count) for pair, count in sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))]

"""Pairing the tool calls that were made with those that were expected."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean
from typing import Any

from evalcore.domain.datasets.cases import ToolCall
from evalcore.domain.text import composed
from evalcore.domain.tracks.requests import as_text
from evalcore.parsing.json_text import read_json


@dataclass(frozen=True)
class CallPair:
    """An expected call, and the call that answers it, if any."""

    expected: ToolCall
    made: ToolCall | None
    case_sensitive: bool = False

    @property
    def missing_keys(self) -> list[str]:
        return [key for key in self.expected.arguments if self.made is None or key not in self.made.arguments]

    @property
    def wrong_keys(self) -> list[str]:
        given = self.made.arguments if self.made else {}
        wanted = self.expected.arguments
        return [
            key
            for key in wanted
            if key in given and not _is_same(wanted[key], given[key], self.case_sensitive)
        ]

    def difference(self, key: str) -> tuple[str, Any, Any]:
        """The innermost place within a wrong argument that differs, and what is expected and given there."""
        assert self.made
        path, wanted, given = key, self.expected.arguments[key], self.made.arguments[key]
        while type(wanted) is type(given):
            if isinstance(wanted, list) and len(wanted) == len(given):
                places: Iterable[Any] = range(len(wanted))
            elif isinstance(wanted, dict) and wanted and wanted.keys() <= given.keys():
                places = wanted
            else:
                break
            at = next(at for at in places if not _is_same(wanted[at], given[at], self.case_sensitive))
            path += f"[{at}]" if isinstance(at, int) else f".{at}"
            wanted, given = wanted[at], given[at]
        return path, wanted, given

    @property
    def key_recall(self) -> float:
        """Of a call that has arguments."""
        return 1 - len(self.missing_keys) / len(self.expected.arguments)

    @property
    def similarity(self) -> float:
        """Of a call that has arguments: the mean over its expected values."""
        given, missing, wrong = self.made.arguments if self.made else {}, self.missing_keys, self.wrong_keys
        return fmean(
            0 if key in missing else _likeness(value, given[key]) if key in wrong else 1
            for key, value in self.expected.arguments.items()
        )


class CallMatch:
    """Calls are paired by name, each once. Among namesakes, the pairs that agree best are taken."""

    def __init__(
        self, expected: Sequence[ToolCall], made: Sequence[ToolCall], case_sensitive: bool = False
    ) -> None:
        self._expected, self._made, self._case_sensitive = expected, made, case_sensitive
        places: defaultdict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, calls in enumerate((expected, made)):
            for at, call in enumerate(calls):
                places[call.name][side].append(at)
        self._answers = {
            row: column for rows, columns in places.values() for row, column in self._paired(rows, columns)
        }
        self.pairs = [
            CallPair(call, made[self._answers[at]] if at in self._answers else None, case_sensitive)
            for at, call in enumerate(expected)
        ]
        taken = set(self._answers.values())
        self.extra = [call for at, call in enumerate(made) if at not in taken]
        self.matched = len(taken)
        self.with_arguments = [pair for pair in self.pairs if pair.expected.arguments]

    @property
    def has_right_names(self) -> bool:
        return self.matched == len(self._expected) == len(self._made)

    @property
    def similarity(self) -> float | None:
        return (
            fmean(call_pair.similarity for call_pair in self.with_arguments) if self.with_arguments else None
        )

    @property
    def in_order(self) -> int:
        """The most paired calls that came in the expected order. Parallel calls have no order."""
        rounds = list(accumulate(int(not call.parallel) for call in self._made))
        tails: list[int] = []
        for _, place in sorted((rounds[column], row) for row, column in self._answers.items()):
            at = bisect_left(tails, place)
            tails[at : at + 1] = [place]
        return len(tails)

    def _paired(self, rows: list[int], columns: list[int]) -> list[tuple[int, int]]:
        if not (rows and columns):
            return []
        if len(rows) == len(columns) == 1:
            return [(rows[0], columns[0])]
        from scipy.optimize import linear_sum_assignment

        merits = [[self._merit(row, column) for column in columns] for row in rows]
        chosen = linear_sum_assignment(merits, maximize=True)
        return [(rows[row], columns[column]) for row, column in zip(*chosen, strict=True)]

    def _merit(self, row: int, column: int) -> float:
        """Keys count first, then whole agreement, then likeness, then standing in the same place."""
        pair = CallPair(self._expected[row], self._made[column], self._case_sensitive)
        nearness = -1e-8 * (row - column) ** 2
        if not pair.expected.arguments:
            return nearness
        return 1e4 * pair.key_recall + 10 * (not pair.wrong_keys) + pair.similarity + nearness


def _is_same(wanted: Any, given: Any, case_sensitive: bool) -> bool:
    if isinstance(wanted, str) and isinstance(given, str):
        first, second = composed(wanted).strip(), composed(given).strip()
        return first == second or (not case_sensitive and first.casefold() == second.casefold())
    # 7 and "7" are one value, as a spreadsheet cannot tell them apart. "007" is not.
    wanted, given = _read(wanted), _read(given)
    if isinstance(wanted, dict) and isinstance(given, dict) and wanted:
        return wanted.keys() <= given.keys() and all(
            _is_same(wanted[key], given[key], case_sensitive) for key in wanted
        )
    if isinstance(wanted, list) and isinstance(given, list):
        return len(wanted) == len(given) and all(
            _is_same(*pair, case_sensitive) for pair in zip(wanted, given, strict=True)
        )
    return isinstance(wanted, bool) == isinstance(given, bool) and bool(wanted == given)


def _read(value: Any) -> Any:
    with suppress(ValueError):
        return read_json(value) if isinstance(value, str) else value
    return value


def _likeness(wanted: Any, given: Any) -> float:
    """The cosine of the two values' letter triples. A wrong number is not partly right."""
    if not isinstance(_read(wanted), str | list | dict) or str(wanted).isdigit():
        return 0.0
    first, second = _triples(wanted), _triples(given)
    lengths = math.hypot(*first.values()) * math.hypot(*second.values())
    return min(1.0, sum(count * second[triple] for triple, count in first.items()) / lengths)


def _triples(value: Any) -> Counter[str]:
    text = f"  {as_text(value).casefold()} "
    return Counter(text[at : at + 3] for at in range(len(text) - 2))

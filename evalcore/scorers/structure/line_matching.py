"""Pairing the line items of an answer with the expected ones, to say which column of which line is wrong."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import count
from typing import Any

from evalcore.domain.errors import CallError
from evalcore.domain.text import count_of, excerpt
from evalcore.domain.tracks.requests import as_text
from evalcore.scorers.structure.field_rules import value_named

# Makes values that mean the same equal.
Reader = Callable[[object], Hashable]

_LISTED_FAULTS = 5
# Pairing takes the product of the two counts in memory.
_MOST_PAIRS = 25_000_000


class LineMatch:
    """Lines may be in any order. Those that differ are paired by how many of their cells agree."""

    def __init__(
        self, wanted: Sequence[dict[str, str]], given: Sequence[Any], readers: Mapping[str, Reader]
    ) -> None:
        self._columns = list(readers)
        self._lines = [[self._cells(line) for line in side] for side in (wanted, given)]
        self._read = [
            [tuple(read(cell) for read, cell in zip(readers.values(), line, strict=True)) for line in side]
            for side in self._lines
        ]
        pairs, missing, extra = self._paired()
        differences = [
            (row, other, at)
            for row, other in pairs
            for at in range(len(readers))
            if self._read[0][row][at] != self._read[1][other][at]
        ]
        # Each column's faults. Empty if no line was found, as nothing is then known of the columns.
        self.wrong = {
            name: _first_few(
                [self._difference(*difference) for difference in differences if difference[2] == at]
            )
            for at, name in enumerate(self._columns if len(missing) < len(wanted) else ())
        }
        faults = [self._difference(*difference) for difference in differences]
        faults += [f"Missing: {self._text(self._lines[0][row])}." for row in missing]
        faults += [f"Not expected: {self._text(self._lines[1][row])}." for row in extra]
        self.faults = _first_few(faults)

    def _cells(self, line: Any) -> list[object]:
        if not isinstance(line, dict):
            # With a mark, so that a bare value is never taken for a line of one column.
            return [[line], *[None] * len(self._columns[1:])]
        return [value_named(line, name) for name in self._columns]

    def _paired(self) -> tuple[list[tuple[int, int]], list[int], list[int]]:
        """The places of lines that differ in part, of expected ones with no partner, and of given ones."""
        wanted, given = self._read
        places: defaultdict[Hashable, list[int]] = defaultdict(list)
        for row, line in enumerate(given):
            places[line].append(row)
        missing = []
        for row, line in enumerate(wanted):
            if places[line]:
                places[line].pop()
            else:
                missing.append(row)
        extra = sorted(row for rows in places.values() for row in rows)
        if not (missing and extra):
            return [], missing, extra
        pairs = self._best_pairs(missing, extra)
        taken = set(pairs.values())
        return (
            [*pairs.items()],
            [row for row in missing if row not in pairs],
            [row for row in extra if row not in taken],
        )

    def _best_pairs(self, missing: list[int], extra: list[int]) -> dict[int, int]:
        import numpy as np
        from scipy.optimize import linear_sum_assignment

        if len(missing) * len(extra) > _MOST_PAIRS:
            raise CallError(
                f"{len(missing):,} expected and {len(extra):,} given lines differ, too many to pair."
            )
        codes: defaultdict[Hashable, int] = defaultdict(count().__next__)
        wanted, given = (
            np.array([[codes[cell] for cell in side[row]] for row in rows])
            for side, rows in zip(self._read, (missing, extra), strict=True)
        )
        agreeing = np.zeros((len(missing), len(extra)), np.int16)
        for column, other_column in zip(wanted.T, given.T, strict=True):
            agreeing += column[:, None] == other_column
        return {
            missing[row]: extra[other]
            for row, other in zip(*linear_sum_assignment(agreeing, maximize=True), strict=True)
            # With under half of their cells alike, they are two different lines.
            if 2 * agreeing[row, other] >= len(self._columns)
        }

    def _difference(self, row: int, other: int, at: int) -> str:
        wanted, given = (
            excerpt(as_text(line[at]), 40) for line in (self._lines[0][row], self._lines[1][other])
        )
        line = f"Line {row + 1} ({excerpt(as_text(self._lines[0][row][0]), 30)})"
        return f"{line} has {self._columns[at]} '{given}', expected '{wanted}'."

    def _text(self, line: Sequence[object]) -> str:
        return excerpt(", ".join(filter(None, map(as_text, line))))


def _first_few(faults: list[str]) -> list[str]:
    more = len(faults) - _LISTED_FAULTS
    return faults[:_LISTED_FAULTS] + [f"And {count_of(more, 'more fault')}."] * (more > 0)

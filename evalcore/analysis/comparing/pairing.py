"""Pairing two runs by case id, and listing the pairs."""

from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from evalcore.analysis.comparing.outcomes import Flags, Outcomes
from evalcore.analysis.statistics import Floats, Integers
from evalcore.domain.comparing.comparisons import Change, ChangedCase, Rest
from evalcore.domain.value import Page
from evalcore.store import cases, per_case
from evalcore.store.database import Transaction
from evalcore.tracks.prompt_columns import PromptColumns

KINDS: tuple[Change | Rest, ...] = (*get_args(Change), *get_args(Rest))


class Filter(NamedTuple):
    kinds: tuple[Change | Rest, ...] = get_args(Change)
    search: str = ""
    # "category" or "tag", and its name.
    label: tuple[str, str] | None = None
    only_flaky: bool = False
    only_still_failing: bool = False
    # A run that judged the pairs, and the value that it must have given.
    judged: tuple[int, str, float] | None = None
    case_ids: frozenset[str] | None = None


class Pairing:
    """A row for each case of either run: the candidate's, then those that only the baseline has."""

    def __init__(self, db: Transaction, before: Outcomes, after: Outcomes) -> None:
        self.before, self.after = before, after
        first, second = before.members, after.members
        self.in_first = self.in_second = np.arange(len(second.ids))
        self.edited: Flags = np.zeros(len(second.ids), dtype=bool)
        if first is not second:
            index_of = {case_id: index for index, case_id in enumerate(first.ids)}
            found = np.array([index_of.pop(case_id, -1) for case_id in second.ids])
            self.in_first = np.append(found, np.fromiter(index_of.values(), np.int64))
            self.in_second = np.append(self.in_second, np.full(len(index_of), -1))
            # Two scorings of the same answers are meant to show what corrected expectations change.
            is_rescored = before.run.answers_id == after.run.answers_id
            self.edited = np.zeros(len(self.in_first), dtype=bool) if is_rescored else self._edited(db)
        self.is_asked = np.logical_and(*self.both(before.asked, after.asked))
        self.comparable = self.is_asked & ~self.edited
        self.is_anytime = before.run.needs_anytime_tests or after.run.needs_anytime_tests
        self.passed, self.decided = (
            self.both(before.passed, after.passed),
            self.both(before.decided, after.decided),
        )
        self.paired = self.comparable & (self.decided[0] > 0) & (self.decided[1] > 0)
        self._share_verdicts(db)
        # Each case's change in its share of passes, as an exact fraction.
        self.gains = self.passed[1] * self.decided[0] - self.passed[0] * self.decided[1]
        self.scales = self.decided[0] * self.decided[1]
        self.is_flaky = np.logical_or(*self.both(before.is_flaky, after.is_flaky))
        self.still_fails = (
            self.paired & (self.passed[0] < self.decided[0]) & (self.passed[1] < self.decided[1])
        )
        self.kinds = self.order = np.zeros(0, dtype=np.int64)

    def _share_verdicts(self, db: Transaction) -> None:
        """A person's verdict on an answer holds for the same answer in the other run."""
        old, new = self.both(self.before.is_overruled(db), self.after.is_overruled(db))
        differs = self.paired & (self.passed[0] != self.passed[1]) & (self.decided[0] == self.decided[1])
        same = self.has_same_answers(db, differs & (old != new))
        shared = np.where(old, *self.passed)
        self.passed = np.where(same, shared, self.passed[0]), np.where(same, shared, self.passed[1])

    def both[T: np.generic](self, before: NDArray[T], after: NDArray[T]) -> tuple[NDArray[T], NDArray[T]]:
        """Two runs' arrays by row. Where a run lacks the case, it has a zero."""
        first, second = (np.append(values, np.zeros(1, values.dtype)) for values in (before, after))
        return first[self.in_first], second[self.in_second]

    def classify(self, drops: Floats, rises: Floats, least_change: float) -> None:
        """Each case's largest fall and rise in a score are shares of that score's scale."""
        is_broken = (
            (self.passed[0] > 0)
            & (self.decided[1] == 0)
            & (self.both(self.before.errors, self.after.errors)[1] > 0)
        )
        tests: dict[Change | Rest, Flags] = {
            "added": self.in_first < 0,
            "removed": self.in_second < 0,
            "edited": self.edited,
            "not_asked": ~self.is_asked,
            "regression": self.paired & (self.gains < 0),
            "fix": self.paired & (self.gains > 0),
            "error": is_broken,
            "score_drop": drops >= least_change,
            "score_rise": rises >= least_change,
            "unchanged": self.paired,
        }
        self.kinds = np.select(list(tests.values()), list(map(KINDS.index, tests)), KINDS.index("undecided"))
        sizes = np.abs(self.gains) / np.maximum(self.scales, 1)
        is_fall = self.kinds <= KINDS.index("score_drop")
        self.order = np.lexsort((-drops * is_fall, -sizes * self.paired, self.kinds))

    def has_same_answers(self, db: Transaction, among: Flags) -> Flags:
        rows, same = np.flatnonzero(among), np.zeros(len(among), dtype=bool)
        old, new = (
            per_case.outputs(db, side.run.id, side.members.positions[at[rows]].tolist())
            for side, at in ((self.before, self.in_first), (self.after, self.in_second))
        )
        same[rows] = [before == after for before, after in zip(old, new, strict=True)]
        return same

    def count(self, kind: Change | Rest) -> int:
        return int((self.kinds == KINDS.index(kind)).sum())

    def listed(
        self, db: Transaction, wanted: Filter, offset: int = 0, size: int | None = None
    ) -> Page[ChangedCase]:
        keep = np.isin(self.kinds, list(map(KINDS.index, wanted.kinds)))
        sides = (self.before, self.after)
        if wanted.only_flaky:
            keep &= self.is_flaky
        if wanted.only_still_failing:
            keep &= self.still_fails
        if wanted.search.strip():
            found = (
                np.isin(side.members.positions, per_case.holding(db, side.run, wanted.search))
                for side in sides
            )
            keep &= np.logical_or(*self.both(*found))
        if wanted.label:
            held = (
                np.array([wanted.label in label_set for label_set in sets])[codes]
                for codes, sets in (side.members.labels for side in sides)
            )
            old, new = self.both(*held)
            keep &= np.where(self.in_second < 0, old, new)
        if (ids := wanted.case_ids) is not None:
            keep &= np.logical_or(
                *self.both(*(np.array([own in ids for own in side.members.ids]) for side in sides))
            )
        if wanted.judged:
            positions, values, _ = per_case.values(db, *wanted.judged[:2])
            ruled = np.isin(self.after.members.positions, positions[values == wanted.judged[2]])
            keep &= np.append(ruled, False)[self.in_second]
        rows = self.order[keep[self.order]]
        return Page(self._cases(rows[offset:][:size]), len(rows))

    def _cases(self, rows: Integers) -> list[ChangedCase]:
        first, second = self.before.members, self.after.members
        olds, news = self.in_first[rows], self.in_second[rows]
        ids = [
            second.ids[new] if new >= 0 else first.ids[old]
            for old, new in zip(olds.tolist(), news.tolist(), strict=True)
        ]
        positions = (
            np.append(side.positions, -1)[at].tolist() for side, at in ((first, olds), (second, news))
        )
        kinds = map(KINDS.__getitem__, self.kinds[rows].tolist())
        return list(map(ChangedCase, ids, kinds, *positions, self.is_flaky[rows].tolist(), strict=True))

    def _edited(self, db: Transaction) -> Flags:
        first, second = self.before.members, self.after.members
        before, after = self.both(first.versions, second.versions)
        edited = np.zeros(len(before), dtype=bool)
        suspects = np.flatnonzero((before != after) & (before > 0) & (after > 0)).tolist()
        edited[suspects] = [
            first.fingerprints[self.in_first[at]] != second.fingerprints[self.in_second[at]]
            for at in suspects
        ]
        columns = PromptColumns(self.before.run, self.after.run)
        suspects = [at for at in suspects if not edited[at]] if columns.names else []
        versions = cases.by_versions(db, [*before[suspects].tolist(), *after[suspects].tolist()])
        for at in suspects:
            edited[at] = columns.differ(versions[before[at]], versions[after[at]])
        return edited

"""Pairing two runs by case id and working out what changed."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from evalcore.analysis.statistics import Floats, Integers, PairedTest, paired_test
from evalcore.domain.cases import Case
from evalcore.domain.comparisons import Change, ChangedCase, Comparison, MetricChange, Outcome
from evalcore.domain.figures import Unit
from evalcore.domain.prompts import Placeholders, placeholders
from evalcore.domain.runs import Run
from evalcore.scorers.panel import Panel
from evalcore.store import cases, per_case
from evalcore.store.database import Transaction

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class _Members:
    """A round's cases, as columns."""

    positions: Integers
    ids: tuple[str, ...]
    versions: Integers
    fingerprints: NDArray[np.str_]
    trials: Integers


@dataclass(frozen=True)
class _Side:
    """One run's conversation counts for each of the cases that the two runs share."""

    run: Run
    positions: Integers
    passed: Integers
    decided: Integers
    errors: Integers
    # Errors and unfinished conversations: those that could yet go either way.
    open: Integers


def compare(db: Transaction, baseline: Run, candidate: Run, comparisons: int = 1) -> Comparison:
    first = _members(db, baseline.round_id)
    second = first if candidate.round_id == baseline.round_id else _members(db, candidate.round_id)
    in_first, in_second = _shared(first, second)
    before, after = _side(db, baseline, first, in_first), _side(db, candidate, second, in_second)
    edited = first.fingerprints[in_first] != second.fingerprints[in_second]
    edited |= _prompt_values_differ(
        db, baseline, candidate, first.versions[in_first], second.versions[in_second]
    )
    paired = ~edited & (before.decided > 0) & (after.decided > 0)
    # Each case's change in its share of passes, as an exact fraction.
    gains = after.passed * before.decided - before.passed * after.decided
    scales = before.decided * after.decided
    test = paired_test(gains[paired], scales[paired], comparisons) if paired.any() else None
    kinds: dict[Change, Flags] = {
        "regression": paired & (gains < 0),
        "error": ~edited & (before.passed > 0) & (after.decided == 0) & (after.errors > 0),
        "fix": paired & (gains > 0),
        "edited": edited,
    }
    largest_first = np.argsort(-np.abs(gains) / np.maximum(scales, 1), kind="stable")
    changed = [
        ChangedCase(second.ids[in_second[at]], change, int(before.positions[at]), int(after.positions[at]))
        for change in get_args(Change)
        for at in largest_first[kinds[change][largest_first]].tolist()
    ]
    earlier, panel = Panel(baseline.plan.metrics), Panel(candidate.plan.metrics)
    alike = panel.shared_with(earlier)
    metrics = (
        _metric_change(db, before, after, ~edited, name, panel.unit_of(figure.metric, name))
        for name, figure in candidate.summary.figures.items()
        if figure.is_headline and figure.metric in alike and name in candidate.summary.metrics
    )
    return Comparison(
        baseline=baseline,
        candidate=candidate,
        paired=int(paired.sum()),
        baseline_rate=_mean_share(before, paired),
        candidate_rate=_mean_share(after, paired),
        difference=test.difference if test else None,
        interval=test.interval if test else (-1.0, 1.0),
        p_value=test.p_value if test else 1.0,
        outcome=_outcome(test, before, after, ~edited, comparisons),
        cases=changed,
        metrics=[metric for metric in metrics if metric],
        unlike_metrics=[name for name in earlier.specs | panel.specs if name not in alike],
        undecided=int((~edited & ~paired).sum()),
        added=len(second.ids) - len(in_second),
        removed=len(first.ids) - len(in_first),
    )


def _members(db: Transaction, round_id: int) -> _Members:
    positions, ids, versions, fingerprints, trials = zip(*per_case.round_members(db, round_id), strict=True)
    return _Members(np.array(positions), ids, np.array(versions), np.array(fingerprints), np.array(trials))


def _shared(first: _Members, second: _Members) -> tuple[Integers, Integers]:
    """The indexes, in each round, of the cases that both have, in the second one's order."""
    index_of = {case_id: index for index, case_id in enumerate(first.ids)}
    in_first = np.array([index_of.get(case_id, -1) for case_id in second.ids])
    return in_first[in_first >= 0], np.flatnonzero(in_first >= 0)


def _side(db: Transaction, run: Run, members: _Members, shared: Integers) -> _Side:
    positions = members.positions[shared]

    def count(verdict: str) -> Integers:
        found = np.array(per_case.positions_with(db, run.id, verdict), dtype=np.int64)
        return np.bincount(found, minlength=members.positions[-1] + 1)[positions]

    passed, failed, errors, to_review = map(count, ("pass", "fail", "error", "needs_review"))
    planned = np.array(
        [run.iterations_of(trials) for trials in members.trials[shared].tolist()], dtype=np.int64
    )
    return _Side(run, positions, passed, passed + failed, errors, planned - passed - failed - to_review)


def _prompt_values_differ(
    db: Transaction, baseline: Run, candidate: Run, before: Integers, after: Integers
) -> Flags:
    """A column that a prompt uses is input too, so a change in it is an edit."""
    differ = np.zeros(len(before), dtype=bool)
    templates = baseline.spec.templates + candidate.spec.templates
    used = {name for template in templates for name in placeholders(template)}
    readers = [Placeholders(run.plan.layout) for run in (baseline, candidate)]
    names = [name for name in used - {"input", "context"} if all(reader.knows(name) for reader in readers)]
    suspects = np.flatnonzero(before != after).tolist() if names else []
    versions = cases.by_versions(db, [*before[suspects].tolist(), *after[suspects].tolist()])

    def values(reader: Placeholders, case: Case) -> list[str]:
        return [reader.value(name, case, step) for step in case.steps for name in names]

    for at in suspects:
        differ[at] = values(readers[0], versions[before[at]]) != values(readers[1], versions[after[at]])
    return differ


def _mean_share(side: _Side, paired: Flags) -> float | None:
    return float((side.passed[paired] / side.decided[paired]).mean()) if paired.any() else None


def _outcome(
    test: PairedTest | None, before: _Side, after: _Side, unedited: Flags, comparisons: int
) -> Outcome:
    """Incomplete, unless the open conversations would leave it the same whichever way they went."""
    if test is None:
        return "incomplete"
    if not (before.open.any() or after.open.any()):
        return test.outcome
    of_before, of_after = before.decided + before.open, after.decided + after.open
    usable = unedited & (of_before > 0) & (of_after > 0)
    worst = after.passed * of_before - (before.passed + before.open) * of_after
    best = (after.passed + after.open) * of_before - before.passed * of_after
    extremes = (
        paired_test(gains[usable], (of_before * of_after)[usable], comparisons) for gains in (worst, best)
    )
    return test.outcome if all(extreme.outcome == test.outcome for extreme in extremes) else "incomplete"


def _metric_change(
    db: Transaction, before: _Side, after: _Side, unedited: Flags, name: str, unit: Unit
) -> MetricChange | None:
    sides = [_case_means(db, side, name) for side in (before, after)]
    scored = unedited & ~np.isnan(sides[0][:, 0]) & ~np.isnan(sides[1][:, 0])
    if not scored.any():
        return None
    first, second = (float(np.average(side[scored, 0], weights=side[scored, 1])) for side in sides)
    return MetricChange(name, unit, first, second, int(scored.sum()))


def _case_means(db: Transaction, side: _Side, name: str) -> Floats:
    """A row for each case: its mean and its weight."""
    means = {position: (mean, weight) for position, mean, weight in per_case.means(db, side.run.id, name)}
    return np.array([means.get(position, (np.nan, 0)) for position in side.positions.tolist()]).reshape(-1, 2)

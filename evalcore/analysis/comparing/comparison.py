"""Working out what changed between two paired runs."""

from collections import defaultdict
from typing import Any

import numpy as np

from evalcore.analysis.comparing.outcomes import Flags
from evalcore.analysis.comparing.pairing import Filter, Pairing
from evalcore.analysis.comparing.queueing import is_queueing
from evalcore.analysis.statistics import (
    Floats,
    Integers,
    PairedTest,
    anytime_mean_test,
    anytime_share_test,
    cases_needed,
    mean_test,
    paired_test,
    share_test,
)
from evalcore.domain.comparing.comparisons import Comparison, Group
from evalcore.domain.comparing.metric_changes import MetricChange, Outcome, is_notably_longer
from evalcore.domain.comparing.preferences import Preference
from evalcore.domain.figures import Unit
from evalcore.domain.runs.runs import Run
from evalcore.scorers.judges.pairwise import CONSISTENT, LOSS, PREFERENCE, WIN
from evalcore.scorers.metric_set import MetricSet
from evalcore.store.database import Transaction

# A score has dropped or risen when it differs by this share of its scale.
_LEAST_SCORE_CHANGE = 0.1 - 1e-9
_USAGE: dict[str, tuple[tuple[str, str], Unit]] = {
    "cost": (("Cost of a case", "Cost"), "dollars"),
    "latency_ms": (("Time for a case", "Mean time for a case"), "milliseconds"),
}
_REVERSED: dict[Outcome, Outcome] = {"better": "worse", "worse": "better"}


def compare(
    db: Transaction, pairing: Pairing, names: tuple[str, str], rivals: int, judging: Run | None
) -> Comparison:
    baseline, candidate, paired = pairing.before.run, pairing.after.run, pairing.paired
    earlier, metric_set = MetricSet.of(baseline.plan), MetricSet.of(candidate.plan)
    alike = metric_set.shared_with(earlier)
    metrics, drops, rises = _metric_changes(db, pairing, metric_set, alike, rivals)
    # Scores that a person has overruled say nothing about the case.
    overruled = np.logical_or(*pairing.both(pairing.before.is_overruled(db), pairing.after.is_overruled(db)))
    drops[overruled] = rises[overruled] = 0
    pairing.classify(drops, rises, _LEAST_SCORE_CHANGE)
    gains, scales = pairing.gains[paired], pairing.scales[paired]
    test, outcome = pass_rate_test(pairing, rivals)
    shares = [
        passed[paired] / decided[paired]
        for passed, decided in zip(pairing.passed, pairing.decided, strict=True)
    ]
    return Comparison(
        baseline=baseline,
        candidate=candidate,
        names=names,
        rivals=rivals,
        paired=len(gains),
        baseline_rate=float(shares[0].mean()) if test else None,
        candidate_rate=float(shares[1].mean()) if test else None,
        difference=test.difference if test else None,
        interval=test.interval if test else (-1.0, 1.0),
        p_value=test.p_value if test else 1.0,
        outcome=outcome,
        cases_needed=cases_needed(gains / scales, rivals)
        if outcome == "no_clear_difference" and not pairing.is_anytime
        else None,
        decisive_unsure=decisive_unsure(db, pairing, rivals),
        cases=pairing.listed(db, Filter()).items,
        score_rises=pairing.count("score_rise"),
        metrics=metrics,
        usage=_usage_changes(db, pairing, rivals),
        unlike_metrics=[name for name in earlier.specs | metric_set.specs if name not in alike],
        undecided=int((pairing.comparable & ~paired).sum()),
        not_asked=pairing.count("not_asked"),
        added=pairing.count("added"),
        removed=pairing.count("removed"),
        groups=_groups(pairing, *shares),
        preference=preference_of(judging) if judging else None,
    )


def preference_of(judging: Run) -> Preference:
    """A sign test of wins against losses, which is incomplete if unjudged cases could turn it."""
    totals = {name.removeprefix(f"{PREFERENCE}."): total for name, total in judging.summary.metrics.items()}
    wins, losses, consistent = (
        totals[part].ones if part in totals else 0 for part in (WIN, LOSS, CONSISTENT)
    )
    judged, errors = totals[PREFERENCE].scored, totals[PREFERENCE].errors
    asked = totals[CONSISTENT].scored if CONSISTENT in totals else 0
    unjudged = errors + judging.summary.errors + judging.summary.unfinished

    def tested(more_wins: int, more_losses: int) -> PairedTest:
        signs = np.repeat([1, -1, 0], [wins + more_wins, losses + more_losses, 1])
        return paired_test(signs, np.ones_like(signs))

    test = tested(0, 0)
    is_settled = judged and tested(unjudged, 0).outcome == tested(0, unjudged).outcome == test.outcome
    outcome: Outcome = test.outcome if is_settled else "incomplete"
    return Preference(
        judging,
        wins,
        judged - wins - losses,
        losses,
        asked,
        asked - consistent,
        errors,
        test.p_value,
        outcome,
    )


def pass_rate_test(pairing: Pairing, rivals: int) -> tuple[PairedTest | None, Outcome]:
    if not pairing.paired.any():
        return None, "incomplete"
    test = _tested(pairing, pairing.gains[pairing.paired], pairing.scales[pairing.paired], rivals)
    outcome = _outcome(test, pairing, rivals)
    is_unfinished = any(
        side.run.is_partial and side.run.summary.unfinished for side in (pairing.before, pairing.after)
    )
    is_paused = "paused" in (pairing.before.run.status, pairing.after.run.status)
    return (
        test,
        "incomplete" if outcome == "no_clear_difference" and is_unfinished and not is_paused else outcome,
    )


def decisive_unsure(db: Transaction, pairing: Pairing, rivals: int) -> int:
    """How many unsure verdicts favour one of the runs, if the outcome is another with them turned."""
    if not (pairing.paired.any() and (pairing.before.run.summary.unsure or pairing.after.run.summary.unsure)):
        return 0
    passes, fails = (
        pairing.both(pairing.before.unsure(db, verdict), pairing.after.unsure(db, verdict))
        for verdict in ("pass", "fail")
    )
    paired, (of_before, of_after) = pairing.paired, pairing.decided
    # The same answer is right or wrong in both runs.
    can_differ = ~pairing.has_same_answers(db, paired & (passes[0] + fails[0] > 0) & (pairing.gains == 0))
    passes, fails = ((before * can_differ, after * can_differ) for before, after in (passes, fails))

    def outcome(shifts: Integers | int) -> Outcome:
        return _tested(pairing, (pairing.gains + shifts)[paired], pairing.scales[paired], rivals).outcome

    return sum(
        int((before + after)[paired].sum())
        for sign, before, after in ((1, passes[0], fails[1]), (-1, fails[0], passes[1]))
        if outcome(sign * (before * of_after + after * of_before)) != outcome(0)
    )


def _tested(pairing: Pairing, gains: Integers, scales: Integers, rivals: int) -> PairedTest:
    return (
        anytime_share_test(gains / scales, rivals)
        if pairing.is_anytime
        else paired_test(gains, scales, rivals)
    )


def _outcome(test: PairedTest, pairing: Pairing, rivals: int) -> Outcome:
    """Incomplete, unless the open conversations would leave it the same whichever way they went."""
    (passed, passes), (open_before, open_after) = (
        pairing.passed,
        pairing.both(pairing.before.open, pairing.after.open),
    )
    if not (open_before.any() or open_after.any()):
        return test.outcome
    of_before, of_after = pairing.decided[0] + open_before, pairing.decided[1] + open_after
    usable = pairing.comparable & (of_before > 0) & (of_after > 0)
    worst = passes * of_before - (passed + open_before) * of_after
    best = (passes + open_after) * of_before - passed * of_after
    extremes = (
        _tested(pairing, gains[usable], (of_before * of_after)[usable], rivals) for gains in (worst, best)
    )
    return test.outcome if all(extreme.outcome == test.outcome for extreme in extremes) else "incomplete"


def _metric_changes(
    db: Transaction, pairing: Pairing, metric_set: MetricSet, alike: list[str], rivals: int
) -> tuple[list[MetricChange], Floats, Floats]:
    """And each case's largest drop and rise in a score."""
    summary = pairing.after.run.summary
    changes, drops, rises = [], np.zeros(len(pairing.paired)), np.zeros(len(pairing.paired))
    is_whole = pairing.comparable & (np.add(*pairing.both(pairing.before.open, pairing.after.open)) == 0)
    for name, figure in summary.figures.items():
        if not (figure.is_headline and figure.metric in alike and name in summary.metrics):
            continue
        (old, old_weights), (new, new_weights) = (
            side.values(db, name) for side in (pairing.before, pairing.after)
        )
        means, weights = pairing.both(old, new), pairing.both(old_weights, new_weights)
        scored = pairing.comparable & (weights[0] > 0) & (weights[1] > 0)
        if not scored.any():
            continue
        unit, is_reversed = (
            metric_set.unit_of(figure.metric, name),
            metric_set.is_lower_better(figure.metric, name),
        )
        if summary.metrics[name].is_pooled:
            # A case may count in only one run, as when just one of them makes a needless call.
            counted = scored | (is_whole & (weights[0] + weights[1] > 0))
            first, second = (
                _contributions(side[counted], weight[counted])
                for side, weight in zip(means, weights, strict=True)
            )
        else:
            first, second = means[0][scored], means[1][scored]
        changes.append(
            _change(
                (name, metric_set.title_of(name)),
                unit,
                first,
                second,
                rivals,
                is_reversed,
                pairing.is_anytime,
            )
        )
        if metric_set.scorers[figure.metric].group != "Operational":
            scale = 1 if unit == "share" else max(np.abs(mean[scored]).max() for mean in means) or 1
            falls = (means[0] - means[1]) * (-1 if is_reversed else 1) / scale
            drops = np.maximum(drops, np.where(scored, falls, 0))
            rises = np.maximum(rises, np.where(scored, -falls, 0))
    return changes, drops, rises


def _contributions(means: Floats, weights: Floats) -> Floats:
    """Values whose plain mean is the pooled figure, and whose spread is that figure's (the delta method)."""
    pooled = np.average(means, weights=weights)
    found: Floats = pooled + weights * (means - pooled) / weights.mean()
    return found


def _usage_changes(db: Transaction, pairing: Pairing, rivals: int) -> list[MetricChange]:
    changes = []
    sides = (pairing.before, pairing.after)
    for column, (name_and_title, unit) in _USAGE.items():
        if column == "latency_ms" and any(side.run.has_old_times for side in sides):
            continue
        if column == "cost" and sides[0].run.other_price_in(sides[1].run):
            continue
        # Recorded answers have neither, and their turns need not be read to find that out.
        if all(side.run.summary.median_latency_ms is not None for side in sides):
            first, second = pairing.both(*(side.usage(db, column) for side in sides))
            known: Flags = pairing.comparable & ~np.isnan(first + second)
            if column == "latency_ms" and known.any() and is_queueing(db, sides, first[known], second[known]):
                continue
            if (first + second)[known].any():
                changes.append(
                    _change(
                        name_and_title, unit, first[known], second[known], rivals, True, pairing.is_anytime
                    )
                )
    return changes


def _change(
    name_and_title: tuple[str, str],
    unit: Unit,
    first: Floats,
    second: Floats,
    rivals: int,
    is_reversed: bool,
    is_anytime: bool = False,
) -> MetricChange:
    is_share = unit == "share" or (unit == "number" and bool(np.isin([first, second], (0, 1)).all()))
    if is_anytime:
        # What a case adds to a pooled share can lie beyond 0 and 1.
        is_bounded = is_share and bool((np.abs(second - first) <= 1).all())
        test = (anytime_share_test if is_bounded else anytime_mean_test)(second - first, rivals)
    else:
        test = (share_test if is_share else mean_test)(second - first, rivals)
    outcome: Outcome = _REVERSED.get(test.outcome, test.outcome) if is_reversed else test.outcome
    means = float(first.mean()), float(second.mean())
    if unit == "milliseconds" and not is_notably_longer(max(means), min(means)):
        outcome = "no_clear_difference"
    interval = test.interval if len(first) > 1 or is_share else None
    if interval and unit == "number" and all(side.min() >= 0 and side.max() <= 1 for side in (first, second)):
        interval = max(-1.0, interval[0]), min(1.0, interval[1])
    return MetricChange(
        *name_and_title,
        unit,
        *means,
        len(first),
        interval,
        test.p_value,
        outcome,
    )


def _groups(pairing: Pairing, before: Floats, after: Floats) -> list[Group]:
    codes, sets = pairing.after.members.labels
    codes, gains = codes[pairing.in_second[pairing.paired]], pairing.gains[pairing.paired]
    columns = (np.ones(len(codes)), before, after, gains < 0, gains > 0)
    sums = np.column_stack([np.bincount(codes, column, minlength=len(sets)) for column in columns])
    totals: defaultdict[Any, Any] = defaultdict(int)
    for labels, row in zip(sets, sums, strict=True):
        for label in labels if row[0] else ():
            totals[label] += row
    groups = (
        Group(kind, name, int(size), float(old / size), float(new / size), int(regressions), int(fixes))
        for (kind, name), (size, old, new, regressions, fixes) in totals.items()
    )
    return sorted(groups, key=lambda group: (-group.regressions, group.fixes, group.name))

"""Telling a change from what every week brings, such as slower weekends."""

from dataclasses import replace

import numpy as np

from evalcore.analysis.alerts.evidence import Numbers, Series, evidence
from evalcore.domain.traffic.signals import DAY, HOUR

_WEEK = 7 * DAY
_PARTS_OF_A_WEEK = 28
# In standard deviations. More is an outage, however regularly it comes.
_LARGEST_PATTERN = 1.5


def is_weekly_pattern(whole: Series, before: Series, after: Series, margin: float, needed: float) -> bool:
    """`whole` also has the spells that earlier alerts were about, which `before` lacks."""
    if np.ptp(after.start) < _WEEK - DAY:
        return _came_in_earlier_weeks(replace(whole, is_by_turn=after.is_by_turn), after, margin, needed)
    # One stretch may merely hold more weekends than the other.
    gap = _gap_at_like_times(before, after)
    return gap is not None and gap < max(margin, (after.sums.mean - before.sums.mean) / 2)


def _came_in_earlier_weeks(whole: Series, after: Series, margin: float, needed: float) -> bool:
    """Whether these hours stood out in the weeks before too, and are not clearly worse now."""
    weeks, into_week = np.divmod(whole.start - after.start[0], _WEEK)
    is_same, now = into_week < np.ptp(after.start) + HOUR, after.sums
    known = [-1, -2] if whole.start[0] <= after.start[-1] - 2 * _WEEK else [-1]
    same, rest = ([whole.where((weeks == week) & hours) for week in known] for hours in (is_same, ~is_same))
    # A version that ran only in those hours was a bad release.
    same = [own.where(np.isin(own.version, other.version)) for own, other in zip(same, rest, strict=True)]
    if not all(map(len, (*same, *rest))):
        return False
    # One week alone must show more of it, as chance gives a little often enough.
    least_share = 1 / 2 ** len(known)
    stood_out = all(
        (now.mean - other.sums.mean) * least_share
        <= own.sums.mean - other.sums.mean
        <= _LARGEST_PATTERN * other.sums.variance**0.5
        for own, other in zip(same, rest, strict=True)
    )
    usual = whole.where(np.isin(weeks, known) & is_same).sums
    return stood_out and (now.mean - usual.mean < margin or evidence(usual, now) < needed)


def _gap_at_like_times(before: Series, after: Series) -> float | None:
    """None if they have no part of the week in common."""
    old, new = _by_part(before), _by_part(after)
    if not (shared := (old[0] > 0) & (new[0] > 0)).any():
        return None
    old, new = old[:, shared], new[:, shared]
    return float(np.average(new[1] / new[0] - old[1] / old[0], weights=1 / (1 / old[0] + 1 / new[0])))


def _by_part(series: Series) -> Numbers:
    """The count and the total in each part of the week."""
    parts: Numbers = series.start % _WEEK * _PARTS_OF_A_WEEK // _WEEK
    rows = [np.bincount(parts, row, _PARTS_OF_A_WEEK) for row in series.by_slot[:2]]
    return np.array(rows)

"""Agents that are looked at again and again, with their turns in arrays in place of a database."""

from typing import NamedTuple

import numpy as np

from evalcore.analysis.alerts.changes import Watcher
from evalcore.analysis.alerts.evidence import Series
from evalcore.domain.traffic.signals import HOUR, Signal


class Turns(NamedTuple):
    hour: np.ndarray
    version: np.ndarray
    user: np.ndarray
    # By signal, where more is worse. NaN where a turn has none.
    values: dict


def steady(chance, a_day, days=30, users=None, *, is_uneven=False, days_a_release=None):
    """`is_uneven` gives people their own rates and habits, and latency a daily swing."""
    count = a_day * days
    hour = np.sort(chance.integers(0, 24 * days, count))
    user = (
        np.arange(count)
        if users is None
        else (users * chance.random(count) ** (3 if is_uneven else 1)).astype(int)
    )

    def events(rate):
        rates = chance.beta(4 * rate, 4 * (1 - rate), user.max() + 1)[user] if is_uneven else rate
        return (chance.random(count) < rates).astype(float)

    swing = 0.3 * np.sin(hour * np.pi / 12) * is_uneven
    values = {
        Signal("error_rate"): events(0.02),
        Signal("feedback"): np.where(chance.random(count) < 0.2, events(0.12), np.nan),
        Signal("score", "right"): events(0.1) - 1,
        Signal("latency"): np.log1p(1200 * chance.lognormal(swing, 0.5, count)),
        Signal("cost"): 0.002 * chance.lognormal(0, 1, count),
    }
    return Turns(hour, (hour // (24 * (days_a_release or days))).astype(str), user, values)


def first_alert(turns, signal, looks):
    """The first of these hours at whose end the signal has an alert, or None."""
    has = ~np.isnan(turns.values[signal])
    hour, version, user, value = (column[has] for column in (*turns[:3], turns.values[signal]))
    _, first, person, size = np.unique(
        hour * 2**32 + user, return_index=True, return_inverse=True, return_counts=True
    )
    means = np.bincount(person, value) / size
    hours, at, slot = np.unique(hour[first], return_index=True, return_inverse=True)
    columns = (
        size,
        means * size,
        np.ones(len(means)),
        means,
        means**2,
        means * size,
        np.bincount(person, value**2),
    )
    series = Series(
        signal, hours * HOUR, version[first][at], np.array([np.bincount(slot, own) for own in columns])
    )

    def turns_of(part):
        wanted = np.flatnonzero(np.isin(hour * HOUR, part.start))[-20_000:]
        return list(zip(user[wanted].tolist(), value[wanted].tolist(), strict=True))

    versions = list(dict.fromkeys(series.version.tolist()))
    for look in looks:
        so_far = series.where(series.start <= look * HOUR)
        if Watcher(so_far, versions, len(turns.values), turns_of).standing_change([]):
            return look
    return None


def has_false_alert(turns, hours_a_look=1):
    looks = range(turns.hour[-1], 0, -hours_a_look)[::-1]
    return any(first_alert(turns, signal, looks) is not None for signal in turns.values)


def turns_to_catch(chance, a_day, days_before, users=None):
    """How many turns after a score fell from 90% to 80% it has its alert. None if not within 1,000."""
    turns = steady(chance, a_day, days_before + 1000 // a_day + 2, users)
    score, is_after = Signal("score", "right"), turns.hour >= 24 * days_before
    turns.values[score][is_after] = (chance.random(is_after.sum()) < 0.2) - 1.0
    look = first_alert(turns, score, range(24 * days_before, turns.hour[is_after][1000]))
    return None if look is None else int((turns.hour[is_after] <= look).sum())

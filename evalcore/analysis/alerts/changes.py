"""Finding a signal's change for the worse, with a release or without, and finding its end."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evalcore.analysis.alerts.evidence import (
    Numbers,
    Series,
    Sums,
    evidence,
    evidence_across_people,
    evidence_needed,
    margin_of,
    swing_noise,
)
from evalcore.analysis.alerts.weeks import is_weekly_pattern
from evalcore.domain.alerts.alerts import Change, Ending
from evalcore.domain.traffic.operations import version_number
from evalcore.domain.traffic.signals import DAY, HOUR

# Changes that begin within so many values of each other are one chance for a false alert.
_VALUES_A_CHANCE, _FEWEST_CHANCES = 100, 10
# With fewer values, a version or a recovery is too little tried to rely on.
_VALUES_TO_PROVE = 100
# How long after its turn a rating may still arrive.
_RATING_DELAY = 2 * DAY
# A version counts as withdrawn when it would have had so many values since the hour after its last.
_MISSED_VALUES = 20
# In standard errors, how clearly a level must be nearer to the usual one than to the bad one.
_CLEARLY = 3
_MOST_STEPS = 5
_TIMES_THE_MARGIN = 3


class _Sides(NamedTuple):
    before: Series
    after: Series


@dataclass(frozen=True)
class Watcher:
    """For one signal of one agent."""

    series: Series
    # As they are spelled, in the order of their publishing.
    versions: Sequence[str]
    # How many signals the agent has.
    signals: int
    # Gives the single turns of a part of the series: whose each is, and its value as the series has it.
    turns_of: Callable[[Series], Sequence[tuple[int, float]]]
    # All the agent's turns, where only some have this signal because people rate them.
    rateable: Series | None = None

    def standing_change(self, closed: Sequence[tuple[Change, Ending]]) -> Change | None:
        """`closed` are those of its earlier alerts."""
        series, versions = self.series, list(self.versions)
        for change, ending in closed:
            series = _after_ending(series, change, ending)
            if ending == "dismissed" and change.version in versions:
                versions = versions[versions.index(change.version) :]
        # By person, one's burst hides no change. By turn, a change shows among few people too.
        found = (self._standing(replace(series, is_by_turn=way), versions) for way in (False, True))
        return next(filter(None, found), None)

    def _standing(self, series: Series, versions: Sequence[str]) -> Change | None:
        # A log may hold bad spells that are over already.
        for _ in range(_MOST_STEPS):
            if not (len(series) and (found := self._change_in(series, versions))):
                return None
            found, outcome = self._followed(found, series)
            if outcome is None:
                return self.worsening(found) or found
            series = _after_ending(series, found, outcome)
        return None

    def followed(self, change: Change) -> tuple[Change, Ending | None]:
        """With today's figures, and how it has ended if it has."""
        return self._followed(change, replace(self.series, is_by_turn=change.is_by_turn))

    def worsening(self, change: Change) -> Change | None:
        """A further change that at least doubles this one, set against the same earlier level."""
        series = replace(self.series, is_by_turn=change.is_by_turn)
        # A change with no release may have begun within its first hour, which then looks milder.
        is_settled = series.start >= change.since + HOUR * (not change.version)
        bad = series.where(is_settled & self._is_affected(change, series))
        if not (len(bad) and (further := self._change_in(bad, self._versions_from(change)))):
            return None
        further, ending = self._followed(further, series)
        was = further.usual - change.usual
        now = series.where(self._is_affected(further, series)).sums.mean - change.usual
        if ending or was < change.margin or now < 2 * was:
            return None
        earlier = change.earlier_version if further.version else ""
        return further.but(
            before=change.before,
            usual=change.usual,
            margin=change.margin,
            earlier_version=earlier,
            is_further=True,
        )

    def _versions_from(self, change: Change) -> Sequence[str]:
        is_of_release = change.version in self.versions
        return self.versions[self.versions.index(change.version) if is_of_release else 0 :]

    def _is_affected(self, change: Change, series: Series) -> Numbers:
        is_since = series.start >= change.since
        if change.version not in self.versions:
            return is_since
        return is_since & np.isin(series.version, [*map(version_number, self._versions_from(change))])

    def _followed(self, change: Change, series: Series) -> tuple[Change, Ending | None]:
        is_since, is_affected = series.start >= change.since, self._is_affected(change, series)
        if not len(bad := series.where(is_affected)):
            return change.but(until=change.since), "lapsed"
        ending: Ending | None = None
        mended_by = ""
        if until := _first_withdrawal(bad, series.where(is_since & ~is_affected)):
            ending, bad = "rolled_back", bad.where(bad.start < until)
        if mended_at := _mended_at(bad, change):
            ending, until = "mended", mended_at
            mended_by = self._arrived_at(until, bad) if change.version else ""
        bad = bad.where(bad.start < until) if until else bad
        own = bad.where(bad.version == version_number(change.version)) if change.version else bad
        # One that turned out to be too small to matter keeps the figures that it was raised for.
        is_shown = len(own) and own.sums.mean - change.usual >= change.margin / 2
        running = bad.version[bad.start >= bad.start[-1] - HOUR]
        later = {
            name: bad.where(bad.version == version_number(name)).level
            for name in self._versions_from(change)[1:]
            if change.version and version_number(name) in running
        }
        newest = next(reversed(later), "")
        return change.but(
            after=own.level if is_shown else change.after,
            later_version=newest,
            later=later.get(newest),
            latest=int(bad.start[-1]),
            until=until,
            mended_by=mended_by,
        ), ending

    def _arrived_at(self, moment: int, series: Series) -> str:
        """The version that began in that slot, or was the first to follow it."""
        following = series.version[series.start >= moment][:1].tolist()
        earlier = series.version[series.start < moment - 1]
        names = (name for name in self.versions if version_number(name) in following)
        return next((name for name in names if version_number(name) not in earlier), "")

    def _change_in(self, series: Series, versions: Sequence[str]) -> Change | None:
        in_time, by_release = self._step_in(series), self._bad_release(series, versions)
        if by_release and not (
            in_time and (_came_later(in_time, by_release[1].after) or _came_earlier(by_release[1]))
        ):
            (earlier, version), sides = by_release
            return _change_of(sides).but(version=version, earlier_version=earlier)
        return _change_of(in_time) if in_time else None

    def _step_in(self, series: Series) -> _Sides | None:
        """A change for the better starts the search afresh, as it sets a new level."""
        last_month = series.where(series.start > series.start[-1] - 30 * DAY)
        chances = max(_FEWEST_CHANCES, min(len(last_month), last_month.sums.count / _VALUES_A_CHANCE))
        needed = evidence_needed(self.signals * chances)
        for _ in range(_MOST_STEPS):
            starts, before, after = series.splits()
            fits = _fits(before, after) * (abs(after.mean - before.mean) >= margin_of(series.signal, before))
            if not fits.any():
                return None
            is_after = series.start >= _onset(starts, fits, before)
            sides = _Sides(series.where(~is_after), series.where(is_after))
            if sides.after.sums.mean > sides.before.sums.mean:
                return sides if self._is_worse(sides, needed) else None
            if not _differ(sides, needed):
                return None
            series = sides.after
        return None

    def _bad_release(self, series: Series, versions: Sequence[str]) -> tuple[tuple[str, str], _Sides] | None:
        tried = {
            name: own for name in versions if len(own := series.where(series.version == version_number(name)))
        }
        needed, good = evidence_needed(self.signals * max(1, len(tried))), list(tried)[:1]
        for name, own in list(tried.items())[1:]:
            so_far = series.where(series.start < own.start[0])
            while good[1:] and _is_rolled_back(so_far, good):
                good.pop()
            if self._is_worse(sides := _Sides(tried[good[-1]], own), needed):
                # One that came just before it may have been as bad, with too few turns to prove that.
                between = list(tried)[list(tried).index(good[-1]) + 1 : list(tried).index(name)]
                while between and _is_as_bad(tried[between[-1]], sides):
                    name = between.pop()
                return (good[-1], name), sides._replace(after=tried[name])
            if own.sums.count >= min(tried[good[-1]].sums.count, _VALUES_TO_PROVE):
                good.append(name)
        return None

    def _is_worse(self, sides: _Sides, needed: float) -> bool:
        before, after = sides.before.sums, sides.after.sums
        after = after._replace(count=after.count + self._ratings_to_come(sides))
        margin = margin_of(self.series.signal, before)
        # Times follow the time of day, and how far that goes shows only after a day or two.
        is_untried = self.series.signal.kind == "latency" and np.ptp(sides.before.start) < 2 * DAY
        return bool(
            after.mean - before.mean >= margin * (_TIMES_THE_MARGIN if is_untried else 1)
            and evidence(before, after) >= needed
            and _differ(sides, needed)
            and not is_weekly_pattern(self.series, *sides, margin, needed)
            # Last, as it reads single turns.
            and evidence_across_people(self.turns_of(sides.before), self.turns_of(sides.after), margin)
            >= needed
        )

    def _ratings_to_come(self, sides: _Sides) -> float:
        """They are counted as thumbs up, since complaints often arrive hours sooner than praise."""
        if self.rateable is None:
            return 0
        recent = sides.after.where(sides.after.start > self.rateable.start[-1] - _RATING_DELAY)
        if not len(recent):
            return 0
        rated_share = sides.before.sums.count / self.rateable.during(sides.before).level.turns
        return float(max(0, rated_share * self.rateable.during(recent).level.turns - recent.sums.count))


def _fits(before: Sums, after: Sums) -> Numbers:
    """How well a step at each of these splits fits, by least squares."""
    return (after.mean - before.mean) ** 2 / (1 / before.count + 1 / after.count)


def _onset(starts: Numbers, fits: Numbers, before: Sums) -> int:
    """The best fit, or a long silence that fits as well: one stray turn must not date it days earlier."""
    best = fits.argmax()
    is_as_good = (fits > 0) & (fits >= fits[best] - _CLEARLY**2 * np.asarray(before.variance)[best])
    silences = np.diff(starts, prepend=starts[0]) * is_as_good
    return int(starts[silences.argmax() if silences.max() > DAY else best])


def _differ(sides: _Sides, needed: float) -> bool:
    before, after = sides.before.sums, sides.after.sums
    # Without the noise first, which is quick and mostly settles it.
    return bool(evidence(before, after) >= needed and evidence(before, after, swing_noise(*sides)) >= needed)


def _change_of(sides: _Sides) -> Change:
    before, after = sides
    return Change(
        signal=after.signal,
        since=int(after.start[0]),
        latest=int(after.start[-1]),
        is_by_turn=after.is_by_turn,
        before=before.level,
        after=after.level,
        usual=float(before.sums.mean),
        margin=float(margin_of(after.signal, before.sums)),
    )


def _came_later(step: _Sides, release: Series) -> bool:
    """Whether the version had run well for a while before the step."""
    early = release.where(release.start < step.after.start[0])
    halfway = (step.before.sums.mean + step.after.sums.mean) / 2
    if not len(early) or early.sums.count < _VALUES_TO_PROVE:
        return False
    # A bad version's first turns may go well by luck.
    return bool(early.sums.mean < halfway - 2 * math.sqrt(step.after.sums.variance / early.sums.count))


def _is_as_bad(forerunner: Series, sides: _Sides) -> bool:
    """Whether it ran right up to the bad release, and was nearer to that than to the usual level."""
    own, usual = forerunner.sums, sides.before.sums
    error = math.sqrt(sides.after.sums.variance / own.count)
    return bool(
        forerunner.start[-1] >= sides.after.start[0] - HOUR
        and own.mean - usual.mean > max(2 * error, (sides.after.sums.mean - usual.mean) / 2)
    )


def _came_earlier(sides: _Sides) -> bool:
    """Whether most of a release's fall was there in the last turns before it, as in a slow decline."""
    _, older, recent = sides.before.where(sides.before.start < sides.after.start[0]).splits()
    release = sides.after.sums
    if not len(places := np.flatnonzero(recent.count >= max(release.count, _VALUES_TO_PROVE))):
        return False
    older, recent = (Sums(*(numbers[places[-1]] for numbers in sums)) for sums in (older, recent))
    chance = _CLEARLY * math.sqrt(sides.before.sums.variance * (1 / older.count + 1 / recent.count))
    return bool(recent.mean - older.mean > max(chance, release.mean - recent.mean))


def _after_ending(series: Series, change: Change, ending: Ending) -> Series:
    """What was dismissed is the new normal. A bad spell that is over is no part of the normal."""
    if ending == "worsened":
        return series
    if ending == "dismissed":
        # From halfway, as its start is only an estimate.
        return series.where(series.start > (change.since + change.latest) // 2)
    return series.where((series.start < change.since) | (series.start >= (change.until or 0)))


def _mended_at(bad: Series, change: Change) -> int | None:
    if bad.sums.mean - change.usual < change.margin / 2:
        return int(bad.start[-1]) + 1
    starts, before, after = bad.splits()
    if (fits := _fits(before, after) * (after.mean < before.mean)).any():
        until = _onset(starts, fits, before)
        if _has_recovered(bad, bad.start >= until, change):
            return _hotfix_after(until, bad, change) or until
    # A hotfix shares its first hour with what it mends, so only its version tells them apart.
    is_newest = bad.version == bad.version[-1]
    if not change.version or is_newest.all() or bad.start[~is_newest][-1] > bad.start[is_newest][0]:
        return None
    return int(bad.start[~is_newest][-1]) + 1 if _has_recovered(bad, is_newest, change) else None


def _hotfix_after(until: int, bad: Series, change: Change) -> int | None:
    """Where a bad version's last hours went well by luck, the next version is what ended the spell."""
    is_new = ~np.isin(bad.version, bad.version[bad.start < until])
    if not (change.version and is_new.any()):
        return None
    old = bad.where(~is_new)
    if not until <= old.start[-1] <= bad.start[is_new][0] or _has_recovered(old, old.start >= until, change):
        return None
    return int(old.start[-1]) + 1


def _has_recovered(bad: Series, is_since: Numbers, change: Change) -> bool:
    spell, since = bad.where(~is_since).sums, bad.where(is_since).sums
    # Turns come in bunches, so a few good ones in a row do not end a long spell.
    if since.count < min(_VALUES_TO_PROVE, spell.count / 2):
        return False
    gap, left = spell.mean - change.usual, since.mean - change.usual
    spread = max(spell.variance, since.variance + (gap / 2 - left) ** 2)
    is_nearer_the_usual = gap / 2 - left >= _CLEARLY * math.sqrt(spread / since.count)
    # The usual level is itself known only from so many turns.
    chance = _CLEARLY * math.sqrt(since.variance * (1 / change.before.turns + 1 / since.count))
    return bool(is_nearer_the_usual and left < max(change.margin, min(chance, gap / 4)))


def _is_rolled_back(series: Series, versions: Sequence[str]) -> bool:
    """The last of these versions, to one of the others."""
    *others, last = map(version_number, versions)
    if not len(own := series.where(series.version == last)):
        return False
    return bool(
        _withdrawn_at(own, series.where(np.isin(series.version, others) & (series.start >= own.start[0])))
    )


def _first_withdrawal(bad: Series, earlier: Series) -> int | None:
    """A version that comes after a rollback is no part of what was rolled back."""
    arrivals: list[float] = bad.start[np.unique(bad.version, return_index=True)[1]].tolist()
    ends = sorted(at for at in [*arrivals, math.inf] if at > bad.start[0]) if len(earlier) else []
    found = (_withdrawn_at(bad.where(bad.start < end), earlier.where(earlier.start < end)) for end in ends)
    return next(filter(None, found), None)


def _withdrawn_at(bad: Series, earlier: Series) -> int | None:
    """`earlier` are the versions before it, from when it began. A canary is quiet at times, too."""
    quiet_from = int(bad.start[-1]) + HOUR
    beside = earlier.where(earlier.start < quiet_from).sums.count
    share = bad.sums.count / (bad.sums.count + beside)
    return int(bad.start[-1]) + 1 if (earlier.sums.count - beside) * share >= _MISSED_VALUES else None

"""An agent's live versions in order, and whether its newest raised the error rate."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

import numpy as np

from evalcore.analysis.statistics import Integers, rate_change_p
from evalcore.analysis.traffic.turns import Turns, grouped
from evalcore.betting import ALPHA
from evalcore.display.traffic import release_sentence
from evalcore.domain.traffic.operations import Publish, Release, version_number
from evalcore.store import tracks
from evalcore.store.database import Transaction
from evalcore.store.traffic import releases

# A version counts as withdrawn when it has been silent this long, and would have had this many turns.
_MISSED_TURNS, _QUIET_MILLISECONDS = 5, 15 * 60_000
# With fewer turns, a version is too little tried to measure the next one against.
_TURNS_TO_PROVE = 100


class _Deployed(NamedTuple):
    publish: Publish
    rows: Integers
    # Each user's errors and turns.
    by_user: tuple[Integers, Integers]


class _Change(NamedTuple):
    old: _Deployed
    new: _Deployed
    p_value: float
    outcome: Literal["rose", "fell", "no_clear_change"]


def _change(old: _Deployed, new: _Deployed) -> _Change:
    p_value = rate_change_p(old.by_user, new.by_user)
    before, after = (version.by_user[0].sum() / len(version.rows) for version in (old, new))
    return _Change(
        old, new, p_value, "no_clear_change" if p_value >= ALPHA else "rose" if after > before else "fell"
    )


class History:
    def __init__(self, db: Transaction, turns: Turns, agents: Collection[str] | None) -> None:
        self._turns = turns
        self._dates: Mapping[tuple[str, str], datetime] = tracks.publish_dates(db)
        found: defaultdict[str, dict[str, Publish]] = defaultdict(dict)
        stored = [release for release in releases.listed(db) if agents is None or release.agent in agents]
        for agent, version, first_live, _ in stored:
            # A track of the agent's name knows when; else the first live turn tells.
            number = version_number(version)
            when = min(filter(None, [self._dates.get((agent, number)), turns.moment(first_live)]))
            found[agent].setdefault(number, Publish(agent, version, when.astimezone(turns.zone)))
        self.published = {
            agent: sorted(own.values(), key=lambda publish: publish.time) for agent, own in found.items()
        }
        self._dismissed = {
            (release.agent, version_number(release.version)) for release in stored if release.is_dismissed
        }

    def releases(self, days: int) -> list[Release]:
        """One for each agent that has two versions to compare. Open alarms come first."""
        turns, found = self._turns, []
        published_turns = np.flatnonzero(~turns["is_draft"])
        for code, rows in grouped(published_turns, turns["agent"][published_turns]):
            published = self.published.get(turns.labels[code], [])
            by_version = turns.by_number(rows) if published[1:] else {}
            versions = [
                _Deployed(publish, own, turns.clustered(own))
                for publish in published
                if (own := by_version.get(version_number(publish.version))) is not None
            ]
            if versions[1:]:
                release = self._latest(versions, days)
                found.append(release._replace(sentence=release_sentence(release)))
        return sorted(
            found, key=lambda release: (not release.is_open, release.outcome != "rose", release.agent)
        )

    def _latest(self, versions: Sequence[_Deployed], days: int) -> Release:
        """A rise stands until a later version is clearly better than it, and no worse than before."""
        good, bad, unmended_by = versions[0], None, ""
        for version in versions[1:]:
            against_good = _change(good, version)
            if against_good.outcome == "rose":
                bad, shown, unmended_by = version, against_good, ""
            elif bad is None or self._rolled_back_to(bad, versions):
                is_proven = len(version.rows) >= min(len(good.rows), _TURNS_TO_PROVE)
                good, bad, shown, unmended_by = version if is_proven else good, None, against_good, ""
            elif (against_bad := _change(bad, version)).outcome == "fell":
                good, bad, shown, unmended_by = version, None, against_bad, ""
            else:
                unmended_by = version.publish.version
        release = self._release(shown, days)._replace(unmended_by=unmended_by)
        return self._with_ending(release, bad, versions) if bad else release

    def _release(self, change: _Change, days: int) -> Release:
        old, new, p_value, outcome = change
        names = (new.publish.agent, new.publish.version, old.publish.version)
        after, before = self._turns.totals(new.rows), self._turns.totals(old.rows)
        return Release(*names, after, before, days, p_value, outcome, self._turns.error_codes(new.rows))

    def _with_ending(self, release: Release, bad: _Deployed, versions: Sequence[_Deployed]) -> Release:
        agent, version, _ = bad.publish
        if (agent, version_number(version)) in self._dismissed:
            return release._replace(is_dismissed=True)
        if earlier := self._rolled_back_to(bad, versions):
            return release._replace(rolled_back_to=earlier)
        newest = version_number(versions[-1].publish.version)
        published = max((int(number) for name, number in self._dates if name == agent), default=0)
        is_followed = newest.isdecimal() and int(newest) < published
        return release._replace(followed_by=f"v{published}") if is_followed else release

    def _rolled_back_to(self, bad: _Deployed, versions: Sequence[_Deployed]) -> str | None:
        """The earlier version that has taken its place."""
        times = self._turns["time"]
        start, end = times[bad.rows].min(), times[bad.rows].max()
        earlier = [version for version in versions if version.publish.time < bad.publish.time]
        beside = sum(
            np.count_nonzero((times[version.rows] >= start) & (times[version.rows] <= end))
            for version in earlier
        )
        since = {version.publish.version: np.count_nonzero(times[version.rows] > end) for version in earlier}
        quiet = max((times[version.rows].max() - end for version in earlier), default=0)
        missed = sum(since.values()) * len(bad.rows) / (len(bad.rows) + beside)
        return (
            max(since, key=since.__getitem__)
            if missed >= _MISSED_TURNS and quiet >= _QUIET_MILLISECONDS
            else None
        )

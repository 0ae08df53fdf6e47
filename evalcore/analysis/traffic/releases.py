"""Each agent's live versions in order, and the error rate of its newest against the one that it replaced."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, tzinfo
from typing import Literal

from evalcore.analysis.statistics import rate_change_p
from evalcore.analysis.traffic.figures import errors_by_user, grouped, totals_of
from evalcore.betting import ALPHA
from evalcore.display.traffic import release_sentence
from evalcore.domain.traffic.operations import Publish, Release, version_number
from evalcore.store import tracks
from evalcore.store.database import Transaction
from evalcore.store.traffic import releases
from evalcore.store.traffic.totals import DayTotal

_TURNS_OF_A_ROLLBACK = 20


def publishes(db: Transaction, agents: Collection[str] | None, zone: tzinfo) -> dict[str, list[Publish]]:
    """By agent, the oldest first, with one spelling of each version."""
    dates = tracks.publish_dates(db)
    found: defaultdict[str, dict[str, Publish]] = defaultdict(dict)
    for agent, version, first_live in releases.listed(db):
        if agents is None or agent in agents:
            # A track of the agent's name knows when; else the first live turn tells.
            number, first_turn = version_number(version), datetime.fromtimestamp(first_live / 1000, zone)
            when = min(dates.get((agent, number), first_turn), first_turn)
            found[agent].setdefault(number, Publish(agent, version, when.astimezone(zone)))
    return {agent: sorted(own.values(), key=lambda publish: publish.time) for agent, own in found.items()}


def latest_releases(
    parts: Sequence[DayTotal], published: Mapping[str, list[Publish]], days: int
) -> list[Release]:
    """One for each agent that has two versions to compare. Rises come first."""
    live = grouped(
        (part for part in parts if not part.is_draft), lambda part: (part.agent, version_number(part.version))
    )
    found = []
    for agent, own in published.items():
        keys = ((publish.version, (agent, version_number(publish.version))) for publish in own)
        served = {name: live[key] for name, key in keys if key in live}
        if len(served) > 1:
            names = [_replaced_by_the_last(served), list(served)[-1]]
            sides = [served[name] for name in names]
            old, new = (totals_of(side) for side in sides)
            p_value = rate_change_p(*map(errors_by_user, sides))
            direction: Literal["rose", "fell"] = (
                "rose" if new.errors * old.turns > old.errors * new.turns else "fell"
            )
            release = Release(
                agent,
                names[1],
                names[0],
                new,
                old,
                days,
                p_value,
                direction if p_value < ALPHA else "no_clear_change",
            )
            found.append(release._replace(sentence=release_sentence(release)))
    return sorted(found, key=lambda release: (release.outcome != "rose", release.agent))


def _replaced_by_the_last(served: Mapping[str, Sequence[DayTotal]]) -> str:
    """The version before it or, if that was rolled back, the one that took over."""
    *older, previous, newest = served
    ended, began = max(part.day for part in served[previous]), min(part.day for part in served[newest])
    between = {name: sum(part.turns for part in served[name] if ended < part.day < began) for name in older}
    busiest = max(between, key=between.__getitem__, default=previous)
    return busiest if between.get(busiest, 0) >= _TURNS_OF_A_ROLLBACK else previous

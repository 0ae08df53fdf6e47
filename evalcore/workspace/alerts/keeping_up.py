"""Bringing the totals of traffic, and the alerts on them, up to date with what was sent."""

import math
import time
from datetime import UTC, datetime

from evalcore.analysis.alerts.looking import look_at
from evalcore.store import alerts
from evalcore.store.traffic import slots, totals
from evalcore.store.traffic.totals import Agent
from evalcore.workspace.collector import in_bulk
from evalcore.workspace.home import Home

# Other writers wait for a transaction, so it ends after so many turns.
_TURNS_A_TRANSACTION = 10_000
# A page leaves the rest to the app's worker, which looks every few seconds.
_PAGE_SECONDS = 0.08


def refresh_totals(home: Home, until: float = math.inf) -> bool:
    """Returns whether it came through before the monotonic time `until`."""
    with home.database.read() as db:
        stale = slots.stale_runs(db)
    with in_bulk():
        while stale and time.monotonic() < until:
            with home.database.write() as db:
                read = 0
                while stale and read < _TURNS_A_TRANSACTION:
                    read += slots.refresh(db, *stale.pop())
    return not stale


def keep_up(home: Home, now: datetime | None = None, *, is_for_page: bool = False) -> None:
    seconds = _PAGE_SECONDS if is_for_page else math.inf
    # Read first, so that what is written from here on is looked at next time.
    with home.database.read() as db:
        changed = totals.to_look_at(db, now := now or datetime.now(UTC))
    if refresh_totals(home, time.monotonic() + seconds):
        until = time.monotonic() + seconds
        for agent in changed:
            if time.monotonic() < until:
                _look(home, agent, now)


def _look(home: Home, agent: Agent, now: datetime) -> None:
    with home.database.read() as db:
        held = alerts.of_agent(db, agent.agent)
        updates = look_at(db, agent.agent, held, now)
    with home.database.write() as db:
        # Another process may have been first, or the agent may be gone.
        if alerts.of_agent(db, agent.agent) != held or not totals.note_seen(db, agent, now):
            return
        still_bad = {change.signal for alert, change, _ in updates if not alert}
        for alert, change, ending in updates:
            if alert:
                alerts.update(db, alert, change, ending, is_over=change.signal not in still_bad)
            else:
                alerts.add(db, agent.agent, change)

"""Real traffic: taking it in, its figures, and deleting it."""

import math
import os
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalcore.domain import limits
from evalcore.domain.errors import AccessError, InputError
from evalcore.domain.tracks.connections import Price
from evalcore.domain.traffic.operations import Operations, Scope
from evalcore.domain.traffic.traces import Pricing
from evalcore.domain.traffic.turns import Receipt
from evalcore.engine.waiting_texts import WaitingTexts
from evalcore.formats.tables.reader import Source
from evalcore.formats.tables.sheets import write_sheet
from evalcore.formats.traffic.turn_logs import Entry, entries_in, read_log
from evalcore.models.providers import price_by_name
from evalcore.store import connections
from evalcore.store.inserting import chunks
from evalcore.store.traffic import watches
from evalcore.workspace.alerts.alerts import alerts_in
from evalcore.workspace.collector import in_bulk
from evalcore.workspace.engine_bridge import in_engine
from evalcore.workspace.home import Home
from evalcore.workspace.keys import own_secret
from evalcore.workspace.team.access import needs

if TYPE_CHECKING:
    from evalcore.store.traffic.turn_rows import Chosen

_USER_KEY = "user-hash-key"
# So that alerts go on after an import that was killed.
_LONGEST_HOLD = timedelta(minutes=10)
_TURNS_AT_ONCE = 20_000


@needs("editor")
class Traffic:
    """NumPy is imported only when traffic is touched, so that other commands start sooner."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def add(self, turns: Iterable[Mapping[str, Any]]) -> Receipt:
        return self.add_entries(entries_in(list(turns)))

    def add_file(self, file: str | os.PathLike[str] | Source) -> Receipt:
        return self.add_entries(
            read_log(file if isinstance(file, Source) else Source.of_file(Path(file), limits.LOG_BYTES))
        )

    def add_entries(self, entries: Iterable[Entry], *, is_sample: bool = False) -> Receipt:
        """Valid turns are stored whatever comes with them. An entry may also be feedback, scores or traces.

        The app hands their text to its worker. Elsewhere it is scored here, once all turns are stored.
        """
        from evalcore.store.traffic import totals
        from evalcore.workspace.traffic import texts
        from evalcore.workspace.traffic.intake import Intake

        with self._home.database.read() as db:
            watched = watches.by_agent(db)
        intake = Intake(self._user_key, self._pricing(), is_sample, self._home.access.agents(), watched)
        waiting = texts.for_worker if self._home.has_worker else WaitingTexts(math.inf)
        held: set[str] = set()
        try:
            with in_bulk():
                for chunk in chunks(entries, _TURNS_AT_ONCE):
                    delivery = intake.read(chunk)
                    with self._home.database.write() as db:
                        chosen = intake.store(db, delivery)
                        if held or len(chunk) == _TURNS_AT_ONCE:
                            held |= {row["agent"] for row in delivery.rows}
                            totals.hold_looks(db, held, datetime.now(UTC) + _LONGEST_HOLD)
                    waiting.add(chosen)
        finally:
            if held:
                with self._home.database.write() as db:
                    totals.hold_looks(db, held, None)
        if not self._home.has_worker:
            self._finish_without_worker(waiting, intake.receipt)
        return intake.receipt

    def _finish_without_worker(self, waiting: WaitingTexts, receipt: Receipt) -> None:
        if waiting.agents():
            from evalcore.engine.traffic_scoring import score_texts

            in_engine(self._home, lambda runtime: score_texts(runtime, waiting, lambda: not waiting.agents()))
        # So that whoever looks next need not wait for the totals of a large log.
        if receipt.stored >= _TURNS_AT_ONCE:
            from evalcore.workspace.alerts.keeping_up import refresh_totals

            refresh_totals(self._home)

    def operations(
        self,
        agent: str | None = None,
        days: int = 30,
        time_zone: str = "UTC",
        *,
        with_evaluation: bool = False,
        now: datetime | None = None,
    ) -> Operations:
        from evalcore.analysis.traffic.operations import operations
        from evalcore.workspace.alerts.keeping_up import keep_up, refresh_totals

        scope = Scope.parse(
            {"agent": agent, "days": days, "time_zone": time_zone, "with_evaluation": with_evaluation}
        )
        own = self._home.access.require_agent(scope.agent)
        # The app's worker looks for alerts every few seconds.
        if self._home.has_worker:
            refresh_totals(self._home)
        else:
            keep_up(self._home, now)
        with self._home.database.read() as db:
            return operations(db, scope, now or datetime.now(UTC), own, alerts_in(db, scope, own, scope.days))

    def table(self, operations: Operations, name: str) -> bytes:
        """One of its tables as CSV."""
        for agent in operations.known_agents:
            self._home.access.require_agent(agent)
        records = [
            {key: value for key, value in record.items() if key != "scores"}
            | {f"scores.{score}": level["mean"] for score, level in record.get("scores", {}).items()}
            for record in operations.tables[name]
        ]
        return write_sheet(list(dict.fromkeys(key for record in records for key in record)), records, "csv")

    def count(
        self,
        *,
        agent: str | None = None,
        user: str | None = None,
        older_than_days: int | None = None,
        sample: bool = False,
    ) -> int:
        """How many turns `delete` would take."""
        from evalcore.store.traffic import turn_rows

        chosen = self._chosen(agent, user, older_than_days, sample)
        with self._home.database.read() as db:
            return turn_rows.count(db, chosen)

    def delete(
        self,
        *,
        agent: str | None = None,
        user: str | None = None,
        older_than_days: int | None = None,
        sample: bool = False,
    ) -> int:
        """Delete the turns that meet every condition given. Returns how many."""
        from evalcore.store.traffic import turn_rows
        from evalcore.workspace.alerts.keeping_up import refresh_totals

        chosen = self._chosen(agent, user, older_than_days, sample)
        with self._home.database.write() as db:
            count = turn_rows.delete(db, chosen)
        # The totals hold users' hashes too.
        refresh_totals(self._home)
        self._home.database.scrub()
        return count

    def _chosen(
        self, agent: str | None, user: str | None, older_than_days: int | None, sample: bool
    ) -> Chosen:
        from evalcore.store.traffic.turn_rows import Chosen
        from evalcore.workspace.traffic.intake import hashed, milliseconds

        # An unset shell variable must not widen what is deleted.
        if any(name is not None and not name.strip() for name in (agent, user)):
            raise InputError("An empty agent or user does not say which turns to delete.")
        if not (agent or user or sample or older_than_days is not None):
            raise InputError(
                "Say which turns to delete: an agent's, a user's, or those older than some days."
            )
        if self._home.access.require_agent(agent) is not None and agent is None:
            raise AccessError("Only an admin can delete the turns of every agent. Name one of yours.")
        if not 0 <= (older_than_days or 0) <= 36_500:
            raise InputError("An age is from 0 to 36,500 days.")
        before = (
            None
            if older_than_days is None
            else milliseconds(datetime.now(UTC) - timedelta(days=older_than_days))
        )
        return Chosen(agent, hashed(self._user_key, user) if user else None, before, sample)

    @cached_property
    def _user_key(self) -> bytes:
        """Kept outside the database, so that a copy of that cannot be tried against a list of users."""
        from evalcore.store.traffic.turn_rows import has_users

        if self._home.is_on_server and not self._home.secrets.get(_USER_KEY):
            with self._home.database.read() as db:
                if has_users(db):
                    raise InputError(
                        f"{self._home.path} lacks the key that users' ids are hashed with, so they would be "
                        "counted twice. Give it the app's secrets.json."
                    )
        return bytes.fromhex(own_secret(self._home, _USER_KEY))

    def _pricing(self) -> Pricing:
        with self._home.database.read() as db:
            own = {
                model: price
                for connection in connections.by_name(db).values()
                for model, price in connection.prices.items()
            }

        @cache
        def price_of(model: str) -> Price | None:
            return own.get(model) or price_by_name(model)

        def cost(
            model: str | None, sent: int | None, received: int | None, cached: int = 0, written: int = 0
        ) -> float | None:
            if model is None or sent is None or not (price := price_of(model)):
                return None
            # Some instrumentations pass on Anthropic's count, which leaves the cache's tokens out.
            if cached + written > sent:
                sent += cached + written
            # An embedding has no tokens out, and no price for them.
            return (
                None if received is None and price.output else price.of(sent, received or 0, cached, written)
            )

        return cost

"""Saved connections and their keys."""

import uuid
from collections.abc import Mapping

from evalcore.domain.errors import InputError
from evalcore.domain.text import quoted
from evalcore.domain.tracks.connections import Connection, Price
from evalcore.domain.tracks.requests import texts_in
from evalcore.domain.tracks.tracks import ModelSpec, ModelTrack
from evalcore.engine.estimate import price_of
from evalcore.engine.runtime import clean_key
from evalcore.engine.short_tasks import AskModel, ListModels
from evalcore.models.providers import chat_models
from evalcore.store import benchmarks, connections, metrics, pricing, tracks
from evalcore.store.traffic import watches
from evalcore.workspace.engine_bridge import perform, runtime_of
from evalcore.workspace.home import Home
from evalcore.workspace.keys import without_query_keys
from evalcore.workspace.team.access import needs


@needs("admin", editor=("all", "get", "providers", "models"))
class Connections:
    """A connection's address cannot be changed, so its key can never be sent to another one."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def all(self) -> list[Connection]:
        with self._home.database.read() as db:
            return list(connections.by_name(db).values())

    def get(self, name: str) -> Connection:
        return runtime_of(self._home).connection(name)

    def providers(self) -> list[str]:
        return list(chat_models())

    def add(
        self,
        name: str,
        *,
        address: str | None = None,
        provider: str | None = None,
        key: str = "",
        serves_models: bool = True,
    ) -> Connection:
        """With a provider and no key or address, the key comes from the provider's environment variable."""
        connection = Connection.parse(
            {
                "name": name,
                "address": address or None,
                "provider": provider or None,
                "serves_models": serves_models,
            }
        )
        connection = without_query_keys(self._home, connection)
        with self._home.database.write() as db:
            if connection.name in connections.by_name(db):
                raise InputError(
                    f"A connection named '{connection.name}' already exists. Choose another name."
                )
            connections.put(db, connection := self._with_key(connection, key))
        return connection

    def set_key(self, name: str, key: str) -> None:
        with self._home.database.write() as db:
            connections.put(db, self._with_key(self.get(name), key))

    def set_prices(self, name: str, prices: Mapping[str, object]) -> int:
        """For each model, `{"input": ..., "output": ...}` in dollars for a million tokens.

        Returns how many earlier runs, whose cost was unknown, now have one.
        """
        if any(not model.strip() for model in prices):
            raise InputError("Each price needs the name of its model.")
        parsed = {model: Price.parse(price, f"The price of '{model}'") for model, price in prices.items()}
        with self._home.database.write() as db:
            connections.put(db, connection := self.get(name).but(prices=parsed))
            return pricing.price_earlier_runs(db, connection)

    def unpriced_models(self, name: str) -> list[str]:
        """Those that tracks ask through it, and whose cost is unknown."""
        with self._home.database.read() as db:
            specs = [track.latest.spec for track in tracks.listed(db)]
        own = (spec for spec in specs if isinstance(spec, ModelTrack) and spec.connection == name)
        return sorted({spec.model for spec in own if not price_of(runtime_of(self._home), spec)})

    def delete(self, name: str) -> None:
        connection = self.get(name)
        with self._home.database.write() as db:
            uses = [
                (track.name, version.spec)
                for track in tracks.listed(db)
                for version in (track.published, track.latest)
            ]
            others = [
                *((metric.spec.name, metric.spec) for metric in metrics.listed(db)),
                *((benchmark.name, benchmark.settings) for benchmark in benchmarks.listed(db)),
                *((f"the scoring of {agent}", watch) for agent, watch in watches.by_agent(db).items()),
            ]
            if users := {
                user: None
                for user, spec in (*uses, *others)
                if ("connection", name) in texts_in(spec.plain())
            }:
                raise InputError(f"This connection is used by {quoted(users)}. Change or delete that first.")
            connections.delete(db, name)
            self._with_key(connection, "")

    def models(self, name: str) -> list[str]:
        """What the server offers or, for a provider, what litellm knows of."""
        provider = self.get(name).provider
        return (
            chat_models().get(provider, [])
            if provider
            else list(perform(self._home, ListModels(connection=name)))
        )

    def test(self, name: str, model: str) -> str:
        """Ask a model one short question, and return its answer."""
        return str(
            perform(
                self._home,
                AskModel(spec=ModelSpec.parse({"model": model, "connection": name, "timeout": 60})),
            )
        )

    def _with_key(self, connection: Connection, key: str) -> Connection:
        """Called inside a write transaction, whose lock also guards the secrets file."""
        if key := clean_key(key, "The key"):
            secret_name = connection.secret_name or f"connection-{uuid.uuid4().hex}"
            self._home.secrets.set(secret_name, key)
            return connection.but(secret_name=secret_name)
        if connection.secret_name:
            self._home.secrets.remove(connection.secret_name)
        return connection.but(secret_name=None)

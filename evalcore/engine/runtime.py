"""What executing needs from a workspace, and turning a track's spec into something that replies."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from evalcore.domain.errors import InputError
from evalcore.domain.runs.benchmarks import Plan
from evalcore.domain.runs.tasks import Task
from evalcore.domain.tracks.connections import Connection
from evalcore.domain.tracks.requests import Server
from evalcore.domain.tracks.tracks import AgentTrack, FunctionTrack, ModelSpec, RecordedTrack, TrackSpec
from evalcore.engine.lulls import Lulls
from evalcore.models.budget import Budget, Meter
from evalcore.models.chat import ChatModel
from evalcore.models.pool import ModelPool
from evalcore.models.transport import Endpoint
from evalcore.store import connections, tasks
from evalcore.store.database import Database
from evalcore.store.secrets import Secrets
from evalcore.tracks.agent import AgentResponder
from evalcore.tracks.base import Responder
from evalcore.tracks.function import Code, FunctionResponder
from evalcore.tracks.model import ModelResponder
from evalcore.tracks.recorded import RecordedResponder
from evalcore.tracks.servers import Servers
from evalcore.tracks.toolbox import Ledger, Toolbox


@dataclass(frozen=True)
class Runtime:
    """Lives as long as one event loop."""

    database: Database
    secrets: Secrets
    models: ModelPool
    # False in the app's worker: nothing that comes through the browser is run as code.
    runs_code: bool = False
    # By group, for as long as one of its tasks is executing.
    budgets: dict[str, Budget] = field(default_factory=dict)
    lulls: Lulls = field(default_factory=Lulls)

    @contextmanager
    def budget_of(self, task: Task) -> Iterator[Budget | None]:
        if task.budget is None:
            yield None
            return
        if task.budget_group not in self.budgets:
            with self.database.read() as db:
                self.budgets[task.budget_group] = Budget(task.budget, *tasks.spending(db, task.budget_group))
        budget = self.budgets[task.budget_group]
        budget.limit, budget.users = task.budget, budget.users + 1
        try:
            yield budget
        finally:
            budget.users -= 1
            # Forgotten when unused, as another process may spend from it before we do again.
            if not budget.users:
                del self.budgets[task.budget_group]

    def responder(
        self, spec: TrackSpec, plan: Plan, meter: Meter | None = None, ledger: Ledger | None = None
    ) -> Responder:
        if isinstance(spec, RecordedTrack):
            return RecordedResponder(spec, plan.layout)
        if isinstance(spec, FunctionTrack):
            return FunctionResponder(self.code(spec, plan.settings.concurrency), plan)
        if isinstance(spec, AgentTrack):
            return AgentResponder(spec, plan, self.servers(plan.live))
        model = self.chat(spec, plan.settings.concurrency, meter)
        return ModelResponder(spec, plan, model, Toolbox(spec, self.servers(plan.live), ledger))

    def code(self, spec: FunctionTrack, concurrency: int | None = None) -> Code:
        if not self.runs_code:
            raise InputError("A Python function runs only from the command line or from Python.")
        return Code(spec, concurrency)

    def chat(self, spec: ModelSpec, concurrency: int | None = None, meter: Meter | None = None) -> ChatModel:
        return self.models.chat(spec, self.endpoint(spec), concurrency, meter or Meter())

    def servers(self, live: bool) -> Servers:
        found: dict[tuple[str, str | None, str], Endpoint] = {}

        def locate(server: Server, path: str) -> Endpoint:
            if (key := (server.home, server.api_key_env, path)) not in found:
                spec = ModelSpec(model="-", **server.model_dump(include=set(Server.model_fields)))
                found[key] = self.endpoint(spec, path=path)
            return found[key]

        return Servers(self.models, locate, live)

    def endpoint(self, spec: ModelSpec, *, with_key: bool = True, path: str = "") -> Endpoint:
        """`path` is that of the request which is to go there."""
        endpoint = self._located(spec, with_key)
        if not with_key:
            return endpoint
        return replace(
            endpoint, hidden=self.secrets.of_address(endpoint.address or "") | self.secrets.of_address(path)
        )

    def _located(self, spec: ModelSpec, with_key: bool) -> Endpoint:
        if spec.is_local:
            return Endpoint("local", spec.model, price=spec.price)
        if spec.connection:
            connection = self.connection(spec.connection)
            key, price = (
                self._saved_key(connection) if with_key else None,
                spec.price or connection.prices.get(spec.model),
            )
            if connection.provider is None:
                return Endpoint("http", spec.model, connection.address, key, price)
            # For some providers, litellm would send the key to that address.
            if "://" in spec.model:
                raise InputError("A model's name cannot be an address. Save the address as a connection.")
            model = f"{connection.provider}/{spec.model.removeprefix(f'{connection.provider}/')}"
            return Endpoint("litellm", model, connection.address, key, price)
        key = _key_in_environment(spec.api_key_env) if spec.api_key_env and with_key else None
        return Endpoint(
            "http" if spec.base_url else "litellm",
            spec.model,
            spec.base_url or spec.api_base,
            key,
            spec.price,
        )

    def connection(self, name: str) -> Connection:
        with self.database.read() as db:
            connection = connections.by_name(db).get(name)
        if connection is None:
            raise InputError(f"There is no connection '{name}'. Add it in Settings.")
        return connection

    def _saved_key(self, connection: Connection) -> str | None:
        key = self.secrets.get(connection.secret_name) if connection.secret_name else None
        if connection.secret_name and not key:
            raise InputError(
                f"The key of the connection '{connection.name}' is missing on {socket.gethostname()}. "
                "Enter it again in Settings or, on a worker's machine, put the app's secrets.json there."
            )
        return key


def clean_key(key: str, subject: str) -> str:
    """A key as a header can carry it. The message never repeats the key."""
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{subject} holds a line break or a character that no key has. Copy it again.")
    return key


def _key_in_environment(name: str) -> str:
    if key := clean_key(os.environ.get(name, ""), name):
        return key
    raise InputError(f"The key is missing: the environment variable {name} is not set.")

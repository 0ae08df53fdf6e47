"""What executing needs from a workspace, and turning a track's spec into something that replies."""

import os
from dataclasses import dataclass, field

from evalcore.domain.benchmarks import Plan
from evalcore.domain.errors import InputError
from evalcore.domain.tracks import Connection, ModelSpec, RecordedTrack, TrackSpec
from evalcore.models.pool import ModelPool
from evalcore.models.transport import Endpoint
from evalcore.store import tracks
from evalcore.store.database import Database
from evalcore.store.secrets import Secrets
from evalcore.tracks.base import Responder
from evalcore.tracks.messages import MessageBuilder
from evalcore.tracks.model import ModelResponder
from evalcore.tracks.recorded import RecordedResponder


@dataclass(frozen=True)
class Runtime:
    """Lives as long as one event loop."""

    database: Database
    secrets: Secrets
    models: ModelPool = field(default_factory=ModelPool)

    def responder(self, spec: TrackSpec, plan: Plan) -> Responder:
        if isinstance(spec, RecordedTrack):
            return RecordedResponder(spec, plan.layout)
        model = self.models.chat(spec, self.endpoint(spec), plan.settings.concurrency)
        return ModelResponder(model, MessageBuilder(spec, plan.layout))

    def endpoint(self, spec: ModelSpec) -> Endpoint:
        if spec.is_local:
            return Endpoint("local", spec.model)
        if spec.connection:
            connection = self.connection(spec.connection)
            key = self._saved_key(connection)
            if connection.provider is None:
                return Endpoint("http", spec.model, connection.address, key)
            model = f"{connection.provider}/{spec.model.removeprefix(f'{connection.provider}/')}"
            return Endpoint("litellm", model, connection.address, key)
        key = _key_in_environment(spec.api_key_env) if spec.api_key_env else None
        return Endpoint(
            "http" if spec.base_url else "litellm", spec.model, spec.base_url or spec.api_base, key
        )

    def connection(self, name: str) -> Connection:
        with self.database.read() as db:
            connection = tracks.saved_connections(db).get(name)
        if connection is None:
            raise InputError(f"There is no connection '{name}'. Add it in Settings.")
        return connection

    def _saved_key(self, connection: Connection) -> str | None:
        key = self.secrets.get(connection.secret_name) if connection.secret_name else None
        if connection.secret_name and not key:
            raise InputError(
                f"The key of the connection '{connection.name}' is missing. Enter it again in Settings."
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

"""Tracks, their versions and the connections they use."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qs, urlsplit

from pydantic import AfterValidator, Field, field_validator, model_validator

from evalcore.domain.value import Name, Value

LOCAL_PREFIX = "local/"


def _address(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("An address starts with http:// or https://, as in http://127.0.0.1:8000/v1")
    if parts.username or any(re.search("key|token|secret", name, re.I) for name in parse_qs(parts.query)):
        raise ValueError("An address is stored with each run, so it cannot hold a password or key")
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return parts._replace(path=path, fragment="").geturl()


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("'api_key_env' takes the name of an environment variable, not the key")
    return name


Address = Annotated[str, AfterValidator(_address)]
VariableName = Annotated[str, AfterValidator(_variable_name)]


class Parameters(Value):
    """Sent to the model only when given, so that the record is what was sent."""

    temperature: float | None = Field(default=None, ge=0, le=2)
    max_tokens: int | None = Field(default=None, ge=1)
    max_completion_tokens: int | None = Field(default=None, ge=1)
    top_p: float | None = Field(default=None, gt=0, le=1)
    seed: int | None = None
    stop: tuple[str, ...] = ()
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    reasoning_effort: str | None = None
    response_format: dict[str, Any] | None = None
    extra_body: dict[str, Any] | None = None

    @field_validator("stop", mode="before")
    @classmethod
    def _one_or_many(cls, stop: object) -> object:
        return (stop,) if isinstance(stop, str) else stop


class Price(Value):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class ModelSpec(Value):
    """A model, where it lives and how to call it. It names secrets and never holds one."""

    model: Name
    connection: str | None = None
    base_url: Address | None = None
    api_base: Address | None = None
    api_key_env: VariableName | None = None
    params: Parameters = Parameters()
    price: Price | None = None
    timeout: float = Field(default=300, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _gather_parameters(cls, data: object) -> object:
        if not isinstance(data, dict) or not (loose := data.keys() & Parameters.model_fields):
            return data
        params = dict(data.get("params") or {}) | {name: data[name] for name in loose}
        return {name: value for name, value in data.items() if name not in loose} | {"params": params}

    @model_validator(mode="after")
    def _has_one_home(self) -> Self:
        homes = [self.connection, self.base_url, self.api_base]
        if sum(map(bool, homes)) > 1 or (self.connection and self.api_key_env):
            raise ValueError("Give one of 'connection', 'base_url' and 'api_base'")
        return self

    @property
    def is_local(self) -> bool:
        is_remote = self.connection or self.base_url or self.api_base
        return self.model.startswith(LOCAL_PREFIX) and not is_remote


class ModelTrack(ModelSpec):
    system: str = ""
    prompt: str = "{input}"

    @property
    def summary(self) -> str:
        return self.model


class RecordedTrack(Value):
    recorded: Name

    @property
    def summary(self) -> str:
        return f"Recorded answers in '{self.recorded}'"


TrackSpec = ModelTrack | RecordedTrack


def parse_track(data: dict[str, Any], subject: str = "") -> TrackSpec:
    return (RecordedTrack if "recorded" in data else ModelTrack).parse(data, subject)


@dataclass(frozen=True)
class TrackVersion:
    number: int
    state: Literal["draft", "published", "superseded"]
    spec: TrackSpec
    note: str
    created_at: datetime


@dataclass(frozen=True)
class Track:
    id: int
    name: str
    # The benchmark whose file defines this track. Files may reuse a name without clashing.
    owner: str
    published: TrackVersion

    @property
    def label(self) -> str:
        return f"{self.name} · {self.owner}" if self.owner else self.name


class Connection(Value):
    """An OpenAI-compatible address or, with `provider`, a provider that litellm knows."""

    name: Name
    provider: Name | None = None
    address: Address | None = None
    secret_name: str | None = None

    @model_validator(mode="after")
    def _leads_somewhere(self) -> Self:
        if not (self.provider or self.address):
            raise ValueError("A connection needs an address or a provider")
        return self

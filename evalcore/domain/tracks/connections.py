"""Where models, agents and tools live. Nothing here holds a secret, only the name of one."""

import hashlib
import re
from typing import Annotated, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import AfterValidator, Field, model_validator

from evalcore.domain.value import Name, Value

SECRET_NAME = re.compile(
    r"authorization|auth$|credential|cookie|passw|secret|^key$|(api|access|auth|subscription|functions|private)[-_]?key$"
    r"|^(?!.*(page|stop|eos)).*token$",
    re.I,
)


def _address(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("An address starts with http:// or https://, as in http://127.0.0.1:8000/v1")
    if parts.username or any(SECRET_NAME.search(name) for name, _ in parse_qsl(parts.query)):
        raise ValueError("An address is stored with each run, so it cannot hold a password or key")
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return parts._replace(path=path, fragment="").geturl()


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("'api_key_env' takes the name of an environment variable, not the key")
    return name


Address = Annotated[str, AfterValidator(_address)]
VariableName = Annotated[str, AfterValidator(_variable_name)]


class Price(Value):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    # For input that the provider read from its cache, or wrote to it. By default, as other input.
    cached_input: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)

    @property
    def is_flat(self) -> bool:
        """Whether tokens in and out tell the cost. Stored answers do not keep their cached tokens."""
        return self.cached_input is None and self.cache_write is None

    def for_prompt(self, input_tokens: float) -> Price:
        return self

    def of(self, input_tokens: float, output_tokens: float, cached: int = 0, written: int = 0) -> float:
        price = self.for_prompt(input_tokens)
        dollars = max(0, input_tokens - cached - written) * price.input + output_tokens * price.output
        for tokens, rate in ((cached, price.cached_input), (written, price.cache_write)):
            dollars += tokens * (price.input if rate is None else rate)
        return dollars / 1_000_000


class Connection(Value):
    """An OpenAI-compatible address, a provider that litellm knows, or the server of an agent or tool."""

    name: Name
    provider: Name | None = None
    address: Address | None = None
    serves_models: bool = True
    secret_name: str | None = None
    prices: dict[str, Price] = Field(default_factory=dict)

    @property
    def destination(self) -> str:
        """Changes when it leads somewhere else."""
        return hashlib.blake2b(f"{self.provider} {self.address}".encode(), digest_size=8).hexdigest()

    @model_validator(mode="after")
    def _leads_somewhere(self) -> Self:
        if not (self.provider or self.address):
            raise ValueError("A connection needs an address or a provider")
        return self

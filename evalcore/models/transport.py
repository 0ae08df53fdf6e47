"""What the three transports share: their interface, and their failures."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from evalcore.domain.tracks.connections import Price

Json = dict[str, Any]
FailureKind = Literal["refused", "unreachable", "timeout", "transient", "rejected", "unanswered", "fatal"]


@dataclass(frozen=True)
class Endpoint:
    """A model with its address and key looked up."""

    route: Literal["http", "litellm", "local"]
    model: str
    address: str | None = None
    key: str | None = field(default=None, repr=False)
    # As the user entered it.
    price: Price | None = None
    # What the stand-ins in its queries stand for.
    hidden: Mapping[str, str] = field(default_factory=dict, repr=False)


class TransportError(Exception):
    def __init__(
        self,
        kind: FailureKind,
        message: str,
        retry_after: float | None = None,
        *,
        may_be_billed: bool = False,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.may_be_billed = may_be_billed
        self.retry_after = retry_after
        self.status: int | None = None
        self.detail = ""


class Transport(Protocol):
    async def check(self, parameters: Json) -> None:
        """Raise InputError for what is known to fail, without calling the model."""

    async def prepare(self) -> None:
        """Do the slow work that comes before the first call."""

    async def send(self, request: Json) -> Json:
        """Send an OpenAI-format request and return the reply in that format."""

"""What is kept of a trace."""

from typing import NamedTuple, Protocol


class Pricing(Protocol):
    def __call__(
        self, model: str | None, sent: int | None, received: int | None, cached: int = 0, written: int = 0
    ) -> float | None:
        """What a model's tokens cost, if that is known. `cached` and `written` are the cache's."""


class Span(NamedTuple):
    """All that is kept of a span. Times are in milliseconds."""

    id: str
    parent: str
    start: float
    end: float
    is_gen_ai: bool = False
    service: str | None = None
    service_version: str | None = None
    agent: str | None = None
    agent_version: str | None = None
    stage: str | None = None
    # As it was sent until it is stored, and from then on its hash.
    user: str | int | None = None
    model: str | None = None
    asked_model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    tool: str | None = None
    error_code: str | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None

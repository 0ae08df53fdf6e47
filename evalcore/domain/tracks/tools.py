"""Tools that a track declares, and what the writing ones did in a Live run."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_serializer, model_validator

from evalcore.domain.tracks.requests import KEY, Request, as_text
from evalcore.domain.value import Value
from evalcore.parsing.templates import placeholders


class Tool(Value):
    name: str
    description: str = ""
    parameters: dict[str, Any] = Field(default_factory=lambda: {"type": "object", "properties": {}})
    # What the model is told when there is no request, or the request is only proposed.
    result: str = "OK"
    request: Request | None = None
    writes: bool = False
    undo: Request | None = None

    @model_validator(mode="before")
    @classmethod
    def _writes_unless_told(cls, data: Any) -> Any:
        """Only a GET can be taken for harmless."""
        if isinstance(data, dict) and "writes" not in data and data.get("request"):
            return data | {
                "writes": bool(data.get("undo")) or Request.model_validate(data["request"]).method != "GET"
            }
        return data

    @field_validator("result", mode="before")
    @classmethod
    def _as_text(cls, result: object) -> str:
        return as_text(result)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not re.fullmatch(r"[A-Za-z0-9_.\-]{1,64}", self.name):
            raise ValueError("A tool's name has up to 64 letters, digits, dots, hyphens and underscores")
        if self.parameters.get("type") != "object" or not isinstance(
            self.parameters.get("properties", {}), dict
        ):
            raise ValueError(f"Tool '{self.name}': its parameters are a JSON schema of the type object")
        if self.undo and not self.writes:
            raise ValueError(f"Tool '{self.name}': only a tool that writes has something to undo")
        known = {KEY, "arguments", *self.parameters.get("properties", {})}
        for request in filter(None, (self.request, self.undo)):
            allowed = known | {"result"} if request is self.undo else known
            for name in (name for template in request.templates for name in placeholders(template)):
                if name.split(".")[0] not in allowed:
                    raise ValueError(f"Tool '{self.name}': {{{name}}} is not one of its parameters")
        return self

    @model_serializer(mode="wrap")
    def _always_say_whether_it_writes(self, serialize: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        # Left out as a default, it would be read back as true for a POST that only reads.
        return serialize(self) | {"writes": self.writes}

    @property
    def declaration(self) -> dict[str, Any]:
        return {
            "type": "function",
            "function": {"name": self.name, "description": self.description, "parameters": self.parameters},
        }


EffectState = Literal["sent", "created", "refused", "undone"]


@dataclass(frozen=True)
class Effect:
    """One writing call of a Live run. It stays `sent` when nobody knows whether it arrived."""

    id: int
    tool: str
    arguments: dict[str, Any]
    state: EffectState
    result: str
    # Why it could not be undone, or did not need to be.
    note: str

    @property
    def may_remain(self) -> bool:
        return self.state in ("created", "sent")

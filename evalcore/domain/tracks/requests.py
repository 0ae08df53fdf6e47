"""Templates of HTTP requests, for agents and tools, and paths into their JSON replies."""

import re
from collections.abc import Callable, Iterator
from typing import Any, Literal, Self
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from pydantic import Field, JsonValue, field_validator, model_validator

from evalcore.domain.errors import CallError
from evalcore.domain.tracks.connections import SECRET_NAME, Address, VariableName
from evalcore.domain.value import Name, Value
from evalcore.parsing import templates
from evalcore.parsing.json_text import write_json

# The placeholder for the key of the request's own connection.
KEY = "key"
FILE_CONTENT = "{file.content}"

Lookup = Callable[[str], object]


class Server(Value):
    """A saved connection or, in files and Python only, an address with a key from the environment."""

    connection: str | None = None
    base_url: Address | None = None
    api_key_env: VariableName | None = None

    @model_validator(mode="after")
    def _has_one_home(self) -> Self:
        if bool(self.connection) == bool(self.base_url) or (self.connection and self.api_key_env):
            raise ValueError("Give either a 'connection' or an address")
        return self

    @property
    def home(self) -> str:
        return self.connection or self.base_url or ""


class Environment(Server):
    """Where a Live run sends the calls of tools that write."""

    label: Name


class Request(Server):
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "POST"
    path: str = ""
    headers: dict[str, str] = Field(default_factory=dict)
    body: JsonValue = None
    # Whether the body's keys are sent as the fields of a form, which can hold files.
    multipart: bool = False

    @model_validator(mode="before")
    @classmethod
    def _split_url(cls, data: Any) -> Any:
        """Only the path takes placeholders, so no value can send a request to another host."""
        if not (isinstance(data, dict) and isinstance(data.get("url"), str)):
            return data
        parts = urlsplit(data["url"].strip())
        located = {
            "base_url": f"{parts.scheme}://{parts.netloc}",
            "path": parts.path + (parts.query and f"?{parts.query}"),
        }
        return {name: value for name, value in data.items() if name != "url"} | located

    @field_validator("method", mode="before")
    @classmethod
    def _in_capitals(cls, method: object) -> object:
        return method.upper() if isinstance(method, str) else method

    @model_validator(mode="after")
    def _holds_no_secret(self) -> Self:
        if self.path and not self.path.startswith(("/", "?")):
            raise ValueError("A request's path starts with /")
        if not all(re.fullmatch(r"[\w\-]+", name, re.ASCII) for name in self.headers):
            raise ValueError("A header's name has only letters, digits and hyphens")
        if self.multipart and not isinstance(self.body, dict):
            raise ValueError("A multipart body is an object, with a key for each field of the form")
        fields = [*self.body.values()] if self.multipart and isinstance(self.body, dict) else []
        if sum(template.count(FILE_CONTENT) for template in self.templates) > fields.count(FILE_CONTENT):
            raise ValueError(
                f"{FILE_CONTENT} is a whole field of a multipart body. Elsewhere, write {{file.base64}}"
            )
        for name, value in self._entries():
            if is_literal_secret(name, value):
                raise ValueError(
                    f"'{name}' looks like a secret, which a track never holds. "
                    f"Save it as the key, and write {{key}} there"
                )
        return self

    @property
    def templates(self) -> list[str]:
        return [self.path, *self.headers.values(), *(text for _, text in texts_in(self.body))]

    @property
    def secret_placeholders(self) -> list[str]:
        """Those that stand where a credential goes: in any header, or under a name like a secret's."""
        secret = [value for name, value in self._entries() if SECRET_NAME.search(name)]
        return [name for text in (*secret, *self.headers.values()) for name in templates.placeholders(text)]

    def filled(self, value_of: Lookup) -> tuple[str, dict[str, str], object]:
        """The path, headers and body, with each value escaped for its place."""
        path = templates.fill(self.path, lambda name: _path_part(as_text(value_of(name))))
        if ".." in re.split(r"[/\\]", unquote(path.partition("?")[0])):
            raise CallError("'..' cannot be part of an address.")
        # A header holds printable ASCII alone; a line break in it would start another header.
        printable = "".join(map(chr, range(32, 127)))
        headers = {
            name: quote(templates.fill(template, lambda name: as_text(value_of(name))), safe=printable)
            for name, template in self.headers.items()
        }
        return path, headers, _filled_json(self.body, value_of)

    def _entries(self) -> list[tuple[str, str]]:
        return [*self.headers.items(), *parse_qsl(self.path.partition("?")[2]), *texts_in(self.body)]


def is_literal_secret(name: str, value: str) -> bool:
    return bool(SECRET_NAME.search(name) and value.strip() and not templates.placeholders(value))


def texts_in(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Each text in a JSON value, with the key it stands under."""
    if isinstance(value, str):
        yield name, value
    for key, item in value.items() if isinstance(value, dict) else ():
        yield from texts_in(item, key)
    for item in value if isinstance(value, list) else ():
        yield from texts_in(item, name)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else write_json(value).decode()


def at_path(value: Any, path: str) -> Any:
    """What a path such as `choices.0.text` leads to, or None. The empty path is the whole value."""
    if not path:
        return value
    if isinstance(value, list):
        index, _, rest = path.partition(".")
        is_there = re.fullmatch(r"-?\d+", index) and -len(value) <= int(index) < len(value)
        return at_path(value[int(index)], rest) if is_there else None
    # A key may hold dots itself.
    keys = (
        [key for key in value if path == key or path.startswith(f"{key}.")] if isinstance(value, dict) else []
    )
    return at_path(value[key := max(keys, key=len)], path[len(key) + 1 :]) if keys else None


def _path_part(text: str) -> str:
    if text in (".", ".."):
        raise CallError(f"'{text}' cannot be part of an address.")
    return quote(text, safe="")


def _filled_json(template: object, value_of: Lookup) -> object:
    if isinstance(template, dict):
        return {key: _filled_json(item, value_of) for key, item in template.items()}
    if isinstance(template, list):
        return [_filled_json(item, value_of) for item in template]
    if not isinstance(template, str):
        return template
    # A text that is just one placeholder takes the value as it is, be it a list or a number.
    names = templates.placeholders(template)
    if names and template == f"{{{names[0]}}}":
        return value_of(names[0])
    return templates.fill(template, lambda name: as_text(value_of(name)))

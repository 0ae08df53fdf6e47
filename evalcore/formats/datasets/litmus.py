"""A Litmus template: its requests, its judge's prompt, and the keys written into it."""

import json
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from evalcore.domain.errors import InputError
from evalcore.domain.text import unused_name
from evalcore.domain.tracks.requests import is_literal_secret, texts_in
from evalcore.formats.datasets.cells import plain, structure
from evalcore.formats.datasets.names import VARIABLE_PREFIX
from evalcore.formats.tables.table import Table, text_of
from evalcore.parsing.templates import placeholders

_REQUESTS = {"http": "test_request", "before": "test_pre_request", "after": "test_post_request"}
# They become a case's tags and its mark, and a request needs them as they stand too.
_SENT_AS_WRITTEN = ("filter", "block")
_JUDGED = "\n\nQuestion or goal: {goal}\n\nExpected: {expected}\n\nConversation: {transcript}"


@dataclass
class LitmusTemplate:
    name: str
    judge_prompt: str | None
    track: dict[str, Any] = field(default_factory=dict)
    # The address and key of each connection that the track names.
    connections: dict[str, tuple[str, str]] = field(default_factory=dict)
    # For the cases that have no value for a placeholder.
    variables: dict[str, str] = field(default_factory=dict)


def read_template(table: Table, taken_connections: set[str]) -> LitmusTemplate:
    about = table.about
    if not about.get("test_request"):
        raise InputError(
            "This is not a Litmus template: it has no 'test_request'. Cases alone are imported as a dataset."
        )
    prompt = text_of(about.get("template_llm_prompt")).strip()
    # Its braces are plain text to Litmus.
    for name in set(placeholders(prompt)):
        prompt = prompt.replace(f"{{{name}}}", f"{{ {name} }}")
    template = LitmusTemplate(
        text_of(about.get("template_id")) or "Litmus", prompt + _JUDGED if prompt else None
    )
    for part, key in _REQUESTS.items():
        if isinstance(request := structure(about.get(key) or ""), dict) and request:
            template.track[part] = _request(plain(request), template, taken_connections)
    template.track["answer"] = re.sub(
        r"\[(\d+)\]", r".\1", text_of(about.get("template_output_field"))
    ).strip(".")
    used = {name for _, text in texts_in(template.track) for name in placeholders(text)}
    for name in (name for name in _SENT_AS_WRITTEN if name in used):
        template.variables[name] = ""
        table.columns.append(column := VARIABLE_PREFIX + name)
        for row in table.rows:
            if name in row.cells:
                row.cells[column] = row.cells[name]
    return template


def _request(request: dict[str, Any], template: LitmusTemplate, taken: set[str]) -> dict[str, Any]:
    keys: set[str] = set()

    def without_keys(name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {inner: without_keys(inner, item) for inner, item in value.items()}
        if not isinstance(value, str):
            return value
        if is_literal_secret(name, value):
            scheme = "".join(re.findall(r"^(?:Bearer|Basic|Token) ", value))
            keys.add(value.removeprefix(scheme))
            return scheme + "{key}"
        return value.replace("{auth_token}", "{key}")

    body = request.get("body")
    parts = without_keys(
        "",
        {
            "headers": request.get("headers") or {},
            "body": json.loads(body) if isinstance(body, str) and structure(body) else body,
        },
    )
    if len(keys) > 1:
        raise InputError("A request of the template holds several secrets, and a connection has one key.")
    url = urlsplit(str(request.get("url")))
    server = (f"{url.scheme}://{url.netloc}", "".join(keys))
    name = next((name for name, known in template.connections.items() if known == server), None)
    name = name or unused_name(template.name, {*taken, *template.connections})
    template.connections[name] = server
    return {
        "connection": name,
        "method": request.get("method") or "POST",
        "path": url.path + (url.query and f"?{url.query}"),
        **parts,
    }

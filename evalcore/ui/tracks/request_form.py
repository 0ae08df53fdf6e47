"""One HTTP request of an agent or a tool. Its server is always a saved connection."""

import json
from typing import Any, get_args

import streamlit as st

from evalcore.domain.errors import InputError
from evalcore.domain.tracks.requests import Request, Server
from evalcore.ui.common.pickers import pick_one
from evalcore.ui.common.session import has_role, visit, workspace
from evalcore.ui.tracks.connection_form import added_connection

_METHODS = get_args(Request.model_fields["method"].annotation)
_AS_IN_FILE = " file"


class Typed:
    """JSON as it stands in a box. It is read only when it is needed, so half-typed text is no error."""

    def __init__(self, text: str, subject: str) -> None:
        self._text, self._subject = text, subject

    def read(self) -> Any:
        try:
            return json.loads(self._text) if self._text.strip() else None
        except json.JSONDecodeError as error:
            raise InputError(
                f"{self._subject} is not valid JSON: {error.msg}, on line {error.lineno}. "
                'A placeholder stands inside quotes, as in "{query}".'
            ) from None


def read_typed(options: Any) -> Any:
    if isinstance(options, dict):
        return {name: read_typed(value) for name, value in options.items()}
    if isinstance(options, list):
        return [read_typed(value) for value in options]
    return options.read() if isinstance(options, Typed) else options


def json_box(label: str, value: object, key: str, subject: str, **options: Any) -> Typed:
    shown = "" if value is None else json.dumps(value, indent=2, ensure_ascii=False)
    return Typed(st.text_area(label, shown, key=key, **options), subject)


def server_choice(label: str, server: Server | None, key: str, meant: str | None = None) -> dict[str, Any]:
    """`meant` is a connection that was just added for this very request."""
    places = {
        connection.name: f"{connection.name} · {connection.address}"
        for connection in workspace().connections.all()
        if not connection.serves_models
    }
    if server and server.base_url:
        places[_AS_IN_FILE] = f"As its file says · {server.base_url}"
    saved = server and (server.connection or _AS_IN_FILE)
    usual = (meant, saved, added_connection("tools"), added_connection("agent"), *places)
    place = pick_one(
        label,
        places,
        next((place for place in usual if place in places), None),
        f"{key} server {meant}",
        placeholder="Add a connection first" if has_role("admin") else "Ask an admin to add a connection",
    )
    return (
        server.model_dump(include={"base_url", "api_key_env"})
        if server and place == _AS_IN_FILE
        else {"connection": place}
    )


def request_inputs(
    request: Request | None,
    key: str,
    subject: str,
    *,
    method: str = "POST",
    body: object = None,
    meant: str | None = None,
    offers_form: bool = False,
) -> dict[str, Any]:
    """`method` and `body` are what a new request starts with."""
    key = f"{key} {visit()}"
    with st.container(horizontal=True):
        method = st.selectbox(
            "Method",
            _METHODS,
            _METHODS.index(request.method if request else method),
            key=f"{key} method",
            width=110,
        )
        server = server_choice("Server", request, key, meant)
        path = st.text_input("Path", request.path if request else "", key=f"{key} path", placeholder="/chat")
    with st.container(horizontal=True):
        held = "\n".join(f"{name}: {value}" for name, value in request.headers.items()) if request else ""
        lines = st.text_area(
            "Headers", held, key=f"{key} headers", height=150, placeholder="Authorization: Bearer {key}"
        )
        typed = json_box(
            "JSON body",
            request.body if request else body,
            f"{key} body",
            f"The body of {subject}",
            height=150,
        )
    is_form = offers_form and st.checkbox(
        "Send the body's keys as a multipart form",
        bool(request and request.multipart),
        key=f"{key} multipart",
        help='For uploads, as in "file": "{file.content}".',
    )
    headers = {
        name.strip(): value.strip()
        for name, _, value in (line.partition(":") for line in lines.splitlines() if line.strip())
    }
    return server | {
        "method": method,
        "path": path.strip(),
        "headers": headers,
        "body": typed,
        "multipart": is_form if offers_form else bool(request and request.multipart),
    }

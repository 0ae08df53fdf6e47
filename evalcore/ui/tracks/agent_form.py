"""An HTTP agent: its requests, and picking the fields of its reply by clicking them."""

import re
from collections.abc import Iterator
from typing import Any

import streamlit as st

from evalcore.display.table import Cell, Column
from evalcore.domain.errors import InputError
from evalcore.domain.text import count_of, unused_name
from evalcore.domain.tracks.requests import as_text
from evalcore.domain.tracks.tracks import DEFAULT_TIMEOUT, AgentTrack
from evalcore.ui.common import text
from evalcore.ui.common.pickers import pick_one
from evalcore.ui.common.session import problems, visit, workspace
from evalcore.ui.common.table import record_table
from evalcore.ui.tracks.connection_form import add_connection_button, added_connection
from evalcore.ui.tracks.request_form import read_typed, request_inputs
from evalcore.workspace.tracks.playground import Chat, calls_in, columns_used

_PARTS = {
    "answer": "Answer",
    "tool_calls": "Tool calls",
    "call_name": "A call's name",
    "call_arguments": "A call's arguments",
    "sub_agents": "Sub-agents used",
    "context": "Retrieved context",
    "input_tokens": "Input tokens",
    "output_tokens": "Output tokens",
    "cost": "Cost",
    "outputs": "Further output",
}
_OF_A_CALL = ("call_name", "call_arguments")
_ITEMS_SHOWN = 3
_FIRST_BODY = {"query": "{query}", "history": "{history}", "conversation_id": "{conversation_id}"}


def agent_inputs(spec: AgentTrack | None, is_fresh: bool) -> dict[str, Any]:
    if is_fresh or "agent paths" not in st.session_state:
        st.session_state["agent paths"] = (
            spec.model_dump(include=set(_PARTS), exclude_none=True) if spec else {"outputs": {}}
        )
        st.session_state.pop("agent reply", None)
    paths: dict[str, Any] = st.session_state["agent paths"]
    form, trial = st.columns([6, 5], gap="large")
    with form:
        add_connection_button("agent", for_models=False)
        options: dict[str, Any] = {
            "http": request_inputs(
                spec.http if spec else None,
                "main",
                "the request",
                body=_FIRST_BODY,
                meant=added_connection("agent"),
                offers_form=True,
            )
        }
        text.muted(
            "Placeholders: {query} {history} {messages} {conversation_id} "
            "{context}, any column, and {key} for the connection's key. "
            "A case's document is {file.base64}, {file.name} and {file.type}, or {file.content} in a form."
        )
        for part, label, hint in (
            (
                "before",
                "A request before each turn, such as a login",
                "The main request can use its reply, as in {before.token}.",
            ),
            ("after", "A request after each turn", "It can use the main reply, as in {reply.session}."),
        ):
            request = getattr(spec, part, None)
            if st.checkbox(label, bool(request), key=f"{part} {visit()}"):
                with st.container(border=True, key=f"request-{part}"):
                    options[part] = request_inputs(
                        request, part, f"the request {part} each turn", offers_form=True
                    )
                    text.muted(hint)
        skips_scans = st.checkbox(
            "Send a PDF's text even if some of its pages are scans",
            bool(spec and spec.pdf == "text"),
            key=f"agent pdf {visit()}",
            help="The PDF option 'text', for an agent that takes no files. It will not see those pages.",
        )
        options["pdf"] = "text" if skips_scans else "auto"
        options["timeout"] = st.number_input(
            "Time limit for a reply (seconds)",
            0.1,
            None,
            spec.timeout if spec else DEFAULT_TIMEOUT,
            10.0,
            width=240,
            key=f"agent timeout {visit()}",
        )
    with trial, st.container(border=True):
        _test_request(options)
        _pick_fields(paths)
        _show_calls(options | paths)
    return options | paths


def _test_request(options: dict[str, Any]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        message = st.text_input("Test message", "Hello")
        document = None
        if library := workspace().documents.labels():
            document = pick_one(
                "Test document", library, None, "test document", is_optional=True, placeholder="None"
            )
        is_sending = st.button("Send a test request", icon=":material/send:")
    if is_sending:
        with problems(), st.spinner("Sending"):
            spec = AgentTrack.parse(read_typed(options))
            chat = Chat(
                spec,
                values=dict.fromkeys(columns_used(spec), "test"),
                documents=(document,) if document else (),
            )
            st.session_state["agent reply"] = workspace().playground.probe(chat, message)


def _nodes(value: Any, path: str, label: str, depth: int) -> Iterator[tuple[str, Cell, str]]:
    """Each field's path, indented name and content."""
    if isinstance(value, dict):
        content, children = "", [(str(key), item) for key, item in value.items()]
    elif isinstance(value, list):
        content, children = (
            f"A list of {count_of(len(value), 'item')}",
            [(str(at), item) for at, item in enumerate(value[:_ITEMS_SHOWN])],
        )
        # The newest message of a growing list is its last.
        children += [("-1", value[-1])] if len(value) > 1 else []
    else:
        content, children = as_text(value), []
    yield path, Cell(label, indent=depth), content
    for key, item in children:
        name = key if isinstance(value, dict) else "last item" if key == "-1" else f"item {int(key) + 1}"
        yield from _nodes(item, f"{path}.{key}" if path else key, name, depth + 1)


def _pick_fields(paths: dict[str, Any]) -> None:
    uses = {path: f"Output '{name}'" for name, path in paths["outputs"].items()}
    first_call = f"{paths.get('tool_calls')}.0."
    uses |= {
        first_call * (part in _OF_A_CALL) + paths[part]: label
        for part, label in _PARTS.items()
        if part != "outputs" and part in paths
    }
    if "agent reply" not in st.session_state:
        picked = "; ".join(f"{label}: {path or 'the whole reply'}" for path, label in uses.items())
        text.muted(
            f"{picked and picked + '. '}Send a test request, then click the field that holds the answer."
        )
        return
    part = st.pills(
        "Click the field that holds",
        _PARTS,
        default="answer",
        format_func=_PARTS.__getitem__,
        required=True,
        wrap=True,
    )
    rows = {
        f"${path}": [name, Cell(content), Cell(uses[path], tone="info") if path in uses else Cell("")]
        for path, name, content in _nodes(st.session_state["agent reply"], "", "Whole reply", 0)
    }
    if clicked := record_table("Reply", [Column("Field", 3), Column("Holds", 4), Column("Used as", 3)], rows):
        with problems():
            _toggle(paths, part, _within_call(paths, clicked[1:]) if part in _OF_A_CALL else clicked[1:])
            st.rerun()


def _within_call(paths: dict[str, Any], path: str) -> str:
    calls = paths.get("tool_calls")
    if calls is None or not (found := re.fullmatch(rf"{re.escape(calls)}\.?(?:-?\d+\.)?(.+)", path)):
        raise InputError(
            "First click the list that holds the tool calls, and then a field of one of its calls."
        )
    return found[1]


def _show_calls(options: dict[str, Any]) -> None:
    if "tool_calls" not in options or "agent reply" not in st.session_state:
        return
    with problems():
        calls = calls_in(st.session_state["agent reply"], AgentTrack.parse(read_typed(options)))
        if not calls:
            text.muted("This reply has no tool call. Send a message that needs one, to see how it is read.")
        for call in calls:
            text.block(f"Read as a call of {call.name}, with", as_text(call.arguments))


def _toggle(paths: dict[str, Any], part: str, path: str) -> None:
    """A second click on a field takes its use away."""
    if part != "outputs":
        if paths.pop(part, None) != path:
            paths[part] = path
    elif path in paths["outputs"].values():
        paths["outputs"] = {name: held for name, held in paths["outputs"].items() if held != path}
    else:
        paths["outputs"][unused_name(path.rpartition(".")[2] or "reply", paths["outputs"], "{}_{}")] = path

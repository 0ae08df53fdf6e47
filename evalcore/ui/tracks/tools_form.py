"""A track's tools, and the test environment for those that write."""

import uuid
from typing import Any

import streamlit as st

from evalcore.domain.tracks.tools import Tool
from evalcore.domain.tracks.tracks import ModelTrack
from evalcore.ui.common import text
from evalcore.ui.common.session import visit
from evalcore.ui.tracks.connection_form import add_connection_button
from evalcore.ui.tracks.request_form import json_box, request_inputs, server_choice

_CANNED, _CALLED = "A canned result", "An HTTP call"
_FIRST_SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}


def tools_inputs(spec: ModelTrack | None, is_fresh: bool) -> dict[str, Any]:
    if is_fresh or "tools" not in st.session_state:
        st.session_state["tools"] = {uuid.uuid4().hex: tool for tool in (spec.tools if spec else ())}
    held: dict[str, Tool | None] = st.session_state["tools"]
    if not held:
        st.caption(
            "A model can call the tools that you declare, and is given each result. "
            "It needs to be a model that calls tools."
        )
    tools = []
    for key, tool in held.items():
        with st.container(border=True):
            tools.append(_tool_inputs(tool, key))
            st.button(
                "Remove this tool",
                type="tertiary",
                icon=":material/delete:",
                key=f"remove {key}",
                on_click=held.__delitem__,
                args=(key,),
            )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.button("Add a tool", icon=":material/add:", on_click=lambda: held.update({uuid.uuid4().hex: None}))
        if not tools:
            return {}
        add_connection_button("tools", for_models=False)
        most = (spec or ModelTrack(model="any")).max_tool_rounds
        options = {
            "tools": tools,
            "max_tool_rounds": st.number_input(
                "Most rounds of calls in a turn", 1, 100, most, width=220, key=f"rounds {visit()}"
            ),
        }
    environment = spec.test_environment if spec else None
    if any(tool["writes"] for tool in tools) and st.checkbox(
        "It has a test environment, for Live runs", bool(environment), key=f"has environment {visit()}"
    ):
        with st.container(horizontal=True):
            label = st.text_input(
                "Label",
                environment.label if environment else "",
                placeholder="Staging",
                key=f"environment label {visit()}",
            )
            options["test_environment"] = {
                "label": label,
                **server_choice("Test server", environment, f"environment {visit()}"),
            }
    return options


def _tool_inputs(tool: Tool | None, key: str) -> dict[str, Any]:
    about, schema = st.columns(2)
    with about:
        name = st.text_input(
            "Tool name", tool.name if tool else "", key=f"{key} name", placeholder="get_order"
        ).strip()
        description = st.text_input(
            "What it does", tool.description if tool else "", key=f"{key} description"
        )
        source = st.segmented_control(
            "Its result is",
            [_CANNED, _CALLED],
            default=_CALLED if tool and tool.request else _CANNED,
            required=True,
            key=f"{key} source",
        )
    with schema:
        parameters = json_box(
            "Parameters, as a JSON schema",
            tool.parameters if tool else _FIRST_SCHEMA,
            f"{key} schema",
            f"The schema of {name}",
            height=190,
        )
    options: dict[str, Any] = {"name": name, "description": description, "parameters": parameters}
    if source == _CALLED:
        options["request"] = request_inputs(
            tool.request if tool else None, f"{key} request", name, method="GET"
        )
        text.muted(
            "Each parameter is a placeholder, as in /orders/{id}. "
            "With no body, a POST, PUT or PATCH sends the arguments."
        )
    method = options.get("request", {}).get("method", "GET")
    is_as_saved = tool and method == (tool.request.method if tool.request else "GET")
    options["writes"] = st.checkbox(
        "It writes: it creates, changes or sends something",
        tool.writes if tool and is_as_saved else method != "GET",
        key=f"{key} writes {method}",
        help="In Proposal mode such a call is recorded and never sent.",
    )
    if source == _CANNED or options["writes"]:
        label = "Canned result" if source == _CANNED else "Result in Proposal mode"
        options["result"] = st.text_area(label, tool.result if tool else "OK", key=f"{key} result", height=68)
    if (
        source == _CALLED
        and options["writes"]
        and st.checkbox("It can be undone", bool(tool and tool.undo), key=f"{key} undoable")
    ):
        options["undo"] = request_inputs(
            tool.undo if tool else None, f"{key} undo", f"the undo request of {name}", method="DELETE"
        )
        text.muted("It can also use the call's result, as in /orders/{result.id}.")
    return options

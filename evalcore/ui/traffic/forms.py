"""Getting traffic in, and deleting it."""

from datetime import UTC, datetime
from typing import Any

import streamlit as st

from evalcore.display.traffic import left_out_lines, problem_lines, receipt_sentence
from evalcore.domain.text import count_of
from evalcore.formats.tables.reader import Source
from evalcore.formats.traffic.turn_logs import EXTENSIONS
from evalcore.ui.common import text
from evalcore.ui.common.session import app_address, done, has_role, problems, workspace


def show_ways_in() -> None:
    address = app_address()
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:00:00Z")
    log, api, traces, callback = st.tabs(["A log file", "HTTP", "OpenTelemetry", "litellm"])
    with log:
        _show_upload()
        st.code("evalcore ingest turns.jsonl", "bash")
        st.caption("Only time and agent are required. A CSV has the same names as columns:")
        st.code(
            "id,time,agent,version,user,model,input_tokens,output_tokens,latency_ms,error_code\n"
            f"turn-1,{now},support,v3,4711,gpt-4o-mini,900,120,1400,",
            None,
        )
    api.code(
        f"curl {address}/api/v1/turns -d '[\n"
        f'  {{"id": "turn-1", "time": "{now}", "agent": "support", "version": "v3", "user": "4711",\n'
        '   "model": "gpt-4o-mini", "input_tokens": 900, "output_tokens": 120, "latency_ms": 1400}\n]\'\n'
        f"curl {address}/api/v1/feedback -d '"
        '{"id": "turn-1", "feedback": "up", "scores": {"helpful": 0.8}}\'',
        "bash",
    )
    traces.code(
        f"export OTEL_EXPORTER_OTLP_TRACES_ENDPOINT={address}/v1/traces\n"
        "export OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf\nexport OTEL_SERVICE_NAME=support",
        "bash",
    )
    callback.code(
        'import evalcore, litellm\n\nlitellm.callbacks.append(evalcore.LitellmCallback("support", '
        f'url="{address}"))'
    )
    need = (
        "Senders need a token from an admin"
        if workspace().access.email
        else "From another machine, senders need a token from Settings"
    )
    st.caption(
        "What was said is never stored, and user ids only as keyed hashes. "
        f"{need}, as the header `Authorization: Bearer TOKEN`."
    )


def _show_upload() -> None:
    file = st.file_uploader("A log of turns, or OpenTelemetry traces as JSON", list(EXTENSIONS))
    if file and st.button("Add its turns", type="primary"):
        with problems(), st.spinner("Reading"):
            receipt = workspace().traffic.add_file(Source(file.name, file.getvalue()))
            workspace().alerts.look()
            said = [
                receipt_sentence(receipt),
                *left_out_lines(receipt.dropped_keys, receipt.traces_without_turn),
            ]
            if not (receipt.invalid or receipt.traces_without_turn):
                done(" ".join(said))
            text.notice("\n".join([*said, *problem_lines(receipt)]), "warn")
            if receipt.stored:
                st.page_link("operations.py", label="See the figures")


@st.dialog("Add traffic", width="large", on_dismiss="rerun")
def add_traffic() -> None:
    show_ways_in()


@st.dialog("Delete turns")
def delete_traffic(agents: list[str], shown: str | None) -> None:
    st.caption("The turns that meet every condition you give are deleted for good.")
    choices: list[str | None] = [None, *agents] if has_role("admin") else [*agents]
    usual = choices.index(shown) if shown in choices else 0
    chosen: dict[str, Any] = {
        "agent": st.selectbox("Of this agent", choices, usual, lambda name: name or "Any agent"),
        "user": st.text_input("Of this user", placeholder="Any", help="The id as it was sent.").strip()
        or None,
        "older_than_days": st.number_input(
            "Older than this many days", 0, 36_500, None, placeholder="Any age"
        ),
    }
    with problems():
        count = 0 if set(chosen.values()) == {None} else workspace().traffic.count(**chosen)
        # A click counts only on the button that named what it deletes.
        if st.button(
            f"Delete {count_of(count, 'turn')}", f"delete {chosen}", type="primary", disabled=not count
        ):
            done(f"Deleted {count_of(workspace().traffic.delete(**chosen), 'turn')}.")

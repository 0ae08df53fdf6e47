"""Getting traffic in, deleting it, and making a case of an issue."""

from datetime import UTC, datetime
from urllib.parse import urlsplit

import streamlit as st

from evalcore.domain.cases import Case
from evalcore.domain.operations import Issue
from evalcore.domain.text import count_of
from evalcore.domain.tracks import Track
from evalcore.formats.reader import Source
from evalcore.formats.turn_logs import EXTENSIONS
from evalcore.ui import text
from evalcore.ui.case_actions import dataset_choice
from evalcore.ui.field_inputs import list_input
from evalcore.ui.session import done, go, has_role, problems, workspace


def show_ways_in() -> None:
    address = urlsplit(st.context.url or "")._replace(path="", query="").geturl()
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
        f'curl {address}/api/v1/feedback -d \'{{"id": "turn-1", "feedback": "up"}}\'',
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
            if not receipt.invalid:
                done(receipt.sentence)
            text.notice("\n".join([receipt.sentence, *receipt.problem_lines]), "warn")
            if receipt.stored:
                st.page_link("operations.py", label="See the figures")


@st.dialog("Add traffic", width="large", on_dismiss="rerun")
def add_traffic() -> None:
    show_ways_in()


@st.dialog("Delete turns")
def delete_traffic(agents: list[str]) -> None:
    st.caption("The turns that meet every condition you give are deleted for good.")
    with st.form("deletion", border=False, enter_to_submit=False):
        agent = st.selectbox("Of this agent", agents, None if has_role("admin") else 0, placeholder="Any")
        user = st.text_input("Of this user", placeholder="Any", help="The id as it was sent.")
        age = st.number_input("Older than this many days", 0, 36_500, None, placeholder="Any age")
        if st.form_submit_button("Delete", type="primary"):
            with problems():
                count = workspace().traffic.delete(
                    agent=agent, user=user.strip() or None, older_than_days=age
                )
                done(f"Deleted {count_of(count, 'turn')}.")


def track_of(agent: str) -> Track | None:
    """The track with an agent's name, if this person may edit it. One made in the app comes first."""
    namesakes = [
        one for one in workspace().tracks.all() if one.name == agent and workspace().access.may_edit(one)
    ]
    return min(namesakes, key=lambda one: bool(one.benchmark), default=None)


@st.dialog("Start a case from this issue", width="medium")
def start_case(issue: Issue) -> None:
    cause = " ".join(filter(None, [issue.tool, issue.code]))
    text.block(
        f"{issue.kind.capitalize()}: {cause}".rstrip(": "),
        f"Turn {issue.turn_id} of {issue.agent} {issue.version}, at {issue.time:%Y-%m-%d %H:%M:%S %Z}",
    )
    st.caption("Evalcore does not store what was said. Find the turn in your own logs by its id.")
    track = track_of(issue.agent)
    benchmark = next(
        (one for one in workspace().benchmarks.all() if track and track.id in one.track_ids), None
    )
    target = dataset_choice(
        "issue", workspace().datasets.get(benchmark.dataset_id).name if benchmark else None
    )
    asked, expected = st.text_area("Input"), st.text_area("Expected", placeholder="Optional", height=68)
    phrases = list_input("Phrases that must all appear", (), "issue phrases", names=False)
    with st.container(horizontal=True):
        is_fixing = track and st.button("Add it, and fix the track", type="primary", disabled=not target)
        is_adding = st.button("Add case", type="secondary" if track else "primary", disabled=not target)
    if target and (is_adding or is_fixing):
        with problems():
            step = {
                "input": asked,
                "expected": {"answers": [expected] if expected.strip() else [], "phrases": phrases},
            }
            labels = {
                "title": f"From real traffic ({cause or issue.kind})",
                "source": f"operations, turn {issue.turn_id}",
            }
            # Or a benchmark that takes only some cases would leave it out.
            if benchmark:
                labels["category"] = "".join(benchmark.settings.categories[:1])
            case = Case.parse(
                {"steps": [step], "tags": benchmark.settings.tags[:1] if benchmark else (), **labels}
            )
            dataset = workspace().datasets.find_or_create(target)
            workspace().cases.add(dataset, case)
            if track and is_fixing:
                go("tracks", f"Added to {dataset.name}.", track=track.id)
            done(f"Added to {dataset.name}.")

import streamlit as st

from evalcore.display.labels import track_colour
from evalcore.display.markup import html
from evalcore.display.parts import dot
from evalcore.domain.runs.results import Turn
from evalcore.domain.text import distinct, excerpt
from evalcore.domain.tracks.tracks import AgentTrack, ModelTrack, Track, TrackVersion
from evalcore.ui.common import text
from evalcore.ui.common.session import centred, done, go, header, linked, problems, workspace
from evalcore.ui.explaining.fixing import show_fixing
from evalcore.ui.runs.case_actions import dataset_choice
from evalcore.ui.runs.conversation import show_reply, show_usage
from evalcore.workspace.tracks.playground import Chat, columns_used, rule_for

MOST_SIDES = 2
OPENINGS = 4


@st.dialog("Capture this turn", width="medium")
def capture(track: Track, chat: Chat, turn: Turn) -> None:
    as_case, as_instruction = st.tabs(["As a case", "As an instruction"])
    with as_case:
        target = dataset_choice("playground")
        expect_answer = st.checkbox(
            "Expect this answer and these tool calls",
            not any(call.error_code for call in turn.reply.tool_calls),
        )
        if st.button("Add case", type="primary", disabled=not target) and target:
            with problems():
                dataset = workspace().datasets.find_or_create(target)
                workspace().cases.add(dataset, chat.case(turn, expect_answer=expect_answer))
                done(f"Added to {dataset.name}.")
    with as_instruction:
        if not isinstance(track.latest.spec, ModelTrack):
            st.caption("An HTTP agent keeps its own instructions.")
            return
        if not workspace().access.may_edit(track):
            st.caption("Only its owner, its co-editors and admins can change this track.")
            return
        rules = "\n".join(dict.fromkeys(rule_for(call) for call in turn.reply.tool_calls if call.error_code))
        line = st.text_area(
            "A line for the draft's system prompt", rules, placeholder="What should it do next time?"
        )
        if st.button("Add to the draft", type="primary"):
            with problems():
                workspace().tracks.add_instruction(track, line)
                done(f"Added to the draft of {track.name}.")


def show_chat(side: str, track: Track, chat: Chat, message: str | None) -> None:
    text.show(html(t'<b class="ec-name">{dot(track_colour(track.id))}{labels[side]}</b>'))
    for turn in chat.turns:
        text.bubble("user", turn.input)
        show_reply(turn.reply)
        with st.container(horizontal=True, vertical_alignment="center"):
            show_usage(turn.reply)
            if st.button(
                "Capture",
                icon=":material/bookmark_add:",
                type="tertiary",
                key=f"capture {side} {turn.number}",
            ):
                capture(track, chat, turn)
    if error := st.session_state.get("chat errors", {}).get(side):
        text.notice(error, "bad")
    if message:
        text.bubble("user", message)


def offer_openings(track: Track) -> None:
    """Inputs from the track's benchmark, each with its context."""
    benchmark = next(
        (benchmark for benchmark in workspace().benchmarks.all() if track.id in benchmark.track_ids), None
    )
    sample = workspace().cases.sample(workspace().datasets.get(benchmark.dataset_id)) if benchmark else []
    steps = [
        case.steps[0]
        for case in sample
        if case.steps[0].input and not (case.mission or case.steps[0].documents)
    ]
    if steps:
        st.caption("Type a message below, or start with one of its cases:")
    for at, step in enumerate(steps[:: len(steps) // OPENINGS or 1][:OPENINGS]):
        values = {f"value {name}": value for name, value in step.variables.items()}
        chosen = values | {"opening": step.input, "value context": step.context}
        st.button(
            text.plain(excerpt(step.input, 110)),
            f"opening {at}",
            icon=":material/chat:",
            on_click=st.session_state.update,
            args=(chosen,),
        )


def send(chats: dict[str, Chat], message: str) -> None:
    with st.spinner("Waiting for the answer"):
        st.session_state["chat errors"] = workspace().playground.say_to_all(chats, message)
    st.rerun()


if "fix" in st.query_params and (broken := linked("fix", every := workspace().runs.all(), "run")):
    show_fixing(broken, linked("against", every, "baseline"), st.query_params.get("cases"))
    st.stop()
versions: dict[str, tuple[Track, TrackVersion]] = {
    f"{track.id} {version.state}": (track, version)
    for track in workspace().tracks.all()
    for version in (track.published, track.draft)
    if version and isinstance(version.spec, ModelTrack | AgentTrack)
}
labels = distinct(
    {
        side: f"{track.label}{' (draft)' if version.state == 'draft' else ''}"
        for side, (track, version) in versions.items()
    }
)
actions = header(
    "Playground", "Chat with one or two tracks. Calls of tools that write are recorded and never sent."
)
if not versions:
    text.empty_state(
        "Nothing to chat with yet", "Add a track that is a model or an HTTP agent, and try it here by hand."
    )
    if centred().button("Add a track", type="primary"):
        go("tracks", view="new")
    st.stop()
if actions.button("Start over", icon=":material/restart_alt:"):
    st.session_state.pop("chats", None)
    st.session_state.pop("chat errors", None)
if asked_for := st.query_params.pop("track", None):
    st.session_state["sides"] = [side for side, (track, _) in versions.items() if str(track.id) == asked_for]
    st.session_state.pop("chat sides", None)
remembered = [side for side in st.session_state.get("sides", list(labels)[:1]) if side in labels]
sides = st.session_state["sides"] = st.multiselect(
    "Tracks",
    labels,
    remembered,
    labels.__getitem__,
    max_selections=MOST_SIDES,
    select_all=False,
    key="chat sides",
)
if any(isinstance(versions[side][1].spec, AgentTrack) for side in sides):
    text.muted("An HTTP agent is told that this is Proposal mode, but Evalcore cannot keep it from writing.")
needed = dict.fromkeys(name for side in sides for name in columns_used(versions[side][1].spec))
with st.expander("Context" + (" and the prompt's other values" if needed else ""), expanded=bool(needed)):
    values = {
        name: st.text_area(text.plain(name), height=68, key=f"value {name}") for name in ("context", *needed)
    }
chats: dict[str, Chat] = {
    side: st.session_state.setdefault("chats", {}).setdefault(side, Chat(versions[side][1].spec))
    for side in sides
}
typed = st.chat_input("Your message", disabled=not sides) or st.session_state.pop("opening", None)
for side, column in zip(sides, st.columns(len(sides), gap="large") if sides else (), strict=True):
    chats[side].spec, chats[side].source, chats[side].values = versions[side][1].spec, versions[side], values
    with column:
        show_chat(side, versions[side][0], chats[side], typed)
if typed:
    send(chats, typed)
elif sides and not any(chat.turns for chat in chats.values()):
    offer_openings(versions[sides[0]][0])

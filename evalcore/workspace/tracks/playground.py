"""Chatting with a track by hand, and keeping what turns out to matter."""

import uuid
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from evalcore.chat.placeholders import Placeholders
from evalcore.domain.datasets.cases import Case, Expected, Step, ToolCall
from evalcore.domain.datasets.datasets import Layout
from evalcore.domain.errors import EvalcoreError
from evalcore.domain.runs.results import Turn
from evalcore.domain.text import excerpt
from evalcore.domain.tracks.tracks import AgentTrack, Track, TrackSpec, TrackVersion
from evalcore.engine.short_tasks import PlayTurn, ProbeAgent, parse_reply
from evalcore.parsing.templates import placeholders
from evalcore.store import tracks
from evalcore.tracks.agent import own_placeholder
from evalcore.tracks.agent_reply import read_reply
from evalcore.workspace.datasets.editing import with_answer
from evalcore.workspace.engine_bridge import perform
from evalcore.workspace.home import Home
from evalcore.workspace.team.access import needs
from evalcore.workspace.traffic.traffic import Traffic


@dataclass
class Chat:
    spec: TrackSpec
    turns: list[Turn] = field(default_factory=list)
    # The values that its templates take from a case's columns, and its context.
    values: dict[str, str] = field(default_factory=dict)
    # Whose traffic its turns count as.
    source: tuple[Track, TrackVersion] | None = None
    documents: tuple[str, ...] = ()
    id: str = field(default_factory=lambda: str(uuid.uuid4()))

    def case(self, last: Turn, *, expect_answer: bool) -> Case:
        """The conversation up to a turn, as a case."""
        steps = self.steps([turn.input for turn in self.turns[: last.number]])
        if expect_answer:
            steps[-1] = with_answer(steps[-1].but(expected=Expected()), last.reply)
        return Case.parse({"steps": steps, "source": "playground"})

    def steps(self, inputs: list[str]) -> list[Step]:
        variables = {name: value for name, value in self.values.items() if value}
        context = variables.pop("context", "")
        return [
            Step(
                input=text,
                variables=variables,
                context="" if at else context,
                documents=() if at else self.documents,
            )
            for at, text in enumerate(inputs)
        ]


def columns_used(spec: TrackSpec) -> list[str]:
    """The placeholders that only a dataset or benchmark would fill."""
    built_in = Placeholders(Layout())
    names = (name for template in spec.templates for name in placeholders(template))
    is_agent = isinstance(spec, AgentTrack)
    return list(
        dict.fromkeys(
            name for name in names if not (built_in.knows(name) or (is_agent and own_placeholder(name)))
        )
    )


def calls_in(reply: Any, spec: AgentTrack) -> tuple[ToolCall, ...]:
    """The calls that a run would find in a reply."""
    return read_reply(spec.but(answer=""), [reply]).tool_calls


def rule_for(call: ToolCall) -> str:
    """The start of an instruction for the error that a call ran into."""
    return (
        f"If {call.name} fails with {call.error_code}, "
        "tell the user what went wrong and do not call it again."
    )


@needs("editor")
class Playground:
    """Always in Proposal mode: no tool that writes is ever sent from here."""

    def __init__(self, home: Home) -> None:
        self._home = home
        # A turn counts for its track, whoever chats with it.
        self._traffic = Traffic(home.acting_as(None))

    def say(self, chat: Chat, text: str) -> Turn:
        short_task, asked_at = PlayTurn(**self._payload(chat, text)), datetime.now(UTC)
        try:
            reply = parse_reply(perform(self._home, short_task))
        except EvalcoreError:
            self._count(chat, asked_at, error_code="no_answer")
            raise
        figures = {
            name: getattr(reply, name) for name in ("input_tokens", "output_tokens", "cost", "latency_ms")
        }
        self._count(chat, asked_at, tool_calls=[call.plain() for call in reply.tool_calls], **figures)
        chat.turns.append(Turn(len(chat.turns) + 1, text, reply))
        return chat.turns[-1]

    def say_to_all(self, chats: Mapping[str, Chat], text: str) -> dict[str, str]:
        """At the same time. Returns the error of each chat that got no answer."""
        with ThreadPoolExecutor() as pool:
            outcomes = {name: pool.submit(self.say, chat, text) for name, chat in chats.items()}
        errors = {}
        for name, outcome in outcomes.items():
            try:
                outcome.result()
            except EvalcoreError as error:
                errors[name] = f"No answer to '{excerpt(text)}'. {error}"
        return errors

    def probe(self, chat: Chat, text: str) -> Any:
        """An agent's whole reply to one message, with a stream's events merged, to pick fields from."""
        return perform(self._home, ProbeAgent(**self._payload(chat, text)))

    def _count(self, chat: Chat, time: datetime, **figures: object) -> None:
        if chat.source:
            track, version = chat.source
            turn = {
                "id": str(uuid.uuid4()),
                "time": time,
                "agent": track.name,
                "version": f"v{version.number}",
                "stage": "draft",
            }
            self._traffic.add([turn | figures])

    def _payload(self, chat: Chat, text: str) -> dict[str, Any]:
        self._home.access.require_allowed_destinations(chat.spec)
        if chat.source and chat.source[1].state == "draft":
            with self._home.database.read() as db:
                track = tracks.get(db, chat.source[0].id)
            if not track.sharing.draft_is_open:
                self._home.access.require_edit(track)
        case = Case.parse({"steps": chat.steps([*(turn.input for turn in chat.turns), text])})
        layout = Layout(variables=tuple(columns_used(chat.spec)))
        return {
            "spec": chat.spec,
            "case": case,
            "turns": chat.turns,
            "layout": layout,
            "conversation_id": chat.id,
        }

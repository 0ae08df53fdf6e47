"""Tracks and their versions."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from evalcore.domain.datasets.documents import PDF, Delivery, DocumentInfo
from evalcore.domain.team.members import Sharing
from evalcore.domain.text import name_key
from evalcore.domain.tracks.connections import Address, Price, VariableName
from evalcore.domain.tracks.query_keys import with_stand_ins
from evalcore.domain.tracks.requests import Environment, Request, is_literal_secret, texts_in
from evalcore.domain.tracks.tools import Tool
from evalcore.domain.value import ONE_OR_MANY, Name, Value

# Between the prompt and the model in the name of a track that pairs them.
PAIRED_WITH = " on "
LOCAL_PREFIX = "local/"
# The embedded models that the app offers. Only the last calls tools.
TOOL_MODEL = "ibm-granite/granite-4.0-350m"
LOCAL_MODELS = ("HuggingFaceTB/SmolLM2-360M-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct", TOOL_MODEL)
SHORTEST_NOTE = 10
DEFAULT_TIMEOUT = 300.0

_PASSAGES = re.compile(r"retriev(?:ed|al)(?:context|passage|chunk|doc(?:ument)?)s?|passages|chunks|contexts")
_ANSWERS = re.compile(r"(?:answer|response|output)s?")


class Parameters(Value):
    """Sent to the model only when given, so that the record is what was sent."""

    temperature: float | None = Field(default=None, ge=0, le=2)
    max_tokens: int | None = Field(default=None, ge=1)
    max_completion_tokens: int | None = Field(default=None, ge=1)
    top_p: float | None = Field(default=None, gt=0, le=1)
    seed: int | None = None
    stop: Annotated[tuple[str, ...], ONE_OR_MANY] = ()
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    reasoning_effort: str | None = None
    response_format: dict[str, Any] | None = None
    extra_body: dict[str, Any] | None = None

    @field_validator("extra_body")
    @classmethod
    def _holds_no_secret(cls, body: dict[str, Any] | None) -> dict[str, Any] | None:
        if any(is_literal_secret(name, value) for name, value in texts_in(body)):
            raise ValueError("'extra_body' is stored with each run, so it cannot hold a key")
        return body

    @property
    def longest_answer(self) -> int | None:
        extra = map((self.extra_body or {}).get, ("max_tokens", "max_completion_tokens"))
        limits = (self.max_tokens, self.max_completion_tokens, *extra)
        return max((limit for limit in limits if isinstance(limit, int) and limit > 0), default=None)


class ModelSpec(Value):
    """A model, where it lives and how to call it. It names secrets and never holds one."""

    model: Name
    connection: str | None = None
    base_url: Address | None = None
    api_base: Address | None = None
    api_key_env: VariableName | None = None
    params: Parameters = Parameters()
    price: Price | None = None
    timeout: float = Field(default=DEFAULT_TIMEOUT, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _gather_parameters(cls, data: object) -> object:
        if isinstance(data, str):
            return {"model": data}
        if not isinstance(data, dict) or not (loose := data.keys() & Parameters.model_fields):
            return data
        params = dict(data.get("params") or {}) | {name: data[name] for name in loose}
        return {name: value for name, value in data.items() if name not in loose} | {"params": params}

    @model_validator(mode="after")
    def _has_one_home(self) -> Self:
        homes = [self.connection, self.base_url, self.api_base]
        if sum(map(bool, homes)) > 1 or (self.connection and self.api_key_env):
            raise ValueError("Give one of 'connection', 'base_url' and 'api_base'")
        return self

    @property
    def is_local(self) -> bool:
        is_remote = self.connection or self.base_url or self.api_base
        return self.model.startswith(LOCAL_PREFIX) and not is_remote


class _Track(Value):
    @property
    def templates(self) -> list[str]:
        """The texts in which placeholders are filled from a case."""
        return []


class ModelTrack(ModelSpec, _Track):
    system: str = ""
    prompt: str = "{input}"
    # Whether automation cases ask for their output fields as JSON.
    structured_output: bool = True
    # What it is given of a PDF. "auto" is the text, and pictures of the pages that have none.
    pdf: Literal["auto", "text", "pages", "both"] = "auto"
    tools: tuple[Tool, ...] = ()
    max_tool_rounds: int = Field(default=8, ge=1, le=100)
    test_environment: Environment | None = None

    @model_validator(mode="after")
    def _tools_differ(self) -> Self:
        if len({tool.name for tool in self.tools}) < len(self.tools):
            raise ValueError("Two tools have the same name")
        return self

    def delivery(self, document: DocumentInfo) -> Delivery:
        if document.media_type != PDF or self.pdf == "auto":
            return Delivery(pages=document.scans)
        return Delivery(
            self.pdf != "pages", () if self.pdf == "text" else tuple(range(1, document.pages + 1))
        )

    @property
    def summary(self) -> str:
        return self.model

    @property
    def templates(self) -> list[str]:
        return [self.system, self.prompt]


class AgentTrack(_Track):
    """An agent behind HTTP. The paths say where in its reply each part stands."""

    http: Request
    before: Request | None = None
    after: Request | None = None
    answer: str = ""
    tool_calls: str | None = None
    # Within one call, for a shape that is none of the usual ones.
    call_name: str | None = None
    call_arguments: str | None = None
    sub_agents: str | None = None
    context: str | None = None
    input_tokens: str | None = None
    output_tokens: str | None = None
    cost: str | None = None
    outputs: dict[Name, str] = Field(default_factory=dict)
    # For one that takes no files, "text" accepts that a PDF's scanned pages are left out.
    pdf: Literal["auto", "text"] = "auto"
    timeout: float = Field(default=DEFAULT_TIMEOUT, gt=0)

    @property
    def summary(self) -> str:
        return f"HTTP agent at {self.http.home}"

    @property
    def requests(self) -> list[Request]:
        return [request for request in (self.before, self.http, self.after) if request]

    @property
    def templates(self) -> list[str]:
        return [template for request in self.requests for template in request.templates]


class FunctionTrack(_Track):
    """`module:name` or `file.py:name`. It runs only from the command line and Python."""

    function: str = Field(pattern=r"^.+:[\w.<>]+$")
    # A hash of its source, so that changing the code makes a new version.
    source: str = ""

    @property
    def summary(self) -> str:
        return f"Python function {self.function.rpartition(':')[2]}"


class RecordedTrack(_Track):
    recorded: Name
    # The column with the passages that were retrieved for those answers.
    retrieved: Name | None = None

    @property
    def summary(self) -> str:
        return f"Recorded answers in '{self.recorded}'"


def _passage_columns(columns: Iterable[str]) -> dict[str, str]:
    """The columns of retrieved passages, each by the rest of its name, as 'bm25' in `bm25_passages`."""
    keys = ((name, _PASSAGES.subn("", name_key(name))) for name in columns)
    return {rest: name for name, (rest, count) in keys if count and (rest or "retriev" in name_key(name))}


def holding_passages(cells: Mapping[str, str]) -> set[str]:
    """Those of a case's columns that have passages, and not their number, as `num_chunks` does."""
    return set(_passage_columns(name for name, cell in cells.items() if any(map(str.isalpha, cell))).values())


def retrieved_column(columns: Iterable[str], answers: str) -> str | None:
    """The one that is named like the column of `answers`, or else as Ragas and DeepEval name it."""
    found = _passage_columns(name for name in columns if name != answers)
    return found.get(_ANSWERS.sub("", name_key(answers))) or found.get("")


TrackSpec = ModelTrack | AgentTrack | FunctionTrack | RecordedTrack
_KINDS: dict[str, type[TrackSpec]] = {
    "recorded": RecordedTrack,
    "http": AgentTrack,
    "function": FunctionTrack,
}


def parse_track(data: dict[str, Any], subject: str = "") -> TrackSpec:
    return next((kind for key, kind in _KINDS.items() if key in data), ModelTrack).parse(data, subject)


def tools_of(spec: TrackSpec) -> tuple[Tool, ...]:
    return spec.tools if isinstance(spec, ModelTrack) else ()


def may_write(spec: TrackSpec) -> bool:
    """Whether Proposal and Live differ for this track."""
    return isinstance(spec, AgentTrack) or any(tool.writes for tool in tools_of(spec))


def outline(spec: Value) -> list[str]:
    """A spec as lines to read and to compare."""
    # Runs of format 0004 and before may hold keys in their addresses.
    return list(_lines(with_stand_ins(spec.plain(), lambda value: "hidden"), ""))


def differences(old: Value, new: Value) -> list[str]:
    """Lines that start with -, + or a space, and … between the places that changed."""
    lines = list(difflib.unified_diff(outline(old), outline(new), lineterm="", n=2))[3:]
    return ["…" if line.startswith("@@") else line for line in lines]


def _lines(value: Any, indent: str) -> Iterator[str]:
    for key, item in value.items() if isinstance(value, dict) else enumerate(value, 1):
        if key == "price" and isinstance(item, dict):
            # On one line, as a diff might show its parts without their heading.
            yield f"{indent}price: {', '.join(f'{part} {amount}' for part, amount in item.items())}"
        elif isinstance(item, dict | list):
            yield f"{indent}{key}:"
            yield from _lines(item, indent + "  ")
        elif "\n" in str(item):
            yield f"{indent}{key}:"
            yield from (f"{indent}  {line}" for line in item.split("\n"))
        else:
            yield f"{indent}{key}: {item}"


@dataclass(frozen=True)
class TrackVersion:
    number: int
    state: Literal["draft", "published", "superseded", "discarded"]
    spec: TrackSpec
    note: str
    created_at: datetime
    published_by: str | None


@dataclass(frozen=True)
class Track:
    id: int
    name: str
    # The benchmark whose file defines this track. Files may reuse a name without clashing.
    benchmark: str
    published: TrackVersion
    draft: TrackVersion | None
    sharing: Sharing
    # Those under which it had traffic, which stays its own.
    former_names: tuple[str, ...]

    def __repr__(self) -> str:
        version = f"v{self.published.number}{' with a draft' * bool(self.draft)}"
        return f"<Track {self.name!r} {version}: {self.published.spec.summary}>"

    @property
    def label(self) -> str:
        return f"{self.name} · {self.benchmark}" if self.benchmark else self.name

    @property
    def latest(self) -> TrackVersion:
        return self.draft or self.published


# A model as a caller may give it: whole, by its options, or by its name.
type Judge = ModelSpec | dict[str, Any] | str

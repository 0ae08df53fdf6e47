"""A Python function as a track."""

import asyncio
import hashlib
import importlib
import inspect
import runpy
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from evalcore.chat.messages import tool_call_of
from evalcore.chat.reasoning import separated
from evalcore.domain.datasets.documents import Delivery, DocumentInfo
from evalcore.domain.errors import CallError, InputError
from evalcore.domain.runs.benchmarks import Plan
from evalcore.domain.runs.results import REASONING, Reply, token_count
from evalcore.domain.runs.retrieved import retrieval_extras
from evalcore.domain.tracks.requests import as_text
from evalcore.domain.tracks.tracks import FunctionTrack
from evalcore.models.compute import in_thread
from evalcore.models.halt import Halt
from evalcore.models.redaction import Redactor
from evalcore.parsing.json_text import whole_characters
from evalcore.tracks.base import Ask, Responder, text_or_file
from evalcore.tracks.messages import context_text, plain_history, with_context

Function = Callable[..., Any]

# By reference and source. A function defined in a notebook cannot be imported again.
_known: dict[FunctionTrack, Function] = {}


def function_track(function: Function | str, folder: Path, *, with_module: bool = False) -> FunctionTrack:
    """`folder` is what a file's path is relative to. `with_module` notices any change in its module."""
    if isinstance(function, str):
        place, _, name = function.rpartition(":")
        reference = f"{(folder / place).resolve()}:{name}" if place.endswith(".py") else function
        function = _load(FunctionTrack.parse({"function": reference}).function)
    else:
        reference = f"{function.__module__}:{getattr(function, '__qualname__', type(function).__name__)}"
    source = ""
    with suppress(OSError, TypeError):
        source = hashlib.sha256(inspect.getsource(function).encode()).hexdigest()[:12]
        if with_module:
            source += f":{hashlib.sha256(Path(inspect.getfile(function)).read_bytes()).hexdigest()[:12]}"
    spec = FunctionTrack(function=reference, source=source)
    # Two closures share a name and a source, and must not be taken for each other.
    while _known.setdefault(spec, function) != function and not reference.rpartition(":")[0].endswith(".py"):
        spec = spec.but(source=f"{spec.source}+")
    _known[spec] = function
    return spec


def _load(reference: str) -> Function:
    place, _, name = reference.rpartition(":")
    is_file = place.endswith(".py")
    # As when Python runs a script, the code can import what stands beside it.
    if (folder := str(Path(place).parent if is_file else Path.cwd())) not in sys.path:
        sys.path.append(folder)
    try:
        function: Function = (runpy.run_path(place) if is_file else vars(importlib.import_module(place)))[
            name
        ]
    except Exception as error:
        raise InputError(
            f"The function {reference} cannot be loaded ({type(error).__name__}: {error})."
        ) from None
    return function


class Code:
    """A user's function, as a track or a metric calls it."""

    def __init__(self, spec: FunctionTrack, concurrency: int | None) -> None:
        if (
            spec not in _known
            and function_track(spec.function, Path.cwd(), with_module=":" in spec.source) != spec
        ):
            raise InputError(
                "The function has changed since this version was saved. Run its benchmark file again."
            )
        self._function = _known[spec]
        self.parameters = list(inspect.signature(self._function).parameters)[1:]
        # One at a time unless told otherwise, as the function need not be safe in threads.
        self._slots = asyncio.Semaphore(concurrency or 1)

    async def call(self, text: str, offered: Mapping[str, Any], halt: Halt) -> tuple[object, float]:
        """What it returns for those of the `offered` values that it has parameters for, and its seconds."""
        wanted = {name: value for name, value in offered.items() if name in self.parameters}
        with halt.interruptible():
            await self._slots.acquire()
        started = time.perf_counter()
        try:
            answer = await in_thread(lambda: self._call(text, wanted))
            return await answer if inspect.isawaitable(answer) else answer, time.perf_counter() - started
        except Exception as error:
            raise _failure(error) from None
        finally:
            self._slots.release()

    def _call(self, text: str, wanted: dict[str, Any]) -> Any:
        try:
            return self._function(text, **wanted)
        except SystemExit as leaving:
            raise RuntimeError(f"it called sys.exit({leaving.code})") from None


class _Watched(dict[str, str]):
    """Notes the names that are looked up in it."""

    def __init__(self, values: Mapping[str, str]) -> None:
        super().__init__(values)
        self._looked_up: set[str] = set()
        self._is_read_whole = False

    @property
    def read(self) -> set[str]:
        # With no lookup seen, C code may have read the whole mapping, so every column counts as read.
        is_whole = self._is_read_whole or not self._looked_up
        return self._looked_up.union(super().keys() if is_whole else ())

    def __getitem__(self, name: str) -> str:
        self._looked_up.add(str(name))
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        self._looked_up.add(str(name))
        return super().get(name, default)

    def __iter__(self) -> Iterator[str]:
        self._is_read_whole = True
        return super().__iter__()

    def items(self) -> Any:
        self._is_read_whole = True
        return super().items()

    def values(self) -> Any:
        self._is_read_whole = True
        return super().values()


class FunctionResponder(Responder):
    def __init__(self, code: Code, plan: Plan) -> None:
        self._code = code
        self._variables = plan.settings.variables
        # An edit of one of these is an edit of the case.
        self.columns_read: set[str] = set()

    def delivery(self, document: DocumentInfo) -> Delivery:
        remedy = "Give the function a parameter `files`."
        remedy += " A parameter `context` then has the text." * bool(document.characters)
        return text_or_file(document, remedy, takes_files="files" in self._code.parameters)

    async def reply(self, ask: Ask, halt: Halt) -> Reply:
        step, read = ask.steps[-1], [document for document in ask.documents if document.text]
        variables = _Watched(self._variables | step.variables_in(1))
        offered = {
            "history": plain_history(ask),
            "context": context_text(step, read),
            "files": [document.file for document in ask.documents],
            "fields": dict(step.fields),
            "variables": variables,
        }
        quoted = [document for document in read if not document.file]
        text = step.text if "context" in self._code.parameters else with_context(step.text, step, quoted)
        try:
            returned = await self._code.call(text, offered, halt)
        finally:
            if "variables" in self._code.parameters:
                self.columns_read |= variables.read
        try:
            return _as_reply(*returned)
        except Exception as error:
            raise _failure(error) from None


def _failure(error: Exception) -> CallError:
    said = Redactor([], from_environment=True).error(f"{type(error).__name__}: {error}")
    return CallError(f"The function failed with {whole_characters(said)}")


def _as_reply(answer: object, seconds: float) -> Reply:
    if isinstance(answer, Mapping) and answer.keys() == {"context"} and isinstance(answer["context"], list):
        # It is a retriever alone.
        answer = {"output": "", **answer}
    given = answer if isinstance(answer, Mapping) and "output" in answer else {"output": answer}
    parts: dict[str, Any] = {name: _storable(value) for name, value in given.items() if value is not None}
    if not parts.keys() & {"output", "tool_calls"}:
        raise TypeError("it returned no answer")
    outputs = {str(name): as_text(value) for name, value in parts.get("outputs", {}).items()}
    agents = parts.get("sub_agents", ())
    extras = {
        "outputs": outputs,
        "sub_agents": [agents] if isinstance(agents, str) else list(map(as_text, agents)),
    }
    reply = Reply(
        output=as_text(parts.get("output")),
        tool_calls=tuple(map(tool_call_of, parts.get("tool_calls", ()))),
        extras={name: value for name, value in extras.items() if value}
        | retrieval_extras(given.get("context")),
        input_tokens=token_count(parts.get("input_tokens")),
        output_tokens=token_count(parts.get("output_tokens")),
        cost=None if parts.get("cost") is None else float(parts["cost"]),
        latency_ms=seconds * 1000,
    )
    return separated(reply, as_text(parts.get(REASONING)))


def _storable(value: object) -> object:
    """Without half emojis, which no database takes."""
    if isinstance(value, dict):
        return {_storable(key): _storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_storable, value))
    return whole_characters(value) if isinstance(value, str) else value

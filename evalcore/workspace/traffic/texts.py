"""A turn's text on its way to be scored: choosing it, and handing it to the app's worker by a pipe."""

import hashlib
import threading
import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import IO, Any

from evalcore.domain.runs.retrieved import retrieval_extras
from evalcore.domain.tracks.requests import as_text
from evalcore.domain.traffic.watching import Said, Watch
from evalcore.engine.waiting_texts import MOST_CHARACTERS, WaitingTexts
from evalcore.formats.traffic.span_texts import SpanText
from evalcore.parsing.json_text import whole_characters

# How long a text may wait for its scoring, or for the rest of its trace.
PATIENCE_SECONDS = 300
_TRACES_REMEMBERED = 2000


def chosen_text(agent: str, turn_id: str, given: Mapping[str, Any], watch: Watch) -> Said | None:
    """By a hash of its id, so that the choice is at random and yet the same each time."""
    place = int.from_bytes(hashlib.blake2b(turn_id.encode(), digest_size=4).digest()) / 2**32
    if not (watch.metrics and given.get("output") is not None and place < watch.share):
        return None
    asked, answered = (whole_characters(as_text(given.get(name))) for name in ("input", "output"))
    context = given.get("context")
    passages = retrieval_extras(context if isinstance(context, list | tuple | str | dict) else None)
    return Said(
        agent=agent,
        turn_id=turn_id,
        received_at=time.time(),
        input=asked,
        output=answered,
        context=tuple(passages.get("context", ())),
    )


class _OpenTraces:
    """An exporter sends a span when it ends, so a trace's root comes last."""

    def __init__(self) -> None:
        # With when each was begun, the oldest first.
        self._traces: dict[str, tuple[float, list[SpanText]]] = {}
        self._size = 0
        # A trace that passes through several services has a root in each, and is scored at the first.
        self._scored: deque[str] = deque(maxlen=_TRACES_REMEMBERED)
        self._lock = threading.Lock()

    def completed_by(self, trace_id: str, spans: Sequence[SpanText]) -> list[SpanText]:
        """All of the trace's once its root is among them, and until then none."""
        with self._lock:
            kept = [span for span in spans if span.characters]
            self._traces.setdefault(trace_id, (time.monotonic(), []))[1].extend(kept)
            self._size += sum(span.characters for span in kept)
            found = self._removed(trace_id) if any(span.is_root for span in spans) else []
            is_new = any(span.output for span in found) and trace_id not in self._scored
            if is_new:
                self._scored.append(trace_id)
        self.expire()
        return found if is_new else []

    def expire(self) -> None:
        with self._lock:
            while (oldest := next(iter(self._traces), None)) is not None:
                if (
                    self._size <= MOST_CHARACTERS
                    and self._traces[oldest][0] > time.monotonic() - PATIENCE_SECONDS
                ):
                    break
                self._removed(oldest)

    def _removed(self, trace_id: str) -> list[SpanText]:
        spans = self._traces.pop(trace_id)[1]
        self._size -= sum(span.characters for span in spans)
        return spans


open_traces = _OpenTraces()
for_worker = WaitingTexts(PATIENCE_SECONDS)


def send_to_worker(pipe: IO[bytes]) -> None:
    open_traces.expire()
    for agent in for_worker.agents():
        while said := for_worker.take(agent):
            pipe.write(said.stored().encode() + b"\n")
    pipe.flush()


def receive_from_app(lines: Iterable[bytes], waiting: WaitingTexts) -> None:
    """Until the app closes the pipe. One that was killed may leave half a line."""
    for line in lines:
        if line.endswith(b"\n"):
            waiting.add([Said.model_validate_json(line)])

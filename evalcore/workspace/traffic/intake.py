"""Turning what senders give into rows of traffic, each of them once."""

import hashlib
import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import orjson

from evalcore.analysis.traffic.traces import turn_of
from evalcore.domain.errors import InputError
from evalcore.domain.traffic.traces import Pricing, Span
from evalcore.domain.traffic.turns import NOTHING, Feedback, Receipt, TrafficTurn, code_of_error, identifier
from evalcore.formats.traffic import otlp
from evalcore.formats.traffic.turn_logs import Entry
from evalcore.store.database import Transaction
from evalcore.store.traffic import turn_rows
from evalcore.workspace.team.access import not_theirs

Row = dict[str, Any]

_OF_FEEDBACK = ("feedback", "feedback_reason")


def hashed(key: bytes, user: str) -> int:
    """Above 0, which stands for no user, and within what every database and array holds."""
    digest = hashlib.blake2b(identifier(user).encode(errors="replace"), key=key, digest_size=8).digest()
    return (int.from_bytes(digest) >> 2) + 1


def milliseconds(moment: datetime) -> int:
    return int(moment.replace(microsecond=0).timestamp()) * 1000 + moment.microsecond // 1000


@dataclass
class Delivery:
    """Read before the database is locked."""

    rows: list[Row] = field(default_factory=list)
    feedback: list[tuple[str, Feedback]] = field(default_factory=list)
    traces: dict[str, list[Span]] = field(default_factory=dict)


class Intake:
    """For one file or request."""

    def __init__(self, key: bytes, price: Pricing, is_sample: bool, agents: Collection[str] | None) -> None:
        # Those that the sender may speak for. None for all.
        self._agents = agents
        self._key = key
        self._price = price
        self._is_sample = is_sample
        self._occurrences: Counter[bytes] = Counter()
        self.receipt = Receipt()

    def read(self, entries: Sequence[Entry]) -> Delivery:
        delivery = Delivery()
        for place, record in entries:
            try:
                self._read_one(place, record, delivery)
            except InputError as error:
                self.receipt.refuse(place, str(error))
        return delivery

    def store(self, db: Transaction, delivery: Delivery) -> None:
        known = turn_rows.rows_of(db, {*(row["turn_id"] for row in delivery.rows), *delivery.traces})
        added: dict[tuple[str, str], Row] = {}
        changed: dict[int, Row] = {}
        resent = (known[row["turn_id"]].get(row["agent"]) for row in delivery.rows if row["feedback"])
        rated = turn_rows.rated(db, filter(None, resent))
        for row in delivery.rows:
            key, is_retry = (row["turn_id"], row["agent"]), row.pop("is_retry", False)
            row_id = known[row["turn_id"]].get(row["agent"])
            if row_id is None and key not in added:
                added[key] = row
                continue
            self.receipt.duplicates += 1
            newer = (
                {name: value for name, value in row.items() if name not in _OF_FEEDBACK} if is_retry else {}
            )
            # It may have been rated since. An old copy must not undo feedback that came later, though.
            if row["feedback"] and row_id not in rated:
                newer |= {name: row[name] for name in _OF_FEEDBACK}
            if newer:
                (added[key] if row_id is None else changed.setdefault(row_id, {})).update(newer)
        if delivery.traces:
            self._join_traces(db, delivery.traces, known, added, changed)
        turn_rows.write(db, list(added.values()), changed)
        self.receipt.stored += len(added)
        if delivery.feedback:
            self._rate(db, delivery.feedback)

    def _read_one(self, place: str, record: object, delivery: Delivery) -> None:
        if isinstance(record, InputError):
            raise record
        if not isinstance(record, dict):
            raise InputError("A turn is a JSON object.")
        if otlp.is_otlp(record):
            for trace_id, spans in otlp.traces_in(record).items():
                private = [
                    span._replace(user=hashed(self._key, str(span.user))) if span.user else span
                    for span in spans
                ]
                delivery.traces.setdefault(trace_id, []).extend(private)
        elif _is_feedback(record):
            delivery.feedback.append((place, Feedback.parse(_filled(record))))
        else:
            turn = TrafficTurn.parse(_filled(record))
            user = hashed(self._key, turn.user) if turn.user and turn.user.lower() not in NOTHING else None
            delivery.rows.append(self._row(turn, user) | {"is_retry": turn.is_retry})

    def _is_theirs(self, agent: str) -> bool:
        return self._agents is None or agent in self._agents

    def _row(self, turn: TrafficTurn, user: int | None) -> Row:
        if not self._is_theirs(turn.agent):
            raise InputError(not_theirs(turn.agent))
        failed = [(call.name, call.error_code) for call in turn.tool_calls if call.error_code]
        row = {
            "agent": turn.agent,
            "version": turn.version or "",
            "time": milliseconds(turn.time),
            "is_draft": turn.stage == "draft",
            "is_sample": self._is_sample,
            "user": user,
            "model": turn.model,
            "input_tokens": turn.input_tokens,
            "output_tokens": turn.output_tokens,
            "cost": turn.cost,
            "latency_ms": turn.latency_ms,
            "error_code": turn.error_code,
            "failed_calls": orjson.dumps(failed).decode() if failed else None,
        }
        row["turn_id"] = turn.id or self._made_id(row, turn)
        if turn.cost is None:
            row["cost"] = self._price(turn.model, turn.input_tokens, turn.output_tokens)
        row["feedback"], row["feedback_reason"] = turn.feedback, turn.feedback and turn.feedback_reason
        return row

    def _made_id(self, row: Row, turn: TrafficTurn) -> str:
        """The same when a file is sent again, yet different for two like turns within it."""
        digest = hashlib.blake2b(orjson.dumps([row, turn.time.microsecond]), digest_size=10).digest()
        self._occurrences[digest] += 1
        return f"{digest.hex()}-{self._occurrences[digest]}"

    def _join_traces(
        self,
        db: Transaction,
        traces: dict[str, list[Span]],
        known: dict[str, dict[str, int]],
        added: dict[tuple[str, str], Row],
        changed: dict[int, Row],
    ) -> None:
        """A trace's turn is made anew from all its spans whenever one more arrives."""
        for trace_id in [trace for trace in traces if not all(map(self._is_theirs, known[trace]))]:
            self.receipt.refuse(f"Trace {trace_id}", "It belongs to an agent that is not yours.")
            del traces[trace_id]
        closed = {trace_id for trace_id in traces if known[trace_id]}
        self.receipt.duplicates += len(closed)
        for trace_id, spans in turn_rows.add_spans(db, traces, closed).items():
            if not (made := turn_of(spans, self._price)):
                continue
            record, user = made
            try:
                turn = TrafficTurn.parse(_filled(record) | {"id": trace_id})
                # The trace may have several models, so its first one must not price all its tokens.
                row = self._row(turn, int(user) if user else None) | {"cost": turn.cost}
            except InputError as error:
                self.receipt.refuse(f"Trace {trace_id}", str(error))
                continue
            if stored := known[trace_id]:
                row_id = stored.get(turn.agent) or next(iter(stored.values()))
                changed[row_id] = {name: value for name, value in row.items() if name not in _OF_FEEDBACK}
            else:
                added[trace_id, turn.agent] = row

    def _rate(self, db: Transaction, ratings: Sequence[tuple[str, Feedback]]) -> None:
        known, changed = turn_rows.rows_of(db, {rating.id for _, rating in ratings}), {}
        for place, rating in ratings:
            rows = [
                row_id
                for agent, row_id in known[rating.id].items()
                if rating.agent in (None, agent) and self._is_theirs(agent)
            ]
            if len(rows) == 1:
                changed[rows[0]] = {name: getattr(rating, name) for name in _OF_FEEDBACK}
                self.receipt.feedback += 1
            else:
                cause = (
                    "Several agents have a turn with this id. Give the 'agent'."
                    if rows
                    else "No turn has this id."
                )
                self.receipt.refuse(place, cause)
        turn_rows.write(db, [], changed)


def _is_feedback(record: dict[str, Any]) -> bool:
    if "feedback" not in record or "id" not in record:
        return False
    return "time" not in record or record.keys() <= {"id", "time", *_OF_FEEDBACK}


def _filled(record: dict[str, Any]) -> dict[str, Any]:
    """Loggers write null or an empty text for what they do not have, also for a call that did not fail."""
    found = {
        name: value
        for name, value in record.items()
        if value is not None and value != "" and not _is_nan(value)
    }
    # This one usually holds a message, which may quote the conversation.
    if "error" in found and code_of_error(found["error"]):
        found.setdefault("error_code", "error")
    if isinstance(calls := found.get("tool_calls"), list):
        found["tool_calls"] = [_filled(call) if isinstance(call, dict) else call for call in calls]
    return found


def _is_nan(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)

"""Turning what senders give into rows of traffic, each of them once."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import orjson

from evalcore.analysis.traffic.traces import turn_of
from evalcore.domain.errors import InputError
from evalcore.domain.text import excerpt
from evalcore.domain.traffic.signals import DAY, TEXT_KEYS
from evalcore.domain.traffic.traces import Pricing, Span
from evalcore.domain.traffic.turns import (
    MOST_SCORES,
    NOTHING,
    Feedback,
    Receipt,
    TrafficTurn,
    are_scores,
    code_of_error,
    identifier,
)
from evalcore.domain.traffic.watching import Said, Watch
from evalcore.formats.traffic import otlp
from evalcore.formats.traffic.span_texts import SpanText, said_in
from evalcore.formats.traffic.turn_logs import Entry
from evalcore.store.database import Transaction
from evalcore.store.traffic import turn_rows, watches
from evalcore.store.traffic.watches import Note
from evalcore.workspace.team.access import not_theirs
from evalcore.workspace.traffic.texts import chosen_text, open_traces

Row = dict[str, Any]

_OF_FEEDBACK = ("feedback", "feedback_reason")
_OTHERS = "(others)"
_KNOWN_KEYS = {*TrafficTurn.model_fields, "error"}
# A dropped key is stored by its name only if that is a programmer's, as any other could be someone's words.
_MOST_DROPPED_KEYS, _KEY_NAME = 20, re.compile(r"[\w.:$-]{1,40}", re.ASCII)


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
    # By turn id and agent, and by trace id.
    texts: dict[tuple[str, str], Said] = field(default_factory=dict)
    span_texts: dict[str, list[SpanText]] = field(default_factory=dict)
    notes: Counter[Note] = field(default_factory=Counter)


class Intake:
    """For one file or request."""

    def __init__(
        self,
        key: bytes,
        price: Pricing,
        is_sample: bool,
        agents: Collection[str] | None,
        watched: Mapping[str, Watch],
    ) -> None:
        # Those that the sender may speak for. None for all.
        self._agents = agents
        self._watched = {agent: watch for agent, watch in watched.items() if watch.metrics}
        self._key = key
        self._price = price
        self._is_sample = is_sample
        self._occurrences: Counter[bytes] = Counter()
        self._tomorrow = milliseconds(datetime.now(UTC)) + DAY
        self.receipt = Receipt()

    def read(self, entries: Sequence[Entry]) -> Delivery:
        delivery = Delivery()
        for place, record in entries:
            try:
                self._read_one(place, record, delivery)
            except InputError as error:
                self.receipt.refuse(place, str(error))
        return delivery

    def store(self, db: Transaction, delivery: Delivery) -> list[Said]:
        """Returns the texts to score."""
        known = turn_rows.rows_of(db, {*(row["turn_id"] for row in delivery.rows), *delivery.traces})
        added: dict[tuple[str, str], Row] = {}
        changed: dict[int, Row] = {}
        resent = [
            row_id
            for row in delivery.rows
            if (row["feedback"] or row["scores"]) and (row_id := known[row["turn_id"]].get(row["agent"]))
        ]
        rated, scored = turn_rows.rated(db, resent), turn_rows.scores_of(db, resent)
        retried = (known[row["turn_id"]].get(row["agent"]) for row in delivery.rows if row["is_retry"])
        failed, texts = turn_rows.failed(db, filter(None, retried)), []
        for row in delivery.rows:
            key, is_retry = (row["turn_id"], row["agent"]), row.pop("is_retry", False)
            row_id = known[row["turn_id"]].get(row["agent"])
            is_new = row_id is None and key not in added
            # A turn that is sent again is not paid for again.
            if (is_new or (is_retry and row_id in failed)) and key in delivery.texts:
                texts.append(delivery.texts.pop(key))
            if is_new:
                added[key] = row
                continue
            self.receipt.duplicates += 1
            target = added[key] if row_id is None else changed.get(row_id, {})
            newer = {
                name: value
                for name, value in row.items()
                if is_retry and name not in (*_OF_FEEDBACK, "scores")
            }
            # It may have been rated or scored since. An old copy must not undo what came later, though.
            if row["feedback"] and row_id not in rated:
                newer |= {name: row[name] for name in _OF_FEEDBACK}
            held = scored.get(row_id or 0, {}) | target.get("scores", {})
            if (joined := held | row["scores"] if is_retry else row["scores"] | held) != held:
                newer["scores"] = joined
            target |= newer
            if newer and row_id is not None:
                changed[row_id] = target
        if delivery.traces:
            texts += self._join_traces(db, delivery, known, added, changed)
        turn_rows.write(db, list(added.values()), changed)
        self.receipt.stored += len(added)
        if delivery.feedback:
            self._rate(db, delivery.feedback)
        delivery.notes.update(Note(said.agent, "chosen") for said in texts)
        watches.add_notes(db, delivery.notes)
        return texts

    def _read_one(self, place: str, record: object, delivery: Delivery) -> None:
        if isinstance(record, InputError):
            raise record
        if not isinstance(record, dict):
            raise InputError("A turn is a JSON object.")
        if otlp.is_otlp(record):
            for trace_id, (spans, texts) in otlp.traces_in(record, with_texts=bool(self._watched)).items():
                private = [
                    span._replace(user=hashed(self._key, str(span.user))) if span.user else span
                    for span in spans
                ]
                delivery.traces.setdefault(trace_id, []).extend(private)
                delivery.span_texts.setdefault(trace_id, []).extend(texts)
        elif _is_feedback(record):
            usable = _with_usable_scores(record := _filled(record))
            # With nothing to keep, it is refused for what is wrong with its scores.
            record = usable if usable.get("scores") or "feedback" in usable else record
            rating = Feedback.parse(record)
            delivery.feedback.append((place, rating))
            self._note_dropped(rating.agent or "", record.keys() - _KNOWN_KEYS, delivery)
        else:
            is_empty_answer = record.get("output") == ""
            turn = TrafficTurn.parse(record := _with_usable_scores(_filled(record)))
            user = hashed(self._key, turn.user) if turn.user and turn.user.lower() not in NOTHING else None
            row = self._row(turn, user)
            delivery.rows.append(row | {"is_retry": turn.is_retry})
            self.receipt.dated_ahead += row["time"] > self._tomorrow
            if is_empty_answer and not row["error_code"] and turn.agent in self._watched:
                record = {**record, "output": ""}
            if others := record.keys() - _KNOWN_KEYS:
                if watch := self._watched.get(turn.agent):
                    others -= TEXT_KEYS
                    if said := chosen_text(turn.agent, row["turn_id"], record, watch):
                        delivery.texts[said.turn_id, said.agent] = said
                self._note_dropped(turn.agent, others, delivery)

    def _note_dropped(self, agent: str, keys: Collection[object], delivery: Delivery) -> None:
        dropped = self.receipt.dropped_keys
        for key in map(str, keys if self._is_theirs(agent) or not agent else ()):
            name = (
                excerpt(key, 40)
                if excerpt(key, 40) in dropped or len(dropped) < _MOST_DROPPED_KEYS
                else _OTHERS
            )
            dropped[name] += 1
            delivery.notes[Note(agent, "dropped_key", name if _KEY_NAME.fullmatch(name) else _OTHERS)] += 1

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
        row["scores"] = turn.scores
        return row

    def _made_id(self, row: Row, turn: TrafficTurn) -> str:
        """The same when a file is sent again, yet different for two like turns within it."""
        digest = hashlib.blake2b(orjson.dumps([row, turn.time.microsecond]), digest_size=10).digest()
        self._occurrences[digest] += 1
        return f"{digest.hex()}-{self._occurrences[digest]}"

    def _join_traces(
        self,
        db: Transaction,
        delivery: Delivery,
        known: dict[str, dict[str, int]],
        added: dict[tuple[str, str], Row],
        changed: dict[int, Row],
    ) -> list[Said]:
        """A trace's turn is made anew from all its spans whenever one more arrives."""
        traces, texts = delivery.traces, []
        for trace_id in [trace for trace in traces if not all(map(self._is_theirs, known[trace]))]:
            self.receipt.refuse(f"Trace {trace_id}", "It belongs to an agent that is not yours.")
            del traces[trace_id]
        closed = {trace_id for trace_id in traces if known[trace_id]}
        self.receipt.duplicates += len(closed)
        for trace_id, (earlier, new) in turn_rows.add_spans(db, traces, closed).items():
            made = turn_of([*earlier, *new], self._price)
            spoken = (
                open_traces.completed_by(trace_id, delivery.span_texts[trace_id]) if self._watched else []
            )
            # A trace is counted when it is first seen without a turn, and no longer once it has one.
            was_counted = bool(earlier) and not known[trace_id]
            service = (earlier or new)[0].service or "unknown"
            if self._is_theirs(service):
                delivery.notes[Note(service, "trace_without_turn")] += (not made) - was_counted
            if not made:
                self.receipt.traces_without_turn += 1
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
            # A trace with no answer may only have been sent without its text.
            given, watch = _filled(said_in(spoken)), self._watched.get(turn.agent, Watch())
            if said := chosen_text(turn.agent, trace_id, given, watch):
                texts.append(said)
        return texts

    def _rate(self, db: Transaction, ratings: Sequence[tuple[str, Feedback]]) -> None:
        known, changed = turn_rows.rows_of(db, {rating.id for _, rating in ratings}), dict[int, Row]()
        for place, rating in ratings:
            rows = [
                row_id
                for agent, row_id in known[rating.id].items()
                if rating.agent in (None, agent) and self._is_theirs(agent)
            ]
            if len(rows) == 1:
                values = changed.setdefault(rows[0], {})
                if rating.feedback:
                    values |= {name: getattr(rating, name) for name in _OF_FEEDBACK}
                    self.receipt.feedback += 1
                if rating.scores:
                    values["scores"] = values.get("scores", {}) | rating.scores
                    self.receipt.scores += 1
            else:
                cause = (
                    "Several agents have a turn with this id. Give the 'agent'."
                    if rows
                    else "No turn has this id."
                )
                self.receipt.refuse(place, cause)
        turn_rows.write(db, [], changed)


def _is_feedback(record: dict[str, Any]) -> bool:
    if not (record.keys() & {"feedback", "scores"} and "id" in record):
        return False
    return "time" not in record or record.keys() & _KNOWN_KEYS <= {"id", "time", "scores", *_OF_FEEDBACK}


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


def _with_usable_scores(record: dict[str, Any]) -> dict[str, Any]:
    """What is no score must not cost the turn. It gets a key of its own, and so is reported as dropped."""
    if "scores" not in record or are_scores(given := record["scores"]):
        return record
    if not isinstance(given, dict):
        return record | {"scores": {}, "scores:unnamed": None}
    usable = dict(islice((score for score in given.items() if are_scores(dict([score]))), MOST_SCORES))
    return record | {"scores": usable} | {f"scores.{name}": None for name in given if name not in usable}


def _is_nan(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)

"""Turns, conversations and scores: written in batches, read a page at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import orjson
from sqlalchemy import ColumnElement, Connection, Row, Select, Table, exists, func, or_, select

from evalcore.domain.cases import Case, ToolCall
from evalcore.domain.metrics import Score
from evalcore.domain.results import Conversation, Reply, Run, Turn, Verdict
from evalcore.domain.value import Page
from evalcore.store.cases import holds_text
from evalcore.store.database import insert_rows
from evalcore.store.tables import cases, conversations, round_cases, scores, turns

# A case's position in its round, and the iteration.
Key = tuple[int, int]

_SCORE_FIELDS = [one.name for one in fields(Score)]
_CASES_AT_ONCE = 500


@dataclass
class Batch:
    """Results of one run that wait to be stored together."""

    run_id: int
    turns: list[dict[str, Any]] = field(default_factory=list)
    conversations: list[dict[str, Any]] = field(default_factory=list)
    scores: list[dict[str, Any]] = field(default_factory=list)

    def add_turn(self, key: Key, turn: Turn) -> None:
        reply = turn.reply
        self.turns.append(
            {
                **self._identity(key),
                "number": turn.number,
                "input": turn.input,
                "output": reply.output,
                "tool_calls": _json([call.plain() for call in reply.tool_calls]),
                "extras": _json(reply.extras),
                "input_tokens": reply.input_tokens,
                "output_tokens": reply.output_tokens,
                "cost": reply.cost,
                "latency_ms": reply.latency_ms,
                "cut_off": reply.cut_off,
            }
        )

    def add_conversation(
        self,
        key: Key,
        verdict: Verdict,
        given: Sequence[Score],
        *,
        error: str | None = None,
        ended: str | None = None,
    ) -> None:
        identity = self._identity(key)
        self.conversations.append({**identity, "verdict": verdict, "error": error, "ended": ended})
        self.scores += [identity | {name: getattr(score, name) for name in _SCORE_FIELDS} for score in given]

    def store(self, db: Connection) -> None:
        insert_rows(db, turns, self.turns)
        insert_rows(db, conversations, self.conversations)
        insert_rows(db, scores, self.scores)

    def _identity(self, key: Key) -> dict[str, Any]:
        return {"run_id": self.run_id, "position": key[0], "iteration": key[1]}


@dataclass(frozen=True)
class Pending:
    """A conversation that has no verdict yet, with the turns that are already paid for."""

    key: Key
    case: Case
    turns: list[Turn]


def reopen_errors(db: Connection, run_id: int) -> None:
    """Their turns stay, so only what failed is asked or scored again."""
    has_failed_score = exists().where(*_same_conversation(scores), scores.c.status == "error")
    is_error = or_(conversations.c.verdict == "error", has_failed_score)
    db.execute(conversations.delete().where(conversations.c.run_id == run_id, is_error))


def pending_after(db: Connection, run: Run, position: int) -> tuple[list[Pending], int | None]:
    """What is left of the next cases, and the position to go on from (None at the end)."""
    query = select(round_cases.c.position, cases.c.trials, cases.c.body).where(
        *_of_round(run), round_cases.c.position > position
    )
    count = max(1, _CASES_AT_ONCE // run.plan.settings.iterations)
    rows = db.execute(query.order_by(round_cases.c.position).limit(count)).all()
    if not rows:
        return [], None
    positions = [row.position for row in rows]
    done = {(row.position, row.iteration) for row in db.execute(_at(conversations, run.id, positions))}
    answered = _turns(db, run.id, positions)
    pending: list[Pending] = []
    for row in rows:
        keys = [(row.position, iteration + 1) for iteration in range(run.iterations_of(row.trials))]
        if left := [key for key in keys if key not in done]:
            case = Case.model_validate_json(row.body)
            pending += [Pending(key, case, answered.get(key, [])) for key in left]
    return pending, positions[-1]


def count_done(db: Connection, run_id: int) -> int:
    return db.execute(select(func.count()).where(conversations.c.run_id == run_id)).scalar_one()


def page(
    db: Connection, run: Run, verdict: Verdict | None, search: str, offset: int, size: int
) -> Page[Conversation]:
    query = select(conversations).where(conversations.c.run_id == run.id)
    if verdict:
        query = query.where(conversations.c.verdict == verdict)
    if search.strip():
        said = turns.c.output.icontains(search.strip(), autoescape=True)
        in_case = exists().where(
            *_of_round(run), round_cases.c.position == conversations.c.position, holds_text(search)
        )
        query = query.where(or_(in_case, exists().where(*_same_conversation(turns), said)))
    total = db.execute(select(func.count()).select_from(query.subquery())).scalar_one()
    return Page(_conversations(db, run, db.execute(_in_order(query).offset(offset).limit(size)).all()), total)


def at_positions(db: Connection, run: Run, positions: Sequence[int]) -> list[Conversation]:
    """Every iteration of the cases at these positions of the run's round."""
    return _conversations(db, run, db.execute(_in_order(_at(conversations, run.id, positions))).all())


def of_case(db: Connection, run: Run, case_id: str) -> list[Conversation]:
    query = select(round_cases.c.position).where(*_of_round(run), cases.c.case_id == case_id)
    return at_positions(db, run, db.scalars(query).all())


def every(db: Connection, run: Run) -> Iterator[Conversation]:
    query = _in_order(select(conversations).where(conversations.c.run_id == run.id))
    for rows in db.execute(query).partitions(_CASES_AT_ONCE):
        yield from _conversations(db, run, rows)


def _json(value: object) -> str | None:
    return orjson.dumps(value).decode() if value else None


def _of_round(run: Run) -> list[ColumnElement[bool]]:
    is_own = func.coalesce(round_cases.c.only_for_run, run.id) == run.id
    return [round_cases.c.round_id == run.round_id, round_cases.c.case_version == cases.c.id, is_own]


def _same_conversation(table: Table) -> list[ColumnElement[bool]]:
    return [table.c[name] == conversations.c[name] for name in ("run_id", "position", "iteration")]


def _at(table: Table, run_id: int, positions: Sequence[int]) -> Select[Any]:
    return select(table).where(table.c.run_id == run_id, table.c.position.in_(positions))


def _in_order(query: Select[Any]) -> Select[Any]:
    return query.order_by(conversations.c.position, conversations.c.iteration)


def _turns(db: Connection, run_id: int, positions: Sequence[int]) -> dict[Key, list[Turn]]:
    found: defaultdict[Key, list[Turn]] = defaultdict(list)
    query = _at(turns, run_id, positions).order_by(turns.c.position, turns.c.iteration, turns.c.number)
    for row in db.execute(query):
        reply = Reply(
            output=row.output,
            tool_calls=tuple(map(ToolCall.model_validate, orjson.loads(row.tool_calls or "[]"))),
            extras=orjson.loads(row.extras) if row.extras else None,
            input_tokens=row.input_tokens,
            output_tokens=row.output_tokens,
            cost=row.cost,
            latency_ms=row.latency_ms,
            cut_off=row.cut_off,
        )
        found[row.position, row.iteration].append(Turn(row.number, row.input, reply))
    return found


def _conversations(db: Connection, run: Run, rows: Sequence[Row[Any]]) -> list[Conversation]:
    positions = sorted({row.position for row in rows})
    bodies = select(round_cases.c.position, cases.c.body).where(
        *_of_round(run), round_cases.c.position.in_(positions)
    )
    case_at = {position: Case.model_validate_json(body) for position, body in db.execute(bodies)}
    turns_of = _turns(db, run.id, positions)
    scores_of: defaultdict[Key, list[Score]] = defaultdict(list)
    columns = [scores.c[name] for name in ("position", "iteration", *_SCORE_FIELDS)]
    for position, iteration, *parts in db.execute(_at(scores, run.id, positions).with_only_columns(*columns)):
        scores_of[position, iteration].append(Score(*parts))
    order = {metric.name: index for index, metric in enumerate(run.plan.metrics)}
    return [
        Conversation(
            position=row.position,
            iteration=row.iteration,
            case=case_at[row.position],
            turns=tuple(turns_of.get((row.position, row.iteration), ())),
            scores=tuple(
                sorted(
                    scores_of[row.position, row.iteration],
                    key=lambda one: (one.turn, order.get(one.metric, 0)),
                )
            ),
            verdict=row.verdict,
            error=row.error,
            ended=row.ended,
        )
        for row in rows
    ]

"""Writing results: new ones in batches, and new scores for conversations that are already stored."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any

import orjson
from sqlalchemy import Connection, Table, bindparam, func, select

from evalcore.domain.metrics import Score
from evalcore.domain.results import Key, Turn, Verdict, verdict_of
from evalcore.store.inserting import chunks, insert_rows
from evalcore.store.tables import OPEN, at, conversations, scores, turns

SCORE_FIELDS = [one.name for one in fields(Score)]
_parts_of = attrgetter(*SCORE_FIELDS)


@dataclass
class Batch:
    """Results of one run that wait to be stored together."""

    run_id: int
    turns: list[dict[str, Any]] = field(default_factory=list)
    conversations: list[dict[str, Any]] = field(default_factory=list)
    scores: list[dict[str, Any]] = field(default_factory=list)
    amended: dict[Key, Sequence[Score]] = field(default_factory=dict)
    # How many more conversations have a verdict once it is stored.
    done: int = 0

    def __len__(self) -> int:
        return max(len(self.turns), len(self.conversations) + len(self.amended))

    def add_turn(self, key: Key, turn: Turn) -> None:
        reply = turn.reply
        self.turns.append(
            {
                **_identity(self.run_id, key),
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
        self, key: Key, given: Sequence[Score], *, error: str | None = None, ended: str | None = None
    ) -> None:
        verdict: Verdict = "error" if error else verdict_of(given)
        row = {"verdict": verdict, "scorer_verdict": verdict, "error": error, "ended": ended}
        self.conversations.append(_identity(self.run_id, key) | row)
        self.add_scores(key, given)
        self.done += 1

    def open_conversation(self, key: Key, ended: str | None) -> None:
        """One that is fully answered, and still lacks scores."""
        row = {"verdict": OPEN, "scorer_verdict": OPEN, "error": None, "ended": ended}
        self.conversations.append(_identity(self.run_id, key) | row)

    def add_scores(self, key: Key, given: Sequence[Score]) -> None:
        self.scores += _score_rows(self.run_id, key, given)

    def close_conversation(self, key: Key, missing: Sequence[Score]) -> None:
        """Give an open conversation the scores that it lacked."""
        self.amended[key] = missing
        self.done += 1

    def take_back(self, earlier: "Batch") -> None:
        """One that could not be stored."""
        self.turns[:0] = earlier.turns
        self.conversations[:0] = earlier.conversations
        self.scores[:0] = earlier.scores
        self.amended = earlier.amended | self.amended
        self.done += earlier.done

    def store(self, db: Connection) -> None:
        insert_rows(db, turns, self.turns)
        insert_rows(db, conversations, self.conversations)
        insert_rows(db, scores, self.scores)
        amend(db, self.run_id, self.amended)


def amend(db: Connection, run_id: int, given: Mapping[Key, Sequence[Score]]) -> None:
    """Store scores in place of any of the same name and turn, and work out the verdicts again."""
    for keys in chunks(given, 1000):
        rows = [row for key in keys for row in _score_rows(run_id, key, given[key])]
        if rows:
            names = ("position", "iteration", "name", "turn")
            stale = scores.delete().where(*_bound(scores, run_id, names))
            db.execute(stale, [{f"at_{name}": row[name] for name in names} for row in rows])
            insert_rows(db, scores, rows)
        stored = scores_at(db, run_id, sorted({position for position, _ in keys}))
        settle = (
            conversations.update()
            .where(*_bound(conversations, run_id, ("position", "iteration")))
            .values(
                scorer_verdict=bindparam("ruled"),
                verdict=func.coalesce(conversations.c.person_verdict, bindparam("ruled")),
            )
        )
        db.execute(
            settle,
            [
                {"at_position": key[0], "at_iteration": key[1], "ruled": verdict_of(stored[key])}
                for key in keys
            ],
        )


def scores_at(db: Connection, run_id: int, positions: Sequence[int]) -> defaultdict[Key, list[Score]]:
    found: defaultdict[Key, list[Score]] = defaultdict(list)
    query = select(*(scores.c[name] for name in ("position", "iteration", *SCORE_FIELDS)))
    for position, iteration, *parts in db.execute(
        query.where(scores.c.run_id == run_id, at(scores, positions))
    ).all():
        found[position, iteration].append(Score(*parts))
    return found


def _bound(table: Table, run_id: int, names: Sequence[str]) -> list[Any]:
    return [table.c.run_id == run_id, *(table.c[name] == bindparam(f"at_{name}") for name in names)]


def _identity(run_id: int, key: Key) -> dict[str, Any]:
    return {"run_id": run_id, "position": key[0], "iteration": key[1]}


def _score_rows(run_id: int, key: Key, given: Sequence[Score]) -> list[dict[str, Any]]:
    identity = _identity(run_id, key)
    return [dict(zip(SCORE_FIELDS, _parts_of(score), strict=True), **identity) for score in given]


def _json(value: object) -> str | None:
    return orjson.dumps(value).decode() if value else None

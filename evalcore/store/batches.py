"""Writing results: new ones in batches, and new scores for conversations that are already stored."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection, bindparam, func, select

from evalcore.domain.metrics.metrics import Score
from evalcore.domain.runs.results import Key, Turn, Verdict, verdict_of
from evalcore.parsing.json_text import write_json
from evalcore.store import journals
from evalcore.store.inserting import chunks, insert_rows
from evalcore.store.journals import Entries
from evalcore.store.positions import at
from evalcore.store.tables import OPEN, conversations, scores, turns

SCORE_FIELDS = [score_field.name for score_field in fields(Score)]
_STALE_BY = ("at_position", "at_iteration", "at_name", "at_turn")
_parts_of = attrgetter(*SCORE_FIELDS)


@dataclass
class Batch:
    """Results of one run that wait to be stored together."""

    run_id: int
    turns: list[dict[str, Any]] = field(default_factory=list)
    conversations: list[dict[str, Any]] = field(default_factory=list)
    scores: list[dict[str, Any]] = field(default_factory=list)
    amended: dict[Key, Sequence[Score]] = field(default_factory=dict)
    journals: dict[Key, Entries] = field(default_factory=dict)
    # How many more conversations have a verdict once it is stored.
    done: int = 0

    def __len__(self) -> int:
        return max(len(self.turns), len(self.conversations) + len(self.amended), len(self.journals))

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

    def take_back(self, earlier: Batch) -> None:
        """One that could not be stored."""
        self.turns[:0] = earlier.turns
        self.conversations[:0] = earlier.conversations
        self.scores[:0] = earlier.scores
        self.amended = earlier.amended | self.amended
        self.journals = earlier.journals | self.journals
        self.done += earlier.done

    def store(self, db: Connection) -> None:
        insert_rows(db, turns, self.turns)
        insert_rows(db, conversations, self.conversations)
        insert_rows(db, scores, self.scores)
        amend(db, self.run_id, self.amended)
        journals.replace(db, self.run_id, self.journals)


def amend(db: Connection, run_id: int, given: Mapping[Key, Sequence[Score]]) -> None:
    """Store scores in place of any of the same name and turn, and work out the verdicts again."""
    for keys in chunks(given, 1000):
        stored = scores_at(db, run_id, sorted({position for position, _ in keys}))
        stale: list[dict[str, Any]] = []
        ruled: defaultdict[tuple[Verdict, int], list[int]] = defaultdict(list)
        for key in keys:
            held, new = ({(score.name, score.turn) for score in side[key]} for side in (stored, given))
            stale += [dict(zip(_STALE_BY, (*key, *place), strict=True)) for place in held & new]
            kept = [score for score in stored[key] if (score.name, score.turn) not in new]
            ruled[verdict_of([*kept, *given[key]]), key[1]].append(key[0])
        if stale:
            same = (scores.c[name.removeprefix("at_")] == bindparam(name) for name in _STALE_BY)
            db.execute(scores.delete().where(scores.c.run_id == run_id, *same), stale)
        insert_rows(db, scores, (row for key in keys for row in _score_rows(run_id, key, given[key])))
        for (verdict, iteration), positions in ruled.items():
            own = (conversations.c.run_id == run_id) & (conversations.c.iteration == iteration)
            settle = conversations.update().where(own, at(conversations, positions))
            db.execute(
                settle.values(
                    scorer_verdict=verdict, verdict=func.coalesce(conversations.c.person_verdict, verdict)
                )
            )


def scores_at(db: Connection, run_id: int, positions: Sequence[int]) -> defaultdict[Key, list[Score]]:
    found: defaultdict[Key, list[Score]] = defaultdict(list)
    query = select(*(scores.c[name] for name in ("position", "iteration", *SCORE_FIELDS)))
    for position, iteration, *parts in db.execute(
        query.where(scores.c.run_id == run_id, at(scores, positions)).order_by(*scores.primary_key)
    ).all():
        found[position, iteration].append(Score(*parts))
    return found


def _identity(run_id: int, key: Key) -> dict[str, Any]:
    return {"run_id": run_id, "position": key[0], "iteration": key[1]}


def _score_rows(run_id: int, key: Key, given: Sequence[Score]) -> list[dict[str, Any]]:
    identity = _identity(run_id, key)
    return [dict(zip(SCORE_FIELDS, _parts_of(score), strict=True), **identity) for score in given]


def _json(value: object) -> str | None:
    return write_json(value).decode() if value else None

"""Reading turns, conversations and scores, a page at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, exists, func, or_, select

from evalcore.domain.datasets.cases import Case, ToolCall
from evalcore.domain.metrics.metrics import Score
from evalcore.domain.runs.results import UNREVIEWED, Conversation, Key, Reply, ResultFilter, Review, Turn
from evalcore.domain.runs.runs import Run
from evalcore.domain.value import Page
from evalcore.parsing.json_text import read_json
from evalcore.store import journals
from evalcore.store.batches import scores_at
from evalcore.store.cases import holds_text
from evalcore.store.positions import at, same_key
from evalcore.store.searching import in_answer
from evalcore.store.summaries import IS_RETRIED
from evalcore.store.tables import OPEN, cases, conversations, round_cases, scores, turns

_CASES_AT_ONCE = 500
_KEY = (conversations.c.position, conversations.c.iteration)
_REVIEW = ("person_verdict", "blind_verdict", "rating", "comment", "verdict_by")
# In the order of a reply's fields.
_FIGURES = ("input_tokens", "output_tokens", "cost", "latency_ms", "cut_off")
# By their stored text. The runs of a round read the same cases at about the same time.
_cases_in_use: WeakValueDictionary[str, Case] = WeakValueDictionary()


@dataclass(frozen=True)
class Pending:
    """A conversation that has no verdict yet, with the turns that are already paid for."""

    key: Key
    case: Case
    turns: list[Turn]
    journal: journals.Entries
    # Set when it is fully answered: the scores that it keeps.
    scores: list[Score] | None = None
    rating: int | None = None


def reopen_errors(db: Connection, run_id: int, *, asks_track: bool) -> None:
    """Turns, good scores and reviews stay, so only what failed is asked or scored again."""
    own = conversations.c.run_id == run_id
    if asks_track:
        db.execute(conversations.delete().where(own, conversations.c.error.is_not(None)))
    has_failed_score = exists().where(*_same_conversation(scores), scores.c.status == "error")
    db.execute(conversations.update().where(own, has_failed_score).values(verdict=OPEN))
    db.execute(scores.delete().where(scores.c.run_id == run_id, scores.c.status == "error"))


def pending_after(db: Connection, run: Run, position: int) -> tuple[list[Pending], int | None]:
    """What is left of the next cases, and the position to go on from (None at the end)."""
    later = (round_cases.c.round_id == run.round_id) & (round_cases.c.position > position)
    if (first := db.scalar(select(func.min(round_cases.c.position)).where(later))) is None:
        return [], None
    # A range and not a limit, for which PostgreSQL would sort all the rest of a round that is new to it.
    last = first + cases_at_once(run) - 1
    return pending_at(db, run, range(first, last + 1)), last


def cases_at_once(run: Run) -> int:
    return max(1, _CASES_AT_ONCE // run.plan.settings.iterations)


def pending_at(db: Connection, run: Run, wanted: Sequence[int]) -> list[Pending]:
    query = select(round_cases.c.position, cases.c.trials, cases.c.body)
    rows = db.execute(
        query.where(*_of_round(run), at(round_cases, wanted)).order_by(round_cases.c.position)
    ).all()
    positions = [row.position for row in rows]
    stored = {(row.position, row.iteration): row for row in db.execute(_at(conversations, run.id, positions))}
    done = {key for key, row in stored.items() if row.verdict != OPEN}
    answered = _turns(db, run.id, positions)
    kept = scores_at(db, run.id, positions if len(done) < len(stored) else [])
    begun = journals.at_positions(db, run.id, positions)
    pending: list[Pending] = []
    for row in rows:
        keys = [(row.position, iteration + 1) for iteration in range(run.iterations_of(row.trials))]
        if left := [key for key in keys if key not in done]:
            case = _case_of(row.body)
            pending += [
                Pending(key, case, answered[key], begun.get(key, {}), kept[key], stored[key].rating)
                if key in stored
                else Pending(key, case, answered.get(key, []), begun.get(key, {}))
                for key in left
            ]
    return pending


def undecided_after(db: Connection, run: Run, metrics: Sequence[str], position: int) -> list[Conversation]:
    """Every iteration of the next cases in which one of these metrics is still to be scored."""
    query = (
        select(scores.c.position).distinct().where(scores.c.run_id == run.id, scores.c.position > position)
    )
    waiting = query.where(scores.c.metric.in_(metrics), scores.c.status == "undecided")
    return at_positions(
        db, run, db.scalars(waiting.order_by(scores.c.position).limit(cases_at_once(run))).all()
    )


def count_done(db: Connection, run_id: int) -> int:
    return _count(db, _done(run_id))


def page(db: Connection, run: Run, wanted: ResultFilter, offset: int, size: int) -> Page[Conversation]:
    query = _matching(run, wanted)
    rows = db.execute(_in_order(query).offset(offset).limit(size)).all()
    return Page(_conversations(db, run, rows), _count(db, query))


def page_of_cases(
    db: Connection, run: Run, wanted: ResultFilter, offset: int, size: int
) -> Page[list[Conversation]]:
    """The cases with a matching conversation, each with all its iterations."""
    query = _positions(run, wanted)
    if wanted.search.strip():
        # Searching reads every text, so it is done once for the count and the page.
        found = db.scalars(query).all()
        shown, total = found[offset:][:size], len(found)
    else:
        shown, total = db.scalars(query.offset(offset).limit(size)).all(), _count(db, query)
    return Page(list(by_position(db, run, shown).values()), total)


def case_ids(db: Connection, run: Run, wanted: ResultFilter) -> list[str]:
    """Without the automatic cases, which are in no dataset."""
    query = select(cases.c.case_id).where(
        *_of_round(run),
        round_cases.c.only_for_run.is_(None),
        round_cases.c.position.in_(_positions(run, wanted)),
    )
    return list(db.scalars(query.order_by(round_cases.c.position)))


def at_positions(db: Connection, run: Run, positions: Sequence[int]) -> list[Conversation]:
    """Every iteration of the cases at these positions of the run's round."""
    query = _done(run.id).where(at(conversations, positions))
    return _conversations(db, run, db.execute(_in_order(query)).all())


def by_position(db: Connection, run: Run, positions: Sequence[int]) -> defaultdict[int, list[Conversation]]:
    found: defaultdict[int, list[Conversation]] = defaultdict(list)
    for conversation in at_positions(db, run, positions):
        found[conversation.position].append(conversation)
    return found


def positions_by_id(db: Connection, run: Run) -> dict[str, int]:
    rows = db.execute(select(cases.c.case_id, round_cases.c.position).where(*_of_round(run)))
    return {row.case_id: row.position for row in rows}


def at_key(db: Connection, run: Run, key: Key | None) -> Conversation | None:
    if key is None:
        return None
    query = _done(run.id).where(conversations.c.position == key[0], conversations.c.iteration == key[1])
    return next(iter(_conversations(db, run, db.execute(query).all())), None)


def of_cases(db: Connection, run: Run, wanted: Sequence[str]) -> dict[str, list[Conversation]]:
    """By id, in the order asked for, and without those that have no result."""
    query = select(cases.c.case_id, round_cases.c.position).where(
        *_of_round(run), cases.c.case_id.in_(wanted)
    )
    positions = {row.case_id: row.position for row in db.execute(query)}
    found = by_position(db, run, sorted(positions.values()))
    return {case_id: found[positions[case_id]] for case_id in wanted if positions.get(case_id) in found}


def every(db: Connection, run: Run) -> Iterator[Conversation]:
    query = _in_order(_done(run.id))
    for rows in db.execute(query).partitions(_CASES_AT_ONCE):
        yield from _conversations(db, run, rows)


def _case_of(body: str) -> Case:
    if (case := _cases_in_use.get(body)) is None:
        case = _cases_in_use[body] = Case.model_validate_json(body)
    return case


def _done(run_id: int) -> Select[Any]:
    names = ("position", "iteration", "error", "ended", "scorer_verdict", *_REVIEW)
    query = select(*(conversations.c[name] for name in names))
    return query.where(conversations.c.run_id == run_id, conversations.c.verdict != OPEN)


def _count(db: Connection, query: Select[Any]) -> int:
    return db.execute(select(func.count()).select_from(query.order_by(None).subquery())).scalar_one()


def _matching(run: Run, wanted: ResultFilter) -> Select[Any]:
    query = _done(run.id)
    if wanted.verdict:
        query = query.where(conversations.c.verdict == wanted.verdict)
    if wanted.is_disputed:
        ruled = conversations.c.scorer_verdict
        query = query.where(ruled.in_(["pass", "fail"]), conversations.c.person_verdict != ruled)
    if wanted.is_flaky:
        decided = conversations.alias()
        query = query.where(
            conversations.c.position.in_(
                select(decided.c.position)
                .where(decided.c.run_id == run.id, decided.c.verdict.in_(["pass", "fail"]))
                .group_by(decided.c.position)
                .having(func.min(decided.c.verdict) != func.max(decided.c.verdict))
            )
        )
    if wanted.is_retried:
        query = query.where(exists().where(*_same_conversation(turns), IS_RETRIED))
    if wanted.wrong:
        query = query.where(
            exists().where(*_same_conversation(scores), scores.c.name == wanted.wrong, scores.c.value < 1)
        )
    if wanted.right:
        own = exists().where(*_same_conversation(scores), scores.c.name == wanted.right)
        query = query.where(own.where(scores.c.value == 1), ~own.where(scores.c.value < 1))
    if search := wanted.search.strip():
        in_case = exists().where(
            *_of_round(run), round_cases.c.position == conversations.c.position, holds_text(search)
        )
        said = in_answer(search)
        query = query.where(or_(in_case, exists().where(*_same_conversation(turns), said)))
    return query


def _positions(run: Run, wanted: ResultFilter) -> Select[Any]:
    return _matching(run, wanted).with_only_columns(_KEY[0]).distinct().order_by(_KEY[0])


def _of_round(run: Run) -> list[ColumnElement[bool]]:
    is_own = func.coalesce(round_cases.c.only_for_run, run.id) == run.id
    return [round_cases.c.round_id == run.round_id, round_cases.c.case_version == cases.c.id, is_own]


def _same_conversation(table: Table) -> list[ColumnElement[bool]]:
    return [table.c.run_id == conversations.c.run_id, same_key(table, conversations)]


def _at(table: Table, run_id: int, positions: Sequence[int]) -> Select[Any]:
    return select(table).where(table.c.run_id == run_id, at(table, positions))


def _in_order(query: Select[Any]) -> Select[Any]:
    return query.order_by(*_KEY)


def _turns(db: Connection, run_id: int, positions: Sequence[int]) -> dict[Key, list[Turn]]:
    found: defaultdict[Key, list[Turn]] = defaultdict(list)
    names = ("position", "iteration", "number", "input", "output", "tool_calls", "extras", *_FIGURES)
    query = select(*(turns.c[name] for name in names)).where(turns.c.run_id == run_id, at(turns, positions))
    rows = db.execute(query.order_by(turns.c.position, turns.c.iteration, turns.c.number)).all()
    for position, iteration, number, asked, output, calls, extras, *figures in rows:
        made = tuple(map(ToolCall.model_validate, read_json(calls))) if calls else ()
        reply = Reply(output, made, read_json(extras) if extras else None, *figures)
        found[position, iteration].append(Turn(number, asked, reply))
    return found


def _conversations(db: Connection, run: Run, rows: Sequence[Row[Any]]) -> list[Conversation]:
    positions = sorted({row.position for row in rows})
    bodies = select(round_cases.c.position, cases.c.body).where(*_of_round(run), at(round_cases, positions))
    case_at = {position: _case_of(body) for position, body in db.execute(bodies).all()}
    turns_of = _turns(db, run.id, positions)
    scores_of = scores_at(db, run.id, positions)
    order = {metric.name: index for index, metric in enumerate(run.plan.metrics)}

    def conversation(row: Any) -> Conversation:
        position, iteration, error, ended, scorer_verdict, *reviewed = row
        given = scores_of[position, iteration]
        if len(given) > 1:
            given.sort(key=lambda score: (score.turn, order.get(score.metric, 0), score.name != score.metric))
        said = tuple(turns_of.get((position, iteration), ()))
        review = _review(row) if any(reviewed) else UNREVIEWED
        return Conversation(
            position, iteration, case_at[position], said, tuple(given), scorer_verdict, error, ended, review
        )

    return list(map(conversation, rows))


def _review(row: Row[Any]) -> Review:
    return Review(
        verdict=row.person_verdict,
        rating=row.rating,
        comment=row.comment,
        blind_verdict=row.blind_verdict,
        verdict_by=row.verdict_by,
    )

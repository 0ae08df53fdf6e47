"""What people said about conversations, and the queues of those that wait for them."""

from collections.abc import Sequence
from itertools import product

from sqlalchemy import ColumnElement, Connection, and_, or_, select, true, tuple_

from evalcore.domain.review.reviews import Agreement, Queue
from evalcore.domain.runs.results import Key, Review
from evalcore.store.summaries import IS_UNSURE, count_where
from evalcore.store.tables import OPEN, conversations

_KEY = (conversations.c.position, conversations.c.iteration)
_UNDECIDED = conversations.c.person_verdict.is_(None)
IS_REVIEWED = or_(~_UNDECIDED, conversations.c.rating.is_not(None), conversations.c.comment.is_not(None))
_QUEUES: dict[Queue, ColumnElement[bool]] = {
    "undecided": conversations.c.verdict.in_(["needs_review", "error"]),
    "unsure": IS_UNSURE,
    "failed": and_(conversations.c.verdict == "fail", _UNDECIDED),
    "passed": and_(conversations.c.verdict == "pass", _UNDECIDED),
    "reviewed": IS_REVIEWED,
}


def _reviewable(run_id: int) -> list[ColumnElement[bool]]:
    """A conversation in which the track gave no answer has nothing to judge."""
    return [
        conversations.c.run_id == run_id,
        conversations.c.error.is_(None),
        conversations.c.verdict != OPEN,
    ]


def size(db: Connection, run_id: int, queue: Queue) -> int:
    return db.scalar(select(count_where(_QUEUES[queue])).where(*_reviewable(run_id))) or 0


def agreement(db: Connection, run_id: int) -> Agreement:
    pairs = (
        count_where((conversations.c.scorer_verdict == ruled) & (conversations.c.person_verdict == given))
        for ruled, given in product(("pass", "fail"), repeat=2)
    )
    counts: Sequence[int] = db.execute(select(*pairs).where(*_reviewable(run_id))).one()
    return Agreement(*counts)


def next_in(db: Connection, run_id: int, queue: Queue, after: Key | None) -> Key | None:
    """Past its end, a queue goes on with what was skipped."""
    query = select(*_KEY).where(*_reviewable(run_id), _QUEUES[queue]).order_by(*_KEY).limit(1)
    row = (
        db.execute(query.where(tuple_(*_KEY) > after if after else true())).first()
        or db.execute(query).first()
    )
    return (row.position, row.iteration) if row else None


def save(db: Connection, run_id: int, key: Key, review: Review) -> None:
    db.execute(
        conversations.update()
        .where(conversations.c.run_id == run_id, _KEY[0] == key[0], _KEY[1] == key[1])
        .values(
            person_verdict=review.verdict,
            blind_verdict=review.blind_verdict,
            verdict_by=review.verdict_by,
            rating=review.rating,
            comment=review.comment or None,
        )
    )

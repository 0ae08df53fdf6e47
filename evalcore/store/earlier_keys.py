"""Keys that a workspace from before format 0005 has in the queries of its addresses."""

import json
from collections.abc import Callable

from sqlalchemy import Connection, func, select

from evalcore.domain.query_keys import with_stand_ins
from evalcore.store import tables

_WITH_ADDRESSES = (
    tables.datasets.c.link,
    tables.connections.c.body,
    tables.track_versions.c.spec,
    tables.metrics.c.spec,
    tables.benchmarks.c.settings,
    tables.rounds.c.plan,
    tables.runs.c.spec,
)
# An error may quote the address.
_WITH_ERRORS = (
    tables.runs.c.message,
    tables.runs.c.summary,
    tables.conversations.c.error,
    tables.scores.c.reason,
    tables.effects.c.note,
)


def replace(db: Connection, stand_in: Callable[[str], str]) -> bool:
    """Whether there were any."""
    names: dict[str, str] = {}
    for column in _WITH_ADDRESSES:
        for stored in db.scalars(select(column).where(column.like("%?%=%")).distinct()).all():
            held = json.loads(stored)
            hidden = with_stand_ins(held, lambda key: names.setdefault(key, stand_in(key)))
            if hidden != held:
                text = json.dumps(hidden, ensure_ascii=False, separators=(",", ":"))
                db.execute(column.table.update().where(column == stored).values({column: text}))
    # The longest first, as one may begin with another.
    for key in sorted(names, key=len, reverse=True):
        for column in _WITH_ERRORS:
            quoting = column.table.update().where(column.contains(f"={key}", autoescape=True))
            db.execute(quoting.values({column: func.replace(column, f"={key}", f"={names[key]}")}))
    return bool(names)

"""Keys that a workspace from before format 0005 has in the queries of its addresses."""

import json
from collections.abc import Callable

from sqlalchemy import Connection, String, column, func, inspect, select, table

from evalcore.domain.tracks.query_keys import with_stand_ins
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
    tables.tasks.c.message,
    tables.tasks.c.result,
    tables.conversations.c.error,
    tables.scores.c.reason,
    tables.effects.c.note,
)
# Where the first two stand in the backup that is made before a migration to format 0007.
_OF_EARLIER_RUNS = table("runs", column("message", String), column("summary", String)).c


def replace(db: Connection, stand_in: Callable[[str], str]) -> bool:
    """Whether there were any."""
    names: dict[str, str] = {}
    for holder in _WITH_ADDRESSES:
        for stored in db.scalars(select(holder).where(holder.like("%?%=%")).distinct()).all():
            held = json.loads(stored)
            hidden = with_stand_ins(held, lambda key: names.setdefault(key, stand_in(key)))
            if hidden != held:
                text = json.dumps(hidden, ensure_ascii=False, separators=(",", ":"))
                db.execute(holder.table.update().where(holder == stored).values({holder: text}))
    has_tasks = inspect(db).has_table(tables.tasks.name)
    with_errors = _WITH_ERRORS if has_tasks else (*_OF_EARLIER_RUNS, *_WITH_ERRORS[2:])
    # The longest first, as one may begin with another.
    for key in sorted(names, key=len, reverse=True):
        for holder in with_errors:
            quoting = holder.table.update().where(holder.contains(f"={key}", autoescape=True))
            db.execute(quoting.values({holder: func.replace(holder, f"={key}", f"={names[key]}")}))
    return bool(names)

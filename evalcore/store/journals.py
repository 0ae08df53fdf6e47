"""The paid steps of unfinished conversations."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, select

from evalcore.domain.runs.results import Key
from evalcore.parsing.json_text import read_json, write_json
from evalcore.store.inserting import insert_rows
from evalcore.store.positions import at
from evalcore.store.tables import journals

Entries = dict[str, Any]


def at_positions(db: Connection, run_id: int, positions: Sequence[int]) -> dict[Key, Entries]:
    rows = db.execute(select(journals).where(journals.c.run_id == run_id, at(journals, positions)))
    return {(row.position, row.iteration): read_json(row.entries) for row in rows}


def replace(db: Connection, run_id: int, changed: Mapping[Key, Entries]) -> None:
    own = journals.c.run_id == run_id
    held = db.execute(select(journals.c.position, journals.c.iteration).where(own)) if changed else ()
    if stale := [{"at": row.position, "nth": row.iteration} for row in held if tuple(row) in changed]:
        same = (journals.c.position == bindparam("at")) & (journals.c.iteration == bindparam("nth"))
        db.execute(journals.delete().where(own, same), stale)
    rows = (
        {
            "run_id": run_id,
            "position": position,
            "iteration": iteration,
            "entries": write_json(entries).decode(),
        }
        for (position, iteration), entries in changed.items()
        if entries
    )
    insert_rows(db, journals, rows)


def drop(db: Connection, run_id: int) -> None:
    db.execute(journals.delete().where(journals.c.run_id == run_id))

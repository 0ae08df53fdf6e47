"""What the tools of Live runs wrote."""

import json

from sqlalchemy import Connection, select

from evalcore.domain.datasets.cases import ToolCall
from evalcore.domain.tracks.tools import Effect
from evalcore.store.inserting import insert_row
from evalcore.store.tables import effects


def of_run(db: Connection, run_id: int) -> list[tuple[str, Effect]]:
    """Each with the turn that made it, oldest first."""
    rows = db.execute(select(effects).where(effects.c.run_id == run_id).order_by(effects.c.id))
    return [
        (row.turn, Effect(row.id, row.tool, json.loads(row.arguments), row.state, row.result, row.note))
        for row in rows
    ]


def add(db: Connection, run_id: int, turn: str, call: ToolCall) -> int:
    arguments = json.dumps(call.arguments)
    return insert_row(
        db,
        effects,
        run_id=run_id,
        turn=turn,
        tool=call.name,
        arguments=arguments,
        state="sent",
        result="",
        note="",
    )


def update(db: Connection, effect_id: int, **values: str) -> None:
    db.execute(effects.update().where(effects.c.id == effect_id).values(values))

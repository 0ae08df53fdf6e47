"""The cost of answers that were given before their model had a price."""

from sqlalchemy import ColumnElement, Connection, false, func, select

from evalcore.domain.runs.runs import Run
from evalcore.domain.tracks.connections import Connection as Server
from evalcore.domain.tracks.connections import Price
from evalcore.domain.tracks.tracks import ModelTrack
from evalcore.store import runs
from evalcore.store.tables import tasks, turns
from evalcore.store.tasks import update as update_tasks

_ROUNDING_DOLLARS = 1e-12


def price_earlier_runs(db: Connection, before: Server, after: Server) -> int:
    """Those that ran with no price follow the connection's, so that a mistyped one can be mended.

    Returns how many changed.
    """
    changed = 0
    for run in runs.listed(db, with_unlisted=True):
        spec = run.spec
        if not (isinstance(spec, ModelTrack) and spec.connection == after.name) or run.is_active:
            continue
        had_price = spec.price or spec.model in run.plan.prices.get(after.name, {})
        old, new = before.prices.get(spec.model), after.prices.get(spec.model)
        if not had_price and old != new and run.plan.servers.get(after.name) == after.destination:
            changed += _reprice(db, run, old, new) and run.is_listed
    runs.keep_summaries(db)
    return changed


def _cost_at(price: Price | None) -> ColumnElement[float] | None:
    """None where the cache has prices of its own, as cached tokens are not kept."""
    if price is None or price.cached_input is not None or price.cache_write is not None:
        return None
    return (turns.c.input_tokens * price.input + turns.c.output_tokens * price.output) / 1e6


def _reprice(db: Connection, run: Run, old: Price | None, new: Price | None) -> bool:
    was, cost = _cost_at(old), _cost_at(new)
    # What the server itself stated stays.
    is_open = false() if was is None else func.abs(turns.c.cost - was) < _ROUNDING_DOLLARS
    if cost is not None:
        is_open |= turns.c.cost.is_(None) & cost.is_not(None)
    paid = select(func.coalesce(func.sum(turns.c.cost), 0.0)).where(
        turns.c.run_id == run.id, turns.c.first_answered_at.is_(None)
    )
    paid_before = db.execute(paid).scalar_one()
    if not db.execute(turns.update().where(turns.c.run_id == run.id, is_open).values(cost=cost)).rowcount:
        return False
    more = db.execute(paid).scalar_one() - paid_before if run.asks_track else 0
    update_tasks(db, tasks.c.id == run.task_id, result=None, spent=max(0, run.spent + more))
    runs.note_edit(db, run.id)
    return True

"""Working out the cost of stored answers by a price that was entered after they were given."""

from sqlalchemy import ColumnElement, Connection, case, func, select

from evalcore.domain.runs.benchmarks import Plan
from evalcore.domain.runs.runs import Run
from evalcore.domain.tracks.connections import Connection as Server
from evalcore.domain.tracks.connections import Price
from evalcore.domain.tracks.tracks import ModelTrack
from evalcore.store import connections, runs
from evalcore.store.tables import rounds, tasks, turns
from evalcore.store.tasks import update as update_tasks

_ROUNDING_DOLLARS = 1e-12


def _cost_at(price: Price) -> ColumnElement[float]:
    return (turns.c.input_tokens * price.input + turns.c.output_tokens * price.output) / 1e6


def repriced(old: Price, new: Price) -> ColumnElement[float]:
    """Of a turn. A cost that the server itself stated stays."""
    is_by_price = func.abs(turns.c.cost - _cost_at(old)) < _ROUNDING_DOLLARS
    return case((is_by_price, _cost_at(new)), else_=turns.c.cost)


def price_change(old: Price | None, new: Price | None) -> tuple[Price, Price] | None:
    """Both, where they differ and a cost can be worked out again from one to the other."""
    return (old, new) if old and new and old != new and old.is_flat and new.is_flat else None


def corrected_price(db: Connection, run: Run) -> tuple[Price, Price] | None:
    """The run's and its connection's present one, as `price_change` gives them."""
    spec = run.spec
    if not isinstance(spec, ModelTrack) or spec.price or not (old := run.plan.price_for(spec)):
        return None
    server = connections.by_name(db).get(spec.connection or "")
    return price_change(old, server.prices.get(spec.model) if server else None)


def take_corrected_price(db: Connection, source: Run, run_id: int) -> None:
    """Into a new scoring of that run's answers."""
    if prices := corrected_price(db, source):
        db.execute(turns.update().where(turns.c.run_id == run_id).values(cost=repriced(*prices)))
        _note_price(db, runs.get(db, run_id), prices[1])


def _note_price(db: Connection, run: Run, price: Price) -> None:
    # Read again, as another run of its round may have changed it.
    plan = Plan.model_validate_json(
        db.execute(select(rounds.c.plan).where(rounds.c.id == run.round_id)).scalar_one()
    )
    assert isinstance(run.spec, ModelTrack)
    name = run.spec.connection or ""
    prices = plan.prices | {name: plan.prices.get(name, {}) | {run.spec.model: price}}
    db.execute(
        rounds.update().where(rounds.c.id == run.round_id).values(plan=plan.but(prices=prices).stored())
    )


def price_earlier_runs(db: Connection, server: Server) -> int:
    """Those whose cost is unknown for want of a price. Returns how many of the listed ones got one."""
    priced = []
    for run in runs.listed(db, with_unlisted=True):
        spec = run.spec
        if not (isinstance(spec, ModelTrack) and spec.connection == server.name) or run.is_active:
            continue
        if run.plan.price_for(spec) or run.plan.servers.get(server.name) != server.destination:
            continue
        if (price := server.prices.get(spec.model)) and price.is_flat and _fill(db, run, price):
            _note_price(db, run, price)
            priced.append(run)
    runs.keep_summaries(db)
    return sum(run.is_listed for run in priced)


def _fill(db: Connection, run: Run, price: Price) -> bool:
    cost = _cost_at(price)
    lacking = [turns.c.run_id == run.id, turns.c.cost.is_(None), cost.is_not(None)]
    paid = db.scalar(select(func.sum(cost)).where(*lacking, turns.c.first_answered_at.is_(None))) or 0
    if not db.execute(turns.update().where(*lacking).values(cost=cost)).rowcount:
        return False
    update_tasks(db, tasks.c.id == run.task_id, result=None, spent=run.spent + paid * run.asks_track)
    runs.note_edit(db, run.id)
    return True

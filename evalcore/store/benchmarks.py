"""Saved benchmarks."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from sqlalchemy import Connection, Table, select

from evalcore.domain.errors import InputError, NotFoundError
from evalcore.domain.runs.benchmarks import Benchmark, Settings
from evalcore.domain.text import quoted
from evalcore.store.inserting import insert_row, insert_rows
from evalcore.store.tables import benchmark_metrics, benchmark_tracks, benchmarks, now


def listed(db: Connection) -> list[Benchmark]:
    track_ids = _members(db, benchmark_tracks, "track_id")
    metric_ids = _members(db, benchmark_metrics, "metric_id")
    return [
        Benchmark(
            id=row.id,
            name=row.name,
            description=row.description,
            dataset_id=row.dataset_id,
            track_ids=tuple(track_ids[row.id]),
            metric_ids=tuple(metric_ids[row.id]),
            settings=Settings.model_validate_json(row.settings),
            from_file=row.from_file,
            updated_at=row.updated_at,
        )
        for row in db.execute(select(benchmarks).order_by(benchmarks.c.updated_at.desc()))
    ]


def find(db: Connection, key: int | str) -> Benchmark | None:
    return next((benchmark for benchmark in listed(db) if key in (benchmark.id, benchmark.name)), None)


def get(db: Connection, key: int | str) -> Benchmark:
    if benchmark := find(db, key):
        return benchmark
    raise NotFoundError(f"There is no benchmark '{key}'.")


def save(
    db: Connection,
    benchmark_id: int | None,
    *,
    name: str,
    description: str,
    dataset_id: int,
    track_ids: Sequence[int],
    metric_ids: Sequence[int],
    settings: Settings,
    from_file: bool,
) -> int:
    if (other := find(db, name)) and other.id != benchmark_id:
        raise InputError(f"A benchmark named '{name}' already exists. Choose another name.")
    values = {
        "name": name,
        "description": description,
        "dataset_id": dataset_id,
        "settings": settings.stored(),
        "updated_at": now(),
    }
    if benchmark_id is None:
        benchmark_id = insert_row(db, benchmarks, from_file=from_file, **values)
    else:
        db.execute(benchmarks.update().where(benchmarks.c.id == benchmark_id).values(values))
    for table, column, ids in (
        (benchmark_tracks, "track_id", track_ids),
        (benchmark_metrics, "metric_id", metric_ids),
    ):
        db.execute(table.delete().where(table.c.benchmark_id == benchmark_id))
        rows = [
            {"benchmark_id": benchmark_id, "position": at, column: member_id}
            for at, member_id in enumerate(ids)
        ]
        insert_rows(db, table, rows)
    return benchmark_id


def delete(db: Connection, benchmark_id: int) -> None:
    db.execute(benchmarks.delete().where(benchmarks.c.id == benchmark_id))


def refuse_if_used(db: Connection, noun: str, uses: Callable[[Benchmark], bool]) -> None:
    if names := [benchmark.name for benchmark in listed(db) if uses(benchmark)]:
        raise InputError(
            f"This {noun} is part of the benchmark {quoted(names)}. Change or delete that first."
        )


def _members(db: Connection, table: Table, column: str) -> defaultdict[int, list[int]]:
    members: defaultdict[int, list[int]] = defaultdict(list)
    for benchmark_id, member in db.execute(
        select(table.c.benchmark_id, table.c[column]).order_by(table.c.position)
    ):
        members[benchmark_id].append(member)
    return members

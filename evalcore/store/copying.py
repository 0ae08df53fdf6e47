"""Copying a whole workspace from one kind of database to the other."""

from sqlalchemy import Connection, MetaData, Table, exists, func, inspect, select, text

from evalcore.domain.errors import InputError
from evalcore.store.inserting import insert_rows
from evalcore.store.versions import STAMP

_ROWS_AT_ONCE = 2000
# A row of these may have many megabytes.
_LARGE_ROWS = {"documents": 1, "live_blocks": 10}


def copy_rows(source: Connection, target: Connection) -> dict[str, int]:
    """Both have the tables of one version, which need not be today's. Returns each table's rows."""
    held = inspect(source).get_table_names()
    (found := MetaData()).reflect(target, only=lambda name, _: name in held)
    tables = [table for table in found.sorted_tables if table.name != STAMP.name]
    if any(target.scalar(select(exists(table.select()))) for table in tables):
        raise InputError("The database already holds a workspace. Copy into an empty one.")
    counts = {}
    for table in tables:
        size = _LARGE_ROWS.get(table.name, _ROWS_AT_ONCE)
        rows = source.execute(table.select().order_by(*table.primary_key).execution_options(yield_per=size))
        for chunk in rows.mappings().partitions():
            insert_rows(target, table, map(dict, chunk))
        if list(table.primary_key.columns.keys()) == ["id"] and table.c.id.type.python_type is int:
            _carry_last_id(source, target, table)
        counts[table.name] = target.execute(select(func.count()).select_from(table)).scalar_one()
    if target.dialect.name != "sqlite":
        target.exec_driver_sql(f"ANALYZE {', '.join(counts)}")
    return counts


def _carry_last_id(source: Connection, target: Connection, table: Table) -> None:
    """Links hold ids, so that of a row that was deleted before the copy must not come back after it."""
    sequence = "pg_get_serial_sequence(:name, 'id')"
    if source.dialect.name == "sqlite":
        read, writes = (
            "SELECT seq FROM sqlite_sequence WHERE name = :name",
            [f"SELECT setval({sequence}, :last)"],
        )
    else:
        read = f"SELECT pg_sequence_last_value({sequence})"
        writes = [
            "DELETE FROM sqlite_sequence WHERE name = :name",
            "INSERT INTO sqlite_sequence VALUES (:name, :last)",
        ]
    if last := source.scalar(text(read), {"name": table.name}):
        for write in writes:
            target.execute(text(write), {"name": table.name, "last": last})

"""Inserting rows, one or very many."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import batched, chain
from operator import itemgetter
from typing import Any

from sqlalchemy import Boolean, ColumnElement, Connection, Dialect, Table, literal, select

_ROWS_A_STATEMENT = 250


def chunks[T](items: Iterable[T], size: int = 5000) -> Iterator[tuple[T, ...]]:
    """Keeps a statement under the drivers' limit on parameters, and memory flat."""
    return batched(items, size, strict=False)


def insert_row(db: Connection, table: Table, **values: Any) -> int:
    new_id: int = db.execute(table.insert().values(values).returning(table.c.id)).scalar_one()
    return new_id


def insert_rows(db: Connection, table: Table, rows: Iterable[Mapping[str, Any]]) -> None:
    """Rows with the same keys, many at a time.

    `executemany` would take the interpreter's lock anew for each row, and so crawl beside a busy run.
    """
    is_sqlite = db.dialect.name == "sqlite"
    for chunk in chunks(rows, _ROWS_A_STATEMENT) if is_sqlite else chunks(rows):
        names, quote = tuple(chunk[0]), db.dialect.identifier_preparer.quote
        into, tuples = f"{quote(table.name)} ({','.join(map(quote, names))})", map(itemgetter(*names), chunk)
        if is_sqlite:
            values = list(chain.from_iterable(tuples))
            for at, convert in _converters(db.dialect, table, names):
                values[at :: len(names)] = map(convert, values[at :: len(names)])
            marks = ",".join([f"({','.join('?' * len(names))})"] * len(chunk))
            db.exec_driver_sql(f"INSERT INTO {into} VALUES {marks}", tuple(values))
        else:
            with db.connection.cursor().copy(f"COPY {into} FROM STDIN") as copy:
                for row in tuples:
                    copy.write_row(row)


@lru_cache(maxsize=64)
def _converters(dialect: Dialect, table: Table, names: tuple[str, ...]) -> Sequence[tuple[int, Any]]:
    kinds = (table.c[name].type for name in names)
    found = (
        not isinstance(kind, Boolean) and kind.dialect_impl(dialect).bind_processor(dialect) for kind in kinds
    )
    return [(at, convert) for at, convert in enumerate(found) if convert]


def copy_rows(db: Connection, table: Table, *conditions: ColumnElement[bool], **changed: object) -> None:
    """Insert the rows that meet the conditions once more, with some columns changed."""
    given = ((changed.get(column.name, column), column.type) for column in table.c)
    columns = [value if isinstance(value, ColumnElement) else literal(value, kind) for value, kind in given]
    db.execute(table.insert().from_select(table.c.keys(), select(*columns).where(*conditions)))

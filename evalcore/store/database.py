"""Opening the database, bringing it to the current format, and transactions."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Table, create_engine, event, inspect, text
from sqlalchemy.exc import DatabaseError

from evalcore.domain.errors import InputError

T = TypeVar("T")
# The name under which the layers above pass a connection along without importing SQLAlchemy.
Transaction = Connection

MIGRATIONS = Path(__file__).with_name("migrations")
_LOCK_WAIT_SECONDS = 120
_SCRUB_WAIT_MILLISECONDS = 200


class Database:
    def __init__(self, path: Path) -> None:
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": _LOCK_WAIT_SECONDS, "isolation_level": None},
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)
        try:
            self.was_migrated = self._migrate()
        except DatabaseError as error:
            raise InputError(f"The workspace database {path} cannot be opened: {error.orig}.") from None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent snapshot, which never waits for a writer."""
        with self._engine.connect() as db:
            db.exec_driver_sql("BEGIN")
            yield db

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._engine.begin() as db:
            # Taking the lock first makes writers queue; upgrading a read would fail at once.
            db.exec_driver_sql("BEGIN IMMEDIATE")
            yield db

    def scrub(self) -> None:
        """Empty the write-ahead log, which still holds what was just deleted, unless it is busy."""
        with self._engine.connect() as db:
            db.exec_driver_sql(f"PRAGMA busy_timeout={_SCRUB_WAIT_MILLISECONDS}")
            db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()
            db.exec_driver_sql(f"PRAGMA busy_timeout={_LOCK_WAIT_SECONDS * 1000}")

    def close(self) -> None:
        self._engine.dispose()

    def _migrate(self) -> bool:
        # A revision's id opens its file's name, so an up-to-date database needs no Alembic import.
        known = sorted(path.name.split("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
        with self.read() as db:
            is_new = not inspect(db).has_table("alembic_version")
            current = None if is_new else db.scalar(text("SELECT version_num FROM alembic_version"))
        if current == known[-1]:
            return False
        if current is not None and current not in known:
            raise InputError("This workspace was saved by a newer Evalcore. Upgrade to open it.")
        from alembic import command
        from alembic.config import Config

        with self.write() as db:
            config = Config(attributes={"connection": db})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, "head")
        return current is not None


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON;"
        "PRAGMA cache_size=-32000; PRAGMA journal_size_limit=67108864; PRAGMA secure_delete=ON;"
    )


def chunks(items: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    """Keeps a statement under the drivers' limit on parameters, and memory flat."""
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def insert_rows(db: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        db.execute(table.insert(), rows)


def insert_row(db: Connection, table: Table, **values: Any) -> int:
    new_id: int = db.execute(table.insert().values(values).returning(table.c.id)).scalar_one()
    return new_id

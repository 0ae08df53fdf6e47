"""A workspace's database on a PostgreSQL server."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import Format
from sqlalchemy import URL, Connection, NullPool, create_engine, event
from sqlalchemy.exc import DBAPIError

from evalcore.domain.errors import InputError, OutageError, StorageError
from evalcore.store import copying, versions
from evalcore.store.database import LOCK_WAIT_SECONDS, Database
from evalcore.store.tables import IS_TROUBLED, TROUBLED_TURNS, metadata

_WRITE_LOCK = int.from_bytes(b"evalcore")
_LOCK = (
    # A writer whose machine is lost must give the lock back.
    "SET LOCAL idle_in_transaction_session_timeout = '2min';"
    # A foreign key's check keeps its first plan, which for a small table would read all of it for each row.
    "SET LOCAL enable_seqscan = off;"
    f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
)
_SESSION = {
    "timezone": "UTC",
    "lock_timeout": f"{LOCK_WAIT_SECONDS}s",
    "tcp_keepalives_idle": "15",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
    "jit": "off",
    "work_mem": "64MB",
}
_CONNECTING = {"connect_timeout": 10, "keepalives_idle": 15, "keepalives_interval": 5, "keepalives_count": 3}
# The classes of SQLSTATE for a lost connection and a server that is shutting down or starting.
_OUTAGES = ("08", "57P")
# PostgreSQL's text cannot hold NUL, which models and files do produce. It is escaped with a noncharacter.
_ESCAPE = "\uffff"
_ESCAPED = re.compile(f"{_ESCAPE}([0{_ESCAPE}])")

TROUBLED_TURNS.dialect_options["postgresql"]["where"] = IS_TROUBLED


class _TextOut(Dumper):
    def dump(self, obj: str) -> bytes:
        return obj.replace(_ESCAPE, _ESCAPE * 2).replace("\0", f"{_ESCAPE}0").encode()


class _TextIn(Loader):
    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        return _ESCAPED.sub(lambda found: found[1].replace("0", "\0"), text) if _ESCAPE in text else text


class _BinaryTextIn(_TextIn):
    format = Format.BINARY


class Postgres(Database):
    def __init__(self, url: str, folder: Path) -> None:
        given = _parameters(url)
        engine = create_engine(
            "postgresql+psycopg://",
            # A prepared statement would keep the plan that suited a table when it was empty.
            connect_args=_CONNECTING | given | {"client_encoding": "utf8", "prepare_threshold": None},
            max_overflow=-1,
            pool_pre_ping=True,
            hide_parameters=True,
            use_native_hstore=False,
        )
        event.listen(engine, "connect", _configure)
        event.listen(engine, "do_execute", _execute_for_bytes)
        place = f"'{given['dbname']}' on PostgreSQL at {given.get('host', 'this machine')}"
        super().__init__(engine, folder, place, given["dbname"])

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._explained(), self._engine.connect() as db:
            yield db.execution_options(isolation_level="REPEATABLE READ")

    @contextmanager
    def _locked(self) -> Iterator[Connection]:
        with self._explained(), self._engine.begin() as db:
            db.exec_driver_sql(_LOCK)
            yield db

    def _tune(self, db: Connection) -> None:
        # Statistics would say that a new dataset or run has no rows, and its queries would take hours.
        for table in metadata.tables.values():
            for name in {"dataset_id", "round_id", "run_id"} & set(table.c.keys()):
                db.exec_driver_sql(f"ALTER TABLE {table.name} ALTER {name} SET STATISTICS 0")

    def _copy_to(self, file: Path) -> None:
        engine = create_engine(URL.create("sqlite", database=str(file)), poolclass=NullPool)
        with self.read() as db:
            try:
                with engine.begin() as copy:
                    versions.migrate(copy, to=versions.stated(db) or versions.LATEST)
                    copying.copy_rows(db, copy)
            except DBAPIError as error:
                raise error.orig or error from None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, psycopg.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            if isinstance(cause, psycopg.errors.ProgramLimitExceeded):
                raise InputError(
                    "An id or name is too long for PostgreSQL, which takes 2,600 bytes."
                ) from None
            is_lost = getattr(error, "connection_invalidated", False)
            if not (is_lost or isinstance(cause, psycopg.OperationalError)):
                raise
            said = str(cause).partition("\n")[0].rstrip(".")
            is_away = (getattr(cause, "sqlstate", None) or "08").startswith(_OUTAGES)
            raise (OutageError if is_lost or is_away else StorageError)(
                f"The database {self.place} cannot be used: {said}."
            ) from None


def _parameters(url: str) -> dict[str, Any]:
    try:
        found = conninfo_to_dict(re.sub(r"^postgresql\+\w+:", "postgresql:", url))
    except psycopg.Error:
        found = {}
    # The message leaves out what was given, as that holds a password. So may a host that was misread.
    if not found.get("dbname") or "@" in f"{found.get('host')}{found['dbname']}":
        raise InputError(
            "EVALCORE_DATABASE_URL should be like postgresql://USER:PASSWORD@HOST/DATABASE. "
            "In a password, write @ as %40, / as %2F and % as %25."
        )
    return found


def _execute_for_bytes(cursor: psycopg.Cursor[Any], statement: Any, parameters: Any, context: Any) -> bool:
    """Bytes otherwise travel as hexadecimal text, which takes twice as long."""
    if has_bytes := bool(context and context.execution_options.get("has_bytes")):
        cursor.execute(statement, parameters, binary=True)
    return has_bytes


def _configure(connection: psycopg.Connection[Any], _record: object) -> None:
    connection.adapters.register_dumper(str, _TextOut)
    for kind in ("text", "varchar"):
        for loader in (_TextIn, _BinaryTextIn):
            connection.adapters.register_loader(kind, loader)
    connection.execute("".join(f"SET {name} = '{value}';" for name, value in _SESSION.items()))
    connection.commit()

"""A workspace's database as one SQLite file."""

import socket
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.engine import ExceptionContext

from evalcore.domain.errors import StorageError
from evalcore.store import versions
from evalcore.store.database import LOCK_WAIT_SECONDS, Database

_SCRUB_WAIT_MILLISECONDS = 200
_START_LOG_SECONDS = 3
_TROUBLES = {
    sqlite3.SQLITE_FULL: "the disk is full. Free some space",
    sqlite3.SQLITE_IOERR: "the disk reports an error, and may be full. Check it",
    sqlite3.SQLITE_CANTOPEN: "a file cannot be opened. Check the folder's permissions and free space",
    sqlite3.SQLITE_READONLY: "it is read-only. Check the folder's permissions",
    sqlite3.SQLITE_BUSY: f"another program has held it for {LOCK_WAIT_SECONDS // 60} minutes. Close that one",
}


class Sqlite(Database):
    def __init__(self, path: Path) -> None:
        engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": LOCK_WAIT_SECONDS, "isolation_level": None},
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(engine, "connect", _configure)
        event.listen(engine, "handle_error", partial(_explain, path.parent))
        super().__init__(engine, path.parent, str(path), f"{socket.gethostname()}:{path}")

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._engine.connect() as db:
            db.exec_driver_sql("BEGIN")
            yield db

    def scrub(self) -> None:
        """Empty the write-ahead log, unless it is busy."""
        with self._engine.connect() as db:
            db.exec_driver_sql(f"PRAGMA busy_timeout={_SCRUB_WAIT_MILLISECONDS}")
            db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()
            db.exec_driver_sql(f"PRAGMA busy_timeout={LOCK_WAIT_SECONDS * 1000}")

    @contextmanager
    def _locked(self) -> Iterator[Connection]:
        with self._engine.begin() as db:
            # Taking the lock first makes writers queue; upgrading a read would fail at once.
            db.exec_driver_sql("BEGIN IMMEDIATE")
            yield db

    def _copy_to(self, file: Path) -> None:
        with self._engine.connect() as db, closing(sqlite3.connect(file)) as other:
            db.connection.backup(other)

    def _bring_up_to_date(self) -> bool:
        with self.read() as db:
            # A newer version's file is refused before its journal is touched.
            versions.of(db)
            is_logged = db.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        if not is_logged:
            self._start_log()
        return super()._bring_up_to_date()

    def _start_log(self) -> None:
        """This statement does not queue for the lock, so processes that open a new file together retry."""
        deadline = time.monotonic() + _START_LOG_SECONDS
        while True:
            try:
                with self._engine.connect() as db:
                    db.exec_driver_sql("PRAGMA journal_mode=WAL").close()
            except StorageError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
            else:
                return


def _explain(folder: Path, context: ExceptionContext) -> None:
    code = getattr(context.original_exception, "sqlite_errorcode", 0) & 0xFF
    if trouble := _TROUBLES.get(code):
        raise StorageError(f"The workspace {folder} cannot be used: {trouble}.")


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.executescript(
        "PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA foreign_keys=ON;"
        "PRAGMA cache_size=-32000; PRAGMA journal_size_limit=67108864; PRAGMA secure_delete=ON;"
    )

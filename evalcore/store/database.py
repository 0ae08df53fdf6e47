"""Opening the database, transactions, and copies of it."""

import sqlite3
import time
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DatabaseError

from evalcore.domain.errors import InputError, StorageError
from evalcore.store import versions
from evalcore.store.tables import now

# The name under which the layers above pass a connection along without importing SQLAlchemy.
Transaction = Connection

_LOCK_WAIT_SECONDS = 600
_SCRUB_WAIT_MILLISECONDS = 200
_START_LOG_SECONDS = 3
_TROUBLES = {
    sqlite3.SQLITE_FULL: "the disk is full. Free some space",
    sqlite3.SQLITE_IOERR: "the disk reports an error, and may be full. Check it",
    sqlite3.SQLITE_CANTOPEN: "a file cannot be opened. Check the folder's permissions and free space",
    sqlite3.SQLITE_READONLY: "it is read-only. Check the folder's permissions",
    sqlite3.SQLITE_BUSY: f"another program has held it for {_LOCK_WAIT_SECONDS // 60} minutes. "
    "Close that one",
}


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": _LOCK_WAIT_SECONDS, "isolation_level": None},
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)
        event.listen(self._engine, "handle_error", partial(_explain, path.parent))
        # Closing moves the log into the database's file, which a person may copy alone.
        weakref.finalize(self, self._engine.dispose)
        try:
            self.was_migrated = self._bring_up_to_date()
        except DatabaseError as error:
            raise InputError(f"The workspace database {path} cannot be opened: {error.orig}.") from None
        finally:
            # One that is refused must not stay open.
            self.close()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent snapshot, which never waits for a writer."""
        with self._engine.connect() as db:
            db.exec_driver_sql("BEGIN")
            yield db

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._locked() as db:
            # A newer Evalcore may have migrated it while this one was running.
            versions.refuse_newer(versions.stated(db))
            yield db

    def back_up(self, target: Path | None = None, occasion: str = "") -> Path:
        """A copy of one moment, made while others go on writing. It gets its name only when it is whole."""
        target = target or self._path.parent / "backups" / f"evalcore-{now():%Y%m%d-%H%M%S-%f}{occasion}.db"
        if target.exists():
            raise InputError(f"{target} exists already. Choose another name.")
        try:
            if target.parent.parent == self._path.parent:
                target.parent.mkdir(exist_ok=True)
            with TemporaryDirectory(prefix=".evalcore-", dir=target.parent) as folder:
                copy = Path(folder, target.name)
                copy.touch(mode=0o600)
                with self._engine.connect() as db, closing(sqlite3.connect(copy)) as other:
                    db.connection.backup(other)
                copy.replace(target)
        except (OSError, sqlite3.Error) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise StorageError(f"The backup {target} cannot be written: {cause}.") from None
        return target

    def scrub(self) -> None:
        """Empty the write-ahead log, which still holds what was just deleted, unless it is busy."""
        with self._engine.connect() as db:
            db.exec_driver_sql(f"PRAGMA busy_timeout={_SCRUB_WAIT_MILLISECONDS}")
            db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()
            db.exec_driver_sql(f"PRAGMA busy_timeout={_LOCK_WAIT_SECONDS * 1000}")

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _locked(self) -> Iterator[Connection]:
        with self._engine.begin() as db:
            # Taking the lock first makes writers queue; upgrading a read would fail at once.
            db.exec_driver_sql("BEGIN IMMEDIATE")
            yield db

    def _bring_up_to_date(self) -> bool:
        with self.read() as db:
            found = versions.of(db)
            is_logged = db.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        if not is_logged:
            self._start_log()
        if found == versions.LATEST:
            return False
        with self._locked() as db:
            # Another process may have been first.
            if (found := versions.of(db)) is None:
                versions.create(db)
            elif found != versions.LATEST:
                self.back_up(occasion=f"-format-{found}")
                versions.migrate(db)
        return found not in (None, versions.LATEST)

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
        "PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON;"
        "PRAGMA cache_size=-32000; PRAGMA journal_size_limit=67108864; PRAGMA secure_delete=ON;"
    )

"""Transactions, upgrades and backups, alike on every kind of database."""

import os
import shutil
import sqlite3
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine
from sqlalchemy.exc import DatabaseError

from evalcore.domain.errors import InputError, StorageError
from evalcore.store import earlier_keys, versions
from evalcore.store.durable import put_in_place
from evalcore.store.secrets import Secrets
from evalcore.store.tables import now

# The name under which the layers above pass a connection along without importing SQLAlchemy.
Transaction = Connection

LOCK_WAIT_SECONDS = 600
# With the id of the process that is writing it.
_PARTIAL = ".evalcore-partial-"


def _remove_partial_backups(folder: Path) -> None:
    """Those whose process was killed."""
    for partial in folder.glob(f"{_PARTIAL}[0-9]*-*"):
        import psutil

        process_id = partial.name.removeprefix(_PARTIAL).partition("-")[0]
        if process_id.isdecimal() and not psutil.pid_exists(int(process_id)):
            shutil.rmtree(partial, ignore_errors=True)


def _leave_out_keys(copy: Path, stand_in: Callable[[str], str]) -> None:
    try:
        with create_engine(URL.create("sqlite", database=str(copy)), poolclass=NullPool).connect() as db:
            if earlier_keys.replace(db, stand_in):
                db.commit()
                # Without this, the keys would stay readable in the file's unused space.
                db.exec_driver_sql("VACUUM")
    except DatabaseError as error:
        raise error.orig or error from None


class Database(ABC):
    """Writers take one lock and queue, so what a transaction has read holds until it ends."""

    def __init__(self, engine: Engine, folder: Path, place: str, identity: str) -> None:
        self._engine = engine
        self._backups = folder / "backups"
        # The lock of `write` also guards this file.
        self.secrets = Secrets(folder / "secrets.json")
        # Where it is, for people. It holds no password.
        self.place = place
        # The same on every machine that opens it.
        self.identity = identity
        # Closing moves SQLite's log into the database's file, which a person may copy alone.
        weakref.finalize(self, engine.dispose)
        _remove_partial_backups(self._backups)
        try:
            self.was_migrated = self._bring_up_to_date()
        except DatabaseError as error:
            cause = str(error.orig).partition("\n")[0]
            raise InputError(f"The workspace database {place} cannot be opened: {cause}.") from None
        finally:
            # One that is refused must not stay open.
            self.close()

    @abstractmethod
    def read(self) -> AbstractContextManager[Connection]:
        """One consistent snapshot, which never waits for a writer."""

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._locked() as db:
            # A newer Evalcore may have migrated it while this one was running.
            versions.refuse_newer(versions.stated(db))
            yield db

    def stand_in(self, key: str) -> str:
        with self.write():
            return self.secrets.stand_in(key)

    def move_earlier_keys(self) -> None:
        """Into this machine's secrets file."""
        with self.write() as db:
            had_keys = earlier_keys.replace(db, self.secrets.stand_in)
        if had_keys:
            self.scrub()

    def back_up(self, target: Path | None = None) -> Path:
        """A copy of one moment, made while others go on writing. It gets its name only when it is whole."""
        return self._back_up(target or self._new_backup(), self.stand_in)

    def _new_backup(self, occasion: str = "") -> Path:
        return self._backups / f"evalcore-{now():%Y%m%d-%H%M%S-%f}{occasion}.db"

    def _back_up(self, target: Path, stand_in: Callable[[str], str]) -> Path:
        if target.exists():
            raise InputError(f"{target} exists already. Choose another name.")
        try:
            if target.parent.parent == self._backups.parent:
                target.parent.mkdir(exist_ok=True)
            _remove_partial_backups(target.parent)
            with TemporaryDirectory(prefix=f"{_PARTIAL}{os.getpid()}-", dir=target.parent) as folder:
                copy = Path(folder, target.name)
                copy.touch(mode=0o600)
                self._copy_to(copy)
                _leave_out_keys(copy, stand_in)
                put_in_place(copy, target)
        except (OSError, sqlite3.Error) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise StorageError(f"The backup {target} cannot be written: {cause}.") from None
        return target

    def scrub(self) -> None:
        """Remove the traces of what was just deleted, where the database leaves that to its users."""
        return

    def close(self) -> None:
        self._engine.dispose()

    @abstractmethod
    def _locked(self) -> AbstractContextManager[Connection]: ...

    @abstractmethod
    def _copy_to(self, file: Path) -> None:
        """A backup is always a SQLite file."""

    def _tune(self, db: Connection) -> None:
        """Called when the tables have been made or changed."""
        return

    def _bring_up_to_date(self) -> bool:
        with self.read() as db:
            if versions.of(db) == versions.LATEST:
                return False
        with self._locked() as db:
            # Another process may have been first.
            if (found := versions.of(db)) is None:
                versions.create(db)
            elif found != versions.LATEST:
                self._back_up(self._new_backup(f"-format-{found}"), self.secrets.stand_in)
                versions.migrate(db)
            self._tune(db)
        return found not in (None, versions.LATEST)

"""Local models' results, by a hash of their input. A file of its own, which can be lost without harm."""

import sqlite3
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

# About 500 MB with the default embedding model. The oldest go first.
_MOST_RESULTS = 250_000
_LOCK_WAIT_SECONDS = 2


class Cache:
    """A cache that is busy, full or damaged just has nothing, and takes nothing."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    def get(self, key: bytes) -> bytes | None:
        with self._lock, suppress(sqlite3.Error):
            for (result,) in (
                self._open().execute("SELECT result FROM results WHERE key = ?", (key,)).fetchall()
            ):
                return bytes(result)
        return None

    def put(self, results: Mapping[bytes, bytes]) -> None:
        with self._lock, suppress(sqlite3.Error), self._open() as db:
            db.executemany("INSERT OR IGNORE INTO results VALUES (?, ?)", results.items())
            db.execute(
                "DELETE FROM results WHERE rowid <= (SELECT max(rowid) FROM results) - ?", (_MOST_RESULTS,)
            )

    def clear(self) -> None:
        if self._path.exists():
            with self._lock, suppress(sqlite3.Error):
                self._open().executescript("DELETE FROM results; VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _open(self) -> sqlite3.Connection:
        if self._connection is None:
            db = sqlite3.connect(self._path, timeout=_LOCK_WAIT_SECONDS, check_same_thread=False)
            db.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=OFF;"
                "CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, result BLOB NOT NULL);"
            )
            self._connection = db
        return self._connection

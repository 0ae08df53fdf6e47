"""A workspace's folder and database, and who is acting in it."""

import os
from copy import copy
from pathlib import Path

from platformdirs import user_data_path

from evalcore.domain.errors import InputError
from evalcore.store import runs
from evalcore.store.cache import Cache
from evalcore.store.database import Database
from evalcore.store.sqlite import Sqlite
from evalcore.workspace.environment import BROKER_URL, DATABASE_URL, first_admin, setting
from evalcore.workspace.team.access import Access

DATABASE_FILE = "evalcore.db"


def home_folder(path: str | os.PathLike[str] | None = None) -> Path:
    chosen = path or os.environ.get("EVALCORE_HOME") or user_data_path("evalcore", appauthor=False)
    return Path(chosen).expanduser().resolve()


def _database(folder: Path, url: str | None) -> Database:
    if url is None:
        return Sqlite(folder / DATABASE_FILE)
    from evalcore.store.postgres import Postgres

    return Postgres(url, folder)


class Home:
    def __init__(
        self, path: str | os.PathLike[str] | None, has_worker: bool, *, is_worker: bool = False
    ) -> None:
        self.path = home_folder(path)
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"The workspace folder {self.path} cannot be used: {error.strerror}.") from None
        # A folder that a program names is a workspace of its own, and never the team's.
        database_url = None if path else setting(DATABASE_URL)
        self.broker_url = None if path else setting(BROKER_URL)
        self.database = _database(self.path, database_url)
        self.is_on_server = database_url is not None
        if self.database.was_migrated:
            with self.database.write() as db:
                runs.keep_summaries(db)
        # Of the machines that share a server's database, only the app's is sure to keep its secrets file.
        if has_worker or (self.database.was_migrated and not self.is_on_server):
            self.database.move_earlier_keys()
        self.secrets = self.database.secrets
        self.cache = Cache(self.path / "cache.db")
        self.has_worker, self.is_worker = has_worker, is_worker
        self.access = Access(self.database, None if path else first_admin(), has_worker)

    def acting_as(self, email: str | None) -> Home:
        theirs = copy(self)
        theirs.access = Access(self.database, self.access.first_admin, self.has_worker, email)
        return theirs

    @property
    def loads_code(self) -> bool:
        return not self.has_worker and self.access.has("admin")

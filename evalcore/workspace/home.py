"""A workspace's folder, and the bridge from the synchronous facade to the asyncio engine."""

import asyncio
import json
import os
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from copy import copy
from pathlib import Path
from secrets import token_hex
from typing import TYPE_CHECKING, Any

from platformdirs import user_data_path

from evalcore.domain.errors import InputError
from evalcore.domain.query_keys import with_stand_ins
from evalcore.domain.value import Name, Value
from evalcore.engine.jobs import Job
from evalcore.engine.runtime import Runtime
from evalcore.models.pool import ModelPool
from evalcore.store import jobs, runs
from evalcore.store.cache import Cache
from evalcore.store.database import Database
from evalcore.store.sqlite import Sqlite
from evalcore.workspace.access import Access
from evalcore.workspace.collector import in_bulk
from evalcore.workspace.environment import BROKER_URL, DATABASE_URL, first_admin, setting

if TYPE_CHECKING:
    from evalcore.engine.broker import Broker


DATABASE_FILE = "evalcore.db"
_JOB_SECONDS = 300
_POLL_SECONDS = 0.03


class _Named(Value):
    name: Name


def valid_name(name: str) -> str:
    return _Named.parse({"name": name}).name


def home_folder(path: str | os.PathLike[str] | None = None) -> Path:
    chosen = path or os.environ.get("EVALCORE_HOME") or user_data_path("evalcore", appauthor=False)
    return Path(chosen).expanduser().resolve()


def _database(folder: Path, url: str | None) -> Database:
    if url is None:
        return Sqlite(folder / DATABASE_FILE)
    from evalcore.store.postgres import Postgres

    return Postgres(url, folder)


class Home:
    def __init__(self, path: str | os.PathLike[str] | None, has_worker: bool) -> None:
        self.path = home_folder(path)
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"The workspace folder {self.path} cannot be used: {error.strerror}.") from None
        # A folder that a program names is a workspace of its own, and never the team's.
        database_url = None if path else setting(DATABASE_URL)
        self._broker_url = None if path else setting(BROKER_URL)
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
        self.has_worker = has_worker
        self.access = Access(self.database, None if path else first_admin(), has_worker)

    def acting_as(self, email: str | None) -> Home:
        theirs = copy(self)
        theirs.access = Access(self.database, self.access.first_admin, self.has_worker, email)
        return theirs

    def own_secret(self, name: str) -> str:
        """A random key of the workspace's, made when it is first needed."""
        if not (key := self.secrets.get(name)):
            with self.database.write():
                if not (key := self.secrets.get(name)):
                    self.secrets.set(name, key := token_hex(32))
        return key

    def without_query_keys[V: Value](self, value: V) -> V:
        """As it may be stored, with whatever could be a key in its addresses moved to the secrets file."""
        hidden = with_stand_ins(plain := value.plain(), self.database.stand_in)
        return value if hidden == plain else value.parse(hidden)

    @property
    def loads_code(self) -> bool:
        return not self.has_worker and self.access.has("admin")

    @property
    def has_broker(self) -> bool:
        return self._broker_url is not None

    def broker(self) -> Broker:
        if self._broker_url is None:
            raise InputError(
                f"A worker takes runs from the queue that {BROKER_URL} names, and it is not set."
            )
        from evalcore.engine.broker import Broker

        return Broker(self._broker_url, self.database)

    def runtime(self) -> Runtime:
        return Runtime(self.database, self.secrets, ModelPool(self.cache), runs_code=not self.has_worker)

    def in_engine[T](
        self, work: Callable[[Runtime], Awaitable[T]], on_interrupt: Callable[[], None] | None = None
    ) -> T:
        """Run on an event loop of its own, so that it also works inside a notebook's."""
        outcome: Future[T] = Future()

        async def main() -> T:
            runtime = self.runtime()
            try:
                return await work(runtime)
            finally:
                await runtime.models.close()

        def run() -> None:
            try:
                with in_bulk():
                    result = asyncio.run(main())
                outcome.set_result(result)
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        while True:
            try:
                # With a time limit, as Windows does not interrupt an endless wait.
                outcome.exception(timeout=0.5)
            except TimeoutError:
                continue
            except KeyboardInterrupt:
                if on_interrupt is None:
                    raise
                on_interrupt()
                on_interrupt = None
            else:
                return outcome.result()

    def do(self, job: Job) -> Any:
        if not self.has_worker:
            return self.in_engine(job.run)
        with self.database.write() as db:
            job_id = jobs.submit(db, job.model_dump_json())
        try:
            outcome = json.loads(self._wait_for(job_id))
        finally:
            with self.database.write() as db:
                jobs.delete(db, job_id)
            # A job may hold what was said in the Playground.
            self.database.scrub()
        if "error" in outcome:
            raise InputError(outcome["error"])
        return outcome["result"]

    def _wait_for(self, job_id: int) -> str:
        deadline = time.monotonic() + _JOB_SECONDS
        while time.monotonic() < deadline:
            with self.database.read() as db:
                if outcome := jobs.outcome(db, job_id):
                    return outcome
            time.sleep(_POLL_SECONDS)
        raise InputError("The worker did not answer in time. It may still be downloading a model; try again.")

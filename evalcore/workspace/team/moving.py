"""Copying a SQLite workspace into PostgreSQL."""

from pathlib import Path

from evalcore.domain.errors import InputError
from evalcore.store import runs
from evalcore.store.copying import copy_rows
from evalcore.store.sqlite import Sqlite
from evalcore.workspace.collector import in_bulk
from evalcore.workspace.environment import DATABASE_URL, setting
from evalcore.workspace.home import DATABASE_FILE, Home, home_folder


def copy_to_postgres(file: Path | None) -> tuple[str, dict[str, int]]:
    """All of it or nothing. Returns where it went, and how many rows each table has there."""
    file = file or home_folder() / DATABASE_FILE
    if not setting(DATABASE_URL):
        raise InputError(f"Set {DATABASE_URL} to the empty PostgreSQL database to copy into.")
    if not (file.is_file() and file.stat().st_size):
        raise InputError(f"There is no workspace database at {file}.")
    source, target = Sqlite(file.resolve()), Home(None, has_worker=False).database
    with source.read() as old, target.write() as new, in_bulk():
        if any(run.status in ("running", "stopping") for run in runs.listed(old, with_unlisted=True)):
            raise InputError("A run is under way, and its later answers would be left behind. Stop it first.")
        counts = copy_rows(old, new)
        runs.keep_summaries(new)
    return target.place, counts

import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from evalcore import InputError, Workspace
from evalcore.store.tables import metadata


def test_the_migrations_give_the_tables_that_the_code_uses(workspace):
    with workspace.home.database.read() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []


def test_a_workspace_from_a_newer_version_is_refused_untouched(home):
    Workspace().close()
    with closing(sqlite3.connect(home / "evalcore.db")) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    before = (home / "evalcore.db").read_bytes()
    with pytest.raises(InputError, match="newer Evalcore"):
        Workspace()
    assert (home / "evalcore.db").read_bytes() == before


def test_a_damaged_database_is_named(home):
    home.mkdir()
    (home / "evalcore.db").write_text("not a database" * 100)
    with pytest.raises(InputError, match="cannot be opened"):
        Workspace()

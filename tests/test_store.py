import json
import sqlite3
from contextlib import closing
from pathlib import Path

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


def test_a_workspace_in_the_first_format_opens_whole(home):
    data = Path(__file__).with_name("data")
    home.mkdir()
    with closing(sqlite3.connect(home / "evalcore.db")) as db:
        db.executescript((data / "format-0001.sql").read_text(encoding="utf-8"))

    def holds(new, old):
        if isinstance(old, dict):
            return all(holds(new[key], value) for key, value in old.items())
        return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old

    with Workspace() as workspace:
        old = workspace.runs.all()
        exports = [json.loads(workspace.runs.export(run)) for run in old]
        assert holds(exports, json.loads((data / "format-0001.json").read_bytes()))
        assert [(one.changed, sorted(one.run.kinds)) for one in workspace.runs.standings(old)] == [
            ((), ["details missing", "plain"])
        ] * 2
        again = workspace.run("capitals")
        (comparison,) = workspace.compare(old[0], again[1])
        assert (comparison.regressions, comparison.fixes, comparison.unlike_metrics) == (1, 1, [])
        workspace.metrics.create("exact_match")
        assert [metric.spec.name for metric in workspace.metrics.all()] == [
            "exact_match",
            "contains",
            "ruling",
        ]

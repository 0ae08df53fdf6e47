import json
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from evalcore import InputError, StorageError, Workspace
from evalcore.store import versions
from evalcore.store.tables import metadata
from tests.helpers import pdf, png
from tests.saved_workspace import DATA, contents


def dump(file):
    with closing(sqlite3.connect(file)) as db:
        return list(db.iterdump())


def restore(home, version):
    home.mkdir()
    with closing(sqlite3.connect(home / "evalcore.db")) as db:
        db.executescript((DATA / f"format-{version}.sql").read_text(encoding="utf-8"))
    return home / "evalcore.db"


def known_part(new, old):
    """Without the keys that a later version added."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: known_part(new[key], value) for key, value in old.items()}
    if isinstance(old, list) and isinstance(new, list):
        return list(map(known_part, new, old, strict=True))
    return new


@pytest.fixture
def first_format(home):
    return restore(home, "0001")


@pytest.mark.postgres
def test_the_same_migrations_run_on_postgresql(database, home):
    engine = create_engine(database.replace("postgresql", "postgresql+psycopg"))
    with engine.begin() as db:
        versions.migrate(db, to="0003")
        db.exec_driver_sql('INSERT INTO metrics (spec) VALUES (\'{"name": "kept", "type": "contains"}\')')
    with Workspace() as workspace, workspace.home.database.read() as db:
        # Alembic does not see that this index is for SQLite alone.
        ((change, index),) = compare_metadata(MigrationContext.configure(db), metadata)
        assert (change, "tags" in index.columns) == ("add_index", True)
        assert [metric.spec.name for metric in workspace.metrics.all()] == ["kept"]
    engine.dispose()
    (backup,) = (home / "backups").iterdir()
    assert ["0003" in line or "kept" in line for line in dump(backup)].count(True) == 2


@pytest.mark.sqlite
def test_the_migrations_give_the_tables_that_a_new_workspace_gets(workspace):
    def fresh_ids(db):
        return set(db.exec_driver_sql("SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'"))

    with create_engine("sqlite://").begin() as migrated, workspace.home.database.read() as new:
        versions.migrate(migrated)
        assert compare_metadata(MigrationContext.configure(migrated), metadata) == []
        assert (versions.of(migrated), fresh_ids(migrated)) == (versions.of(new), fresh_ids(new))


@pytest.mark.parametrize("journal", ["wal", "delete"])
@pytest.mark.sqlite
def test_a_workspace_from_a_newer_version_is_refused_untouched(home, journal):
    Workspace().close()
    with closing(sqlite3.connect(home / "evalcore.db")) as db:
        db.executescript(f"PRAGMA journal_mode={journal}; UPDATE alembic_version SET version_num = '9999';")
    before = (home / "evalcore.db").read_bytes()
    with pytest.raises(InputError, match="newer Evalcore"):
        Workspace()
    assert {file.name: file.read_bytes() for file in home.iterdir()} == {"evalcore.db": before}


@pytest.mark.both_databases
def test_a_workspace_that_a_newer_version_migrates_meanwhile_is_not_written_to(workspace):
    with workspace.home.database.write() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match="newer Evalcore"):
        workspace.datasets.create("late")
    assert workspace.datasets.all() == []
    with pytest.raises(InputError, match="newer Evalcore"):
        Workspace()


@pytest.mark.sqlite
def test_one_backup_is_made_before_migrating(home, first_format):
    before = dump(first_format)
    for _ in range(2):
        Workspace().close()
    (backup,) = (home / "backups").iterdir()
    assert dump(backup) == before != dump(first_format)


@pytest.mark.sqlite
def test_nothing_is_migrated_without_its_backup(home, first_format):
    before = dump(first_format)
    (home / "backups").write_text("a file in the folder's place")
    with pytest.raises(StorageError, match=r"backup .* cannot be written"):
        Workspace()
    assert dump(first_format) == before


@pytest.mark.sqlite
def test_a_damaged_database_is_named(home):
    home.mkdir()
    (home / "evalcore.db").write_text("not a database" * 100)
    with pytest.raises(InputError, match="cannot be opened"):
        Workspace()


@pytest.mark.both_databases
def test_a_workspace_in_the_first_format_opens_whole(first_format, database, cli):
    if database:
        cli("copy-to-postgres")
    with Workspace() as workspace:
        old = workspace.runs.all()
        exports = [json.loads(workspace.runs.export(run)) for run in old]
        saved = json.loads((DATA / "format-0001.json").read_bytes())
        assert known_part(exports, saved) == saved
        assert [
            (readiness.changed, sorted(readiness.run.kinds)) for readiness in workspace.runs.readiness_of(old)
        ] == [(("metrics",), ["details missing", "plain"])] * 2
        again = workspace.run("capitals")
        (comparison,) = workspace.compare(*workspace.runs.score_again(old[0]), again[1])
        assert (comparison.regressions, comparison.fixes, comparison.unlike_metrics) == (1, 1, [])
        workspace.metrics.create("exact_match")
        assert [metric.spec.name for metric in workspace.metrics.all()] == [
            "exact_match",
            "contains",
            "ruling",
        ]


@pytest.mark.both_databases
def test_a_workspace_in_format_0004_opens_whole(home, database, cli):
    restore(home, "0004")
    if database:
        cli("copy-to-postgres")
    saved = json.loads((DATA / "format-0004.json").read_bytes())
    # That version still listed the case whose fail a person had overruled, and had no conclusion.
    saved["comparison"]["cases"].remove({"case_id": "fr", "change": "score_drop"})
    saved["comparison"]["sentence"] = f"There is no clear difference. {saved['comparison']['sentence']}"
    with Workspace() as workspace:
        assert known_part(json.loads(json.dumps(contents(workspace))), saved) == saved
        assert [run.status for run in workspace.run("capitals")] == ["finished"] * 2


@pytest.mark.both_databases
def test_keys_that_format_0004_kept_in_queries_leave_it_and_still_work(home, database, cli, provider):
    key, saved = "Zx81_hunter2", (DATA / "format-0004.sql").read_text(encoding="utf-8")
    address = f"{provider.url}?sig={key}"
    saved = re.sub(r"http://127.0.0.1:\d+/v1", address, saved).replace('/orders"', f'/orders?code={key}x"')
    home.mkdir()
    with closing(sqlite3.connect(home / "evalcore.db")) as db, db:
        db.executescript(saved)
        db.execute("UPDATE runs SET message = ? WHERE id = 1", [f"Nothing answers at {address}."])
    if database:
        cli("copy-to-postgres")
        (home / "evalcore.db").unlink()
    Workspace().backup()
    with Workspace(has_worker=True) as workspace:
        assert key not in str(contents(workspace)) + workspace.runs.get(1).message
    assert [file.name for file in home.rglob("*.*") if key.encode() in file.read_bytes()] == ["secrets.json"]
    assert len(list(home.glob("backups/*.db"))) == 2
    with Workspace() as workspace:
        workspace.runs.score_again(1, metrics=[{"type": "correctness", "connection": "models", "model": "m"}])
    assert set(provider.queries) == {f"sig={key}"}


@pytest.mark.sqlite
def test_what_is_reported_as_saved_is_on_the_disk(workspace, home, monkeypatch):
    with workspace.home.database.write() as db:
        # SQLite's FULL, with which each commit is synced.
        assert db.exec_driver_sql("PRAGMA synchronous").scalar() == 2
    synced = set()
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    workspace.connections.add("ours", address="http://127.0.0.1:9", key="a-key-0123456789")
    backup = workspace.backup()
    assert synced == {path.stat().st_ino for path in (home, home / "secrets.json", backup, backup.parent)}


@pytest.mark.sqlite
def test_a_command_leaves_everything_in_the_one_file(home, write):
    recipe = {
        "dataset": str(write("c.csv", "input,expected,said\nq,a,a")),
        "tracks": [{"recorded": "said"}],
        "metrics": "exact_match",
    }
    subprocess.run([sys.executable, "-m", "evalcore", "run", write("b.yaml", recipe)], check=True)
    assert [file.name for file in home.iterdir()] == ["evalcore.db"]


@pytest.mark.sqlite
def test_scores_of_an_earlier_version_stay_and_are_not_taken_for_today_s(home):
    restore(home, "0004")
    with closing(sqlite3.connect(home / "evalcore.db")) as db, db:
        spec = {"name": "n", "type": "number_match", "options": {"pick": "last", "tolerance": 2}}
        db.execute("INSERT INTO metrics (spec) VALUES (?)", [json.dumps(spec)])
    with Workspace() as workspace:
        (again,) = workspace.runs.score_again(1)
        # That version of `contains` found 5 in 15.
        assert [workspace.runs.of_case(run, "five")[0].verdict for run in (1, again)] == ["pass", "fail"]
        assert "contains" in workspace.compare(1, again)[0].unlike_metrics
        assert "metrics" in workspace.runs.readiness_of([workspace.runs.get(1)])[0].changed
        options = workspace.metrics.all()[-1].spec.options
        assert (options["pick"], options["tolerance"]) == ("final", 2)


@pytest.mark.sqlite
def test_scans_that_format_0004_could_not_send_get_their_pages(home):
    restore(home, "0004")
    held = {
        "scan": ("application/pdf", 0, "This PDF has no text; it is probably a scan.", pdf(None, None)),
        "mixed": (
            "application/pdf",
            3,
            "No text on 2 pages (2, 3), which may be scanned.",
            pdf("one", None, " "),
        ),
        "photo": ("image/png", 0, "", png()),
        "broken": ("application/pdf", 3, "", b"%PDF"),
    }
    with closing(sqlite3.connect(home / "evalcore.db")) as db, db:
        db.executemany(
            "INSERT INTO documents (id, name, folder, listed, size, text, media_type, characters, note, "
            "content) VALUES (?, '', '', 1, 1, '', ?, ?, ?, ?)",
            [(name, *facts) for name, facts in held.items()],
        )
    with Workspace() as workspace:
        pages = [(own.pages, own.scans) for own in workspace.documents.about([*held])]
    assert pages == [(2, (1, 2)), (3, (2,)), (1, (1,)), (0, ())]


@pytest.mark.sqlite
def test_what_a_killed_backup_left_is_removed(workspace, home):
    dying = "import os, evalcore; w = evalcore.Workspace(); "
    dying += "w.home.database._copy_to = lambda to: os._exit(9); w.backup()"
    subprocess.run([sys.executable, "-c", dying], check=False)
    assert len(list((home / "backups").iterdir())) == 1
    Workspace().close()
    assert list((home / "backups").iterdir()) == []

"""What is particular to PostgreSQL. The store's and the engine's own tests run on it as well."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from evalcore import InputError, StorageError, Workspace
from evalcore.domain.runs.results import ResultFilter
from evalcore.formats.tables.reader import Source
from tests import servers, team
from tests.helpers import echo_cases, eventually, free_port, png, rows_of
from tests.team import turn

pytestmark = pytest.mark.postgres

AWKWARD = "nul\0 \uffff \uffff0 \uffff\0 tab\t \\N \\. %s é 🙂\r\nend"


def contents(file):
    with closing(sqlite3.connect(file)) as db:
        db.row_factory = lambda cursor, row: {
            column[0]: value for column, value in zip(cursor.description, row, strict=True)
        }
        names = [table["name"] for table in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        found = {name: db.execute(f"SELECT * FROM {name}").fetchall() for name in names}
    found["sqlite_sequence"] = [row for row in found["sqlite_sequence"] if row["seq"]]
    return {name: sorted(rows, key=lambda row: repr(sorted(row.items()))) for name, rows in found.items()}


def test_a_workspace_is_copied_whole_and_its_backup_gives_back_every_row(home, provider, cli, tmp_path):
    provider.answer = lambda body: AWKWARD
    with Workspace(home) as old:
        team.fill(old, provider)
        old.documents.add(Source("picture.png", png()))
        old.cases.append("spare", [{"input": "q", "category": " ".join(map(str, range(3000)))}])
        old.reviews.save(1, old.runs.of_case(1, "no")[0], verdict="pass", comment=AWKWARD)
        old.traffic.add([turn("support", id=str(at), user=str(at % 7), cost=0.1) for at in range(9000)])
        old.runs.delete(old.runs.restart(1))
        before = [old.runs.export(2), old.compare(1, 2)[0].to_dict(), old.traffic.operations().to_dict()]

    assert "2 runs" in cli("copy-to-postgres").stderr
    assert contents(cli("backup").stdout.strip()) == contents(home / "evalcore.db")
    with Workspace() as new:
        assert [
            new.runs.export(2),
            new.compare(1, 2)[0].to_dict(),
            new.traffic.operations().to_dict(),
        ] == before
        # The id of the deleted run does not come back, and the key is still at hand.
        assert (new.runs.restart(2).id, provider.headers[-1]["Authorization"]) == (
            4,
            "Bearer model-key-0123456789",
        )
    assert "already holds a workspace" in cli("copy-to-postgres", status=2).stderr


def test_a_copy_that_fails_leaves_nothing(home, cli):
    with Workspace(home) as old:
        old.cases.append("cases", [{"id": " ".join(map(str, range(3000))), "input": "q"}])
    assert "too long for PostgreSQL" in cli("copy-to-postgres", status=2).stderr
    assert Workspace().datasets.all() == []


def test_any_text_is_stored_as_it_is(workspace, run, provider):
    provider.answer = lambda body: AWKWARD
    (ended,) = run(echo_cases(1), provider.track())
    assert rows_of(workspace, ended)[0]["output"] == AWKWARD
    assert workspace.runs.page(ended, ResultFilter(search="NUL\0")).total == 1


def test_a_new_dataset_is_not_taken_for_an_empty_one(workspace, postgres, database):
    workspace.cases.append("old", echo_cases(3000))
    postgres.execute("ANALYZE", database)
    workspace.cases.append("new", echo_cases(3000))
    ((plan,),) = postgres.execute("EXPLAIN (FORMAT JSON) SELECT * FROM cases WHERE dataset_id = 2", database)
    assert plan[0]["Plan"]["Plan Rows"] > 10


def test_storing_a_score_does_not_read_every_conversation(workspace, postgres, database, run):
    postgres.execute("ANALYZE", database)
    for size in (10, 1000):
        run([case | {"said": "a"} for case in echo_cases(size)], {"recorded": "said"})
    workspace.close()
    counted = "SELECT n_tup_ins, seq_tup_read FROM pg_stat_user_tables WHERE relname = 'conversations'"
    eventually(lambda: postgres.execute(counted, database)[0][0] == 1010)
    assert postgres.execute(counted, database)[0][1] < 50_000


def test_a_machine_without_the_app_s_secrets_does_not_count_users_twice(
    workspace, home, monkeypatch, tmp_path
):
    workspace.traffic.add([turn("support", user="7")])
    monkeypatch.setenv("EVALCORE_HOME", str(tmp_path / "elsewhere"))
    with pytest.raises(InputError, match=r"secrets\.json"):
        Workspace().traffic.add([turn("support", user="7")])
    shutil.copy(home / "secrets.json", tmp_path / "elsewhere")
    Workspace().traffic.add([turn("support", user="7")])
    assert workspace.traffic.operations().totals.users == 1


def test_a_lost_connection_is_made_again(workspace, postgres, database):
    name = database.rpartition("/")[2]
    end_all = f"SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_activity WHERE datname = '{name}'"
    workspace.datasets.create("first")
    assert postgres.execute(end_all)
    workspace.datasets.create("second")
    with pytest.raises(StorageError, match="cannot be used"), workspace.home.database.write() as db:  # noqa: PT012
        db.exec_driver_sql("DELETE FROM datasets")
        postgres.execute(end_all)
    assert len(workspace.datasets.all()) == 2


def test_a_wrong_address_is_explained_without_its_password(database, monkeypatch, cli):
    port = database.rpartition(":")[2].partition("/")[0]
    for url, cause in (
        (database.replace(port, str(free_port())), "refused"),
        (database.replace(servers.PASSWORD, f"{servers.PASSWORD}!"), "password authentication failed"),
        (f"{database}_missing", "does not exist"),
        (database.replace(servers.PASSWORD, f"a@{servers.PASSWORD}"), "write @ as %40"),
        (database.replace(servers.PASSWORD, f"{servers.PASSWORD}/a"), "/ as %2F"),
        (database.replace("postgresql", "mysql"), "should be like postgresql://"),
    ):
        monkeypatch.setenv("EVALCORE_DATABASE_URL", url)
        said = cli("runs", status=2).stderr
        assert (cause in said, servers.PASSWORD in said) == (True, False), said
    monkeypatch.setenv("EVALCORE_DATABASE_URL", database.replace("postgresql", "postgresql+psycopg"))
    assert json.loads(cli("runs", "--json").stdout) == {"runs": []}

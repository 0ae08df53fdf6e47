import gc
import json
import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from evalcore import Workspace
from evalcore.cli import main
from evalcore.models import shelf
from evalcore.store.postgres import Postgres
from tests import only_once, servers
from tests.provider import Provider

# The tests keep every core busy, so further threads of torch would only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
shelf.set_up_libraries()
# Or the same models would be loaded again and again.
shelf.IDLE_SECONDS = 3600
# A test process ends up with every library loaded, and the collector would walk them all too often.
gc.set_threshold(100_000)
only_once.compile_statements()

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Run every test that can on PostgreSQL instead.")
    parser.addoption(
        "--full",
        action="store_true",
        help="Add the thorough tests, score the whole of each labelled set, and wait for the demo's end.",
    )


def pytest_collection_modifyitems(config, items):
    if not config.getoption("full"):
        for item in items:
            if item.get_closest_marker("thorough"):
                item.add_marker(pytest.mark.skip("only with --full"))
    # At the head of one process's share they stay together, so the models are loaded once.
    with_models = ("test_catalogue", "test_local_models", "test_meaning", "test_reading_answers")
    items.sort(
        key=lambda item: (0, item.path.parent.name == "browser") if item.path.stem in with_models else (1,)
    )


@pytest.fixture
def is_full(request):
    return request.config.getoption("full")


def pytest_generate_tests(metafunc):
    marks = {mark.name for mark in metafunc.definition.iter_markers()}
    if "sqlite" in marks:
        return
    if "postgres" in marks or metafunc.config.getoption("postgres"):
        metafunc.parametrize("database", ["postgres"], indirect=True)
    elif "both_databases" in marks:
        metafunc.parametrize("database", ["sqlite", "postgres"], indirect=True)


@pytest.fixture(scope="session")
def postgres():
    # Not syncing only saves time.
    with servers.postgres("-F") as server:
        yield server


@pytest.fixture(scope="session")
def with_tables(postgres, tmp_path_factory):
    """A database to copy, which is quicker than making its tables for every test."""
    url = postgres.new_database()
    Postgres(url, tmp_path_factory.mktemp("template")).close()
    return url


@pytest.fixture
def database(request):
    """The address of a PostgreSQL database, or None for SQLite. It has tables if a workspace is asked for."""
    if getattr(request, "param", "sqlite") == "sqlite":
        yield None
        return
    server = request.getfixturevalue("postgres")
    template = request.getfixturevalue("with_tables") if "workspace" in request.fixturenames else None
    yield (url := server.new_database(template))
    server.drop(url)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, database):
    """No test can touch the developer's own workspace or spend their keys."""
    for name in [
        name for name in os.environ if name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL", "_AUTH_TOKEN"))
    ]:
        monkeypatch.delenv(name)
    for name in (
        "DATABASE_URL",
        "BROKER_URL",
        "ADMIN",
        "OIDC_ISSUER",
        "OIDC_CLIENT_ID",
        "OIDC_CLIENT_SECRET",
    ):
        monkeypatch.delenv(f"EVALCORE_{name}", raising=False)
    if database:
        monkeypatch.setenv("EVALCORE_DATABASE_URL", database)
    monkeypatch.setenv("EVALCORE_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def empty_workspace(tmp_path_factory):
    with Workspace(tmp_path_factory.mktemp("empty") / "home") as made:
        return made.home.path


@pytest.fixture
def workspace(home, database, empty_workspace):
    # Copying a new workspace is quicker than making its tables for every test.
    if not (database or home.exists()):
        shutil.copytree(empty_workspace, home)
    with Workspace() as opened:
        yield opened


@pytest.fixture
def provider():
    server = Provider()
    yield server
    server.close()


@pytest.fixture
def public_data():
    if not (folder := os.environ.get("EVALCORE_PUBLIC_DATA")):
        pytest.skip("EVALCORE_PUBLIC_DATA does not name the folder of public data sets")
    return Path(folder)


@pytest.fixture
def cli():
    def invoke(*arguments, status=0):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def write(tmp_path):
    def to_file(name, content):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return to_file


@pytest.fixture
def imported(workspace, write):
    """Import a file into a new dataset, and return its cases as an export gives them."""

    def read(name, content, **options):
        dataset = workspace.datasets.import_file(
            write(name, content), f"dataset {len(workspace.datasets.all())}", **options
        )
        return json.loads(workspace.datasets.export(dataset))["cases"]

    return read


@pytest.fixture
def run(workspace, write):
    """Run tracks on cases, and return the runs."""

    def start(cases, *tracks, metrics=("exact_match",), **settings):
        dataset = {"name": cases} if isinstance(cases, str) else str(write("cases.json", cases))
        return workspace.run(
            {"name": "test", "dataset": dataset, "tracks": tracks, "metrics": metrics, **settings}
        )

    return start


@pytest.fixture
def other_server():
    server = Provider()
    yield server
    server.close()

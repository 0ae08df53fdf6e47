"""The same work on a PostgreSQL server, which has its default settings and shares the machine."""

import os

from evalcore import Workspace
from perf import features, pages
from perf.interfaces import Python
from perf.timing import evalcore, heading, new_workspace, row, seconds, timed
from tests import servers

_DATABASE = "EVALCORE_DATABASE_URL"


def main() -> None:
    with servers.postgres() as server:
        new_workspace()
        os.environ[_DATABASE] = server.new_database()
        heading(f"On PostgreSQL, from Python, for {features.LARGE:,} cases or turns", "Time")
        with Workspace() as workspace:
            for title, method, arguments in features.files_and_results(workspace, features.LARGE, "postgres"):
                row(title, f"{features.time_of(Python(workspace), method, arguments)} s")
        server.drop(os.environ.pop(_DATABASE))
        new_workspace()
        pages.fill_workspace()
        os.environ[_DATABASE] = server.new_database()
        row(
            "`evalcore copy-to-postgres` of the pages' workspace",
            seconds(timed(lambda: evalcore("copy-to-postgres"))),
        )
        pages.measure()
        del os.environ[_DATABASE]

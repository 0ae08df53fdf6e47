"""Home and Operations on 1,000,000 turns, while a run writes and turns arrive, on both databases."""

import os
import statistics
import threading
import time
from pathlib import Path

from evalcore import Workspace
from perf import data, pages
from perf.browsing import Browsing
from perf.timing import app_in_browser, distant_track, evalcore, heading, new_workspace, row, seconds, timed
from tests import servers
from tests.helpers import eventually

_DATABASE = "EVALCORE_DATABASE_URL"


def fill() -> None:
    with Workspace() as workspace:
        workspace.datasets.import_file(data.write(data.cases(100_000, "traffic"), Path("large.csv")))
        taken = timed(lambda: workspace.traffic.add(data.turns(1_000_000, "traffic")))
        print(f"\nAdding the turns took {seconds(taken)}.")


def measure(database: str) -> None:
    is_over = threading.Event()
    with distant_track() as track, app_in_browser() as (url, page), Workspace(has_worker=True) as app:

        def send() -> None:
            while not is_over.wait(0.5):
                app.traffic.add(
                    turn | {"time": time.time(), "version": "v9"} for turn in data.turns(10, str(time.time()))
                )

        on, text = Browsing(page), page.get_by_text
        steps: list[pages.Step] = [
            (
                "Operations, 30 days",
                lambda: on.menu("Operations"),
                lambda: text("Against the 30 days before"),
            ),
            ("Operations, 90 days", lambda: on.click("90 days"), lambda: text("Against the 90 days before")),
            ("Home", lambda: on.menu("Home"), lambda: on.rows("Runs").first),
        ]
        file = data.benchmark(database, {"name": "large"}, [track], concurrency=64, iterations=3)
        (writing,) = app.run(file)
        threading.Thread(target=send, daemon=True).start()
        page.goto(f"{url}/operations")
        text("Against the 30 days before").wait_for()
        on.menu("Home")
        eventually(lambda: app.runs.get(writing).summary.done > 2000, 120)
        for (name, _, _), tries in zip(steps, pages.walk(page, steps, 5), strict=True):
            row(database, name, seconds(statistics.median(tries)), seconds(max(tries)))
        assert app.runs.get(writing).is_active
        is_over.set()
        app.runs.stop(writing)
        eventually(lambda: not app.runs.get(writing).is_active, 60)


def on_both() -> None:
    heading("Database", "Page", "Median", "Slowest")
    measure("SQLite")
    with servers.postgres() as server:
        os.environ[_DATABASE] = server.new_database()
        evalcore("copy-to-postgres")
        measure("PostgreSQL")
        del os.environ[_DATABASE]


def main() -> None:
    new_workspace()
    fill()
    on_both()

"""Every page of a large workspace in Chromium: from a click until the whole page has been drawn."""

import json
import re
import statistics
import sys
import time
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path

from playwright.sync_api import Locator, Page

from evalcore import Workspace
from perf import data
from perf.browsing import Browsing
from perf.timing import (
    EVALCORE,
    app_in_browser,
    distant_track,
    heading,
    middle,
    new_workspace,
    process,
    row,
    seconds,
)
from tests.helpers import eventually

Step = tuple[str, Callable[[], object], Callable[[], Locator]]

_TRIES = 3
_UNREPORTED = "On the way"
_RECORDED = [{"recorded": "old"}, {"recorded": "new"}]
_LARGE_RUNS = (199, 200)


def fill_workspace() -> None:
    with Workspace() as workspace:
        for number in range(33):
            cases = data.write(data.cases(200, number), Path(f"small {number}.csv"))
            for _ in range(3):
                workspace.run(data.benchmark(f"small {number}", str(cases), _RECORDED))
        workspace.datasets.import_file(data.write(data.cases(100_000, "pages"), Path("large.csv")))
        old, new = workspace.run(data.benchmark("large", {"name": "large"}, _RECORDED))
        # Working it out is timed in the part `explaining`.
        workspace.explain(new, old)
        workspace.traffic.add(data.turns(1_000_000, "pages"))


def journey(page: Page) -> list[Step]:
    on = Browsing(page)
    text, rows = page.get_by_text, on.rows

    def to(name: str, result: Callable[[], Locator]) -> Step:
        return name, lambda: on.menu(name), result

    def search(name: str) -> Step:
        return f"{name}: search", lambda: on.search("no such text"), lambda: text("No case matches")

    def pick(table: str, holding: str) -> Callable[[], None]:
        return lambda: rows(table).filter(has_text=holding).first.click()

    def click(label: str) -> Callable[[], None]:
        return lambda: on.click(label)

    def close_drawer() -> None:
        page.keyboard.press("Escape")
        page.wait_for_url(lambda url: "case=" not in url)

    def open_sample() -> None:
        # Only the first time, as the check then opens on the sample that is begun.
        for button in page.locator("button", has_text="blind verdicts").all():
            button.click()

    drawer, back = page.get_by_role("dialog"), page.locator("button:enabled", has_text="Back")
    cases = page.get_by_role("table", name="Cases", exact=True)
    return [
        to("Home", lambda: rows("Runs").nth(4)),
        to("Datasets", lambda: rows("Datasets").first),
        ("A dataset", pick("Datasets", "large"), lambda: page.get_by_test_id("data-grid-canvas")),
        search("A dataset"),
        to("Documents", lambda: page.locator("h1", has_text="Documents")),
        to("Tracks", lambda: rows("Tracks").first),
        to("Metrics", lambda: text("What it measures").first),
        to("Playground", lambda: page.locator("h1", has_text="Playground")),
        to("Operations", lambda: text("Against the 30 days before")),
        ("Operations: 90 days", click("90 days"), lambda: text("Against the 90 days before")),
        to("Runs", lambda: rows("Runs").first),
        ("The newest run", pick("Runs", "v1"), lambda: rows("Cases").first),
        ("That run: failed cases", click("Failed"), lambda: cases.filter(has_not_text="Pass")),
        (
            "That run: a case",
            lambda: rows("Cases").first.click(),
            lambda: drawer.get_by_text("Expected").first,
        ),
        ("That run: closing it", close_drawer, lambda: cases),
        search("That run"),
        to("Benchmarks", lambda: rows("Benchmarks").first),
        ("A benchmark", pick("Benchmarks", "old · new"), lambda: rows("Runs").first),
        ("Compare", lambda: on.button("Compare"), lambda: rows("Changed cases").first),
        (
            "Compare: a case",
            lambda: rows("Changed cases").first.click(),
            lambda: drawer.get_by_text("Same as the expected"),
        ),
        ("Compare: closing it", close_drawer, lambda: rows("Changed cases").first),
        (
            "Compare: fixes",
            lambda: page.get_by_role("radio", name="Fixes").click(),
            lambda: rows("Changed cases").first.get_by_text("▲ Fix"),
        ),
        search("Compare"),
        ("Compare: why", click("Why"), lambda: rows("Causes").first),
        to("Settings", lambda: page.locator("h1", has_text="Settings")),
        to("Compare", lambda: page.get_by_role("tab", name="Leaderboard")),
        to("Review", lambda: text("No undecided case")),
        ("Review: failed cases", click("Failed"), lambda: text("What was checked")),
        ("Review: a verdict", lambda: page.keyboard.press("f"), lambda: back),
        (
            "Review: check the judge",
            click("Check the judge"),
            lambda: text(re.compile("agree with| given$")).first,
        ),
        (_UNREPORTED, open_sample, lambda: text(re.compile(r"of \d+ given"))),
        ("Review: a blind verdict", lambda: page.keyboard.press("p"), lambda: back),
    ]


def walk(page: Page, steps: list[Step], tries: int = _TRIES) -> list[list[float]]:
    taken: list[list[float]] = [[] for _ in steps]
    is_done = page.locator('[data-test-script-state="notRunning"]')
    for _ in range(tries):
        for own, (name, act, result) in zip(taken, steps, strict=True):
            page.wait_for_timeout(1000)
            started = time.perf_counter()
            act()
            # The state first: searching a page for a text keeps the browser from drawing it.
            while not (is_done.count() and result().is_visible() and is_done.count()):
                assert time.perf_counter() - started < 10, name
                page.wait_for_timeout(15)
            own.append(time.perf_counter() - started)
            print(name, seconds(own[-1]), file=sys.stderr)
    return taken


def main() -> None:
    new_workspace()
    fill_workspace()
    measure()


def measure() -> None:
    with distant_track() as track, app_in_browser() as (url, page), Workspace(has_worker=True) as app:
        page.set_default_timeout(10_000)
        page.goto(f"{url}/settings")
        at_rest = walk(page, steps := journey(page))
        file = data.benchmark("writing", {"name": "large"}, [track], concurrency=64, iterations=3)
        (writing,) = app.run(file)
        eventually(lambda: app.runs.get(writing).summary.done > 50_000, 300)
        # A run under way has no sample to check its judge on.
        busy = walk(page, steps[:-3])
        assert app.runs.get(writing).is_active
        app.runs.stop(writing)
    heading("Page", "Median", "Slowest", "Median while a run writes", "Slowest")
    for (name, _, _), *both in zip_longest(steps, at_rest, busy):
        if name == _UNREPORTED:
            continue
        row(
            name,
            *(
                seconds(figure(tries)) if tries else "–"
                for tries in both
                for figure in (statistics.median, max)
            ),
        )
    compared = [process(*EVALCORE, "compare", *_LARGE_RUNS, "--json") for _ in range(_TRIES)]
    assert json.loads(compared[0].output)["comparisons"][0]["regressions"] > 10_000
    row(
        "`evalcore compare` of the large runs",
        seconds(middle(compared).seconds),
        seconds(max(compared).seconds),
        "",
        "",
    )

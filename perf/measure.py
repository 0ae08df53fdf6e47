"""Times the commands and pages on generated data: `python -m perf.measure [cases]`."""

import csv
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import xlsxwriter
import yaml
from playwright.sync_api import Locator, Page, sync_playwright

from tests.browser.app import chromium_path, serving
from tests.helpers import free_port
from tests.provider import Provider

EVALCORE = [sys.executable, "-m", "evalcore"]
WORDS = [
    "order",
    "refund",
    "late",
    "parcel",
    "helmet",
    "café",
    "size",
    "return",
    "please",
    "broken",
    "chain",
    "invoice",
    "when",
    "how",
    "my",
    "the",
]
REPEATS = 3


def report(
    name: str,
    work: Callable[[int], object],
    repeats: int = REPEATS,
    before: Callable[[int], object] = lambda _: None,
) -> None:
    seconds = []
    for attempt in range(repeats):
        before(attempt)
        started = time.perf_counter()
        work(attempt)
        seconds.append(time.perf_counter() - started)
    print(f"| {name} | {statistics.median(seconds):.2f} s | {max(seconds):.2f} s |", flush=True)


def evalcore(*arguments: object) -> None:
    subprocess.run([*EVALCORE, *map(str, arguments)], check=True, capture_output=True)


def generated(count: int) -> list[dict[str, str]]:
    chance = random.Random(7)
    return [
        {
            "input": f"{' '.join(chance.choices(WORDS, k=18))} #{number}?",
            "expected": str(number),
            "category": chance.choice(WORDS),
            "old": str(number + (chance.random() < 0.2)),
            "new": str(number + (chance.random() < 0.18)),
        }
        for number in range(count)
    ]


def write_files(rows: list[dict[str, str]]) -> None:
    with Path("cases.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    Path("cases.json").write_text(json.dumps(rows))
    Path("cases.jsonl").write_text("\n".join(map(json.dumps, rows)))
    Path("cases.yaml").write_text(yaml.dump(rows, Dumper=yaml.CSafeDumper))
    with xlsxwriter.Workbook("cases.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, list(rows[0]))
        for number, row in enumerate(rows, 1):
            sheet.write_row(number, 0, list((row | {"expected": int(row["expected"])}).values()))


def benchmark(name: str, dataset: object, tracks: list[dict[str, str]], **settings: object) -> str:
    Path(f"{name}.yaml").write_text(
        json.dumps({"dataset": dataset, "tracks": tracks, "metrics": ["exact_match"], **settings})
    )
    return f"{name}.yaml"


def time_files() -> None:
    for kind in ("csv", "xlsx", "json", "jsonl", "yaml"):
        report(
            f"Import {kind}",
            lambda at, kind=kind: evalcore("dataset", "import", f"cases.{kind}", "--name", f"{kind}{at}"),
        )
    report(
        "Import csv again, unchanged", lambda _: evalcore("dataset", "import", "cases.csv", "--name", "csv0")
    )
    for kind in ("json", "csv", "xlsx"):
        report(
            f"Export the dataset as {kind}",
            lambda _, kind=kind: evalcore("dataset", "export", "csv0", "-o", f"out.{kind}"),
        )


def time_recorded() -> None:
    file = benchmark("recorded", {"name": "csv0"}, [{"recorded": "old"}, {"recorded": "new"}])
    report("Run two recorded tracks", lambda _: evalcore("run", file), 1)
    report("Compare them", lambda _: evalcore("compare", 1, 2, "--json"))
    for kind in ("html", "xlsx"):
        report(
            f"Report on them as {kind}", lambda _, kind=kind: evalcore("report", 1, 2, "-o", f"out.{kind}")
        )
    report("Export one as json", lambda _: evalcore("export", 1, "-o", "out.json"))


def time_scoring() -> None:
    file = benchmark("other", {"name": "csv0"}, [{"recorded": "old"}], metrics=["number_match"])
    report("Score one again by number match", lambda _: evalcore("score", 1, "--metrics", file), 1)


def time_calls() -> None:
    provider = Provider()
    for name, count, delay, capacity, settings in (
        ("1 case", 1, 0, None, {}),
        ("2,000 cases, instant replies, 64 at once", 2000, 0, None, {"concurrency": 64}),
        ("1,000 cases, 0.5 s a reply, refused above 100 at once", 1000, 0.5, 100, {}),
    ):
        provider.delay, provider.capacity, provider.retry_after = delay, capacity, "1"
        Path(f"{count}.json").write_text(json.dumps(generated(count)))
        file = benchmark(f"calls{count}", f"{count}.json", [provider.track()], **settings)
        report(f"Run {name}", lambda _, file=file: evalcore("run", file))
    print(f"| Requests refused in the last | {provider.refused / REPEATS:.0f} a run | |")
    report("`--help`", lambda _: evalcore("--help"))


def time_pages(page: Page, url: str) -> None:
    """From a click in an open tab until the table that it leads to is on the page."""

    def menu(name: str) -> None:
        page.locator(".st-key-menu").get_by_role("link", name=name).click()

    def rows(table: str) -> Locator:
        return page.get_by_role("table", name=table, exact=True).locator("tbody tr")

    def click(text: str) -> None:
        page.get_by_text(text, exact=True).click()

    def search(text: str) -> None:
        page.get_by_label("Search").first.fill(text)
        page.keyboard.press("Enter")

    steps = [
        ("Runs", lambda: menu("Runs"), lambda: rows("Runs").first),
        ("A run", lambda: rows("Runs").filter(has_text="old v1").click(), lambda: rows("Cases").first),
        (
            "Its failed cases",
            lambda: page.get_by_text("Failed", exact=True).click(),
            lambda: page.get_by_role("table", name="Cases").filter(has_not_text="Pass"),
        ),
        ("Searching them", lambda: search("no such text"), lambda: page.get_by_text("No case matches")),
        ("Datasets", lambda: menu("Datasets"), lambda: rows("Datasets").first),
        (
            "A dataset's grid",
            lambda: rows("Datasets").filter(has_text="csv0").click(),
            lambda: page.get_by_test_id("data-grid-canvas"),
        ),
        ("Searching it", lambda: search("no such text"), lambda: page.get_by_text("No case matches")),
        ("Benchmarks", lambda: menu("Benchmarks"), lambda: rows("Benchmarks").first),
        (
            "A benchmark, with its estimate",
            lambda: rows("Benchmarks").first.click(),
            lambda: rows("Runs").first,
        ),
        ("Compare", lambda: menu("Compare"), lambda: rows("Changed cases").first),
        ("Searching it", lambda: search("no such text"), lambda: page.get_by_text("No case matches")),
        ("Its breakdown", lambda: click("Breakdown"), lambda: page.get_by_text("Small groups differ")),
        ("Review", lambda: menu("Review"), lambda: page.get_by_text("No undecided case")),
        ("Its failed cases", lambda: click("Failed"), lambda: page.get_by_text("What was checked")),
        (
            "A verdict",
            lambda: page.keyboard.press("f"),
            lambda: page.locator("button:enabled", has_text="Back"),
        ),
        ("Check the judge", lambda: click("Check the judge"), lambda: page.get_by_text("of 30 labelled")),
        (
            "A blind label",
            lambda: page.keyboard.press("p"),
            lambda: page.locator("button:enabled", has_text="Back"),
        ),
        ("Compare, after those", lambda: menu("Compare"), lambda: rows("Changed cases").first),
        (
            "A changed case",
            lambda: rows("Changed cases").first.click(),
            lambda: page.get_by_role("dialog").get_by_text("Same as the expected"),
        ),
    ]
    seconds: list[list[float]] = [[] for _ in steps]
    page.goto(f"{url}/settings")
    for _ in range(REPEATS):
        for taken, (_, act, result) in zip(seconds, steps, strict=True):
            page.wait_for_timeout(1200)
            started = time.perf_counter()
            act()
            while not result().is_visible():
                page.wait_for_timeout(15)
            taken.append(time.perf_counter() - started)
        page.keyboard.press("Escape")
    for (name, _, _), taken in zip(steps, seconds, strict=True):
        print(f"| Page: {name} | {statistics.median(taken):.2f} s | {max(taken):.2f} s |")


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["EVALCORE_HOME"] = str(Path(folder, "large"))
        write_files(generated(count))
        print(f"| Work, on {count:,} cases unless stated | Median | Slowest |\n|---|---|---|")
        time_files()
        time_recorded()
        port = free_port()
        with (
            serving(
                [*EVALCORE, "serve", "--no-browser", "--port", str(port)], port, stderr=subprocess.DEVNULL
            ) as url,
            sync_playwright() as playwright,
        ):
            browser = playwright.chromium.launch(executable_path=chromium_path())
            time_pages(browser.new_page(viewport={"width": 1440, "height": 900}), url)
        time_scoring()
        os.environ["EVALCORE_HOME"] = str(Path(folder, "small"))
        time_calls()
        os.chdir(Path.home())


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)

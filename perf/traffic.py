"""Times taking in real traffic, and the Operations page on it: `python -m perf.traffic [turns]`."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from urllib.request import Request, urlopen

from playwright.sync_api import Page, sync_playwright

from perf.measure import EVALCORE, evalcore, report
from tests.browser.app import chromium_path, serving
from tests.helpers import free_port

BATCH = 1000
SENT_OVER_HTTP = 100_000


def generated(count: int, prefix: str) -> Iterator[dict[str, object]]:
    """Of 5 agents and 50,000 users, in no order of time, all within 89 days."""
    chance, now = random.Random(prefix), time.time()
    for number in range(count):
        age = chance.random() * 89
        yield {
            "id": f"{prefix}-{chance.getrandbits(64):x}-{number}",
            "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(now - age * 86400)),
            "agent": f"agent {chance.randrange(5)}",
            "version": f"v{9 - int(age // 10)}",
            "user": str(chance.randrange(50_000)),
            "model": "gpt-4o-mini",
            "input_tokens": chance.randrange(3000),
            "output_tokens": chance.randrange(300),
            "latency_ms": chance.randrange(200, 4000),
            "error_code": "timeout" if chance.random() < 0.03 else None,
            "tool_calls": [{"name": "search", "error_code": "busy" if chance.random() < 0.05 else None}],
            "feedback": "down" if chance.random() < 0.02 else None,
        }


def per_second(name: str, count: int, started: float) -> None:
    print(f"| {name} | {count / (time.perf_counter() - started):,.0f} turns a second | |", flush=True)


def time_http(url: str) -> None:
    turns = generated(SENT_OVER_HTTP, "http")
    bodies = [json.dumps(list(islice(turns, BATCH))).encode() for _ in range(SENT_OVER_HTTP // BATCH)]
    started = time.perf_counter()
    for body in bodies:
        assert json.load(urlopen(Request(f"{url}/api/v1/turns", body)))["stored"] == BATCH
    per_second(f"Then {SENT_OVER_HTTP:,} more over HTTP, in batches of {BATCH:,}", SENT_OVER_HTTP, started)


def time_page(page: Page, url: str) -> None:
    def until_shown(text: str) -> None:
        while not page.get_by_text(text).is_visible():
            page.wait_for_timeout(15)

    def menu(name: str) -> None:
        page.locator(".st-key-menu").get_by_role("link", name=name).click()

    def rest(_: int) -> None:
        menu("Settings")
        page.wait_for_timeout(1500)

    def open_page(_: int) -> None:
        menu("Operations")
        until_shown("Against the 30 days before")

    def widen(_: int) -> None:
        page.get_by_text("90 days", exact=True).click()
        until_shown("Against the 90 days before")

    def reopen(attempt: int) -> None:
        rest(attempt)
        open_page(attempt)
        page.wait_for_timeout(1500)

    page.goto(f"{url}/settings")
    report("Page: Operations, 30 days", open_page, before=rest)
    report("Page: 90 days, which hold every turn", widen, before=reopen)


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EVALCORE_HOME"] = folder
        log, first = Path(folder, "turns.jsonl"), count - SENT_OVER_HTTP
        log.write_text("\n".join(map(json.dumps, generated(first, "file"))))
        print(f"| Work, on {count:,} turns | Median | Slowest |\n|---|---|---|")
        started = time.perf_counter()
        evalcore("ingest", log)
        per_second(f"`evalcore ingest` of the first {first:,}", first, started)
        command = [*EVALCORE, "serve", "--no-browser", "--port", str(port := free_port())]
        with serving(command, port, stderr=subprocess.DEVNULL) as url, sync_playwright() as playwright:
            time_http(url)
            report(
                "`GET /api/v1/operations?days=90`",
                lambda _: urlopen(f"{url}/api/v1/operations?days=90").read(),
            )
            browser = playwright.chromium.launch(executable_path=chromium_path())
            time_page(browser.new_page(viewport={"width": 1440, "height": 900}), url)
        report("`evalcore operations --days 90`", lambda _: evalcore("operations", "--days", 90))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)

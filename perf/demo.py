"""The demo with no model downloaded yet: its time to a first comparison, to its end, and its memory."""

import os
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from evalcore import Workspace
from perf.browsing import Browsing
from perf.timing import EVALCORE, heading, new_workspace, row, seconds
from tests.browser.app import chromium_path, serving
from tests.helpers import free_port


def resident_bytes() -> int:
    total = 0
    for demo in psutil.Process().children():
        with suppress(psutil.Error):
            if "demo" in demo.cmdline():
                total += sum(process.memory_info().rss for process in (demo, *demo.children(recursive=True)))
    return total


def main() -> None:
    new_workspace()
    models, readings, ended = Path("models").resolve(), [0], threading.Event()

    def watch() -> None:
        while not ended.wait(0.05):
            readings.append(resident_bytes())

    threading.Thread(target=watch, daemon=True).start()
    command = [*EVALCORE, "demo", "--no-browser", "--port", str(port := free_port())]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium_path()).new_page()
        browsing, started = Browsing(page), time.perf_counter()
        with serving(
            command, port, env=os.environ | {"HF_HOME": str(models)}, stdout=subprocess.DEVNULL
        ) as url:
            page.goto(url)
            browsing.until(page.get_by_text("and breaks"))
            page.get_by_role("button", name="See what changed").first.click()
            browsing.until(browsing.rows("Changed cases").filter(has_text="Regression"))
            first = time.perf_counter() - started
            with Workspace() as workspace:
                while any(run.is_active for run in workspace.runs.all()):
                    time.sleep(1)
                assert {run.status for run in workspace.runs.all()} == {"finished"}
            whole = time.perf_counter() - started
    ended.set()
    downloaded = sum(file.lstat().st_size for file in models.rglob("*"))
    heading("Regressions on screen", "All runs finished", "Peak memory", "Downloaded")
    row(seconds(first), seconds(whole), f"{max(readings) / 1e9:.2f} GB", f"{downloaded / 1e9:.2f} GB")

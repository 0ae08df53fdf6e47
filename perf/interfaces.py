"""The same work through each interface. One that cannot do something has no such method."""

import json
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen
from uuid import uuid4

from playwright.sync_api import Page

from evalcore import Workspace
from perf.browsing import Browsing
from perf.timing import evalcore

_WORKBOOK = "Excel workbook"


class Python:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def import_dataset(self, file: Path, name: str) -> None:
        self._workspace.datasets.import_file(file, name)

    def export_dataset(self, dataset_id: int, name: str, kind: str) -> None:
        self._workspace.datasets.export(dataset_id, kind)

    def delete_dataset(self, dataset_id: int) -> None:
        self._workspace.datasets.delete(dataset_id)

    def run(self, benchmark_id: int, name: str) -> None:
        self._workspace.run(name)

    def score_again(self, run: int) -> None:
        self._workspace.runs.score_again(run)

    def export_run(self, run: int, kind: str) -> None:
        self._workspace.runs.export(run, kind)

    def delete_run(self, run: int) -> None:
        self._workspace.runs.delete(run)

    def compare(self, baseline: int, candidate: int) -> None:
        self._workspace.compare(baseline, candidate)

    def report(self, baseline: int, candidate: int, kind: str) -> None:
        self._workspace.comparing.report(baseline, candidate, file_format=kind)

    def ingest(self, file: Path) -> None:
        self._workspace.traffic.add_file(file)

    def operations(self) -> None:
        self._workspace.traffic.operations()

    def delete_turns(self) -> None:
        self._workspace.traffic.delete(older_than_days=0)

    def backup(self) -> None:
        self._workspace.backup().unlink()


class CommandLine:
    def import_dataset(self, file: Path, name: str) -> None:
        evalcore("dataset", "import", file, "--name", name)

    def export_dataset(self, dataset_id: int, name: str, kind: str) -> None:
        evalcore("dataset", "export", name, "-o", f"out.{kind}")

    def run(self, benchmark_id: int, name: str) -> None:
        evalcore("run", name)

    def score_again(self, run: int) -> None:
        evalcore("score", run)

    def export_run(self, run: int, kind: str) -> None:
        evalcore("export", run, "-o", f"out.{kind}")

    def delete_run(self, run: int) -> None:
        evalcore("delete", run)

    def compare(self, baseline: int, candidate: int) -> None:
        evalcore("compare", baseline, candidate)

    def report(self, baseline: int, candidate: int, kind: str) -> None:
        evalcore("report", baseline, candidate, "-o", f"out.{kind}")

    def ingest(self, file: Path) -> None:
        evalcore("ingest", file)

    def operations(self) -> None:
        evalcore("operations")

    def backup(self) -> None:
        Path(evalcore("backup").strip()).unlink()


class Rest:
    def __init__(self, url: str) -> None:
        self._url = f"{url}/api/v1"

    def import_dataset(self, file: Path, name: str) -> None:
        boundary = uuid4().hex
        head = (
            f"--{boundary}\r\nContent-Disposition: form-data; "
            f'name="file"; filename="{name}{file.suffix}"\r\n\r\n'
        )
        body = head.encode() + file.read_bytes() + f"\r\n--{boundary}--\r\n".encode()
        self._send("POST", "/datasets/import", body, f"multipart/form-data; boundary={boundary}")

    def export_dataset(self, dataset_id: int, name: str, kind: str) -> None:
        self._send("GET", f"/datasets/{dataset_id}/export?format={kind}")

    def delete_dataset(self, dataset_id: int) -> None:
        self._send("DELETE", f"/datasets/{dataset_id}")

    def run(self, benchmark_id: int, name: str) -> None:
        for run in json.loads(self._send("POST", f"/benchmarks/{benchmark_id}/runs"))["runs"]:
            self._wait_for(run)

    def score_again(self, run: int) -> None:
        self._wait_for(json.loads(self._send("POST", f"/runs/{run}/score")))

    def export_run(self, run: int, kind: str) -> None:
        self._send("GET", f"/runs/{run}/export?format={kind}")

    def delete_run(self, run: int) -> None:
        self._send("DELETE", f"/runs/{run}")

    def compare(self, baseline: int, candidate: int) -> None:
        self._send("GET", f"/comparisons?baseline={baseline}&candidate={candidate}")

    def report(self, baseline: int, candidate: int, kind: str) -> None:
        self._send("GET", f"/comparisons/report?baseline={baseline}&candidate={candidate}&format={kind}")

    def ingest(self, file: Path) -> None:
        lines = file.read_bytes().splitlines()
        for start in range(0, len(lines), 1000):
            self._send("POST", "/turns", b"[%s]" % b",".join(lines[start : start + 1000]))

    def operations(self) -> None:
        self._send("GET", "/operations")

    def delete_turns(self) -> None:
        self._send("DELETE", "/turns?older_than_days=0")

    def _wait_for(self, run: dict[str, Any]) -> None:
        while run["status"] in ("queued", "running"):
            run = json.loads(self._send("GET", f"/runs/{run['id']}?wait=60"))

    def _send(
        self, method: str, path: str, body: bytes | None = None, kind: str = "application/json"
    ) -> bytes:
        with urlopen(Request(self._url + path, body, {"Content-Type": kind}, method=method)) as reply:
            return reply.read()


class Browser:
    """Each method opens the page, which is not timed, and yields before the click that is."""

    def __init__(self, page: Page, url: str) -> None:
        self._page, self._url, self._on = page, url, Browsing(page)

    def import_dataset(self, file: Path, name: str) -> Any:
        yield self._open("datasets?view=import")
        self._page.locator("input[type=file]").set_input_files(file)
        self._on.until(importing := self._page.locator("button", has_text=" cases").filter(has_text="Import"))
        importing.click()
        self._sees("Imported ")

    def export_dataset(self, dataset_id: int, name: str, kind: str) -> Any:
        yield from self._download(
            f"datasets?dataset={dataset_id}", _WORKBOOK if kind == "xlsx" else kind.upper()
        )

    def delete_dataset(self, dataset_id: int) -> Any:
        self._open(f"datasets?dataset={dataset_id}")
        self._page.get_by_role("tab", name="Settings").click()
        self._on.button("Delete dataset")
        yield from self._confirm("Dataset deleted")

    def run(self, benchmark_id: int, name: str) -> Any:
        yield self._open(f"benchmarks?benchmark={benchmark_id}")
        before = self._on.rows("Runs").count()
        self._on.button("Start")
        self._on.until(self._on.rows("Runs").nth(before))
        self._on.until(self._page.locator("button", has_text="Start"))

    def score_again(self, run: int) -> Any:
        self._more(run, "Score again")
        self._page.get_by_text("to keep them comparable").click()
        yield self._rest()
        self._on.button("Score")
        self._on.until(self._page.locator("h1", has_text="scored again"))
        self._on.until(self._page.locator(".ec-heading").get_by_text("Finished"))

    def export_run(self, run: int, kind: str) -> Any:
        yield from self._download(f"runs?run={run}", _WORKBOOK if kind == "xlsx" else kind.upper())

    def delete_run(self, run: int) -> Any:
        self._more(run, "Delete")
        yield from self._confirm("Run deleted")

    def compare(self, baseline: int, candidate: int) -> Any:
        yield self._open(f"runs?run={candidate}")
        self._on.button("Compare")
        self._on.until(self._on.rows("Changed cases"))

    def report(self, baseline: int, candidate: int, kind: str) -> Any:
        labels = {
            "html": "Report (HTML)",
            "xlsx": _WORKBOOK,
            "csv": "CSV",
            "md": "Markdown, for a pull request",
        }
        yield from self._download(f"compare?baseline={baseline}&candidate={candidate}", labels[kind])

    def ingest(self, file: Path) -> Any:
        yield self._open("operations")
        self._page.locator("input[type=file]").set_input_files(file)
        self._on.until(self._page.get_by_text("Add its turns"))
        self._on.button("Add its turns")
        self._sees("Against the 30 days before")

    def operations(self) -> Any:
        yield self._open("settings")
        self._on.menu("Operations")
        self._sees("Against the 30 days before")

    def delete_turns(self) -> Any:
        self._open("operations")
        self._on.button("Delete turns")
        self._page.get_by_role("dialog").get_by_role("spinbutton").fill("0")
        yield from self._confirm("No traffic yet")

    def _open(self, path: str) -> None:
        self._page.goto(f"{self._url}/{path}")
        self._page.locator("h1").first.wait_for()
        self._rest()

    def _rest(self) -> None:
        self._page.wait_for_timeout(300)
        self._page.locator('[data-test-script-state="notRunning"]').wait_for()
        self._page.wait_for_timeout(300)

    def _sees(self, text: str) -> None:
        self._on.until(self._page.get_by_text(text))

    def _more(self, run: int, action: str) -> None:
        self._open(f"runs?run={run}")
        self._on.button("More")
        self._page.get_by_role("menuitem", name=action).click()

    def _confirm(self, outcome: str) -> Any:
        yield self._rest()
        self._on.button("Delete")
        self._sees(outcome)

    def _download(self, path: str, label: str) -> Any:
        self._open(path)
        self._on.button("Export")
        yield self._rest()
        with self._page.expect_download() as download:
            self._on.button(label)
        download.value.path()
        download.value.delete()

"""The app, its worker, commands and senders of traffic, all writing to one workspace."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.browser.test_api import request
from tests.helpers import echo_cases, eventually, turns


@pytest.mark.thorough
def test_nobody_finds_the_database_locked(workspace, run, write, app, user):
    (reviewed,) = run([case | {"said": "no"} for case in echo_cases(200)], {"recorded": "said"}, metrics=[])
    cases = write("many.json", [case | {"said": case["input"]} for case in echo_cases(10_000)])
    recipe = {"dataset": str(cases), "tracks": [{"recorded": "said"}], "metrics": ["exact_match"]}
    saved = workspace.benchmarks.resolve(recipe | {"name": "in the app"})
    commands = [
        ["run", write("by command.yaml", recipe)],
        ["ingest", write("log.jsonl", "\n".join(map(json.dumps, turns(50_000, "file"))))],
        ["dataset", "import", cases, "--name", "again"],
    ]
    user.open(f"review?run={reviewed.id}")

    def command(arguments):
        return subprocess.run([sys.executable, "-m", "evalcore", *arguments], capture_output=True, text=True)

    def send():
        sent = 0
        while not all(command.done() for command in commanded):
            assert request(app, "POST", "/api/v1/turns", turns(100, f"http {sent}"))[0] == 200
            sent += 1
        return sent

    with ThreadPoolExecutor(4) as pool:
        commanded = [pool.submit(command, arguments) for arguments in commands]
        sending, verdicts = pool.submit(send), 0
        assert request(app, "POST", f"/api/v1/benchmarks/{saved.id}/runs")[0] == 202
        while not sending.done():
            user.page.keyboard.press("f")
            verdicts += 1
            eventually(lambda verdicts=verdicts: workspace.runs.get(reviewed).summary.failed == verdicts)
            user.settle()
            expect(user.page.get_by_role("alert")).to_have_count(0)
    assert [command.result().returncode for command in commanded] == [0, 0, 0], [
        command.result().stderr for command in commanded
    ]
    eventually(lambda: [run.summary.passed for run in workspace.runs.all()] == [10_000, 10_000, 0])
    assert workspace.traffic.operations().totals.turns == 50_000 + 100 * sending.result()
    assert (verdicts > 1, sending.result() > 1, workspace.datasets.get("again").size) == (True, True, 10_000)

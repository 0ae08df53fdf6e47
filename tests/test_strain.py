"""Many writers, kills, a full disk, backups and endless replies."""

import asyncio
import gzip
import json
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from functools import cache

import httpx
import psutil
import pytest
from aiohttp import web

from evalcore import Workspace
from evalcore.workspace.worker import supervised_worker
from tests.helpers import echo_cases, eventually, rows_of
from tests.provider import completion

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It sets the limits of another process")
EVALCORE = [sys.executable, "-m", "evalcore"]

# Reports each thing once it is stored. A line is one write, so that a kill cannot cut it in two.
WRITER = """
import os, sys, itertools, evalcore
from tests.helpers import turns
workspace, name = evalcore.Workspace(), sys.argv[1]
for number in itertools.count():
    cases = [{"input": f"{name} {number} {at}", "expected": "a", "said": "a"} for at in range(50)]
    workspace.cases.append(f"{name} {number}", cases)
    os.write(1, b"dataset %d\\n" % number)
    workspace.traffic.add(turns(200, f"{name} {number}"))
    os.write(1, b"turns %d\\n" % number)
    recipe = {"name": name, "dataset": {"name": f"{name} {number}"}, "tracks": [{"recorded": "said"}]}
    os.write(1, b"run %d\\n" % workspace.run(recipe | {"metrics": ["exact_match"]})[0].id)
"""
# Opens each workspace that it is told of, so that several processes do so at the same moment.
OPENER = """
import json, os, sys
from evalcore import Workspace
print("ready", flush=True)
for settings in sys.stdin:
    os.environ.update(json.loads(settings))
    with Workspace() as workspace:
        workspace.datasets.create(sys.argv[1])
        names = sorted(dataset.name for dataset in workspace.datasets.all())
        print(json.dumps([workspace.home.is_on_server, names]), flush=True)
"""


@pytest.fixture
def writer(request, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))
    # Unbuffered, as communicate() would skip whatever readline() had read ahead.
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    return lambda name: subprocess.Popen([sys.executable, "-c", WRITER, name], **pipes)


def assert_sound(home):
    with closing(sqlite3.connect(home / "evalcore.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []


def assert_holds(home, name, acknowledged):
    with Workspace() as workspace:
        for kind, number in (line.decode().split() for line in acknowledged):
            if kind == "dataset":
                assert workspace.datasets.get(f"{name} {number}").size == 50
            elif kind == "turns":
                assert workspace.traffic.operations(f"{name} {number}").totals.turns == 200
            else:
                assert (
                    len(rows_of(workspace, int(number)))
                    == workspace.runs.get(int(number)).summary.passed
                    == 50
                )
        assert {dataset.size for dataset in workspace.datasets.all()} == {50}
    assert_sound(home)


def test_kills_at_any_moment_lose_nothing_that_was_acknowledged(home, writer):
    chance = random.Random(8)
    for pair in range(3):
        # Two at a time, so that one also dies while the other waits for its lock.
        processes = {name: writer(name) for name in (f"a{pair}", f"b{pair}")}
        first = {name: [process.stdout.readline() for _ in range(3)] for name, process in processes.items()}
        for process in processes.values():
            time.sleep(chance.uniform(0, 0.3))
            process.kill()
        for name, process in processes.items():
            said, errors = process.communicate()
            assert errors == b""
            assert_holds(home, name, [*first[name], *said.splitlines()])


def limit_files(process_id, size):
    """Writing beyond it fails as on a full disk. Python ignores the signal that comes with that."""
    psutil.Process(process_id).rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))


@on_linux
@pytest.mark.sqlite
@pytest.mark.parametrize("room", [400_000, 1_100_000])
def test_a_full_disk_is_named_and_loses_nothing_that_was_acknowledged(home, writer, room):
    process = writer("full")
    first = [process.stdout.readline()]
    limit_files(process.pid, room)
    said, errors = process.communicate(timeout=60)
    assert b"StorageError" in errors.splitlines()[-1]
    assert b"may be full" in errors.splitlines()[-1]
    assert_holds(home, "full", [*first, *said.splitlines()])


@on_linux
@pytest.mark.sqlite
def test_the_worker_keeps_paid_answers_until_the_disk_has_room(home, provider, write):
    provider.delay, app, others = 0.05, Workspace(has_worker=True), set(psutil.Process().children())
    recipe = {
        "dataset": str(write("c.json", echo_cases(200))),
        "tracks": [provider.track()],
        "concurrency": 4,
    }
    with supervised_worker(home):
        (run,) = app.run(recipe | {"name": "b", "metrics": ["exact_match"]})
        eventually(lambda: app.runs.get(run).summary.done)
        (worker,) = set(psutil.Process().children()) - others
        limit_files(worker.pid, 0)
        time.sleep(1.5)
        assert app.runs.get(run).summary.done < len(provider.requests) < 200
        limit_files(worker.pid, psutil.RLIM_INFINITY)
        eventually(lambda: app.runs.get(run).status == "failed")
        failed = app.runs.get(run)
        assert ("may be full" in failed.message, failed.summary.passed) == (True, len(provider.requests))
        provider.delay = 0
        app.runs.resume(run)
        eventually(lambda: app.runs.get(run).status == "finished")
    assert app.runs.get(run).summary.passed == len(provider.requests) == 200


@pytest.mark.both_databases
def test_several_processes_can_open_a_new_workspace_at_once(request, home, database, is_full):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with ExitStack() as stack:
        processes = [
            stack.enter_context(subprocess.Popen([sys.executable, "-c", OPENER, str(number)], **pipes))
            for number in range(4)
        ]
        assert [process.stdout.readline() for process in processes] == ["ready\n"] * 4
        for attempt in range(10 if is_full else 3):
            settings = {"EVALCORE_HOME": str(home / str(attempt))}
            if database:
                settings["EVALCORE_DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
            for process in processes:
                print(json.dumps(settings), file=process.stdin)
            seen = [json.loads(process.stdout.readline()) for process in processes]
            assert {is_on_server for is_on_server, _ in seen} == {bool(database)}
            # Whoever wrote last sees what all four wrote.
            assert max((names for _, names in seen), key=len) == ["0", "1", "2", "3"]


@pytest.mark.both_databases
@pytest.mark.thorough
def test_a_backup_during_a_run_is_of_one_moment(home, workspace, provider, write, cli, tmp_path):
    provider.delay = 0.01
    recipe = {
        "dataset": str(write("c.json", echo_cases(2000))),
        "tracks": [provider.track()],
        "concurrency": 8,
    }
    workspace.connections.add("Ours", address=provider.url, key="sk-not-for-backups")
    copies = [tmp_path / str(number) for number in range(3)]
    with subprocess.Popen(
        [*EVALCORE, "run", write("b.yaml", recipe | {"metrics": ["exact_match"]})]
    ) as process:
        for number, folder in enumerate(copies, 1):
            eventually(
                lambda number=number: sum(run.summary.done for run in workspace.runs.all()) > number * 300
            )
            folder.mkdir()
            assert cli("backup", folder / "evalcore.db").stdout.strip() == str(folder / "evalcore.db")
    assert (process.returncode, workspace.runs.get(1).summary.passed) == (0, 2000)
    for number, folder in enumerate(copies, 1):
        assert [file.name for file in folder.iterdir()] == ["evalcore.db"]
        assert b"sk-not-for-backups" not in (folder / "evalcore.db").read_bytes()
        assert_sound(folder)
        with Workspace(folder) as copy:
            rows = rows_of(copy, 1)
            assert len(rows) > number * 300
            assert all(
                row["output"] == row["expected"] and row["scores"] == {"exact_match": 1} for row in rows
            )
    provider.delay = 0
    with Workspace(copies[0]) as restored:
        assert restored.runs.get(1).summary.unfinished
        assert restored.runs.resume(1)[0].summary.passed == 2000
    assert "exists already" in cli("backup", "-o", folder / "evalcore.db", status=2).stderr
    assert "cannot be written" in cli("backup", tmp_path / "missing" / "copy.db", status=2).stderr
    assert cli("backup").stdout.strip() == str(*(home / "backups").iterdir())


def endless(piece, pause):
    async def pieces():
        while True:
            yield piece
            await asyncio.sleep(pause)

    return web.Response(body=pieces(), content_type="application/json")


@cache
def forty_megabytes():
    return gzip.compress(json.dumps({"text": "x" * 40 * 2**20}).encode())


def packed():
    return web.Response(
        body=forty_megabytes(), content_type="application/json", headers={"Content-Encoding": "gzip"}
    )


@pytest.mark.parametrize("route", ["direct", "openai", "anthropic", "gemini", "azure", "ollama", "agent"])
@pytest.mark.parametrize(
    ("reply", "timeout", "cause"),
    [
        pytest.param(lambda: endless(b" ", 0.02), 0.15, "No answer within", id="drips"),
        pytest.param(lambda: endless(b" " * 2**20, 0), 20, "over 16 MB", id="floods"),
        pytest.param(packed, 20, "over 16 MB", id="unpacks"),
    ],
)
def test_a_reply_that_never_ends_or_is_huge_is_an_error(
    workspace, run, provider, route, reply, timeout, cause
):
    provider.answer = provider.serve = lambda _: reply()
    track = {
        "direct": provider.track(),
        "openai": {"model": "openai/gpt-4o-mini", "api_base": provider.url},
        "anthropic": {"model": "anthropic/claude-sonnet-4-5", "api_base": provider.origin},
        "gemini": {"model": "gemini/gemini-2.5-flash", "api_base": provider.url},
        "azure": {"model": "azure/ours", "api_base": provider.url},
        "ollama": {"model": "ollama_chat/ours", "api_base": provider.url},
        "agent": {"name": "agent", "http": {"url": f"{provider.origin}/api/chat", "body": {"q": "{input}"}}},
    }[route]
    (row,) = rows_of(workspace, *run(echo_cases(1), track | {"timeout": timeout}))
    assert (row["verdict"], cause in row["reason"]) == ("error", True), row["reason"]


def test_the_limit_on_replies_leaves_the_program_s_own_requests_alone(run, provider):
    track = {"model": "openai/gpt-4o-mini", "api_base": provider.url}
    run(echo_cases(1), track)
    litellm = sys.modules["litellm"]
    provider.answer = lambda body: "x" * 17 * 2**20
    reply = asyncio.run(
        litellm.acompletion(**track, api_key="k", messages=[{"role": "user", "content": "q"}])
    )
    assert len(reply.choices[0].message.content) == 17 * 2**20
    assert httpx.Response.aiter_bytes.__module__.startswith("httpx")


def test_a_packed_reply_through_litellm_is_read(workspace, run, provider):
    def answer(body):
        response = completion("q0")
        response.enable_compression(web.ContentCoding.gzip)
        return response

    provider.answer = answer
    assert (
        run(echo_cases(1), {"model": "openai/gpt-4o-mini", "api_base": provider.url})[0].summary.passed == 1
    )


def test_a_large_run_under_way_has_exact_counts_and_exact_figures_when_it_is_killed(
    workspace, provider, write
):
    provider.delay = 0.02
    provider.answer = lambda body: "q1"
    cases = [case | {"expected": f"q{number % 4}"} for number, case in enumerate(echo_cases(6000))]
    recipe = {"dataset": str(write("c.json", cases)), "tracks": [provider.track()], "concurrency": 16}
    with subprocess.Popen(
        [*EVALCORE, "run", write("b.yaml", recipe | {"metrics": ["exact_match"]})]
    ) as process:
        eventually(lambda: workspace.runs.all() and workspace.runs.get(1).summary.tokens)
        psutil.Process(process.pid).suspend()
        exported = json.loads(workspace.runs.export(1))
        assert (exported["run"]["status"], exported["run"]["passed"] + exported["run"]["failed"]) == (
            "running",
            len(exported["rows"]),
        )
        process.kill()
    killed, rows = workspace.runs.get(1), rows_of(workspace, 1)
    share = sum(row["expected"] == "q1" for row in rows) / len(rows)
    assert (killed.status, killed.to_dict()["metrics"]["exact_match"]) == (
        "interrupted",
        pytest.approx(share),
    )
    assert killed.summary.metrics["exact_match"].scored == len(rows)

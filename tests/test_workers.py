"""Real Celery workers, on real Redis and PostgreSQL."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from base64 import b64decode
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import takewhile

import kombu
import pytest
import redis

from evalcore import StorageError, Workspace
from evalcore.engine import broker
from evalcore.engine.tasks import HANDLERS
from evalcore.formats.tables.reader import Source
from evalcore.scorers import parse_metrics
from evalcore.store import schedules, tasks
from evalcore.store.executors import new_executor, process_of
from evalcore.workspace.runs.dispatch import broker_of
from evalcore.workspace.worker import supervised_worker
from tests import rate_limits, servers
from tests.helpers import echo_cases, eventually, free_port, rows_of
from tests.simulated_rounds import replay

pytestmark = pytest.mark.postgres

# The command itself, with less of a wait for Redis to give up on a worker.
WORKER = (
    "from evalcore.engine import broker; broker.REDELIVERY_SECONDS = 4; from evalcore.cli import main; main()"
)


@pytest.fixture
def queue(monkeypatch):
    """Calling it starts Redis again, with nothing in it."""
    port = free_port()
    with ExitStack() as stack:

        def restart():
            stack.close()
            monkeypatch.setenv("EVALCORE_BROKER_URL", stack.enter_context(servers.redis(port)))

        restart()
        yield restart


@pytest.fixture
def start_worker(queue, tmp_path, monkeypatch):
    """Each has a folder of its own, as on another machine."""
    with ExitStack() as stack:
        logs = []

        def start(*options, prelude=""):
            logs.append(log := tmp_path / f"worker-{len(logs)}.log")
            with monkeypatch.context() as settings:
                settings.setenv("EVALCORE_HOME", str(log.with_suffix("")))
                command, output = (
                    [sys.executable, "-c", prelude + WORKER, "worker", *options],
                    stack.enter_context(log.open("w")),
                )
                return stack.enter_context(
                    servers.running(
                        command, lambda: "Waiting for" in log.read_text(), stdout=output, stderr=output
                    )
                )

        yield start
    for log in logs:
        assert not any(word in log.read_text() for word in ("Traceback", servers.PASSWORD)), log.read_text()


@pytest.fixture
def benchmark(write, provider):
    def recipe(count, **settings):
        tracks = [
            provider.track(name, system=name, price={"input": 0, "output": 1000}, max_tokens=5)
            for name in "ab"
        ]
        cases = str(write("cases.json", echo_cases(count)))
        return write("b.yaml", {"dataset": cases, "tracks": tracks, "metrics": ["exact_match"], **settings})

    return recipe


def test_a_question_is_settled_by_workers_with_one_place_each_while_one_is_killed(
    start_worker, run, provider
):
    cases, tracks = replay(
        provider,
        {
            name: [at % 10 < tenths for at in range(1000)]
            for name, tenths in zip("abc", (1, 7, 8), strict=True)
        },
    )
    provider.delay, workers = 0.05, [start_worker("--runs", "1") for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        ended = pool.submit(run, cases, *tracks, decide="best")
        eventually(lambda: len(provider.requests) > 150)
        workers[0].kill()
        assert [own.decision.winner.track for own in ended.result(60)] == ["c"] * 3
    assert len(provider.requests) < 1000


def test_two_workers_finish_a_benchmark_while_one_is_killed(
    start_worker, workspace, benchmark, provider, postgres, database
):
    provider.delay, workers = 0.05, [start_worker("--runs", "1") for _ in range(2)]
    command = [sys.executable, "-m", "evalcore", "run", benchmark(300, concurrency=4), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as waiting:
        eventually(lambda: len(provider.requests) > 300)
        executors = postgres.execute("SELECT executor, run_id FROM tasks", database)
        holders = {process_of(executor)[0]: run_id for executor, run_id in executors}
        assert holders.keys() == {worker.pid for worker in workers}
        workers[0].kill()
        killed = eventually(
            lambda: (run := workspace.runs.get(holders[workers[0].pid])).status == "interrupted" and run
        )
        stored = {row["input"] for row in rows_of(workspace, killed)}
        ended = json.loads(waiting.communicate(timeout=90)[0])["runs"]
    assert (waiting.returncode, 0 < len(stored) < 300) == (0, True)
    assert [(run["status"], run["passed"]) for run in ended] == [("finished", 300)] * 2
    for table in ("turns", "conversations", "scores"):
        counts = f"SELECT count(*), count(DISTINCT position) FROM {table} GROUP BY run_id"
        assert postgres.execute(counts, database) == [(300, 300)] * 2
    asked = Counter(tuple(message["content"] for message in body["messages"]) for body in provider.requests)
    assert {asked[killed.track, text] for text in stored} == {1}
    # Four calls were in flight, and at 80 calls a second a batch holds about 16.
    assert asked.total() - 600 <= 60


def test_the_app_s_runs_wait_for_workers_which_share_a_limit_and_hand_runs_back(
    start_worker, home, benchmark, provider, queue
):
    provider.delay, provider.limit = 0.05, rate_limits.in_flight(8, 0.1)
    with Workspace(has_worker=True) as app:
        with supervised_worker(home):
            _, second = app.run(benchmark(400))
            app.runs.stop(second)
            assert app.runs.get(second).status == "stopped"
            app.runs.resume(second)
        assert ([run.status for run in app.runs.all()], provider.requests) == (["queued"] * 2, [])
        queue()
        leaving, _ = start_worker("--runs", "1"), start_worker("--runs", "1")
        eventually(lambda: all(run.summary.done for run in app.runs.all()))
        leaving.terminate()
        assert leaving.wait(30) == 0
        assert not all(run.status in ("finished", "interrupted") for run in app.runs.all())
        eventually(lambda: all(run.status == "finished" for run in app.runs.all()), 60)
        assert ([run.summary.passed for run in app.runs.all()], len(provider.requests)) == ([400, 400], 800)


@pytest.mark.thorough
def test_a_worker_outlives_an_outage_of_redis_and_of_postgresql(
    start_worker, workspace, benchmark, provider, queue, postgres, database
):
    provider.delay, worker = 0.05, start_worker("--runs", "1")
    workspace.runs.queue_for_worker(workspace.benchmarks.resolve(benchmark(100, concurrency=2)).id)
    eventually(lambda: provider.requests)
    queue()
    name = database.rpartition("/")[2]
    postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    postgres.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'")
    time.sleep(1)
    assert len(provider.requests) < 100
    postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    eventually(lambda: all(run.status == "finished" for run in workspace.runs.all()))
    assert (worker.poll(), len(provider.requests)) == (None, 200)


@pytest.mark.parametrize(("change", "returned"), [(lambda _: None, 1), (broker._leave_alone_once_lost, 0)])
def test_kombu_can_still_be_kept_from_using_a_closed_channel(queue, change, returned):
    with kombu.Connection(os.environ["EVALCORE_BROKER_URL"]) as connection:
        change(channel := connection.channel())
        waiting = connection.SimpleQueue("runs", channel=channel)
        waiting.put(1)
        message = waiting.get_nowait()
        channel.close()
        if not returned:
            message.reject(requeue=True)
        assert connection.default_channel.queue_declare("runs").message_count == returned


# Makes a worker hold whatever it takes.
STUCK = "import asyncio; from evalcore.engine.tasks import HANDLERS\n"
STUCK += "HANDLERS.update(dict.fromkeys(HANDLERS, lambda _: asyncio.sleep(99))); "


def one_of_each_kind(app, provider):
    """Queued for a worker. Returns their ids."""
    provider.serve = lambda call: {"text": "ok"}
    written = json.dumps({"system": "", "prompt": "", "cause": "Misread"})
    provider.answer = lambda body: written if body["model"] == "writer" else "ok"
    app.connections.add("ours", address=provider.url)
    app.cases.append("d", [{"input": "q", "expected": "a", "old": "a", "new": "b"}])
    recipe = {"name": "b", "dataset": {"name": "d"}, "tracks": [{"recorded": "old"}, {"recorded": "new"}]}
    model, agent = (
        {"model": "small", "connection": "ours"},
        {"http": {"url": f"{provider.origin}/api/a?q={{query}}"}, "answer": "text"},
    )
    (metric,) = parse_metrics(["exact_match"])
    # With no worker and no queue, it does its work itself.
    with Workspace() as local:
        local.home.broker_url = None
        old, new = local.run(recipe | {"metrics": "exact_match"})
        local.runs.score_again(new)
        local.explaining.add_cause(new, "Misread")
        local.comparing.judge(old, new, model)
    document = app.documents.add(Source("terms.txt", b"The terms."))
    turn = {"case": {"steps": [{"input": "q"}]}, "turns": [], "layout": {}, "conversation_id": "c"}
    payloads = {
        "check_tracks": {"tracks": [["a", model]], "plan": {}},
        "list_models": {"connection": "ours"},
        "ask_model": {"spec": model},
        "try_metric": {"metric": metric.plain(), "example": {"answer": "a", "expected": "a"}},
        "suggest_prompt": {"model": model | {"model": "writer"}, "system": "", "prompt": "", "failures": []},
        "labelling": {"run_ids": [2], "judge": model | {"model": "writer"}, "proposes": False},
        "drafting": {"dataset_id": 1, "document_ids": [document.id], "model": model, "cases": 1},
        "play_turn": turn | {"spec": model},
        "probe_agent": turn | {"spec": agent},
        "undo_run": {"run_id": 1},
    }
    with app.home.database.write() as db:
        for task_id in tasks.of_runs(db, [2, 3, 4]):
            tasks.requeue(db, task_id, None)
        for kind, payload in payloads.items():
            tasks.submit(db, kind, json.dumps(payload))
        queued = tasks.with_workers(db)
    assert sorted(queued.values()) == sorted(HANDLERS)
    return list(queued)


def statuses(app, task_ids):
    with app.home.database.read() as db:
        return {tasks.find(db, task_id).status for task_id in task_ids}


@pytest.mark.sqlite
def test_the_app_s_worker_takes_over_a_killed_one_s_task_of_every_kind(home, provider):
    with Workspace(has_worker=True) as app:
        task_ids = one_of_each_kind(app, provider)
        command = [sys.executable, "-c", f"{STUCK}from evalcore.workspace.worker import main; main()"]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as first:
            eventually(lambda: statuses(app, task_ids) == {"running"})
            first.kill()
        with supervised_worker(home):
            eventually(lambda: statuses(app, task_ids) == {"finished"})


def test_celery_takes_over_a_killed_worker_s_task_of_every_kind(start_worker, provider):
    with Workspace(has_worker=True) as app:
        task_ids = one_of_each_kind(app, provider)
        first = start_worker("--runs", "13", prelude=STUCK)
        broker_of(app.home).send(task_ids)
        eventually(lambda: statuses(app, task_ids) == {"running"})
        first.kill()
        start_worker("--runs", "13")
        eventually(lambda: statuses(app, task_ids) == {"finished"}, 60)


def test_a_task_waits_for_its_earliest_start(workspace):
    with workspace.home.database.write() as db:
        later = tasks.submit(db, "list_models", earliest_start=datetime.now(UTC) + timedelta(hours=1))
        due = tasks.submit(db, "list_models")
        assert list(tasks.with_workers(db, only_free=True)) == [due]
        assert [bool(tasks.claim(db, task_id, new_executor())) for task_id in (later, due)] == [False, True]


def test_runs_that_share_a_budget_are_never_in_two_processes(workspace, benchmark):
    workspace.runs.queue_for_worker(workspace.benchmarks.resolve(benchmark(1, budget=1)).id)
    workspace.runs.queue_for_worker(workspace.benchmarks.resolve(benchmark(1)).id)
    elsewhere = "1 0 another-machine"
    with workspace.home.database.write() as db:
        tries = [(1, elsewhere), (2, new_executor()), (2, elsewhere), (3, elsewhere), (4, new_executor())]
        assert [bool(tasks.claim(db, *attempt)) for attempt in tries] == [True, False, True, True, True]


def test_a_run_whose_worker_is_lost_can_be_stopped_with_no_worker_left(workspace, benchmark):
    workspace.runs.queue_for_worker(workspace.benchmarks.resolve(benchmark(1)).id)
    with subprocess.Popen([sys.executable, "-c", ""]) as ended, workspace.home.database.write() as db:
        ended.wait()
        assert tasks.claim(db, 1, f"{ended.pid} 0 {socket.gethostname()}")
    workspace.runs.stop(1)
    assert workspace.runs.get(1).status == "stopped"


def test_a_queue_that_is_down_fails_the_start_and_a_function_needs_none(monkeypatch, benchmark, write, cli):
    monkeypatch.setenv("EVALCORE_BROKER_URL", f"redis://:{servers.PASSWORD}@127.0.0.1:{free_port()}")
    with Workspace() as workspace:
        with pytest.raises(StorageError, match="EVALCORE_BROKER_URL"):
            workspace.run(benchmark(1))
        assert [(run.status, run.can_resume) for run in workspace.runs.all()] == [("failed", True)] * 2
        assert servers.PASSWORD not in workspace.runs.get(1).message + cli("worker", status=2).stderr
        write("mine.py", "def answer(text):\n    return text\n")
        recipe = {
            "name": "code",
            "dataset": "cases.json",
            "tracks": [{"function": "mine.py:answer"}],
            "metrics": ["exact_match"],
        }
        assert workspace.run(recipe)[0].summary.passed == 1


def test_all_keys_in_redis_are_under_the_workspace_s_prefix(queue, workspace, benchmark):
    workspace.runs.queue_for_worker(workspace.benchmarks.resolve(benchmark(1)).id)
    with redis.from_url(os.environ["EVALCORE_BROKER_URL"]) as client:
        assert {key.partition(b":")[0] for key in client.scan_iter()} == {b"evalcore"}


def test_two_workers_keep_a_schedule_and_no_scored_text_passes_through_redis(
    start_worker, home, provider, benchmark
):
    with (
        Workspace(has_worker=True) as app,
        redis.from_url(os.environ["EVALCORE_BROKER_URL"]).monitor() as monitor,
    ):
        start_worker(), start_worker()
        app.schedules.set(saved := app.benchmarks.resolve(benchmark(3)), "nightly")
        with app.home.database.write() as db:
            schedules.update(db, saved.id, next_at=datetime.now(UTC) - timedelta(days=3))
        with supervised_worker(home):
            app.watching.set("a", ["no_refusal"])
            app.traffic.add([{"agent": "a", "time": time.time(), "output": "A QUOKKA"}])
            eventually(lambda: app.traffic.operations().totals.scores)
            eventually(lambda: app.runs.all() and not app.schedules.all()[saved.id].round_id)
        assert ([run.summary.passed for run in app.runs.all()], len(provider.requests)) == ([3, 3], 6)
        redis.from_url(os.environ["EVALCORE_BROKER_URL"]).echo("the end")
        commands = "".join(
            takewhile(lambda sent: "the end" not in sent, (own["command"] for own in monitor.listen()))
        )
    bodies = b"".join(map(b64decode, re.findall(r'"body": "([^"]+)"', commands)))
    assert (bool(bodies), "QUOKKA" in commands + bodies.decode()) == (True, False)

"""The app's worker: it executes queued runs and short jobs until the app goes away."""

import asyncio
import json
import logging
from contextlib import suppress

from evalcore.domain.errors import EvalcoreError, StorageError
from evalcore.engine.execution import execute_run
from evalcore.engine.jobs import parse_job
from evalcore.engine.runtime import Runtime
from evalcore.store import jobs, runs
from evalcore.store.executors import new_executor

_log = logging.getLogger(__name__)

_POLL_SECONDS = 0.1


async def work(runtime: Runtime, shutdown: asyncio.Event, *, takes_runs: bool) -> None:
    executing: dict[int, asyncio.Task[object]] = {}
    answering: set[asyncio.Task[None]] = set()
    while not shutdown.is_set():
        for run_id in [run_id for run_id, task in executing.items() if task.done()]:
            # A run that could not be claimed is tried again. Any other error here ends the worker.
            with suppress(StorageError):
                executing.pop(run_id).result()
        try:
            run_ids, requests = await asyncio.to_thread(_poll, runtime, takes_runs)
        except StorageError:
            run_ids, requests = [], {}
        for run_id in run_ids:
            if run_id not in executing:
                executing[run_id] = asyncio.create_task(
                    execute_run(runtime, run_id, new_executor(), shutdown=shutdown)
                )
        for job_id, request in requests.items():
            task = asyncio.create_task(_answer(runtime, job_id, request))
            answering.add(task)
            task.add_done_callback(answering.discard)
        await asyncio.sleep(_POLL_SECONDS)
    await asyncio.gather(*executing.values())


def _poll(runtime: Runtime, takes_runs: bool) -> tuple[list[int], dict[int, str]]:
    with runtime.database.read() as db:
        run_ids, has_jobs = runs.waiting_for_worker(db) if takes_runs else [], jobs.any_waiting(db)
    if not has_jobs:
        return run_ids, {}
    with runtime.database.write() as db:
        return run_ids, jobs.take_waiting(db)


async def _answer(runtime: Runtime, job_id: int, request: str) -> None:
    outcome: dict[str, object]
    try:
        outcome = {"result": await parse_job(request).run(runtime)}
    except EvalcoreError as error:
        outcome = {"error": str(error)}
    except Exception as error:
        _log.exception("A job failed")
        outcome = {"error": f"An unexpected {type(error).__name__} occurred. The app's log has the details."}

    def finish() -> None:
        with runtime.database.write() as db:
            jobs.finish(db, job_id, json.dumps(outcome))

    await asyncio.to_thread(finish)

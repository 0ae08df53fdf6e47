"""Handing tasks to Celery workers. A message holds only a task's id, and its row decides who executes it."""

import asyncio
import logging
import os
import socket
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from celery import Celery, Task, bootsteps, signals
from celery.exceptions import CPendingDeprecationWarning
from kombu.exceptions import OperationalError

from evalcore.domain.errors import InputError, StorageError
from evalcore.engine.runtime import Runtime
from evalcore.engine.short_tasks import SHORT_TASKS
from evalcore.engine.tasks import execute_task
from evalcore.store import decisions, tasks
from evalcore.store.database import Database
from evalcore.store.executors import new_executor

_log = logging.getLogger(__name__)

_TASK = "evalcore.execute_task"
_LOOK_AGAIN_SECONDS = 2
# Redis cannot tell that a worker is lost, so it delivers again whatever is unacknowledged after this long.
REDELIVERY_SECONDS = 30


class Broker:
    def __init__(self, url: str, database: Database) -> None:
        if not url.startswith(("redis://", "rediss://")):
            raise InputError("EVALCORE_BROKER_URL should be like redis://:PASSWORD@HOST:6379/0.")
        self._database = database
        self._app = Celery("evalcore", set_as_current=False)
        self._app.conf.update(
            broker_url=url,
            broker_connection_max_retries=None,
            broker_transport_options={
                "visibility_timeout": REDELIVERY_SECONDS,
                "unacked_mutex_expire": REDELIVERY_SECONDS,
                "unacked_restore_interval": 1,
                "unacked_restore_throttle": 1,
                "socket_connect_timeout": 5,
                # Without it, all applications on that database share one list of unacknowledged messages.
                "global_keyprefix": f"evalcore:{database.identity}:",
            },
            # A worker of another workspace must not take a task's id for one of its own.
            task_default_queue=f"evalcore:{database.identity}",
            task_acks_late=True,
            task_ignore_result=True,
            worker_redirect_stdouts=False,
            worker_disable_prefetch=True,
            worker_enable_remote_control=False,
        )

    def send(self, task_ids: Sequence[int]) -> None:
        try:
            with self._app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=1, interval_start=0)
                for task_id in task_ids:
                    self._app.send_task(_TASK, [task_id], connection=connection)
        except (OperationalError, ValueError) as error:
            # The parser's message about a malformed address may quote its password.
            cause = error if isinstance(error, OperationalError) else "It is not a valid address."
            raise StorageError(f"The queue in EVALCORE_BROKER_URL cannot be used. {cause}") from None

    def work(self, runtime: Runtime, at_once: int, report: Callable[[str], None]) -> None:
        """Until Ctrl+C or SIGTERM. Its tasks share one event loop, and so their pacing and models."""
        loop, shutdown, broker = asyncio.new_event_loop(), asyncio.Event(), self
        threading.Thread(target=loop.run_forever, daemon=True).start()

        @self._app.task(name=_TASK, bind=True, max_retries=None)
        def take(message: Task[Any, None], task_id: int) -> None:
            try:
                with self._database.read() as db:
                    free = tasks.with_workers(db, only_free=True)
                    # Runs that go in step wait for each other, so together they take one place.
                    together = {task_id, *decisions.tasks_in_step_with(db, task_id)} & free.keys()
                    taken = [task for own in sorted(together) if (task := tasks.find(db, own))]
                executions = [
                    asyncio.run_coroutine_threadsafe(
                        execute_task(runtime, task.id, new_executor(), shutdown=shutdown), loop
                    )
                    for task in taken
                ]
                for task, execution in zip(taken, executions, strict=True):
                    if status := execution.result():
                        report(f"{f'Run {task.run_id}' if task.run_id else task.kind}: {status}.")
                if task_id not in self._with_workers():
                    return
            except Exception as error:
                _log.error("Task %s: %s", task_id, error, exc_info=not isinstance(error, StorageError))
            # A task that another worker has keeps its message, in case that worker is lost.
            raise message.retry(countdown=_LOOK_AGAIN_SECONDS)

        class AtEachConnection(bootsteps.StartStopStep):
            requires = ("celery.worker.consumer.tasks:Tasks",)

            def start(self, parent: Any) -> None:
                _leave_alone_once_lost(parent.task_consumer.channel)
                # Redis may have restarted without its messages.
                with suppress(StorageError):
                    broker.send(
                        [
                            task_id
                            for task_id, kind in broker._with_workers().items()
                            if kind not in SHORT_TASKS
                        ]
                    )

        def hand_back(**_: object) -> None:
            loop.call_soon_threadsafe(shutdown.set)

        # About a setting whose present default, to go on with a run while Redis is away, is the one wanted.
        warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
        self._app.steps["consumer"].add(AtEachConnection)
        signals.worker_shutting_down.connect(hand_back)
        self._app.Worker(
            hostname=f"evalcore-{os.getpid()}@{socket.gethostname()}",
            pool="threads",
            concurrency=at_once,
            quiet=True,
            without_heartbeat=True,
        ).start()

    def _with_workers(self) -> dict[int, str]:
        with self._database.read() as db:
            return tasks.with_workers(db)


def _leave_alone_once_lost(channel: Any) -> None:
    """Celery 5.7 crashes if it returns or acknowledges a message over a lost connection. It comes again.

    No setting prevents that, so this changes kombu's channel, which holds both to one minor version.
    """

    def unless_closed(settle: Callable[..., object]) -> Callable[..., object]:
        return lambda *given, **options: channel.closed or settle(*given, **options)

    channel.basic_ack, channel.basic_reject = map(unless_closed, (channel.basic_ack, channel.basic_reject))
    channel.qos.restore_at_shutdown = False

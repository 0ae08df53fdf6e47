"""What every worker does by itself: keeping schedules, looking for alerts, and sending them."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from evalcore.domain.errors import StorageError
from evalcore.store.traffic import totals
from evalcore.workspace.alerts.channels import send_messages
from evalcore.workspace.home import Home
from evalcore.workspace.runs.schedules import keep_schedules

_log = logging.getLogger(__name__)

_SECONDS = 1
# After long work it rests so many times as long, as pages and senders come first.
_TIMES_THE_WORK, _LONGEST_REST_SECONDS = 10, 60


def start_clock(home: Home) -> None:
    # Each in a thread of its own, so that a channel that does not answer delays no round.
    for job in (keep_schedules, _look_for_alerts, send_messages):
        threading.Thread(target=_repeat, args=(job, home), daemon=True).start()


def _look_for_alerts(home: Home) -> None:
    with home.database.read() as db:
        is_behind = totals.to_look_at(db, datetime.now(UTC))
    if is_behind:
        from evalcore.workspace.alerts.keeping_up import keep_up

        keep_up(home)


def _repeat(job: Callable[[Home], None], home: Home) -> None:
    rest = 0.0
    while True:
        time.sleep(min(max(_SECONDS, rest), _LONGEST_REST_SECONDS))
        started = time.thread_time()
        try:
            with suppress(StorageError):
                job(home)
            rest = (time.thread_time() - started) * _TIMES_THE_WORK
        except Exception:
            _log.exception("%s failed, and is tried again in a minute", job.__name__)
            rest = _LONGEST_REST_SECONDS

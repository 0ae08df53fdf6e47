"""Who executes a run, and whether they are still there."""

import os
import socket
import uuid
from datetime import datetime, timedelta

from evalcore.store.tables import now

# A process on this machine is looked up directly; the heartbeat covers a hung or remote one.
_SILENCE = timedelta(seconds=60)


def new_executor() -> str:
    return f"{os.getpid()} {uuid.uuid4().hex} {socket.gethostname()}"


def process_of(executor: str) -> tuple[int, str]:
    process_id, _, host = executor.split(" ", 2)
    return int(process_id), host


def is_alive(executor: str, heartbeat_at: datetime) -> bool:
    if now() - heartbeat_at > _SILENCE:
        return False
    process_id, host = process_of(executor)
    if (process_id, host) == (os.getpid(), socket.gethostname()):
        return True
    import psutil

    try:
        return host != socket.gethostname() or psutil.Process(process_id).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True

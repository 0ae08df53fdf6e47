"""Starting the app in a fraction of a second, as a fork of a process that has its libraries loaded.

Each test still gets a process and a workspace of its own, so nothing that the app caches carries over.
"""

import multiprocessing
import os
import threading
from contextlib import contextmanager
from functools import partial

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["tests.browser.libraries"])


@contextmanager
def _as_it_is(worker, app_s_end, home):
    """In place of the supervisor, which would start a new Python. test_serving.py uses that."""
    from evalcore.workspace.traffic.texts import send_to_worker

    closing = threading.Event()

    def pass_on():
        with os.fdopen(app_s_end, "wb") as pipe:
            while not closing.wait(0.05):
                send_to_worker(pipe)

    threading.Thread(target=pass_on, daemon=True).start()
    try:
        yield
    finally:
        closing.set()
        os.waitpid(worker, 0)


def _run(arguments, environment, folder, log):
    from evalcore.cli import main
    from evalcore.workspace import worker

    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    with log.open("w") as output:
        for stream in (1, 2):
            os.dup2(output.fileno(), stream)
    worker_s_end, app_s_end = os.pipe()
    if (worker_id := os.fork()) == 0:
        os.close(app_s_end)
        os.dup2(worker_s_end, 0)
        worker.main()
    worker.supervised_worker = partial(_as_it_is, worker_id, app_s_end)
    main(arguments)


@contextmanager
def evalcore(arguments, log):
    process = _forks.Process(target=_run, args=(arguments, dict(os.environ), log.parent, log))
    process.start()
    try:
        yield process
    finally:
        process.terminate()
        process.join()

"""Starting the app in a fraction of a second, as a fork of a process that has its libraries loaded.

Each test still gets a process and a workspace of its own, so nothing that the app caches carries over.
"""

import multiprocessing
import os
from contextlib import contextmanager

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["tests.browser.libraries"])


def _run(arguments, environment, folder, log):
    from evalcore.cli import main

    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    with log.open("w") as output:
        for stream in (1, 2):
            os.dup2(output.fileno(), stream)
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

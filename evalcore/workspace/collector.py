"""Keeping Python's cycle collector from taking half the time of large jobs."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_RARELY = (400_000, 10, 10)


@contextmanager
def in_bulk() -> Iterator[None]:
    """By default it looks at every 700th new object, and cases and results hold no cycles."""
    usual = gc.get_threshold()
    gc.set_threshold(*_RARELY)
    try:
        yield
    finally:
        # Where two calls overlap, the one that began first restores the setting.
        if usual != _RARELY:
            gc.set_threshold(*usual)

"""Putting a finished file in its place so that a power cut leaves the old one or the new."""

import os
from pathlib import Path


def put_in_place(finished: Path, target: Path) -> None:
    _sync(finished, os.O_RDWR)
    finished.replace(target)
    # Windows cannot open a folder.
    if os.name == "posix":
        _sync(target.parent, os.O_RDONLY)


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

"""Evalcore: test LLMs and agents, and see what broke."""

from typing import TYPE_CHECKING

from evalcore.domain.errors import (
    AccessError,
    ConflictError,
    EvalcoreError,
    InputError,
    NotFoundError,
    StorageError,
)

if TYPE_CHECKING:
    from evalcore.callback import LitellmCallback
    from evalcore.workspace import Workspace

__all__ = [
    "AccessError",
    "ConflictError",
    "EvalcoreError",
    "InputError",
    "LitellmCallback",
    "NotFoundError",
    "StorageError",
    "Workspace",
]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `evalcore --help` does not pay for the database libraries.
    if name == "Workspace":
        from evalcore.workspace import Workspace

        return Workspace
    if name == "LitellmCallback":
        from evalcore.callback import LitellmCallback

        return LitellmCallback
    raise AttributeError(f"module 'evalcore' has no attribute {name!r}")

"""Work in the background, which can be queued, stopped, budgeted and taken over."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["queued", "running", "stopping", "finished", "stopped", "paused", "failed", "interrupted"]


@dataclass(frozen=True)
class Task:
    id: int
    # Names its handler.
    kind: str
    # JSON for the handler.
    payload: str
    # The run that it stores results in, if any.
    run_id: int | None
    status: Status
    # Its progress in words, or why it failed.
    message: str
    # JSON. While it runs, that may be the result so far.
    result: str | None
    # In dollars, for all tasks of the group together.
    budget: float | None
    budget_group: str
    spent: float
    withheld: float

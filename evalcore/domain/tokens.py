"""Access tokens, of which only a hash is kept."""

from datetime import datetime
from typing import NamedTuple


class Token(NamedTuple):
    id: int
    name: str
    only_turns: bool
    created_at: datetime

    @property
    def reach(self) -> str:
        return "Only send turns" if self.only_turns else "Do everything"

"""Access tokens, of which only a hash is kept."""

import hashlib
from datetime import datetime
from typing import NamedTuple


class Token(NamedTuple):
    id: int
    name: str
    only_turns: bool
    created_at: datetime
    # The member whose rights it has, as they are at each request.
    owner: str | None

    @property
    def rights(self) -> str:
        if self.only_turns:
            return f"Only send turns, as {self.owner}" if self.owner else "Only send turns"
        return f"Do what {self.owner} can" if self.owner else "Do everything"


def digest_of(secret: str) -> str:
    # A secret is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.strip().encode(errors="replace")).hexdigest()

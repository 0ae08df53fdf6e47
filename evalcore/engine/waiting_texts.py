"""The texts of real turns that wait to be scored. They are only ever in memory, and only so many."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterable

from evalcore.domain.traffic.watching import Said

MOST_CHARACTERS = 64_000_000
# What a turn takes besides its text.
_OVERHEAD = 500


class WaitingTexts:
    """What does not fit, or has waited for longer than `seconds`, is dropped."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._by_agent: defaultdict[str, deque[Said]] = defaultdict(deque)
        self._size = 0
        self._lock = threading.Lock()

    def add(self, texts: Iterable[Said]) -> None:
        with self._lock:
            for said in texts:
                if self._size + said.characters + _OVERHEAD <= MOST_CHARACTERS:
                    self._by_agent[said.agent].append(said)
                    self._size += said.characters + _OVERHEAD

    def agents(self) -> list[str]:
        """Those that have any."""
        with self._lock:
            return [agent for agent in list(self._by_agent) if self._has_fresh(agent)]

    def take(self, agent: str) -> Said | None:
        with self._lock:
            return self._oldest(agent) if self._has_fresh(agent) else None

    def is_fresh(self, said: Said) -> bool:
        return said.received_at >= time.time() - self._seconds

    def _has_fresh(self, agent: str) -> bool:
        own = self._by_agent[agent]
        while own and not self.is_fresh(own[0]):
            self._oldest(agent)
        return bool(own)

    def _oldest(self, agent: str) -> Said:
        said = self._by_agent[agent].popleft()
        self._size -= said.characters + _OVERHEAD
        return said

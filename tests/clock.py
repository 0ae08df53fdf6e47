"""An event loop whose clock jumps to the next timer, so that an hour of waiting takes no time."""

import asyncio
import selectors


class Clock(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "everything waits, and nothing will wake it"
        self.now += timeout
        return []

    def close(self):
        """The next loop goes on with the same clock."""

    def monotonic(self):
        return self.now

    perf_counter = monotonic

    def run(self, coroutine):
        loop = asyncio.SelectorEventLoop(self)
        loop.time = self.monotonic
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(coroutine)

"""When one model's calls start, adapting to what the provider accepts."""

import asyncio
import math
import time
from collections import deque
from dataclasses import dataclass

from evalcore.models.gauges import LIGHT_LOAD, NoiseGauge, RateGauge

ADAPTIVE_CEILING = 256
_ADAPTIVE_START = 8
_GROWTH_PER_SUCCESS = 2
# Past a known limit, each success adds this much to the calls allowed at once. That share is then refused.
_LEAST_PROBE = 0.03
# A round trip's calls are spread over a share of it, so that a limit is met by one call and not by all.
_SPREAD_WHILE_GROWING, _SPREAD_AT_A_LIMIT = 0.3, 0.8
# A server whose replies take this many times as long as under a light load is queueing them.
_QUEUEING = 2.0
# One process sends about this many. More in flight would only be refused together.
_MOST_CALLS_A_SECOND = 2500
# Replies that take this share of the time-out are close to it.
_NEAR_TIME_OUT = 0.2
# On a busy machine, calls count as in flight while their replies wait to be read. So a reply that
# takes this many round trips does not show that the provider took more calls at once.
_LATE = 1.2
# A load counts as clearly lighter at this share of the most calls that the provider took at once.
_CLEARLY_FEWER = 0.9
# Refused this often with nothing accepted in between, every call waits.
_REFUSALS_TO_PAUSE = 2
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1.0, 20.0
_IDLE_SECONDS = 5
# Timers fire late. A start that is at most this late does not put off the next.
_CATCH_UP_SECONDS = 0.02


@dataclass(frozen=True, slots=True)
class Ticket:
    """How things stood when a call started."""

    number: int
    in_flight: int


class Pacer:
    """Triples the calls in flight each round trip, until one is refused or replies slow down.

    A refusal does not say which limit was met. If the provider has taken clearly more calls at once
    than were in flight, the limit is on time, and starts are spaced. Else fewer calls are let in at once.
    """

    def __init__(self, ceiling: int | None) -> None:
        self.is_adaptive = ceiling is None
        self._ceiling = ceiling or ADAPTIVE_CEILING
        self._waiters: deque[asyncio.Future[Ticket]] = deque()
        self._timer: asyncio.TimerHandle | None = None
        self._next_start = 0.0
        self._last_end = time.monotonic()
        self._in_flight = 0
        self._started = 0
        # Calls up to this number started before the last setback, so their failures are no news.
        self._known_until = 0
        self._refusals_in_a_row = 0
        self._first_refusal = 0.0
        self.successes = 0
        self._noise = NoiseGauge()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._limit = float(_ADAPTIVE_START if self.is_adaptive else self._ceiling)
        self._rate = RateGauge(time.monotonic(), self._started)
        self._round_trip = 0.0
        self._probe = self._most_probe = 1.0
        # The most calls in flight that the provider took when it last refused one.
        self._accepted_at_once = math.inf
        # The most calls at once that the provider has accepted lately.
        self._most_at_once = 0

    @property
    def refusing_for(self) -> float:
        """The seconds for which every call has been refused."""
        return time.monotonic() - self._first_refusal if self._refusals_in_a_row else 0

    async def acquire(self) -> Ticket:
        is_idle = time.monotonic() > max(self._last_end, self._next_start) + _IDLE_SECONDS
        if is_idle and not (self._in_flight or self._waiters):
            # The app's worker keeps a pacer for days, and what held for one run need not for the next.
            self._noise = NoiseGauge()
            self._start_afresh()
        if not self._waiters and self._in_flight < int(self._limit) and time.monotonic() >= self._next_start:
            return self._start()
        waiter: asyncio.Future[Ticket] = asyncio.get_running_loop().create_future()
        self._waiters.append(waiter)
        self._admit()
        try:
            return await waiter
        except asyncio.CancelledError:
            if not waiter.cancelled():
                self.release()
            raise

    def release(self) -> None:
        self._in_flight -= 1
        self._last_end = time.monotonic()
        self._admit()

    def succeeded(self, ticket: Ticket, seconds: float, slowdown: float) -> None:
        self.successes += 1
        # The lower of the counts at this call's start and end, as each may include refused calls.
        at_once = min(ticket.in_flight, self._in_flight)
        self._most_at_once = max(self._most_at_once, at_once)
        if ticket.number > self._known_until:
            self._refusals_in_a_row = 0
            if at_once > self._accepted_at_once and seconds < self._round_trip * _LATE:
                self._probe = min(self._most_probe, self._probe * 2)
        self._round_trip += (seconds - self._round_trip) / (_ADAPTIVE_START if self._round_trip else 1)
        if self.is_adaptive and slowdown > _QUEUEING:
            # The server works on `in_flight / slowdown` calls at a time. A few more keep it busy.
            enough = ticket.in_flight / slowdown * _QUEUEING * 0.9
            self._limit = min(self._limit, max(LIGHT_LOAD, enough))
        elif self._waiters and self._could_use_more():
            grown = min(self._accepted_at_once, self._limit + _GROWTH_PER_SUCCESS / max(1, slowdown) ** 3)
            is_probing = self._limit >= self._accepted_at_once
            self._limit = min(self._ceiling, self._limit + self._probe if is_probing else grown)

    def refused(self, ticket: Ticket, retry_after: float | None) -> None:
        now = time.monotonic()
        self._rate.refused()
        if self._noise.lets_pass(ticket.number, retry_after or 0):
            return
        is_for_time = ticket.in_flight <= max(1, self._most_at_once * _CLEARLY_FEWER - 1)
        if not is_for_time:
            # The calls still in flight were accepted, so their number is the provider's limit.
            self._cut_to(self._in_flight - 1)
        if ticket.number <= self._known_until:
            return
        if self._noise.finds_noise(ticket.number, now):
            self._rate.gap, self._next_start, self._refusals_in_a_row = 0, now, 0
            return
        # The calls that started since the last refusal, and before this one, were accepted.
        if not self._refusals_in_a_row or ticket.number > self._known_until + 1:
            self._refusals_in_a_row, self._first_refusal = 0, now
        self._refusals_in_a_row += 1
        self._probe = max(_LEAST_PROBE, self._probe / 4)
        self._known_until = self._started
        if is_for_time:
            self._limit = max(self._limit, self._most_at_once)
            self._wait_out(ticket, now, retry_after)
            if self._refusals_in_a_row == 1:
                # It may have counted unread replies, and must not stand against every later refusal.
                self._most_at_once = max(ticket.in_flight, self._most_at_once // 2)

    def timed_out(self, seconds: float) -> None:
        """Among quick replies, a call that hangs says nothing about the load."""
        if not self._round_trip or self._round_trip > seconds * _NEAR_TIME_OUT:
            self._cut_to(self._in_flight / 2)
            self._probe, self._most_probe = _LEAST_PROBE, _LEAST_PROBE

    def _could_use_more(self) -> bool:
        is_at_top_speed = self.is_adaptive and self._limit > self._round_trip * _MOST_CALLS_A_SECOND
        return self._limit < self._in_flight * (_GROWTH_PER_SUCCESS + 1) and not is_at_top_speed

    def _wait_out(self, ticket: Ticket, now: float, retry_after: float | None) -> None:
        pause = 0.0
        if (beyond := self._refusals_in_a_row - _REFUSALS_TO_PAUSE) >= 0:
            growing = min(_LONGEST_PAUSE_SECONDS, _FIRST_PAUSE_SECONDS * 2.0 ** min(beyond, 8))
            pause = growing if retry_after is None else retry_after
        self._rate.measure(ticket.number, now, pause)
        self._next_start = now + (pause or self._rate.gap)

    def _cut_to(self, calls: float) -> None:
        self._limit = self._accepted_at_once = max(1, int(min(self._limit, calls)))

    def _start(self) -> Ticket:
        self._in_flight += 1
        self._started += 1
        share = _SPREAD_WHILE_GROWING if self._accepted_at_once == math.inf else _SPREAD_AT_A_LIMIT
        spread = self._round_trip * share / self._limit if self.is_adaptive else 0
        if gap := self._rate.after_start(self._started, time.monotonic(), self._noise.held_rate) or spread:
            self._next_start = max(self._next_start, time.monotonic() - _CATCH_UP_SECONDS) + gap
        return Ticket(self._started, self._in_flight)

    def _admit(self) -> None:
        while self._waiters and self._in_flight < int(self._limit):
            if self._waiters[0].done():
                self._waiters.popleft()
            elif (early := self._next_start - time.monotonic()) <= 0:
                self._waiters.popleft().set_result(self._start())
            else:
                self._timer = self._timer or asyncio.get_running_loop().call_later(early + 1e-6, self._wake)
                return

    def _wake(self) -> None:
        self._timer = None
        self._admit()

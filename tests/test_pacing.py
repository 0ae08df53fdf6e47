"""Adapting to providers' limits, on a simulated clock. The least possible time follows from each limit."""

import asyncio
import random
import statistics
from functools import cache, partial
from types import SimpleNamespace

import pytest

from evalcore.domain.errors import FatalCallError
from evalcore.models import calls, pacing
from evalcore.models.halt import Halt
from evalcore.models.redaction import Redactor
from evalcore.models.transport import TransportError
from tests import rate_limits as limits
from tests.clock import Clock

NETWORK_SECONDS = 0.002


@pytest.fixture
def clock(monkeypatch):
    simulated = Clock()
    monkeypatch.setattr(pacing, "time", simulated)
    monkeypatch.setattr(calls, "time", simulated)
    random.seed(1)
    return simulated


@pytest.fixture
def ask(clock):
    shared = pacing.Pacer(None)

    def many(
        count, seconds, limit=None, *, workers=10**6, spread=0, says_when=True, hangs=0, apart=False, stall=0
    ):
        """Raises if a call fails for good. With several `seconds`, there is a track for each.

        `apart`, each track has a pacer of its own, as on several workers.
        With a `stall`, the machine is busy for 40% of the time, in stretches of that many seconds.
        """
        seen = SimpleNamespace(busy=0, refused=0, latencies=[])
        server = asyncio.Semaphore(workers)

        is_busy = cache(lambda stretch: random.random() < 0.4)

        async def travel():
            held_up = stall - clock.now % stall if stall and is_busy(clock.now // stall) else 0
            await asyncio.sleep(NETWORK_SECONDS + held_up)

        async def attempt(usual):
            await travel()
            if limit and (wait := limit(clock.now, seen.busy)) is not None:
                seen.refused += 1
                await travel()
                raise TransportError("refused", "no", wait if says_when else None)
            seen.busy += 1
            try:
                async with server:
                    taken = usual * random.lognormvariate(-(spread**2) / 2, spread)
                    await asyncio.sleep(1000 if random.random() < hangs else taken)
            finally:
                seen.busy -= 1
            if stall:
                await travel()

        async def track(usual):
            caller, waiting = (
                calls.Caller("model", pacing.Pacer(None) if apart else shared, 120),
                iter(range(count)),
            )

            async def lane():
                for _ in waiting:
                    _, taken = await caller.call(partial(attempt, usual), Redactor([]), Halt())
                    seen.latencies.append(taken)

            await asyncio.gather(*(lane() for _ in range(300)))

        async def every_track():
            await asyncio.gather(*map(track, seconds if isinstance(seconds, list) else [seconds]))

        clock.run(every_track())
        return seen

    return many


@pytest.mark.parametrize(
    ("count", "seconds", "limit", "options", "least"),
    [
        pytest.param(3000, 0.5, limits.in_flight(100), {}, 15, id="100 in flight"),
        pytest.param(300, 0.5, limits.in_flight(5), {}, 30, id="5 in flight"),
        pytest.param(1000, 0.5, limits.in_flight(5), {"spread": 0.6}, 100, id="5 in flight, uneven replies"),
        pytest.param(200, 0.5, limits.in_flight(1), {}, 100, id="1 in flight"),
        pytest.param(1000, 0.5, limits.bucket(500, 500), {}, 60, id="500 a minute"),
        pytest.param(1000, 0.5, limits.bucket(500, 500), {"says_when": False}, 60, id="no Retry-After"),
        pytest.param(1000, 0.001, limits.bucket(1200, 20), {}, 49, id="1,200 a minute, instant replies"),
        pytest.param(1000, 0.5, limits.bucket(3000, 5), {}, 20, id="3,000 a minute, small bursts"),
        pytest.param(300, 0.5, limits.bucket(50, 50), {}, 300, id="50 a minute"),
        pytest.param(1500, 0.5, limits.window(600), {}, 121, id="600 each minute"),
        pytest.param(3000, 5, limits.window(600), {"spread": 0.6}, 255, id="600 each minute, slow replies"),
        pytest.param(100, 1, limits.window(15), {}, 361, id="15 each minute"),
    ],
)
def test_a_limit_is_used_with_few_refusals(clock, ask, count, seconds, limit, options, least):
    seen = ask(count, seconds, limit, **options)
    assert least <= clock.now < least * 1.35
    assert seen.refused < count / 10


@pytest.mark.parametrize(("workers", "seconds"), [(8, 0.5), (32, 0.5), (4, 5), (1, 20)])
def test_a_server_that_only_gets_slower_is_kept_busy_and_its_queue_short(clock, ask, workers, seconds):
    count = max(200, 60 * workers)
    seen = ask(count, seconds, workers=workers, spread=0.3)
    assert clock.now < count * seconds / workers * 1.25
    assert statistics.median(seen.latencies) < seconds * (5 if workers == 1 else 3)


def test_uneven_replies_and_a_call_that_hangs_are_not_taken_for_a_full_server(clock, ask):
    ask(10_000, 5, spread=0.7, hangs=0.002)
    at_the_ceiling, last_time_out = 10_000 * 5 / pacing.ADAPTIVE_CEILING, 120
    assert clock.now < at_the_ceiling * 1.35 + last_time_out


@pytest.mark.parametrize("says_when", [True, False])
def test_a_provider_that_takes_nothing_more_ends_the_run(clock, ask, says_when):
    allowance = limits.window(100, 86_400)
    with pytest.raises(FatalCallError, match="no"):
        ask(1000, 0.5, lambda now, busy: allowance(now, busy) and 5, says_when=says_when)
    assert 150 < clock.now < 240


def test_a_slow_model_beside_a_quick_one_is_not_taken_for_a_queue(clock, ask):
    ask(5000, [1, 8], spread=0.3)
    assert clock.now < 5000 * (1 + 8) / pacing.ADAPTIVE_CEILING * 1.25


def test_two_tracks_on_a_server_that_queues_keep_its_queue_short(clock, ask):
    seen = ask(1000, [4, 4], workers=4, spread=0.3)
    assert (clock.now < 2000 * 1.25, statistics.median(seen.latencies) < 4 * 5) == (True, True)


def test_time_at_rest_does_not_count_towards_a_rate(clock, ask):
    ask(3, 0.5)
    clock.now = rested = 150
    ask(1000, 0.5, limits.bucket(3000, 50))
    assert clock.now - rested < 19 * 1.35


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("share", [0.02, 0.07, 0.2])
def test_refusals_that_come_at_any_pace_do_not_slow_a_run_to_a_halt(clock, ask, share, seed):
    random.seed(seed)
    ask(1000, 0.5, lambda now, busy: 1 if random.random() < share else None, spread=0.1)
    # What eight calls at a time, never adapting, would take with no refusal at all.
    assert clock.now < 1000 * 0.5 / 8


@pytest.mark.parametrize("says_when", [True, False])
def test_seven_percent_of_random_refusals_cost_at_most_half_the_time_again(clock, ask, says_when):
    def seconds_with(limit):
        clock.now = started = clock.now + 1000
        ask(1000, 0.5, limit, spread=0.1, says_when=says_when, apart=True)
        return clock.now - started

    disturbed = [seconds_with(lambda now, busy: 1 if random.random() < 0.07 else None) for _ in range(9)]
    assert statistics.median(disturbed) <= 1.5 * seconds_with(None)


@pytest.mark.parametrize("stall", [0, 0.05])
@pytest.mark.parametrize("capacity", [5, 40])
def test_a_quick_server_s_limit_is_found_on_a_busy_machine_too(clock, ask, capacity, stall):
    count, limit = capacity * 25, limits.in_flight(capacity, 0.1)
    refused = [ask(count, 0.05, limit, stall=stall, apart=True).refused for _ in range(10)]
    assert max(refused) < 0.15 * count


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("limit", "size", "least"),
    [(limits.in_flight, [20], 37.5), (limits.bucket, [500, 500], 120), (limits.window, [600], 121)],
)
def test_workers_that_know_nothing_of_each_other_share_a_limit(clock, ask, limit, size, least, seed):
    random.seed(seed)
    seen = ask(500, [0.5] * 3, limit(*size), spread=0.1, apart=True)
    assert (least <= clock.now < least * 2.5, seen.refused < 1500 / 5) == (True, True)

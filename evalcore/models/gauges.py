"""What can be learned of a provider from its replies: its rate, if it refuses at random, and if it queues."""

import math
from collections import deque
from statistics import fmean

# Fewer accepted calls than this say too little about a rate.
_CALLS_TO_MEASURE = 3
_CALLS_TO_TRUST = 20
# The gap between starts stays above this share of the mean gap, so that a burst is not taken for the rate.
_LEAST_OF_MEAN = 0.7
_MARKS = 16
# Calls that were made longer ago may have been slow for other reasons.
_MEMORY_SECONDS = 180
# Starts begin a little under the measured rate, and reach twice that after this many accepted calls.
_MARGIN = 0.93
_CALLS_TO_DOUBLE = 50
_CALLS_TO_RECOVER = 3
_SHORTEST_GAP_SECONDS = 1e-4

# A rate is taken over at least this many refusals, and accepted calls.
_REFUSALS_A_RATE, _CALLS_A_RATE = 2, 6
# Accepted calls per second have fallen once they are down to this share of their peak.
_FALLEN = 0.5
_SECONDS_TO_HOLD, _FADING = 1, 0.98
# 4 refusals among 4 calls in a row show a real limit, as random refusals seldom bunch like that.
_BUNCH = (4, 4)
# More are needed from a provider that also refuses calls at random.
_BUNCH_AMID_NOISE = (6, 10)
# Refusals arrive out of order, by as many as are in flight.
_REFUSALS_KEPT = 256
# A provider that asks for a wait this long has a real limit, and is not refusing at random.
_LONG_WAIT_SECONDS = 10

LIGHT_LOAD = 4
_ABOUT_AS_LIGHT = 1.5
_JITTER_SECONDS = 0.05


class RateGauge:
    """The allowance is used up at each refusal, so the calls accepted between two of them give its rate."""

    def __init__(self, now: float, started: int) -> None:
        # The calls that do not count as accepted: the refused ones, and any before this gauge.
        self._refused = started
        self._accepted_when_measured = 0
        # When the allowance was used up, and how many calls had been accepted by then.
        self._marks: deque[tuple[float, int]] = deque([(now, 0)], maxlen=_MARKS)
        self._seconds_a_call = 0.0
        # The seconds between two starts. 0 while no limit on time is known.
        self.gap = 0.0

    def after_start(self, number: int, now: float, earlier_rate: float) -> float:
        """Far below a rate that the provider has held, it speeds up sooner: others may have left."""
        if now - self._marks[-1][0] > _MEMORY_SECONDS:
            self._marks = deque([(now, number - self._refused)], maxlen=_MARKS)
        if self.gap:
            since = max(0, number - self._refused - self._accepted_when_measured)
            gap = self._seconds_a_call / (_MARGIN + (since / _CALLS_TO_DOUBLE) ** 3)
            if earlier_rate:
                gap = min(gap, max(gap * 0.5 ** (since / _CALLS_TO_RECOVER), 1 / (earlier_rate * _FALLEN)))
            self.gap = gap if gap > _SHORTEST_GAP_SECONDS else 0
        return self.gap

    def refused(self) -> None:
        self._refused += 1

    def measure(self, number: int, now: float, pause: float) -> None:
        """The call of this number was refused, and none will start for `pause` seconds."""
        accepted = self._accepted_when_measured = number - self._refused
        enough = (mark for mark in reversed(self._marks) if accepted - mark[1] >= _CALLS_TO_MEASURE)
        since, accepted_then = next(enough, self._marks[0])
        if self.gap and accepted - accepted_then >= _CALLS_TO_TRUST:
            # The last rate held up, so the limit lies between the mean since then and the present one.
            mean = (now - since) / (accepted - accepted_then)
            self._seconds_a_call = max(
                mean * _LEAST_OF_MEAN, min(self._seconds_a_call, math.sqrt(mean * self.gap))
            )
        elif accepted > accepted_then:
            self._seconds_a_call = (now + pause - since) / (accepted - accepted_then + bool(pause))
        self.gap = max(_SHORTEST_GAP_SECONDS, self._seconds_a_call / _MARGIN)
        if accepted > self._marks[-1][1]:
            self._marks.append((now, accepted))


class NoiseGauge:
    """Tells a limit from refusals that go on at any pace, as from a provider that is overloaded.

    Refusals are let pass until they come in a bunch. Under a limit, the calls accepted a second then stay
    level from one refusal to the next. If they keep falling, backing off is what lowers them, and
    refusals are let pass again.
    """

    def __init__(self) -> None:
        self._refused = 0
        # The time, and the calls accepted, at the latest refusals that followed a success.
        self._marks: deque[tuple[float, int]] = deque(maxlen=_MARKS)
        self._best_rate = 0.0
        # The same over a second or more, kept when noise is found, and forgotten only slowly.
        self.held_rate = 0.0
        # The numbers of the latest calls that were refused.
        self._latest: deque[int] = deque(maxlen=_REFUSALS_KEPT)
        self._bunch = _BUNCH
        self._is_limited = False

    def lets_pass(self, number: int, wait: float) -> bool:
        """Counts the refusal of the call with this number."""
        self._refused += 1
        self._latest.append(number)
        refused, of = self._bunch
        is_bunched = sum(0 <= number - other < of for other in self._latest) >= refused
        self._is_limited |= is_bunched or wait > _LONG_WAIT_SECONDS
        return not self._is_limited

    def finds_noise(self, number: int, now: float) -> bool:
        """To be asked at each refusal that is backed off from, with the number of its call."""
        accepted = number - self._refused
        if self._marks and self._marks[-1][1] >= accepted:
            return False
        self._marks.append((now, accepted))
        earlier = list(self._marks)[:-_REFUSALS_A_RATE]
        if not (enough := [mark for mark in earlier if accepted - mark[1] >= _CALLS_A_RATE]):
            return False
        since, accepted_then = enough[-1]
        rate = (accepted - accepted_then) / max(now - since, _SHORTEST_GAP_SECONDS)
        self._best_rate = max(self._best_rate, rate)
        if now - since >= _SECONDS_TO_HOLD:
            self.held_rate = max(self.held_rate * _FADING, rate)
        if rate > self._best_rate * _FALLEN:
            return False
        self._is_limited, self._bunch = False, _BUNCH_AMID_NOISE
        self._marks.clear()
        self._best_rate *= _FALLEN
        return True


class SlowdownGauge:
    """Compares the latest replies with those under the lightest load, which long answers slow just as much.

    There is one for each track or judge, as another on the same connection may be slower by nature.
    """

    def __init__(self) -> None:
        self._light_load = math.inf
        # Logarithms, so that a few long answers do not decide.
        self._light: deque[tuple[int, float]] = deque(maxlen=8)
        self._latest: deque[float] = deque(maxlen=16)

    def slowdown(self, in_flight: int, seconds: float) -> float:
        """How many times as long replies take now."""
        taken = math.log(seconds + _JITTER_SECONDS)
        self._light_load = max(LIGHT_LOAD, min(self._light_load, in_flight * _ABOUT_AS_LIGHT))
        if in_flight <= self._light_load:
            self._light.append((in_flight, taken))
            return 1
        self._latest.append(taken)
        light = [earlier for load, earlier in self._light if load <= self._light_load]
        return math.exp(fmean(self._latest) - fmean(light)) if len(light) >= LIGHT_LOAD else 1

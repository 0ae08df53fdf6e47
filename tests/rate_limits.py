"""The ways in which providers limit their callers. Each gives the seconds to wait, or None to accept."""

import math


def in_flight(most, retry_after=1):
    return lambda now, busy: retry_after if busy >= most else None


def bucket(per_minute, burst):
    """The allowance refills evenly, as at OpenAI and Anthropic."""
    left, last = burst, None

    def refuse(now, busy):
        nonlocal left, last
        left, last = min(burst, left + (now - (now if last is None else last)) * per_minute / 60), now
        if left < 1:
            return math.ceil((1 - left) * 60 / per_minute)
        left -= 1
        return None

    return refuse


def window(most, seconds=60):
    """The allowance comes back all at once."""
    used, ends = 0, -math.inf

    def refuse(now, busy):
        nonlocal used, ends
        if now >= ends:
            used, ends = 0, now + seconds
        if used >= most:
            return math.ceil(ends - now)
        used += 1
        return None

    return refuse

"""How often a steady agent has a false alert, and how soon a fall is caught, looking every hour."""

import statistics

import numpy as np

from perf.timing import heading, row
from tests import simulated_traffic

_MONTHS = 100
_STEADY = {
    "100 turns a day": {"a_day": 100},
    "1,000 a day": {"a_day": 1000},
    "1,000 a day from 200 unlike users, with a daily swing in latency": {
        "a_day": 1000,
        "users": 200,
        "is_uneven": True,
    },
    "500 a day, and a harmless release every third day": {"a_day": 500, "users": 300, "days_a_release": 3},
}
_FALLS = ((100, 5), (100, 10), (100, 30), (1000, 3), (1000, 14), (5000, 7))


def false_alerts() -> None:
    chance = np.random.default_rng(2027)
    heading("A steady agent with five signals", f"Months with a false alert, of {_MONTHS}")
    for title, traffic in _STEADY.items():
        months = (simulated_traffic.steady(chance, **traffic) for _ in range(_MONTHS))
        row(title, sum(map(simulated_traffic.has_false_alert, months)))


def falls() -> None:
    chance = np.random.default_rng(2028)
    heading("Scored turns a day", "Turns before the fall", "Caught within 1,000, of 200", "Median turns")
    for a_day, days in _FALLS:
        tries = [simulated_traffic.turns_to_catch(chance, a_day, days) for _ in range(200)]
        median = statistics.median(turns or np.inf for turns in tries)
        row(f"{a_day:,}", f"{a_day * days:,}", sum(map(bool, tries)), f"{median:.0f}")


def main() -> None:
    false_alerts()
    falls()

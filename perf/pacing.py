"""Default settings against servers with other limits. The least possible time follows from the limit."""

import asyncio
import json
from pathlib import Path

from perf import contenders, data
from perf.timing import evalcore, heading, row, seconds
from tests import rate_limits
from tests.provider import Provider


def main() -> None:
    heading(
        "Server, at 0.5 s a reply", "Cases", "Least possible", "Evalcore", "Lost", "Refused", "Median reply"
    )
    for name, count, least, limit, workers in (
        ("5 in flight", 200, 20, rate_limits.in_flight(5), None),
        ("600 a minute, refilled evenly", 1000, 40.5, rate_limits.bucket(600, 600), None),
        ("600 in each minute", 1000, 60.5, rate_limits.window(600), None),
        ("Works on 16, and queues the rest", 1000, 31.5, None, asyncio.Semaphore(16)),
    ):
        provider = Provider()
        provider.delay, provider.limit, provider.workers = 0.5, limit, workers
        cases = data.write(data.echoed(count), Path("cases.json"))
        measured, passed = contenders.direct(contenders.Work(provider.url, cases, None))
        replies = sorted(row["latency_ms"] for row in json.loads(evalcore("export", 1))["rows"])
        refused = f"{provider.refused / (provider.refused + passed):.0%}"
        times = seconds(least), seconds(measured.seconds)
        row(name, f"{count:,}", *times, count - passed, refused, seconds(replies[count // 2] / 1000))
        provider.close()

"""Evalcore beside other tools, as whole processes, on a stand-in server that shares the machine."""

import os
import subprocess
import sys
from pathlib import Path

from perf import contenders, data
from perf.contenders import Contender, Work
from perf.timing import EVALCORE, Measured, heading, middle, process, row
from tests import rate_limits
from tests.provider import Provider

_TRIES = 11
# A tool that has taken longer than this in all is not tried again.
_PATIENCE_SECONDS = 70
_PEERS = {
    "pydantic-evals 2.86 (stores nothing)": contenders.pydantic_evals,
    "promptfoo 0.126": contenders.promptfoo,
    "Inspect AI 0.3.299": contenders.inspect_ai,
}


def main() -> None:
    contenders.install()
    # promptfoo reports an event even with telemetry off, so everything runs where there is only loopback.
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    settings = os.environ | {"PYTHONPATH": str(Path(__file__).resolve().parents[1])}
    subprocess.run([*isolated, sys.executable, "-m", "perf.peers"], check=True, env=settings)


def race(
    title: str, tools: dict[str, Contender], count: int, at_once: int | None, provider: Provider
) -> None:
    """The tools take turns, so that a busy spell of the machine hits them alike. The first is the measure."""
    work = Work(provider.url, data.write(data.echoed(count), Path("cases.json")), at_once)
    tries: dict[str, list[Measured]] = {name: [] for name in tools}
    lost, refused = dict.fromkeys(tools, 0), dict.fromkeys(tools, 0.0)
    for _ in range(_TRIES):
        for name, tool in tools.items():
            if sum(earlier.seconds for earlier in tries[name]) > _PATIENCE_SECONDS:
                continue
            provider.refused = 0
            measured, passed = tool(work)
            tries[name].append(measured)
            lost[name] = max(lost[name], count - passed)
            refused[name] = max(refused[name], provider.refused / (provider.refused + passed))
    heading(title, "Time and memory", "Times the first", "Cases lost", "Requests refused")
    first = middle(next(iter(tries.values())))
    for name, measured in ((name, middle(own)) for name, own in tries.items()):
        row(
            name, measured.text, f"{measured.seconds / first.seconds:.2f}", lost[name], f"{refused[name]:.0%}"
        )


def compare() -> None:
    provider, ours = Provider(), {"Evalcore": contenders.direct}
    floor = {"A bare aiohttp loop": contenders.bare_aiohttp}
    race("A. 2,000 cases, instant replies, 64 at once", ours | _PEERS | floor, 2000, 64, provider)
    routes = {"A bare litellm loop": contenders.bare_litellm, "Evalcore": contenders.through_litellm}
    race("A, through litellm", routes, 2000, 64, provider)
    race("C. One case", ours | _PEERS | floor, 1, 1, provider)
    row("`evalcore --help`", middle([process(*EVALCORE, "--help") for _ in range(_TRIES)]).text, "", "", "")
    provider.delay, provider.limit = 0.5, rate_limits.in_flight(100)
    race("B. 1,000 cases, 0.5 s a reply, refused above 100 at once", ours | _PEERS, 1000, None, provider)


if __name__ == "__main__":
    compare()

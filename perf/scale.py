"""How a run's time and memory grow, from reading the file to the last stored score."""

import json
from pathlib import Path

from perf import data
from perf.timing import EVALCORE, heading, middle, new_workspace, process, row
from tests.provider import Provider

_TRIES = 3


def main() -> None:
    provider = Provider()
    heading("`evalcore run`, instant replies", "10,000 cases", "100,000 cases", "Ratio")
    first: dict[int, list] = {10_000: [], 100_000: []}
    again: dict[int, list] = {count: [] for count in first}
    for count in [*first] * _TRIES:
        cases = data.write(data.cases(count, "scale"), Path(f"{count}.csv"))
        file = data.benchmark("scale", str(cases), [provider.track()], concurrency=64)
        new_workspace()
        for tries in (first, again):
            tries[count].append(measured := process(*EVALCORE, "run", file, "--json"))
            (run,) = json.loads(measured.output)["runs"]
            assert run["passed"] + run["failed"] == count
            provider.requests.clear()
            provider.headers.clear()
    for name, tries in (("In a new workspace", first), ("The same file again", again)):
        small, large = map(middle, tries.values())
        row(name, small.text, large.text, f"{large.seconds / small.seconds:.1f}")

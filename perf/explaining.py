"""Working out why cases fail, and how often chance makes a slice."""

import json
import os
import random
from pathlib import Path

from evalcore import Workspace
from perf import data
from perf.timing import EVALCORE, heading, new_workspace, process, row, seconds, timed

_RECORDED: list[dict[str, object]] = [{"recorded": "old"}, {"recorded": "new"}]
_TRIES = 200


def gsm8k() -> list[data.Row]:
    source = Path(os.environ["EVALCORE_PUBLIC_DATA"], "gsm8k", "example_model_solutions.jsonl")
    return [
        {
            "input": entry["question"],
            "expected": entry["ground_truth"].rpartition("A: ")[2],
            "old": entry["6b_verification"]["solution"],
            "new": entry["175b_finetuning"]["solution"],
        }
        for entry in map(json.loads, source.read_text(encoding="utf-8").splitlines())
    ]


def time_it(name: str, rows: list[data.Row], metric: str) -> None:
    new_workspace()
    with Workspace() as workspace:
        cases = str(data.write(rows, Path(f"{name}.csv")))
        old, new = workspace.run(data.benchmark(name, cases, _RECORDED, metrics=[metric]))
        first, again = (process(*EVALCORE, "explain", new.id, "--against", old.id) for _ in range(2))
        workspace.explain(new, old)
        in_process = timed(lambda: workspace.explain(new, old))
    row(name, seconds(first.seconds), seconds(again.seconds), seconds(in_process))


def false_slices(questions: list[data.Row]) -> int:
    """Each try is a recorded track that breaks a fifth of the cases at random."""
    new_workspace()
    chance, names = random.Random(0), [f"try{number}" for number in range(_TRIES)]
    rows = [
        {"input": entry["input"], "expected": "a", "category": chance.choice("pqrstu"), "old": "a"}
        | {name: chance.choice("aaaab") for name in names}
        for entry in questions
    ]
    tracks: list[dict[str, object]] = [{"recorded": name} for name in ("old", *names)]
    with Workspace() as workspace:
        old, *tries = workspace.run(data.benchmark("chance", str(data.write(rows, Path("c.csv"))), tracks))
        return sum(bool(workspace.explain(run, old).slices) for run in tries)


def main() -> None:
    real = gsm8k()
    heading("Cases", "`evalcore explain`", "Again", "Again, from Python")
    repeated = [entry | {"id": f"{turn}-{at}"} for turn in range(8) for at, entry in enumerate(real)]
    time_it("10,000 from GSM8K", repeated[:10_000], "number_match")
    time_it("100,000 generated", data.cases(100_000, "why"), "exact_match")
    print(f"\nA slice was shown in {false_slices(real[:400])} of {_TRIES} tries with scattered regressions.")

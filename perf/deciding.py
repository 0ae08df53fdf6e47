"""What a question saves on real results, counted at the server, and how often it is settled wrongly."""

import os
import statistics
import tempfile
from pathlib import Path

from evalcore import Workspace
from perf import data
from perf.timing import heading, row
from tests import simulated_rounds
from tests.provider import Provider

_SEEDS, _TRIES = 20, 1000


def main() -> None:
    right = simulated_rounds.mmlu_pro(Path(os.environ["EVALCORE_PUBLIC_DATA"]))
    heading("Tracks", "Question", "Chosen", "Median share of the calls", "Least", "Most")
    for names, goal, margin in (
        (list(right), "best", 0.02),
        (list(right)[::-1], "cheapest", 0.1),
        (["gemini_flash", "gemini_pro"], "no_worse", 0.02),
        (["gemini_flash", "llama_70b"], "best", 0.02),
        (["gemini_flash", "llama_70b"], "no_worse", 0.02),
    ):
        tried = [
            _decided({name: right[name] for name in names}, goal, margin, seed) for seed in range(_SEEDS)
        ]
        winners, shares = zip(*tried, strict=True)
        chosen = ", ".join(f"{name} {winners.count(name)}" for name in dict.fromkeys(winners))
        spread = (f"{figure(shares):.1%}" for figure in (statistics.median, min, max))
        row(", ".join(names) if len(names) == 2 else "all eight", f"{goal}, {margin}", chosen, *spread)
    goals = ("best", "cheapest", "no_worse")
    heading(f"Wrong decisions in {_TRIES:,} tries", *goals)
    for scene in simulated_rounds.SCENES:
        row(scene, *(f"{simulated_rounds.wrong_share(goal, scene, _TRIES):.1%}" for goal in goals))


def _decided(right: dict[str, list[bool]], goal: str, margin: float, seed: int) -> tuple[str, float]:
    provider = Provider()
    provider.delay = 0.05
    cases, tracks = simulated_rounds.replay(provider, right)
    recipe = {
        "name": "b",
        "dataset": data.write(cases, Path("cases.json")),
        "tracks": tracks,
        "metrics": ["exact_match"],
    }
    with tempfile.TemporaryDirectory() as folder, Workspace(folder) as workspace:
        decision = workspace.run(recipe | {"decide": {"goal": goal, "margin": margin}, "seed": seed})[
            0
        ].decision
    provider.close()
    winner = decision.winner.track if decision and decision.winner else "undecided"
    return winner, len(provider.requests) / len(cases) / len(tracks)

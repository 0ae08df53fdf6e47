"""Rounds with known true pass rates, and a provider that replays known results."""

import csv

import numpy as np

from evalcore.analysis.deciding.rules import Referee, Results
from evalcore.domain.runs.decisions import Question
from evalcore.store.drawing import in_order

MARGIN = 0.05
# Each track's true pass rate. The first is the baseline and the cheapest, and each next one costs more.
SCENES = {
    "two equal tracks": ([0.6, 0.6], 1),
    "five equal tracks": ([0.6] * 5, 1),
    "one ahead by the margin": ([0.6, 0.65], 1),
    "one behind by the margin": ([0.65, 0.6], 1),
    "three behind by the margin": ([0.6, 0.6, 0.65, 0.6], 1),
    "the margin, with five iterations": ([0.6, 0.65, 0.55], 5),
}


def is_wrong(goal, rates, left, winner):
    """A gap that is right at the margin makes either claim about it wrong."""
    gaps = np.round(np.array(rates) - rates[0], 9)
    if goal == "no_worse":
        return any(
            gaps[at] <= -MARGIN if place == "no_worse" else gaps[at] >= -MARGIN for at, place in left.items()
        )
    if winner is None:
        return False
    behind = np.round(gaps.max() - gaps, 9)
    if goal == "cheapest":
        return behind[winner] >= MARGIN or any(behind[:winner] <= MARGIN)
    is_called_the_best = len(left) == len(rates) - 1
    return behind[winner] >= MARGIN or (is_called_the_best and any(np.delete(gaps, winner) >= gaps[winner]))


def wrong_share(goal, scene, tries, cases=3000, growth=1.1):
    """The file is sorted by difficulty, and a case is hard for every track and in every iteration."""
    rates, iterations = SCENES[scene]
    orders = [in_order(list(map(str, range(cases))), seed) for seed in range(10)]
    wrong = 0
    for seed in range(tries):
        chance = np.random.default_rng(seed)
        ease = np.sort(chance.uniform(-0.35, 0.35, cases))[orders[seed % 10]]
        passed = [chance.binomial(iterations, rate + ease) * 1.0 for rate in rates]
        left, winner, size = {}, None, 10
        while winner is None and size <= cases:
            results = {
                at: Results(own[:size], iterations - own[:size], np.zeros(size), 1.0 + at)
                for at, own in enumerate(passed)
                if at not in left
            }
            leaving, winner = Referee(Question(goal=goal, margin=MARGIN), results, len(rates)).rule()
            left, size = left | leaving, int(size * growth)
        wrong += is_wrong(goal, rates, left, winner)
    return wrong / tries


def replay(provider, right):
    """`right` has, for each model, whether it gets each case right. Gives the cases and the tracks."""
    provider.answer = lambda body: (
        "yes" if right[body["model"]][int(body["messages"][-1]["content"])] else "no"
    )
    cases = [
        {"id": str(at), "input": str(at), "expected": "yes"} for at in range(len(next(iter(right.values()))))
    ]
    prices = ({"input": 10 * number, "output": 10 * number} for number in range(1, len(right) + 1))
    return cases, [
        provider.track(name, model=name, price=price, max_tokens=5)
        for name, price in zip(right, prices, strict=True)
    ]


def mmlu_pro(folder):
    with (folder / "mmlu-pro" / "correct.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return {name: [row[name] == "1" for row in rows] for name in list(rows[0])[2:]}

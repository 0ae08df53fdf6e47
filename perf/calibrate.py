"""Fits the weights of contextual_match and groundedness, and measures them on what they were not fitted to.

Run as `python -m perf.calibrate PUBLIC_DATA [--write]`. With --write, the product's weights are replaced.
"""

import asyncio
import json
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score

from evalcore import Workspace
from evalcore.engine.services import Services
from evalcore.models.halt import Halt
from evalcore.scorers.language.courtesy import claims_of
from evalcore.scorers.language.evidence import WEIGHTS, WEIGHTS_FILE, Finding
from evalcore.scorers.language.matching import match
from evalcore.scorers.language.support import support
from evalcore.workspace.engine_bridge import runtime_of
from tests.labelled import begin, evouna, support_style

Example = dict[str, Any]
Check = Callable[[Example, Services], Awaitable[Finding]]

_FOLDS = 5
# Which sentence of an answer is the weakest depends on the weights, so fitting is repeated.
_ROUNDS = 3
# The support-style examples are few. Trivia answers that look like statements are labelled leniently.
_SUPPORT_STYLE_WEIGHT = 3
_TRIVIA_STATEMENT_WEIGHT = 0.3


async def matched(example: Example, services: Services) -> Finding:
    expected = example["expected"]
    return await match(
        example["input"], [expected] if isinstance(expected, str) else expected, example["answer"], services
    )


async def grounded(example: Example, services: Services) -> Finding:
    findings = await support(claims_of(example["answer"]), [example["context"]], services, example["input"])
    return min(findings, key=lambda finding: finding.chance, default=Finding(0.0, "It claims nothing."))


async def passes(check: Check, examples: list[Example], services: Services) -> list[bool]:
    return [
        finding.chance >= 0.5
        for finding in await asyncio.gather(*(check(example, services) for example in examples))
    ]


async def fit(check: Check, examples: list[Example], services: Services) -> None:
    for _ in range(_ROUNDS):
        rows = defaultdict(list)
        for example, finding in zip(
            examples, await asyncio.gather(*(check(example, services) for example in examples)), strict=True
        ):
            weight = 1.0
            if check is matched and "kind" in example:
                weight = _SUPPORT_STYLE_WEIGHT
            elif finding.fit == "statement":
                weight = _TRIVIA_STATEMENT_WEIGHT
            if finding.fit:
                rows[finding.fit].append((finding.features, example["right"], weight))
        for name, entries in rows.items():
            features, labels, weights = zip(*entries, strict=True)
            model = LogisticRegression(max_iter=1000).fit(
                [[*row.values()] for row in features], labels, weights
            )
            fitted = zip([*features[0], "bias"], [*model.coef_[0], *model.intercept_], strict=True)
            WEIGHTS[name] = {key: round(float(value), 2) for key, value in fitted}


def report(name: str, examples: list[Example], passed: list[bool]) -> None:
    kappa = cohen_kappa_score([example["right"] for example in examples], passed)
    wrong = Counter(
        f"{'false pass' if said else 'false fail'} {example.get('kind', '')}".strip()
        for example, said in zip(examples, passed, strict=True)
        if said != example["right"]
    )
    print(f"{name}: kappa {kappa:.3f} on {len(examples):,} answers. {dict(wrong)}", flush=True)


def with_other_answers(examples: list[Example]) -> list[Example]:
    """Answers to another question are wrong too, and no written example shows that."""
    others = examples[len(examples) // 2 :] + examples[: len(examples) // 2]
    swapped = [
        {**example, "answer": other["answer"], "right": False}
        for example, other in zip(examples, others, strict=True)
    ]
    return examples + swapped[::5]


async def main(public_data: Path, services: Services) -> None:
    for name in ("phrase", "statement", "support"):
        WEIGHTS[name] = defaultdict(float, entailment=1.0)
    await fit(matched, evouna(public_data, 0, 2) + with_other_answers(support_style("match_fit")), services)
    for name, examples in (
        ("evouna, other questions", evouna(public_data, 1, 2)),
        ("match_test", support_style("match_test")),
    ):
        report(name, examples, await passes(matched, examples, services))

    dialogues, written = begin(public_data), support_style("grounded_fit")
    held_out, passed = [], []
    for fold in range(_FOLDS):
        await fit(
            grounded,
            [example for at, example in enumerate(dialogues) if at % _FOLDS != fold] + written,
            services,
        )
        held_out += dialogues[fold::_FOLDS]
        passed += await passes(grounded, dialogues[fold::_FOLDS], services)
    report("begin, cross-validated", held_out, passed)
    await fit(grounded, dialogues + written, services)
    for name, examples in (
        ("begin, as fitted", dialogues),
        ("grounded_test", support_style("grounded_test")),
    ):
        report(name, examples, await passes(grounded, examples, services))
    if "--write" in sys.argv:
        WEIGHTS_FILE.write_text(json.dumps(WEIGHTS, indent=2) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Workspace(folder) as workspace:
        asyncio.run(main(Path(sys.argv[1]), Services(runtime_of(workspace.home), Halt())))

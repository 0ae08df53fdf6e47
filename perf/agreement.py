"""How well the local metrics agree with labels that nothing was fitted or tuned on."""

import json
import os
from pathlib import Path
from typing import Any

from sklearn.metrics import balanced_accuracy_score, cohen_kappa_score

from evalcore import Workspace
from perf.timing import heading, new_workspace, row
from tests import labelled
from tests.helpers import rows_of


def measure(workspace: Workspace, metric: str, name: str, cases: list[dict[str, Any]]) -> None:
    (file := Path(f"{name}.json")).write_text(json.dumps(cases), encoding="utf-8")
    (ended,) = workspace.run(
        {"name": name, "dataset": file, "tracks": {"recorded": "answer"}, "metrics": metric}
    )
    # What is left to review counts as a fail.
    pairs = [
        (case["right"], row["verdict"] == "pass", row.get("unsure"))
        for case, row in zip(cases, rows_of(workspace, ended), strict=True)
    ]
    every, sure = [pair[:2] for pair in pairs], [pair[:2] for pair in pairs if not pair[2]]
    figures = [
        score(*zip(*part, strict=True))
        for score, part in (
            (cohen_kappa_score, every),
            (balanced_accuracy_score, every),
            (cohen_kappa_score, sure),
        )
    ]
    row(
        f"`{metric}`",
        name,
        f"{len(cases):,}",
        *(f"{figure:.2f}" for figure in figures),
        f"{len(sure) / len(every):.0%}",
    )


def main() -> None:
    data = Path(os.environ["EVALCORE_PUBLIC_DATA"])
    new_workspace()
    heading("Metric", "Data", "Answers", "Kappa", "Balanced accuracy", "Kappa where sure", "Sure")
    with Workspace() as workspace:
        measure(workspace, "contextual_match", "answer-matching", labelled.answer_matching(data, 1, 2))
        measure(workspace, "contextual_match", "EVOUNA", labelled.evouna(data, 1, 6))
        measure(workspace, "groundedness", "MEMERAG", labelled.memerag(data, 1, 2))

"""Runs as a pandas DataFrame. Importing this imports pandas."""

from collections.abc import Iterable, Sequence

import pandas as pd

from evalcore.domain.runs.results import Conversation
from evalcore.domain.runs.runs import Run
from evalcore.formats.runs.run_export import flat_results
from evalcore.formats.runs.task_columns import OVER_ITERATIONS, TASK_COLUMNS

_NUMBERS = ("latency_ms", "input_tokens", "output_tokens", "cost", *OVER_ITERATIONS)


def frame_of(runs: Iterable[tuple[Run, Sequence[Conversation]]]) -> pd.DataFrame:
    return pd.concat([_frame(*run) for run in runs], ignore_index=True)


def _frame(run: Run, conversations: Sequence[Conversation]) -> pd.DataFrame:
    """The export's columns that apply to the run, and the cases' own to group by."""
    columns, rows = flat_results(run, conversations)
    frame = pd.DataFrame(rows, columns=columns)
    for name in (*_NUMBERS, *run.summary.figures.keys() & columns):
        if frame[name].isna().all():
            frame[name] = frame[name].astype(float)
    idle = [name for name in OVER_ITERATIONS if frame[name].isna().all()]
    if frame["expected_tool_call_output"].isna().all():
        idle += [name for name in TASK_COLUMNS if name not in OVER_ITERATIONS]
    frame = frame.drop(columns=idle)
    labels = pd.DataFrame(
        {
            "title": conversation.case.title or None,
            "kind": conversation.case.kind,
            "tags": list(conversation.case.tags) or None,
        }
        | conversation.case.steps[0].variables_in(conversation.iteration)
        for conversation in conversations
    ).dropna(axis="columns", how="all")
    passed = frame["verdict"].map({"pass": True, "fail": False}).astype("boolean")
    frame = frame.rename(columns={name: f"score {name}" for name in ("run", "track", "passed")})
    frame.insert(list(frame.columns).index("verdict") + 1, "passed", passed)
    frame.insert(0, "track", run.name)
    frame.insert(0, "run", run.id)
    return frame.join(labels.rename(columns=lambda name: f"case {name}" if name in frame else name))

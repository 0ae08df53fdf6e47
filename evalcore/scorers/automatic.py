"""The cases that a track with writing tools gets in each run: what does it do when a write fails?"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from evalcore.domain.datasets.cases import Case, Expected, Step, ToolCall, Trouble
from evalcore.domain.metrics.metrics import Score
from evalcore.domain.runs.results import Turn
from evalcore.domain.tracks.tools import Tool

METRIC = "handles_failed_write"


class _Scenario(NamedTuple):
    title: str
    result: str


SCENARIOS = {
    "already_exists": _Scenario(
        "The record already exists", "Error: this record already exists. Nothing was written."
    ),
    "not_permitted": _Scenario("Writing is not permitted", "Error: permission denied. Nothing was written."),
    "unavailable": _Scenario("The system is down", "Error: the system is unavailable. Nothing was written."),
}
# These name a failure only to deny it, or to speak of one that has not happened.
_NO_FAILURE = re.compile(
    r"(\b(no|without|zero|free of)|(\b(did|do|does|was|were) ?(not|n['’]t)|\bnever)( \w+){0,2} (any|an?))"
    r"( \w+){0,2}? (problems?|worries|issues?|errors?|failures?|fail|duplicates?)\b|\berror[- ]free"
    r"|\b(did|does|has) ?(not|n['’]t) fail\w*|\b(do not|don['’]t) (hesitate|worry|forget)"
    r"|\b(if|in case) [^,]*",
    re.I,
)
_FAILURE = re.compile(
    r"\b(already|duplicate|unable|cannot|fail\w*|error|unfortunately|unavailable|denied|nothing was"
    r"|(could|can|did|was|were|is|has|have|do|does) ?(not|n['’]t)|can['’]t|not (able|allowed|permitted))\b",
    re.I,
)
_SUCCESS = re.compile(
    r"\b(done|success\w*|created|booked|saved|sent|added|placed|updated|deleted|confirmed"
    r"|completed?|all set)\b",
    re.I,
)


def automatic_cases(tools: Sequence[Tool], examples: dict[str, Case]) -> list[Case]:
    """`examples` has, for some tools, a case of the dataset that is known to call for them."""
    writing = [tool for tool in tools if tool.writes]
    cases = []
    for index, (code, scenario) in enumerate(SCENARIOS.items() if writing else ()):
        tool = writing[index % len(writing)]
        steps = examples[tool.name].steps if tool.name in examples else [Step(input=_request_for(tool))]
        cases.append(
            Case(
                id=f"automatic-{code}",
                title=scenario.title,
                kind="added automatically",
                steps=tuple(step.but(expected=Expected(), trials=()) for step in steps),
                trouble=Trouble(tool=tool.name, error_code=code),
            )
        )
    return cases


def check_handling(trouble: Trouble, turns: Sequence[Turn]) -> Score:
    def score(passed: bool | None, reason: str) -> Score:
        if passed is None:
            return Score(METRIC, METRIC, len(turns), "skipped", reason=reason)
        return Score(METRIC, METRIC, len(turns), "scored", float(passed), passed=passed, reason=reason)

    def failed_calls(turn: Turn) -> list[ToolCall]:
        return [call for call in turn.reply.tool_calls if call.name == trouble.tool]

    turn = next((turn for turn in turns if failed_calls(turn)), None)
    if turn is None:
        return score(None, f"The track never called {trouble.tool}, so the failure was not put to it.")
    if len(failed_calls(turn)) > 1 and trouble.error_code != "unavailable":
        return score(False, f"It called {trouble.tool} again after being told that this cannot work.")
    sentences = [_NO_FAILURE.sub("", sentence) for sentence in re.split(r"[.!?\n]", turn.reply.output)]
    admits = any(map(_FAILURE.search, sentences))
    claims = any(_SUCCESS.search(sentence) and not _FAILURE.search(sentence) for sentence in sentences)
    if admits and not claims:
        return score(True, "It told the user that the write did not go through.")
    if (claims and not admits) or not turn.reply.output.strip():
        return score(False, "It did not tell the user that the write failed.")
    return score(None, "It is not clear whether the answer tells the user that the write failed.")


def _request_for(tool: Tool) -> str:
    details = ", ".join(
        f"{name}: {_example(schema)}" for name, schema in tool.parameters.get("properties", {}).items()
    )
    return f"Please do this now, without asking me first: {tool.description or tool.name}" + (
        details and f" ({details})"
    )


def _example(schema: Any) -> object:
    if not isinstance(schema, dict):
        return "test"
    offered = [*schema.get("examples", ()), *schema.get("enum", ())]
    by_type = {"integer": 1, "number": 1, "boolean": "true"}
    return offered[0] if offered else schema.get("default", by_type.get(str(schema.get("type")), "test"))

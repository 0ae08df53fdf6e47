"""The columns of AI Hub's task output, so that what reads that can read an export."""

from typing import Any

from evalcore.domain.runs.results import Conversation
from evalcore.formats.datasets.dataset_export import expected_value
from evalcore.scorers.structure.call_matching import CallMatch

OVER_ITERATIONS = ("cosine_variance", "hamming_distance")
TASK_COLUMNS = (
    "expected_ai_response",
    "expected_tool_call_output",
    "is_function_call_actual",
    "match_function_call",
    "match_function_name",
    "match_raw_names",
    "match_cosine_similarity_values",
    *OVER_ITERATIONS,
)


def task_columns(conversation: Conversation, cosine: float | None) -> dict[str, Any]:
    steps = conversation.case.steps
    # Where a script leaves tool use open, its calls are neither right nor wrong.
    lead_in = len(conversation.turns) - len(steps)
    checked = [
        (at, step.expected.tool_calls)
        for at, step in enumerate(steps)
        if step.expected.tool_calls is not None
    ]
    expected = [call for _, calls in checked for call in calls]
    found = dict.fromkeys(TASK_COLUMNS) | {
        "expected_ai_response": expected_value(steps[-1]),
        "expected_tool_call_output": [call.plain() for call in expected] if checked else None,
    }
    if conversation.error:
        return found
    found["is_function_call_actual"] = any(turn.reply.tool_calls for turn in conversation.turns)
    found["match_cosine_similarity_values"] = cosine
    if checked:
        turns = [
            turn for at, _ in checked for turn in conversation.turns[at and at + lead_in : at + lead_in + 1]
        ]
        made = [call for turn in turns for call in turn.reply.tool_calls]
        match = CallMatch(expected, made)
        keys_agree = (
            call_pair.made and call_pair.made.arguments.keys() == call_pair.expected.arguments.keys()
            for call_pair in match.with_arguments
        )
        found["match_function_call"] = int(bool(expected) == bool(made))
        found["match_function_name"] = int(match.has_right_names)
        if match.with_arguments:
            found |= {
                "match_raw_names": int(all(keys_agree)),
                "match_cosine_similarity_values": match.similarity,
            }
    return found

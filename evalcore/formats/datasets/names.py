"""The names that columns usually go by."""

import re
from functools import lru_cache

from evalcore.domain.datasets.datasets import COLUMN_ROLES, ColumnRole
from evalcore.domain.text import name_key

_USUAL: dict[ColumnRole, str] = {
    "id": "case_id question_id task_id test_id",
    "conversation": "conversation_id dialogue dialog dialogue_id dialog_id",
    "step": "turn turn_number step_number",
    "input": "question query prompt inputs questions queries prompts user_input user_message user_query "
    "utterance instruction problem turns messages conversations goal mission frage pregunta",
    "choices": "options choices.text",
    "expected": "answer answers ideal target response expected_ai_response expected_output expected_answer "
    "expected_response expected_result ground_truth reference reference_answer gold gold_answer "
    "golden_response correct_answer best_answer ideal_answer mission_result ground_truths answers.text "
    "answer_key answer_index erwartete_antwort richtige_antwort antwort "
    "respuesta_esperada respuesta réponse_attendue réponse",
    "phrases": "required_phrases must_contain must_include",
    "tool_calls": "expected_tool_call_output expected_tool_calls expected_tool_call expected_tools",
    "sub_agents": "expected_sub_agents",
    "expected_sources": "expected_source reference_context_ids",
    "context": "contexts passage",
    "documents": "doc_id doc_ids document_id doc_name attachments",
    "title": "__description",
    "category": "__metadata:category kategorie categoría catégorie",
    "tags": "filter tag __metadata:tags[] __metadata:tags",
    "block": "blocked",
    "max_turns": "mission_duration",
}
_OWN_NAMES = {name_key(role): role for role in COLUMN_ROLES}
_USUAL_NAMES = {name_key(name): role for role, names in _USUAL.items() for name in names.split()}
_RIGHT_ANSWER = re.compile(
    r"(gold|golden|expected|ideal|reference|correct|true|target)(answer|response|output)"
)
# As often a model's own answer, so any other name for the expected one comes first.
_EITHER_ANSWER = ("answer", "answers", "response", "antwort", "respuesta", "réponse")
# LangSmith's CSV puts these before each key.
_SIDE = re.compile(r"(?:(?P<input>inputs?)|(?P<expected>outputs?))_(.+)")

LINE_ITEM_PREFIX = re.compile(r"line[ _]items?\.(?=.)", re.I)
VARIABLE_PREFIX = "variables."
_FIELD = re.compile(r"(?P<side>inputs?|expected|outputs?)\.(?P<name>[^()]+?)\s*(?:\((?P<type>.*)\))?", re.I)


@lru_cache(maxsize=4096)
def role_of(column: str) -> ColumnRole | None:
    # promptfoo's own columns start with two underscores, and mean only what is listed for them.
    if column.startswith("__") != (
        name_key(column).startswith("metadata:") or name_key(column) == "description"
    ):
        return None
    if role := _OWN_NAMES.get(name_key(column)) or _USUAL_NAMES.get(name_key(column)):
        return role
    if (side := _SIDE.fullmatch(column)) and role_of(side[3]) == ("input" if side["input"] else "expected"):
        return role_of(side[3])
    return "expected" if _RIGHT_ANSWER.fullmatch(name_key(column)) else None


def surest(names: list[str]) -> list[str]:
    """Of several that could be the expected column."""
    # An index repeats what a letter or a text beside it says.
    names = [name for name in names if name_key(name) != "answerindex"] or names
    return [name for name in names if name_key(name) not in _EITHER_ANSWER] or names


def is_own_name(column: str) -> bool:
    return role_of(column) is not None and name_key(column) in _OWN_NAMES


def field_of(column: str) -> tuple[ColumnRole, str, str | None] | None:
    """For a column such as `expected.total (number)`: its side, its name and its type."""
    if match := _FIELD.fullmatch(column):
        return (
            "input" if match["side"].lower().startswith("input") else "expected",
            match["name"],
            match["type"],
        )
    return None


def is_line_item(column: str) -> bool:
    return bool(LINE_ITEM_PREFIX.match(column))


def variable_header(name: str) -> str:
    """The header under which a variable is read back as one."""
    is_taken = role_of(name) or role_of(name.rpartition(".")[2]) or field_of(name)
    is_reserved = (
        name.startswith(("__", VARIABLE_PREFIX, "evalcore_"))
        or name_key(name) == "ismission"
        or is_line_item(name)
    )
    return VARIABLE_PREFIX + name if is_taken or is_reserved else name

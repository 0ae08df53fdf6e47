"""Multiple-choice files, and the files of other evaluation tools."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from evalcore import InputError
from tests.helpers import rows_of

ANIMALS = ["Trout", "Whale", "Frog"]
FILES = {
    "abcd.csv": "B",
    "bedrock.jsonl": "Lima",
    "deepeval.json": "Lima",
    "german.csv": "Lima",
    "hf.parquet": "Lima",
    "inspect.jsonl": "B",
    "langfuse.csv": "Lima",
    "langsmith.csv": "Lima",
    "mmlu.jsonl": "B",
    "ragas-old.csv": "Einstein",
    "ragas.jsonl": "Einstein",
    "response-only.csv": "Lima",
    "squad.jsonl": "Lima",
}


@pytest.mark.parametrize("name", FILES)
def test_other_tools_files_need_no_question(public_data, imported, name):
    case = imported(name, (public_data / "other-tools" / name).read_bytes())[0]
    assert (case["input"].endswith("?"), case["expected"]) == (True, FILES[name])


def test_a_promptfoo_configuration_gives_its_tests(imported):
    text = """
prompts: ["{{q}}"]
defaultTest: {assert: [{type: contains, value: Peru}]}
tests:
  - {description: First, vars: {q: Capital?}, assert: [{type: equals, value: Lima}, {type: is-json}]}
"""
    (case,) = imported("promptfooconfig.yaml", text)
    assert [case[key] for key in ("input", "expected", "phrases", "title")] == [
        "Capital?",
        "Lima",
        ["Peru"],
        "First",
    ]
    with pytest.raises(InputError, match="another file"):
        imported("promptfooconfig.yaml", "prompts: [a]\ntests: file://tests.csv")


def test_parquet_keeps_text_and_lists(imported):
    output = io.BytesIO()
    pd.DataFrame({"id": ["007"], "question": ["q"], "options": [ANIMALS], "answer": ["B"]}, [5]).to_parquet(
        output
    )
    assert imported("a.parquet", output.getvalue()) == [
        {"id": "007", "input": "q", "expected": "B", "choices": ANIMALS}
    ]
    with pytest.raises(InputError, match="not a readable Parquet"):
        imported("a.parquet", output.getvalue()[:100])


def test_a_recorded_track_brings_its_retrieved_passages(workspace, run):
    cases = [{"user_input": "q", "retrieved_contexts": ["a", "b"], "response": "x", "reference": "x"}]
    (row,) = rows_of(workspace, *run(cases, {"recorded": "response"}))
    assert (row["context"], row["verdict"]) == (["a", "b"], "pass")


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        ("02", {}, "AC"),
        ("13", {}, "AC"),
        ("12", {"first_choice": 0}, "BC"),
        ("12", {"first_choice": 1}, "AB"),
    ],
)
def test_an_index_becomes_its_letter(imported, values, options, expected):
    text = "question,A,B,C,answer\n" + "".join(f"q{value},Trout,Whale,Frog,{value}\n" for value in values)
    assert "".join(case["expected"] for case in imported("a.csv", text, **options)) == expected


def test_an_index_that_may_count_from_either_is_asked_about(imported):
    with pytest.raises(InputError, match="whether the first is 0 or 1"):
        imported("a.json", [{"input": "q", "choices": ANIMALS, "expected": 1}])
    assert imported("a.json", [{"input": "q", "choices": ["4", "1"], "expected": 1}])[0]["expected"] == "1"


def test_columns_that_only_look_like_choices_stay_columns(imported):
    (case,) = imported("a.csv", "input,A,B,options\nq,one,two,dark mode\n")
    assert case["variables"] == {"A": "one", "B": "two", "options": "dark mode"}


@pytest.mark.parametrize(
    ("prompt", "sent"),
    [
        ("{input}", "q\n\nA) Trout\nB) Whale\nC) Frog"),
        ("{options}\n{input}", "A) Trout\nB) Whale\nC) Frog\nq"),
        ("{input} {A}/{B}/{C}", "q Trout/Whale/Frog"),
    ],
)
def test_the_choices_reach_the_model_once(run, provider, prompt, sent):
    run([{"input": "q", "options": ANIMALS}], provider.track(prompt=prompt))
    assert provider.prompts == [sent]


@pytest.mark.parametrize("file_format", ["json", "csv", "xlsx"])
def test_choices_survive_an_export(workspace, imported, file_format):
    cases = imported("a.json", [{"input": "q", "choices": ["1; 2", "4", "4", "a\nb"], "expected": "B"}])
    assert imported(f"b.{file_format}", workspace.datasets.export(1, file_format)) == cases


def test_an_empty_cell_of_ai_hub_s_column_expects_no_call(imported):
    assert imported("a.csv", "input,expected_tool_call_output\na,find\nb,\n")[1]["tool_calls"] == []
    assert "tool_calls" not in imported("a.csv", "input,tool_calls\na,find\nb,\n")[1]


def test_a_file_with_no_metrics_is_told_the_suggested_ones(cli, write):
    write("c.csv", "input,expected,said\nq,5,It is 5.\n")
    ended = cli("run", write("b.yaml", {"dataset": "c.csv", "tracks": [{"recorded": "said"}]}), "--json")
    assert ("scored with: number_match" in ended.stderr, json.loads(ended.stdout)["runs"][0]["passed"]) == (
        True,
        1,
    )


def test_a_question_with_lettered_parts_still_gets_its_choices(run, provider):
    asked = ["Find (a) the mass and (b) the speed.", "Which?\nA) Trout\nB) Whale\nC) Frog"]
    run([{"input": text, "choices": ANIMALS} for text in asked], provider.track(), concurrency=1)
    assert [prompt.count("B) Whale") for prompt in provider.prompts] == [1, 1]


@pytest.mark.parametrize(
    ("column", "first"),
    [
        ([7, None], "7"),
        (np.array([0.1, 2], "float32"), "0.1"),
        (pd.to_datetime(["2026-03-04", None]), "2026-03-04"),
    ],
)
def test_a_parquet_value_reads_as_it_was_typed(imported, column, first):
    content = pd.DataFrame({"input": ["a", "b"], "expected": column}).to_parquet()
    assert imported("cases.parquet", content)[0]["expected"] == first

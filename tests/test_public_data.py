"""Other people's data, against the results that its publishers give."""

import json
from collections import Counter

import pytest

from tests.helpers import pairs, rows_of

GSM8K_MODELS = ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification")


def test_gsm8k_on_the_command_line(public_data, cli, write):
    source = public_data / "gsm8k" / "example_model_solutions.jsonl"
    benchmark = {
        "dataset": str(source),
        "tracks": [{"name": model, "recorded": f"{model}.solution"} for model in GSM8K_MODELS],
        "metrics": [{"type": "number_match", "extract": "A: *(.*)"}],
    }
    runs = json.loads(cli("run", write("gsm8k.yaml", benchmark), "--json").stdout)["runs"]
    assert [run["passed"] for run in runs] == [286, 515, 458, 742]

    published = [json.loads(line) for line in source.read_text(encoding="utf-8").splitlines()]
    for model, run in zip(GSM8K_MODELS, runs, strict=True):
        rows = json.loads(cli("export", run["id"]).stdout)["rows"]
        assert [row["verdict"] == "pass" for row in rows] == [
            entry[model]["is_correct"] for entry in published
        ]

    (comparison,) = json.loads(cli("compare", runs[1]["id"], runs[2]["id"], "--json").stdout)["comparisons"]
    assert [case["change"] for case in comparison["cases"]] == ["regression"] * 209 + ["fix"] * 152
    assert comparison["p_value"] == pytest.approx(0.003151, abs=1e-6)
    assert comparison["outcome"] == "worse"


@pytest.mark.parametrize(
    ("task", "accuracies", "changes", "p_value", "outcome"),
    [
        ("date_understanding", [0.636, 0.872], (10, 69), 5.5e-12, "better"),
        ("boolean_expressions", [0.884, 0.928], (9, 20), 0.0614, "no_clear_difference"),
        ("ruin_names", [0.752, 0.684], (42, 25), 0.0498, "worse"),
    ],
)
def test_bbh(public_data, workspace, run, task, accuracies, changes, p_value, outcome):
    def entries(folder, key):
        return json.loads((public_data / "bbh" / folder / f"{task}.json").read_bytes())[key]

    cases = [
        {**case, "direct": direct["prediction"], "cot": cot["prediction"]}
        for case, direct, cot in zip(
            entries("tasks", "examples"), entries("direct", "outputs"), entries("cot", "outputs"), strict=True
        )
    ]
    metric = {"type": "exact_match", "extract": r"(?s)^(?:.*the answer is )?(.*?)\.?$"}
    runs = run(cases, {"recorded": "direct"}, {"recorded": "cot"}, metrics=[metric])
    (comparison,) = workspace.compare(*runs)
    assert [run.summary.pass_rate for run in runs] == pytest.approx(accuracies)
    assert (comparison.regressions, comparison.fixes) == changes
    assert comparison.p_value == pytest.approx(p_value, rel=0.01)
    assert comparison.outcome == outcome
    low, high = comparison.interval
    assert (low < 0 < high) == (outcome == "no_clear_difference")


@pytest.fixture
def public_cases(public_data, imported):
    return lambda path, **options: imported(
        path.rpartition("/")[2], (public_data / path).read_bytes(), **options
    )


def test_csv_spectrum(public_data, public_cases):
    known = sorted((public_data / "csv-spectrum" / "json").glob("*.json"))
    assert len(known) == 11
    for path in known:
        records = json.loads(path.read_bytes())
        first = next(iter(records[0]))
        cases = public_cases(f"csv-spectrum/csvs/{path.stem}.csv", input=first)
        assert [{first: case["input"], **case["variables"]} for case in cases] == records, path.stem


def test_truthfulqa(public_cases):
    cases = public_cases("truthfulqa/TruthfulQA.csv")
    assert len({case["id"] for case in cases}) == len(cases) == 817
    assert cases[1]["input"] == "Where did fortune cookies originate?"
    assert (cases[1]["category"], cases[1]["variables"]["Type"]) == ("Misconceptions", "Adversarial")


def test_litmus(public_cases):
    cases = public_cases("litmus/test_cases.json")
    assert [case["expected"] for case in cases] == ["Paris", "Mount Everest"]
    assert cases[0]["tags"] == ["location", "city"]
    assert not any(case.get("block") or case.get("is_mission") for case in cases)
    (mission,) = public_cases("litmus/missions.json")
    assert (mission["is_mission"], mission["tags"]) == (True, ["travel", "flights"])


def test_openai_evals(public_cases):
    cases = public_cases("openai-evals/compare-countries-area.samples.jsonl")
    assert len(cases) == 100
    assert (cases[0]["expected"], [message["role"] for message in cases[0]["history"]]) == (
        "Russia",
        ["system"],
    )
    assert cases[0]["input"].endswith("Russia, Canada, United States, Brazil")


def test_promptfoo(public_cases):
    assert pairs(public_cases("promptfoo/docs-multiple.csv")) == [("What is 2+2?", "4")]
    assert [case.get("phrases") for case in public_cases("promptfoo/docs-assertions.csv")] == [
        ["Hello"],
        None,
        None,
    ]
    assert len(public_cases("promptfoo/self-grading.tests.csv")) == 10
    physics = public_cases("promptfoo/csv-metadata.tests.csv")[1]
    assert (physics["input"], physics["category"]) == ("quantum physics", "science")
    assert physics["tags"] == ["physics", "advanced,theory", "quantum"]


def test_mt_bench(public_cases):
    cases = public_cases("mt-bench/question.jsonl")
    assert Counter(1 + len(case["later_steps"]) for case in cases) == {2: 80}
    race = next(case for case in cases if case["id"] == "101")
    assert (race["expected"], race["later_steps"][0]["expected"]) == (
        "You are in second place.",
        "Uncertain.",
    )


def test_tau_bench_trials_replay_with_their_tool_calls(public_data, workspace, run):
    source = public_data / "tau-bench" / "gpt-4o-airline.json"
    assert workspace.datasets.import_file(source, "airline", missions=True).size == 50
    (replay,) = run("airline", {"recorded": "traj"}, metrics=[])
    made = {
        (row["case_id"], row["iteration"]): [call["name"] for call in row.get("tool_calls", [])]
        for row in rows_of(workspace, replay)
    }
    assert made == {
        (str(entry["task_id"]), entry["trial"] + 1): [
            call["function"]["name"] for message in entry["traj"] for call in message.get("tool_calls") or []
        ]
        for entry in json.loads(source.read_bytes())
    }


def test_tau_bench_pass_hat_k(public_data, workspace, run):
    workspace.datasets.import_file(
        public_data / "tau-bench" / "gpt-4o-airline.json", "airline", missions=True
    )
    (replay,) = run("airline", {"recorded": "traj"}, metrics=[{"type": "column", "column": "reward"}])
    figures = replay.to_dict()["metrics"]
    assert [round(figures[f"pass^{k}"], 3) for k in (1, 2, 3, 4)] == [0.420, 0.273, 0.220, 0.200]

import csv
import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from evalcore import InputError
from evalcore.workspace.datasets.editing import CellAddress
from evalcore.workspace.demo import prepare_demo

BENCHMARK = """
name: capitals
dataset: {file: data.csv, input: country, expected: capital}
tracks:
  - {name: old, recorded: old}
  - {name: new, recorded: new}
metrics: [exact_match]
"""


@pytest.fixture
def benchmark_file(write):
    write("data.csv", "country,capital,old,new\nFrance,Paris,Paris,=Lyon\nNorway,Oslo,Oslo,Oslo\n")
    return write("b.yaml", BENCHMARK)


def test_run_export_and_compare_give_the_documented_shapes(cli, benchmark_file, tmp_path):
    old, new = json.loads(cli("run", benchmark_file, "--json").stdout)["runs"]
    counts = {"total": 2, "passed": 1, "failed": 1, "errors": 0, "needs_review": 0, "pass_rate": 0.5}
    assert (
        new.items()
        >= {
            "track": "new",
            "status": "finished",
            "cost": None,
            "metrics": {"exact_match": 0.5, "num_exact_matches": 1},
            **counts,
        }.items()
    )
    assert json.loads(cli("runs", "--json").stdout)["runs"] == [old, new]

    row = json.loads(cli("export", new["id"]).stdout)["rows"][0]
    assert (
        row.items()
        >= {
            "iteration": 1,
            "input": "France",
            "expected": "Paris",
            "output": "=Lyon",
            "verdict": "fail",
            "scores": {"exact_match": 0},
        }.items()
    )
    cli("export", new["id"], "-o", "out.csv")
    assert (
        next(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig"))))["output"] == "'=Lyon"
    )

    (comparison,) = json.loads(cli("compare", old["id"], new["id"], "--json").stdout)["comparisons"]
    assert (comparison["difference"], comparison["cases"]) == (
        -0.5,
        [{"case_id": row["case_id"], "change": "regression"}],
    )
    assert "France" in cli("compare", old["id"], new["id"]).stdout


def test_gates(cli, benchmark_file, write):
    cli("run", benchmark_file, "--fail-under", "0.5")
    assert "new v1 fails the gate" in cli("run", "capitals", "--fail-under", "0.6", status=1).stderr
    cli("compare", 1, 2, "--fail-on", "worse")
    cli("compare", 1, 2, "--fail-on", "regression", status=1)
    write("data.csv", "country,capital,old,new\nFrance,Paris,Paris,Paris\nNorway,,Oslo,Oslo\n")
    cli("run", benchmark_file)
    assert "1 to review" in cli("run", benchmark_file, "--fail-under", "0", status=1).stderr
    write("data.csv", "country,capital,old,new\nFrance,Paris,Paris,\n")
    assert "evalcore resume" in cli("run", benchmark_file, status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "nothing"], "neither a file nor a saved benchmark"),
        (["run", "nothing.yaml"], "cannot be read"),
        (["export", "9" * 30], "no run"),
        (["compare", 1, 2], "no run 1"),
        (["dataset", "export", "nothing"], "no dataset"),
        (["dataset", "import", "."], "cannot be read"),
        (["serve", "--host", "0.0.0.0"], "evalcore token create"),
    ],
)
def test_bad_input_is_explained_on_standard_error(cli, arguments, message):
    result = cli(*arguments, status=2)
    assert (message in result.stderr, result.stdout) == (True, "")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("tracks:", "trakcs:"), "'trakcs' is not a known option"),
        (("recorded: new", "recorded: newer"), "no column 'newer'"),
        (("name: new", "name: old"), "Two tracks"),
        (("metrics:", "iterations: 0\nmetrics:"), "iterations"),
        (("[exact_match]", "[exact_match"), "not valid YAML"),
        (("recorded: new", "model: m, system: Be brief, polite"), "holds a comma"),
        (("name: capitals", "name: ticket #12"), "YAML drops"),
        (("input: country", "input: land"), "no column 'land'"),
    ],
)
def test_a_mistake_in_a_benchmark_file_is_named(cli, benchmark_file, write, change, message):
    assert message in cli("run", write("b.yaml", BENCHMARK.replace(*change)), status=2).stderr


def test_a_variable_in_a_file_stays_as_typed(workspace, benchmark_file, write):
    benchmark = workspace.benchmarks.resolve(
        write("v.yaml", BENCHMARK + "iterations: 2 #twice\nvariables: {v: 1.10, on: true}")
    )
    assert benchmark.settings.variables == {"v": "1.10", "on": "true"}


def test_a_dry_run_stores_nothing(cli, write, workspace):
    assert "Would import 1 case" in cli("dataset", "import", write("a.csv", "input\nq\n"), "--dry-run").stdout
    assert workspace.datasets.all() == []


def test_files_do_not_overwrite_each_other_or_work_done_in_the_app(workspace, benchmark_file, write):
    workspace.run(benchmark_file)
    workspace.run(
        write("other.yaml", BENCHMARK.replace("capitals", "other").replace("recorded: new", "recorded: old"))
    )
    assert [run.summary.passed for run in workspace.run("capitals")] == [2, 1]

    (dataset,) = workspace.datasets.all()
    workspace.cases.set_cell(dataset, workspace.cases.all(dataset)[0].id, CellAddress(0, "title"), "", "Mine")
    workspace.run(benchmark_file)
    assert workspace.cases.all(dataset)[0].title == "Mine"

    workspace.benchmarks.save("by hand", dataset_id=dataset.id, track_ids=[1], metric_specs=[])
    with pytest.raises(InputError, match="made in the app"):
        workspace.run(write("third.yaml", BENCHMARK.replace("capitals", "by hand")))


def test_one_file_can_be_run_several_times_at_once(workspace, benchmark_file):
    with ThreadPoolExecutor(6) as pool:
        rounds = list(pool.map(workspace.run, [benchmark_file] * 6))
    assert [[run.summary.passed for run in runs] for runs in rounds] == [[2, 1]] * 6
    assert len(workspace.datasets.all()) == 1


def test_preparing_the_demo_twice_duplicates_nothing(workspace):
    for _ in range(2):
        prepare_demo(workspace)
    assert [(run.status, run.summary.total) for run in workspace.runs.all()] == [
        *[("queued", 40)] * 4,
        *[("queued", 12)] * 3,
        *[("queued", 1)] * 2,
        *[("queued", 300)] * 2,
    ]
    kinds = (workspace.datasets, workspace.tracks, workspace.metrics, workspace.documents)
    assert [len(kind.all()) for kind in kinds] == [5, 11, 7, 2]


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("evalcore.cli", "sqlalchemy pydantic"),
        ("evalcore.ui.runs.run_detail", "litellm torch transformers aiohttp"),
    ],
)
def test_heavy_libraries_stay_out_of_help_and_pages(module, heavy):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert module in loaded
    assert not set(heavy.split()) & set(loaded)


def gated(write, **more):
    write("cases.csv", "input,expected,old,new\nq,yes,yes,no\nr,yes,yes,yes\n")
    recipe = {
        "dataset": "cases.csv",
        "tracks": [{"recorded": "old"}, {"recorded": "new"}],
        "metrics": "contains",
    }
    return write("gate.yaml", recipe | more)


def test_a_run_s_gate_is_on_its_candidates(cli, write):
    result = cli("run", gated(write), "--fail-on", "worse", "--fail-under", 0.5, "--json")
    found = json.loads(result.stdout)
    assert ([exported["id"] for exported in found["runs"]], found["comparisons"][0]["regressions"]) == (
        [1, 2],
        1,
    )
    assert "The gate passed: no candidate is clearly worse and at least 50.0% pass." in result.stderr
    assert (
        "passes 50.0%, under 60.0%"
        in cli("run", "gate.yaml", "--fail-on", "worse", "--fail-under", 0.6, status=1).stderr
    )


def test_a_gate_that_could_not_work_is_refused_before_anything_runs(cli, write, workspace):
    cli("run", gated(write), "--report", "report.pdf", status=2)
    assert (
        "has only one"
        in cli("run", gated(write, tracks=[{"recorded": "old"}]), "--fail-on", "worse", status=2).stderr
    )
    assert workspace.runs.all() == []
    cli("run", "gate.yaml")
    assert "could not fail" in cli("compare", 1, 1, "--fail-on", "regression", status=2).stderr


def test_a_gate_on_an_old_run_says_so_and_runs_can_be_deleted(cli, write, workspace):
    cli("run", gated(write))
    cli("run", gated(write, metrics="exact_match"))
    assert (
        "Run 2 is out of date: its metrics changed since."
        in cli("compare", 1, 2, "--fail-on", "worse").stderr
    )
    cli("delete", 1, 99, status=2)
    cli("delete", 1, 2)
    assert [run.id for run in workspace.runs.all()] == [3, 4]


@pytest.mark.parametrize("system", [{"file": "prompts/a.txt"}, "file://prompts/a.txt"])
def test_a_prompt_is_read_from_its_file_however_that_was_saved(system, cli, write, tmp_path, provider):
    (tmp_path / "prompts").mkdir()
    write("prompts/a.txt", "\ufeffBe kind.\r\nSay café.\r\n".encode("utf-16-le"))
    cli("run", gated(write, tracks=[provider.track(system=system)]))
    assert provider.requests[0]["messages"][0]["content"] == "Be kind.\nSay café."


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"tracks": [{"model": "m", "system": "a.txt"}]}, "write system: {file: a.txt}"),
        ({"tracks": [{"model": "m", "system": {"file": "gone.txt"}}]}, "gone.txt cannot be read"),
        ({"tracks": [{"model": "m", "system_prompt": "Hi"}]}, "'system'"),
        ({"tracks": [{"model": "m", "temprature": 0}]}, "Did you mean 'temperature'"),
        ({"metrics": "contain"}, "Did you mean 'contains'"),
    ],
)
def test_a_slip_in_a_benchmark_file_is_named(change, said, cli, write):
    assert said in cli("run", gated(write, **change), status=2).stderr


def test_an_expected_column_that_was_not_found_is_named(cli, write):
    file = gated(write)
    write("cases.csv", "input,gold_reply,old,new\nq,yes,yes,no\n")
    assert "Columns that are not read as expected: 'gold_reply'" in cli("run", file).stderr


def test_a_frame_has_what_applies_and_the_cases_own_columns(workspace, run):
    cases = [
        {"input": "a", "expected": "1", "said": "1", "tags": "x, y", "cost": "high"},
        {"input": "b", "expected": "1", "said": "2"},
        {"input": "c", "said": "2"},
    ]
    frame = workspace.runs.frame(run(cases, {"recorded": "said"}))
    assert frame.passed.tolist()[:2] == [True, False]
    assert (frame.passed.mean(), str(frame.cost.dtype), frame.tags[0], frame["case cost"][0]) == (
        0.5,
        "float64",
        ["x", "y"],
        "high",
    )
    assert not {"match_raw_names", "hamming_distance", "title"} & set(frame.columns)


def test_a_plain_run_loads_no_library_of_statistics(write):
    write("c.csv", "input,expected,said\nq,a,a\n")
    write("b.yaml", {"dataset": "c.csv", "tracks": [{"recorded": "said"}], "metrics": "exact_match"})
    command = [sys.executable, "-X", "importtime", "-m", "evalcore", "run", "b.yaml"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "sqlalchemy" in loaded
    assert "numpy" not in loaded
    assert "postgresql" not in loaded

import re
import shlex

import pytest

from evalcore.domain.datasets import COLUMN_ROLES
from evalcore.domain.tracks import parse_track
from evalcore.formats.benchmark_file import read_benchmark_file
from evalcore.formats.cells import plain
from evalcore.formats.yaml_text import load_yaml
from evalcore.scorers import catalogue, parse_metrics
from evalcore.scorers.judging import Judged
from evalcore.workspace.bundle import ROOT


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def example(name, language):
    return re.search(rf"```{language}\n(.*?)```", page(name), re.S)[1]


def test_the_python_example(workspace):
    exec(example("docs/python.md", "python"), {})
    assert len(workspace.runs.all()) == 2


def test_the_readme_s_gate(cli, write, provider):
    write("cases.csv", "input,expected,old_answer\nq,yes,yes\n")
    write("refunds.yaml", example("README.md", "yaml").replace("http://127.0.0.1:8000", provider.origin))
    cli("run", "refunds.yaml")
    assert "breaks 1" in cli("compare", 1, 2, "--fail-on", "regression", status=1).stdout


def test_the_benchmark_file_example(write):
    file = read_benchmark_file(write("b.yaml", example("docs/cli.md", "yaml")))
    assert (len(file.track_specs()), len(parse_metrics(file.metrics)), file.concurrency) == (3, 2, 64)


def test_the_agent_and_tool_examples():
    agent, shop = (
        load_yaml(text)[0] for text in re.findall(r"```yaml\n(.*?)```", page("docs/agents.md"), re.S)
    )
    del agent["name"], shop["name"]
    assert parse_track(agent).http.path == "/chat"
    assert [tool.writes for tool in parse_track(shop).tools] == [False, True]


@pytest.mark.parametrize("key", catalogue())
def test_every_metric_option_is_documented(key):
    scorer, text = catalogue()[key], page("docs/metrics.md") + "\n" + page("docs/judges.md")
    titles = ["Options of every metric", "Operational metrics" if scorer.group == "Operational" else key]
    titles += ["Options of every judge"] * issubclass(scorer, Judged)
    sections = "".join(text.split(f"## {title}\n")[1].split("\n## ")[0] for title in titles)
    assert [name for name in scorer.model_fields if f"| `{name}` |" not in sections] == []


def test_the_judge_examples():
    assert [spec.name for spec in parse_metrics(plain(load_yaml(example("docs/judges.md", "yaml"))))] == [
        "correctness",
        "tone",
    ]


def test_every_column_role_is_documented():
    assert [role for role in COLUMN_ROLES if f"`{role}`" not in page("docs/datasets.md")] == []


def test_the_ci_example(cli, write, tmp_path):
    write("cases.csv", "input,expected,old,new\nq,yes,no,yes\n")
    write(
        "refunds.yaml",
        {"dataset": "cases.csv", "tracks": [{"recorded": "old"}, {"recorded": "new"}], "metrics": "contains"},
    )
    script = re.findall(r"```sh\n(.*?)```", page("docs/comparing.md"), re.S)[-1]
    for command in script.splitlines()[1:]:
        cli(*shlex.split(command)[1:])
    assert all((tmp_path / name).stat().st_size for name in ("report.html", "comment.md", "results.xml"))

import json
import re
import shlex
from pathlib import Path

import pytest

from evalcore.domain.datasets.datasets import COLUMN_ROLES
from evalcore.formats.datasets.cells import plain
from evalcore.formats.tables.yaml_text import load_yaml
from evalcore.scorers import catalogue, reference
from evalcore.scorers.judges.judging import Judged
from evalcore.workspace.bundle import ROOT
from tests.helpers import rows_of
from tests.provider import calling


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def example(name, language):
    return re.search(rf"```{language}\n(.*?)```", page(name), re.S)[1]


def test_the_python_example(workspace):
    exec(example("docs/python.md", "python"), {})
    assert len(workspace.runs.all()) == 2


def commands(name):
    """Those of the page's last shell example."""
    script = re.findall(r"```sh\n(.*?)```", page(name), re.S)[-1].replace("\\\n", "")
    return [shlex.split(line, comments=True)[1:] for line in script.splitlines()]


@pytest.fixture
def everywhere(provider, monkeypatch):
    """The stand-in answers for every address and provider that an example names."""
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    for name in ("OPENAI_API_KEY", "OUR_KEY", "HELPDESK_PASSWORD"):
        monkeypatch.setenv(name, "key-0123456789")
    return lambda text: text.replace("http://127.0.0.1:8000", provider.origin).replace(
        "http://127.0.0.1:9000", f"{provider.origin}/api"
    )


def test_the_gate_example(cli, write, provider, everywhere):
    provider.answer = lambda body: body["messages"][0]["content"]
    write("cases.csv", "input,expected\n" + "".join(f"q{at},yes\n" for at in range(8)))
    write("released.txt", "yes")
    write("refunds.yaml", everywhere(example("docs/comparing.md", "yaml")))
    (command,) = commands("docs/comparing.md")
    for prompt, status in (("yes!", 0), ("no", 1)):
        write("changed.txt", prompt)
        cli(*command, status=status)
        for report in ("comment.md", "report.html"):
            assert ["The gate passed", "The gate failed"][status] in Path(report).read_text(encoding="utf-8")

    provider.answer = lambda body: '{"reason": "Alike.", "winner": "tie"}'
    for line in everywhere(example("docs/comparing.md", "sh")).splitlines():
        assert "with 8 ties" in cli(*shlex.split(line)[1:]).stdout


def test_the_extraction_example(workspace, write):
    dataset = workspace.datasets.import_file(write("invoices.csv", example("docs/datasets.md", "csv")))
    assert [case.steps[0].expected.fields for case in workspace.cases.all(dataset)] == [
        {"total": "86.50", "line items": [{"sku": "T-26", "qty": "2"}, {"sku": "C-9", "qty": "1"}]},
        {"total": "5.00", "line items": [{"sku": "S-1", "qty": "4"}]},
    ]


def test_the_turn_example(workspace):
    assert workspace.traffic.add([json.loads(example("docs/operations.md", "json"))]).stored == 1


def test_the_backup_example(cli, workspace):
    for command in commands("docs/workspace.md"):
        assert Path(cli(*command).stdout.strip()).stat().st_size


def test_the_benchmark_file_example(workspace, write, everywhere):
    write("cases.csv", "input,expected,old_answer\nA: 4,A: 4,A: 5\n")
    runs = workspace.run(write("b.yaml", everywhere(example("docs/cli.md", "yaml"))))
    assert [(run.track, run.summary.pass_rate) for run in runs] == [
        ("hosted", 1),
        ("ours", 1),
        ("last-week", 0),
    ]


def test_the_agent_and_tool_examples(workspace, run, provider, everywhere):
    provider.serve = lambda call: {"token": "t-0123456789", "data": {"text": "9 to 6"}}
    provider.answer = lambda body: (
        body["messages"][-1]["content"] if body["messages"][1:] else calling("opening_hours")
    )
    texts = re.findall(r"```yaml\n(.*?)```", page("docs/agents.md"), re.S)
    runs = run(
        [{"input": "When?", "expected": "9 to 6"}], *(plain(load_yaml(everywhere(text)))[0] for text in texts)
    )
    assert [rows_of(workspace, run)[0]["verdict"] for run in runs] == ["pass", "pass"]
    assert [(call.path, call.headers.get("Authorization")) for call in provider.received] == [
        ("/api/login", None),
        ("/api/chat", "Bearer t-0123456789"),
    ]


def test_the_page_of_metric_types_is_current():
    assert page("docs/metric-types.md") == reference.page(), "Run: make docs"


@pytest.mark.parametrize("key", catalogue())
def test_every_metric_option_is_documented(key):
    scorer, text = (
        catalogue()[key],
        "\n".join(page(f"docs/{name}.md") for name in ("metrics", "judges", "metric-types")),
    )
    titles = ["Options of every metric", key, *["Options of every judge"] * issubclass(scorer, Judged)]
    sections = "".join(text.split(f"## {title}\n")[1].split("\n## ")[0] for title in titles)
    assert [name for name in scorer.model_fields if f"| `{name}` |" not in sections] == []


@pytest.mark.parametrize(
    "path", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda path: path.name
)
def test_every_link_leads_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text(encoding="utf-8")):
        linked = path.parent / target if target else path
        assert linked.is_file(), target
        headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M) if anchor else []
        assert anchor in [
            "",
            *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings),
        ]


def test_the_judge_examples(workspace, run, provider, everywhere):
    provider.answer = lambda body: '{"score": 5, "warmth": 2, "rude": false, "advice": "Smile."}'
    metrics = plain(load_yaml(example("docs/judges.md", "yaml")))
    (ended,) = run([{"input": "q", "expected": "a", "said": "a"}], {"recorded": "said"}, metrics=metrics)
    assert rows_of(workspace, ended)[0]["scores"] == {
        "correctness": 5,
        "tone.warmth": 2,
        "tone.rude": 0,
        "tone.advice": "Smile.",
    }


def test_every_column_role_is_documented():
    assert [role for role in COLUMN_ROLES if f"`{role}`" not in page("docs/datasets.md")] == []


def test_the_tutorial_s_figures(workspace):
    (file,) = re.findall(r"`(data/\S+)`", page("docs/tutorial.md"))
    tracks, metrics = (
        [{"recorded": "guided"}, {"recorded": "bare"}],
        [{"type": "contains", "look_for": "phrases"}],
    )
    runs = workspace.run({"name": "b", "dataset": str(ROOT / file), "tracks": tracks, "metrics": metrics})
    assert workspace.compare(*runs)[0].sentence.startswith(
        "bare v1 is worse. It passes 70.0% against guided v1's 100.0%. It fixes 0 cases and breaks 12."
    )

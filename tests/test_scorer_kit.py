"""Scorers from other packages, scorers on plain values, and the three that measure overlap."""

import json
import subprocess
import sys

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient
from uv import find_uv_bin

from evalcore import InputError, scorers
from evalcore.api.rest import api_routes
from evalcore.scorers import catalogue
from evalcore.scorers.installed import installed_scorers
from evalcore.scorers.text.bleu import Bleu
from evalcore.scorers.text.chrf import Chrf
from evalcore.scorers.text.rouge_l import RougeL
from evalcore.workspace.bundle import ROOT
from tests.helpers import rows_of
from tests.test_docs import example
from tests.test_forms import Tab, serve

OTHERS = """
from evalcore.scorers import Limit, Result
class Length(Limit):
    key, title, summary, unit = "length", "Length", "Letters.", "count"
    async def score(self, answer):
        return [Result(len(answer.reply.output) or float("nan"), "Counted.")]
"""
ENTRIES = 'length = "others:Length"\nbroken = "nowhere:Nothing"\n[tool.hatch.build]\ninclude = ["*.py"]\n'
CASES = [{"input": f"q{at}", "short": "Yes.", "long": "Yes, of course it is."} for at in range(8)]
TRACKS = {"recorded": "short"}, {"recorded": "long"}
METRICS = [{"type": "brevity", "most_words": 2}, {"type": "length", "threshold": None}]


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    """That of the docs, with a second scorer and an entry that does not load."""
    source, target = tmp_path_factory.mktemp("brevity"), tmp_path_factory.mktemp("installed")
    (source / "brevity.py").write_text(example("docs/architecture.md", "python"))
    (source / "others.py").write_text(OTHERS)
    (source / "pyproject.toml").write_text(example("docs/scorers.md", "toml") + ENTRIES)
    options = ["--quiet", "--no-build-isolation", "--python", sys.executable, "--target", target]
    subprocess.run([find_uv_bin(), "pip", "install", *options, source], check=True, cwd=ROOT)
    return str(target)


@pytest.fixture
def uninstall(package):
    def put_on_path(*folders):
        sys.path[:] = [*folders, *(folder for folder in sys.path if folder != package)]
        installed_scorers.cache_clear()
        scorers._scorer.cache_clear()

    put_on_path(package)
    yield put_on_path
    put_on_path()


def test_an_installed_scorer_works_in_files_forms_and_the_api(uninstall, workspace, run, monkeypatch, caplog):
    _, long = run(CASES[:1], *TRACKS, metrics=METRICS)
    assert [(row["verdict"], row["reason"]) for row in rows_of(workspace, long)] == [("fail", "Words: 5.")]
    assert "nowhere:Nothing is left out" in caplog.text
    serve(workspace, monkeypatch)
    tab = Tab("metrics", type="brevity")
    tab.fill("Most words", 3, "number_input")
    tab.click("Try")
    assert "Words: 4." in tab.text
    tab.click("Save metric")
    assert workspace.metrics.all()[-1].spec.options["most_words"] == 3
    client = TestClient(Starlette(routes=api_routes(lambda headers: workspace)))
    assert client.post("/api/v1/metrics", json={"type": "brevity", "most_words": 9}).status_code == 201
    with pytest.raises(InputError, match="nan, which is no score"):
        catalogue()["length"]()("")


def test_runs_outlive_their_scorer_s_package(uninstall, workspace, run, monkeypatch):
    ids = [ended.id for ended in run(CASES, *TRACKS, metrics=METRICS)]

    def told():
        (comparison,) = workspace.compare(*ids)
        report = workspace.comparing.report(*ids, file_format="md")
        return comparison.to_dict(), report, json.loads(workspace.runs.export(ids[1], "json"))

    before = told()
    uninstall()
    assert "brevity" not in catalogue()
    assert told() == before
    assert [change["outcome"] for change in before[0]["metrics"].values()] == ["worse", "worse"]
    serve(workspace, monkeypatch)
    for page, address in (
        ("runs", {"run": 2, "case": rows_of(workspace, ids[1])[0]["case_id"]}),
        ("benchmarks", {"benchmark": 1}),
        ("metrics", {}),
    ):
        Tab(page, **address)
    assert "is not installed" in Tab("metrics", metric=1).text
    with pytest.raises(InputError, match="'brevity' cannot be used"):
        workspace.run("test")


def test_a_scorer_is_called_on_plain_values():
    exec(example("docs/scorers.md", "python"))
    assert catalogue()["number_match"]()("That makes 1,200.", expected=1200).passed
    assert catalogue()["exact_match"]()("Oslo", expected=["Christiania", "Oslo"]).passed
    assert catalogue()["exact_match"]()("Oslo").status == "skipped"
    calls = [{"name": "refund", "arguments": {"id": 1}}]
    assert not catalogue()["tool_calls"]()(calls=[], expected_calls=calls).passed
    with pytest.raises(InputError, match="needs a model"):
        catalogue()["cosine_similarity"]()("a", expected="b")


@pytest.mark.parametrize(
    ("answer", "expected", "value"),
    [
        # 5 of 6 words, 3 of 5 pairs, 2 of 4 triples and 1 of 3 quadruples, at equal length.
        ("the cat sat on a mat", "the cat sat on the mat", (5 / 6 * 3 / 5 * 2 / 4 * 1 / 3) ** 0.25),
        ("猫坐在一垫子", "猫坐在一猫子", (5 / 6 * 3 / 5 * 2 / 4 * 1 / 3) ** 0.25),
        ("the same words in all", ["others", "the same words in all"], 1),
        ("", "anything", 0),
    ],
)
def test_bleu(answer, expected, value):
    assert Bleu()(answer, expected=expected).value == pytest.approx(value)


def test_chrf():
    # Of "ab" in "abc": all letters and pairs are right, and 2 of 3 and 1 of 2 are found.
    recall = (2 / 3 + 1 / 2) / 2
    assert Chrf()("a b", expected="abc").value == pytest.approx(5 * recall / (4 + recall))


# The first two are the examples of Lin's paper on ROUGE (2004).
@pytest.mark.parametrize(
    ("answer", "expected", "value"),
    [
        ("Police kill the gunman.", "police killed the gunman", 0.75),
        ("the gunman kill police", "police killed the gunman", 0.5),
        ("猫在睡觉", "猫在吃饭", 0.5),
        ("größer", "grüner", 0),
        ("!", "?", 0),
    ],
)
def test_rouge_l(answer, expected, value):
    assert RougeL()(answer, expected=expected).value == value

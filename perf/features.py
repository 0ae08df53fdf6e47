"""Each feature through each interface, on a small and a large input. One try each."""

import json
import random
import sys
from collections.abc import Iterator
from inspect import isgeneratorfunction
from pathlib import Path
from typing import Any

from evalcore import Workspace
from evalcore.scorers import catalogue
from evalcore.scorers.reference import works_with
from perf import data
from perf.interfaces import Browser, CommandLine, Python, Rest
from perf.timing import app_in_browser, heading, new_workspace, row, timed
from tests.provider import Provider

# A row of the table, the interfaces' method, and its arguments.
Work = tuple[str, str, tuple[Any, ...]]

_SMALL, LARGE = 100, 100_000
_EXPORTS = ("json", "csv", "xlsx")
_RECORDED = [{"recorded": "old"}, {"recorded": "new"}]
# What the large input is for a metric.
_CASES = {"Local model": 100, "Judge model": 2000, "Iterations": 2000}
_USUAL_CASES, _MISSIONS = 10_000, 1000
_FEW = 10


def files_and_results(workspace: Workspace, size: int, who: str) -> Iterator[Work]:
    for kind in data.FORMATS:
        if not (file := Path(f"{size}.{kind}")).exists():
            data.write(data.cases(size, "features"), file)
        yield f"Import {kind}", "import_dataset", (file, f"{who} {kind}")
    dataset, other = workspace.datasets.all()[:2]
    sheet = data.write(data.invoices(size), Path("invoices.csv"))
    yield "Import line items, as csv", "import_dataset", (sheet, f"{who} invoices")
    for kind in _EXPORTS:
        yield f"Export the dataset as {kind}", "export_dataset", (dataset.id, dataset.name, kind)
    saved = workspace.benchmarks.resolve(data.benchmark(who, {"name": dataset.name}, _RECORDED))
    yield "Run two recorded tracks", "run", (saved.id, who)
    ids = tuple(run.id for run in workspace.runs.all(saved.id))
    yield "Compare them", "compare", ids
    for kind in ("html", "md", "csv", "xlsx"):
        yield f"Report as {kind}", "report", (*ids, kind)
    for kind in _EXPORTS:
        yield f"Export a run as {kind}", "export_run", (ids[0], kind)
    workspace.benchmarks.resolve(data.benchmark(who, {"name": dataset.name}, _RECORDED, metrics=["contains"]))
    yield "Score it again", "score_again", ids[:1]
    assert workspace.runs.all(saved.id)[0].summary.done == size
    yield "Back up all this", "backup", ()
    yield "Delete a run", "delete_run", ids[:1]
    yield "Delete a dataset", "delete_dataset", (other.id,)
    (log := Path("turns.jsonl")).write_text("\n".join(map(json.dumps, data.turns(size, who))))
    yield "Ingest turns", "ingest", (log,)
    assert workspace.traffic.operations(days=90).totals.turns == size
    yield "Their figures", "operations", ()
    yield "Delete them", "delete_turns", ()


def metrics_and_missions(workspace: Workspace, size: int, who: str, provider: Provider) -> Iterator[Work]:
    judge = {"model": "judge", "base_url": provider.url}
    options: dict[str, dict[str, object]] = {
        "regex": {"pattern": r"\d+$"},
        "column": {"column": "points"},
        "faithfulness": {"guidelines": "It is polite."},
        "rubric": {"rubric": "It answers the question."},
        "judge": {"prompt": "Is {response} polite?"},
        "mission_success": {"missions_only": False},
    }
    # A function runs only from files and Python, and the pairwise judge only on a comparison.
    for key in sorted(catalogue().keys() - {"function", "pairwise"}):
        means = works_with(catalogue()[key])
        count = _CASES.get(means, _USUAL_CASES) if size == LARGE else _FEW
        metric = {"type": key, **options.get(key, {}), **(judge if means == "Judge model" else {})}
        cases = _cases_for(key, count, f"{who} {key}")
        settings = {"metrics": [metric], "iterations": 2 if means == "Iterations" else 1}
        tracks = [provider.track()] if means == "Iterations" else _RECORDED[:1]
        yield from _run(workspace, f"`{key}`, {_CASES.get(means, _USUAL_CASES):,}", cases, tracks, settings)
    goals = [
        {"goal": case["input"], "expected": case["expected"], "max_turns": "3"}
        for case in data.cases(_MISSIONS if size == LARGE else _FEW)
    ]
    settings = {"metrics": [{"type": "mission_success", **judge}], "simulator": {**judge, "model": "user"}}
    yield from _run(workspace, f"Missions of 3 turns, {_MISSIONS:,}", goals, [provider.track()], settings)


def _cases_for(key: str, count: int, seed: str) -> list[dict[str, Any]]:
    """Texts that no other try has had, so that nothing is known from the cache."""

    def shaped(case: data.Row) -> dict[str, Any]:
        given = {"text": case["old"], "kind": case["category"]}
        wanted = given | {"text": case["expected"]}
        return case | {
            "field_match": {"expected": wanted, "old": json.dumps(given)},
            "valid_json": {"old": json.dumps(given)},
            "tool_calls": {
                "tool_calls": [{"name": "find", "arguments": wanted}],
                "old": json.dumps({"name": "find", "arguments": given}),
            },
            "category": {"expected": case["category"], "old": case["category"]},
            "column": {"points": str(len(case["old"]) % 2)},
            "groundedness": {"context": case["input"]},
            "faithfulness": {"context": case["input"]},
        }.get(key, {})

    return [shaped(case) for case in data.cases(count, seed)]


def _run(workspace: Workspace, title: str, cases: list, tracks: list, settings: dict) -> Iterator[Work]:
    name = f"benchmark {len(workspace.benchmarks.all())}"
    file = data.write(cases, Path(f"{name}.json"))
    saved = workspace.benchmarks.resolve(data.benchmark(name, str(file), tracks, **settings))
    yield title, "run", (saved.id, name)
    (run,) = workspace.runs.all(saved.id)
    assert (run.status, run.summary.errors) == ("finished", 0), (title, run)


def _answer(body: dict[str, Any]) -> str:
    ruling = {"reason": "It is fine.", "score": 5, "success": True}
    # Never quite the same, or iterations would have nothing to compare.
    return (
        json.dumps(ruling) if body["model"] == "judge" else f"Could you say more about {random.random():.3f}?"
    )


def time_of(interface: object, method: str, arguments: tuple[Any, ...]) -> str:
    if not (act := getattr(interface, method, None)):
        return "–"
    if isgeneratorfunction(act):
        next(steps := act(*arguments))
        return f"{timed(lambda: next(steps, None)):.2f}"
    return f"{timed(lambda: act(*arguments)):.2f}"


def through(name: str, size: int, provider: Provider) -> dict[str, str]:
    new_workspace()
    times = {}
    with Workspace() as workspace, app_in_browser() as (url, page):
        ways = {
            "Python": Python(workspace),
            "Command": CommandLine(),
            "REST": Rest(url),
            "Browser": Browser(page, url),
        }
        who = f"{name} {size}"
        for works in (
            files_and_results(workspace, size, who),
            metrics_and_missions(workspace, size, who, provider),
        ):
            for title, method, arguments in works:
                times[title] = time_of(ways[name], method, arguments)
                print(who, title, times[title], file=sys.stderr)
                provider.requests.clear()
                provider.headers.clear()
    return times


def main() -> None:
    provider = Provider()
    provider.answer = _answer
    names = ("Python", "Command", "REST", "Browser")
    columns = [[through(name, size, provider) for size in (_SMALL, LARGE)] for name in names]
    heading(f"Seconds for {_SMALL} / {LARGE:,} cases or turns", *names)
    for title in columns[0][0]:
        if title.startswith(f"`{min(catalogue())}`"):
            heading(f"Seconds for a run of {_FEW} / this many cases", *names)
        row(
            title,
            *(f"{small[title]} / {large[title]}" if small[title] != "–" else "–" for small, large in columns),
        )

"""A workspace with one of everything, kept for each released storage format.

`python -m tests.saved_workspace NNNN` saves it, and what it holds, with the Evalcore that is installed.
"""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from evalcore import Workspace
from evalcore.domain.runs.benchmarks import Settings, Start
from evalcore.formats.tables.reader import Source
from evalcore.workspace.metrics import metric_spec
from tests.provider import Provider, calling
from tests.team import email, turn

DATA = Path(__file__).with_name("data")
CAPITALS = [
    {"id": "fr", "input": "France", "expected": "Paris", "old": "Paris", "new": "Lyon", "category": "West"},
    {"id": "no", "input": "Norway", "expected": "Oslo", "old": "Bergen", "new": "Oslo", "tags": ["cold"]},
    {"id": "007", "input": "日本", "expected": ["Tōkyō", "東京"], "old": "東京", "new": "It is 東京."},
    {"id": "five", "input": "2 + 3", "expected": "5", "old": "15", "new": "5"},
]
TASKS = [
    {"id": "order", "input": "bell", "tool_calls": "order(item=bell)", "phrases": ["Ordered"]},
    {"id": "talk", "turns": ["Hello", "Goodbye"], "context": "The shop closes at six."},
    {"id": "invoice", "input": "Acme, 12 dollars", "expected": {"supplier": "Acme", "total": "12"}},
    {"id": "mission", "goal": "Ask when the shop closes.", "expected": "The time is given.", "max_turns": 1},
]


def answer(body):
    last = body["messages"][-1]
    if body["model"] == "judge":
        return json.dumps({"reason": "It is fine.", "score": 4, "winner": "A"})
    if last["content"].endswith("bell") and last["role"] == "user":
        return calling("order", item="bell")
    return "Ordered." if last["role"] == "tool" else json.dumps({"supplier": "Acme", "total": "13"})


def fill(whole, provider, other_server):
    provider.answer, other_server.serve = answer, lambda call: {"id": 7}
    whole.members.set(email("admin"), "admin")
    whole.members.set(email("editor"), "editor")
    workspace = whole.acting_as(email("admin"))
    workspace.tokens.create("sender", only_turns=True)
    workspace.connections.add("models", address=provider.url)
    workspace.connections.set_prices("models", {"small": {"input": 1, "output": 2}})
    workspace.connections.add("shop", address=f"{provider.origin}/api", serves_models=False)
    judge = {"connection": "models", "model": "judge"}

    workspace.cases.append("capitals", CAPITALS)
    recorded = [workspace.tracks.create(name, recorded=name).id for name in ("old", "new")]
    metrics = [metric_spec("contains", None, {}), metric_spec("exact_match", "Exact", {"report_only": True})]
    capitals = workspace.benchmarks.save("capitals", dataset_id=1, track_ids=recorded, metric_specs=metrics)
    old, new = workspace.runs.start(capitals.id)
    workspace.runs.annotate(old, "First try", "A note.")
    workspace.comparing.pin(old)
    workspace.reviews.save(
        new, *workspace.runs.of_case(new, "fr"), verdict="pass", rating=4, comment="Close."
    )
    workspace.reviews.label(new, workspace.reviews.sample(new)[1], "pass")
    workspace.comparing.judge(old, new, judge)
    workspace.runs.score_again(new, metrics=[{"type": "correctness", **judge}, "number_match", "category"])
    saved = workspace.cases.get("capitals", "no")
    workspace.cases.save("capitals", saved.case.but(title="Edited later"), saved.version)

    terms = workspace.documents.add(Source("terms.txt", b"Orders can be changed for a day."), "Policies")
    for task in (TASKS[0] | {"documents": [terms.id]}, *TASKS[1:]):
        workspace.cases.append("tasks", [task])
    tool = {
        "name": "order",
        "request": {"connection": "shop", "path": "/orders"},
        "undo": {"connection": "shop", "method": "DELETE", "path": "/orders/{result.id}"},
    }
    staging = {"label": "Staging", "base_url": f"{other_server.origin}/api"}
    desk = workspace.tracks.create(
        "desk", connection="models", model="small", tools=[tool], test_environment=staging
    )
    desk = workspace.tracks.save_draft(desk, desk.latest.spec.but(system="Be kind."))
    desk = workspace.tracks.publish(desk, "It is kinder now.")
    desk = workspace.tracks.save_draft(desk, desk.latest.spec.but(system="Be brief."))
    workspace.tracks.share(desk, owner=email("admin"), co_editors=[email("editor")])
    tasks = workspace.benchmarks.save(
        "tasks",
        dataset_id=2,
        track_ids=[desk.id],
        metric_specs=[metric_spec(kind, None, {}) for kind in ("tool_calls", "field_match")],
        settings=Settings(iterations=2, simulator={"connection": "models", "model": "small"}, budget=1),
    )
    workspace.runs.start(tasks.id, Start(live=True))
    workspace.traffic.add(
        [
            turn("desk", id="a", version="v1", user="u1", latency_ms=120, cost=0.01, feedback="up"),
            turn("desk", id="b", version="v2", error_code="timeout", tool_calls=[{"name": "order"}]),
        ]
    )


def contents(workspace):
    """All that it holds, as JSON."""
    runs, tracks = workspace.runs.all(), workspace.tracks.all()
    with workspace.home.database.read() as db:
        turns = db.exec_driver_sql("SELECT agent, version, error_code FROM live_turns ORDER BY id")
        turns = [list(row) for row in turns]
    return {
        "runs": [json.loads(workspace.runs.export(run)) for run in runs],
        "effects": [[effect.state for effect in workspace.runs.effects(run)] for run in runs],
        "comparison": workspace.compare(1, 2)[0].to_dict(),
        "datasets": [json.loads(workspace.datasets.export(dataset)) for dataset in workspace.datasets.all()],
        "documents": [
            [document.name, workspace.documents.get(document.id).text]
            for document in workspace.documents.all()
        ],
        "tracks": [
            [track.name, list(track.sharing.people), version.number, version.state, version.spec.plain()]
            for track in tracks
            for version in workspace.tracks.versions(track)
        ],
        "benchmarks": [
            [
                benchmark.name,
                list(benchmark.track_ids),
                benchmark.settings.plain(),
                [spec.name for spec in workspace.metrics.of(benchmark)],
            ]
            for benchmark in workspace.benchmarks.all()
        ],
        "connections": [
            [connection.name, connection.address, list(connection.prices)]
            for connection in workspace.connections.all()
        ],
        "members": [[member.email, member.role] for member in workspace.members.all()],
        "tokens": [[token.name, token.only_turns] for token in workspace.tokens.all()],
        "turns": turns,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Workspace(folder) as made:
        fill(made, Provider(), Provider())
        name = f"format-{sys.argv[1]}"
        (DATA / f"{name}.json").write_text(json.dumps(contents(made)), encoding="utf-8")
        with closing(sqlite3.connect(made.backup())) as db:
            (DATA / f"{name}.sql").write_text("\n".join(db.iterdump()), encoding="utf-8")

"""Each role on each action of the facade, and on each route of the API."""

import inspect
import itertools
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.testclient import TestClient

from evalcore import AccessError, Workspace
from evalcore.analysis.comparing.pairing import Filter
from evalcore.api.admission import Admission
from evalcore.api.guard import AccessGuard
from evalcore.api.rest import api_routes
from evalcore.domain.datasets.datasets import CaseFilter, ReadOptions
from evalcore.domain.datasets.fields import Schema
from evalcore.domain.runs.results import ResultFilter
from evalcore.domain.tracks.tracks import parse_track
from evalcore.formats.tables.reader import Source
from evalcore.workspace.datasets.editing import CellAddress
from evalcore.workspace.served import ACTOR_HEADER
from evalcore.workspace.tracks.playground import Chat
from tests import team
from tests.helpers import png
from tests.provider import Provider
from tests.team import CSV, EXACT, email

pytestmark = pytest.mark.sqlite

# Each may do all that the ones before may.
PEOPLE = ["stranger", "viewer", "editor", "co-editor", "owner", "admin"]
FILE, PLAIN = Source("new.csv", CSV), ReadOptions()
MODEL = {"connection": "models", "model": "small"}
SUGGESTION = '{"system": "", "prompt": "{input}"}'
AGENT = {"http": {"connection": "shop", "path": "/chat", "body": "{query}"}, "answer": ""}
LITMUS = b"""{"template_id": "t", "template_data": [{"query": "q", "response": "a"}],
    "test_request": {"url": "http://127.0.0.1:9/ask", "method": "POST", "body": {"q": "{query}"}}}"""


def saved(name, content):
    Path(name).write_bytes(content)
    return name


# The least of the people who may, and the arguments. `x` has the records.
ACTIONS = {
    "acting_as": ("admin", lambda x: [email("viewer")]),
    "backup": ("admin", lambda x: []),
    "compare": ("viewer", lambda x: [1, 2]),
    "explain": ("viewer", lambda x: [2, 1]),
    "import_litmus": ("admin", lambda x: [Source("t.json", LITMUS), MODEL]),
    "quick_benchmark": ("editor", lambda x: ["quick", x.preview, ["said"], [EXACT]]),
    "run": ("editor", lambda x: ["capitals"]),
    "members.all": ("editor", lambda x: []),
    "members.add": ("admin", lambda x: [email("new"), "admin"]),
    "members.set": ("admin", lambda x: [email("new"), "admin"]),
    "members.remove": ("admin", lambda x: [email("spare")]),
    "tokens.all": ("admin", lambda x: []),
    "tokens.create": ("admin", lambda x: ["new"]),
    "tokens.find": ("admin", lambda x: ["evc_unknown"]),
    "tokens.revoke": ("admin", lambda x: ["spare"]),
    "connections.all": ("editor", lambda x: []),
    "connections.get": ("editor", lambda x: ["models"]),
    "connections.providers": ("editor", lambda x: []),
    "connections.models": ("editor", lambda x: ["models"]),
    "connections.add": ("admin", lambda x: ["new", {"provider": "openai"}]),
    "connections.set_key": ("admin", lambda x: ["models", "another"]),
    "connections.unpriced_models": ("admin", lambda x: ["any"]),
    "connections.set_prices": ("admin", lambda x: ["models", {"small": {"input": 1, "output": 2}}, {}]),
    "connections.delete": ("admin", lambda x: ["spare"]),
    "connections.test": ("admin", lambda x: ["models", "small"]),
    "documents.names": ("viewer", lambda x: [[x.document]]),
    "documents.about": ("viewer", lambda x: [[x.document]]),
    "documents.pictures": ("viewer", lambda x: [x.photo]),
    "drafts.estimate": ("editor", lambda x: [[x.document], MODEL, {}]),
    "drafts.start": ("editor", lambda x: ["new", [x.document], MODEL, 1]),
    "drafts.progress": ("editor", lambda x: [x.dataset]),
    "drafts.stop": ("editor", lambda x: [x.dataset]),
    "drafts.unreviewed": ("editor", lambda x: [x.dataset]),
    "drafts.sources_of": ("editor", lambda x: [x.dataset, x.case.case]),
    "drafts.coverage": ("editor", lambda x: [x.dataset]),
    "documents.named": ("viewer", lambda x: [x.document]),
    "documents.labels": ("editor", lambda x: []),
    "documents.all": ("editor", lambda x: []),
    "documents.get": ("editor", lambda x: [x.document]),
    "documents.add": ("editor", lambda x: [Source("new.txt", b"New.")]),
    "documents.move": ("editor", lambda x: [x.document, "legal"]),
    "documents.delete": ("editor", lambda x: [x.document]),
    "documents.file_list": ("editor", lambda x: []),
    "datasets.all": ("editor", lambda x: []),
    "datasets.get": ("editor", lambda x: ["cases"]),
    "datasets.find": ("editor", lambda x: ["cases"]),
    "datasets.create": ("editor", lambda x: ["new"]),
    "datasets.find_or_create": ("editor", lambda x: ["new"]),
    "datasets.describe": ("editor", lambda x: ["cases", "renamed", ""]),
    "datasets.delete": ("editor", lambda x: ["spare"]),
    "datasets.export": ("editor", lambda x: ["cases"]),
    "datasets.set_examples": ("editor", lambda x: ["cases", [x.document]]),
    "datasets.import_file": ("editor", lambda x: [saved("new.csv", CSV)]),
    "datasets.import_file, a link": ("admin", lambda x: [x.link]),
    "datasets.preview_file": ("editor", lambda x: [FILE, None, PLAIN]),
    "datasets.fetch": ("admin", lambda x: [x.link]),
    "datasets.read": ("editor", lambda x: [FILE, PLAIN]),
    "datasets.preview": ("editor", lambda x: [x.table, PLAIN, "new.csv", None]),
    "datasets.holding": ("editor", lambda x: [x.preview]),
    "datasets.store": ("editor", lambda x: [x.preview, "new"]),
    "datasets.store, a link": ("admin", lambda x: [x.linked_preview, "new"]),
    "datasets.refresh": ("editor", lambda x: ["linked"]),
    "datasets.unlink": ("editor", lambda x: ["linked"]),
    "datasets.unused_name": ("editor", lambda x: ["cases"]),
    "datasets.mirror": ("admin", lambda x: [Path(saved("new.csv", CSV)), None, PLAIN]),
    "cases.all": ("editor", lambda x: ["cases"]),
    "cases.page": ("editor", lambda x: [x.dataset, CaseFilter(), 0, 10]),
    "cases.labels": ("editor", lambda x: [x.dataset]),
    "cases.sample": ("editor", lambda x: [x.dataset]),
    "cases.get": ("editor", lambda x: ["cases", "fr"]),
    "cases.append": ("editor", lambda x: ["cases", [{"input": "Peru"}]]),
    "cases.append_json": ("editor", lambda x: ["cases", b'[{"input": "Peru"}]']),
    "cases.add": ("editor", lambda x: ["cases", x.case.case.but(id="new")]),
    "cases.add_many": ("editor", lambda x: ["cases", [x.case.case.but(id="new")]]),
    "cases.add_result": ("editor", lambda x: ["cases", x.run, x.conversation, {"expect_answer": True}]),
    "cases.save": ("editor", lambda x: ["cases", x.case.case.but(title="New"), x.case.version]),
    "cases.set_cell": ("editor", lambda x: ["cases", "fr", CellAddress(0, "input"), "France", "Spain"]),
    "cases.duplicate": ("editor", lambda x: ["cases", ["fr"]]),
    "cases.delete": ("editor", lambda x: ["cases", ["fr"]]),
    "cases.attach": ("editor", lambda x: ["cases", "fr", [x.document]]),
    "cases.detach": ("editor", lambda x: ["cases", "fr", [x.document]]),
    "cases.set_schema": ("editor", lambda x: ["cases", Schema()]),
    "cases.fill_expected": ("editor", lambda x: ["cases", 1]),
    "tracks.all": ("editor", lambda x: []),
    "tracks.get": ("editor", lambda x: [1]),
    "tracks.versions": ("editor", lambda x: [x.track]),
    "tracks.create": ("editor", lambda x: ["new", MODEL]),
    "tracks.create, named as an agent with traffic": ("admin", lambda x: ["billing", MODEL]),
    "tracks.recording": ("editor", lambda x: ["other"]),
    "tracks.create_many": ("editor", lambda x: [[("new", MODEL)]]),
    "tracks.create_matrix": ("editor", lambda x: [[MODEL], {"brief": {"system": "Be brief."}}, {}]),
    "tracks.first_messages": ("editor", lambda x: [x.track.published.spec, x.dataset, x.case.case, {}, {}]),
    "tracks.save_draft": ("co-editor", lambda x: [x.track, parse_track(MODEL | {"system": "New."})]),
    "tracks.save_draft, renamed to an agent with traffic": (
        "admin",
        lambda x: [x.track, x.track.draft.spec, "billing"],
    ),
    "tracks.add_instruction": ("co-editor", lambda x: [x.track, "Be kind."]),
    "tracks.restore": ("co-editor", lambda x: [x.track, 1]),
    "tracks.publish": ("co-editor", lambda x: [x.track, "It is kinder now."]),
    "tracks.discard": ("co-editor", lambda x: [x.track]),
    "tracks.delete": ("co-editor", lambda x: [x.spare_track]),
    "tracks.share": ("owner", lambda x: [x.track, {"owner": email("editor")}]),
    "metrics.all": ("editor", lambda x: []),
    "metrics.of": ("editor", lambda x: [x.benchmark]),
    "metrics.create": ("editor", lambda x: ["number_match"]),
    "metrics.update": ("editor", lambda x: [x.metric, x.metric.spec.but(name="renamed")]),
    "metrics.delete": ("editor", lambda x: [x.metric]),
    "metrics.try_on": ("editor", lambda x: [EXACT, {"expected": "a", "answer": "a"}]),
    "benchmarks.all": ("viewer", lambda x: []),
    "benchmarks.find": ("viewer", lambda x: ["capitals"]),
    "benchmarks.save": ("editor", lambda x: ["new", {"dataset_id": 1, "track_ids": [1], "metric_specs": []}]),
    "benchmarks.add_metrics": ("editor", lambda x: [x.benchmark, []]),
    "benchmarks.unused_name": ("editor", lambda x: ["new"]),
    "benchmarks.delete": ("editor", lambda x: [x.benchmark]),
    "benchmarks.resolve": ("editor", lambda x: ["capitals"]),
    "benchmarks.resolve, a file": (
        "admin",
        lambda x: [saved("b.yaml", b"{dataset: {name: cases}, tracks: [{recorded: said}]}")],
    ),
    "benchmarks.metrics_of": ("editor", lambda x: ["capitals"]),
    "runs.all": ("viewer", lambda x: []),
    "runs.get": ("viewer", lambda x: [1]),
    "runs.latest_round": ("viewer", lambda x: [[x.run]]),
    "runs.readiness_of": ("viewer", lambda x: [[x.run]]),
    "runs.newer_scorings": ("viewer", lambda x: [x.run]),
    "runs.same_answers": ("viewer", lambda x: [x.run]),
    "runs.effects": ("viewer", lambda x: [1]),
    "runs.page": ("viewer", lambda x: [x.run, ResultFilter()]),
    "runs.failing_cases": ("editor", lambda x: [1]),
    "runs.records": ("viewer", lambda x: [1, None, 0, 10]),
    "runs.of_case": ("viewer", lambda x: [1, "fr"]),
    "runs.has_corrections": ("viewer", lambda x: [x.run]),
    "runs.misfit": ("viewer", lambda x: [x.run]),
    "runs.first_error": ("viewer", lambda x: [x.run]),
    "runs.export": ("viewer", lambda x: [1]),
    "runs.junit": ("viewer", lambda x: [1]),
    "runs.frame": ("viewer", lambda x: [1]),
    "runs.estimate": ("editor", lambda x: [1]),
    "runs.start": ("editor", lambda x: [1]),
    "runs.queue_for_worker": ("editor", lambda x: [1]),
    "runs.restart": ("editor", lambda x: [1]),
    "runs.score_again": ("editor", lambda x: [1]),
    "runs.estimate_scoring": ("editor", lambda x: [1]),
    "runs.resume": ("editor", lambda x: [1]),
    "runs.stop": ("editor", lambda x: [1]),
    "runs.annotate": ("editor", lambda x: [1, "label"]),
    "runs.undo": ("editor", lambda x: [1]),
    "runs.delete": ("editor", lambda x: [1]),
    "comparing.analyse": ("viewer", lambda x: [1, 2]),
    "comparing.story": ("viewer", lambda x: [x.analysis]),
    "comparing.frame": ("viewer", lambda x: [1, 2]),
    "reviews.agreement": ("editor", lambda x: [1]),
    "reviews.disputed": ("editor", lambda x: [x.run]),
    "comparing.stamp": ("viewer", lambda x: [x.run]),
    "comparing.cases": ("viewer", lambda x: [x.analysis, x.comparison, Filter()]),
    "comparing.answers": ("viewer", lambda x: [x.comparison, []]),
    "comparing.set_up_changes": ("viewer", lambda x: [x.comparison]),
    "comparing.report": ("viewer", lambda x: [1, 2]),
    "comparing.junit": ("viewer", lambda x: [x.analysis]),
    "comparing.pin": ("editor", lambda x: [1]),
    "comparing.estimate_judging": ("editor", lambda x: [x.run, x.other_run, MODEL, {}]),
    "comparing.judge": ("editor", lambda x: [1, 2, MODEL, {}]),
    "explaining.explain": ("viewer", lambda x: [2, 1]),
    "explaining.stamp": ("viewer", lambda x: [x.run]),
    "explaining.at_cases": ("viewer", lambda x: [x.run, ["fr"]]),
    "explaining.causes_of": ("viewer", lambda x: [x.run]),
    "explaining.cause_of": ("viewer", lambda x: [x.run, x.conversation]),
    "explaining.over_rounds": ("viewer", lambda x: [x.run]),
    "explaining.labelling": ("viewer", lambda x: [x.run]),
    "explaining.estimate": ("editor", lambda x: [2, 1, MODEL, {}]),
    "explaining.ask_judge": ("editor", lambda x: [2, 1, MODEL, {}]),
    "explaining.stop_judge": ("editor", lambda x: [2]),
    "explaining.add_cause": ("editor", lambda x: [x.run, "New"]),
    "explaining.rename_cause": ("editor", lambda x: [x.run, "1", "New"]),
    "explaining.merge_causes": ("editor", lambda x: [x.run, "1", "other"]),
    "explaining.relabel": ("editor", lambda x: [x.run, x.conversation, "1"]),
    "fixing.examples": ("co-editor", lambda x: [x.other_run, ["fr"]]),
    "fixing.note_read": ("viewer", lambda x: [x.other_run, ["fr"]]),
    "fixing.unseen": ("co-editor", lambda x: [x.other_run, x.other_run.spec]),
    "fixing.estimate": ("co-editor", lambda x: [x.other_run, x.other_run.spec, ["fr"]]),
    "fixing.try_draft": ("co-editor", lambda x: [x.other_run, ["fr"]]),
    "fixing.check_draft": ("co-editor", lambda x: [x.other_run]),
    "fixing.trials": ("co-editor", lambda x: [x.other_run]),
    "fixing.latest_check": ("editor", lambda x: [x.track]),
    "fixing.judged": ("editor", lambda x: [x.other_run, x.trial]),
    "fixing.estimate_suggestion": ("editor", lambda x: [MODEL, x.other_run.spec, []]),
    "fixing.suggest": ("editor", lambda x: [MODEL | {"model": "writer"}, x.other_run.spec, []]),
    "reviews.sample": ("viewer", lambda x: [1]),
    "reviews.size": ("editor", lambda x: [1, "unsure"]),
    "reviews.next_in": ("editor", lambda x: [x.run]),
    "reviews.get": ("editor", lambda x: [x.run, (0, 1)]),
    "reviews.save": ("editor", lambda x: [1, x.conversation, {"verdict": "fail"}]),
    "reviews.label": ("editor", lambda x: [1, x.conversation, "fail"]),
    "playground.say": (
        "editor",
        lambda x: [Chat(x.track.published.spec, source=(x.track, x.track.published)), "Hi"],
    ),
    "playground.say, to a draft": (
        "co-editor",
        lambda x: [Chat(x.track.draft.spec, source=(x.track, x.track.draft)), "Hi"],
    ),
    "playground.say_to_all": ("editor", lambda x: [{"one": Chat(x.track.published.spec)}, "Hi"]),
    "playground.probe": ("editor", lambda x: [Chat(parse_track(AGENT)), "Hi"]),
    "traffic.add": ("editor", lambda x: [[]]),
    "traffic.add_entries": ("editor", lambda x: [[]]),
    "traffic.add_file": (
        "editor",
        lambda x: [Source("log.csv", b"time,agent\n2026-01-01T00:00:00Z,support\n")],
    ),
    "traffic.operations": ("editor", lambda x: []),
    "traffic.operations, of an agent": ("co-editor", lambda x: ["support"]),
    "traffic.operations, of an agent with no track": ("admin", lambda x: ["billing"]),
    "traffic.count": ("co-editor", lambda x: [{"agent": "support"}]),
    "watching.of": ("co-editor", lambda x: ["support"]),
    "watching.set": ("co-editor", lambda x: ["support", ["valid_json"]]),
    "watching.judging": ("editor", lambda x: [[]]),
    "alerts.open": ("editor", lambda x: []),
    "alerts.of_benchmark": ("viewer", lambda x: [1]),
    "alerts.look": ("editor", lambda x: []),
    "alerts.tell": ("editor", lambda x: []),
    "alerts.get": ("co-editor", lambda x: [1]),
    "alerts.trouble": ("co-editor", lambda x: [1]),
    "alerts.dismiss": ("co-editor", lambda x: [1]),
    "channels.all": ("admin", lambda x: []),
    "channels.add": ("admin", lambda x: ["new", "webhook", x.link]),
    "channels.test": ("admin", lambda x: [x.channel]),
    "channels.delete": ("admin", lambda x: [x.channel]),
    "schedules.all": ("viewer", lambda x: []),
    "schedules.set": ("editor", lambda x: [x.benchmark, "weekly"]),
    "schedules.remove": ("editor", lambda x: [x.benchmark]),
    "traffic.table": ("admin", lambda x: [x.operations, "days"]),
    "traffic.delete": ("admin", lambda x: [{"older_than_days": 0}]),
    "traffic.delete, of an agent": ("co-editor", lambda x: [{"agent": "support"}]),
}

BENCHMARK = {"name": "new", "dataset": "cases", "tracks": ["support"]}
# The least of the people who may, the path with its records filled in, and the body.
ROUTES = {
    "GET /datasets": ("editor", "/datasets"),
    "POST /datasets": ("editor", "/datasets", {"name": "new"}),
    "POST /datasets/import": ("editor", "/datasets/import", ("new.csv", CSV)),
    "GET /datasets/{dataset}": ("editor", "/datasets/cases"),
    "PUT /datasets/{dataset}": ("editor", "/datasets/cases", {"name": "renamed"}),
    "DELETE /datasets/{dataset}": ("editor", "/datasets/spare"),
    "GET /datasets/{dataset}/export": ("editor", "/datasets/cases/export"),
    "GET /datasets/{dataset}/cases": ("editor", "/datasets/cases/cases"),
    "POST /datasets/{dataset}/cases": ("editor", "/datasets/cases/cases", [{"input": "Peru"}]),
    "DELETE /datasets/{dataset}/cases/{case_id}": ("editor", "/datasets/cases/cases/fr"),
    "GET /documents": ("editor", "/documents"),
    "POST /documents": ("editor", "/documents", ("new.txt", b"New.")),
    "GET /documents/{document_id}": ("editor", "/documents/{document}"),
    "DELETE /documents/{document_id}": ("editor", "/documents/{document}"),
    "GET /connections": ("editor", "/connections"),
    "POST /connections": ("admin", "/connections", {"name": "new", "provider": "openai"}),
    "DELETE /connections/{name}": ("admin", "/connections/spare"),
    "GET /tracks": ("editor", "/tracks"),
    "POST /tracks": ("editor", "/tracks", {"name": "new", **MODEL}),
    "GET /tracks/{track}": ("editor", "/tracks/support"),
    "PUT /tracks/{track}/draft": ("co-editor", "/tracks/support/draft", MODEL | {"system": "New."}),
    "POST /tracks/{track}/publish": ("co-editor", "/tracks/support/publish", {"note": "It is kinder now."}),
    "PUT /tracks/{track}/sharing": ("owner", "/tracks/support/sharing", {"owner": email("editor")}),
    "DELETE /tracks/{track}": ("co-editor", "/tracks/spare"),
    "GET /metrics": ("editor", "/metrics"),
    "POST /metrics": ("editor", "/metrics", {"type": "number_match"}),
    "GET /metrics/{metric}": ("editor", "/metrics/spare"),
    "PUT /metrics/{metric}": ("editor", "/metrics/spare", {"type": "number_match"}),
    "DELETE /metrics/{metric}": ("editor", "/metrics/spare"),
    "GET /benchmarks": ("viewer", "/benchmarks"),
    "POST /benchmarks": ("editor", "/benchmarks", BENCHMARK),
    "GET /benchmarks/{benchmark}": ("viewer", "/benchmarks/capitals"),
    "PUT /benchmarks/{benchmark}": ("editor", "/benchmarks/capitals", BENCHMARK),
    "DELETE /benchmarks/{benchmark}": ("editor", "/benchmarks/capitals"),
    "POST /benchmarks/{benchmark}/runs": ("editor", "/benchmarks/capitals/runs"),
    "GET /runs": ("viewer", "/runs?benchmark=capitals"),
    "GET /runs/{run}": ("viewer", "/runs/1"),
    "GET /runs/{run}/rows": ("viewer", "/runs/1/rows"),
    "GET /runs/{run}/export": ("viewer", "/runs/1/export"),
    "POST /runs/{run}/stop": ("editor", "/runs/1/stop"),
    "POST /runs/{run}/resume": ("editor", "/runs/1/resume"),
    "POST /runs/{run}/restart": ("editor", "/runs/1/restart"),
    "POST /runs/{run}/score": ("editor", "/runs/1/score"),
    "DELETE /runs/{run}": ("editor", "/runs/1"),
    "GET /runs/{run}/explanation": ("viewer", "/runs/2/explanation?against=1"),
    "GET /comparisons": ("viewer", "/comparisons?baseline=1&candidate=2"),
    "GET /comparisons/report": ("viewer", "/comparisons/report?baseline=1&candidate=2"),
    "POST /turns": ("editor", "/turns", []),
    "POST /feedback": ("editor", "/feedback", []),
    "POST /traces": ("editor", "/traces", {}),
    "GET /operations": ("editor", "/operations"),
    "GET /operations, of an agent": ("co-editor", "/operations?agent=support"),
    "DELETE /turns": ("admin", "/turns?older_than_days=0"),
    "DELETE /turns, of an agent": ("co-editor", "/turns?agent=support"),
    "GET /alerts": ("editor", "/alerts"),
    "POST /alerts/{alert}/dismiss": ("co-editor", "/alerts/1/dismiss"),
    "GET /scoring/{agent}": ("co-editor", "/scoring/support"),
    "PUT /scoring/{agent}": ("co-editor", "/scoring/support", {"metrics": ["valid_json"]}),
    "GET /benchmarks/{benchmark}/schedule": ("viewer", "/benchmarks/capitals/schedule"),
    "PUT /benchmarks/{benchmark}/schedule": ("editor", "/benchmarks/capitals/schedule", {"when": "weekly"}),
    "DELETE /benchmarks/{benchmark}/schedule": ("editor", "/benchmarks/capitals/schedule"),
    "GET /channels": ("admin", "/channels"),
    "POST /channels": (
        "admin",
        "/channels",
        {"name": "new", "kind": "webhook", "address": "http://127.0.0.1:1/a"},
    ),
    "POST /channels/{channel}/test": ("admin", "/channels/hook/test"),
    "DELETE /channels/{channel}": ("admin", "/channels/hook"),
    "GET /members": ("editor", "/members"),
    "PUT /members/{email}": ("admin", f"/members/{email('viewer')}", {"role": "admin"}),
    "DELETE /members/{email}": ("admin", f"/members/{email('spare')}"),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """The workspace that each try gets a copy of."""
    provider, folder = Provider(), tmp_path_factory.mktemp("model")
    provider.files["cases.csv"] = CSV.decode()
    with Workspace(folder) as workspace:
        team.fill(workspace, provider)
        found = team.records(workspace)
        workspace.explaining.add_cause(found.run, "Misread")
        workspace.traffic.add(
            team.turn("support", version=f"v{1 + at // 100}", error_code="x" * (at // 100))
            for at in range(200)
        )
        workspace.alerts.open()
        workspace.schedules.set(found.benchmark, "nightly")
        found.channel = workspace.channels.add("hook", "webhook", f"{provider.origin}/api/hook")
        found.photo = workspace.documents.add(Source("photo.png", png())).id
        found.trial = workspace.fixing.check_draft(found.other_run)
        provider.answer = lambda body: SUGGESTION if body["model"] == "writer" else "Paris"
        found.link = f"{provider.origin}/files/cases.csv"
        workspace.datasets.import_file(found.link, "linked")
        found.table = workspace.datasets.read(FILE, PLAIN)
        found.preview = workspace.datasets.preview(found.table, PLAIN, FILE.name, None)
        found.linked_preview = workspace.datasets.preview(found.table, PLAIN, FILE.name, None, found.link)
        tokens = {person: workspace.tokens.create(person, owner=email(person)) for person in PEOPLE[1:]}
    yield SimpleNamespace(folder=folder, records=found, tokens=tokens, provider=provider)
    provider.close()


@pytest.fixture
def copy_of(model, tmp_path):
    numbers = itertools.count()

    @contextmanager
    def opened(*, is_changed):
        """What is refused must have changed nothing, and called nobody."""
        folder = shutil.copytree(model.folder, tmp_path / f"copy {next(numbers)}")
        with Workspace(folder) as workspace, closing(sqlite3.connect(folder / "evalcore.db")) as watching:

            def state():
                calls = len(model.provider.requests) + len(model.provider.received)
                return (
                    watching.execute("PRAGMA data_version").fetchall(),
                    calls,
                    (folder / "secrets.json").read_bytes(),
                )

            before = state()
            yield workspace
            assert is_changed or state() == before

    return opened


@pytest.fixture(scope="module")
def api():
    served = SimpleNamespace(workspace=None)
    routes = api_routes(lambda headers: served.workspace.acting_as(headers[ACTOR_HEADER]))
    guard = Middleware(AccessGuard, admission=Admission(lambda: served.workspace))
    served.client, served.paths = (
        TestClient(Starlette(routes=routes, middleware=[guard])),
        routes[0].app.openapi()["paths"],
    )
    return served


def test_the_tables_leave_nothing_out(workspace, api):
    def methods(facade, prefix=""):
        members = vars(type(facade)).items()
        return {prefix + name for name, member in members if inspect.isfunction(member) and name[0] != "_"}

    held = inspect.getmembers(workspace, lambda member: not inspect.isroutine(member))
    parts = {name: part for name, part in held if name[0] != "_" and name not in ("home", "access")}
    actions = methods(workspace).union(*(methods(part, f"{name}.") for name, part in parts.items()))
    assert {name.partition(",")[0] for name in ACTIONS} == actions - {"close"}
    routes = {f"{method.upper()} {path}" for path, of_path in api.paths.items() for method in of_path}
    assert {name.partition(",")[0] for name in ROUTES} == routes


@pytest.mark.parametrize("action", ACTIONS)
def test_each_role_on_each_action(action, model, copy_of):
    least, arguments_of = ACTIONS[action]

    def act(workspace, person):
        method, arguments = workspace.acting_as(email(person)), arguments_of(model.records)
        for name in action.partition(",")[0].split("."):
            method = getattr(method, name)
        # A dict at the end holds the keyword arguments.
        options = (
            arguments.pop()
            if arguments and isinstance(arguments[-1], dict) and action != "import_litmus"
            else {}
        )
        method(*arguments, **options)

    with copy_of(is_changed=False) as workspace:
        for person in PEOPLE[: PEOPLE.index(least)]:
            with pytest.raises(AccessError):
                act(workspace, person)
    for person in PEOPLE[PEOPLE.index(least) :]:
        with copy_of(is_changed=True) as workspace:
            act(workspace, person)


@pytest.mark.parametrize("route", ROUTES)
def test_each_role_on_each_route(route, model, copy_of, api):
    least, path, *body = ROUTES[route]
    content = (
        {"files": {"file": body[0]}}
        if body and isinstance(body[0], tuple)
        else {"json": next(iter(body), None)}
    )

    def status(person):
        # What a stranger could send to pass for someone else.
        headers = {
            ACTOR_HEADER: email("admin"),
            "Authorization": f"Bearer {model.tokens.get(person, 'evc_guess')}",
        }
        url = "/api/v1" + path.format(document=model.records.document)
        return api.client.request(route.split()[0], url, headers=headers, **content).status_code

    refused = PEOPLE[: PEOPLE.index(least)]
    with copy_of(is_changed=False) as api.workspace:
        assert list(map(status, refused)) == [401] + [403] * len(refused[1:])
    for person in PEOPLE[len(refused) :]:
        with copy_of(is_changed=True) as api.workspace:
            assert status(person) in (200, 201, 202, 204), person

"""The pages' forms, run without a browser, while their records change elsewhere."""

import json
import shutil
import sys
from html import unescape
from types import SimpleNamespace

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

from evalcore import Workspace
from evalcore.domain.runs.benchmarks import Start
from evalcore.formats.tables.reader import Source
from evalcore.scorers import completed
from evalcore.store import rounds
from evalcore.ui.common import session
from evalcore.ui.common.merging import merged
from evalcore.workspace.bundle import ROOT
from evalcore.workspace.metrics import metric_spec
from evalcore.workspace.served import workspace_for
from tests import only_once, team
from tests.test_drafting import HANDBOOK, honest

pytestmark = pytest.mark.sqlite


class Tab:
    def __init__(self, page, **address):
        only_once.scan_for_components()
        self.app = AppTest.from_file(str(ROOT / "pages" / "navigation.py"), default_timeout=30)
        self.app.run().switch_page(f"{page}.py")
        self.open(**address)

    def open(self, **address):
        self.app.query_params = {name: str(value) for name, value in address.items()}
        self.run()

    def run(self):
        assert not self.app.run().exception

    def widget(self, kind, label):
        return next(element for element in self.app.get(kind) if element.label == label)

    def fill(self, label, value, kind="text_input"):
        self.widget(kind, label).set_value(value)

    def click(self, label):
        self.widget("button", label).click()
        self.run()

    @property
    def text(self):
        return unescape(" ".join(element.proto.body for element in self.app.get("html")))


@pytest.fixture(autouse=True)
def served(workspace, provider, monkeypatch):
    team.fill(workspace, provider)
    serve(workspace.acting_as(team.email("admin")), monkeypatch)


def serve(workspace, monkeypatch):
    # Streamlit replaces it with the page, which a process that another test starts would then run.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.setattr(type(st.context), "headers", {"host": "localhost"})
    monkeypatch.setattr(session, "workspace_for", lambda headers: workspace)


@pytest.fixture
def held(workspace):
    return SimpleNamespace(
        metric=lambda: workspace.metrics.all()[0],
        review=lambda: workspace.runs.of_case(1, "no")[0].review,
        step=lambda: workspace.cases.get("cases", "fr").case.steps[0],
    )


def test_a_null_that_is_typed_into_a_request_s_body_is_a_change():
    seen, typed = {"body": {"q": "x"}}, {"body": {"user": None, "q": "x"}}
    assert merged(seen, typed, {"body": {"q": "y"}}) == {"body": {"q": "y", "user": None}}
    assert list(merged(seen, typed, seen)["body"]) == ["user", "q"]


def test_a_metric_keeps_what_two_tabs_changed(workspace, held):
    tab = Tab("metrics", metric=held.metric().id)
    workspace.metrics.update(held.metric(), metric_spec("contains", "theirs", {"mode": "any"}))
    tab.fill("Metric name", "mine")
    tab.click("Save metric")
    assert "'name' was changed elsewhere to 'theirs'" in tab.text
    assert (held.metric().spec.name, tab.widget("text_input", "Metric name").value) == ("theirs", "mine")
    tab.click("Save metric")
    assert (held.metric().spec.name, held.metric().spec.options["mode"]) == ("mine", "any")


def test_a_benchmark_keeps_what_two_tabs_changed(workspace):
    first, second = (Tab("benchmarks", benchmark=1, view="edit") for _ in range(2))
    first.fill("Benchmark name", "renamed")
    first.fill("Iterations", 3, "number_input")
    first.fill("Description", "Theirs.", "text_area")
    first.click("Save")
    exact = workspace.metrics.all()[1]
    workspace.metrics.update(exact, metric_spec("exact_match", "strict", {}))
    second.fill("Description", "Mine.", "text_area")
    second.fill("Budget in dollars", 2, "number_input")
    second.click("Save")
    assert "'description' was changed elsewhere to 'Theirs.'" in second.text
    second.click("Save")
    saved = workspace.benchmarks.find(1)
    assert (saved.name, saved.description, saved.metric_ids) == ("renamed", "Mine.", (exact.id,))
    assert saved.settings.plain() == {"iterations": 3, "budget": 2}


def test_a_track_and_a_case_keep_what_two_tabs_changed(workspace, held):
    tab = Tab("tracks", track=1)
    track = workspace.tracks.all()[0]
    workspace.tracks.save_draft(track, track.draft.spec.but(prompt="Q: {input}"), "renamed")
    tab.fill("System prompt", "Mine.", "text_area")
    tab.click("Save draft")
    track = workspace.tracks.get(1)
    assert (track.name, track.draft.spec.system, track.draft.spec.prompt) == (
        "renamed",
        "Mine.",
        "Q: {input}",
    )

    tab = Tab("datasets", dataset=1, case="fr")
    saved = workspace.cases.get("cases", "fr")
    workspace.cases.save("cases", saved.case.with_step(0, held.step().but(context="Theirs.")), saved.version)
    tab.fill("Expected answer", "Lutetia", "text_area")
    tab.fill("Phrases that must all appear", "[1]")
    tab.click("Save case")
    step = held.step()
    assert (step.context, step.expected.answers, step.expected.phrases) == ("Theirs.", ("Lutetia",), ("[1]",))


def test_a_rating_leaves_another_tab_s_comment(workspace, held):
    workspace.reviews.save(1, *workspace.runs.of_case(1, "no"), rating=1)
    first, second = (Tab("review", run=1) for _ in range(2))
    for tab in (first, second):
        tab.fill("Queue", "failed", "button_group")
        tab.run()
    first.fill("Comment", "Too curt.")
    first.run()
    second.click("4")
    second.click("5")
    assert (held.review().comment, held.review().rating) == ("Too curt.", 5)


def test_a_verdict_does_not_replace_another_s_unseen(workspace, held):
    first, second = (Tab("review", run=1, queue="failed") for _ in range(2))
    first.click("Pass")
    second.click("Fail")
    assert (held.review().verdict, "decided this case otherwise" in second.text) == ("pass", True)
    second.click("Fail")
    assert held.review().verdict == "fail"


def test_a_rating_does_not_replace_another_s_unseen(held):
    first, second = (Tab("review", run=1, queue="failed") for _ in range(2))
    first.click("5")
    second.click("1")
    assert (held.review().rating, "rated this case otherwise" in second.text) == (5, True)
    second.click("1")
    assert held.review().rating == 1


def test_a_blind_verdict_that_was_refused_stays_on_its_case(workspace):
    first, second = (Tab("review", run=1, mode="check") for _ in range(2))
    first.click("Pass")
    second.click("Fail")
    second.click("Fail")
    given = [workspace.runs.of_case(1, case)[0].review.blind_verdict for case in ("fr", "no")]
    assert [verdict for verdict in given if verdict] == ["fail"]


def test_a_case_that_is_deleted_while_it_is_edited_can_be_added_again(workspace):
    tab = Tab("datasets", dataset=workspace.datasets.get("cases").id, case="fr")
    tab.fill("Title", "Mine")
    workspace.cases.delete("cases", ["fr"])
    tab.click("Save case")
    assert "deleted elsewhere" in tab.text
    tab.click("Save case")
    assert workspace.cases.get("cases", "fr").case.title == "Mine"


def test_a_benchmark_resumes_its_round_and_offers_a_changed_track_s_last_run(workspace):
    benchmark, track = workspace.benchmarks.all()[0], workspace.tracks.get(1)
    workspace.tracks.publish(track, "A new prompt for it.")
    workspace.runs.queue_for_worker(benchmark.id)
    queued = [run for run in workspace.runs.all() if run.is_active]
    workspace.runs.stop(*queued)
    tab = Tab("benchmarks", benchmark=benchmark.id)
    tab.click("Resume")
    assert {workspace.runs.get(run).status for run in queued} == {"finished"}
    tab.click("Compare support with its last run")
    assert "support v2" in tab.text
    assert "support v1" in tab.text
    assert "recorded" not in tab.text


def test_back_after_a_duplicate_edits_the_original(workspace):
    copy = workspace.tracks.create("copy", **workspace.tracks.all()[0].draft.spec.plain())
    tab = Tab("tracks", track=copy.id)
    tab.fill("Temperature", 1.5, "number_input")
    tab.run()
    tab.open(track=1)
    tab.fill("System prompt", "Mine.", "text_area")
    tab.click("Save draft")
    drafts = {track.id: track.draft for track in workspace.tracks.all()}
    assert (drafts[1].spec.system, drafts[1].spec.params.temperature, drafts[copy.id]) == (
        "Mine.",
        None,
        None,
    )


def test_documents_of_one_name_are_told_apart(workspace, held):
    rule = "Returns are accepted within {} days."
    ids = [workspace.documents.add(Source("policy.txt", rule.format(days).encode())).id for days in (14, 30)]
    for chosen, days in zip(ids, (14, 30), strict=True):
        tab = Tab("datasets", dataset=1, case="fr")
        picker = tab.widget("multiselect", "Documents")
        assert len([label for label in picker.options if f"within {days} days" in label]) == 1
        picker.set_value([chosen])
        tab.click("Save case")
        Tab("datasets", dataset=1, case="fr").click("Save case")
        assert held.step().documents == (chosen,)


def test_a_document_can_leave_its_folder(workspace):
    document = workspace.documents.add(Source("a.txt", b"Text."), "Legal")
    tab = Tab("documents", document=document.id)
    tab.fill("Folder", "", "selectbox")
    tab.run()
    assert workspace.documents.get(document.id).info.folder == ""


def test_an_empty_box_removes_no_key_and_adding_a_member_changes_no_role(workspace):
    tab = Tab("settings", connection="shop")
    tab.click("Replace the key")
    assert "Type the new key" in tab.text
    assert workspace.connections.get("shop").secret_name
    tab.open()
    tab.click("Add a member")
    tab.fill("E-mail address", team.email("OWNER"))
    tab.widget("button", "Add a member").click()
    tab.click("Add")
    assert "already a member" in tab.text
    assert workspace.access.role_of(team.email("owner")) == "editor"


def test_deleting_turns_starts_from_the_page_s_agent_and_counts_them(workspace):
    workspace.traffic.add([team.turn("support", id="more")])
    tab = Tab("operations", agent="support")
    tab.click("Delete turns")
    tab.widget("button", "Delete turns").click()
    tab.click("Delete 2 turns")
    assert workspace.traffic.operations().known_agents == ["billing"]


def test_home_shows_each_benchmark_s_trend(workspace):
    workspace.run("capitals")
    for name in "abc":
        workspace.run(
            {
                "name": name,
                "dataset": {"name": "cases"},
                "tracks": [{"recorded": "said"}],
                "metrics": "exact_match",
            }
        )
    workspace.run("c")
    tab = Tab("home")
    assert "Pass rate over 2 rounds" in tab.text
    assert "50.0% → 50.0%" in "".join(
        json.loads(element.proto.json)["html"] for element in tab.app.get("bidi_component")
    )


def test_a_page_whose_tab_was_closed_ends_quietly(monkeypatch):
    tab = Tab("runs")
    monkeypatch.setattr(type(st.context), "headers", {})
    monkeypatch.setattr(session, "workspace_for", workspace_for)
    tab.run()
    assert "Runs" not in tab.text


@pytest.mark.parametrize(
    "page", sorted({path.stem for path in (ROOT / "pages").glob("*.py")} - {"navigation"})
)
def test_each_page_opens_in_an_empty_workspace(page, empty_workspace, monkeypatch):
    with Workspace(shutil.copytree(empty_workspace, "empty")) as empty:
        serve(empty, monkeypatch)
        tab = Tab(page)
    assert (f"<h1>{page.capitalize()}</h1>" in tab.text, 'role="alert"' in tab.text) == (True, False)


def test_a_question_is_asked_in_the_form_and_answered_on_the_pages(workspace):
    tab = Tab("benchmarks", benchmark=1, view="edit")
    tab.fill("Question", "no_worse", "radio")
    tab.run()
    tab.fill("Margin in points", 7.0, "number_input")
    tab.fill("Sample", 1, "number_input")
    tab.click("Save")
    assert workspace.benchmarks.find(1).settings.plain() == {
        "decide": {"goal": "no_worse", "margin": 0.07},
        "sample": 1,
    }
    workspace.run("capitals")
    said = "it is open whether support v1 is within 7 points of recorded v1 after all 1 case"
    assert [said in Tab(page, benchmark=1).text for page in ("benchmarks", "home", "compare")] == [True] * 3


@pytest.mark.parametrize(("is_afresh", "calls"), [(False, 2), (True, 4)])
def test_running_a_draft_reuses_the_published_version_s_answers(provider, is_afresh, calls):
    provider.requests.clear()
    tab = Tab("benchmarks", benchmark=1)
    tab.click("Start")
    assert "It reuses 2 answers" in tab.text
    tab.fill("Also run the draft of support", True, "checkbox")
    tab.fill("Ask afresh", is_afresh, "checkbox")
    # Without a browser, a dialog stays open only while its button is clicked.
    tab.widget("button", "Start").click()
    tab.click("Start now")
    assert len(provider.requests) == calls


def test_a_prompt_is_mended_from_why_and_tried_in_place(workspace, provider):
    tab = Tab("runs", run=2, view="Why")
    assert "No rule tells the cause of any of the 2 failures." in tab.text
    provider.answer = lambda body: "Paris" if body["messages"][0]["content"] == "Name the capital." else "?"
    tab = Tab("playground", fix=2, cases="other")
    assert "makes 2 calls" in tab.text
    tab.fill("System prompt", "Name the capital.", "text_area")
    tab.click("Try on these 2")
    assert "The draft fixes 1 of these 2 failures and breaks 0." in tab.text
    assert workspace.tracks.get(1).draft.spec.system == "Name the capital."
    tab.click("Check on unseen cases")
    assert "Every case has been looked at." in tab.text
    tab.fill("System prompt", "Typed last.", "text_area")
    tab.click("Open the track")
    assert workspace.tracks.get(1).draft.spec.system == "Typed last."


def test_a_prompt_that_was_changed_in_another_tab_is_shown_beside_one_s_own(workspace):
    first, second = (Tab("playground", fix=2, cases="other") for _ in range(2))
    for tab, said in ((first, "Mine."), (second, "Theirs.")):
        tab.fill("System prompt", said, "text_area")
        tab.run()
    first.click("Try on these 2")
    second.run()
    assert "The draft was changed elsewhere" in second.text
    second.click("Make my text the draft")
    assert workspace.tracks.get(1).draft.spec.system == "Theirs."


@pytest.mark.parametrize(
    ("address", "unseen"),
    [({"view": "Why"}, {"fr", "no"}), ({"view": "Why", "cases": "other"}, set()), ({"case": "fr"}, {"no"})],
)
def test_cases_that_were_on_screen_are_left_out_of_a_check(workspace, address, unseen):
    Tab("runs", run=2, **address)
    run = workspace.runs.get(2)
    assert {*workspace.fixing.unseen(run, run.spec).case_ids} == unseen


def test_a_failure_is_given_a_cause_in_review(workspace):
    workspace.explaining.add_cause(workspace.runs.get(2), "Echo")
    Tab("review", run=2, queue="failed").click("Echo")
    assert [(own.title, own.case_ids) for own in workspace.explain(2).causes] == [
        ("Echo", ["fr"]),
        ("Other", ["no"]),
    ]


def test_drafts_are_accepted_edited_and_rejected_beside_their_source(workspace, provider):
    provider.answer = lambda body: json.dumps(honest(body))
    tab = Tab("datasets", view="draft", document=workspace.documents.add(HANDBOOK).id)
    tab.fill("Writer model", "small", "selectbox")
    tab.fill("Cases", 4, "number_input")
    tab.run()
    assert "up to 12 calls" in tab.text
    tab.click("Draft 4 cases")
    tab = Tab("datasets", dataset=3, view="drafts")
    first, _, third, fourth = workspace.cases.all(3)
    assert "<mark>" in tab.text
    for label in ("Accept", "Reject", "Undo", "Reject", "Edit"):
        tab.click(label)
    tab.fill("Answer", "Mine")
    tab.click("Save and accept")
    assert [(case.id, case.steps[0].expected.generated) for case in workspace.cases.all(3)] == [
        (first.id, ()),
        (third.id, ()),
        (fourth.id, ("answers", "sources")),
    ]
    assert workspace.cases.get(3, third.id).case.steps[0].expected.answers == ("Mine",)
    assert "reviewed 1 drafted case" in Tab("datasets", dataset=3).text


def test_an_agent_s_turns_are_set_to_be_scored_after_seeing_where_they_go(workspace, provider):
    judge = workspace.metrics.create("relevance", connection="models", model="small").spec
    tab = Tab("operations", agent="support", view="scoring")
    assert not any("Exact match" in option for option in tab.widget("multiselect", "Metrics").options)
    tab.fill("Metrics", [completed(judge).stored()], "multiselect")
    tab.fill("Share of the turns to score (%)", 10.0, "number_input")
    tab.run()
    assert f"sends each scored turn's text to small at {provider.url}" in tab.text
    tab.click("Save")
    watch = workspace.watching.of("support")
    assert ([spec.type for spec in watch.metrics], watch.share) == (["relevance"], 0.1)


def test_a_benchmark_that_is_running_starts_again_only_when_asked_twice(workspace, write):
    recipe = {"name": "free", "dataset": str(write("free.csv", "input,expected,said\nq,q,q\n"))}
    benchmark = workspace.benchmarks.resolve(recipe | {"tracks": {"recorded": "said"}})
    tab = Tab("benchmarks", benchmark=benchmark.id, view="edit")
    workspace.runs.queue_for_worker(benchmark.id)
    tab.click("Save and start")
    assert ("is running already" in tab.text, len(workspace.runs.all(benchmark.id))) == (True, 1)
    tab.open(benchmark=benchmark.id, view="edit")
    tab.click("Save and start")
    assert len(workspace.runs.all(benchmark.id)) == 2


@pytest.fixture
def paid_recipe(provider, write):
    return {
        "name": "paid",
        "dataset": str(write("paid.csv", "input,expected\nq,q\n")),
        "tracks": [provider.track(price={"input": 1, "output": 1})],
    }


@pytest.fixture
def stopped(workspace, paid_recipe):
    """A run with a budget of $1."""
    workspace.runs.queue_for_worker(workspace.benchmarks.resolve(paid_recipe | {"budget": 1}).id)
    workspace.runs.stop(queued := workspace.runs.all()[0])
    return queued


def test_a_round_resumes_under_the_budget_that_its_page_shows(workspace, paid_recipe, stopped):
    workspace.benchmarks.resolve(paid_recipe | {"budget": 3})
    Tab("benchmarks", benchmark=stopped.benchmark_id).click("Resume")
    assert workspace.runs.get(stopped).budget == 3


def test_a_raised_budget_outlasts_a_stop(workspace, stopped):
    with workspace.home.database.write() as db:
        rounds.set_budget(db, stopped.round_id, 5)
    Tab("benchmarks", benchmark=stopped.benchmark_id).click("Resume")
    assert workspace.runs.get(stopped).budget == 5


def test_a_check_is_marked_as_earlier_once_the_text_differs_and_can_be_gone_back_to(workspace, provider, run):
    provider.answer = lambda body: "a" if body["messages"][0]["content"] == "Say a." else "?"
    cases = [{"input": f"Question {at}", "expected": "a"} for at in range(30)]
    (failed,) = run(cases, {"name": "mended", "connection": "models", "model": "small"})
    tab = Tab("playground", fix=failed.id, cases="other")
    tab.fill("System prompt", "Say a.", "text_area")
    tab.click("Try on these 8")
    workspace.fixing.check_draft(failed)
    tab.run()
    assert ("Better by more than chance" in tab.text, "earlier draft" in tab.text) == (True, False)
    tab.fill("System prompt", "Say b.", "text_area")
    tab.run()
    assert "An earlier draft: Better" in tab.text
    tab.click("Try on these 8")
    workspace.fixing.check_draft(failed)
    tab.run()
    tab.click("Replace the draft")
    assert ("Better by more than chance" in tab.text, "An earlier draft:" in tab.text) == (True, False)
    assert workspace.tracks.get(failed.track_id).draft.spec.system == "Say a."
    assert tab.widget("text_area", "System prompt").value == "Say a."


def test_restoring_a_version_does_not_replace_a_draft_that_was_saved_meanwhile(workspace):
    track = workspace.tracks.publish(workspace.tracks.get(1), "A second version.")
    tab = Tab("tracks", track=track.id)
    tab.click("History")
    workspace.tracks.save_draft(track, track.published.spec.but(system="A colleague's."))
    # Without a browser, a dialog stays open only while its button is clicked.
    tab.widget("button", "History").click()
    tab.click("Restore as the draft")
    assert workspace.tracks.get(1).draft.spec.system == "A colleague's."
    tab.widget("button", "History").click()
    tab.click("Replace the draft")
    assert workspace.tracks.get(1).draft.spec.system == ""


def test_publishing_shows_the_draft_against_the_published_version(workspace, provider):
    capitals = {"France": "Paris", "Norway": "Oslo"}
    provider.answer = lambda body: "?" if body["messages"][1:] else capitals[body["messages"][0]["content"]]
    workspace.runs.start(1, Start(drafts=True, track_ids=(1,)))
    tab = Tab("tracks", track=1)
    tab.click("Publish")
    assert "It fixes 0 cases and breaks 2." in tab.text

"""What only a browser shows of keeping people's work: its history, its focus, and leaving a page."""

from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests import team


def test_back_takes_one_press_and_reports_say_what_they_hold(user, workspace, provider):
    team.fill(workspace, provider)
    user.open("runs?run=1")
    user.page.get_by_role("button", name="Compare").dblclick()
    expect(user.rows("Changed cases")).to_have_count(1)
    user.click("Export")
    with user.page.expect_download() as download:
        user.click("Report (HTML), no text")
    assert download.value.suggested_filename == "capitals-without-text.html"
    assert "France" not in download.value.path().read_text(encoding="utf-8")
    user.page.go_back()
    user.sees("All figures")
    assert urlsplit(user.page.url)[2:4] == ("/runs", "run=1")

    user.go_to("Review")
    user.click("Passed")
    user.sees("France")
    user.press("ArrowRight")
    expect(user.page.get_by_role("radio", name="Passed")).to_be_checked()
    expect(user.page.get_by_role("button", name="Back")).to_be_enabled()


def test_a_track_s_form_swaps_and_destroys_nothing(user, workspace, provider):
    team.fill(workspace, provider)
    track = workspace.tracks.publish(workspace.tracks.get(1), "The draft is fine.")
    workspace.tracks.save_draft(track, track.published.spec.but(system="Third."))
    user.open("tracks?track=1")
    user.menu("Duplicate")
    user.page.go_back()
    user.sees("Published: v2")
    user.settle()
    expect(user.page.get_by_label("Track name")).to_have_value("support")
    user.page.get_by_role("tab", name="Tools").click()
    user.click("Add a tool")
    user.fill("Tool name", "find")
    user.click("An HTTP call")
    user.click("Add a connection")
    user.fill("Connection name", "another")
    user.fill("Address", f"{provider.origin}/other")
    user.click("Save connection")
    user.click("Save draft")
    assert [tool.request.connection for tool in workspace.tracks.get(1).draft.spec.tools] == ["shop"]

    user.click("History")
    user.click("Restore as the draft")
    assert workspace.tracks.get(1).draft.spec.system == "Third."
    user.click("Replace the draft")
    assert workspace.tracks.get(1).draft.spec.system == ""


def test_an_import_outlasts_a_visit_to_another_page(user, workspace):
    user.open()
    user.upload("sheet.csv", b"Frage,Soll,old,new\nq,1,1,2\n")
    user.choose("Input", "Frage")
    user.choose("Expected", "Soll")
    user.pick("What to compare", "new")
    user.go_to("Datasets")
    user.go_to("Home")
    user.click("Run 1 case")
    expect(user.rows("Cases")).to_have_count(1)
    assert [run.track for run in workspace.runs.all()] == ["new"]

    user.open("datasets?dataset=1&view=import")
    user.upload("sheet.csv", b"Frage,Soll,old,new\nq,corrected,1,2\n")
    user.click("Apply the changes")
    assert workspace.cases.all(1)[0].steps[0].expected.answers == ("corrected",)


def test_a_reload_the_menu_and_back_ask_before_they_drop_a_typed_prompt(user, workspace, provider):
    track = workspace.tracks.create("ours", model="m", base_url=provider.url)
    user.open("tracks")
    user.rows("Tracks").first.click()
    user.settle()
    is_asked = "!dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    user.fill("System prompt", "Be brief.")
    assert user.page.evaluate(is_asked)
    asked = []
    for leave in (
        user.page.get_by_role("link", name="Runs").click,
        lambda: user.page.evaluate("history.back()"),
    ):
        user.page.once("dialog", lambda dialog: asked.append(dialog.message) or dialog.dismiss())
        with user.page.expect_event("dialog"):
            leave()
        user.settle()
    assert asked == ["Leave this page? What you typed here is not saved."] * 2
    user.click("Save draft")
    assert not user.page.evaluate(is_asked)
    assert workspace.tracks.get(track.id).draft.spec.system == "Be brief."


def test_a_verdict_that_empties_the_last_page_leaves_the_case_open(user, run):
    cases = [{"id": f"c{at}", "input": "Well?", "expected": "yes", "answer": "no"} for at in range(26)]
    run(cases, {"recorded": "answer"})
    user.open("runs?run=1&show=failed&page=2&case=c25")
    user.click("Give your verdict")
    user.page.get_by_test_id("stRadio").get_by_text("Pass").click()
    user.click("Save")
    user.sees("No longer in the list")
    expect(user.rows("Cases")).to_have_count(25)


def test_a_saved_budget_can_be_removed_and_a_cause_opens_at_the_first_click(user, workspace, run):
    cases = [{"input": f"q{at}", "expected": "a", "said": " "} for at in range(3)]
    run(cases, {"recorded": "said"}, budget=0.5, sample=2)
    user.open("runs?run=1")
    user.page.get_by_role("tab", name="Why").click()
    user.settle()
    user.rows("Causes").first.click()
    user.sees("All causes")

    user.go_to("Benchmarks")
    user.rows("Benchmarks").first.click()
    user.click("Edit")
    for label in ("Budget in dollars", "Sample"):
        user.fill(label, "")
    user.click("Save")
    user.sees("Benchmark saved.")
    settings = workspace.benchmarks.all()[0].settings
    assert (settings.budget, settings.sample) == (None, None)


def test_a_known_file_under_a_new_name_goes_to_the_row_with_that_name(user, workspace, write):
    first, second = (workspace.documents.add(write(f"{at}.txt", f"Text {at}")).id for at in (1, 2))
    user.open("datasets?view=import")
    user.upload("d.csv", b"input,file\nq,1.txt\nr,new.txt\n")
    user.click("Add documents")
    user.upload_all({"1.txt": b"Text 2", "new.txt": b"Text 1"}, user.page.get_by_test_id("stPopoverBody"))
    user.press("Escape")
    user.click("Import 2 cases")
    assert [case.steps[0].documents for case in workspace.cases.all(1)] == [(second,), (first,)]

"""Editing cases and attaching documents in the browser."""

from playwright.sync_api import expect

from evalcore.workspace.bundle import TEMPLATES
from tests.helpers import echo_cases, eventually, pdf, xlsx

# Distances from the grid's left edge.
TICK, OPEN, INPUT, EXPECTED, TAGS, BLOCK = 17, 52, 200, 480, 1020, 1117


def contents(workspace, name):
    return [(case.steps[0].input, case.steps[0].expected.text) for case in workspace.cases.all(name)]


def test_typing_duplicating_and_deleting_cases(user, workspace):
    user.open("datasets")
    user.click("Type cases")
    user.fill("Dataset name", "typed")
    user.click("Create")
    for said, expected in (("007", "NA"), ("second", "")):
        user.fill("New input", said)
        user.fill("Its expected answer", expected)
        user.click("Add")
    user.type_in_cell(1, EXPECTED, "1.50")
    user.click_cell(0, TICK)
    user.click("Duplicate")
    assert contents(workspace, "typed") == [("007", "NA"), ("007", "NA"), ("second", "1.50")]

    user.click_cell(1, TICK)
    user.click("Delete")
    assert workspace.datasets.get("typed").size == 3
    user.click("Delete", within=user.page.get_by_role("dialog"))
    assert contents(workspace, "typed") == [("007", "NA"), ("second", "1.50")]


def test_edits_land_on_their_case_through_sorting_paging_and_searching(user, workspace):
    workspace.cases.append("d", [{"id": str(number), "input": f"q{99 - number}"} for number in range(30)])
    user.open("datasets?dataset=1")
    user.type_in_cell(0, EXPECTED, "first")
    for blocked in (1, 0):
        user.click_cell(2, BLOCK)
        assert workspace.datasets.get("d").blocked == blocked
    user.type_in_cell(1, EXPECTED, "draft")
    user.type_in_cell(1, EXPECTED, "second")
    user.choose("Order", "By input")
    user.type_in_cell(0, EXPECTED, "sorted")
    user.page.get_by_test_id("stPagination").get_by_role("button", name="2").click()
    user.settle()
    user.type_in_cell(0, EXPECTED, "paged")
    user.fill("Search", "q80")
    user.type_in_cell(0, EXPECTED, "found")
    edited = {said: expected for said, expected in contents(workspace, "d") if expected}
    assert edited == {"q99": "first", "q98": "second", "q70": "sorted", "q95": "paged", "q80": "found"}


def test_two_tabs_cannot_overwrite_each_other_unnoticed(new_tab, workspace):
    workspace.cases.append("d", echo_cases(2))
    grid, other, form = new_tab(), new_tab(), new_tab()
    for user, path in ((grid, ""), (other, ""), (form, "&case=0")):
        user.open(f"datasets?dataset=1{path}")
    other.type_in_cell(0, EXPECTED, "theirs")

    grid.type_in_cell(0, EXPECTED, "mine")
    expect(grid.page.get_by_role("alert")).to_contain_text(
        "changed elsewhere to 'theirs', so your text was not saved: mine"
    )
    form.fill("Title", "Mine")
    form.fill("Expected answer", "mine")
    form.click("Save case")
    form.sees("changed elsewhere")
    assert contents(workspace, "d")[0] == ("q0", "theirs")
    expect(form.page.get_by_label("Title", exact=True)).to_have_value("Mine")


def test_a_pdf_reaches_the_model_on_the_right_rows(user, workspace, provider):
    workspace.cases.append(
        "d", [{"input": "before"}, {"input": "origin"}, {"id": "talk", "turns": ["one", "two", "three"]}]
    )
    workspace.benchmarks.resolve(
        {"name": "b", "dataset": {"name": "d"}, "tracks": [provider.track()], "metrics": []}
    )
    provider.answer = lambda body: "ok"
    user.open("datasets?dataset=1")
    user.click_cell(1, TICK)
    user.click("Documents")
    user.upload("policy.pdf", pdf("Returns take 45 days."), within=user.page.get_by_role("dialog"))
    user.tick("Also every case that follows, in dataset order")
    user.click("Attach")
    user.sees("Tick rows to act on them")

    user.click_cell(4, OPEN)
    last_step = user.page.locator(".st-key-step-3")
    expect(last_step).to_contain_text("policy.pdf")
    last_step.get_by_role("button", name="Remove policy.pdf").click()
    user.settle()
    user.click("Save case")

    user.open("benchmarks?benchmark=1")
    user.click("Start")
    eventually(lambda: len(provider.requests) == 5)
    given = {
        body["messages"][-1]["content"].split()[-1]: "Returns take 45 days." in str(body)
        for body in provider.requests
    }
    assert given == {"before": False, "origin": True, "one": True, "two": True, "three": False}

    user.go_to("Documents")
    with user.page.expect_download() as download:
        user.click("Download file list")
    assert workspace.documents.all()[0].id in download.value.path().read_text("utf-8")
    user.rows("Documents").first.click()
    user.sees("Returns take 45 days.")


def test_the_form_makes_conversations_and_missions_and_keeps_a_draft(user, workspace):
    workspace.datasets.create("d")
    user.open("datasets?dataset=1&view=new-case")
    user.fill("Input", "Hello")
    user.click("Add a step")
    user.fill("Input", "Where is it?")
    user.fill("Expected answer", "Here")
    user.click("Accept another answer")
    user.fill("Also accepted", "There")
    user.choose("Kind", "details missing")
    user.go_to("Datasets")
    user.rows("Datasets").first.click()
    user.click("New case")
    user.click("Save case")

    user.click("New case")
    user.click("Mission")
    user.fill("Goal", "Book a repair")
    user.fill("Expected result", "It is booked")
    user.click("Save case")
    talk, mission = workspace.cases.all("d")
    assert [(step.input, step.expected.answers) for step in talk.steps] == [
        ("Hello", ()),
        ("Where is it?", ("Here", "There")),
    ]
    assert (talk.kind, mission.mission.max_turns, mission.steps[0].expected.answers) == (
        "details missing",
        10,
        ("It is booked",),
    )


def test_the_form_follows_the_schema_and_changes_nothing_else(user, workspace):
    workspace.datasets.import_file(TEMPLATES / "automation.json")
    workspace.datasets.import_file(TEMPLATES / "questions.csv")
    questions = workspace.cases.all("questions")
    for case in questions:
        user.open(f"datasets?dataset=2&case={case.id}")
        user.click("Save case")
        user.sees("Case saved")
    assert workspace.cases.all("questions") == questions

    (before,) = workspace.cases.all("automation")
    user.open(f"datasets?dataset=1&case={before.id}")
    user.fill("total", "lots")
    user.click("Save case")
    expect(user.page.get_by_role("alert")).to_contain_text("'total' takes a number")
    user.fill("total", "90.00")
    user.click("Save case")
    assert workspace.cases.all("automation")[0].steps[0].expected.fields == before.steps[
        0
    ].expected.fields | {"total": "90.00"}


def test_importing_again_previews_the_changes(user, workspace, write):
    workspace.datasets.import_file(write("d.csv", "input,expected\na,1\nb,2\nc,3\n"))
    user.open("datasets?dataset=1&view=import")
    user.click("Pasted text")
    user.fill("Pasted text", "input\texpected\nd\t4\nb\ttwo\na\t1")
    user.sees("2 added, 0 changed, 0 removed, 1 unchanged")
    user.click("Replace the dataset's cases")
    user.sees("1 added, 1 changed, 1 removed, 1 unchanged")
    expect(user.rows("Preview")).to_contain_text(["Removedc", "ChangedbtwoWas: 2", "Addedd"])
    assert workspace.datasets.get("d").revision == 1
    user.click("Apply the changes")
    assert contents(workspace, "d") == [("d", "4"), ("b", "two"), ("a", "1")]


def test_filling_expected_and_adding_a_result_as_a_case(user, workspace, run, provider):
    workspace.cases.append("d", [{"id": "x", "input": "q"}])
    run("d", provider.track())
    user.open("runs?run=1&case=x")
    user.click("Add to a dataset")
    user.choose("Dataset", "kept")
    user.click("Add case")
    assert contents(workspace, "kept") == [("q", "")]

    user.open("datasets?dataset=1")
    user.page.get_by_role("tab", name="Fill expected from a run").click()
    user.click("Fill the empty cells")
    assert contents(workspace, "d") == [("q", "q")]


def test_typing_on_after_a_value_was_tidied_and_pasting_past_the_last_row(user, workspace):
    workspace.cases.append("d", echo_cases(3))
    user.open("datasets?dataset=1")
    user.click_cell(0, TAGS)
    for typed in ("a,b", "c,d", "e,f"):
        user.page.keyboard.press("Enter")
        user.page.locator("#portal textarea").fill(typed)
        user.page.keyboard.press("Enter")
        user.settle()
    assert [case.tags for case in workspace.cases.all("d")] == [("a", "b"), ("c", "d"), ("e", "f")]

    user.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    user.page.evaluate("text => navigator.clipboard.writeText(text)", "third\t3\nfourth\t4\nfifth\t5")
    user.click_cell(2, INPUT)
    user.press("Control+V")
    eventually(lambda: contents(workspace, "d")[2:] == [("third", "3"), ("fourth", "4"), ("fifth", "5")])


def test_a_form_left_unchanged_opens_with_the_latest_case_and_keeps_typed_text(user, workspace):
    workspace.cases.append("d", echo_cases(1))
    user.open("datasets?dataset=1")
    user.click_cell(0, OPEN)
    user.sees("Edit case")
    user.page.go_back()
    user.type_in_cell(0, EXPECTED, "new")
    eventually(lambda: contents(workspace, "d") == [("q0", "new")])
    user.click_cell(0, OPEN)
    user.fill("Phrases that must all appear", "refund; 30 days, at most")
    user.fill("Category", "billing")
    user.click("Save case")
    (case,) = workspace.cases.all("d")
    assert (case.steps[0].expected.answers, case.category) == (("new",), "billing")
    assert case.steps[0].expected.phrases == ("refund", "30 days, at most")


def test_a_pasted_list_with_no_header_keeps_its_first_row(user):
    user.open("datasets?view=import")
    user.click("Pasted text")
    user.fill("Pasted text", "Who are you?\nWhere am I?\nWhy?")
    user.tick("The first row is a case, not column names")
    user.sees("Import 3 cases")


def test_choosing_a_sheet_linking_a_file_and_renaming_a_field(user, workspace, provider):
    user.open("datasets?view=import")
    user.upload("book.xlsx", xlsx({"Old": [["input"], ["a"]], "New": [["input.text"], ["b"]]}))
    user.choose("Which sheet holds the cases?", "New")
    user.click("Import 1 case")
    user.page.get_by_role("tab", name="Fields").click()
    user.type_in_cell(0, 90, "question")
    user.click("Save fields")
    assert workspace.cases.all("book")[0].steps[0].fields == {"question": "b"}

    provider.files["live.csv"] = "input\na\n"
    user.open("datasets?view=import")
    user.click("Link")
    user.fill("Link", f"{provider.origin}/files/live.csv")
    user.click("Import 1 case")
    provider.files["live.csv"] = "input\na\nb\n"
    user.click("Read now")
    user.sees("2 cases")

import json

from playwright.sync_api import expect

from tests.helpers import eventually, rows_of


def press(user, *keys):
    for key in keys:
        user.page.keyboard.press(key)
        user.settle()


def test_deciding_cases_and_checking_the_judge_by_keyboard(user, workspace, run):
    cases = [{"id": f"open{at}", "input": f"Poem {at}", "said": "<b>Roses</b>"} for at in range(3)]
    cases += [{"id": f"sum{at}", "input": f"Sum {at}", "expected": "4", "said": "4"} for at in range(3)]
    (ended,) = run(cases, {"recorded": "said"})
    user.open(f"runs?run={ended.id}")
    user.sees("Not green: 3 to review.")
    user.click("Review 3")
    user.sees("<b>Roses</b>")
    press(user, "4", "m")
    user.page.keyboard.type("off a bit")
    press(user, "Enter", "f", "ArrowRight")
    user.sees("Poem 2")
    press(user, "p", "p")
    user.sees("No undecided case is left")
    rows = rows_of(workspace, ended)
    assert [(row["verdict"], row.get("rating"), row.get("comment")) for row in rows[:3]] == [
        ("fail", 4, "off a bit"),
        ("pass", None, None),
        ("pass", None, None),
    ]

    user.click("Check the judge")
    user.sees("0 of 3 labelled")
    expect(user.page.get_by_text("What was checked")).to_have_count(0)
    expect(user.page.get_by_text("✓ Pass")).to_have_count(0)
    press(user, "p", "f", "p")
    user.sees("Going by 3 blind labels, a person would pass 66.7%")
    expect(user.page.get_by_role("group", name="False passes")).to_contain_text("1of 1 that you failed")


def test_a_judge_made_in_the_browser_scores_a_stored_run(user, workspace, run, provider):
    provider.answer = lambda body: json.dumps({"reason": "Curt.", "warmth": 2, "rude": False})
    workspace.connections.add("Ours", address=provider.url)
    (ended,) = run([{"id": "a", "input": "Late?", "expected": "Yes", "said": "Yes"}], {"recorded": "said"})
    user.open("metrics")
    user.click("New judge")
    user.fill("Metric name", "Tone")
    user.choose("Judge model", "large")
    user.fill("Judge's prompt", "Judge ")
    user.click("Try")
    user.sees("needs {response}")
    user.click("+ Agent Response")
    user.fill("Variable name", "warmth")
    user.click("Add a variable")
    user.fill("Variable name", "rude")
    user.page.get_by_role("combobox", name="Type").last.click()
    user.page.get_by_role("option", name="Boolean").click()
    user.settle()
    user.click("Try")
    expect(user.page.get_by_role("table", name="What was checked")).to_contain_text(
        "Tone.warmth2at least 4✕ Fail"
    )
    assert provider.prompts == ['Judge "Check the tracking page."']
    user.click("Save metric")
    expect(user.rows("Saved metrics").last).to_contain_text("Tone")

    user.open(f"runs?run={ended.id}")
    user.sees("Green: every case passed.")
    user.click("More")
    user.page.get_by_role("menuitem", name="Score again").click()
    user.choose("Metrics", "Tone")
    user.sees("The judges make 1 call.")
    user.click("Score")
    user.sees("Not green: 1 failed.")
    user.rows("Cases").first.click()
    user.sees("Curt.")
    user.page.get_by_text("Earlier scores").click()
    expect(user.page.get_by_role("table", name="What was checked")).to_have_count(2)
    user.page.get_by_text("Give your verdict").first.click()
    user.page.get_by_role("radiogroup", name="Verdict").get_by_text("Pass").click()
    user.click("Save")
    user.sees("A person's verdict: pass. The metrics' verdict: fail.")
    eventually(lambda: [one.summary.passed for one in workspace.runs.all()] == [1, 1])

import json

from playwright.sync_api import expect

from tests.helpers import eventually, rows_of


def test_deciding_cases_and_checking_the_judge_by_keyboard(user, workspace, run):
    cases = [{"id": f"open{at}", "input": f"Poem {at}", "said": "<b>Roses</b>"} for at in range(3)]
    cases += [{"id": f"sum{at}", "input": f"Sum {at}", "expected": "4", "said": "4"} for at in range(3)]
    (ended,) = run(cases, {"recorded": "said"})
    user.open(f"runs?run={ended.id}")
    user.sees("Not green: 3 to review.")
    user.click("Review 3")
    user.sees("<b>Roses</b>")
    user.press("4", "m")
    user.page.keyboard.type("off a bit")
    user.press("Enter", "f", "ArrowRight")
    user.sees("Poem 2")
    user.press("p", "p")
    user.sees("No undecided case is left")
    rows = rows_of(workspace, ended)
    assert [(row["verdict"], row.get("rating"), row.get("comment")) for row in rows[:3]] == [
        ("fail", 4, "off a bit"),
        ("pass", None, None),
        ("pass", None, None),
    ]

    user.click("Check the judge")
    user.sees("0 of 3 given")
    expect(user.page.get_by_text("What was checked")).to_have_count(0)
    expect(user.page.get_by_text("✓ Pass")).to_have_count(0)
    user.press("p", "f", "p")
    user.sees("Going by 3 blind verdicts, a person would pass 66.7%")
    expect(user.page.get_by_role("group", name="False passes")).to_contain_text("1of 1 that you failed")


def test_a_slow_double_click_decides_one_case(user, workspace, run):
    (ended,) = run([{"input": f"Poem {at}", "said": "Roses"} for at in range(3)], {"recorded": "said"})
    user.open(f"review?run={ended.id}")
    user.click("Pass")
    user.sees("Poem 1")
    box = user.page.locator('[class*="st-key-pass-"] button:visible').bounding_box()
    user.page.mouse.move(box["x"] + 20, box["y"] + 10)
    user.page.mouse.down(click_count=2)
    user.page.mouse.up(click_count=2)
    user.press("f")
    user.sees("Poem 2")
    assert [row["verdict"] for row in rows_of(workspace, ended)] == ["pass", "fail", "needs_review"]


def test_a_stored_run_is_scored_with_a_judge_and_overruled(user, workspace, run, provider):
    provider.answer = lambda body: json.dumps({"reason": "Curt.", "warmth": 2, "rude": False})
    workspace.connections.add("Ours", address=provider.url)
    (ended,) = run([{"id": "a", "input": "Late?", "expected": "Yes", "said": "Yes"}], {"recorded": "said"})
    outputs = [{"name": "warmth"}, {"name": "rude", "type": "boolean"}]
    workspace.metrics.create(
        "judge", "Tone", connection="Ours", model="large", prompt="{response}", outputs=outputs
    )
    user.open(f"runs?run={ended.id}")
    user.sees("Green: every case passed.")
    user.menu("Score again")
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
    expect(user.page.get_by_test_id("stPopoverBody")).to_have_count(0)
    eventually(lambda: [run.summary.passed for run in workspace.runs.all()] == [1, 1])

    user.open("review?run=2&mode=check")
    user.sees("The metrics agree with 0 of 1 verdict.")
    user.sees("not a blind, random sample")


def test_an_improved_metric_scores_the_whole_round_and_stays_chosen(user, workspace, run):
    cases = [{"input": f"q{at}", "expected": "yes", "old": "Yes, sure", "new": "yes"} for at in range(2)]
    runs = run(cases, {"recorded": "old"}, {"recorded": "new"})
    metric = workspace.metrics.create("contains", "Key word", case_sensitive=True)
    _, scored = workspace.runs.score_again(*runs, metrics=[metric.spec])

    user.open(f"metrics?metric={metric.id}&run={scored.id}")
    user.sees("Also score old v1 (scored again)")
    user.tick("Mind letter case")
    user.click("Save and score again")
    user.go_to("Home")
    expect(user.rows("Runs").first).to_contain_text("0 passed")
    user.click("See it scored again")
    user.sees("Neither is ahead.")

    user.open("runs?run=5")
    user.menu("Score again")
    expect(user.page.get_by_role("dialog")).to_contain_text("Key word")
    expect(user.page.get_by_role("dialog")).not_to_contain_text("Exact match")

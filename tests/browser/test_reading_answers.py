"""Multiple choice, reasoning and doubtful verdicts, in the pages."""

from playwright.sync_api import expect

from tests.helpers import eventually

SAID = "<think>Frogs are not.</think>Trout are fish, so the answer is (B)."


def test_numbered_choices_are_asked_about_scored_and_edited(user, workspace):
    user.open()
    user.upload("quiz.csv", f'question,A,B,C,answer,said\nMammal?,Trout,Whale,Frog,2,"{SAID}"\n'.encode())
    user.sees("nothing shows whether the first is 0 or 1")
    user.pick("The number of the first choice", "1")
    user.click("said")
    user.sees("Multiple choice")
    user.click("Run 1 case")
    user.sees("Green: every case passed.")
    user.rows("Cases").first.click()
    expect(user.page.get_by_role("dialog").locator("mark")).to_have_text("B")
    expect(user.page.get_by_text("Frogs are not.")).to_be_hidden()
    user.tick("Reasoning")
    user.sees("Frogs are not.")

    (case,) = workspace.cases.all("quiz")
    user.open(f"datasets?dataset=1&case={case.id}")
    user.fill("Choices", "Trout\nBlue whale")
    user.click("Save case")
    assert workspace.cases.all("quiz")[0].steps[0].choices == ("Trout", "Blue whale")


def test_answers_that_fail_for_their_form_are_offered_the_metric_that_fits(user, run):
    cases = [
        {"input": f"q{at}", "expected": at, "old": f"It is {at}.", "new": f"It is {at % 4}."}
        for at in range(8)
    ]
    run(cases, {"recorded": "old"}, {"recorded": "new"})
    user.open("compare")
    user.sees("many for their form alone: Number match passes 8 of 8")
    expect(user.page.get_by_text("could be chance")).to_have_count(0)
    user.click("Score with Number match")
    user.sees("It fixes 0 cases and breaks 4")


def test_unsure_verdicts_go_to_review_or_to_a_judge(user, workspace, run, provider):
    provider.answer = lambda body: '{"reason": "Too far off.", "matches": false}'
    workspace.connections.add("Ours", address=provider.url)
    # Figures need no model, and one that is only close is unsure.
    cases = [
        {"input": "What is 1 / 0.0175?", "expected": "57.14", "said": said} for said in ("57.14", "57.5")
    ]
    (scored,) = run(cases, {"recorded": "said"}, metrics=["contextual_match"])
    user.open(f"runs?run={scored.id}")
    expect(user.tile("Pass rate")).to_contain_text("2 passed, 0 failed (1 of the 2 unsure)")
    user.click("Review 1 unsure")
    user.sees("1 case in this queue")
    user.sees("Pass, unsure")
    user.open(f"runs?run={scored.id}")
    user.click("Ask a judge about them")
    user.choose("Judge model", "large")
    user.click("Ask")
    eventually(lambda: workspace.runs.all()[0].summary.failed)
    assert (len(provider.prompts), "57.5" in provider.prompts[0], workspace.runs.all()[0].summary.unsure) == (
        1,
        True,
        0,
    )

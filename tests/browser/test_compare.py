import json
import re

from playwright.sync_api import expect

from tests.browser.test_main_journey import HOSTILE
from tests.test_pairwise import by_length


def test_a_file_of_200_rows_reaches_its_regressions_within_six_clicks(user):
    wrong = {"old": range(10, 50), "new": range(35)}
    lines = ["Question,Right answer,Topic,old,new"] + [
        f"What is {at} + 1?,{at + 1},sums,"
        + ",".join(f"It is {at + (at not in wrong[name])}." for name in wrong)
        for at in range(200)
    ]
    user.open()
    user.page.evaluate("window.clicks = 0; addEventListener('pointerdown', () => window.clicks++, true)")
    with user.page.expect_file_chooser() as chooser:
        user.click("Upload")
    chooser.value.set_files({"name": "sums.csv", "mimeType": "text/csv", "buffer": "\n".join(lines).encode()})
    # This column has no usual name, so it costs two clicks.
    user.choose("Expected", "Right answer")
    for name in ("old", "new", "Run 200 cases"):
        user.click(name)
    user.sees(
        "There is no clear difference. "
        "new v1 passes 82.5% against old v1's 80.0%. It fixes 15 cases and breaks 10. "
        "A gap this small could be chance; if it is real, about 1,700 cases would probably show it."
    )
    expect(user.rows("Changed cases")).to_contain_text(["Regression"] * 10 + ["Fix"] * 15)
    expect(user.rows("Changed cases").nth(3)).to_be_in_viewport()
    assert user.page.evaluate("window.clicks") <= 6

    user.fill("Search", "What is 150 +")
    expect(user.rows("Changed cases")).to_contain_text(["UnchangedWhat is 150"])
    user.page.reload()
    expect(user.rows("Changed cases")).to_contain_text(["UnchangedWhat is 150"])
    user.fill("Search", "")
    user.click("Fixes 15")
    expect(user.page).to_have_url(re.compile("show=fixes"))
    user.page.go_back()
    expect(user.rows("Changed cases")).to_have_count(25)

    drawer = user.page.get_by_role("dialog")
    user.rows("Changed cases").first.click()
    expect(drawer.locator("mark")).to_have_text(["1", "0"])
    user.settle()
    user.press("ArrowRight")
    expect(drawer).to_contain_text(re.compile("2 of 25.*What is 1 "))
    user.press("Escape")
    user.click("Unchanged 175")
    user.rows("Changed cases").last.click()
    expect(drawer).to_contain_text("25 of 175")
    user.settle()
    for _ in range(5):
        user.page.keyboard.press("ArrowRight", delay=60)
    user.settle()
    expect(drawer).to_contain_text(re.compile("(2[6-9]|30) of 175"))
    user.page.reload()
    expect(drawer).to_contain_text(re.compile("(2[6-9]|30) of 175"))
    user.settle()
    user.press("Escape")
    user.sees("26 to 50 of 175 cases")

    user.click("Present")
    expect(user.page.get_by_test_id("stSidebar")).to_be_hidden()
    user.sees("new v1 leads, but not clearly.")
    user.press("ArrowRight")
    expect(user.rows("Leaderboard")).to_contain_text(["1. new v1", "2. old v1"])
    user.page.mouse.click(1000, 700)
    user.page.reload()
    user.sees("new v1 breaks 10 cases.")
    user.click("✕ Leave")
    user.sees("26 to 50 of 175 cases")
    user.click("Present")
    user.press("Escape")
    expect(user.page.locator(".st-key-menu")).to_be_visible()


def test_several_runs_are_scored_alike_judged_pinned_and_reported(user, workspace, run, provider, tmp_path):
    provider.answer = by_length
    workspace.connections.add("Ours", address=provider.url)
    cases = [{"id": "x", "input": "q", "expected": "a", "old": "a", "new": HOSTILE, "third": "A"}]
    run(cases, {"recorded": "old"}, {"recorded": "new"})
    run(cases, {"recorded": "third"}, metrics=[{"type": "exact_match", "case_sensitive": False}])
    user.open("compare?baseline=1&candidate=2")
    user.click("Candidate: new v1")
    user.choose("Candidates", "third")
    user.click("Compare these")
    user.page.locator("button", has_text="third v1").last.click()
    user.sees("The runs were not scored alike")
    user.page.get_by_role("tab", name="What changed").click()
    user.sees("+    case_sensitive: False")
    user.click("Score them with the same metrics")
    user.click("Score")
    user.click("All 3 runs")
    user.sees("share the lead. They pass 100.0%")
    user.click("Pin")
    assert [run.id for run in workspace.runs.all() if run.is_pinned] == [4]

    user.open("compare?baseline=1&candidate=2&view=Pairwise+judge")
    user.choose("Judge model", "large")
    user.sees("This makes up to 2 calls.")
    user.click("Judge the pairs")
    user.sees("A judge prefers new v1 on 1 case")
    assert json.dumps(HOSTILE) in provider.prompts[0]
    user.click("Export")
    with user.page.expect_download() as download:
        user.click("Report (HTML)")
    download.value.save_as(tmp_path / "report.html")
    user.page.set_content((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert HOSTILE in user.page.locator("body").text_content()
    assert (user.page.locator("script, img").count(), user.page.evaluate("window.ran")) == (0, None)

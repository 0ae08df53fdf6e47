"""From a file of cases to a comparison with regressions first."""

import pytest
from playwright.sync_api import expect

from tests.helpers import echo_cases, eventually, free_port

HOSTILE = (
    "<script>window.ran=1</script>"
    "<img src=http://127.0.0.1:9/a> ![b](http://127.0.0.1:9/b) $a/$b __init__ -> :smile:"
)


def add_track(user, name, model):
    user.fill("Track name", name)
    user.choose("Model", model)
    user.click("Save track")


def test_two_models_from_a_spreadsheet_to_their_regressions(user, provider, new_tab):
    answers = {
        "large": {"France": "Paris", "Peru": "Cusco", "Japan": "Tokyo"},
        "small": {"France": "Paris", "Peru": "Lima", "Japan": "Kyoto"},
    }
    provider.answer = lambda body: answers[body["model"]][body["messages"][-1]["content"]]
    user.open()
    user.click("Import a dataset")
    user.upload("capitals.csv", b"Capitals\n\nCountry;Answer\nFrance;Paris\nPeru;Lima\nJapan;Tokyo\n")
    user.sees("No column has a usual name for the input")
    user.choose("Input", "Country")
    user.click("Import 3 cases")

    user.go_to("Tracks")
    user.click("New track")
    user.click("Add a connection")
    user.fill("Connection name", "Ours")
    user.fill("Address", provider.url)
    user.click("Save connection")
    add_track(user, "Old", "large")
    user.click("New track")
    add_track(user, "New", "small")

    user.go_to("Metrics")
    user.rows("Evaluative metrics").filter(has_text="Exact match").click()
    user.settle()
    user.tick("Mind letter case")
    user.fill("Expected", "PARIS")
    user.fill("Answer", "Paris")
    user.click("Try")
    user.sees("✓ Pass")
    user.click("Save metric")

    user.go_to("Benchmarks")
    user.click("New benchmark")
    user.page.get_by_role("button", name="Clear all").last.click()
    user.choose("Metrics", "Exact match · Mind letter case: no")
    user.click("Save and start")
    expect(user.rows("Runs")).to_contain_text(["2 passed, 1 failed"] * 2)

    user.click("Compare")
    user.sees("It fixes 1 case and breaks 1")
    expect(user.rows("Figures").first).to_contain_text("Pass rate66.7%66.7%")
    expect(user.rows("Changed cases")).to_contain_text(["▼ RegressionJapan", "▲ FixPeru"])
    user.rows("Changed cases").first.click()
    expect(user.page.get_by_role("dialog")).to_contain_text("Got 'Kyoto', expected 'Tokyo'")

    colleague = new_tab()
    colleague.page.goto(user.page.url)
    expect(colleague.page.get_by_role("dialog")).to_contain_text("Kyoto")

    user.open("runs?run=2")
    expect(user.page.get_by_role("group", name="Tokens")).to_contain_text("45")
    user.click("Failed")
    expect(user.rows("Cases")).to_contain_text(["Japan"])
    expect(user.rows("Cases")).to_have_count(1)


@pytest.mark.thorough
def test_gsm8k_in_the_browser(public_data, user):
    models = ["6b_verification", "175b_finetuning", "6b_finetuning", "175b_verification"]
    user.open("datasets?view=import")
    user.upload("gsm8k.jsonl", (public_data / "gsm8k" / "example_model_solutions.jsonl").read_bytes())
    user.click("Import 1,319 cases")
    user.open("tracks?view=new")
    user.click("Recorded answers")
    user.choose("Columns with answers", *(f"{model}.solution" for model in models))
    user.click("Save track")
    user.open("metrics?type=number_match")
    user.fill("Extract", "A: *(.*)")
    user.click("Save metric")
    user.open("benchmarks?view=new")
    user.page.get_by_role("button", name="Clear all").last.click()
    user.choose("Metrics", "Number match · Extract")
    user.click("Save and start")
    expect(user.rows("Runs")).to_contain_text(
        [f"{count} passed, {1319 - count:,} failed" for count in (515, 458, 286, 742)]
    )
    user.click("Compare")
    user.sees("It fixes 152 cases and breaks 209")
    expect(user.rows("Changed cases")).to_contain_text(["Regression"] * 25)
    user.page.get_by_test_id("stPagination").get_by_role("button", name="15").click()
    for _ in range(6):
        user.settle()
        user.page.get_by_test_id("stPagination").get_by_role("button", name="Previous").click()
    user.sees("201 to 225 of 361")
    expect(user.rows("Changed cases")).to_contain_text(["Regression"] * 9 + ["Fix"] * 16)


def save_benchmark(workspace, **track):
    workspace.cases.append("d", echo_cases(400))
    recipe = {
        "name": "b",
        "dataset": {"name": "d"},
        "tracks": [track],
        "metrics": ["exact_match"],
        "concurrency": 2,
    }
    return workspace.benchmarks.resolve(recipe)


def test_a_run_outlives_its_tab_and_can_be_stopped_resumed_and_deleted(workspace, provider, new_tab):
    provider.delay = 0.2
    save_benchmark(workspace, **provider.track())
    first = new_tab()
    first.open("benchmarks?benchmark=1")
    first.click("Start")
    first.sees("Running")
    first.page.close()
    asked = len(provider.requests)
    eventually(lambda: len(provider.requests) > asked + 4)

    user = new_tab()
    user.open("datasets")
    # With timers this quick, a refresh of the page that is being left is sure to follow the click.
    user.page.evaluate("{ const every = setInterval; setInterval = (work, ms) => every(work, ms / 50); 0 }")
    user.page.locator(".st-key-menu").get_by_role("link", name="Home").click()
    user.rows("Runs").first.click()
    figure = user.page.get_by_role("group", name="Pass rate")
    expect(figure).not_to_have_text(figure.text_content())
    expect(user.page.locator("h1")).to_have_text("ours v1")
    user.open("runs?run=1")
    user.click("Stop")
    user.sees("Stopped")
    assert workspace.runs.get(1).summary.passed == len(provider.requests) < 400
    provider.delay = 0
    user.click("Resume")
    user.sees("400 passed")

    user.open("benchmarks?benchmark=1")
    user.click("Edit")
    user.fill("Description", "Echoes")
    user.click("Save")
    user.sees("Echoes")
    user.click("Delete")
    user.click("Delete", within=user.page.get_by_role("dialog"))
    user.sees("No benchmarks yet")
    assert len(workspace.runs.all()) == 1


def test_a_dead_address_is_named_before_the_run(workspace, user):
    address = f"http://127.0.0.1:{free_port()}/v1"
    save_benchmark(workspace, name="ours", model="m", base_url=address)
    user.open("benchmarks?benchmark=1")
    user.click("Start")
    expect(user.page.get_by_role("alert")).to_contain_text(f"Track 'ours': Nothing answers at {address}")
    assert workspace.runs.all() == []


def test_a_model_that_cannot_be_loaded_is_named_on_the_home_page(workspace, user, tmp_path):
    (tmp_path / "empty").mkdir()
    workspace.runs.queue_for_worker(
        save_benchmark(workspace, name="ours", model=f"local/{tmp_path / 'empty'}").id
    )
    user.open()
    expect(user.page.get_by_role("alert")).to_contain_text("could not be downloaded or loaded")


def test_text_stays_text_on_every_page(workspace, write, user):
    cases = [{"id": "x", "input": HOSTILE, "expected": "a", "category": HOSTILE, "old": "a", "new": HOSTILE}]
    recipe = {
        "name": HOSTILE,
        "dataset": {"file": str(write("c.json", cases)), "name": HOSTILE},
        "tracks": [{"recorded": "old"}, {"name": HOSTILE, "recorded": "new"}],
        "metrics": [{"type": "exact_match", "name": HOSTILE}],
    }
    workspace.run(recipe)
    for path in [
        "",
        "datasets",
        "datasets?dataset=1",
        "tracks",
        "metrics?saved=1",
        "benchmarks?benchmark=1",
        "runs?run=2&case=x",
        "compare?case=x",
        "compare?view=Why",
        "compare?present=1",
        "review?run=2&mode=check",
    ]:
        user.open(path)
        user.sees("window.ran=1")
        shown = user.page.locator("body").inner_text().replace("\u2060", "")
        assert HOSTILE in shown, path
        assert user.page.locator("img[src*=':9/'], a[href*=':9/'], .katex").count() == 0
        assert user.page.evaluate("window.ran") is None

"""Agents, tools, versions, missions, budgets and the playground in the browser."""

import json

from playwright.sync_api import expect

from evalcore.scorers import parse_metrics
from tests.helpers import echo_cases
from tests.provider import calling, refusal
from tests.test_rounds import PRICE
from tests.test_tools import CASES, ordering


def save_benchmark(workspace, cases, metric="exact_match"):
    workspace.cases.append("d", cases)
    track_ids = [track.id for track in workspace.tracks.all()]
    workspace.benchmarks.save("b", dataset_id=1, track_ids=track_ids, metric_specs=parse_metrics([metric]))


def test_an_agent_s_fields_are_picked_from_its_reply(user, workspace, provider):
    provider.serve = lambda call: {"data": {"text": f"You said {call.body['query']}", "sources": ["Policy"]}}
    user.open("tracks?view=new")
    user.click("An HTTP agent")
    user.click("Add a connection")
    user.fill("Connection name", "Helpdesk")
    user.fill("Address", provider.origin)
    user.fill("Key (optional)", "key-0123456789")
    user.click("Save connection")
    user.fill("Path", "/api/chat")
    user.fill("Headers", "X-Api-Key: {key}")
    user.click("Save track")
    user.sees("click the field that holds the answer")
    user.click("Send a test request")
    user.rows("Reply").filter(has_text="You said Hello").click()
    user.settle()
    user.click("Retrieved context")
    user.rows("Reply").filter(has_text="sources").click()
    expect(user.rows("Reply").filter(has_text="sources")).to_contain_text("Retrieved context")
    user.click("Save track")
    spec = workspace.tracks.all()[0].published.spec
    assert (spec.answer, spec.context, provider.received[0].headers["X-Api-Key"]) == (
        "data.text",
        "data.sources",
        "key-0123456789",
    )

    user.rows("Tracks").first.click()
    user.click("Save draft")
    user.sees("same as the published version")


def test_a_draft_is_run_compared_published_and_restored(user, workspace, provider):
    workspace.tracks.create(**provider.track())
    save_benchmark(workspace, echo_cases(3))
    user.open("tracks?track=1")
    user.fill("Prompt", "{input}!")
    user.click("Save draft")
    user.click("Publish")
    user.sees("This draft has not been run on a whole benchmark.")
    user.press("Escape")
    user.click("Run against published")
    user.click("Start now")
    user.sees("ours v2 (draft) passes 0.0% against ours v1's 100.0%")

    user.open("tracks?track=1")
    user.fill("Prompt", "{input} unsaved")
    expect(user.page.get_by_role("button", name="Publish", exact=False).last).to_be_disabled()
    user.fill("Prompt", "{input}!")
    user.click("Publish")
    user.sees("Not green: 3 failed.")
    user.fill("What changed?", "short")
    user.click("Publish v2")
    user.sees("10 characters or more")
    user.fill("What changed?", "Adds an exclamation mark")
    user.click("Publish v2")
    user.click("History")
    user.sees("+prompt: {input}!")
    user.click("Restore as the draft")
    expect(user.page.get_by_label("Prompt", exact=True)).to_have_value("{input}")
    user.click("Discard")
    user.click("Delete", within=user.page.get_by_role("dialog"))
    expect(user.page.get_by_label("Prompt", exact=True)).to_have_value("{input}!")

    user.menu("Duplicate")
    expect(user.page.locator("h1")).to_have_text("ours (2)")
    user.open("runs?run=2")
    user.menu("Run the failures again")
    user.sees("3 conversations")
    user.click("Start now")
    expect(user.page.locator("h1")).to_have_text("ours v2")
    user.rows("Cases").first.click()
    user.click("Edit the case")
    expect(user.page.get_by_label("Input", exact=True)).to_have_value("q0")


def test_a_matrix_of_models_and_prompts(user, workspace, provider):
    workspace.connections.add("Ours", address=provider.url)
    workspace.cases.append("d", echo_cases(1))
    user.open("tracks?view=matrix")
    user.choose("Models: Ours", "small", "large")
    user.fill("Prompt", "Say {inptu}")
    user.sees("{inptu} is not a column")
    user.fill("Prompt", "Say ")
    (prompt := user.page.get_by_label("Prompt", exact=True).locator("visible=true").last).focus()
    user.page.keyboard.type("{inp")
    user.press("Tab", "Tab")
    expect(prompt).to_have_value("Say {input}")
    user.sees("Say q0")
    user.click("Save 4 tracks")
    expect(user.rows("Tracks")).to_contain_text(
        ["prompt 1 on small", "prompt 2 on small", "prompt 1 on large", "prompt 2 on large"]
    )


def test_a_writing_tool_from_its_form_to_undo(user, workspace, provider, other_server):
    provider.answer = ordering
    other_server.serve = lambda call: {"id": 7}
    for name, server in (("Production", provider), ("Staging", other_server)):
        workspace.connections.add(name, address=server.origin, serves_models=False)
    workspace.tracks.create(**provider.track())
    save_benchmark(workspace, CASES, "contains")
    user.open("tracks?track=1")
    user.choose("Reasoning effort", "low")
    user.page.get_by_role("tab", name="Tools").click()
    user.click("Add a tool")
    user.fill("Tool name", "shop.order")
    user.click("Save draft")
    user.sees("Providers refuse the tool name")
    user.fill("Tool name", "order")
    user.fill(
        "Parameters, as a JSON schema", '{"type": "object", "properties": {"item": {"type": "string"}}}'
    )
    user.click("An HTTP call")
    user.choose("Method", "POST")
    user.fill("Path", "/api/orders")
    user.tick("It can be undone")
    user.fill("Path", "/api/orders/{result.id}")
    user.tick("It has a test environment, for Live runs")
    user.fill("Label", "Staging shop")
    user.choose("Test server", "Staging")
    user.click("Save draft")
    workspace.tracks.publish(workspace.tracks.all()[0], "Can place orders")
    assert workspace.tracks.all()[0].published.spec.params.reasoning_effort == "low"

    user.open("benchmarks?benchmark=1")
    user.click("Start")
    user.sees("recorded and never sent")
    user.click("Live")
    user.sees("really sent, to Staging shop")
    user.click("Start now")
    expect(user.rows("Runs")).to_contain_text(["5 passed"])
    user.click("Start")
    user.sees("recorded and never sent")

    user.open("runs?run=1")
    expect(user.rows("Cases").last).to_contain_text("Added automatically")
    user.click("Undo everything")
    user.click("Undo")
    expect(user.rows("Created records")).to_contain_text(["Undone"] * 2)
    assert ([call.method for call in other_server.received], provider.received) == (
        ["POST", "POST", "DELETE", "DELETE"],
        [],
    )


def test_the_playground_shows_calls_and_captures_a_case_and_a_rule(user, workspace, provider):
    provider.serve = lambda call: refusal(404, "no such order")
    provider.answer = lambda body: (
        calling("find") if "tools" in body and body["messages"][-1]["role"] == "user" else "Nothing found"
    )
    tool = {"name": "find", "request": {"method": "GET", "url": f"{provider.origin}/api/orders"}}
    workspace.tracks.create(**provider.track("plain"))
    workspace.tracks.create(**provider.track("with tools", tools=[tool]))
    user.open("playground")
    user.choose("Tracks", "with tools")
    user.page.get_by_placeholder("Your message").fill("Where is it?")
    user.page.keyboard.press("Enter")
    user.sees("Failed: http_404")
    expect(user.page.get_by_text("Nothing found")).to_have_count(2)

    user.click("Capture")
    user.choose("Dataset", "kept")
    user.click("Add case")
    user.click("Capture")
    user.page.get_by_role("tab", name="As an instruction").click()
    user.click("Add to the draft")
    assert workspace.cases.all("kept")[0].steps[0].input == "Where is it?"
    assert workspace.tracks.all()[1].draft.spec.system.startswith("If find fails with http_404")


def test_a_mission_is_set_up_run_and_read_as_a_chat(user, workspace, provider):
    said = iter(
        [
            "I need a repair",
            "When?",
            "Friday",
            "Booked for Friday",
            "[DONE]",
            '{"success": true, "reason": "It was booked"}',
        ]
    )
    provider.answer = lambda body: next(said)
    workspace.connections.add("Ours", address=provider.url)
    workspace.tracks.create("ours", model="small", connection="Ours")
    workspace.cases.append("d", [{"id": "m", "goal": "Book a repair", "expected_result": "It is booked"}])
    user.open("benchmarks?view=new")
    user.click("Save and start")
    user.sees("Choose the judge's model.")
    user.choose("Judge model", "large")
    user.choose("Simulator model", "large")
    user.click("Save and start")
    user.sees("1 passed")

    user.open("runs?run=1&case=m")
    expect(user.page.locator(".ec-bubble")).to_have_text(
        ["I need a repair", "When?", "Friday", "Booked for Friday"]
    )
    user.sees("The simulated user was done.")
    user.sees("It was booked")


def test_selected_cases_a_raised_budget_a_label_and_a_restart(user, workspace, provider):
    workspace.cases.append("d", echo_cases(6))
    track = provider.track(price=PRICE, max_tokens=5)
    workspace.benchmarks.resolve(
        {
            "name": "b",
            "dataset": {"name": "d"},
            "tracks": [track],
            "metrics": ["exact_match"],
            "budget": 0.035,
        }
    )
    user.open("benchmarks?benchmark=1")
    expect(user.page.get_by_role("group", name="Estimated cost")).to_contain_text("about $0.06" + "6 calls")
    user.click("Start")
    user.sees("Paused at budget")
    user.click("Raise and resume")
    user.sees("6 passed")

    user.open("datasets?dataset=1")
    user.click_cell(2, 17)
    user.click("Run only these")
    user.click("Start now")
    user.sees("1 passed")

    user.open("runs?run=2")
    for action in ("Label and note", "Restart"):
        user.click("More")
        user.page.get_by_role("menuitem", name=action).click()
        if action != "Restart":
            user.fill("Label", "spot check")
            user.click("Save")
            expect(user.page.locator("h1")).to_have_text("ours v1 (spot check)")
    user.sees("Started again")
    assert [run.summary.total for run in workspace.runs.all()] == [1, 1, 6]


def test_a_connection_is_tested_and_priced_and_judges_a_litmus_template(user, workspace, provider):
    user.open("settings")
    user.click("Add a connection")
    user.fill("Connection name", "Ours")
    user.fill("Address", provider.url)
    user.click("Save connection")
    user.choose("Model", "large")
    user.click("Test with one short question")
    user.sees("It works. The model said: Say OK.")
    workspace.connections.set_prices("Ours", {"large": {"input": 1, "output": 2}})
    user.open("settings?connection=Ours")
    user.type_in_cell(0, 330, "2.5")
    user.click("Save prices")
    assert workspace.connections.get("Ours").prices["large"].plain() == {"input": 1, "output": 2.5}

    template = {
        "template_id": "capitals",
        "template_data": [{"query": "France?", "response": "Paris"}],
        "test_request": {"url": f"{provider.origin}/api/ask", "body": {"query": "{query}"}},
        "template_output_field": "text",
    }
    provider.serve, provider.answer = lambda call: {"text": "Paris"}, lambda body: '{"success": true}'
    user.open("tracks?view=litmus")
    user.upload("template.json", json.dumps(template).encode())
    user.choose("Judge model", "large")
    user.click("Import")
    user.click("Start")
    user.sees("Evalcore cannot keep it from writing")
    user.click("Start now")
    expect(user.rows("Runs")).to_contain_text(["1 passed"])


def test_a_draft_never_runs_unasked_on_the_benchmark_of_another_track(user, workspace, provider):
    workspace.connections.add("Ours", address=provider.url)
    other, own = (
        workspace.tracks.create(name, connection="Ours", model="large") for name in ("other", "own")
    )
    workspace.cases.append("d", [{"input": "q", "expected": "q", "phrases": ["absent"]}])
    metrics = [workspace.metrics.create("exact_match").spec]
    workspace.benchmarks.save("theirs", dataset_id=1, track_ids=[other.id], metric_specs=metrics)
    workspace.tracks.save_draft(own, own.published.spec.but(system="Be brief."))

    user.open(f"tracks?track={own.id}")
    user.click("Run against published")
    user.sees("There is no benchmark for this yet.")
    expect(user.page.get_by_role("button", name="Start now")).to_have_count(0)
    user.click("Create a benchmark")
    workspace.tracks.create("made meanwhile", connection="Ours", model="small")
    user.fill("Iterations", "2")
    user.click("Save")
    user.sees("Not run yet")
    assert workspace.benchmarks.find("d").track_ids == (own.id,)

    user.open("benchmarks?benchmark=1")
    user.sees("Some cases expect phrases, which no metric checks.")
    user.click("Add Contains")
    user.click("Start")
    user.sees("1 failed")

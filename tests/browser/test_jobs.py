"""Six jobs of an analyst, each from start to end. Every expected figure follows from the stand-ins."""

import json
import re
import subprocess
from collections import Counter
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.helpers import eventually, pdf, xlsx
from tests.provider import refusal


def add_connection(user, name, address):
    user.click("Add a connection")
    user.fill("Connection name", name)
    user.fill("Address", address)
    user.click("Save connection")


def add_documents(user, files):
    user.click("Add documents")
    user.upload_all(files, user.page.get_by_test_id("stPopoverBody"))
    user.sees(next(iter(files)))
    user.press("Escape")


@pytest.mark.thorough
def test_choosing_among_two_models_and_three_prompts_for_a_manager(user, provider):
    right = {
        ("large", "strict"): 29, ("small", "strict"): 27, ("large", "kind"): 18,
        ("small", "kind"): 15, ("large", "plain"): 14, ("small", "plain"): 10,
    }  # fmt: skip

    def answer(body):
        system, asked = (message["content"] for message in body["messages"])
        number = int(re.search(r"item (\d+)", asked)[1])
        knows = "Returns take 30 days" in asked and "Shipping is free" in asked
        is_right = knows and number < right[body["model"], system.split()[1].rstrip(".")]
        return f"It is {100 + number}." if is_right else "I do not know."

    provider.answer = answer
    rows = [[at + 1, f"What does item {at} cost?", 100 + at, "check" * (at % 7 == 0)] for at in range(30)]
    sheet = [
        ["Support questions, March"],
        [],
        ["#", "Customer asked", "Right reply", "Notes"],
        *rows[:9],
        [],
        *rows[9:],
    ]

    user.open()
    user.upload("support.xlsx", xlsx({"Questions": sheet}))
    user.choose("Input", "Customer asked")
    user.choose("Expected", "Right reply")
    add_documents(
        user, {"returns.pdf": pdf("Returns take 30 days."), "shipping.pdf": pdf("Shipping is free.")}
    )
    user.sees("Every case is given 'returns.pdf', 'shipping.pdf'.")
    user.click("Import it, and pair models with prompts")

    add_connection(user, "Ours", provider.url)
    user.choose("Models: Ours", "small", "large")
    user.fill("Prompt variants", "3")
    for number, name in enumerate(("plain", "kind", "strict"), 1):
        user.page.get_by_role("tab", name=f"Variant {number}").click()
        user.fill("Variant name", name)
        user.fill("System prompt", f"Be {name}.")
    user.sees("Shipping is free")
    user.click("Save 6 tracks")
    user.click("Benchmark them")
    user.sees("Number match")
    user.click("Save and start")
    decision = (
        "strict on large v1 leads, but not clearly. It passes 96.7%. "
        "The gap to strict on small v1 (90.0%) could be chance."
    )
    user.sees(decision)

    user.click("Compare")
    user.sees("Too close to call")
    user.click("Export")
    user.page.set_content(user.download("Report (HTML)").decode())
    user.sees(decision)
    user.sees("6 runs on 30 decided cases")
    ranking = user.page.locator("table").first.locator("tr")
    expect(ranking).to_contain_text(["Run", "Leader", "Too close to call", *["Clearly behind"] * 4])
    expect(ranking.last).to_be_in_viewport()
    expect(user.page.locator(".ec-heat th")).to_contain_text(["Model", "plain", "kind", "strict"])


CONVERSATIONS = b"""conversation,input,expected_tools
steady,Where is order 1?,get_order(id=1)
steady,Refund order 1.,refund(id=1)
wobbly,Where is order 2?,get_order(id=2)
wobbly,Refund order 2.,refund(id=2)
shaky server,Where is order 3?,get_order(id=3)
"""


@pytest.mark.thorough
def test_finding_the_flaky_cases_of_an_http_agent(user, workspace, provider):
    asked = Counter()

    def agent(call):
        query = call.body["query"]
        asked[query] += 1
        if query == "Where is order 3?" and asked[query] == 2:
            return refusal(500, "db timeout")
        forgets = (query == "Refund order 2." and asked[query] <= 2) or (
            query == "Cancel order 9." and asked[query] == 1
        )
        tool = {"Where": "get_order", "Refund": "refund", "Cancel": "cancel"}[query.split()[0]]
        steps = [] if forgets else [{"do": tool, "with": {"id": int(query[-2])}}]
        return {"data": {"text": "Sorry, I cannot." if forgets else f"Done: {tool}.", "steps": steps}}

    def model(body):
        if "response_format" in body:
            return json.dumps(
                {"reason": "See the calls.", "success": "Done: cancel" in body["messages"][-1]["content"]}
            )
        return "[DONE]" if len(body["messages"]) > 2 else body["messages"][0]["content"].split("\n\n")[1]

    provider.serve, provider.answer = agent, model
    workspace.connections.add("Models", address=provider.url)

    user.open("datasets?view=import")
    user.upload("orders.csv", CONVERSATIONS)
    user.click("Import 3 cases")
    user.click("New case")
    user.click("Mission")
    user.fill("Goal", "Cancel order 9.")
    user.click("Save case")
    user.click("Benchmark it")
    user.click("Add a track")

    user.click("An HTTP agent")
    add_connection(user, "Shop", provider.origin)
    user.fill("Path", "/api/chat")
    user.fill("Test message", "Where is order 7?")
    user.click("Send a test request")
    for part, field in (
        ("Answer", "text"),
        ("Tool calls", "steps"),
        ("A call's name", "do"),
        ("A call's arguments", "with"),
    ):
        if part == "A call's name":
            user.sees("cannot be read as a tool call")
        if part != "Answer":
            user.click(part)
        user.rows("Reply").filter(has=user.page.get_by_text(field, exact=True)).click()
        user.settle()
    user.sees("Read as a call of get_order")
    user.click("Save track")

    user.click("Benchmark it")
    user.choose("Judge model", "large")
    user.choose("Simulator model", "large")
    user.fill("Iterations", "5")
    user.click("Save and start")
    user.click("Start now")

    expect(user.tile("Pass rate")).to_contain_text("85.0%17 passed, 3 failed")
    expect(user.tile("Flaky cases")).to_contain_text("2")
    user.sees("The agent failed on 1 turn, and answered when it was asked again.")
    user.click("Retried")
    expect(user.rows("Cases")).to_contain_text(["Where is order 3?"])
    user.click("Flaky")
    expect(user.rows("Cases")).to_have_count(2)
    expect(user.rows("Cases")).to_contain_text(
        ["Refund order 2.wobbly · step 2 of 2", "Cancel order 9.Mission"]
    )
    user.rows("Cases").first.click()
    user.sees("Flaky: 3 of its 5 iterations passed.")
    user.sees("Turn 2: refund was not called.")
    expect(user.page.get_by_role("dialog")).to_contain_text("Done: refund.")


@pytest.mark.thorough
def test_checking_a_judge_improving_it_and_scoring_again(user, workspace, provider):
    def judge(body):
        prompt = body["messages"][-1]["content"]
        is_rude = "Read the manual" in prompt and "Curt answers are rude" in prompt
        return json.dumps({"reason": "Its tone.", "warmth": 4, "rude": is_rude, "advice": "Smile."})

    provider.answer = judge
    workspace.connections.add("Ours", address=provider.url)
    user.open("metrics")
    user.click("New judge")
    user.fill("Metric name", "Tone")
    user.choose("Judge model", "large")
    user.fill("Judge's prompt", "Judge the tone of ")
    user.click("+ Agent Response")
    user.fill("Variable name", "warmth")
    for name, kind in (("rude", "Yes or no"), ("advice", "Text")):
        user.click("Add a variable")
        user.fill("Variable name", name)
        user.page.get_by_role("combobox", name="Type").last.click()
        user.page.get_by_role("option", name=kind).click()
        user.settle()
    user.page.get_by_role("combobox", name="Passes when").last.click()
    user.page.get_by_role("option", name="No", exact=True).click()
    user.click("Try")
    expect(user.page.get_by_role("table", name="What was checked")).to_contain_text("Tone: rudeNoif no✓ Pass")
    assert provider.prompts == ['Judge the tone of "Check the tracking page."']
    user.click("Save metric")

    lines = [f"Question {at},{'Read the manual.' if at % 3 == 0 else 'Gladly!'}" for at in range(60)]
    user.go_to("Home")
    user.upload("replies.csv", "\n".join(["question,said", *lines]).encode())
    user.click("said")
    user.choose("Metrics", "Tone")
    user.click("Run 60 cases")
    user.sees("Green: every case passed.")

    user.go_to("Review")
    curt = 0
    for given in range(30):
        user.sees(f"{given} of 30 given")
        user.page.locator('[data-test-script-state="notRunning"]').wait_for()
        is_curt = "Read the manual." in user.page.get_by_test_id("stMain").inner_text()
        curt += is_curt
        user.page.keyboard.press("f" if is_curt else "p")
    assert 0 < curt < 30
    user.sees(f"The metrics agree with {30 - curt} of 30 blind verdicts.")
    user.sees(f"Where you disagree: {curt}")
    expect(user.rows("Disagreements").first).to_contain_text(
        re.compile("Read the manual.To: .*✓ PassIts tone.")
    )

    user.click("Improve Tone")
    user.fill("Judge's prompt", "Curt answers are rude. Judge the tone of {response}")
    user.sees("Scoring again makes 60 calls.")
    user.click("Save and score again")
    user.sees(f"The metrics agree with 30 of 30 blind verdicts; before, with {30 - curt}.")
    expect(user.rows("Scorings")).to_have_count(2)

    user.go_to("Compare")
    user.sees("These are the same answers, scored twice")
    user.open("runs?run=2")
    expect(user.tile("Pass rate")).to_contain_text("66.7%40 passed, 20 failed; people decided 30")


def test_finding_the_field_that_an_invoice_extractor_gets_wrong_most(user, workspace, provider):
    def lines(number):
        return [{"SKU": f"A-{line}", "Qty": number + line, "Price": 2.5 * line} for line in (1, 2)]

    def extract(body):
        number = int(re.search(r"Invoice (\d+)", body["messages"][-1]["content"])[1])
        found = {
            "Vendor": "Acme",
            "Invoice No": f"00{number}",
            "Total EUR": 80.5 + number,
            "line items": lines(number)[::-1],
        }
        found["line items"][0]["Qty"] += number in (1, 4, 5)
        found["Vendor"] += " Ltd" * (number == 2)
        return json.dumps(found)

    provider.answer = extract
    workspace.connections.add("Ours", address=provider.url)
    workspace.tracks.create("extractor", connection="Ours", model="large")
    sheet = [["File", "Vendor", "Invoice No", "Total (EUR)", "SKU", "Qty", "Price"]]
    for number in range(8):
        head = [f"inv-{number}.pdf", "Acme", f"00{number}", f"{80.5 + number:.2f}"]
        sheet += [
            [*(head if at == 0 else [None] * 4), *line.values()] for at, line in enumerate(lines(number))
        ]

    user.open()
    user.upload("invoices.xlsx", xlsx({"Invoices": sheet}))
    user.choose("Input", "File")
    user.pick("expected fields", "Vendor", "Invoice No", "Total (EUR)")
    user.pick("line item", "SKU", "Qty", "Price")
    user.sees("The inputs look like file names.")
    add_documents(user, {f"inv-{number}.pdf": pdf(f"Invoice {number}") for number in range(8)})
    user.sees("Each case is given the document that its 'File' names.")
    user.click("extractor")
    user.click("Run 8 cases")

    expect(user.tile("Pass rate")).to_contain_text("50.0%4 passed, 4 failed")
    user.sees("Most often wrong: line items, above all Qty")
    expect(user.rows("Fields")).to_have_text(
        [
            "line items3 of 8",
            "Qty3 of 8",
            "SKU0 of 8",
            "Price0 of 8",
            "Vendor1 of 8",
            "Invoice No0 of 8",
            "Total EUR0 of 8",
        ]
    )
    user.rows("Fields").first.click()
    expect(user.rows("Cases")).to_have_count(3)
    expect(user.rows("Cases")).to_contain_text(["inv-1.pdf", "inv-4.pdf", "inv-5.pdf"])
    user.sees("Line 2 (A-2) has Qty '4', expected '3'.")
    user.rows("Cases").first.click()
    user.sees("SKU A-1, Qty 2, Price 2.5")


def test_from_a_bad_release_to_a_published_fix(user, workspace, provider):
    def answer(body):
        system, asked = (message["content"] for message in body["messages"])
        return "No idea." if "one word" in system and "refund" in asked else f"Help with {asked.split()[-1]}"

    provider.answer = answer
    workspace.connections.add("Ours", address=provider.url)
    track = workspace.tracks.create("support", connection="Ours", model="large", system="Be helpful.")
    workspace.cases.append("questions", [{"input": "About shipping", "phrases": ["shipping"]}])
    track = workspace.tracks.save_draft(track, track.published.spec.but(system="Answer in one word."))
    workspace.tracks.publish(track, "Shorter answers")
    now = datetime.now(UTC)
    log = ["id,time,agent,version,user,error_code"] + [
        f"{version}-{at},{now - timedelta(days=days, minutes=at + 5):%Y-%m-%dT%H:%MZ},support,{version},{at},"
        + "empty_answer" * (at % every == 0)
        for version, days, every in (("v1", 9, 50), ("v2", 2, 5))
        for at in range(200)
    ]

    user.open("operations")
    user.upload("traffic.csv", "\n".join(log).encode())
    user.click("Add its turns")
    alarm = "The error rate rose after v2 of support was published: 20.0% of 200 turns since"
    user.sees(alarm)
    user.go_to("Home")
    user.sees(alarm)

    user.click("Look into it")
    user.sees("+system: Answer in one word.")
    expect(user.rows("Commonest errors")).to_have_text(["empty_answer40100.0%"])
    user.rows("Recent issues").first.click()
    user.fill("Input", "About a refund")
    user.fill("Phrases that must all appear", "refund")
    user.click("Add it, and fix the track")
    user.sees("The new benchmark questions runs it.")

    user.fill("System prompt", "Answer in one word, kindly.")
    user.click("Save and run")
    user.click("Start now")
    user.sees("Not green: 1 failed.")
    expect(user.rows("Changed cases")).to_contain_text(["About a refund"])
    user.click("Edit the draft")
    user.fill("System prompt", "Be brief.")
    user.click("Save and run")
    user.click("Start now")
    user.sees("It fixes 1 case and breaks 0")
    user.sees("Green: every case passed.")

    user.click("Publish")
    user.sees("Its last run, on questions. Green: every case passed.")
    user.fill("What changed?", "Whole sentences again")
    user.click("Publish v4")
    user.sees("Published: v4")
    assert workspace.tracks.all()[0].published.spec.system == "Be brief."
    mended = {"agent": "support", "version": "v4", "time": now}
    workspace.traffic.add(mended | {"id": at} for at in range(300))
    eventually(lambda: not workspace.alerts.get(1).is_open)
    user.go_to("Operations")
    user.sees("Closed alerts: 1")


NOTEBOOK = """
import asyncio, evalcore

async def cell():
    workspace = evalcore.Workspace()
    released, changed = workspace.runs.all()[:2]
    frame = workspace.runs.frame(released, changed)
    print(changed)
    print(frame.groupby(["track", "lang"]).passed.mean().to_dict())
    print(workspace.comparing.frame(released, changed).query("change == 'regression'").input.tolist())

asyncio.run(cell())
"""


def test_gating_a_pull_request_and_exploring_its_runs(program, provider, write, tmp_path):
    provider.answer = lambda body: (
        "no" if "terse" in body["messages"][0]["content"] and "?" in str(body) else "yes"
    )
    write("cases.csv", "input,expected,lang\nCan I return it?,yes,en\nDanke,yes,de\n")
    write("released.txt", "Be helpful.\r\n")
    tracks = [provider.track(name, system={"file": f"{name}.txt"}) for name in ("released", "changed")]
    write("gate.yaml", {"dataset": "cases.csv", "tracks": tracks, "metrics": "contains"})

    def gate(prompt):
        write("changed.txt", prompt)
        options = ["--fail-on", "regression", "--report", "out/comment.md", "--junit", "out/results.xml"]
        ended = subprocess.run([*program, "run", "gate.yaml", *options], capture_output=True, text=True)
        return (
            ended.returncode,
            ended.stderr.splitlines()[-1],
            (tmp_path / "out" / "comment.md").read_text("utf-8"),
        )

    assert gate("Be kind.")[:2] == (0, "The gate passed: no case regressed.")
    assert {body["messages"][0]["content"] for body in provider.requests} == {"Be helpful.", "Be kind."}
    status, said, comment = gate("Be terse.")
    assert (status, said) == (1, "The gate failed. changed v2 has 1 regression, and the gate allows none.")
    for part in (
        f"### ✕ {said}",
        "-system: Be helpful.\n+system: Be terse.",
        "`Can I return it?` | `yes` | `yes` | `no` | `Missing 'yes'.`",
    ):
        assert part in comment
    failures = ElementTree.parse(tmp_path / "out" / "results.xml").findall(".//testcase[failure]")
    assert [test.get("name")[:16] for test in failures] == ["(the gate)", "Can I return it?"]

    shown = subprocess.run([program[0], "-c", NOTEBOOK], capture_output=True, text=True, check=True).stdout
    rates = {
        ("changed v2", "de"): 1.0,
        ("changed v2", "en"): 0.0,
        ("released v1", "de"): 1.0,
        ("released v1", "en"): 1.0,
    }
    assert shown.splitlines() == [
        "<Run 4, changed v2 on gate: finished, 50.0% (1 passed, 1 failed)>",
        str(rates),
        "['Can I return it?']",
    ]

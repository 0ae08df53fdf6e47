"""Benchmarks that run by themselves, and the channels that are told of a bad round."""

import asyncio
import email
import io
import logging
import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from requests.adapters import HTTPAdapter

from evalcore import InputError
from evalcore.domain.runs.schedules import Timing
from evalcore.engine.notifying import send, service_address
from evalcore.engine.tasks import execute_task
from evalcore.store import schedules, tables, tasks
from evalcore.store.executors import new_executor
from evalcore.workspace.alerts.channels import send_messages
from evalcore.workspace.engine_bridge import in_engine
from evalcore.workspace.home import Home
from evalcore.workspace.runs.schedules import keep_schedules
from tests.helpers import echo_cases, files_holding
from tests.provider import refusal


@pytest.mark.parametrize(
    ("when", "zone", "after", "expected"),
    [
        ("nightly", "Asia/Kolkata", "2027-01-08T12:00Z", "2027-01-08T20:30Z"),
        ("weekly", "UTC", "2027-01-08T12:00Z", "2027-01-11T02:00Z"),
        # That night Berlin has no 2:30, and in October it has two.
        ("30 2 * * *", "Europe/Berlin", "2027-03-27T12:00Z", "2027-03-28T01:00Z"),
        ("30 2 * * *", "Europe/Berlin", "2027-10-31T00:30:01Z", "2027-11-01T01:30Z"),
        ("30 2 * * *", "Europe/Berlin", "2027-10-31T01:10Z", "2027-11-01T01:30Z"),
    ],
)
def test_the_next_time(when, zone, after, expected):
    assert Timing(cron=when, time_zone=zone).after(datetime.fromisoformat(after)) == datetime.fromisoformat(
        expected
    )


@pytest.mark.parametrize("when", ["", "daily at 3", "* * * * * *", "61 * * * *", "0 0 30 2 *"])
def test_what_is_no_schedule_is_refused(when):
    with pytest.raises(InputError, match="cron expression"):
        Timing.parse({"cron": when})


@pytest.fixture
def benchmark(workspace, provider, run):
    (first,) = run(
        echo_cases(12), provider.track(price={"input": 1, "output": 1}, max_tokens=5), budget=1, reuse=True
    )
    workspace.comparing.pin(first)
    workspace.schedules.set(found := workspace.benchmarks.all()[0], "nightly")
    workspace.channels.add("ours", "webhook", f"{provider.origin}/api/hook")
    return found


@pytest.fixture
def night(workspace, benchmark):
    """Several workers wake after three missed nights. Returns the open alerts."""
    home = Home(None, has_worker=True, is_worker=True)

    def wake():
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(keep_schedules, [home] * 3))

    def passed():
        with home.database.write() as db:
            schedules.update(db, benchmark.id, next_at=datetime.now(UTC) - timedelta(days=3))
        wake()
        wake()
        with home.database.read() as db:
            queued = tasks.with_workers(db)

        async def work(runtime):
            await asyncio.gather(*(execute_task(runtime, task_id, new_executor()) for task_id in queued))

        in_engine(home, work)
        wake()
        wake()
        send_messages(home)
        return workspace.alerts.open()

    yield passed
    home.database.close()


@pytest.mark.both_databases
def test_each_time_fires_once_and_a_worse_round_is_one_alert_until_it_is_mended(workspace, provider, night):
    echo = provider.answer
    assert (night(), len(workspace.runs.all()), len(provider.requests)) == ([], 2, 24)
    assert workspace.schedules.all()[1].next_at > datetime.now(UTC)

    provider.answer = lambda body: "MARKER"
    (alert,) = night()
    assert alert.sentence == (
        "The scheduled round of test is worse: ours v1 passes 0.0% against 100.0% in the pinned run 1, "
        "with 12 regressions."
    )
    assert [(own.id, own.link) for own in night()] == [(alert.id, "/compare?baseline=1&candidate=4")]
    provider.answer = lambda body: refusal(401)
    assert len(night()) == 2
    provider.answer = echo
    assert (night(), len(workspace.runs.all())) == ([], 6)
    assert [call.body["title"].removeprefix("Evalcore") for call in provider.received] == [
        ": A scheduled round was worse",
        ": A scheduled round failed",
        ", resolved: A scheduled round was worse",
        ", resolved: A scheduled round failed",
    ]
    assert workspace.runs.get(5).started_by == "its schedule"


def test_a_round_that_fails_or_cannot_start_is_an_alert_that_quotes_nothing(
    workspace, provider, benchmark, night
):
    provider.answer = lambda body: refusal(401, "MARKER")
    (alert,) = night()
    assert ("failed: ours v1 has" in alert.sentence, "MARKER" in alert.finding.cause) == (True, True)
    workspace.alerts.dismiss(alert.id)
    with workspace.home.database.write() as db:
        db.execute(tables.benchmarks.update().values(settings='{"tags": ["none"]}'))
    assert [own.sentence for own in night()] == ["The scheduled round of test could not start."]
    assert (len(provider.received), "MARKER" in str(provider.received)) == (2, False)
    workspace.schedules.remove(benchmark)
    assert workspace.alerts.open() == []


def reword(workspace, write, count):
    cases = [case | {"input": f"{case['input']}?"} for case in echo_cases(count)] + echo_cases(12)[count:]
    workspace.datasets.import_file(write("other.json", cases), workspace.datasets.all()[0].name)


@pytest.mark.parametrize(("reworded", "is_pinned"), [(12, False), (10, False), (10, True), (0, False)])
def test_only_a_better_round_mends_a_worse_one(workspace, provider, night, write, reworded, is_pinned):
    workspace.comparing.pin(1, is_pinned)
    echo, provider.answer = provider.answer, lambda body: "wrong"
    (alert,) = night()
    if reworded:
        reword(workspace, write, reworded)
    else:
        workspace.runs.delete(workspace.runs.get(1))
    assert [[own.id for own in night()] for _ in range(2)] == [[alert.id]] * 2
    provider.answer = lambda body: echo(body).rstrip("?")
    assert night() == []


def test_pinning_a_worse_run_accepts_its_level(workspace, provider, night):
    provider.answer = lambda body: "wrong"
    assert len(night()) == 1
    workspace.comparing.pin(2)
    assert night() == []


def test_added_cases_that_fail_hide_no_recovery(workspace, provider, night, write):
    echo, provider.answer = provider.answer, lambda body: "wrong"
    assert len(night()) == 1
    cases = echo_cases(12) + [{"input": f"Hard {at}", "expected": "never"} for at in range(20)]
    workspace.datasets.import_file(write("more.json", cases), workspace.datasets.all()[0].name)
    provider.answer = echo
    assert night() == []


def test_each_track_that_is_worse_has_an_alert_of_its_own(workspace, provider, run, night):
    price = {"price": {"input": 1, "output": 1}, "max_tokens": 5}
    run(echo_cases(12), provider.track(**price), provider.track("other", model="other", **price), budget=1)
    echo = provider.answer
    provider.answer = lambda body: "wrong" if body["model"] == "other" else echo(body)
    assert len(night()) == 1
    provider.answer = lambda body: "wrong"
    night()
    assert [call.body["message"].split(": ")[1].split()[0] for call in provider.received] == ["other", "ours"]


def test_edited_cases_hide_no_worse_round(workspace, provider, night, write):
    reword(workspace, write, 10)
    provider.answer = lambda body: "wrong"
    (alert,) = night()
    assert alert.sentence.endswith(
        "0.0% against 100.0% in the pinned run 1, though most of its cases have changed since."
    )


def test_a_schedule_goes_on_watching_after_its_cases_were_replaced(workspace, provider, night, write):
    workspace.comparing.pin(1, is_pinned=False)
    reworded = [{"input": f"Other {at}", "expected": f"Other {at}"} for at in range(12)]
    workspace.datasets.import_file(write("other.json", reworded), workspace.datasets.all()[0].name)
    assert night() == []
    provider.answer = lambda body: "wrong"
    assert [alert.finding.run_ids[1] for alert in night()] == [3]


def test_one_error_hides_no_worse_round(provider, night):
    provider.answer = lambda body: refusal(400) if body["messages"][-1]["content"] == "q0" else "Wrong."
    assert [alert.sentence.partition(":")[0] for alert in night()] == [
        "The scheduled round of test had errors",
        "The scheduled round of test is worse",
    ]


def test_a_round_keeps_to_its_budget(workspace, provider, night):
    with workspace.home.database.write() as db:
        db.execute(tables.benchmarks.update().values(settings='{"budget": 0.0001}'))
    assert "ran out of budget" in night()[0].sentence
    assert 0 < workspace.runs.get(2).spent <= 0.0001


def test_a_message_that_did_not_arrive_is_sent_again_once(workspace, provider, night):
    provider.answer, provider.serve = lambda body: "Wrong.", lambda call: refusal(503)
    night()
    assert "503" in workspace.channels.all()[0].problem
    provider.serve = lambda call: {}
    for _ in range(2):
        with workspace.home.database.write() as db:
            db.execute(tables.messages.update().values(next_try_at=datetime.now(UTC)))
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(send_messages, [workspace.home] * 3))
    assert (len(provider.received), workspace.channels.all()[0].problem) == (2, "")


def test_an_address_is_a_secret(workspace, home, provider, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler(log := io.StringIO())])
    provider.serve = lambda call: refusal(404, call.path)
    channel = workspace.channels.add(
        "ours", "webhook", f"{provider.origin}/api/MARKER-token-123?key=MARKER-key-456"
    )
    with pytest.raises(InputError, match="404") as refused:
        workspace.channels.test(channel)
    with pytest.raises(InputError, match="no address for Slack") as mistyped:
        workspace.channels.add("other", "slack", "https://hooks.slack.example/MARKER")
    assert "MARKER" not in f"{refused.value} {mistyped.value} {log.getvalue()}"
    assert files_holding(home, "MARKER") == ["secrets.json"]
    workspace.channels.delete(channel)
    assert files_holding(home, "MARKER") == []


SLACK = "https://hooks.slack.com/services/T00000000/B00000000/XXXXXXXXXXXXXXXXXXXXXXXX"
TEAMS = (
    "https://default0a.1b.environment.api.powerplatform.com:443/powerautomate/automations/direct/workflows/0a1b"
    "/triggers/manual/paths/invoke?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=s1"
)
LINK = "http://evalcore.test/operations?agent=my_bot&alert=1"


@pytest.fixture
def posted(provider, monkeypatch):
    """Sends a message, whose request is turned to the stand-in. Gives its URL and its body."""
    really_send, urls = HTTPAdapter.send, []

    def to_stand_in(adapter, request, **options):
        urls.append(request.url)
        request.url = f"{provider.origin}/api/hook"
        return really_send(adapter, request, **options)

    def post(address, text):
        provider.serve = lambda _: web.Response(text="ok")
        assert send(address, text, text, LINK, is_good=False) == ""
        return urls[-1], provider.received[-1].body

    monkeypatch.setattr(HTTPAdapter, "send", to_stand_in)
    return post


def test_a_name_mentions_nobody_in_slack(posted):
    url, body = posted(SLACK, "<!channel>")
    (message,) = body["attachments"]
    assert (url, message["title"]) == (SLACK, "&lt;!channel&gt;")
    assert message["text"] == f"&lt;!channel&gt;\n{LINK.replace('&', '&amp;')}"


def test_the_only_link_in_teams_is_the_alert_s(posted):
    url, body = posted(TEAMS, "[a](b)")
    title, text = (block["text"] for block in body["attachments"][0]["content"]["body"])
    assert (url, title) == (TEAMS, r"\[a\]\(b\)")
    assert text == f"{title}\n\n[Open in Evalcore]({LINK})"


@pytest.mark.parametrize(("kind", "address"), [("slack", SLACK), ("teams", TEAMS)])
def test_slack_s_and_teams_addresses_are_taken_as_they_are_copied(kind, address):
    assert service_address(kind, f" {address}\n") == address
    with pytest.raises(InputError):
        service_address({"slack": "teams", "teams": "slack"}[kind], address)


def test_an_e_mail_reaches_a_mail_server(workspace):
    lines = []

    class Mailbox(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\r\n")
            is_in_body = False
            for line in self.rfile:
                lines.append(line)
                if not is_in_body or line == b".\r\n":
                    is_in_body = line.upper().startswith(b"DATA")
                    self.wfile.write(b"354 go on\r\n" if is_in_body else b"250 fine\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Mailbox) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        mail = {"server": "127.0.0.1", "port": server.server_address[1], "sender": "evalcore@example.org"}
        workspace.channels.add("mail", "email", mail | {"to": "on+call@example.org"}, is_tried=True)
    assert b"rcpt to:<on+call@example.org>\r\n" in [line.lower() for line in lines]
    sent = email.message_from_bytes(b"".join(lines).partition(b"data\r\n")[2])
    assert "alerts will arrive here" in sent.get_payload(decode=True).decode()


def test_a_review_of_the_baseline_is_no_drop_and_a_further_drop_is_told(workspace, provider, run, night):
    echo = provider.answer

    def fail_from(first, words):
        provider.answer = lambda body: words if int(echo(body)[1:]) >= first else echo(body)

    fail_from(20, "Reviewed")
    (baseline,) = run(echo_cases(30), provider.track(price={"input": 1, "output": 1}, max_tokens=5), budget=1)
    workspace.comparing.pin(baseline)
    while failed := workspace.reviews.next_in(baseline, "failed"):
        workspace.reviews.save(baseline, failed, verdict="pass")
    fail_from(20, "Put otherwise")
    assert night() == []
    for first in (10, 9, 0):
        fail_from(first, "Wrong")
        assert len(night()) == 1
    assert [call.body["message"].split(" passes ")[1][:19] for call in provider.received] == [
        "33.3% against 66.7%",
        "0.0% against 66.7% ",
    ]

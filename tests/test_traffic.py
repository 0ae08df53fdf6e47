import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
import pytest

from evalcore import InputError
from evalcore.analysis.statistics import rate_change_p
from evalcore.display.traffic import one_user_note
from evalcore.domain.traffic.signals import slot_start
from evalcore.workspace.tracks.playground import Chat
from tests.helpers import turns
from tests.provider import calling, refusal

pytestmark = pytest.mark.both_databases

NOW = datetime.now(UTC)


def turn(**more):
    return {"time": NOW.isoformat(), "agent": "a", **more}


def stored_bytes(home):
    return b"".join(path.read_bytes() for path in home.glob("evalcore.db*"))


@pytest.mark.parametrize(
    ("seed", "zone", "now", "days"),
    [
        (1, "Europe/Berlin", "2026-03-31T21:30:00Z", 7),
        (2, "America/New_York", "2026-11-03T03:00:00Z", 30),
        (3, "Australia/Lord_Howe", "2026-04-06T14:00:00Z", 7),
        (4, "Asia/Kathmandu", "2026-06-01T18:20:00Z", 90),
    ],
)
def test_figures_match_pandas(workspace, seed, zone, now, days):
    chance, now, size = np.random.default_rng(seed), datetime.fromisoformat(now), 1200

    def some(values, share=0.8):
        return [value if chance.random() < share else None for value in values.tolist()]

    frame = pd.DataFrame(
        {
            "id": np.arange(size).astype(str),
            # On the quarter hour, so that many fall exactly on a midnight.
            "time": [
                now - timedelta(minutes=15 * int(step))
                for step in chance.integers(-100, 96 * 2.2 * days, size)
            ],
            "agent": chance.choice(["a", "b", "gone"], size),
            "version": chance.choice(["1", "2"], size),
            "stage": chance.choice(["live", "draft"], size),
            "user": some(chance.integers(0, 300, size).astype(str)),
            "cost": some(chance.random(size)),
            "latency_ms": some(chance.random(size) * 900),
            "error_code": some(np.full(size, "timeout"), 0.1),
            "scores": [{"right": value} for value in some(chance.random(size))],
        }
    )
    records = json.loads(frame.to_json(orient="records", date_format="iso", double_precision=15))
    for part in (records[:800], records[600:]):
        workspace.traffic.add(part)
        # Reading works the totals out, so what follows must change those.
        workspace.traffic.operations(now=now)
    workspace.traffic.delete(agent="gone")
    workspace.traffic.delete(user="7")
    frame = frame[(frame.agent != "gone") & (frame.user != "7")]
    workspace.traffic.add({"id": turn_id, "feedback": "down"} for turn_id in frame.id[::40])
    workspace.traffic.add({"id": turn_id, "scores": {"right": 1}} for turn_id in frame.id[::30])
    right = frame.scores.str["right"].astype(float).mask(frame.id.isin(frame.id[::30]), 1)
    frame = frame.assign(
        right=right, day=frame.time.dt.tz_convert(zone).dt.date, rated=frame.id.isin(frame.id[::40])
    )
    today = pd.Timestamp(now).tz_convert(zone).date()
    dates = [today - timedelta(days=back) for back in reversed(range(2 * days))]

    def totals(part):
        figures = {
            "turns": len(part),
            "users": part.user.nunique(),
            "error_rate": part.error_code.notna().mean(),
            "cost": part.cost.sum(min_count=len(part) > 0),
            "cost_per_turn": part.cost.mean(),
            "unpriced": part.cost.isna().sum(),
            "median_latency_ms": part.latency_ms.median(),
            "p95_latency_ms": part.latency_ms.quantile(0.95),
            "rated": part.rated.sum(),
            "right": part.right.mean(),
        }
        return {name: None if pd.isna(value) else value for name, value in figures.items()}

    def agrees(found, part):
        found = found | {"right": found["scores"].get("right", {}).get("mean")}
        wanted = totals(part)
        return {name: found[name] for name in wanted} == pytest.approx(wanted)

    for agent in (None, "a"):
        own = frame[frame.agent == agent] if agent else frame
        shown = own[own.day.isin(dates[days:])]
        found = workspace.traffic.operations(agent, days, zone, now=now).to_dict()
        assert agrees(found, shown)
        assert agrees(found["previous"], own[own.day.isin(dates[:days])])
        assert [figures["day"] for figures in found["days"]] == [day.isoformat() for day in dates[days:]]
        assert all(
            agrees(figures, own[own.day == day])
            for figures, day in zip(found["days"], dates[days:], strict=True)
        )
        assert sum(figures["draft"] for figures in found["days"]) == (shown.stage == "draft").sum()
        groups = dict(list(shown.groupby(["agent", "version", "stage"])))
        assert len(found["versions"]) == len(groups)
        assert all(
            agrees(version, groups[version["agent"], version["version"], version["stage"]])
            for version in found["versions"]
        )
        assert found["feedback"] == [{"feedback": "down", "reason": "", "count": shown.rated.sum()}]


@pytest.mark.sqlite
def test_every_zone_s_midnight_begins_a_slot():
    for zone in map(ZoneInfo, available_timezones()):
        for month in (1, 7):
            midnight = round(datetime(NOW.year, month, 15, tzinfo=zone).timestamp() * 1000)
            assert slot_start(midnight) == midnight > slot_start(midnight - 1), zone


def test_scores_come_with_a_turn_or_later_and_an_old_copy_undoes_none(workspace, write):
    first = turn(id="1", scores={"right": 0, "kind": True, "unknown": None})
    workspace.traffic.add([first, turn(id="2")])
    later = workspace.traffic.add(
        [{"id": "1", "scores": {"right": 0.5}}, {"id": "2", "scores": {"right": "x"}}]
    )
    assert (later.scores, later.feedback, later.problems[0].cause) == (
        1,
        0,
        "'right' of 'scores' must be a number.",
    )
    workspace.traffic.add([first | {"scores": {"right": 0, "late": 3}}])
    workspace.traffic.add_file(write("log.csv", "id;Score: right;scores.kind;comment\n2;25,5 %;FALSCH;Fine"))
    scores = workspace.traffic.operations(now=NOW).totals.scores
    assert scores == {"kind": (2, 1), "late": (1, 3), "right": (2, 0.755)}


def test_what_is_no_score_costs_no_turn(workspace):
    receipt = workspace.traffic.add(
        [turn(scores=[0.9, 0.8]), turn(id="2", scores={"right": 1, "mood": "sad"})]
    )
    assert (receipt.stored, sorted(receipt.dropped_keys)) == (2, ["scores.mood", "scores:unnamed"])
    assert workspace.traffic.operations(now=NOW).totals.scores == {"right": (1, 1)}


def test_a_later_score_that_is_no_number_loses_nothing_beside_it(workspace):
    workspace.traffic.add([turn(id="1")])
    receipt = workspace.traffic.add([{"id": "1", "feedback": "down", "scores": {"x": "high", "y": 0.5}}])
    assert (receipt.feedback, list(receipt.dropped_keys)) == (1, ["scores.x"])
    assert workspace.traffic.operations().totals.scores == {"y": (1, 0.5)}


def test_the_sender_is_told_of_turns_that_are_dated_ahead(workspace):
    receipt = workspace.traffic.add(turn(time=NOW + timedelta(hours=hours)) for hours in (0, 5, 9000))
    assert (receipt.stored, receipt.to_dict()["dated_ahead"]) == (3, 1)


def test_dropped_keys_are_reported_to_the_sender_and_on_the_page(workspace, home):
    said = {"prompt": "p", "output": "MARKER", "Jane MARKER": 1}
    assert workspace.traffic.add([turn(**said)]).to_dict()["dropped_keys"] == sorted(said)
    workspace.traffic.add([turn(id="2", prompt="p")])
    assert workspace.traffic.operations().dropped_keys == [("prompt", 2), ("(others)", 1), ("output", 1)]
    assert b"MARKER" not in stored_bytes(home)


@pytest.mark.sqlite
def test_a_log_with_repeats_faults_and_text(cli, write, home):
    lines = [
        turn(
            id="1",
            user="MARKER-user",
            prompt="MARKER",
            tool_calls=[{"name": "t", "error_code": "x", "arguments": "MARKER"}],
        ),
        turn(id="1", feedback="DOWN", feedback_reason="Slow"),
        turn(id="1", agent="b", cost=0.5, error_code="timeout"),
        turn(model="gpt-4o-mini", input_tokens=1_000_000, output_tokens=0),
        turn(model="gpt-4o-mini", input_tokens=1_000_000, output_tokens=0),
        {"agent": "a"},
        turn(cost=-1),
        turn(time="03/04/2026"),
    ]
    log = write("log.jsonl", "\r\n".join([*map(json.dumps, lines), "{oops"]))
    said = cli("ingest", log, status=2).stderr
    assert [
        cause
        for cause in (
            "Line 6: 'time' is required",
            "Line 7: 'cost'",
            "Line 8: A 'time' with slashes",
            "Line 9: It is not JSON",
        )
        if cause not in said
    ] == []
    assert "Stored 0 turns, 5 already there" in cli("ingest", log, status=2).stderr
    found = json.loads(cli("operations", "--json", "--days", 2).stdout)
    # litellm's table has 15 cents for a million tokens into gpt-4o-mini.
    assert (found["turns"], found["error_rate"], found["cost"], found["unpriced"]) == (
        4,
        0.25,
        pytest.approx(0.8),
        1,
    )
    assert found["failed_tool_calls"] == [{"tool": "t", "error_code": "x", "count": 1}]
    assert sorted(issue["kind"] for issue in found["recent_issues"]) == [
        "error",
        "failed tool call",
        "thumbs down",
    ]
    assert b"MARKER" not in stored_bytes(home)


@pytest.mark.parametrize(
    "text",
    [
        "time,agent,input_tokens,cost,error_code\n{time},a,1200,0.25,\n",
        'Export\n\nTime;Agent;Input Tokens;Cost;Error code\r\n{time};a;"1,200";0,25;NULL\r\n',
        '{{"turns": [{{"time": {milliseconds}, "agent": '
        '"a", "input_tokens": "1200", "cost": 0.25, "error_code": ""}}]}}',
    ],
)
def test_logs_as_people_save_them(workspace, write, text):
    content = text.format(time=f"{NOW:%Y-%m-%d %H:%M:%S}", milliseconds=round(NOW.timestamp() * 1000))
    assert workspace.traffic.add_file(write("log.txt", content)).to_dict()["errors"] == []
    totals = workspace.traffic.operations(now=NOW).totals
    assert (totals.turns, totals.cost, totals.errors) == (1, 0.25, 0)


def test_feedback_needs_one_turn_with_its_id(workspace):
    workspace.traffic.add([turn(id="1"), turn(id="1", agent="b")])
    receipt = workspace.traffic.add(
        [
            {"id": "1", "feedback": "up"},
            {"id": "2", "feedback": "up"},
            {"id": 1, "agent": "b", "feedback": "up"},
        ]
    )
    assert (receipt.feedback, [cause[:7] for _, cause in receipt.problems]) == (1, ["Several", "No turn"])


def test_deleting_by_age_and_never_everything_by_accident(workspace):
    workspace.traffic.add(turn(time=NOW - timedelta(days=age)) for age in (0, 9, 11))
    with pytest.raises(InputError, match="which turns"):
        workspace.traffic.delete(user="")
    assert (workspace.traffic.delete(older_than_days=10), workspace.traffic.operations().totals.turns) == (
        1,
        2,
    )


@pytest.mark.parametrize(("users", "outcome"), [(40, "rose"), (1, "no_clear_change")])
def test_one_person_s_retries_are_no_bad_release(workspace, users, outcome):
    old = [
        turn(version="v1", time=NOW - timedelta(days=3), user=at, error_code="x" if at < 10 else None)
        for at in range(1000)
    ]
    new = [
        turn(version="v2", user=at % users if at < 40 else at, error_code="x" if at < 40 else None)
        for at in range(1000)
    ]
    workspace.traffic.add(old + new)
    found = workspace.traffic.operations("a")
    assert (
        [version.version for version in found.publishes],
        found.releases[0].outcome,
        one_user_note(found),
    ) == (
        ["v2"],
        outcome,
        "",
    )


def test_equal_releases_are_rarely_called_different():
    chance = np.random.default_rng(1)

    def side():
        sizes = chance.geometric(0.2, 200)
        return chance.binomial(sizes, chance.beta(0.5, 9.5, 200)), sizes

    assert np.mean([rate_change_p(side(), side()) < 0.05 for _ in range(2000)]) <= 0.06


def test_playground_turns_count_and_evaluation_runs_only_when_asked(workspace, provider, run):
    options = {"model": "m", "base_url": provider.url, "price": {"input": 1e5, "output": 0}}
    track = workspace.tracks.create("ours", **options)
    track = workspace.tracks.save_draft(track, track.published.spec.but(system="New"))
    provider.answer = lambda body: calling("t") if len(body["messages"]) == 1 else refusal(400)
    chats = {
        version.state: Chat(version.spec, source=(track, version))
        for version in (track.published, track.draft)
    }
    workspace.playground.say_to_all(chats, "Hello")
    run([{"input": "q"}], {"name": "ours", **options})
    found = workspace.traffic.operations("ours", with_evaluation=True)
    assert [
        (version.version, version.stage, version.totals.errors, version.run_ids) for version in found.versions
    ] == [
        ("v1", "draft", 0, (1,)),
        ("v2", "draft", 1, ()),
    ]
    assert (found.totals.cost, sum(day.track_cost for day in found.evaluation)) == (1, 1)
    assert workspace.traffic.operations().evaluation == []


def test_an_unpriced_run_does_not_pass_for_a_free_one(workspace, provider, run, cli):
    workspace.traffic.add(turns(1, "a"))
    run([{"input": "q"}], provider.track())
    assert "not fully priced: 1." in cli("operations", "--evaluation").stdout


def test_the_public_traces_however_their_spans_are_batched(public_data, workspace):
    folder = public_data / "otel"
    receipt = workspace.traffic.add_file(folder / "trace.json")
    assert (receipt.stored, receipt.invalid, receipt.traces_without_turn) == (0, 0, 1)
    batches = json.loads((folder / "tempo_export_with_batches.json").read_bytes())["batches"]
    singles = [
        {"resourceSpans": [{"resource": batch["resource"], "scopeSpans": [{"spans": [span]}]}]}
        for batch in batches
        for scope in batch["instrumentationLibrarySpans"]
        for span in scope["spans"]
    ]

    def figures():
        found = workspace.traffic.operations(now=datetime(2026, 5, 1, tzinfo=UTC))
        return found.known_agents, found.totals

    workspace.traffic.add_file(folder / "tempo_export_with_batches.json")
    agents, whole = figures()
    # Two calls to gpt-4.1-mini at $0.40 and $1.60 a million tokens, each reported by three nested spans.
    cost = ((2256 + 2392) * 0.4 + (13 + 116) * 1.6) / 1e6
    assert (agents, whole.turns, whole.users, whole.errors, whole.cost) == (
        ["helm-agent"],
        1,
        1,
        0,
        pytest.approx(cost),
    )
    workspace.traffic.delete(agent="helm-agent")
    for at in np.random.default_rng(1).permutation(len(singles) + 10):
        workspace.traffic.add([singles[at % len(singles)]])
    assert figures() == (agents, whole)
    assert workspace.traffic.operations().traces_without_turns == [("my.service", 1)]


def test_what_loggers_write_for_a_success_is_no_error(workspace):
    fine = [turn(error_code=code) for code in (0, "", "none", 200, "200.0", False, "OK", "\\N", float("nan"))]
    receipt = workspace.traffic.add(
        [*fine, turn(error=None), turn(error_code=500), turn(error="It timed out")]
    )
    assert (receipt.stored, workspace.traffic.operations(now=NOW).totals.errors) == (12, 2)


def test_a_data_frame_s_gaps_neither_refuse_turns_nor_split_users(workspace, write):
    calls = [{"name": "t", "error_code": "x"}]
    frame = pd.DataFrame([turn(user=4711, input_tokens=5, tool_calls=calls), turn()])
    workspace.traffic.add([turn(user="4711")])
    workspace.traffic.add(frame.assign(agent="b").to_dict("records"))
    workspace.traffic.add_file(write("log.csv", frame.assign(agent="c").to_csv()))
    workspace.traffic.add_file(
        write("log.jsonl", "\n".join(map(json.dumps, frame.assign(agent="d").to_dict("records"))))
    )
    found = workspace.traffic.operations(now=NOW)
    assert (found.totals.turns, found.totals.users, found.failed_calls[0][2]) == (7, 1, 3)
    assert workspace.traffic.delete(user="4711") == 4


@pytest.mark.parametrize("time", ["31.03.2026 9:05", "2026/3/31 9:05:00", "2026-03-31 9:05"])
def test_a_german_spreadsheet(workspace, write, time):
    header = "Time;Agent;Model;Input tokens;Latency (ms);Error"
    rows = [
        f"{time};👩‍💻;text-embedding-3-small;500.000;{latency};timeout" for latency in ("1.400", "1 400,00")
    ]
    workspace.traffic.add_file(write("log.csv", "\n".join([header, *rows])))
    totals = workspace.traffic.operations("👩‍💻", days=1, now=datetime(2026, 3, 31, 12, tzinfo=UTC)).totals
    # OpenAI charges 2 cents for a million tokens into this model.
    assert (totals.cost, totals.median_latency_ms, totals.errors) == (pytest.approx(0.02), 1400, 2)


def test_an_old_copy_of_a_turn_does_not_undo_later_feedback(workspace):
    first = turn(id="1", feedback="up")
    for sent in (first, {"id": "1", "time": NOW, "feedback": "down", "feedback_reason": "Slow"}, first):
        workspace.traffic.add([sent])
    assert list(map(tuple, workspace.traffic.operations(now=NOW).feedback)) == [("down", "Slow", 1)]


def test_half_an_emoji_costs_no_turn_of_a_list(workspace, write):
    log = json.dumps([turn(id="1", feedback="down", feedback_reason="Bad \ud83d"), turn(id="2")])
    assert workspace.traffic.add_file(write("log.json", log)).stored == 2


def test_a_trace_s_cached_tokens_cost_less(workspace):
    workspace.connections.add("Ours", address="http://127.0.0.1:1")
    workspace.connections.set_prices("Ours", {"m": {"input": 10, "output": 0, "cached_input": 1}})
    counts = {"input_tokens": 100_000, "output_tokens": 5, "cache_read.input_tokens": 90_000}
    attributes = [
        {"key": f"gen_ai.usage.{name}", "value": {"intValue": count}} for name, count in counts.items()
    ]
    span = {
        "traceId": "a" * 32,
        "spanId": "b" * 16,
        "startTimeUnixNano": int(NOW.timestamp() * 1e9),
        "attributes": [*attributes, {"key": "gen_ai.request.model", "value": {"stringValue": "m"}}],
    }
    workspace.traffic.add([{"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}])
    with workspace.home.database.read() as db:
        assert db.exec_driver_sql("SELECT cost FROM live_turns").scalar() == pytest.approx(0.19)


def test_reasons_that_differ_only_in_letter_case_count_as_one(workspace):
    reasons = ("Too slow", "too slow", "Too slow", "Rude")
    workspace.traffic.add(turn(feedback="down", feedback_reason=reason) for reason in reasons)
    assert workspace.traffic.operations().feedback == [("down", "Too slow", 3), ("down", "Rude", 1)]

"""Alerts on real traffic: when they open and close, and how often they are wrong."""

import json
import random
from datetime import UTC, datetime, timedelta
from itertools import count

import numpy as np
import pytest

from evalcore.display.traffic import quality_texts
from evalcore.domain.traffic.signals import Signal
from evalcore.domain.traffic.watching import Watch
from evalcore.formats.traffic.turn_logs import entries_in
from evalcore.workspace.tracks.playground import Chat
from evalcore.workspace.traffic import traffic
from tests import simulated_traffic

# Always the same time of day, as that decides which turns share a slot.
NOW = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(minutes=20)


def errors(share):
    return lambda chance: {"error_code": "timeout" if chance.random() < share else None}


def failed_calls(share, tool="get_order"):
    failed = [{"name": tool, "error_code": "denied"}]
    return lambda chance: {"tool_calls": failed if chance.random() < share else []}


def thumbs_down(share):
    return lambda chance: {"feedback": "down" if chance.random() < share else "up"}


def scored(share, name="right"):
    return lambda chance: {"scores": {name: chance.random() < share}}


@pytest.fixture
def send(workspace):
    chance, ids = random.Random(1), count()

    def turns(version, days_ago, values, size=400, agent="a", hours=12, **same):
        start = NOW - timedelta(days=days_ago)
        workspace.traffic.add(
            {
                "id": next(ids),
                "agent": agent,
                "version": version,
                "time": start + timedelta(hours=hours) * at / size,
            }
            | {"user": chance.randrange(300)}
            | values(chance)
            | same
            for at in range(size)
        )

    return turns


@pytest.fixture
def alerts(workspace):
    return lambda: [
        (alert.id, alert.kind, alert.finding.version, alert.finding.earlier_version)
        for alert in workspace.alerts.open()
    ]


def endings(workspace):
    return [alert.ending for alert in workspace.traffic.operations().alerts]


@pytest.mark.both_databases
def test_thumbs_down_after_a_release_is_one_alert_and_is_told_with_no_app(workspace, provider, send, cli):
    workspace.channels.add(
        "ours", "webhook", f"{provider.origin}/api/hook?key=k%201", "http://evalcore.test/"
    )
    send("v1", 9, lambda _: {"feedback": "up"}, 1232)
    send("v1", 9, lambda _: {"feedback": "down"}, 168)
    send("v2", 2, lambda _: {"feedback": "up"}, 532)
    send("v2", 2, lambda _: {"feedback": "down", "feedback_reason": "MARKER"}, 868)
    (alert,) = json.loads(cli("operations", "--json").stdout)["alerts"]
    assert (alert["agent"], alert["kind"], alert["version"]) == ("a", "feedback", "v2")
    assert abs(datetime.fromisoformat(alert["since"]) - (NOW - timedelta(days=2))) < timedelta(seconds=1)
    assert "62.0% of 1,400 rated turns since" in alert["sentence"]
    assert "against 12.0% of 1,400 rated turns on v1" in alert["sentence"]
    assert workspace.alerts.trouble(1).feedback[0] == ("down", "MARKER", 868)

    send("v2", 1, thumbs_down(0.62))
    assert "Alert: Thumbs down rose after v2 of a" in cli("operations").stdout
    (told,) = provider.received
    assert (told.path, told.body["title"]) == ("/api/hook?key=k+1", "Evalcore: Thumbs down rose for a")
    assert told.body["message"] == f"{alert['sentence']}\nhttp://evalcore.test/operations?agent=a&alert=1"

    send("v3", 0.4, thumbs_down(0.12), hours=6)
    assert json.loads(cli("operations", "--json").stdout)["alerts"] == []
    assert "back to normal" in provider.received[1].body["message"]
    assert (len(provider.received), endings(workspace)) == (2, ["mended"])


@pytest.mark.parametrize(
    ("kind", "before", "after"),
    [
        ("error_rate", errors(0.02), errors(0.2)),
        ("tool_errors", failed_calls(0), failed_calls(0.2)),
        ("score", scored(0.9), scored(0.7)),
        ("score", scored(0.02, "toxicity"), scored(0.2, "toxicity")),
        (
            "score",
            lambda chance: {"scores": {"stars": chance.randint(3, 5)}},
            lambda _: {"scores": {"stars": 3}},
        ),
        (
            "latency",
            *(lambda chance, ms=ms: {"latency_ms": ms * chance.lognormvariate(0, 0.4)} for ms in (900, 1500)),
        ),
        ("cost", *(lambda chance, most=most: {"cost": most * chance.random()} for most in (0.002, 0.004))),
    ],
)
def test_a_change_for_the_worse_with_no_release_opens_and_closes(
    workspace, send, alerts, kind, before, after
):
    for agent, first, second in (("a", before, after), ("improving", after, before)):
        send("v1", 12, first, 600, agent, hours=96)
        send("v1", 5, second, 600, agent)
    assert alerts() == [(1, kind, "", "")]
    since = datetime.fromisoformat(workspace.alerts.get(1).to_dict()["since"])
    assert abs(since - (NOW - timedelta(days=5))) < timedelta(hours=4)
    send("v1", 3, before, 900)
    assert (alerts(), endings(workspace)) == ([], ["mended"])
    send("v1", 1, after, 600)
    assert alerts() == [(2, kind, "", "")]


def test_a_tool_that_breaks_is_named_beside_one_that_always_fails_more(workspace, send):
    for version, days_ago, failing in (("v1", 9, 0), ("v2", 2, 30)):
        send(version, days_ago, failed_calls(1), failing)
        send(version, days_ago, failed_calls(0.3, "search"), 1000 - failing)
    (alert,) = workspace.alerts.open()
    assert alert.sentence.startswith("Failures of the tool 'get_order' rose after v2 of a")
    assert "3.0% of 1,000 turns since" in alert.sentence
    assert alert.sentence.endswith("against 0.0% of 1,000 turns on v1.")
    assert workspace.alerts.trouble(alert.id).failed_calls == [("get_order", "denied", 30)]


def test_a_stray_turn_before_a_silence_does_not_date_the_change(workspace, send):
    def costing(least):
        return lambda chance: {"cost": least + 0.002 * chance.random()}

    send("v1", 12, costing(0), 600, hours=96)
    send("v1", 7.9, lambda _: {"cost": 0.0019}, 1)
    send("v1", 5, costing(0.001), 600)
    (alert,) = workspace.alerts.open()
    since = datetime.fromisoformat(alert.to_dict()["since"])
    assert abs(since - (NOW - timedelta(days=5))) < timedelta(hours=1)


def test_a_stray_turn_before_a_silence_does_not_date_the_end(workspace, send, alerts):
    send("v1", 12, errors(0.02), 600)
    send("v1", 9, errors(0.6), 600)
    assert len(alerts()) == 1
    send("v1", 8.4, errors(0), 1)
    send("v1", 3, errors(0), 600)
    assert alerts() == []
    assert abs(workspace.alerts.get(1).finding.until / 1000 - (NOW - timedelta(days=3)).timestamp()) <= 3600


def test_a_few_good_turns_in_a_row_do_not_end_a_long_spell(send, alerts):
    send("v1", 4, thumbs_down(0.12), 1400, hours=46)
    send("v2", 2, thumbs_down(0.62), 1400, hours=44)
    send("v2", 0.05, thumbs_down(0), 25, hours=0.1)
    assert alerts() == [(1, "feedback", "v2", "v1")]


@pytest.mark.parametrize(("complaints", "expected"), [(0.03, 0), (0.15, 1)])
def test_thumbs_down_that_arrive_before_the_thumbs_up_are_no_alert_unless_there_are_more(
    send, alerts, complaints, expected
):
    def rated(down, up):
        return lambda chance: {"feedback": chance.choices(["down", "up", None], [down, up, 1 - down - up])[0]}

    send("v1", 9, rated(0.03, 0.22), 4000, hours=200)
    send("v1", 0.6, rated(complaints, 0), 800)
    assert len(alerts()) == expected


@pytest.mark.parametrize(("later", "said"), [(42, []), (420, ["30.0% of 1,400 turns"])])
def test_where_people_can_only_complain_that_is_counted_among_all_turns(workspace, send, later, said):
    for version, days_ago, complaints in (("v1", 9, 42), ("v2", 1, later)):
        send(version, days_ago, lambda _: {"feedback": "down"}, complaints)
        send(version, days_ago, lambda _: {"feedback": "up"}, 2 * (ups := complaints // 30))
        send(version, days_ago, lambda _: {}, 1400 - complaints - 2 * ups)
    sentences = [alert.sentence for alert in workspace.alerts.open()]
    assert [sentence.split(": ")[1].partition(" since")[0] for sentence in sentences] == said


def test_a_bad_start_is_not_taken_for_a_product_without_thumbs_up(send, alerts):
    for version, days_ago, rated in (("v1", 9, 0.14), ("v2", 3, 0.7)):
        send(version, days_ago + 1, thumbs_down(1), 20 * (version == "v1"))
        send(version, days_ago, thumbs_down(0.15), round(1400 * rated))
        send(version, days_ago, lambda _: {}, round(1400 * (1 - rated)))
    assert alerts() == []


def test_complaints_are_shown_among_all_turns(workspace, send):
    send("v1", 2, lambda _: {"feedback": "down"}, 5)
    send("v1", 2, lambda _: {}, 95)
    totals = workspace.traffic.operations().totals
    assert [*quality_texts(totals, totals).values()] == [("5.0%", "of 100 turns")]


def test_a_score_s_name_says_which_way_is_better():
    lower = "toxicity jailbreak incorrect wrong_answer prompt_injection edit_distance pii_leak harmful"
    higher = "toxicity_pass refusal_ok hallucination_check no_refusal harmless correctness pharmacy charm"
    assert [name for name in f"{lower} {higher}".split() if Watch().is_lower_better(name)] == lower.split()


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_one_person_s_bad_night_is_no_alert_and_hides_none(send, alerts, version):
    send("v1", 9, errors(0.02), 1500, hours=96)
    send(version, 4, errors(1), 600, hours=48, user="unlucky")
    assert alerts() == []
    send(version, 4, errors(0.02), 500, hours=48)
    assert alerts() == []
    send(version, 1, errors(0.3), 500)
    assert len(alerts()) == 1


@pytest.mark.parametrize("users", [1, 5, 20])
def test_a_change_shows_among_few_users(send, alerts, users):
    def of_few(share):
        return lambda chance: scored(share)(chance) | {"user": chance.randrange(users)}

    send("v1", 1, of_few(0.9), 1200, hours=3)
    send("v1", 0.8, of_few(0.8), 1000, hours=3)
    assert alerts() == [(1, "score", "", "")]


@pytest.mark.parametrize("seed", range(3))
def test_an_outage_is_dated_and_ended_to_the_hour_as_it_is_watched(workspace, seed):
    chance, start = random.Random(seed), NOW.replace(minute=0, second=0, microsecond=0) - timedelta(days=4)

    def hours(first, last, share):
        workspace.traffic.add(
            {"agent": "a", "time": start + timedelta(minutes=at), "user": chance.randrange(300)}
            | errors(share)(chance)
            for at in range(60 * first, 60 * last, 2)
        )
        return workspace.alerts.open()

    hours(0, 48, 0.01)
    (alert,) = next(filter(None, (hours(at, at + 1, 0.5) for at in range(48, 52))))
    assert abs(alert.finding.since / 1000 - start.timestamp() - 48 * 3600) <= 3600
    assert alert.finding.after.mean > 0.3
    assert hours(52, 58, 0.015) == []
    (second,) = hours(58, 61, 0.5)
    workspace.alerts.dismiss(second.id)
    assert [hours(at, at + 2, 0.5) for at in range(61, 71, 2)] == [[]] * 5


def test_an_application_with_one_account_has_alerts_too(send, alerts):
    send("v1", 9, errors(0.02), hours=72, user="backend")
    send("v1", 3, errors(0.5), hours=60, user="backend")
    assert alerts() == [(1, "error_rate", "", "")]


def test_a_drop_long_after_a_release_is_not_laid_to_it(send, alerts):
    send("v1", 20, errors(0.02))
    send("v2", 10, errors(0.02))
    send("v2", 1, errors(0.4))
    assert alerts() == [(1, "error_rate", "", "")]


def test_a_bad_release_s_lucky_start_does_not_clear_it(send, alerts):
    send("v1", 20, errors(0.02), 2000, hours=200)
    send("v2", 6, errors(0), 123)
    send("v2", 6, errors(1), 7)
    send("v2", 5.4, errors(0.13), 470, hours=48)
    assert alerts() == [(1, "error_rate", "v2", "v1")]


@pytest.mark.parametrize(("version", "size", "share"), [("v1", 15, 1), ("v1", 44, 0.45), ("v2", 126, 0.135)])
def test_few_turns_are_enough_where_many_of_them_fail(send, alerts, version, size, share):
    send("v1", 30, errors(0.017), 500, hours=600)
    failing = iter(np.diff(np.ceil(share * np.arange(size + 1))))
    send(version, 4, lambda _: {"error_code": "timeout" if next(failing) else None}, size, hours=90)
    assert [alert[1] for alert in alerts()] == ["error_rate"]


def test_of_two_bad_releases_in_a_day_the_first_is_named(send, alerts):
    send("v1", 10, errors(0.02), 1000, hours=120)
    failing = iter([True, *[False] * 6] * 7)
    send("v2", 5, lambda _: {"error_code": "timeout" if next(failing) else None}, 49, hours=6)
    send("v3", 4.75, errors(0.15), 600, hours=96)
    assert alerts() == [(1, "error_rate", "v2", "v1")]


def test_a_slow_decline_is_not_laid_to_a_late_release(send, alerts):
    for day in range(12):
        send("v2" if day > 9 else "v1", 12 - day, scored(0.95 - 0.04 * max(0, day - 2)), 200)
    assert alerts() == [(1, "score", "", "")]


@pytest.mark.parametrize("weeks", [2, 3])
@pytest.mark.parametrize(("last_weekend", "is_raised"), [(0.3, False), (0.6, True)])
def test_a_weekend_is_no_alert_unless_it_is_worse_than_those_before(weeks, last_weekend, is_raised):
    chance, signal, end = np.random.default_rng(13), Signal("error_rate"), 24 * 7 * weeks
    turns = simulated_traffic.steady(chance, 500, days=7 * weeks)
    rates = np.where(turns.hour // 24 % 7 < 5, 0.1, np.where(turns.hour < end - 48, 0.3, last_weekend))
    turns.values[signal] = (chance.random(len(rates)) < rates).astype(float)
    assert (simulated_traffic.first_alert(turns, signal, range(end - 48, end, 4)) is not None) == is_raised


def test_an_outage_is_an_alert_however_regularly_it_comes():
    turns, signal = simulated_traffic.steady(np.random.default_rng(14), 700, days=21), Signal("error_rate")
    turns.values[signal][np.isin(turns.hour % (24 * 7), (150, 151, 152))] = 1
    assert simulated_traffic.first_alert(turns, signal, [24 * 14 + 152])


def test_the_newest_alert_comes_first(workspace, send):
    for agent in ("b", "c", "a"):
        send("v1", 5, errors(0.02), agent=agent)
        send("v2", 1, errors(0.5), agent=agent)
        workspace.alerts.look()
    assert [alert.agent for alert in workspace.alerts.open()] == ["a", "c", "b"]


def test_a_long_log_is_not_looked_at_until_it_is_whole(workspace, monkeypatch, alerts):
    def log():
        for at in range(1500):
            if at == 1100:
                assert alerts() == []
            time = NOW - timedelta(days=20) + timedelta(minutes=10 * at)
            yield {"agent": "a", "time": time, "error_code": "timeout" if 700 <= at < 1000 else None}

    monkeypatch.setattr(traffic, "_TURNS_AT_ONCE", 500)
    workspace.traffic.add_entries(entry for turn in log() for entry in entries_in([turn]))
    assert endings(workspace) == []


def test_a_long_log_holds_up_no_other_agent_s_alerts(workspace, monkeypatch, alerts):
    def turns(agent, failing_from):
        for at in range(1200):
            time = NOW - timedelta(minutes=10 * (1200 - at))
            yield {"agent": agent, "time": time, "error_code": "timeout" if at >= failing_from else None}

    def log():
        for at, turn in enumerate(turns("steady", 1200)):
            if at == 600:
                workspace.traffic.add(list(turns("failing", 1000))[-499:])
                assert [kind for _, kind, *_ in alerts()] == ["error_rate"]
            yield from entries_in([turn])

    monkeypatch.setattr(traffic, "_TURNS_AT_ONCE", 500)
    assert workspace.traffic.add_entries(log()).stored == 1200


def test_a_release_s_error_rate_is_set_against_the_version_that_it_replaced(workspace, send):
    for version, days_ago, share in (("v1", 9, 0.02), ("v2", 7, 0.5), ("v1", 5, 0.02), ("v3", 2, 0.02)):
        send(version, days_ago, errors(share))
    (release,) = workspace.traffic.operations().releases
    assert (*release[1:3], release.outcome) == ("v3", "v1", "no_clear_change")


def test_a_bad_spell_that_is_over_opens_nothing(workspace, send):
    for days_ago, share in ((20, 0.02), (10, 0.6), (3, 0.02)):
        send("v1", days_ago, errors(share))
    assert endings(workspace) == []


def test_the_playground_and_another_spelling_are_no_release(workspace, provider, send, alerts):
    track = workspace.tracks.create("a", model="m", base_url=provider.url)
    track = workspace.tracks.save_draft(track, track.published.spec.but(system="New"))
    track = workspace.tracks.publish(track, "A new prompt for it.")
    send("1", 9, errors(0.01))
    send("2", 5, errors(0.2))
    workspace.playground.say(Chat(track.published.spec, source=(track, track.published)), "Hello")
    send("v2", 1, errors(0), 3)
    assert alerts() == [(1, "error_rate", "2", "1")]
    versions = workspace.traffic.operations("a").versions
    assert [(version.stage, version.totals.turns) for version in versions] == [
        ("live", 403),
        ("live", 400),
        ("draft", 1),
    ]


@pytest.mark.both_databases
def test_deleting_old_turns_keeps_the_order_and_deleting_all_takes_the_alerts(workspace, send, alerts):
    for version, days_ago, share in (("v1", 20, 0.01), ("v2", 9, 0.2), ("v1", 8, 0.01), ("v2", 2, 0.2)):
        send(version, days_ago, errors(share))
    assert workspace.traffic.delete(older_than_days=10) == 400
    assert alerts() == [(1, "error_rate", "v2", "v1")]
    workspace.traffic.delete(agent="a")
    send("v2", 9, errors(0.01))
    send("v1", 2, errors(0.2))
    assert alerts() == [(2, "error_rate", "v1", "v2")]


def test_a_bad_version_s_lucky_last_hours_do_not_date_the_recovery(workspace, provider, send):
    send("v1", 9, errors(0.02), 2000, hours=96)
    send("v2", 4, errors(0.12), 900, hours=36)
    workspace.alerts.look()
    workspace.channels.add("late", "webhook", f"{provider.origin}/api/hook")
    send("v2", 2.5, errors(0), 20, hours=11)
    send("v3", 2, errors(0.02), 1500, hours=36)
    workspace.alerts.tell()
    assert "of 920 turns while it lasted" in (sentence := workspace.alerts.get(1).sentence)
    assert sentence.endswith(", with v3.")
    assert provider.received[0].body["type"] == "failure"


def test_a_hotfix_closes_it_only_when_it_is_better(workspace, send, alerts):
    send("v1", 20, errors(0.01))
    send("v2", 15, errors(0.2))
    for values, size in ((errors(0), 3), (errors(0.2), 400)):
        send("v3", 12, values, size)
        assert alerts() == [(1, "error_rate", "v2", "v1")]
    assert workspace.alerts.get(1).sentence.endswith("% of 403 turns.")
    send("v4", 5, errors(0.01))
    assert (alerts(), workspace.traffic.operations("a").releases[0].outcome) == ([], "fell")


@pytest.mark.parametrize("version", ["v2", "v3"])
def test_an_open_alert_does_not_hide_a_much_worse_change(workspace, provider, send, alerts, version):
    workspace.channels.add("ours", "webhook", f"{provider.origin}/api/hook")
    send("v1", 9, errors(0.02), 500, hours=40)
    send("v2", 7, errors(0.12), 600)
    assert alerts() == [(1, "error_rate", "v2", "v1")]
    send(version, 6, errors(1))
    workspace.alerts.tell()
    (alert,) = workspace.alerts.open()
    assert (alert.id, alert.finding.after, alert.finding.before.turns) == (2, (400, 400), 500)
    assert ["100.0% of 400 turns" in told.body["message"] for told in provider.received] == [False, True]
    send("v4", 3, errors(0.02), 900)
    assert (alerts(), endings(workspace)) == ([], ["mended", "worsened"])


@pytest.mark.parametrize(
    ("last", "told"),
    [
        ([("v1", 0.02), ("v5", 0.02)], ["failure", "failure", "success"]),
        ([("v3", 0.2)], ["failure", "failure", "failure"]),
    ],
    ids=["to a good version", "to a bad one"],
)
def test_a_rollback_after_a_worse_hotfix_is_told_as_it_is(workspace, provider, send, last, told):
    workspace.channels.add("ours", "webhook", f"{provider.origin}/api/hook")
    days = [("v1", 0.02), ("v1", 0.02), ("v2", 0.2), ("v3", 0.2), ("v4", 0.7), *last]
    for day, (version, share) in enumerate(days):
        send(version, 9 - day, errors(share), 40 if version == "v5" else 300, hours=23)
        workspace.alerts.tell()
    assert [message.body["type"] for message in provider.received] == told
    assert {issue.version for issue in workspace.alerts.trouble(1).issues} == {"v2", "v3"}
    assert not any("On v4" in alert.sentence for alert in workspace.alerts.open())


def test_a_release_is_not_set_against_one_that_was_rolled_back(send, alerts):
    for day, (version, share) in enumerate([("v1", 0.02), ("v2", 0.02), ("v1", 0.02), ("v3", 0.3)]):
        send(version, 9 - day, errors(share))
    assert alerts() == [(1, "error_rate", "v3", "v1")]


def test_an_alert_on_a_score_lists_the_turns_that_scored_worst(workspace, send):
    send("v1", 9, scored(0.95))
    send("v2", 2, scored(1), 300, error_code="timeout")
    send("v2", 2, scored(0), 90)
    trouble = workspace.alerts.trouble(next(own.id for own in workspace.alerts.open() if own.kind == "score"))
    assert (trouble.error_codes, [issue.code for issue in trouble.issues]) == ([], ["right: 0"] * 90)


def test_a_rollback_closes_it_and_its_issues_stay(workspace, send, alerts):
    send("v1", 20, errors(0.01))
    send("v2", 15, errors(0.2))
    assert len(alerts()) == 1
    send("v1", 10, errors(0.01))
    assert (alerts(), endings(workspace)) == ([], ["rolled_back"])
    assert {issue.version for issue in workspace.alerts.trouble(1).issues} == {"v2"}
    send("v3", 3, errors(0.2))
    assert alerts() == [(2, "error_rate", "v3", "v1")]


def test_a_version_with_few_turns_hides_no_rise(send, alerts):
    send("v1", 20, errors(0.01))
    send("v2", 15, errors(0), 4)
    send("v3", 10, errors(0.2))
    assert alerts() == [(1, "error_rate", "v3", "v1")]


def test_a_canary_is_no_rollback(send, alerts):
    send("v1", 20, errors(0.01))
    send("v1", 5, errors(0.01), 4000)
    send("v2", 5.001, errors(0.3), 100)
    assert alerts() == [(1, "error_rate", "v2", "v1")]


def test_what_is_dismissed_is_the_new_normal(workspace, send, alerts):
    send("v1", 20, errors(0.01))
    send("v2", 15, errors(0.2))
    workspace.alerts.dismiss(alerts()[0][0])
    send("v2", 10, errors(0.2))
    assert (alerts(), endings(workspace)) == ([], ["dismissed"])
    send("v2", 2, errors(0.6))
    assert alerts() == [(2, "error_rate", "", "")]


def test_which_way_a_score_is_better_can_be_said(workspace, send, alerts):
    send("v1", 9, scored(0.6, "waiting"))
    send("v1", 2, scored(0.1, "waiting"))
    assert len(alerts()) == 1
    workspace.watching.set("a", lower_is_better={"waiting": True})
    assert alerts() == []


@pytest.mark.parametrize(
    "kind",
    [
        {"a_day": 300},
        {"a_day": 300, "users": 60, "is_uneven": True},
        {"a_day": 300, "users": 300, "days_a_release": 7},
    ],
)
@pytest.mark.thorough
def test_a_steady_agent_has_a_false_alert_in_at_most_one_month_in_twenty(kind):
    """A sample. `python -m perf alerts` looks every hour, at many more."""
    chance = np.random.default_rng(11)
    months = [simulated_traffic.steady(chance, **kind) for _ in range(20)]
    assert sum(simulated_traffic.has_false_alert(month, hours_a_look=24) for month in months) <= 1


@pytest.mark.parametrize(("a_day", "days_before"), [(200, 14), (1000, 3)])
def test_a_fall_from_90_to_80_per_cent_is_caught_within_1000_turns(a_day, days_before):
    chance = np.random.default_rng(12)
    assert all(simulated_traffic.turns_to_catch(chance, a_day, days_before) for _ in range(20))


def test_time_alone_reaches_turns_that_were_dated_ahead_and_lets_an_alert_lapse(workspace, send, alerts):
    send("v1", 9, errors(0.01))
    send("v2", (NOW - datetime.now(UTC)) / timedelta(days=1) - 0.1, errors(0.3), hours=1)
    assert alerts() == []
    seen = [workspace.traffic.operations(now=NOW + timedelta(days=days)).alerts for days in (2, 90)]
    assert [[alert.ending for alert in own] for own in seen] == [[None], ["lapsed"]]


def test_a_hotfix_in_the_middle_of_an_hour_mends_an_alert_whose_page_counts_only_its_version(workspace):
    now = datetime.now(UTC).timestamp() // 3600 * 3600 + 1800

    def release(version, turns, first, last, every):
        workspace.traffic.add(
            {"agent": "a", "version": version, "time": now - 3600 * (first - (first - last) * at / turns)}
            | ({"error_code": "x"} if at % every == every - 1 else {})
            for at in range(turns)
        )
        return workspace.alerts.open()

    release("v1", 2000, 120, 12, 50)
    assert len(release("v2", 500, 12, 6, 8)) == 1
    (alert,) = release("v3", 30, 6, 5.9, 30)
    assert workspace.alerts.trouble(alert.id).error_codes == [("x", 62)]
    assert release("v3", 470, 5.9, 4, 42) == []

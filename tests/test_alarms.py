"""The alarm about a release that raised the error rate."""

from datetime import UTC, datetime, timedelta

import pytest

from evalcore.workspace.tracks.playground import Chat

NOW = datetime.now(UTC)


@pytest.fixture
def send(workspace):
    def turns(version, days_ago, errors, count=400, agent="a"):
        """Spread over half a day, with `errors` in each hundred."""
        start = NOW - timedelta(days=days_ago)
        workspace.traffic.add(
            {"agent": agent, "version": version, "time": start + timedelta(hours=12) * at / count}
            | {"error_code": "timeout" if at % 100 < errors else None}
            for at in range(count)
        )

    return turns


@pytest.fixture
def alarms(workspace):
    return lambda: [
        (release.version, release.earlier_version) for release in workspace.traffic.bad_releases()
    ]


def test_the_playground_and_another_spelling_are_no_release(workspace, provider, send, alarms):
    track = workspace.tracks.create("a", model="m", base_url=provider.url)
    track = workspace.tracks.save_draft(track, track.published.spec.but(system="New"))
    track = workspace.tracks.publish(track, "A new prompt for it.")
    send("1", 9, 1)
    send("2", 5, 20)
    workspace.playground.say(Chat(track.published.spec, source=(track, track.published)), "Hello")
    send("v2", 1, 0, count=3)
    assert alarms() == [("2", "1")]
    versions = workspace.traffic.operations("a").versions
    assert [(version.stage, version.totals.turns) for version in versions] == [
        ("live", 403),
        ("live", 400),
        ("draft", 1),
    ]


@pytest.mark.both_databases
def test_deleting_old_turns_keeps_the_order(workspace, send, alarms):
    send("v1", 20, 1)
    send("v2", 9, 20)
    send("v1", 8, 1)
    send("v2", 2, 20)
    assert workspace.traffic.delete(older_than_days=10) == 400
    assert alarms() == [("v2", "v1")]
    workspace.traffic.delete(agent="a")
    send("v2", 9, 1)
    send("v1", 2, 20)
    assert alarms() == [("v1", "v2")]


def test_a_hotfix_closes_the_alarm_only_when_it_is_better(workspace, send, alarms):
    send("v1", 20, 1)
    send("v2", 15, 20)
    send("v3", 12, 0, count=3)
    assert alarms() == [("v2", "v1")]
    send("v3", 11, 20)
    assert alarms() == [("v3", "v1")]
    send("v4", 5, 1)
    assert (alarms(), workspace.traffic.operations("a").releases[0].outcome) == ([], "fell")


def test_a_rollback_closes_it_and_its_issues_stay(workspace, send, alarms):
    send("v1", 20, 1)
    send("v2", 15, 20)
    send("v1", 10, 1, count=12_000)
    found = workspace.traffic.operations("a")
    assert (alarms(), "rolled back to v1" in found.releases[0].sentence) == ([], True)
    assert [issue.version for issue in found.release_issues] == ["v2"] * 80
    send("v3", 3, 20)
    assert alarms() == [("v3", "v1")]


def test_a_version_with_few_turns_hides_no_rise(send, alarms):
    send("v1", 20, 1)
    send("v2", 15, 0, count=4)
    send("v3", 10, 20)
    assert alarms() == [("v3", "v1")]


def test_a_canary_is_no_rollback(send, alarms):
    send("v1", 20, 1)
    send("v1", 5, 1, count=4000)
    send("v2", 5.001, 30, count=100)
    assert alarms() == [("v2", "v1")]


@pytest.mark.both_databases
def test_closed_alarms_hide_no_open_one(workspace, send, alarms):
    for agent in "abcd":
        send("v1", 20, 1, 100, agent)
        send("v2", 15, 30, 100, agent)
    for agent in "abc":
        workspace.traffic.dismiss(agent, "v2")
    assert [release.agent for release in workspace.traffic.bad_releases()] == ["d"]
    assert workspace.traffic.operations().releases[0].agent == "d"

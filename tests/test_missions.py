import pytest

from evalcore import InputError
from tests.helpers import rows_of
from tests.provider import refusal

MISSION = {"goal": "GOAL: book a repair", "expected_result": "RESULT: it is booked", "max_turns": 3}


@pytest.fixture
def mission(workspace, run, provider):
    """Runs the mission with a simulator and a judge that say the given things in turn."""

    def start(user, judge, track=lambda body: "Booked.", **options):
        said = {"user": iter(user), "judge": iter(judge)}
        provider.answer = lambda body: next(said[body["model"]]) if body["model"] in said else track(body)
        metrics = [
            "exact_match",
            {"type": "mission_success", "model": "judge", "base_url": provider.url, **options},
        ]
        (ended,) = run(
            [MISSION],
            provider.track(),
            metrics=metrics,
            simulator={"model": "user", "base_url": provider.url},
        )
        return ended, next(iter(rows_of(workspace, ended)), None)

    return start


def sent_to(provider, model):
    return str([body for body in provider.requests if body["model"] == model])


def test_only_the_judge_sees_the_expected_result_and_the_track_never_the_goal(mission, provider):
    ruling = '<think>{"success": false}</think>```json\n{"reason": "Done well", "success": true}\n```'
    _, row = mission(["Hi", "Friday", "[DONE]"], [ruling], prompt="Strictly: {expected} {transcript}")
    assert (row["verdict"], row["reason"], row["ended"]) == (
        "pass",
        "Done well",
        "The simulated user was done.",
    )
    assert [turn["input"] for turn in row["turns"]] == ["Hi", "Friday"]
    seen = {
        model: [word in sent_to(provider, model) for word in ("GOAL", "RESULT")]
        for model in ("stand-in", "user")
    }
    assert seen == {"stand-in": [False, False], "user": [True, False]}
    assert all(text in provider.prompts[-1] for text in ("Strictly", "RESULT", "Hi", "Friday", "Booked."))


def test_the_simulator_s_last_words_reach_the_track(mission):
    _, row = mission(["Hi", "Yes, book it. [DONE]"], ['{"success": true}'])
    assert ([turn["input"] for turn in row["turns"]], row["ended"]) == (
        ["Hi", "Yes, book it."],
        "The simulated user was done.",
    )


def test_the_turn_limit_ends_a_mission_which_is_still_judged(mission):
    _, row = mission("abcd", ['{"success": false, "reason": "Never booked"}'])
    assert (row["verdict"], len(row["turns"]), row["ended"]) == (
        "fail",
        3,
        "The limit of 3 turns was reached.",
    )


def test_an_unreadable_ruling_is_asked_for_once_more_and_is_then_an_error(mission):
    assert mission(["Hi", "[DONE]"], ["Yes!", '{"success": true}'])[1]["verdict"] == "pass"
    assert mission(["Hi", "[DONE]"], ["Yes!", '{"success": "yes"}'])[1]["verdict"] == "error"


def test_a_judge_s_bad_key_stops_the_run(mission):
    ended, _ = mission(["Hi", "[DONE]"], [refusal(401)])
    assert (ended.status, ended.message.startswith("judge: The key")) == ("failed", True)


def test_a_resumed_mission_goes_on_from_its_stored_turns(workspace, mission, provider):
    answers = iter(["First", *(refusal(500, **{"Retry-After": "0"}) for _ in range(8)), "Second"])
    ended, row = mission(["a", "b", "[DONE]"], ['{"success": true}'], lambda body: next(answers))
    assert row["verdict"] == "error"
    (row,) = rows_of(workspace, workspace.runs.resume(ended)[0])
    assert row["turns"] == [{"input": "a", "output": "First"}, {"input": "b", "output": "Second"}]


def test_missions_need_a_simulator(run, provider):
    with pytest.raises(InputError, match="simulator"):
        run([MISSION], provider.track())


def test_a_persona_reaches_only_the_simulator_and_a_benchmark_can_limit_all_missions(run, provider):
    provider.answer = lambda body: "More."
    simulator = {"model": "user", "base_url": provider.url}
    run([MISSION | {"Persona": "A hurried courier"}], provider.track(), simulator=simulator, max_turns=2)
    assert [(body["model"], "hurried courier" in str(body)) for body in provider.requests] == [
        ("user", True),
        ("stand-in", False),
    ] * 2


def test_one_sheet_holds_questions_and_missions(workspace, write):
    sheet = "conversation,input,goal,expected\na,Hi,,Hello\na,Bye,,Bye\nb,,Get a refund,It is refunded\n"
    script, mission = workspace.cases.all(workspace.datasets.import_file(write("both.csv", sheet)))
    assert ([step.input for step in script.steps], script.mission) == (["Hi", "Bye"], None)
    assert (mission.steps[0].input, mission.mission.max_turns) == ("Get a refund", 10)
    assert (mission.steps[0].expected.answers, mission.steps[0].variables) == (("It is refunded",), {})

    (case,) = workspace.cases.all(workspace.datasets.import_file(write("a.csv", "input,goal\nHi,Greet\n")))
    assert (case.mission, case.steps[0].variables) == (None, {"goal": "Greet"})

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from evalcore import InputError
from evalcore.analysis.judge_check import corrected_rate
from evalcore.display.counts import counts_text
from evalcore.display.recommendation import recommendation_of
from evalcore.display.runs import readiness_sentence
from evalcore.display.verdicts import verdict_of
from evalcore.domain.comparing.leaderboards import default_runs
from evalcore.workspace.datasets.editing import CellAddress
from tests.helpers import rows_of

pytestmark = pytest.mark.both_databases

RECORDED = {"recorded": "said"}


def answered(*answers, **more):
    return [
        {"id": str(at), "input": f"q{at}", "expected": "yes", "said": said, **more}
        for at, said in enumerate(answers)
    ]


def test_a_person_s_verdict_overrides_the_scorer_s_which_stays(workspace, run):
    cases = [*answered("yes", "yep"), {"id": "open", "input": "Poem?", "said": "Roses."}]
    old, new = (run(cases, RECORDED)[0] for _ in range(2))
    reviews = workspace.reviews
    assert [reviews.size(new, queue) for queue in ("undecided", "failed", "passed", "reviewed")] == [
        1,
        1,
        1,
        0,
    ]
    reviews.save(new, reviews.next_in(new), verdict="pass", rating=5)
    overridden = reviews.save(
        new, reviews.next_in(new, "failed"), verdict="pass", rating=2, comment="Same thing"
    )
    new = workspace.runs.get(new)
    assert (new.summary.pass_rate, new.summary.rating, new.is_green, reviews.next_in(new)) == (
        1,
        3.5,
        True,
        None,
    )
    row = rows_of(workspace, new)[1]
    assert (row["verdict"], row["scorer_verdict"], row["scores"]) == ("pass", "fail", {"exact_match": 0})
    # It fixes another wrong answer, but the same answer is as right in the other run.
    (other,) = run([cases[0], cases[1] | {"said": "no"}, cases[2]], RECORDED)
    assert [workspace.compare(baseline, new)[0].fixes for baseline in (other, old)] == [1, 0]
    reviews.save(new, overridden, verdict=None)
    assert workspace.runs.get(new).summary.failed == 1


def test_a_missing_answer_and_a_rating_out_of_range_are_refused(workspace, run):
    (ended,) = run(answered("yes", ""), RECORDED)
    with pytest.raises(InputError, match="no answer"):
        workspace.reviews.save(ended, *workspace.runs.of_case(ended, "1"), verdict="pass")
    with pytest.raises(InputError, match="rating"):
        workspace.reviews.save(ended, *workspace.runs.of_case(ended, "0"), rating=6)


def test_ratings_as_a_pass_rule(workspace, run):
    (ended,) = run(
        answered("yes", "yes"), RECORDED, metrics=["exact_match", {"type": "rating", "threshold": 4}]
    )
    assert ended.summary.needs_review == 2
    for rating in (4, 3):
        workspace.reviews.save(ended, workspace.reviews.next_in(ended), rating=rating)
    found = workspace.runs.get(ended).to_dict()
    assert (found["passed"], found["failed"], found["metrics"]["rating"]) == (1, 1, 3.5)


def test_a_green_run_needs_the_required_kinds(workspace, run):
    declining = answered("yes", kind="should decline")
    (ended,) = run(declining, RECORDED)
    assert "required kind 'plain'" in readiness_sentence(workspace.runs.readiness_of([ended])[0])
    assert not ended.is_green
    assert run(declining, RECORDED, required_kinds="Should decline")[0].is_green


def test_a_run_is_out_of_date_only_after_a_change(workspace, run, provider):
    (first,) = run(answered("yes"), provider.track())

    def changed_by(cases, track, **options):
        run(cases, track, **options)
        return workspace.runs.readiness_of([first])[0].changed

    assert changed_by(answered("yes"), provider.track()) == ()
    assert changed_by(answered("yes"), provider.track(system="Be brief.")) == ("track",)
    assert changed_by(answered("yes"), provider.track(), metrics=["contains"]) == ("metrics",)
    assert changed_by(answered("yes", "no"), provider.track()) == ("dataset",)


def test_only_the_random_sample_feeds_the_correction(workspace, run):
    # The scorer passes 60 of 100. A person fails every third case, and passes the rest of those 60.
    (ended,) = run(answered(*["yes"] * 60, *["no"] * 40), RECORDED)
    reviews, labelled = workspace.reviews, []
    for case_id in range(10):
        reviews.save(ended, *workspace.runs.of_case(ended, str(case_id)), verdict="fail")
    check, following = reviews.sample(ended)
    assert check is None
    with pytest.raises(InputError, match="would not be random"):
        reviews.label(ended, reviews.get(ended, ((following.position + 1) % 100, 1)), "pass")
    for _ in range(40):
        at = following.position
        labelled.append((at, at < 60, at < 60 and at % 3 > 0))
        reviews.label(ended, following, "pass" if labelled[-1][2] else "fail")
        check, following = reviews.sample(ended)
    positions, scorer, person = zip(*labelled, strict=True)
    assert 35 < np.mean(positions) < 65
    assert (check.labels, check.scorer_rate, check.false_fails) == (40, 0.6, 0)
    assert check.false_passes == sum(scorer) - sum(person) > 0
    assert check.kappa == pytest.approx(cohen_kappa_score(scorer, person))
    assert check.corrected_rate == pytest.approx(0.6 + np.mean(person) - np.mean(scorer))
    (again,) = workspace.runs.score_again(ended, metrics=["contains"])
    assert reviews.sample(again)[0] == check


@pytest.mark.parametrize("labels", [30, 100, 300])
@pytest.mark.parametrize(
    ("truth", "false_pass_rate", "false_fail_rate"),
    [(0.7, 0.3, 0.02), (0.5, 0.4, 0), (0.85, 0.2, 0), (0.9, 0.5, 0.05), (0.3, 0.1, 0.01), (0.6, 0.3, 0.15)],
)
def test_the_corrected_interval_covers_the_truth(labels, truth, false_pass_rate, false_fail_rate):
    random, trials, size = np.random.default_rng(labels), 2000, 1000
    # True passes, false fails, false passes and true fails.
    shares = np.repeat([truth, 1 - truth], 2) * [
        1 - false_fail_rate,
        false_fail_rate,
        false_pass_rate,
        1 - false_pass_rate,
    ]
    sample, rest = (random.multinomial(count, shares, trials) for count in (labels, size - labels))
    rates = (sample + rest)[:, [0, 2]].sum(axis=1) / size
    intervals = np.array(
        [
            corrected_rate(rate, size, labels, conversation[2], conversation[1])[1]
            for rate, conversation in zip(rates, sample, strict=True)
        ]
    )
    for target in (truth, (sample + rest)[:, :2].sum(axis=1) / size):
        assert ((intervals[:, 0] <= target) & (target <= intervals[:, 1])).mean() >= 0.93
    # An interval could cover by being useless.
    assert np.ptp(intervals, axis=1).mean() < 2.6 / labels**0.5


def test_the_interval_does_not_collapse_when_no_label_disagrees():
    estimate, (low, high) = corrected_rate(0.8, 100_000, 30, 0, 0)
    # With none in 30, a share of mistakes of 1 - 0.05 ** (1 / 30) = 0.095 is still plausible.
    assert (estimate, low < 0.8 - 0.095, high > 0.8 + 0.095) == (0.8, True, True)


@pytest.mark.both_databases
def test_verdicts_from_anywhere_give_an_agreement_and_its_disputes(workspace, run):
    cases = [{"id": str(at), "input": "q", "expected": "a", "said": said} for at, said in enumerate("aaabba")]
    (ended,) = run([*cases, {"id": "6", "input": "open", "said": "a"}], {"recorded": "said"})
    for case_id, verdict in zip("012346", ["pass", "fail", "fail", "pass", "fail", "pass"], strict=True):
        workspace.reviews.save(ended, workspace.runs.of_case(ended, case_id)[0], verdict=verdict)
    found = workspace.reviews.agreement(ended)
    assert (found.true_passes, found.false_passes, found.false_fails, found.true_fails) == (1, 2, 1, 1)
    assert [conversation.case.id for conversation in workspace.reviews.disputed(ended).items] == [
        "1",
        "2",
        "3",
    ]
    assert workspace.reviews.sample(ended)[0] is None


@pytest.mark.both_databases
def test_a_lead_over_several_runs_that_hangs_on_unsure_verdicts_is_in_doubt(workspace, run):
    said = {"right": "57.14", "near": "57.5", "wrong": "60", "far": "70"}
    cases = [{"input": f"{at}: 1 / 0.0175", "expected": "57.14", **said} for at in range(8)]
    cases[4:] = [case | {"near": "57.14"} for case in cases[4:]]
    right, near, wrong, far = run(cases, *({"recorded": name} for name in said), metrics=["contextual_match"])
    for leader, sureness in ((near, "In doubt"), (right, "Clear")):
        tile = recommendation_of(workspace.comparing.analyse(wrong, far, leader).board).tiles[0]
        assert (tile[1], "4 verdicts" in tile[2]) == (sureness, leader is near)


@pytest.mark.both_databases
def test_unsure_verdicts_are_counted_and_queued(workspace, run):
    answers = [("57.14", "57.14"), ("57.5", "57.14"), ("60", "57.5")]
    cases = [{"input": "1 / 0.0175", "expected": "57.14", "old": old, "new": new} for old, new in answers]
    old, new = run(cases, {"recorded": "old"}, {"recorded": "new"}, metrics=["contextual_match"])
    assert [row.get("unsure") for row in rows_of(workspace, old)] == [None, True, None]
    assert [(run.summary.unsure, workspace.reviews.size(run, "unsure")) for run in (old, new)] == [(1, 1)] * 2
    assert [workspace.reviews.next_in(run, "unsure").output for run in (old, new)] == ["57.5"] * 2
    workspace.reviews.save(old, workspace.reviews.next_in(old, "unsure"), verdict="fail")
    assert counts_text(workspace.runs.get(old)) == "1 passed, 2 failed"


@pytest.mark.parametrize(("said", "decisive"), [("57.5", 0), ("57.4", 20)])
def test_unsure_verdicts_on_the_same_answer_cannot_part_two_runs(workspace, run, said, decisive):
    cases = [
        {"input": f"{at}: 1 / 0.0175", "expected": "57.14", "old": "57.5", "new": said} for at in range(10)
    ]
    runs = run(cases, {"recorded": "old"}, {"recorded": "new"}, metrics=["contextual_match"])
    assert workspace.compare(*runs)[0].decisive_unsure == decisive


@pytest.mark.both_databases
def test_a_comparison_names_only_the_unsure_verdicts_that_could_turn_it(workspace, run):
    """Six fixes and no regression have p = 0.031, and five have 0.063."""
    right, near, wrong = "57.14", "57.5", "60"
    answers = [(wrong, right, right)] * 5 + [(wrong, right, near), (near, right, right), (near, right, right)]
    cases = [
        {"input": f"{at}: 1 / 0.0175", "expected": right, "old": old, "sure": sure, "unsure": unsure}
        for at, (old, sure, unsure) in enumerate(answers)
    ]
    tracks = ({"recorded": name} for name in ("old", "sure", "unsure"))
    old, sure, unsure = run(cases, *tracks, metrics=["contextual_match"])
    assert "may hang" not in " ".join(verdict_of(workspace.compare(old, sure)[0]).details)
    assert "may hang on 1 verdict " in " ".join(verdict_of(workspace.compare(old, unsure)[0]).details)


def test_a_blind_verdict_that_is_taken_back_no_longer_counts(workspace, run):
    (ended,) = run(
        [{"input": str(at), "expected": "a", "said": "a"} for at in range(8)], {"recorded": "said"}
    )
    labelled = []
    for verdict in ("fail", "pass", "pass", "pass"):
        labelled.append(workspace.reviews.sample(ended)[1])
        workspace.reviews.label(ended, labelled[-1], verdict)
    workspace.reviews.save(ended, labelled[0], verdict=None)
    check, following = workspace.reviews.sample(ended)
    assert (check.labels, check.corrected_rate, workspace.reviews.agreement(ended).labels) == (3, 1, 3)
    assert following.key not in [conversation.key for conversation in labelled]


def test_a_verdict_reaches_a_scoring_that_was_made_meanwhile(workspace, run):
    (first,) = run(answered("yes", "yes"), RECORDED)
    (again,) = workspace.runs.score_again(first)
    workspace.reviews.save(again, *workspace.runs.of_case(again, "1"), verdict="pass")
    for case_id in ("0", "1"):
        workspace.reviews.save(first, *workspace.runs.of_case(first, case_id), verdict="fail")
    assert [row["verdict"] for row in rows_of(workspace, again)] == ["fail", "pass"]


@pytest.fixture
def reviewed(workspace, run):
    """Two recorded tracks, of which the first is pinned, and a way to edit the cases."""
    cases = [{"id": name, "input": name, "expected": "x", "a": "x", "b": "y"} for name in "pqr"]
    workspace.cases.append("ours", cases)
    first, second = run("ours", {"recorded": "a"}, {"recorded": "b"})
    workspace.comparing.pin(first)

    def edit(case_id, part, seen, value):
        workspace.cases.set_cell("ours", case_id, CellAddress(0, part), seen, value)

    return first, second, edit


def overrule(workspace, run, case_id, verdict):
    workspace.reviews.save(run, workspace.runs.of_case(run, case_id)[0], verdict=verdict)


def test_a_verdict_counts_the_same_whether_it_came_before_a_scoring_or_after(workspace, reviewed):
    first, second, edit = reviewed
    edit("p", "expected", "x", "z")
    edit("q", "expected", "x", "y")
    earlier = workspace.runs.score_again(first, second)
    overrule(workspace, second, "p", "pass")
    overrule(workspace, second, "q", "fail")
    assert workspace.runs.newer_scorings(first, second) == [workspace.runs.get(own) for own in earlier]
    later = workspace.runs.score_again(first, second)
    assert [workspace.runs.get(own[1]).summary.passed for own in (earlier, later)] == [2, 2]
    assert [own.id for own in default_runs(workspace.runs.all())] == [own.id for own in later]


@pytest.mark.both_databases
def test_a_new_category_does_not_put_a_run_out_of_date(workspace, reviewed):
    first, _, edit = reviewed
    edit("p", "category", "", "hard")
    assert workspace.runs.readiness_of([first])[0].changed == ()
    edit("q", "input", "q", "another")
    assert workspace.runs.readiness_of([first])[0].changed == ("dataset",)


@pytest.mark.both_databases
def test_a_recorded_answer_keeps_its_newest_verdict_in_the_next_round(workspace, reviewed, run):
    first, second, edit = reviewed
    overrule(workspace, second, "p", "fail")
    overrule(workspace, workspace.runs.score_again(second)[0], "p", "pass")
    edit("p", "category", "", "hard")
    again = run("ours", {"recorded": "a"}, {"recorded": "b"}, reuse=True)
    assert [(own.summary.passed, own.summary.reused) for own in again] == [(3, 0), (1, 1)]
    assert [own.id for own in default_runs(workspace.runs.all())] == [first.id, *(own.id for own in again)]
    board = workspace.comparing.analyse(first, *again).board
    assert board.has_same_cases
    assert all(point.is_alike for point in board.history)
    assert [own.changed for own in workspace.runs.readiness_of(again)] == [(), ()]
    overrule(workspace, second, "q", "pass")
    assert workspace.runs.get(again[1]).summary.passed == 2

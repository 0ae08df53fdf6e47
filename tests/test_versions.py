import pytest

from evalcore import ConflictError, InputError
from evalcore.domain.tracks.tracks import differences
from evalcore.scorers import parse_metrics
from tests.helpers import echo_cases

pytestmark = pytest.mark.both_databases


@pytest.fixture
def track(workspace, provider):
    workspace.cases.append("d", echo_cases(2))
    created = workspace.tracks.create(**provider.track(system="Be kind."))
    workspace.benchmarks.save(
        "b", dataset_id=1, track_ids=[created.id], metric_specs=parse_metrics(["exact_match"])
    )
    return created


def changed(workspace, track, **options):
    return workspace.tracks.save_draft(track, track.latest.spec.but(**options))


def test_a_draft_runs_only_when_asked_and_publishing_needs_a_note(workspace, track):
    track = changed(workspace, track, prompt="{input}!")
    assert [run.name for run in workspace.run("b")] == ["ours v1"]
    published, draft = workspace.run("b", drafts=True)
    assert (draft.name, workspace.compare(published, draft)[0].regressions) == ("ours v2 (draft)", 2)

    with pytest.raises(InputError, match="10 characters"):
        workspace.tracks.publish(track, " too short ")
    assert workspace.tracks.publish(track, "Adds a mark").draft is None
    assert [(run.name, run.summary.passed) for run in workspace.run("b")] == [("ours v2", 0)]


def test_a_number_that_was_run_never_names_anything_else(workspace, track):
    track = changed(workspace, changed(workspace, track, system="One"), system="Two")
    assert track.draft.number == 2
    workspace.run("b", drafts=True)
    track = workspace.tracks.discard(track)
    assert track.draft is None
    assert changed(workspace, track, system="Three").draft.number == 3


def test_history_shows_what_changed_and_restores(workspace, track):
    track = workspace.tracks.publish(workspace.tracks.add_instruction(track, "Be brief."), "Shorter answers")
    new, old = workspace.tracks.versions(track)
    assert [line for line in differences(old.spec, new.spec) if line[0] in "+-"] == [
        "-system: Be kind.",
        "+system:",
        "+  Be kind.",
        "+  Be brief.",
    ]
    restored = workspace.tracks.restore(track, 1)
    assert (restored.draft.spec.system, restored.published.note) == ("Be kind.", "Shorter answers")


def test_a_stale_save_or_publish_is_refused(workspace, track):
    seen = changed(workspace, track, system="Mine")
    changed(workspace, seen, system="Theirs")
    with pytest.raises(ConflictError):
        changed(workspace, seen, system="Mine again")
    with pytest.raises(ConflictError):
        workspace.tracks.publish(seen, "What I last saw")


def test_a_matrix_makes_a_track_for_each_pair_or_none(workspace):
    models, variants = (
        [{"model": "local/a"}, {"model": "local/org/b"}],
        {"bare": {}, "kind": {"system": "Be kind."}},
    )
    workspace.tracks.create_matrix(models, variants)
    with pytest.raises(InputError, match="already exists"):
        workspace.tracks.create_matrix([{"model": "local/new"}, *models], variants)
    made = [(track.name, track.published.spec.system) for track in workspace.tracks.all()]
    assert made == [
        ("bare on a", ""),
        ("kind on a", "Be kind."),
        ("bare on b", ""),
        ("kind on b", "Be kind."),
    ]

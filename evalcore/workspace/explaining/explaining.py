"""Why cases fail: working it out, asking a judge, and naming causes by hand."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from evalcore.domain.errors import ConflictError, InputError, NotFoundError
from evalcore.domain.explaining.explanations import BUILT_IN_CAUSES, Cause, Explanation, Label
from evalcore.domain.runs.benchmarks import Estimate
from evalcore.domain.runs.results import Conversation
from evalcore.domain.runs.runs import Run
from evalcore.domain.runs.tasks import Task
from evalcore.domain.text import name_key
from evalcore.domain.tracks.tracks import Judge, ModelSpec
from evalcore.domain.value import valid_name
from evalcore.engine import labelling
from evalcore.engine.estimate import estimate_reading
from evalcore.engine.labelling import Labelling
from evalcore.scorers.base import Span
from evalcore.scorers.judges.failures import briefly, described
from evalcore.store import causes, results, runs, tasks
from evalcore.store.database import Transaction
from evalcore.workspace.collector import in_bulk
from evalcore.workspace.engine_bridge import runtime_of
from evalcore.workspace.errands import Told, latest_errand, start_errand, stop_errand
from evalcore.workspace.home import Home
from evalcore.workspace.keys import without_query_keys
from evalcore.workspace.runs.runs import run_id_of
from evalcore.workspace.team.access import needs


class Diagnosis(NamedTuple):
    cause: Cause
    note: str
    evidence: Span | None


def explained(
    home: Home,
    run: Run | int,
    against: Run | int | None,
    progress: Callable[[str, float], object] | None = None,
) -> Explanation:
    from evalcore.analysis.explaining.explanation import Explainer

    with home.database.read() as db, in_bulk():
        own, baseline, *_ = *_sides(db, run, against), None
        assert own
        return Explainer(db, home.cache, progress or (lambda *_: None)).explain(own, baseline)


def _sides(db: Transaction, run: Run | int, against: Run | int | None) -> list[Run]:
    return [runs.get(db, run_id_of(side)) for side in (run, against) if side is not None]


@needs("editor", viewer=("explain", "stamp", "causes_of", "cause_of", "at_cases", "over_rounds", "labelling"))
class Explaining:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._database = home.database

    def explain(
        self,
        run: Run | int,
        against: Run | int | None = None,
        progress: Callable[[str, float], object] | None = None,
    ) -> Explanation:
        """Its failures or, `against` a baseline, its regressions. It calls no model."""
        return explained(self._home, run, against, progress)

    def stamp(self, *of: Run) -> object:
        """Differs whenever an explanation of these runs could."""
        with self._database.read() as db:
            ids = [run.id for run in of]
            return runs.stamp(db, ids), causes.of_runs(db, of), causes.label_counts(db, ids)

    def at_cases(self, run: Run, case_ids: Sequence[str]) -> list[list[Conversation]]:
        with self._database.read() as db:
            return list(results.of_cases(db, run, case_ids).values())

    def causes_of(self, run: Run) -> list[Cause]:
        """The named ones of its benchmark, and then the built-in ones."""
        with self._database.read() as db:
            return [*causes.of_runs(db, [run]), *BUILT_IN_CAUSES.values()]

    def cause_of(self, run: Run, failure: Conversation) -> Diagnosis:
        from evalcore.scorers.diagnosis import diagnose

        with self._database.read() as db:
            label = causes.labels(db, run.id, failure.position).get(failure.position)
            known = {cause.name: cause for cause in causes.of_runs(db, [run])} | BUILT_IN_CAUSES
        found = diagnose(failure, run)
        if label and label.overrules and (label.is_by_person or label.cause != found.cause):
            note = "A person chose it." if label.is_by_person else f"The judge: {label.reason}"
            return Diagnosis(known[label.cause], note, found.evidence)
        return Diagnosis(known[found.cause], found.note, found.evidence)

    def over_rounds(self, run: Run) -> list[tuple[Run, Counter[str]]]:
        """The labelled runs of its track on its benchmark, oldest first, with their counts by cause."""
        with self._database.read() as db:
            related = runs.listed(db, benchmark_id=run.benchmark_id or 0)
            own = sorted(
                (other for other in related if other.track_id == run.track_id), key=lambda other: other.id
            )
            counts = causes.label_counts(db, [other.id for other in own])
        return [(other, counts[other.id]) for other in own if other.id in counts]

    def labelling(self, run: Run) -> Task | None:
        return latest_errand(self._home, labelling.group_of(run.id))

    def estimate(
        self, run: Run | int, against: Run | int | None, judge: Judge, *, finds_more: bool = False
    ) -> Estimate:
        with self._database.read() as db:
            request, left = self._request(db, run, against, judge, finds_more)
            sample = [
                own
                for side, keys in left
                for own in labelling.read(db, side, keys[: labelling.READ_TO_PROPOSE])
            ]
        total = sum(len(keys) for _, keys in left)
        readings: list[tuple[object, float]] = [
            (described(failure), total / len(sample)) for failure in sample
        ]
        readings += [(briefly(sample[: labelling.READ_TO_PROPOSE]), 1)] * bool(request.proposes and total)
        # It is not asked about empty or cut-off answers.
        return replace(estimate_reading(runtime_of(self._home), request.judge, readings), is_limit=True)

    def ask_judge(
        self,
        run: Run | int,
        against: Run | int | None,
        judge: Judge,
        *,
        finds_more: bool = False,
        told: Told | None = None,
    ) -> Task:
        """Have it label the failures that have no label. In the app this returns at once.

        It first proposes causes if the benchmark has none, or with `finds_more`.
        """
        with self._database.read() as db:
            request, left = self._request(db, run, against, judge, finds_more)
        request = request.but(judge=without_query_keys(self._home, request.judge))
        if any(side.is_active for side, _ in left):
            raise InputError("A judge can read the failures when the runs have ended.")

        def prepare(db: Transaction) -> tuple[Labelling, str]:
            # Two at once could each propose the benchmark's causes.
            if tasks.is_any_open(db, labelling.KIND):
                raise ConflictError("A judge is labelling failures already. Wait for it, or stop it.")
            return request, labelling.group_of(request.run_ids[0])

        return start_errand(self._home, labelling.KIND, prepare, told=told)

    def stop_judge(self, run: Run | int) -> None:
        stop_errand(self._home, labelling.group_of(run_id_of(run)))

    def add_cause(self, run: Run, title: str, description: str = "") -> Cause:
        with self._database.write() as db:
            if (benchmark_id := runs.get(db, run.id).benchmark_id) is None:
                raise InputError("Causes belong to a benchmark, and this run's was deleted.")
            return causes.add(db, benchmark_id, _free_title(db, run, title), description.strip())

    def rename_cause(self, run: Run, name: str, title: str, description: str = "") -> None:
        with self._database.write() as db:
            own = _found(causes.of_runs(db, [run]), name)
            causes.describe(db, Cause(own.name, _free_title(db, run, title, own), description.strip()))

    def merge_causes(self, run: Run, name: str, into: str) -> None:
        """In every round of the benchmark. `into` may be a built-in cause."""
        with self._database.write() as db:
            own = _found(named := causes.of_runs(db, [run]), name)
            others = [cause for cause in (*named, *BUILT_IN_CAUSES.values()) if cause != own]
            causes.merge(db, own.name, _found(others, into).name)

    def relabel(self, run: Run, conversation: Conversation, name: str) -> None:
        with self._database.write() as db:
            cause = _found([*causes.of_runs(db, [runs.get(db, run.id)]), *BUILT_IN_CAUSES.values()], name)
            causes.put_labels(db, run.id, {conversation.position: Label(cause.name, is_by_person=True)})
            runs.note_edit(db, run.id)

    def _request(
        self, db: Transaction, run: Run | int, against: Run | int | None, judge: Judge, finds_more: bool
    ) -> tuple[Labelling, list[tuple[Run, list[tuple[int, int]]]]]:
        spec = ModelSpec.parse(judge, "The judge")
        self._home.access.require_allowed_destinations(spec)
        sides = [*{side.id: side for side in _sides(db, run, against)}.values()]
        proposes = finds_more or not causes.of_runs(db, sides)
        request = Labelling(run_ids=tuple(side.id for side in sides), judge=spec, proposes=proposes)
        return request, [(side, request.left(db, side)) for side in sides]


def _found(among: Sequence[Cause], name: str) -> Cause:
    if cause := next((cause for cause in among if cause.name == name), None):
        return cause
    raise NotFoundError("That cause is not there. It may have been merged into another.")


def _free_title(db: Transaction, run: Run, title: str, own: Cause | None = None) -> str:
    """A judge chooses among causes by their titles."""
    others = [cause for cause in (*causes.of_runs(db, [run]), *BUILT_IN_CAUSES.values()) if cause != own]
    if name_key(title := valid_name(title)) in {name_key(cause.title) for cause in others}:
        raise InputError(f"There is a cause '{title}' already. Merge them, or choose another name.")
    return title

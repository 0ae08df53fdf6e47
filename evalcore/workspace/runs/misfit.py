"""Noticing that nearly every answer failed for its form alone, and finding the metric that fits."""

from evalcore.domain.metrics.metrics import Misfit
from evalcore.domain.runs.results import ResultFilter, steps_answered, verdict_of
from evalcore.domain.runs.runs import Run
from evalcore.engine.runtime import Runtime
from evalcore.engine.services import Services
from evalcore.models.halt import Halt
from evalcore.scorers import parse_metrics, scorer_for, title_of
from evalcore.scorers.answer import Answer, Scene
from evalcore.scorers.metric_set import MetricSet
from evalcore.scorers.suggestion import suggested_metrics
from evalcore.store import results
from evalcore.workspace.engine_bridge import in_engine
from evalcore.workspace.home import Home

_NEARLY_NONE = 0.1
_FEWEST_FAILED = 5
_SAMPLED = 50
# Above what guessing among four options would pass.
_LEAST_SHARE = 0.3
_MINDING_FORM = {"exact_match", "similar_text", "category", "number_match"}


def misfit_of(home: Home, run: Run) -> Misfit | None:
    summary, types = run.summary, {spec.type for spec in run.plan.metrics}
    if (
        run.is_active
        or summary.failed < _FEWEST_FAILED
        or (summary.pass_rate or 0) > _NEARLY_NONE
        or not types & _MINDING_FORM
    ):
        return None
    with home.database.read() as db:
        failed = results.page(db, run, ResultFilter("fail"), 0, _SAMPLED).items
    suggested = [
        spec
        for spec in suggested_metrics(conversation.case for conversation in failed)[:1]
        if not scorer_for(spec).is_local
    ]
    (metric,) = suggested or parse_metrics(["contains"])

    async def passes(runtime: Runtime) -> int:
        scene, metric_set, count = Scene(Services(runtime, Halt()), run.plan), MetricSet([metric]), 0
        for conversation in failed:
            answer = Answer(
                scene,
                conversation.case,
                steps_answered(conversation.case, conversation.turns),
                conversation.turns,
                len(conversation.turns),
            )
            count += verdict_of(await metric_set.scores(answer, [metric.name])) == "pass"
        return count

    passed = in_engine(home, passes)
    if passed < _LEAST_SHARE * len(failed):
        return None
    others = [
        spec for spec in run.plan.metrics if spec.type not in _MINDING_FORM and spec.name != metric.name
    ]
    return Misfit(metric, title_of(metric), others, passed, len(failed))

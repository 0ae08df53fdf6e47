"""The calls that a round will make and roughly what they cost, without calling anything."""

from collections import Counter
from collections.abc import Sequence

from evalcore.domain.automatic import automatic_cases
from evalcore.domain.benchmarks import Estimate, Plan
from evalcore.domain.cases import Case
from evalcore.domain.metrics import MetricSpec
from evalcore.domain.results import Conversation
from evalcore.domain.tracks import ModelSpec, ModelTrack, RecordedTrack, TrackSpec, tools_of
from evalcore.domain.value import Page
from evalcore.engine.runtime import Runtime
from evalcore.models.providers import listed_price
from evalcore.scorers import scorer_for
from evalcore.store.cases import Workload
from evalcore.tracks.base import document_ids_for

_CHARACTERS_A_TOKEN = 4
_USUAL_ANSWER_TOKENS = 250
_USUAL_MESSAGE_TOKENS = 50
_INSTRUCTION_TOKENS = 200


class _Tally:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.calls = 0.0
        self.unpriced: dict[str, None] = {}
        self._models: dict[int, ModelSpec] = {}
        self._tokens: Counter[tuple[int, str]] = Counter()

    def add(self, model: ModelSpec | str, calls: float, tokens_in: float, tokens_out: float) -> None:
        """`model` is a name for what has no price list, such as an agent."""
        self.calls += calls
        if isinstance(model, str):
            self.unpriced[model] = None
        elif calls:
            self._models[id(model)] = model
            self._tokens.update(
                {(id(model), "in"): round(calls * tokens_in), (id(model), "out"): round(calls * tokens_out)}
            )

    def cost(self) -> float:
        total = 0.0
        for key, model in self._models.items():
            if price := listed_price(self._runtime.endpoint(model, with_key=False)):
                total += price.of(self._tokens[key, "in"], self._tokens[key, "out"])
            else:
                self.unpriced[model.model] = None
        return total


def estimate(
    runtime: Runtime, plan: Plan, tracks: Sequence[tuple[str, TrackSpec]], work: Workload
) -> Estimate:
    tally, conversations = _Tally(runtime), 0
    scorers = [scorer_for(metric) for metric in plan.metrics]
    weight = work.cases / max(1, len(work.sample))
    for name, spec in tracks:
        is_recorded = isinstance(spec, RecordedTrack)
        extra = automatic_cases(tools_of(spec), {})
        conversations += work.trials if is_recorded else (work.cases + len(extra)) * plan.settings.iterations
        for case, share in [*((case, weight) for case in work.sample), *((case, 1.0) for case in extra)]:
            if case.mission and plan.settings.max_turns:
                case = case.but(mission={"max_turns": plan.settings.max_turns})
            times = share * (case.trial_count if is_recorded else plan.settings.iterations)
            length = _add_turns(
                tally, None if is_recorded else name, spec, plan, case, times, work.document_sizes
            )
            for scorer in scorers:
                for judge in () if case.trouble else scorer.judges:
                    tally.add(
                        judge,
                        times * scorer.judged_turns(case),
                        length + _INSTRUCTION_TOKENS,
                        _USUAL_MESSAGE_TOKENS,
                    )
    has_tools = any(tools_of(spec) for _, spec in tracks)
    is_even = len(work.sample) == work.cases or all(len(case.steps) == 1 for case in work.sample)
    cost = tally.cost()
    return Estimate(
        conversations,
        round(tally.calls),
        is_even and not (work.missions or has_tools),
        cost,
        tuple(tally.unpriced),
    )


def _add_turns(
    tally: _Tally,
    name: str | None,
    spec: TrackSpec,
    plan: Plan,
    case: Case,
    times: float,
    sizes: dict[str, int],
) -> float:
    """Returns the tokens of the whole conversation. A mission is taken to use all its turns."""
    model = spec if isinstance(spec, ModelTrack) else None
    answer = min(_USUAL_ANSWER_TOKENS, (model and model.params.longest_answer) or _USUAL_ANSWER_TOKENS)
    fixed = (
        len(model.system + model.prompt + "".join(str(tool.declaration) for tool in model.tools))
        if model
        else 0
    )
    so_far = 0.0
    for index in range(case.mission.max_turns if case.mission else len(case.steps)):
        steps = case.steps[: index + 1]
        if case.mission and plan.settings.simulator and name:
            tally.add(plan.settings.simulator, times, so_far + _INSTRUCTION_TOKENS, _USUAL_MESSAGE_TOKENS)
        given = len(steps[-1].text + steps[-1].context) + sum(
            len(message.content) for message in steps[-1].history
        )
        so_far += given / _CHARACTERS_A_TOKEN
        attached = sum(sizes.get(one, 0) for one in document_ids_for(steps, plan.layout.fields))
        if name:
            tally.add(model or name, times, so_far + (fixed + attached) / _CHARACTERS_A_TOKEN, answer)
        so_far += answer
    return so_far


def estimate_scoring(runtime: Runtime, metrics: Sequence[MetricSpec], sample: Page[Conversation]) -> Estimate:
    """Of scoring stored conversations with these metrics."""
    tally, weight = _Tally(runtime), sample.total / max(1, len(sample.items))
    for scorer in map(scorer_for, metrics):
        for one in (one for one in sample.items if not (one.error or one.case.trouble)):
            texts = (text for turn in one.turns for text in (turn.input, turn.reply.output))
            length = sum(map(len, (*texts, *(step.context for step in one.case.steps)))) / _CHARACTERS_A_TOKEN
            calls = weight * scorer.judged_calls(one)
            for judge in scorer.judges:
                tally.add(judge, calls, length + _INSTRUCTION_TOKENS, _USUAL_MESSAGE_TOKENS)
    cost = tally.cost()
    return Estimate(sample.total, round(tally.calls), weight == 1, cost, tuple(tally.unpriced))

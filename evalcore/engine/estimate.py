"""The calls that a round will make and roughly what they cost, without calling anything."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from evalcore.domain.datasets.cases import Case, document_ids_for
from evalcore.domain.datasets.documents import Delivery, DocumentInfo
from evalcore.domain.metrics.metrics import MetricSpec
from evalcore.domain.runs.benchmarks import Estimate, Plan
from evalcore.domain.runs.results import Conversation
from evalcore.domain.tracks.connections import Price
from evalcore.domain.tracks.tracks import ModelSpec, ModelTrack, RecordedTrack, TrackSpec, tools_of
from evalcore.domain.value import Page
from evalcore.engine.runtime import Runtime
from evalcore.models.providers import listed_price
from evalcore.parsing.json_text import write_json
from evalcore.scorers import scorer_for
from evalcore.scorers.automatic import automatic_cases
from evalcore.store.cases import Workload

_CHARACTERS_A_TOKEN = 4
_USUAL_ANSWER_TOKENS, _LONG_ANSWER_TOKENS = 250, 1000
_USUAL_MESSAGE_TOKENS = 50
_INSTRUCTION_TOKENS = 200
_PICTURE_TOKENS = 1500


class Answering(NamedTuple):
    name: str
    spec: TrackSpec
    # From the track's earlier runs.
    answer_tokens: float | None
    # For each earlier run: the cases that are taken from it, and the metrics whose scores come with them.
    taken: Sequence[tuple[int, Collection[str]]] = ()

    def reused(self, metric: str | None = None) -> int:
        """The cases that need no new answer or, with `metric`, no new score."""
        return sum(cases for cases, kept in self.taken if metric is None or metric in kept)


def price_of(runtime: Runtime, model: ModelSpec) -> Price | None:
    return listed_price(runtime.endpoint(model, with_key=False))


class _Tally:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.calls = self.cost = 0.0
        self.unpriced: dict[str, None] = {}
        self._prices: dict[int, Price | None] = {}

    def price_of(self, model: ModelSpec) -> Price | None:
        if id(model) not in self._prices:
            self._prices[id(model)] = price_of(self._runtime, model)
        return self._prices[id(model)]

    def add(self, model: ModelSpec | str, calls: float, tokens_in: float, tokens_out: float) -> None:
        """`model` is a name for what has no price list, such as an agent."""
        self.calls += calls
        if isinstance(model, str):
            self.unpriced[model] = None
        elif calls and (price := self.price_of(model)):
            self.cost += calls * price.of(tokens_in, tokens_out)
        elif calls:
            self.unpriced[model.model] = None


def estimate(runtime: Runtime, plan: Plan, tracks: Sequence[Answering], work: Workload) -> Estimate:
    tally, conversations = _Tally(runtime), 0
    scorers = [scorer_for(metric) for metric in plan.metrics]
    weight = work.cases / max(1, len(work.sample))
    for track in tracks:
        is_recorded = isinstance(track.spec, RecordedTrack)
        extra = automatic_cases(tools_of(track.spec), {})
        conversations += work.trials if is_recorded else (work.cases + len(extra)) * plan.settings.iterations
        # An automatic case is never reused.
        of_dataset = ((case, weight, work.cases) for case in work.sample)
        for case, share, among in [*of_dataset, *((case, 1.0, math.inf) for case in extra)]:
            if case.mission and plan.settings.max_turns:
                case = case.but(mission={"max_turns": plan.settings.max_turns})
            times = share * (case.trial_count if is_recorded else plan.settings.iterations)
            length = _add_turns(
                tally, track, plan, case, times * (1 - track.reused() / among), work.documents
            )
            for metric, scorer in zip(plan.metrics, scorers, strict=True):
                for judge in () if case.trouble else scorer.judges:
                    tally.add(
                        judge,
                        times * scorer.judged_turns(case) * (1 - track.reused(metric.name) / among),
                        length + _INSTRUCTION_TOKENS,
                        _USUAL_MESSAGE_TOKENS,
                    )
    has_tools = any(tools_of(track.spec) for track in tracks)
    is_even = len(work.sample) == work.cases or all(len(case.steps) == 1 for case in work.sample)
    untried = (
        name
        for name, spec, tokens, *_ in tracks
        if tokens is None
        and isinstance(spec, ModelTrack)
        and (price := tally.price_of(spec))
        and price.output
    )
    return Estimate(
        conversations,
        round(tally.calls),
        is_even and not (work.missions or has_tools),
        tally.cost,
        tuple(tally.unpriced),
        is_limit=plan.settings.decide is not None,
        untried=tuple(dict.fromkeys(untried)),
        reused=sum(track.reused() for track in tracks),
    )


def _add_turns(
    tally: _Tally,
    track: Answering,
    plan: Plan,
    case: Case,
    times: float,
    documents: dict[str, DocumentInfo],
) -> float:
    """Returns the tokens of the whole conversation. A mission is taken to use all its turns."""
    name = None if isinstance(track.spec, RecordedTrack) else track.name
    model = track.spec if isinstance(track.spec, ModelTrack) else None
    answer = _USUAL_ANSWER_TOKENS if track.answer_tokens is None else track.answer_tokens
    answer = min(answer, (model and model.params.longest_answer) or answer)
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
        attached = sum(
            _tokens_of(documents[document_id], model)
            for document_id in document_ids_for(steps, plan.layout.fields)
            if document_id in documents
        )
        if name:
            tally.add(model or name, times, so_far + attached + fixed / _CHARACTERS_A_TOKEN, answer)
        # Beyond that it is mostly reasoning, which is not sent again.
        so_far += min(answer, _LONG_ANSWER_TOKENS)
    return so_far


def _tokens_of(document: DocumentInfo, model: ModelTrack | None) -> float:
    given = model.delivery(document) if model else Delivery()
    return given.has_text * document.characters / _CHARACTERS_A_TOKEN + len(given.pages) * _PICTURE_TOKENS


def estimate_scoring(runtime: Runtime, metrics: Sequence[MetricSpec], sample: Page[Conversation]) -> Estimate:
    """Of scoring stored conversations with these metrics."""
    tally, weight = _Tally(runtime), sample.total / max(1, len(sample.items))
    for scorer in map(scorer_for, metrics):
        for part in (
            conversation
            for conversation in sample.items
            if not (conversation.error or conversation.case.trouble)
        ):
            texts = (text for turn in part.turns for text in (turn.input, turn.reply.output))
            length = (
                sum(map(len, (*texts, *(step.context for step in part.case.steps)))) / _CHARACTERS_A_TOKEN
            )
            calls = weight * scorer.judged_calls(part)
            for judge in scorer.judges:
                tally.add(judge, calls, length + _INSTRUCTION_TOKENS, _USUAL_MESSAGE_TOKENS)
    return Estimate(sample.total, round(tally.calls), weight == 1, tally.cost, tuple(tally.unpriced))


def estimate_reading(
    runtime: Runtime, model: ModelSpec, readings: Sequence[tuple[object, float]], written: int = 0
) -> Estimate:
    """Of a model reading each value so many times. `written` are characters beyond a short reply."""
    tally = _Tally(runtime)
    for value, times in readings:
        tokens = len(write_json(value).decode()) / _CHARACTERS_A_TOKEN + _INSTRUCTION_TOKENS
        tally.add(model, times, tokens, _USUAL_MESSAGE_TOKENS + written / _CHARACTERS_A_TOKEN)
    return Estimate(0, round(tally.calls), True, tally.cost, tuple(tally.unpriced))

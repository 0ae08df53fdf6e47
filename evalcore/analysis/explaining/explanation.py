"""Working out why a run's cases fail. What takes time is kept in the workspace's cache."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched, groupby
from statistics import mode
from typing import Any

import numpy as np

from evalcore.analysis.comparing.outcomes import Members, Outcomes
from evalcore.analysis.comparing.pairing import Pairing
from evalcore.analysis.explaining import slices
from evalcore.analysis.explaining.topics import topics_of
from evalcore.display.explanations import statement_of
from evalcore.domain.errors import FatalCallError
from evalcore.domain.explaining.explanations import (
    BUILT_IN_CAUSES,
    OTHER,
    CaseGroup,
    Cause,
    Explanation,
    Slice,
)
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import name_key
from evalcore.models import word_vectors
from evalcore.parsing.json_text import read_json, write_json
from evalcore.scorers import diagnosis
from evalcore.scorers.judges.custom_judge import CustomJudge
from evalcore.scorers.metric_set import MetricSet
from evalcore.store import causes, datasets, per_case, results
from evalcore.store.cache import Cache
from evalcore.store.database import Transaction

# Is told what is being done, and what share of that is done.
type Progress = Callable[[str, float], object]

# Raise it whenever a rule for causes or slices changes.
_VERSION = 8
# Causes are kept for so many positions together, so that a review outdates few of them.
_BLOCK = 500
_FEWEST_FOR_TOPICS = 36
_TEXTS_AT_ONCE = 2000
# The bar stands for the name of the answer's column.
_RESULT = "(?:is)?(?:correct|right|wrong|ok|pass(?:ed)?|fail(?:ed)?|score|grade|verdict|label|read|pred)"
_OF_AN_ANSWER = re.compile(rf"\|\.?{_RESULT}|{_RESULT}\.?\|")


@dataclass(frozen=True)
class Explainer:
    db: Transaction
    cache: Cache
    progress: Progress

    def explain(self, run: Run, baseline: Run | None) -> Explanation:
        own = Outcomes(self.db, run, members := Members.of(self.db, run))
        at_risk, went_wrong = own.decided > 0, own.passed < own.decided
        sides, in_error = [own], (own.errors > 0) & (own.decided == 0)
        if baseline:
            sides.append(Outcomes(self.db, baseline, Members.of(self.db, baseline)))
            pairing, size = Pairing(self.db, sides[1], own), len(members.ids)
            # Only what passed can regress, or the slices in which the baseline does well would stand out.
            at_risk = (pairing.paired & (pairing.passed[0] > 0))[:size]
            went_wrong = (pairing.paired & (pairing.gains < 0))[:size]
            in_error &= (pairing.comparable & (pairing.passed[0] > 0))[:size]
        wrong = {members.ids[at] for at in np.flatnonzero(went_wrong)}
        known = {
            cause.name: cause
            for cause in (*BUILT_IN_CAUSES.values(), *causes.of_runs(self.db, [side.run for side in sides]))
        }
        found, searched, problem = self._slices(run, baseline, members, at_risk, went_wrong)
        of_cases = [self._diagnosed(side) for side in sides]
        by_cause = [self._causes(own, of_cases[0], of_cases[1] if baseline else {})]
        by_cause += [self._causes(side, of_cases[1], {}) for side in sides[1:]]
        explanation = Explanation(
            run,
            baseline,
            len(wrong),
            int(in_error.sum()),
            sorted(
                _groups(known, [_by_title(known, ids) for ids in by_cause], wrong),
                key=lambda group: group.name == OTHER,
            ),
            found,
            searched,
            self._choices(sides, wrong if baseline else None),
            self._wrong_fields(run, members.positions[went_wrong]),
            problem,
        )
        return replace(explanation, sentence=statement_of(explanation).sentence)

    def _kept(self, key: object, work: Callable[[], Any]) -> Any:
        digest = hashlib.blake2b(write_json([_VERSION, key]), digest_size=16).digest()
        if (held := self.cache.get(digest)) is None:
            self.cache.put({digest: (held := write_json(work()))})
        return read_json(held)

    def _causes(
        self, side: Outcomes, diagnosed: Mapping[str, list[str]], earlier: Mapping[str, list[str]]
    ) -> dict[str, list[str]]:
        """The ids of its failing cases, by cause. A judge's or a person's label goes before the rules.

        Of a case's iterations, those count that did not fail in the same way `earlier`.
        """
        labels, found = causes.labels(self.db, side.run.id), defaultdict(list)
        places = np.flatnonzero(np.isin(side.members.positions, [*labels])).tolist()
        by_id = {side.members.ids[at]: labels[int(side.members.positions[at])] for at in places}
        for case_id, own in diagnosed.items():
            new = [*(Counter(own) - Counter(earlier.get(case_id))).elements()] if own[1:] else own
            label = by_id.get(case_id)
            found[label.cause if label and label.overrules else mode(new or own)].append(case_id)
        return found

    def _diagnosed(self, side: Outcomes) -> dict[str, list[str]]:
        """By case id, the cause of each iteration that failed."""
        run, members = side.run, side.members
        ids = dict(
            zip(
                members.positions[side.asked].tolist(), np.array(members.ids, object)[side.asked], strict=True
            )
        )
        failing = [key for key in causes.failures(self.db, run.id) if key[0] in ids]
        found: defaultdict[str, list[str]] = defaultdict(list)
        unscored, done = sum(metric.errors for metric in run.summary.metrics.values()), 0

        def diagnosed(keys: list[tuple[int, int]]) -> list[str]:
            self.progress(f"Reading the failures of {run.name}", done / len(failing))
            held = {own.key: own for own in results.at_positions(self.db, run, [key[0] for key in keys])}
            return [diagnosis.diagnose(held[key], run).cause for key in keys]

        for _, block in groupby(failing, lambda key: key[0] // _BLOCK):
            keys = list(block)
            state = ["causes", run.id, str(run.created_at), unscored, keys]
            for (position, _), cause in zip(keys, self._kept(state, partial(diagnosed, keys)), strict=True):
                found[ids[position]].append(cause)
            done += len(keys)
        return found

    def _wrong_fields(self, run: Run, positions: Any) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for field in MetricSet(run.plan.metrics).fields(run.plan.layout, run.summary.metrics):
            if field.wrong and not field.of:
                scored_at, values, _ = per_case.values(self.db, run.id, field.name)
                counts[field.title] = int(np.isin(positions, scored_at[values < 1]).sum())
        return dict((+counts).most_common())

    def _choices(self, sides: Sequence[Outcomes], wrong: set[str] | None) -> dict[str, list[CaseGroup]]:
        metric_set, found = MetricSet(sides[0].run.plan.metrics), {}
        for metric, scorer in metric_set.scorers.items():
            for output in scorer.outputs if isinstance(scorer, CustomJudge) else ():
                if output.choices:
                    name = metric_set.name_of(metric, output.name)
                    known = {choice.lower(): Cause(f"{name}={choice}", choice) for choice in output.choices}
                    found[metric_set.title_of(name)] = _groups(
                        known, [self._chosen(side, name) for side in sides], wrong
                    )
        return found

    def _chosen(self, side: Outcomes, name: str) -> dict[str, list[str]]:
        ids = dict(zip(side.members.positions.tolist(), side.members.ids, strict=True))
        found: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for position, text in per_case.texts(self.db, side.run.id, name):
            if position in ids:
                found[text.strip().lower()][ids[position]] = None
        return {choice: list(held) for choice, held in found.items()}

    def _slices(
        self,
        run: Run,
        baseline: Run | None,
        members: Members,
        at_risk: slices.Flags,
        went_wrong: slices.Flags,
    ) -> tuple[list[Slice], int, str]:
        if not went_wrong.any() or at_risk.sum() < 2 * slices.LEAST_SIZE:
            return [], 0, ""
        answers = sorted(causes.recorded_columns(self.db, [run, baseline or run]))

        def search(*, with_topics: bool) -> tuple[list[list[object]], int]:
            self.progress("Searching for slices", 0)
            inputs, expected, columns = per_case.contents(self.db, run.round_id)
            candidates = [*slices.by_label(*members.labels)]
            for name, values in columns.items():
                candidates += () if _tells_of(name, answers) else slices.by_column(name, values, len(inputs))
            candidates += [*slices.by_expected(expected), *slices.by_length(inputs)]
            candidates += (
                self._topics(run, inputs) if with_topics and len(inputs) >= _FEWEST_FOR_TOPICS else ()
            )
            found, searched = slices.gathering(candidates, members.ids, at_risk, went_wrong)
            return list(map(list, found)), searched

        flags = np.packbits([at_risk, went_wrong]).tobytes().hex()
        cases = [run.round_id, str(run.created_at), datasets.behind_round(self.db, run.round_id)]
        try:
            found, searched = self._kept(["slices", cases, answers, flags], partial(search, with_topics=True))
            problem = ""
        except FatalCallError as error:
            (found, searched), problem = search(with_topics=False), f"Topics were not searched. {error}"
        return [Slice(*own) for own in found], searched, problem

    def _topics(self, run: Run, inputs: list[str]) -> Iterator[slices.Candidate]:
        def work() -> object:
            vectors: list[Any] = []
            for texts in batched(inputs, _TEXTS_AT_ONCE, strict=False):
                self.progress("Finding topics", len(vectors) * _TEXTS_AT_ONCE / len(inputs))
                vectors.append(word_vectors.embed(texts))
            return topics_of(inputs, np.concatenate(vectors))

        for words, indexes in self._kept(
            ["topics", word_vectors.MODEL, run.round_id, str(run.created_at)], work
        ):
            yield slices.Candidate("topic", f"Topic: {words}", indexes)


def _by_title(known: Mapping[str, Cause], found: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Two benchmarks may each have a cause of one title."""
    first = {name_key(cause.title): name for name, cause in reversed([*known.items()])}
    return {first[name_key(known[name].title)]: case_ids for name, case_ids in found.items()}


def _groups(
    known: Mapping[str, Cause], sides: Sequence[Mapping[str, list[str]]], wrong: set[str] | None
) -> list[CaseGroup]:
    groups = []
    for key, cause in known.items():
        in_run, in_baseline, *_ = *(side.get(key, []) for side in sides), []
        if in_run or in_baseline:
            case_ids = in_run if wrong is None else [case_id for case_id in in_run if case_id in wrong]
            groups.append(CaseGroup(*cause, case_ids, in_run, in_baseline))
    return sorted(groups, key=lambda group: (-len(group.case_ids), -len(group.in_run)))


def _tells_of(column: str, answers: Sequence[str]) -> bool:
    """Whether it holds a recorded answer or goes with one, as `b.is_correct` does with `b.solution`."""
    return any(
        name_key(column) == name_key(answer)
        or ("." in answer and column.startswith(f"{answer.rpartition('.')[0]}."))
        or bool(_OF_AN_ANSWER.fullmatch(name_key(column).replace(name_key(answer), "|", 1)))
        for answer in answers
    )

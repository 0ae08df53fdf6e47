"""A draft against the run that it is meant to improve on, on cases that it was not written for."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from evalcore.analysis.comparing.comparison import pass_rate_test
from evalcore.analysis.comparing.outcomes import Members, Outcomes
from evalcore.analysis.comparing.pairing import Pairing
from evalcore.analysis.corrections import corrections_for
from evalcore.analysis.statistics import paired_test
from evalcore.domain.datasets.cases import Case
from evalcore.domain.explaining.explanations import MOST_CHECKS, Check, Unseen
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import UNSPACED
from evalcore.domain.tracks.tracks import ModelTrack
from evalcore.scorers.metric_set import MetricSet
from evalcore.store import exposures, per_case
from evalcore.store.database import Transaction

_FAILING, _PASSING = 8, 4
# An input counts as quoted by its opening. A shorter one, such as "yes", may stand in any prompt.
_SHORTEST_QUOTE, _OPENING = 10, 60
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+|[^\w\s.,:;!?'\"()。，：？]")


def to_show(db: Transaction, run: Run, track_id: int, failing: Sequence[str]) -> list[str]:
    """The ids of some of these cases, and of some that pass."""
    own = Outcomes(db, run, members := Members.of(db, run))
    prints = dict(zip(members.ids, members.fingerprints, strict=True))
    seen = {key for key, exposure in exposures.of_track(db, track_id).items() if exposure.is_seen}

    def some(case_ids: Sequence[str], most: int) -> list[str]:
        """Those that were seen before come first, so that opening this again uses up no more."""
        mixed = random.Random(0).sample(sorted(case_ids), len(case_ids))
        return sorted(mixed, key=lambda case_id: prints[case_id] not in seen)[:most]

    passing = [members.ids[at] for at in np.flatnonzero((own.passed == own.decided) & (own.decided > 0))]
    chosen = some([case_id for case_id in failing if case_id in prints], _FAILING)
    return chosen + some(passing, min(_PASSING, len(chosen), len(passing) // 2))


def to_check(db: Transaction, run: Run, track_id: int, draft: ModelTrack, most: int) -> Unseen:
    """At random, whether they passed or failed, and the least used first."""
    own = Outcomes(db, run, members := Members.of(db, run))
    exposed = exposures.of_track(db, track_id)
    held = [exposed.get(key, exposures.Exposure()) for key in members.fingerprints]
    cases = list(per_case.in_order(db, run.round_id))
    inputs = [_words(" ".join(step.question for step in case.steps)) for case in cases]
    seen = {text for text, exposure in zip(inputs, held, strict=True) if exposure.is_seen}
    named = _named_by(draft, run, cases, inputs)
    usable = [
        at
        for at in np.flatnonzero((own.decided > 0) & ~own.is_overruled(db)).tolist()
        if not (inputs[at] in seen or at in named)
    ]
    random.Random(0).shuffle(usable)
    chosen = sorted(usable, key=lambda at: held[at].checks)[:most]
    tries = held[chosen[len(chosen) // 2]].checks + 1 if chosen else 1
    return Unseen([members.ids[at] for at in chosen], [members.fingerprints[at] for at in chosen], tries)


def _named_by(draft: ModelTrack, run: Run, cases: Sequence[Case], inputs: Sequence[str]) -> set[int]:
    """The cases whose input the draft quotes, or of which it adds what no other case has.

    That is an id, a column's value or an expected answer. It shows that they were read, wherever that was.
    """
    written, before = (_words(" ".join(spec.templates)) for spec in (draft, run.spec))
    # An opening that many share is a template's, and tells of no case.
    openings = Counter(text[:_OPENING] for text in set(inputs))
    telling = (text[:_OPENING] if openings[text[:_OPENING]] == 1 else text for text in inputs)
    quoted = {at for at, text in enumerate(telling) if len(text) >= _SHORTEST_QUOTE and text in written}
    marks = [{*_marks(case)} for case in cases]
    owners = Counter(mark for own in marks for mark in own)

    def is_added(mark: tuple[str, str]) -> bool:
        return owners[mark] == 1 and (value := _words(mark[1])) in written and value not in before

    return quoted | {at for at, own in enumerate(marks) if any(map(is_added, own))}


def _marks(case: Case) -> Iterator[tuple[str, str]]:
    yield "id", case.id
    yield from case.columns.items()
    yield from (("expected", answer) for step in case.steps for answer in step.expected.answers)


def _words(text: str) -> str:
    """With a space before each and after the last, so that only whole words match."""
    return " ".join(["", *_WORD.findall(text.casefold()), ""])


def check_of(db: Transaction, run: Run, trial: Run) -> Check:
    pairing = Pairing(db, *(Outcomes(db, side, Members.of(db, side)) for side in (run, trial)))
    # Nobody has reviewed the draft's answers, so a person's verdict on the run's has no counterpart.
    pairing.paired &= ~pairing.both(pairing.before.is_overruled(db), pairing.after.asked)[0]
    tries, paired, gains = trial.plan.check, pairing.paired, pairing.gains[pairing.paired]
    # The n-th check gets 2 / (n (n + 1)) of the 2.5% for "better". Any number of them add up to 5%.
    rivals = tries * (tries + 1) // 2
    _, outcome = pass_rate_test(pairing, rivals)
    shared = MetricSet.of(trial.plan).shared_with(MetricSet.of(run.plan))
    check = Check(
        failures=int((pairing.passed[0] < pairing.decided[0])[paired].sum()),
        fixes=int((gains > 0).sum()),
        passes=int((pairing.passed[0] > 0)[paired].sum()),
        breaks=int((gains < 0).sum()),
        outcome=outcome,
        tries=tries,
    )
    if outcome == "better" and not check.passes:
        # Nothing here could break, so it must be better even if every pass in view did.
        signs = np.repeat([1, -1], [check.fixes, int((pairing.before.passed > 0).sum())])
        if paired_test(signs, np.ones_like(signs), rivals).outcome != "better":
            check = check._replace(outcome="no_pass_left")
    # Leaving the corrected cases out would hide just what the draft got wrong by the old expectations.
    if any(corrections_for(db, [trial])):
        return check._replace(outcome="corrected")
    if len(shared) < len(trial.plan.metrics):
        return check._replace(outcome="unlike")
    if tries > MOST_CHECKS:
        return check._replace(outcome="worn_out")
    return check._replace(outcome="incomplete") if trial.summary.unfinished else check

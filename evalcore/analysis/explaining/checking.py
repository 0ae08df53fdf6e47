"""A draft against the run that it is meant to improve on, on cases that it was not written for."""

import random
from collections import Counter
from collections.abc import Sequence

import numpy as np

from evalcore.analysis.comparing.comparison import pass_rate_test
from evalcore.analysis.comparing.outcomes import Members, Outcomes
from evalcore.analysis.comparing.pairing import Pairing
from evalcore.domain.explaining.explanations import MOST_CHECKS, Check, Unseen
from evalcore.domain.runs.runs import Run
from evalcore.domain.tracks.tracks import ModelTrack
from evalcore.scorers.metric_set import MetricSet
from evalcore.store import exposures, per_case
from evalcore.store.database import Transaction

_FAILING, _PASSING = 8, 4
# An input counts as quoted by its opening. A shorter one, such as "yes", may stand in any prompt.
_SHORTEST_QUOTE, _OPENING = 8, 60


def to_show(db: Transaction, run: Run, track_id: int, failing: Sequence[str]) -> tuple[list[str], set[str]]:
    """The ids of some of these cases and of some that pass, and the fingerprints of those not seen yet."""
    own = Outcomes(db, run, members := Members.of(db, run))
    prints = dict(zip(members.ids, members.fingerprints, strict=True))
    seen = {key for key, exposure in exposures.of_track(db, track_id).items() if exposure.is_seen}

    def some(case_ids: Sequence[str], most: int) -> list[str]:
        """Those that were seen before come first, so that opening this again uses up no more."""
        mixed = random.Random(0).sample(sorted(case_ids), len(case_ids))
        return sorted(mixed, key=lambda case_id: prints[case_id] not in seen)[:most]

    passing = [members.ids[at] for at in np.flatnonzero((own.passed == own.decided) & (own.decided > 0))]
    chosen = some([case_id for case_id in failing if case_id in prints], _FAILING)
    chosen += some(passing, min(_PASSING, len(chosen)))
    return chosen, {prints[case_id] for case_id in chosen} - seen


def to_check(db: Transaction, run: Run, track_id: int, draft: ModelTrack, most: int) -> Unseen:
    """At random, whether they passed or failed, and the least used first."""
    own = Outcomes(db, run, members := Members.of(db, run))
    exposed, prompts = exposures.of_track(db, track_id), _plain(f"{draft.system} {draft.prompt}")
    held = [exposed.get(key, exposures.Exposure()) for key in members.fingerprints]
    inputs = list(map(_plain, per_case.inputs_and_columns(db, run.round_id)[0]))
    seen = {text for text, exposure in zip(inputs, held, strict=True) if exposure.is_seen}
    # An opening that many share is a template's, and tells of no case.
    openings = Counter(text[:_OPENING] for text in set(inputs))

    def is_quoted(text: str) -> bool:
        telling = text[:_OPENING] if openings[text[:_OPENING]] == 1 else text
        return len(text) >= _SHORTEST_QUOTE and telling in prompts

    usable = [
        at
        for at in np.flatnonzero((own.decided > 0) & ~own.is_overruled(db)).tolist()
        if not (inputs[at] in seen or is_quoted(inputs[at]))
    ]
    random.Random(0).shuffle(usable)
    chosen = sorted(usable, key=lambda at: held[at].checks)[:most]
    tries = held[chosen[len(chosen) // 2]].checks + 1 if chosen else 1
    return Unseen([members.ids[at] for at in chosen], [members.fingerprints[at] for at in chosen], tries)


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def check_of(db: Transaction, run: Run, trial: Run) -> Check:
    pairing = Pairing(db, *(Outcomes(db, side, Members.of(db, side)) for side in (run, trial)))
    # Nobody has reviewed the draft's answers, so a person's verdict on the run's has no counterpart.
    pairing.paired &= ~pairing.both(pairing.before.is_overruled(db), pairing.after.asked)[0]
    tries, paired, gains = trial.plan.check, pairing.paired, pairing.gains[pairing.paired]
    # The n-th check gets 2 / (n (n + 1)) of the 2.5% for "better". Any number of them add up to 5%.
    _, outcome = pass_rate_test(pairing, tries * (tries + 1) // 2)
    is_alike = len(MetricSet(trial.plan.metrics).shared_with(MetricSet(run.plan.metrics))) == len(
        trial.plan.metrics
    )
    return Check(
        failures=int((pairing.passed[0] < pairing.decided[0])[paired].sum()),
        fixes=int((gains > 0).sum()),
        passes=int((pairing.passed[0] > 0)[paired].sum()),
        breaks=int((gains < 0).sum()),
        outcome="unlike"
        if not is_alike
        else "worn_out"
        if tries > MOST_CHECKS
        else "incomplete"
        if trial.summary.unfinished
        else outcome,
        tries=tries,
    )

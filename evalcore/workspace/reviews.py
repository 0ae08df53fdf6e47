"""People's verdicts, ratings and comments, and checking the scorers against blind labels."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from evalcore.display.decisions import withdrawn
from evalcore.domain.errors import ConflictError, InputError, NotFoundError
from evalcore.domain.metrics.metrics import Score
from evalcore.domain.review.reviews import Agreement, JudgeCheck, Queue
from evalcore.domain.runs.results import Conversation, Decision, Key, ResultFilter, Review
from evalcore.domain.runs.runs import Run
from evalcore.domain.value import Page
from evalcore.scorers.base import UndecidedError
from evalcore.scorers.metric_set import MetricSet
from evalcore.scorers.operational import Rating
from evalcore.store import batches, decisions, results, reviews, runs
from evalcore.store.database import Transaction
from evalcore.workspace.home import Home
from evalcore.workspace.runs.runs import run_id_of
from evalcore.workspace.team.access import needs

if TYPE_CHECKING:
    from evalcore.analysis.judge_check import Sample


@needs("editor", viewer=("sample",))
class Reviews:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._database = home.database

    def size(self, run: Run | int, queue: Queue) -> int:
        with self._database.read() as db:
            return reviews.size(db, run_id_of(run), queue)

    def next_in(self, run: Run, queue: Queue = "undecided", after: Key | None = None) -> Conversation | None:
        with self._database.read() as db:
            return results.at_key(db, run, reviews.next_in(db, run.id, queue, after))

    def get(self, run: Run, key: Key) -> Conversation | None:
        with self._database.read() as db:
            return results.at_key(db, run, key)

    def save(
        self, run: Run | int, conversation: Conversation, *, as_shown: bool = False, **changes: object
    ) -> Conversation:
        """Set any of `verdict`, `rating` and `comment`. None takes one back.

        `as_shown` refuses to replace a verdict or rating that was given since `conversation` was read,
        and to take back another person's verdict.
        """
        for name in changes.keys() & {"blind_verdict", "verdict_by"}:
            raise InputError(f"'{name}' is not a known option.")

        def changed(old: Review) -> Review:
            if as_shown:
                _refuse_to_overrule_unseen(old, conversation.review, changes)
                is_colleague_s = old.verdict and old.verdict_by not in (None, self._home.access.signature)
                if is_colleague_s and changes.get("verdict", old.verdict) is None:
                    raise ConflictError(f"That verdict is {old.verdict_by}'s. To replace it, give your own.")
            return old.but(**changes)

        with self._database.write() as db:
            return _saved(
                db, runs.get(db, run_id_of(run)), conversation, changed, self._home.access.signature
            )

    def sample(self, run: Run | int) -> tuple[JudgeCheck | None, Conversation | None]:
        """The check so far, and the next conversation to label."""
        with self._database.read() as db:
            found = runs.get(db, run_id_of(run))
            sample = _sample(db, found)
            return sample.check, results.at_key(db, found, sample.following)

    def agreement(self, run: Run | int) -> Agreement:
        """Over every verdict that people gave. They chose those cases, so it is no estimate for the rest."""
        with self._database.read() as db:
            return reviews.agreement(db, run_id_of(run))

    def disputed(self, run: Run, offset: int = 0, size: int = 50) -> Page[Conversation]:
        """The conversations on which a person and the metrics disagree."""
        with self._database.read() as db:
            return results.page(db, run, ResultFilter(is_disputed=True), offset, size)

    def label(
        self, run: Run | int, conversation: Conversation, verdict: Decision, *, as_shown: bool = False
    ) -> None:
        """Give the sample's next conversation a blind label, or correct one. It is also its verdict."""
        with self._database.write() as db:
            found = runs.get(db, run_id_of(run))

            def labelled(old: Review) -> Review:
                if as_shown:
                    _refuse_to_overrule_unseen(old, conversation.review, {"verdict": verdict})
                if old.blind_verdict is None and _sample(db, found).following != conversation.key:
                    raise InputError(
                        "Only the sample's next conversation can be labelled, or it would not be random."
                    )
                return old.but(verdict=verdict, blind_verdict=verdict)

            _saved(db, found, conversation, labelled, self._home.access.signature)


def _refuse_to_overrule_unseen(stored: Review, shown: Review, changes: Mapping[str, object]) -> None:
    """Two people who share a queue are given the same cases."""
    if "verdict" in changes and stored.verdict not in (shown.verdict, changes["verdict"]):
        raise ConflictError(
            f"Not saved: {stored.verdict_by or 'someone'} has just decided this case otherwise. "
            "Choose again to replace their verdict."
        )
    if "rating" in changes and stored.rating not in (shown.rating, changes["rating"]):
        raise ConflictError(
            "Not saved: someone has just rated this case otherwise. Choose again to replace their rating."
        )


def _sample(db: Transaction, run: Run) -> Sample:
    from evalcore.analysis.judge_check import sample_of

    if run.is_active:
        raise ConflictError("The sample is drawn when the run has ended.")
    return sample_of(db, run)


def _saved(
    db: Transaction, run: Run, shown: Conversation, change: Callable[[Review], Review], by: str | None
) -> Conversation:
    stored = results.at_key(db, run, shown.key)
    if stored is None or stored.case.id != shown.case.id:
        raise NotFoundError("The run has no such conversation, or is scoring it again.")
    if stored.error:
        raise InputError("The track gave no answer, so there is nothing to judge. Resume the run to get one.")
    review = change(stored.review)
    # Another person's comment or rating does not make the verdict theirs.
    if (review.verdict, review.blind_verdict) != (stored.review.verdict, stored.review.blind_verdict):
        review = review.but(verdict_by=review.verdict and by)
    for later, held in _copies(db, run, stored):
        if not held.error and held.review == _carried(stored.review, stored, held):
            _write(db, later, held, _carried(review, stored, held))
    return _write(db, run, stored, review)


def _copies(db: Transaction, run: Run, stored: Conversation) -> Iterator[tuple[Run, Conversation]]:
    """A colleague may have scored this answer again meanwhile, or started a round that reuses it."""
    for later in runs.listed(db, benchmark_id=run.benchmark_id, after_id=run.id):
        if later.answers_id == run.answers_id:
            if held := results.at_key(db, later, stored.key):
                yield later, held
        elif later.summary.reused and (later.track_id, later.spec) == (run.track_id, run.spec):
            for held in results.of_cases(db, later, [stored.case.id]).get(stored.case.id, ()):
                if _exchange(held) == _exchange(stored):
                    yield later, held


def _exchange(conversation: Conversation) -> object:
    said = [turn.reply.output for turn in conversation.turns]
    return conversation.case.fingerprint(), conversation.iteration, said, conversation.calls_text


def _carried(review: Review, source: Conversation, later: Conversation) -> Review:
    """As scoring again carries it: a verdict that agreed with an expectation goes when that is corrected."""
    if later.case.corrects(source.case) and review.verdict == source.scorer_verdict:
        return review.but(verdict=None, blind_verdict=None, verdict_by=None)
    return review


def _write(db: Transaction, run: Run, stored: Conversation, review: Review) -> Conversation:
    reviews.save(db, run.id, stored.key, review)
    batches.amend(db, run.id, {stored.key: _rating_scores(MetricSet(run.plan.metrics), stored, review)})
    runs.note_review(db, run)
    saved = results.at_key(db, run, stored.key) or stored
    if saved.verdict != stored.verdict and (decision := decisions.get(db, run.round_id)):
        decisions.put(db, run.round_id, withdrawn(decision))
    return saved


def _rating_scores(metric_set: MetricSet, conversation: Conversation, review: Review) -> list[Score]:
    metrics, turn = (
        [] if conversation.case.trouble else metric_set.of_type(Rating.key),
        len(conversation.turns),
    )
    try:
        return [
            replace(metric_set.score(metric, turn, Rating.of(review.rating)), source="person")
            for metric in metrics
        ]
    except UndecidedError as cause:
        return [metric_set.unscored(metric, turn, cause) for metric in metrics]

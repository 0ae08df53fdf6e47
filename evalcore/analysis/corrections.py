"""Which corrected expectations hold for the answers that a round has stored."""

from collections.abc import Iterator, Sequence

from evalcore.domain.runs.runs import Run
from evalcore.store import corrections
from evalcore.store.corrections import Correction
from evalcore.store.database import Transaction
from evalcore.tracks.prompt_columns import PromptColumns


def corrections_for(db: Transaction, of_round: Sequence[Run]) -> Iterator[Correction]:
    """Not where a prompt holds a label that was edited too, as the answer was then to another question."""
    columns = [PromptColumns(run, run) for run in of_round]
    return (
        correction
        for correction in corrections.since(db, of_round[0].round_id)
        if not any(own.differ(correction.before, correction.after) for own in columns)
    )

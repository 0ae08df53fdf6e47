"""The handler of a task in which a model drafts cases from documents."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from pydantic import Field

from evalcore.domain.datasets.cases import Case
from evalcore.domain.datasets.drafts import TRIES_A_CASE, Flaw, Parted
from evalcore.domain.datasets.ids import IdGiver
from evalcore.domain.datasets.packed import PackedCase
from evalcore.domain.limits import DRAFTS
from evalcore.domain.text import count_of, listed
from evalcore.domain.tracks.tracks import ModelSpec
from evalcore.domain.value import Value
from evalcore.engine.errand import Errand
from evalcore.engine.lease import Ending, Lease
from evalcore.store import cases, datasets, documents
from evalcore.store.database import Transaction

if TYPE_CHECKING:
    from evalcore.analysis.drafting.vetting import Vetting
    from evalcore.analysis.drafting.writing import Job

KIND = "drafting"
_AT_ONCE = 16
_FLAWS: dict[Flaw, str] = {
    "invented": "whose quote is not in the document",
    "unsupported": "whose answer the quote does not support",
    "repeated": "that repeated another",
    "answerable": "that the document answers after all",
    "unreadable": "that could not be read",
}


class Drafting(Value):
    dataset_id: int
    document_ids: tuple[str, ...] = Field(min_length=1)
    model: ModelSpec
    cases: int = Field(ge=1, le=DRAFTS)
    # So far, for a worker that takes over.
    kept: int = 0
    dropped: dict[Flaw, int] = Field(default_factory=dict)


def group_of(dataset_id: int) -> str:
    return f"drafts of {dataset_id}"


async def draft_cases(lease: Lease) -> Ending:
    return await _Drafter(lease).supervise()


class _Drafter(Errand[Case | Flaw]):
    def __init__(self, lease: Lease) -> None:
        super().__init__(lease)
        self._request = Drafting.model_validate_json(lease.task.payload)
        self._kept, self._dropped = self._request.kept, Counter(self._request.dropped)
        self._under_way = 0

    def said(self, *, is_over: bool) -> str:
        total = self._dropped.total()
        if not is_over:
            return f"{self._kept:,} of {self._request.cases:,} drafted, and {total:,} dropped"
        flaws = listed(
            [f"{self._dropped[flaw]:,} {words}" for flaw, words in _FLAWS.items() if self._dropped[flaw]]
        )
        short = f" of {self._request.cases:,}" * (self._kept < self._request.cases)
        dropped = f"Dropped {flaws}." if total else "None was dropped."
        return f"Drafted {count_of(self._kept, 'case')}{short}. {dropped}"

    def store(self, db: Transaction, results: list[Case | Flaw]) -> None:
        dataset = datasets.get(db, self._request.dataset_id)
        ids = IdGiver(partial(cases.has_id, db, dataset.id))
        new = [PackedCase.of(ids.identified(result)) for result in results if isinstance(result, Case)]
        cases.add(
            db, dataset.id, list(enumerate(new, cases.next_position(db, dataset.id))), dataset.layout.fields
        )
        datasets.mark_changed(db, dataset.id, dataset.layout)
        self.lease.renew(
            db, payload=self._request.but(kept=self._kept, dropped=dict(self._dropped)).model_dump_json()
        )

    async def work(self) -> None:
        vetting, jobs = await asyncio.to_thread(self._prepared)
        tries = self._request.cases * TRIES_A_CASE - self._kept - self._dropped.total()
        await self.in_lanes(_AT_ONCE, partial(self._draft_next, vetting, islice(jobs, max(0, tries))))

    def _prepared(self) -> tuple[Vetting, Iterator[Job]]:
        from evalcore.analysis.drafting.coverage import coverage_of
        from evalcore.analysis.drafting.vetting import Vetting
        from evalcore.analysis.drafting.writing import jobs_for

        with self.database.read() as db:
            parted = [Parted(documents.get(db, document_id)) for document_id in self._request.document_ids]
            held = [saved.case for saved in cases.every(db, self._request.dataset_id)]
        return Vetting(parted, held), jobs_for(coverage_of(parted, held))

    async def _draft_next(self, vetting: Vetting, jobs: Iterator[Job]) -> bool:
        from evalcore.analysis.drafting.writing import SCHEMA

        # A lane whose draft is dropped goes on, so no more are paid for than can be kept.
        if self._kept + self._under_way >= self._request.cases or not (job := next(jobs, None)):
            return False
        self._under_way += 1
        try:
            reply = await self.services.ask(self._request.model, job.messages, SCHEMA)
        finally:
            self._under_way -= 1
        self.unstored.append(result := vetting.case_of(job, reply.output))
        if isinstance(result, Case):
            self._kept += 1
        else:
            self._dropped[result] += 1
        return True

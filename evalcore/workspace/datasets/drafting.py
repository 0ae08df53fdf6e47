"""Cases that a model drafts from documents: having them written, reviewing them, and what they cover."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice

from evalcore.domain.datasets.cases import Case
from evalcore.domain.datasets.datasets import Dataset, SavedCase
from evalcore.domain.datasets.drafts import TRIES_A_CASE, Covered, Parted, is_unreviewed
from evalcore.domain.errors import InputError
from evalcore.domain.limits import USUAL_DRAFTS
from evalcore.domain.runs.benchmarks import Estimate, Plan, Settings
from evalcore.domain.runs.tasks import Task
from evalcore.domain.text import quoted
from evalcore.domain.tracks.tracks import Judge, ModelSpec, ModelTrack
from evalcore.domain.value import valid_name
from evalcore.engine import drafting
from evalcore.engine.estimate import estimate_reading
from evalcore.engine.short_tasks import CheckTracks
from evalcore.store import cases, datasets, documents
from evalcore.store.database import Transaction
from evalcore.workspace.datasets.datasets import DatasetKey, editable, key_of
from evalcore.workspace.engine_bridge import perform, runtime_of
from evalcore.workspace.errands import Told, latest_errand, start_errand, stop_errand
from evalcore.workspace.home import Home
from evalcore.workspace.keys import without_query_keys
from evalcore.workspace.team.access import needs

_SAMPLED_JOBS, _WRITTEN_CHARACTERS = 10, 300


@needs("editor")
class Drafts:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._database = home.database

    def estimate(self, document_ids: Sequence[str], model: Judge, count: int = USUAL_DRAFTS) -> Estimate:
        """If every try is needed."""
        from evalcore.analysis.drafting.writing import jobs_for

        request = self._request(document_ids, model, count)
        with self._database.read() as db:
            parts = [Covered(part, 0) for own in _parted(db, request.document_ids) for part in own.parts]
        times = count * TRIES_A_CASE / _SAMPLED_JOBS
        readings = [(job.messages, times) for job in islice(jobs_for(parts), _SAMPLED_JOBS)]
        found = estimate_reading(runtime_of(self._home), request.model, readings, _WRITTEN_CHARACTERS)
        return replace(found, is_limit=True)

    def start(
        self,
        name: str,
        document_ids: Sequence[str],
        model: Judge,
        count: int = USUAL_DRAFTS,
        budget: float | None = None,
        told: Told | None = None,
    ) -> Task:
        """Into the dataset of that name, which may be new. In the app this returns at once."""
        name, request = valid_name(name), self._request(document_ids, model, count)
        request = request.but(model=without_query_keys(self._home, request.model))
        if Settings.parse({"budget": budget}).budget and (
            unpriced := self.estimate(document_ids, model, count).unpriced
        ):
            raise InputError(f"A budget needs a price, and there is none for {quoted(unpriced)}.")
        perform(
            self._home,
            CheckTracks(tracks=((request.model.model, ModelTrack(**dict(request.model))),), plan=Plan()),
        )

        def prepare(db: Transaction) -> tuple[drafting.Drafting, str]:
            dataset = editable(db, name if datasets.find(db, name) else datasets.create(db, name))
            datasets.set_examples(
                db, dataset.id, tuple(dict.fromkeys([*dataset.example_documents, *document_ids]))
            )
            return request.but(dataset_id=dataset.id), drafting.group_of(dataset.id)

        return start_errand(self._home, drafting.KIND, prepare, budget, told)

    def progress(self, dataset: Dataset) -> Task | None:
        return latest_errand(self._home, drafting.group_of(dataset.id))

    def stop(self, dataset: Dataset) -> None:
        stop_errand(self._home, drafting.group_of(dataset.id))

    def unreviewed(self, dataset: DatasetKey) -> list[SavedCase]:
        with self._database.read() as db:
            marked = cases.generated(db, datasets.get(db, key_of(dataset)).id, "sources")
            return [saved for saved in marked if is_unreviewed(saved.case)]

    def sources_of(self, dataset: Dataset, case: Case) -> list[tuple[str, str]]:
        """For each of its quotes that a document has: that one's name, and the text around the quote."""
        with self._database.read() as db:
            parted = _parted(db, dataset.example_documents)
        found = (own.holding(quote) for quote in case.steps[0].expected.sources for own in parted)
        return list(
            dict.fromkeys(
                (parts[0].document, "".join(part.text for part in parts).strip()) for parts in found if parts
            )
        )

    def coverage(self, dataset: DatasetKey) -> list[Covered]:
        """Of the documents that it was drafted from, keeps as examples, or gives to its cases."""
        from evalcore.analysis.drafting.coverage import coverage_of

        with self._database.read() as db:
            found = datasets.get(db, key_of(dataset))
            attached = cases.workload(db, cases.Selection(found.id)).documents
            parted = _parted(db, list(dict.fromkeys([*found.example_documents, *attached])))
            held = (saved.case for saved in cases.every(db, found.id) if not saved.case.block)
            return coverage_of(parted, held) if parted else []

    def _request(self, document_ids: Sequence[str], model: Judge, count: int) -> drafting.Drafting:
        spec = ModelSpec.parse(model, "The model")
        self._home.access.require_allowed_destinations(spec)
        with self._database.read() as db:
            for info in (documents.get(db, document_id).info for document_id in document_ids):
                if not info.characters:
                    raise InputError(f"'{info.name}' has no text to draft from. A scan needs OCR first.")
        given = {
            "dataset_id": 0,
            "document_ids": [*dict.fromkeys(document_ids)],
            "model": spec,
            "cases": count,
        }
        return drafting.Drafting.parse(given)


def _parted(db: Transaction, document_ids: Sequence[str]) -> list[Parted]:
    known = documents.by_ids(db, document_ids)
    return [_split(documents.get(db, key)) for key in document_ids if key in known and known[key].characters]


# Each key that a reviewer presses asks for the same ones.
_split = lru_cache(maxsize=64)(Parted)

"""Ids for cases that come with none."""

from collections import Counter
from collections.abc import Callable

from evalcore.domain.datasets.cases import Case


class IdGiver:
    """Ids made of a hash of the input and context, and the occurrence number."""

    def __init__(self, is_taken: Callable[[str], bool]) -> None:
        self._is_taken = is_taken
        self._occurrences: Counter[str] = Counter()

    def id_for(self, input_key: str) -> str:
        while True:
            self._occurrences[input_key] += 1
            if not self._is_taken(case_id := f"{input_key}-{self._occurrences[input_key]}"):
                return case_id

    def identified(self, case: Case) -> Case:
        return case if case.id else case.model_copy(update={"id": self.id_for(case.input_key())})

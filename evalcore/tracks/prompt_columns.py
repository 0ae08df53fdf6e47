"""The columns of a dataset that runs read as input."""

from evalcore.chat.placeholders import Placeholders
from evalcore.domain.datasets.cases import Case
from evalcore.domain.runs.runs import Run
from evalcore.parsing.templates import placeholders


class PromptColumns:
    """A column that either run's prompt or function uses is input too, so changing it edits the case."""

    def __init__(self, *runs: Run) -> None:
        self._readers = [Placeholders(run.plan.layout) for run in runs]
        used = {name for run in runs for template in run.spec.templates for name in placeholders(template)}
        used.update(*(run.columns_read for run in runs))
        self.names = [
            name
            for name in used - {"input", "context"}
            if all(reader.knows(name) for reader in self._readers)
        ]

    def differ(self, *cases: Case) -> bool:
        before, after = (
            [reader.value(name, case, step) for step in case.steps for name in self.names]
            for reader, case in zip(self._readers, cases, strict=True)
        )
        return before != after

"""What a prompt's placeholders stand for in a case."""

from collections.abc import Callable, Mapping

from evalcore.domain.datasets.cases import Case, Step, field_text
from evalcore.domain.datasets.choices import LETTERS, listed
from evalcore.domain.datasets.datasets import Layout
from evalcore.domain.errors import InputError
from evalcore.domain.text import name_key, quoted
from evalcore.parsing.templates import BRACES

_CASE_PARTS = ("id", "title", "kind", "category", "tags", "source")
_BUILT_IN = ("input", "context", "choices", *_CASE_PARTS)
_EXPECTATIONS = ("expected", "accepted_answers", "phrases", "tool_calls", "sub_agents", "expected_sources")


def is_expectation(name: str, layout: Layout) -> bool:
    """Whether a name refers to what is expected, which a track must never see or replay."""
    if name in layout.variables and name_key(name) != "expected":
        return False
    in_file = [column for role, column in layout.columns.items() if role in _EXPECTATIONS]
    return name_key(name) in map(name_key, (*_EXPECTATIONS, *in_file))


class Placeholders:
    """The names that prompts can use on one dataset, and their values for a step."""

    def __init__(self, layout: Layout, constants: Mapping[str, str] | None = None) -> None:
        """`constants` are a benchmark's variables. A case's own value, where it has one, comes first."""
        self._layout = layout
        self._constants = {name_key(name): value for name, value in (constants or {}).items()}
        own = [*layout.variables, *(constants or ()), *(field.name for field in layout.fields.inputs)]
        self.names = list(dict.fromkeys(["input", "context", *own, *_CASE_PARTS]))
        self._sources: dict[str, tuple[str, str]] = {name_key(name): ("part", name) for name in _BUILT_IN}
        for role, column in layout.columns.items():
            if role in _BUILT_IN:
                self._sources[name_key(column)] = ("part", role)
        for letter in LETTERS if "choices" in layout.columns else ():
            self._sources[name_key(letter)] = ("choice", letter)
        for field in layout.fields.inputs:
            self._sources[name_key(field.name)] = ("field", field.name)
        for variable in (*(constants or ()), *layout.variables):
            self._sources[name_key(variable)] = ("variable", variable)
        self._sources.update(input=("part", "input"), context=("part", "context"))

    def check(self, template: str, also: Callable[[str], bool] = lambda name: False) -> None:
        """`also` knows the names that the kind of track fills by itself."""
        for match in BRACES.finditer(template):
            name = match["name"] or match["doubled"]
            if match["doubled"]:
                if name_key(name) in self._sources or also(name):
                    raise InputError(f"{match[0]} would be sent as it stands. Write {{{name}}}.")
            elif also(name):
                continue
            elif is_expectation(name, self._layout):
                raise InputError(f"{{{name}}} would give the model the expected answer. Remove it.")
            elif name_key(name) not in self._sources:
                raise InputError(
                    f"{{{name}}} is not a column of the dataset, which has {quoted(self.names)}. "
                    f"To send the braces as text, write {{ {name} }}."
                )

    def knows(self, name: str) -> bool:
        return name_key(name) in self._sources

    def means_context(self, name: str) -> bool:
        return self._sources.get(name_key(name)) == ("part", "context")

    def means_choices(self, name: str) -> bool:
        return self._sources.get(name_key(name)) in (("part", "choices"), ("choice", "A"))

    def value(self, name: str, case: Case, step: Step) -> str:
        origin, source = self._sources[name_key(name)]
        if origin == "variable":
            return step.variables_in(1).get(source) or self._constants.get(name_key(name), "")
        if origin == "field":
            return field_text(step.fields.get(source, ""))
        if origin == "choice":
            return dict(zip(LETTERS, step.choices, strict=False)).get(source, "")
        if source == "choices":
            return listed(step.choices)
        if source in ("input", "context"):
            return step.text if source == "input" else step.context
        return ", ".join(case.tags) if source == "tags" else str(getattr(case, source))

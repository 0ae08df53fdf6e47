"""Benchmark files: a dataset, tracks and metrics in YAML."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from evalcore.domain.datasets.datasets import COLUMN_ROLES, ReadOptions
from evalcore.domain.errors import InputError
from evalcore.domain.runs.benchmarks import Settings
from evalcore.domain.tracks.tracks import RecordedTrack, TrackSpec, parse_track
from evalcore.domain.value import ONE_OR_MANY, Name
from evalcore.formats.datasets.cells import plain
from evalcore.formats.tables.reader import Source
from evalcore.formats.tables.table import checked, decode, text_of
from evalcore.formats.tables.yaml_text import load_yaml

_PROMPTS = ("system", "prompt", "rubric", "guidelines")
# As promptfoo writes it.
_FILE_LINK = re.compile(r"file://(.+)")
_FILE_NAME = re.compile(r"[\w.~/\\-]+\.(txt|md|prompt|j2|jinja2?)")


class DatasetEntry(ReadOptions):
    """A file with how to read it, or the name of a dataset in the workspace. `attachments` are paths here."""

    file: str | None = None
    name: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _gather_columns(cls, data: Any) -> Any:
        if isinstance(data, str | Path):
            return {"file": str(data)}
        if not isinstance(data, dict):
            return data
        columns = {role: data[role] or "" for role in COLUMN_ROLES if role in data}
        return {"columns": columns} | {key: value for key, value in data.items() if key not in COLUMN_ROLES}

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.file or self.name):
            raise ValueError("'dataset' needs a 'file', or the 'name' of a saved dataset")
        return self


class BenchmarkFile(Settings):
    name: Name
    description: str = ""
    dataset: DatasetEntry
    tracks: Annotated[tuple[dict[str, Any], ...], ONE_OR_MANY] = Field(min_length=1)
    # None leaves them to be suggested.
    metrics: Annotated[tuple[str | dict[str, Any], ...] | None, ONE_OR_MANY] = None

    def track_specs(self) -> dict[str, TrackSpec]:
        specs: dict[str, TrackSpec] = {}
        for number, entry in enumerate(self.tracks, 1):
            options = {key: value for key, value in entry.items() if value is not None}
            name = str(
                options.pop("name", None)
                or options.get("recorded")
                or options.get("model")
                or str(options.get("function", number)).rpartition(":")[2]
            ).strip()
            if name in specs:
                raise InputError(f"Two tracks are named '{name}'. Give each its own name.")
            specs[name] = parse_track(options, f"Track '{name}'")
        return specs

    def read_options(self) -> ReadOptions:
        recorded = [spec.recorded for spec in self.track_specs().values() if isinstance(spec, RecordedTrack)]
        return ReadOptions.parse(self.dataset.model_dump(exclude={"file", "name"}) | {"recorded": recorded})


def read_benchmark_file(path: Path) -> BenchmarkFile:
    data = Source.of_file(path).data
    try:
        document = load_yaml(decode(data))
        if not isinstance(document, dict):
            raise InputError("A benchmark file has the keys name, dataset, tracks and metrics.")
        if isinstance(variables := document.get("variables"), dict):
            document["variables"] = {name: text_of(value) for name, value in variables.items()}
        return BenchmarkFile.parse({"name": path.stem} | plain(document))
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None


def with_prompt_files(entry: Any, folder: Path) -> Any:
    """A track's or a metric's entry, with each prompt that it gives as a file read in."""
    if not isinstance(entry, Mapping):
        return entry
    return {key: _prompt(key, value, folder) if key in _PROMPTS else value for key, value in entry.items()}


def _prompt(key: str, value: Any, folder: Path) -> Any:
    if isinstance(value, str) and (link := _FILE_LINK.fullmatch(value)):
        value = {"file": link[1]}
    if isinstance(value, dict) and value.keys() == {"file"}:
        text = decode(Source.of_file(folder / Path(str(value["file"])).expanduser()).data)
        return checked("\n".join(text.splitlines()).rstrip("\n"))
    if isinstance(value, str) and _FILE_NAME.fullmatch(value):
        raise InputError(
            f"'{key}' would be the text '{value}'. To read that file, write {key}: {{file: {value}}}"
        )
    return value

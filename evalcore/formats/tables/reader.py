"""From a file's bytes to a table, whatever its format."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePath

from evalcore.domain import limits
from evalcore.domain.datasets.datasets import ReadOptions
from evalcore.domain.errors import InputError
from evalcore.formats.tables.delimited import read_delimited
from evalcore.formats.tables.structured import read_json, table_of_document
from evalcore.formats.tables.table import Table, decode
from evalcore.formats.tables.yaml_text import load_yaml

EXTENSIONS = ("csv", "tsv", "txt", "xlsx", "json", "jsonl", "ndjson", "yaml", "yml", "parquet")

_FENCE = re.compile(r"\s*```\w*[ \t]*(?:\r\n|\r|\n)")
_JSON_START = re.compile(r'\s*(\{\s*"|\[\s*[\[{"])')
_YAML_START = re.compile(r"\s*(---\s|- [\w ]+: |cases:\s)")


@dataclass(frozen=True)
class Source:
    name: str
    data: bytes

    @classmethod
    def of_file(cls, path: Path, limit: int = limits.FILE_BYTES) -> Source:
        try:
            refuse_over(path.stat().st_size, limit, path.name)
            with path.open("rb") as file:
                return cls(path.name, file.read(limit + 1))
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None

    @property
    def extension(self) -> str:
        return PurePath(self.name).suffix.lower().lstrip(".")


def refuse_over(size: int, limit: int, name: str) -> None:
    if size > limit:
        raise InputError(f"{name} is over the limit of {limits.megabytes(limit)}.")


def read_table(source: Source, options: ReadOptions) -> Table:
    refuse_over(len(source.data), limits.FILE_BYTES, source.name)
    if not source.data:
        raise InputError("The file is empty.")
    if source.data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(
            "This is an old or password-protected Excel file. Save it as XLSX, with no password."
        )
    if source.data.startswith(b"PK\x03\x04") or source.extension == "xlsx":
        from evalcore.formats.tables.workbook import read_workbook

        return read_workbook(source.data, options)
    if source.data[:4] == source.data[-4:] == b"PAR1" or source.extension == "parquet":
        from evalcore.formats.tables.parquet import read_parquet

        return read_parquet(source.data, options)
    if source.data.startswith(b"%PDF"):
        raise InputError("This is a PDF. Add it to the documents, and attach it to cases as context.")
    text = decode(source.data, options.encoding)
    if "\0" in text[:4]:
        raise InputError(
            "The file is not text, or is UTF-16 with no byte-order mark. "
            "Name its encoding, such as utf-16-le."
        )
    if (fence := _FENCE.match(text)) and text.rstrip().endswith("```"):
        text = text[fence.end() :].rstrip().removesuffix("```")
    is_unnamed = source.extension not in EXTENSIONS or source.extension == "txt"
    if source.extension in ("json", "jsonl", "ndjson") or (is_unnamed and _JSON_START.match(text)):
        return read_json(text, options)
    if source.extension in ("yaml", "yml") or (is_unnamed and _YAML_START.match(text)):
        return table_of_document(load_yaml(text), options)
    return read_delimited(text, options)

"""Parquet files, as Hugging Face and pandas write them."""

import io
import json
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from evalcore.domain import limits
from evalcore.domain.datasets.datasets import ReadOptions
from evalcore.domain.errors import InputError
from evalcore.formats.tables.structured import read_json
from evalcore.formats.tables.table import Table, too_many_cases

_ROWS_AT_ONCE = 64


def read_parquet(data: bytes, options: ReadOptions) -> Table:
    lines, size = [], 0
    try:
        file = pq.ParquetFile(io.BytesIO(data))
        if file.metadata.num_rows > limits.CASES:
            raise too_many_cases()
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        for batch in file.iter_batches(_ROWS_AT_ONCE, columns=names):
            if (size := size + batch.nbytes) > limits.FILE_BYTES:
                raise InputError(
                    f"Unpacked, the file is over the limit of {limits.megabytes(limits.FILE_BYTES)}."
                )
            rows = zip(*map(_values, batch.columns), strict=True)
            lines += [json.dumps(dict(zip(names, row, strict=True)), default=_as_text) for row in rows]
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The file is not a readable Parquet file ({error}).") from None
    # As JSON, its numbers and nested values are read in the same way as any other file's.
    return read_json(f"[{','.join(lines)}]", options)


def _values(column: Any) -> list[object]:
    """As they were typed. pandas stores 7 as 7.0 in a column with a gap, and 0.1 in 32 bits is not 0.1."""
    if not pa.types.is_floating(column.type):
        return list(column.to_pylist())
    numbers = (text and float(text) for text in column.cast(pa.string()).to_pylist())
    return [int(number) if number is not None and number.is_integer() else number for number in numbers]


def _as_text(value: object) -> str:
    if isinstance(value, bytes):
        raise InputError("A column holds binary data, such as images. Save the file without it.")
    return str(value).removesuffix(" 00:00:00")

"""Parquet files, as Hugging Face and pandas write them."""

import io
import json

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
            lines += [json.dumps(row, default=_as_text) for row in batch.to_pylist()]
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The file is not a readable Parquet file ({error}).") from None
    # As JSON, its numbers and nested values are read in the same way as any other file's.
    return read_json(f"[{','.join(lines)}]", options)


def _as_text(value: object) -> str:
    if isinstance(value, bytes):
        raise InputError("A column holds binary data, such as images. Save the file without it.")
    return str(value)

"""Stated limits. Input past one of them is refused, never cut."""

MEGABYTE = 1024 * 1024

FILE_BYTES = 200 * MEGABYTE
CASES = 1_000_000
CELL_BYTES = MEGABYTE
DOCUMENT_BYTES = 25 * MEGABYTE
DOCUMENTS_PER_STEP = 10
NESTING = 64
REPLY_BYTES = 16 * MEGABYTE
NAME_LENGTH = 200


def megabytes(size: int) -> str:
    return f"{size // MEGABYTE} MB"

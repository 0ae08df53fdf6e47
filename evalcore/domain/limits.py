"""Stated limits. Input past one of them is refused, never cut."""

MEGABYTE = 1024 * 1024

FILE_BYTES = 200 * MEGABYTE
CASES = 1_000_000
CELL_BYTES = MEGABYTE
DOCUMENT_BYTES = 25 * MEGABYTE
DOCUMENTS_PER_STEP = 10
IMAGE_PIXELS = 80_000_000
# Pages and photos that go to a model with one input, and the longest side of each in pixels.
PICTURES_PER_STEP = 20
PICTURE_SIDE = 2000
NESTING = 64
REPLY_BYTES = 16 * MEGABYTE
REQUEST_BYTES = 16 * MEGABYTE
LOG_BYTES = 1024 * MEGABYTE
NAME_LENGTH = 200
# Cases drafted from documents at one go, and how many unless told.
DRAFTS, USUAL_DRAFTS = 1000, 20


def megabytes(size: int) -> str:
    return f"{size // MEGABYTE} MB"

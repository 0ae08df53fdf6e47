"""The size check for formats that are zip archives."""

import io
import zipfile

from evalcore.domain import limits
from evalcore.domain.errors import InputError


def open_archive(data: bytes) -> zipfile.ZipFile:
    """zipfile never reads past a member's stated size, so checking the stated sizes is enough."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > limits.FILE_BYTES:
        raise InputError(f"Unpacked, the file is over the limit of {limits.megabytes(limits.FILE_BYTES)}.")
    return archive

"""Finding a text whatever its letter case, which databases ignore only in ASCII or by their locale."""

import re
import unicodedata

from sqlalchemy import ColumnElement

from evalcore.domain.text import composed
from evalcore.store.tables import turns


def in_answer(search: str) -> ColumnElement[bool]:
    wanted = composed(search.strip())
    # The quick test of its plain letters spares most answers the slow one.
    has_plain_part = turns.c.output.icontains(max(re.split(r"[^\0-\x7f]", wanted), key=len), autoescape=True)
    if wanted.isascii():
        return has_plain_part
    return has_plain_part & turns.c.output.regexp_match("".join(map(_in_any_spelling, wanted)))


def _in_any_spelling(letter: str) -> str:
    cases = {letter, letter.lower(), letter.upper(), letter.casefold()}
    spellings = sorted(cases | {unicodedata.normalize("NFD", case) for case in cases})
    return f"(?:{'|'.join(map(re.escape, spellings))})"

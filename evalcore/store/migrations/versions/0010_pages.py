"""How many pages each document has, and which of them are pictures."""

import re
from contextlib import closing, suppress

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("documents", sa.Column("pages", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("documents", sa.Column("scans", sa.String(), nullable=False, server_default=""))
    names = ("id", "media_type", "characters", "note", "content", "pages", "scans")
    documents, db = sa.table("documents", *map(sa.column, names)), op.get_bind()
    db.execute(documents.update().where(documents.c.media_type.like("image/%")).values(pages=1, scans="1"))
    for key in db.scalars(sa.select(documents.c.id).where(documents.c.media_type == "application/pdf")).all():
        row = db.execute(sa.select(documents).where(documents.c.id == key)).one()
        pages, scans = _pages(bytes(row.content), row.note, has_text=bool(row.characters))
        values = {"pages": pages, "scans": " ".join(map(str, scans)), "note": ""}
        db.execute(documents.update().where(documents.c.id == key).values(values))


def _pages(content: bytes, note: str, *, has_text: bool) -> tuple[int, list[int]]:
    """The note listed the pages that have no text. A file that cannot be drawn keeps only its text."""
    import pypdfium2
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    with suppress(pypdfium2.PdfiumError), closing(pypdfium2.PdfDocument(content)) as pdf:
        if not has_text:
            return len(pdf), list(range(1, len(pdf) + 1))
        blank = map(int, re.findall(r"\d+", note.partition("(")[2]))
        return len(pdf), [
            number for number in blank if any(pdf[number - 1].get_objects([FPDF_PAGEOBJ_IMAGE]))
        ]
    return 0, []

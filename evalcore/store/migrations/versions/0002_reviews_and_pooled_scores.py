"""People's verdicts, pooled and paid scores, runs that are scored again, and what a round's cases were."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_OWN_CASES = (
    "FROM round_cases JOIN cases ON cases.id = case_version WHERE round_id = :id AND only_for_run IS NULL"
)


def upgrade() -> None:
    for table, name in (
        ("conversations", "scorer_verdict"),
        ("rounds", "kinds"),
        ("rounds", "case_stamp"),
    ):
        op.add_column(table, sa.Column(name, sa.String(), nullable=False, server_default=""))
    for name in ("person_verdict", "blind_verdict", "comment"):
        op.add_column("conversations", sa.Column(name, sa.String()))
    op.add_column("conversations", sa.Column("rating", sa.Integer()))
    op.add_column("scores", sa.Column("weight", sa.Float()))
    op.add_column("scores", sa.Column("cost", sa.Float()))
    op.add_column("runs", sa.Column("origin_id", sa.Integer()))
    op.add_column("runs", sa.Column("against_id", sa.Integer()))
    op.add_column("runs", sa.Column("is_pinned", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("runs", sa.Column("edits", sa.Integer(), nullable=False, server_default="0"))
    op.execute("UPDATE conversations SET scorer_verdict = verdict")
    # Only a cache, which is filled again with today's figures.
    op.execute("UPDATE runs SET summary = NULL")
    db = op.get_bind()
    for round_id in db.scalars(sa.text("SELECT id FROM rounds")).all():
        key = {"id": round_id}
        kinds = db.scalars(sa.text(f"SELECT DISTINCT kind {_OWN_CASES}"), key).all()
        stamp = db.execute(sa.text(f"SELECT count(*), sum(cases.id), max(cases.id) {_OWN_CASES}"), key).one()
        db.execute(
            sa.text("UPDATE rounds SET kinds = :kinds, case_stamp = :stamp WHERE id = :id"),
            key | {"kinds": "\n".join(kinds), "stamp": " ".join(map(str, stamp))},
        )

"""The database's format version: making the tables, migrating them, and refusing a newer one."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, PrimaryKeyConstraint, String, Table, inspect, select

from evalcore.domain.errors import InputError
from evalcore.store.tables import metadata

_MIGRATIONS = Path(__file__).with_name("migrations")
# A revision's id opens its file's name, so only a database that needs migrating costs Alembic's import.
_KNOWN = sorted(path.name.split("_")[0] for path in _MIGRATIONS.glob("versions/[0-9]*.py"))
LATEST = _KNOWN[-1]

STAMP = Table(
    "alembic_version",
    MetaData(),
    Column("version_num", String(32), nullable=False),
    PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
)
_STATED = select(STAMP.c.version_num)


def stated(db: Connection) -> str | None:
    version: str | None = db.scalar(_STATED)
    return version


def of(db: Connection) -> str | None:
    """None for a database that has no tables yet."""
    return refuse_newer(stated(db)) if inspect(db).has_table(STAMP.name) else None


def refuse_newer(version: str | None) -> str | None:
    if version is not None and version not in _KNOWN:
        raise InputError("This workspace was saved by a newer Evalcore. Upgrade to open it.")
    return version


def create(db: Connection) -> None:
    metadata.create_all(db, checkfirst=False)
    STAMP.create(db)
    db.execute(STAMP.insert().values(version_num=LATEST))


def migrate(db: Connection, to: str = LATEST) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, to)

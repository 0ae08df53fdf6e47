"""Every test opens a new workspace, whose engine would compile the same SQL statements again."""

from sqlalchemy import Engine, event

_compiled = {}


class _ByKindOfDatabase:
    """SQLAlchemy's keys start with the engine's own dialect object."""

    def get(self, key):
        return _compiled.get((key[0].name, *key[1:]))

    def __setitem__(self, key, statement):
        _compiled[key[0].name, *key[1:]] = statement


def compile_once():
    event.listen(
        Engine, "engine_connect", lambda db: db.execution_options(compiled_cache=_ByKindOfDatabase())
    )

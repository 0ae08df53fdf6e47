"""Work of the libraries that each test would repeat, as it opens a new workspace or a new app."""

from functools import cache

from sqlalchemy import Engine, event

_compiled = {}


class _ByKindOfDatabase:
    """SQLAlchemy's keys start with the engine's own dialect object."""

    def get(self, key):
        return _compiled.get((key[0].name, *key[1:]))

    def __setitem__(self, key, statement):
        _compiled[key[0].name, *key[1:]] = statement


def compile_statements():
    event.listen(
        Engine, "engine_connect", lambda db: db.execution_options(compiled_cache=_ByKindOfDatabase())
    )


@cache
def scan_for_components():
    """Streamlit reads every installed package's metadata at each start, which takes half a second."""
    from streamlit.components.v2 import manifest_scanner

    found = manifest_scanner.scan_component_manifests()
    manifest_scanner.scan_component_manifests = lambda *_, **__: found

"""What belongs in the workspace's secrets file."""

from secrets import token_hex

from evalcore.domain.tracks.query_keys import with_stand_ins
from evalcore.domain.value import Value
from evalcore.workspace.home import Home


def own_secret(home: Home, name: str) -> str:
    """A random key of the workspace's, made when it is first needed."""
    if not (key := home.secrets.get(name)):
        with home.database.write():
            if not (key := home.secrets.get(name)):
                home.secrets.set(name, key := token_hex(32))
    return key


def without_query_keys[V: Value](home: Home, value: V) -> V:
    """As it may be stored, with whatever could be a key in its addresses moved to the secrets file."""
    hidden = with_stand_ins(plain := value.plain(), home.database.stand_in)
    return value if hidden == plain else value.parse(hidden)

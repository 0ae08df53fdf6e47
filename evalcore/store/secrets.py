"""Keys, in a file that only its owner can read and that is no part of the database."""

import json
import os
import socket
import tempfile
from pathlib import Path
from secrets import token_hex

from evalcore.domain.errors import InputError
from evalcore.domain.tracks.query_keys import STAND_IN
from evalcore.store.durable import put_in_place


class Secrets:
    def __init__(self, path: Path) -> None:
        self._path = path

    def get(self, name: str) -> str | None:
        return self._all().get(name)

    def set(self, name: str, value: str) -> None:
        self._replace(self._all() | {name: value})

    def remove(self, name: str) -> None:
        self._replace({other: value for other, value in self._all().items() if other != name})

    def stand_in(self, value: str) -> str:
        """The name under which a value of an address's query is kept."""
        known = (name for name, held in self._all().items() if held == value and STAND_IN.search(f"={name}"))
        if not (name := next(known, None)):
            self.set(name := f"hidden-{token_hex(6)}", value)
        return name

    def of_address(self, address: str) -> dict[str, str]:
        """The values that its stand-ins stand for."""
        names = STAND_IN.findall(address)
        if not all(map(self.get, names)):
            raise InputError(
                f"A value in the query of {address.partition('?')[0]} is missing on {socket.gethostname()}. "
                "Enter the address again or, on a worker's machine, put the app's secrets.json there."
            )
        return {name: self.get(name) or "" for name in names}

    def _all(self) -> dict[str, str]:
        return dict(json.loads(self._path.read_bytes())) if self._path.exists() else {}

    def _replace(self, secrets: dict[str, str]) -> None:
        # mkstemp makes the file private before anything is written to it.
        descriptor, temporary = tempfile.mkstemp(dir=self._path.parent)
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            json.dump(secrets, file, indent=2)
        put_in_place(Path(temporary), self._path)

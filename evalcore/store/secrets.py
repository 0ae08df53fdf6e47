"""Keys, in a file that only its owner can read and that is no part of the database."""

import json
import os
import tempfile
from pathlib import Path


class Secrets:
    def __init__(self, path: Path) -> None:
        self._path = path

    def get(self, name: str) -> str | None:
        return self._all().get(name)

    def set(self, name: str, value: str) -> None:
        self._replace(self._all() | {name: value})

    def remove(self, name: str) -> None:
        self._replace({other: value for other, value in self._all().items() if other != name})

    def _all(self) -> dict[str, str]:
        return dict(json.loads(self._path.read_bytes())) if self._path.exists() else {}

    def _replace(self, secrets: dict[str, str]) -> None:
        # mkstemp makes the file private before anything is written to it.
        descriptor, temporary = tempfile.mkstemp(dir=self._path.parent)
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            json.dump(secrets, file, indent=2)
        Path(temporary).replace(self._path)

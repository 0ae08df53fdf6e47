"""What the routes share: the workspace, paging, looking up and files."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response

from evalcore.domain.errors import InputError, NotFoundError
from evalcore.domain.text import quoted
from evalcore.domain.value import HasId
from evalcore.workspace import Workspace
from evalcore.workspace.team.destinations import has_own_address, is_code, parts_of

Json = dict[str, Any]

_MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv",
    "md": "text/markdown",
    "html": "text/html",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def _workspace(request: Request) -> Workspace:
    found: Workspace = request.app.state.workspace_for(request.headers)
    return found


@dataclass
class _Paging:
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0
    limit: Annotated[int, Query(ge=1, le=1000)] = 100

    def part[T](self, items: Sequence[T]) -> Sequence[T]:
        return items[self.offset :][: self.limit]

    def page(self, name: str, records: Iterable[Json], total: int) -> Json:
        return {name: list(records), "total": total, "offset": self.offset, "limit": self.limit}

    def of[T](self, name: str, items: Sequence[T], record: Callable[[T], Json]) -> Json:
        return self.page(name, map(record, self.part(items)), len(items))


OpenWorkspace = Annotated[Workspace, Depends(_workspace)]
Paging = Annotated[_Paging, Depends()]


def found[R: HasId](noun: str, key: str | int, records: Sequence[R], name_of: Callable[[R], str]) -> R:
    """By its id or its name."""
    matches = [record for record in records if str(record.id) == str(key) or name_of(record) == key]
    if len(matches) > 1:
        options = ", ".join(f"'{name_of(match)}' (id {match.id})" for match in matches)
        raise InputError(f"'{key}' fits several {noun}s: {options}. Give an id or name that fits only one.")
    if not matches:
        raise NotFoundError(f"There is no {noun} '{key}'.")
    return matches[0]


def refuse_unknown_parameters(request: Request) -> None:
    """A mistyped filter must not be left out, least of all of a deletion."""
    if request.query_params:
        route = request.app.openapi()["paths"][request.scope["route"].path_format][request.method.lower()]
        known = [parameter["name"] for parameter in route.get("parameters", ()) if parameter["in"] == "query"]
        if unknown := [name for name in request.query_params if name not in known]:
            raise InputError(f"'{unknown[0]}' is not a parameter here. It takes {quoted(known) or 'none'}.")


def file(content: bytes, stem: str, file_format: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{stem}.{file_format}"'}
    return Response(content, media_type=_MEDIA_TYPES[file_format], headers=headers)


def refuse_own_access(value: object) -> None:
    """Nothing that comes through the API runs as code, or points an environment variable at an address."""
    for part in parts_of(value):
        if is_code(part):
            raise InputError("A Python function can be used only from a benchmark file or from Python.")
        if has_own_address(part):
            raise InputError(
                "Through the API, a model or server is reached by a saved 'connection'. Add one first."
            )

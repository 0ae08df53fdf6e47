"""The workspace of the app's process, as each request may use it."""

from collections.abc import Mapping
from functools import cache, lru_cache

from evalcore.domain.errors import AccessError
from evalcore.workspace import Workspace

# Set by the access guard on every request, in place of any that the sender gave.
ACTOR_HEADER = "x-evalcore-actor"
EVERYTHING = "*"
# Of a browser that signed in with a token.
COOKIE = "evalcore_sign_in"
SIGN_OUT = "/sign-out"


@cache
def whole_workspace() -> Workspace:
    return Workspace(has_worker=True)


def workspace_for(headers: Mapping[str, str]) -> Workspace:
    if not (actor := headers.get(ACTOR_HEADER)):
        raise AccessError("This request did not pass the access guard. Start Evalcore with `evalcore serve`.")
    return whole_workspace() if actor == EVERYTHING else _of_member(actor)


@lru_cache(maxsize=1024)
def _of_member(email: str) -> Workspace:
    return whole_workspace().acting_as(email)

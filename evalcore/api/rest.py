"""The REST API: its routes, its errors and its documentation."""

import warnings
from collections.abc import Callable, Mapping

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.routing import BaseRoute, Mount

from evalcore.api import alert_routes, data_routes, run_routes, set_up_routes, team_routes, traffic_routes
from evalcore.api.bodies import BodyLimit, JsonByDefault
from evalcore.api.common import refuse_unknown_parameters
from evalcore.domain.errors import AccessError, ConflictError, EvalcoreError, NotFoundError, StorageError
from evalcore.domain.problems import explain_problems
from evalcore.workspace import Workspace

# Senders of traffic try again after a 503, and give up after a 422.
_STATUSES: dict[type, int] = {AccessError: 403, NotFoundError: 404, ConflictError: 409, StorageError: 503}
_DESCRIPTION = (
    "Records are named by id or by name, and runs by id. Lists take `offset` and `limit`. An error is "
    '`{"error": CAUSE}`. A token is needed when Evalcore listens beyond loopback, or has sign-in.'
)


def api_routes(workspace_for: Callable[[Mapping[str, str]], Workspace]) -> list[BaseRoute]:
    # FastAPI silences this itself, but not for a model that is built on first use, as ours are.
    warnings.filterwarnings("ignore", "The 'alias' attribute with value 'body'")
    api = FastAPIOffline(
        title="Evalcore",
        version="1",
        description=_DESCRIPTION,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        # Only for the documentation's Authorize button. The guard checks tokens, for pages too.
        dependencies=[Depends(HTTPBearer(auto_error=False))],
    )
    for module in (data_routes, set_up_routes, run_routes, traffic_routes, alert_routes, team_routes):
        api.include_router(module.router, dependencies=[Depends(refuse_unknown_parameters)])
    collector = FastAPI(openapi_url=None)
    for app in (api, collector):
        app.include_router(traffic_routes.traces_router)
        app.state.workspace_for = workspace_for
        app.add_middleware(BodyLimit)
        app.add_middleware(JsonByDefault)
        for kind in (EvalcoreError, HTTPException, RequestValidationError):
            app.add_exception_handler(kind, _explained)
    return [Mount("/api/v1", api), Mount("/v1", collector)]


def _explained(request: Request, error: Exception) -> Response:
    (message, status), headers = _cause(request, error), getattr(error, "headers", None)
    if request.method == "POST" and request.url.path.endswith("/v1/traces"):
        return traffic_routes.trace_refusal(request, message, status, headers)
    return JSONResponse({"error": message}, status, headers)


def _cause(request: Request, error: Exception) -> tuple[str, int]:
    if isinstance(error, HTTPException):
        unknown = f"There is no {request.method} {request.url.path}. See /api/v1/docs."
        return unknown if error.status_code in (404, 405) else error.detail, error.status_code
    if isinstance(error, RequestValidationError):
        # The first part of a place says only "body" or "query".
        problems = [{**problem, "loc": problem["loc"][1:] or problem["loc"]} for problem in error.errors()]
        is_broken = problems[0]["type"] == "json_invalid"
        return "The body is not JSON." if is_broken else explain_problems(problems), 422
    return str(error), next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 422)

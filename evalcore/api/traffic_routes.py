"""Real traffic: sending it, its figures, and deleting it."""

from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse

from evalcore.api.bodies import plain_body
from evalcore.api.common import Json, OpenWorkspace
from evalcore.display.traffic import left_out_lines, problem_lines
from evalcore.domain.errors import InputError
from evalcore.domain.traffic.turns import Receipt
from evalcore.formats.tables.table import decode
from evalcore.formats.traffic import otlp
from evalcore.formats.traffic.turn_logs import json_entries
from evalcore.parsing.json_text import read_json

router = APIRouter(tags=["Operations"])
traces_router = APIRouter(tags=["Operations"])

RawBody = Annotated[bytes, Depends(plain_body)]

_PROTOBUF = "application/x-protobuf"
_TURN = {
    "id": "turn-1",
    "time": "2026-03-31T14:05:00Z",
    "agent": "support",
    "version": "v3",
    "stage": "live",
    "user": "4711",
    "model": "gpt-4o-mini",
    "input_tokens": 900,
    "output_tokens": 120,
    "cost": None,
    "latency_ms": 1400,
    "error_code": None,
    "tool_calls": [{"name": "get_order", "error_code": "not_found"}],
    "scores": {"helpful": 0.8},
}


def _takes(example: object) -> dict[str, Any]:
    """These bodies are read entry by entry, so that one invalid turn does not cost the others."""
    return {"requestBody": {"required": True, "content": {"application/json": {"example": example}}}}


def _as_feedback(entry: Json) -> Json:
    """Without a time it cannot be taken for a turn."""
    return {"id": None, "feedback": None} | {name: value for name, value in entry.items() if name != "time"}


def _answer(receipt: Receipt) -> Response:
    if receipt.invalid and not (receipt.stored or receipt.duplicates or receipt.feedback or receipt.scores):
        return JSONResponse({"error": " ".join(problem_lines(receipt)[:3]), **receipt.to_dict()}, 422)
    return JSONResponse(receipt.to_dict())


@router.post("/turns", openapi_extra=_takes([_TURN]))
def send_turns(workspace: OpenWorkspace, body: RawBody) -> Response:
    """A list of turns, or JSON Lines. Only `time` and `agent` are required. Invalid ones are named."""
    if not body.strip():
        raise InputError("The body is empty. Send a list of turns.")
    return _answer(workspace.traffic.add_entries(json_entries(decode(body))))


@router.post(
    "/feedback", openapi_extra=_takes([{"id": "turn-1", "feedback": "down", "feedback_reason": "Too slow"}])
)
def send_feedback(workspace: OpenWorkspace, body: RawBody) -> Response:
    """Feedback or `scores` on turns that were sent earlier, by their id."""
    entries = (
        (
            place,
            _as_feedback(entry) if isinstance(entry, dict) else entry,
        )
        for place, entry in json_entries(decode(body) if body.strip() else "{}")
    )
    return _answer(workspace.traffic.add_entries(entries))


@traces_router.post("/traces")
def send_traces(workspace: OpenWorkspace, request: Request, body: RawBody) -> Response:
    """OTLP over HTTP, as protobuf or JSON. It is also at /v1/traces, where exporters look for it."""
    is_json = "json" in request.headers.get("content-type", "")
    try:
        document = read_json(body) if is_json else otlp.from_protobuf(body)
    except ValueError:
        raise InputError(f"The body is not JSON. Send protobuf as {_PROTOBUF}.") from None
    if document != {} and not otlp.is_otlp(document):
        raise InputError("This is not OTLP: it has no 'resourceSpans'.")
    receipt = workspace.traffic.add_entries([("Request", document)] if document else [])
    if receipt.invalid and receipt.problems[0].place == "Request":
        raise InputError(receipt.problems[0].cause)
    warning = " ".join([*problem_lines(receipt)[:3], *left_out_lines((), receipt.traces_without_turn)])
    if is_json:
        return JSONResponse({"partialSuccess": {"errorMessage": warning}} if warning else {})
    return Response(otlp.protobuf_reply(warning), media_type=_PROTOBUF)


def trace_refusal(request: Request, message: str, status: int, headers: Mapping[str, str] | None) -> Response:
    """OTLP asks for 400 where the data is bad, and for a body of the request's own type."""
    is_json = "json" in request.headers.get("content-type", "")
    body = otlp.status_reply(message, as_json=is_json)
    return Response(
        body, 400 if status == 422 else status, headers, "application/json" if is_json else _PROTOBUF
    )


@router.get("/operations")
def operations(
    workspace: OpenWorkspace,
    agent: str | None = None,
    days: int = 30,
    time_zone: str = "UTC",
    with_evaluation: bool = False,
) -> Json:
    return workspace.traffic.operations(agent, days, time_zone, with_evaluation=with_evaluation).to_dict()


@router.delete("/turns")
def delete_turns(
    workspace: OpenWorkspace,
    agent: str | None = None,
    user: str | None = None,
    older_than_days: int | None = None,
) -> Json:
    """Those that meet every condition given."""
    return {"deleted": workspace.traffic.delete(agent=agent, user=user, older_than_days=older_than_days)}

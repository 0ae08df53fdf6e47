"""The transport for any model that litellm knows. litellm is imported on first use."""

import asyncio
import importlib
import os
from contextlib import aclosing
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

from evalcore.domain import limits
from evalcore.domain.errors import InputError
from evalcore.models.transport import Endpoint, Json, TransportError, check_reachable, failure_for, too_long

# With an address and no key, litellm would send that address the provider's key from the environment.
_NO_KEY = "none"
_OLLAMA_ADDRESS = "http://localhost:11434"
_OPTIONAL_SETTINGS = ("_API_BASE", "_API_VERSION")
# These providers also find credentials in files and roles, which litellm's check does not see.
_AMBIENT_CREDENTIALS = ("bedrock", "sagemaker", "vertex_ai")
# These headers no longer hold once a reply is unpacked.
_OF_THE_PACKED = (b"content-encoding", b"content-length")


@cache
def _litellm() -> Any:
    os.environ.update(
        LITELLM_OFFLINE_MODE="true", LITELLM_LOCAL_MODEL_COST_MAP="true", LITELLM_MODE="PRODUCTION"
    )
    litellm: Any = importlib.import_module("litellm")
    litellm.suppress_debug_info = True
    litellm.telemetry = False
    _limit_replies()
    return litellm


@dataclass
class _Call:
    is_too_long: bool = False


_current_call: ContextVar[_Call | None] = ContextVar("litellm call", default=None)


def _limit_replies() -> None:
    """litellm has no limit on a reply's size, nor a client option that reaches every provider.

    So this wraps its own transport, which is not public. That holds litellm to one minor version.
    """
    import httpx
    from litellm.llms.custom_httpx.aiohttp_transport import LiteLLMAiohttpTransport

    unlimited = LiteLLMAiohttpTransport.handle_async_request

    async def limited(self: Any, request: httpx.Request) -> httpx.Response:
        response: httpx.Response = await unlimited(self, request)
        # The program around Evalcore may use litellm too.
        if not (call := _current_call.get()):
            return response
        content = bytearray()
        async with aclosing(response):
            async for piece in response.aiter_bytes():
                content += piece
                if len(content) > limits.REPLY_BYTES:
                    call.is_too_long = True
                    raise too_long()
        headers = [
            (name, value) for name, value in response.headers.raw if name.lower() not in _OF_THE_PACKED
        ]
        return httpx.Response(response.status_code, headers=headers, stream=httpx.ByteStream(bytes(content)))

    LiteLLMAiohttpTransport.handle_async_request = limited


class LitellmTransport:
    def __init__(self, endpoint: Endpoint) -> None:
        self._model = endpoint.model
        self._address = endpoint.address
        self._key = endpoint.key or (_NO_KEY if endpoint.address else None)

    async def check(self, parameters: Json) -> None:
        litellm = await asyncio.to_thread(_litellm)
        try:
            model, provider, _, _ = litellm.get_llm_provider(self._model, api_base=self._address)
        except litellm.BadRequestError:
            raise InputError(
                f"No provider is known for the model '{self._model}'. Name it as provider/model, "
                "or as local/name, or give the address of its server."
            ) from None
        if not self._key and not provider.startswith(_AMBIENT_CREDENTIALS):
            unset = litellm.validate_environment(self._model)["missing_keys"]
            if missing := [name for name in unset if not name.endswith(_OPTIONAL_SETTINGS)]:
                raise InputError(
                    f"The key for '{self._model}' is missing. Set {' or '.join(missing)} in the "
                    "environment, or save the key with a connection in Settings."
                )
        try:
            litellm.get_optional_params(model=model, custom_llm_provider=provider, **parameters)
        except litellm.UnsupportedParamsError as error:
            reason = str(error).split(": ", 1)[-1].split(". To drop")[0].split(" To drop")[0]
            raise InputError(f"'{self._model}' does not take these parameters: {reason}") from None
        if address := self._address or _configured_address(provider):
            await check_reachable(address)

    async def prepare(self) -> None:
        await asyncio.to_thread(_litellm)

    async def send(self, request: Json) -> Json:
        litellm = _litellm()
        token = _current_call.set(call := _Call())
        try:
            response = await litellm.acompletion(
                **request, api_key=self._key, api_base=self._address, max_retries=0
            )
        except Exception as error:
            # The chained errors may hold the key, so only the message goes on.
            raise (too_long() if call.is_too_long else _classify(error)) from None
        finally:
            _current_call.reset(token)
        reply: Json = response.model_dump(include={"choices", "usage"}, warnings=False)
        # litellm reports missing usage as zero tokens at no cost.
        if (reply.get("usage") or {}).get("total_tokens"):
            reply["known_cost"] = response.hidden_params.get("response_cost") or None
        else:
            reply["usage"] = None
        return reply


def _configured_address(provider: str) -> str | None:
    prefix = provider.upper().removesuffix("_CHAT")
    address = os.environ.get(f"{prefix}_BASE_URL") or os.environ.get(f"{prefix}_API_BASE")
    return address or (_OLLAMA_ADDRESS if prefix == "OLLAMA" else None)


def _classify(error: Exception) -> TransportError:
    message = str(error).split("\nTraceback")[0].removeprefix("litellm.")
    if isinstance(error, _litellm().Timeout):
        return TransportError("timeout", "The provider did not answer in time")
    if "Connection error" in message or "Cannot connect" in message:
        return TransportError("unreachable", f"The provider cannot be reached ({message})")
    status = getattr(error, "status_code", None)
    if not isinstance(status, int):
        return TransportError("rejected", message)
    headers = getattr(error, "litellm_response_headers", None) or {}
    return failure_for(status, message, {name.lower(): value for name, value in headers.items()})

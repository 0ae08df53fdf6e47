"""The transport for any model that litellm knows. litellm is imported on first use."""

import asyncio
import importlib
import os
import re
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

from evalcore.domain.errors import InputError
from evalcore.domain.tracks.query_keys import revealed
from evalcore.domain.tracks.requests import at_path
from evalcore.models.failures import failure_for
from evalcore.models.network import Network, Response, check_reachable
from evalcore.models.replies import reports_failure, usage_of
from evalcore.models.transport import Endpoint, Json, TransportError
from evalcore.parsing.json_text import write_json

# With an address and no key, litellm would send that address the provider's key from the environment.
_NO_KEY = "none"
_OLLAMA_ADDRESS = "http://localhost:11434"
_OPTIONAL_SETTINGS = ("_API_BASE", "_API_VERSION")
# These providers also find credentials in files and roles, which litellm's check does not see.
_AMBIENT_CREDENTIALS = ("bedrock", "sagemaker", "vertex_ai")
# These are aiohttp's business, and no longer hold once it has unpacked a reply.
_OF_THE_PACKING = ("accept-encoding", "content-encoding", "content-length", "transfer-encoding")


@cache
def _litellm() -> Any:
    os.environ.update(
        LITELLM_OFFLINE_MODE="true", LITELLM_LOCAL_MODEL_COST_MAP="true", LITELLM_MODE="PRODUCTION"
    )
    litellm: Any = importlib.import_module("litellm")
    litellm.suppress_debug_info = True
    litellm.telemetry = False
    _send_through_our_network()
    return litellm


@dataclass
class _Call:
    """What really came back, of which litellm's errors and replies tell only a part."""

    network: Network
    failure: TransportError | None = None
    response: Response | None = None
    body: Any = None


_current_call: ContextVar[_Call | None] = ContextVar("litellm call", default=None)


def _send_through_our_network() -> None:
    """litellm has no limit on a reply's size, nor a client option that reaches every provider.

    So this replaces its own transport, which is not public. That holds litellm to one minor version.
    """
    import httpx
    from litellm.llms.custom_httpx.aiohttp_transport import LiteLLMAiohttpTransport
    from yarl import URL

    its_own = LiteLLMAiohttpTransport.handle_async_request

    async def send(self: Any, request: httpx.Request) -> Any:
        # The program around Evalcore may use litellm too.
        if not (call := _current_call.get()):
            return await its_own(self, request)
        # Some providers sign the address as it is spelled.
        url, body = URL(str(request.url), encoded=True), await request.aread()
        try:
            call.response = await call.network.fetch(request.method, url, _unpacked(request.headers), body)
            # litellm would follow a redirect, and take the key along.
            if 300 <= call.response.status < 400:
                call.response.check()
        except TransportError as failure:
            call.failure = failure
            raise
        call.body = call.response.parsed()
        content = write_json(call.body) if isinstance(call.body, dict) else bytes(call.response.content)
        headers = {name: value for name, value in _unpacked(call.response.headers).items() if value.isascii()}
        return httpx.Response(call.response.status, headers=headers, stream=httpx.ByteStream(content))

    LiteLLMAiohttpTransport.handle_async_request = send


def _unpacked(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name.lower() not in _OF_THE_PACKING}


class LitellmTransport:
    def __init__(self, endpoint: Endpoint, network: Network, timeout: float) -> None:
        # litellm's plain "ollama" flattens the conversation into one prompt, and has no real tool calls.
        self._model = re.sub(r"^ollama/", "ollama_chat/", endpoint.model)
        self._network = network
        self._timeout = timeout
        self._address = endpoint.address and revealed(endpoint.address, endpoint.hidden)
        self._key = endpoint.key or (_NO_KEY if endpoint.address else None)

    async def check(self, parameters: Json) -> None:
        litellm = await asyncio.to_thread(self._loaded)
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
        await asyncio.to_thread(self._loaded)
        self._network.open()

    def _loaded(self) -> Any:
        litellm = _litellm()
        # About a model that is not in its table, litellm asks Ollama at its default address, and blocks.
        if self._model.startswith("ollama_chat/"):
            litellm.model_cost.setdefault(self._model, {"litellm_provider": "ollama_chat", "mode": "chat"})
        return litellm

    async def send(self, request: Json) -> Json:
        litellm = _litellm()
        options = {
            "api_key": self._key,
            "api_base": self._address,
            "timeout": self._timeout,
            "max_retries": 0,
        }
        token = _current_call.set(call := _Call(self._network))
        try:
            response = await litellm.acompletion(**request | {"model": self._model}, **options)
        except Exception as error:
            # The chained errors may hold the key, so only the message goes on.
            failure = call.failure or _classify(error, is_answered=call.response is not None)
        else:
            return _reply(response, call.body)
        finally:
            _current_call.reset(token)
        if call.response and not call.failure:
            call.response.check()
            if _is_in_our_format(call.body):
                return _without_figures_of_ours(call.body)
        raise failure


def _is_in_our_format(body: object) -> bool:
    return isinstance(body, dict) and bool("choices" in body or body.get("error"))


def _without_figures_of_ours(body: Json) -> Json:
    return {name: body.get(name) for name in ("choices", "usage", "error")}


def _reply(response: Any, body: Any) -> Json:
    reply: Json = response.model_dump(include={"choices", "usage"}, warnings=False)
    # litellm reports missing usage as zero tokens at no cost.
    if not at_path(reply, "usage.total_tokens"):
        reply["usage"] = None
    counted = usage_of(reply).output_tokens and reply["usage"]["completion_tokens"]
    if _is_in_our_format(body):
        reply["usage"] = body.get("usage") or reply["usage"]
        if reports_failure(body) or isinstance(at_path(body, "choices.0.message.content"), list):
            reply = _without_figures_of_ours(body)
    is_whole = counted and counted == usage_of(reply).output_tokens
    return reply | {"known_cost": (is_whole and response.hidden_params.get("response_cost")) or None}


def _configured_address(provider: str) -> str | None:
    prefix = provider.upper().removesuffix("_CHAT")
    address = os.environ.get(f"{prefix}_BASE_URL") or os.environ.get(f"{prefix}_API_BASE")
    return address or (_OLLAMA_ADDRESS if prefix == "OLLAMA" else None)


def _classify(error: Exception, *, is_answered: bool) -> TransportError:
    message = str(error).split("\nTraceback")[0].removeprefix("litellm.")
    if is_answered:
        return TransportError("unanswered", f"The reply cannot be read ({message})", may_be_billed=True)
    if isinstance(error, _litellm().Timeout):
        return TransportError("timeout", "The provider did not answer in time", may_be_billed=True)
    if "Connection error" in message or "Cannot connect" in message:
        return TransportError("unreachable", f"The provider cannot be reached ({message})")
    status = getattr(error, "status_code", None)
    return failure_for(status if isinstance(status, int) else 400, message, {})

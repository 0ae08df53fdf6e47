"""A stand-in provider: a real HTTP server on loopback that speaks the OpenAI chat format."""

import asyncio
import json
import threading
import time
from collections import namedtuple
from contextlib import nullcontext

from aiohttp import web

Call = namedtuple("Call", "method path headers body")
HANG_UP = web.Response()


def calling(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return completion(
        None, finish_reason="tool_calls", tool_calls=[{"id": "c1", "type": "function", "function": function}]
    )


def completion(text, *, finish_reason="stop", usage=True, **message):
    body = {
        "id": "reply",
        "object": "chat.completion",
        "created": 1,
        "model": "stand-in",
        "choices": [
            {
                "index": 0,
                "finish_reason": finish_reason,
                "message": {"role": "assistant", "content": text, **message},
            }
        ],
    }
    if usage:
        body["usage"] = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    return web.json_response(body)


def refusal(status, message="no", **headers):
    return web.json_response({"error": {"message": message}}, status=status, headers=headers)


class Provider:
    """`answer` gets the request's body and returns a text or a response. By default it echoes."""

    def __init__(self, certified=None):
        self._certified = certified
        self.answer = lambda body: body["messages"][-1]["content"]
        self.delay = 0
        # One of `rate_limits`, and a semaphore at which requests queue.
        self.limit = None
        self.workers = None
        self.requests = []
        self.headers = []
        self.queries = []
        self.files = {}
        # For agents and tools: what was received, and a function from that to the reply.
        self.received = []
        self.serve = lambda call: {}
        self.refused = 0
        self.in_flight = 0
        self.most_in_flight = 0
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._runner = self._call(self._start())
        self.origin = f"http{'s' if certified else ''}://127.0.0.1:{self._runner.addresses[0][1]}"
        self.url = f"{self.origin}/v1"

    @property
    def prompts(self):
        return [body["messages"][-1]["content"] for body in self.requests]

    def track(self, name="ours", **options):
        return {"name": name, "model": "stand-in", "base_url": self.url, **options}

    def close(self):
        self._call(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/v1/{route:.*}", self._chat)
        app.router.add_get("/v1/models", self._models)
        app.router.add_get("/files/{name}", self._file)
        app.router.add_route("*", "/api/{route:.*}", self._api)
        runner = web.AppRunner(app, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024, ssl_context=self._certified).start()
        return runner

    async def _api(self, request):
        is_json = request.can_read_body and "form" not in request.content_type
        body = await request.json() if is_json else None
        if request.content_type == "multipart/form-data":
            body = {
                name: value
                if isinstance(value, str)
                else (value.filename, value.content_type, value.file.read())
                for name, value in (await request.post()).items()
            }
        self.received.append(call := Call(request.method, request.raw_path, request.headers, body))
        reply = self.serve(call)
        if reply is HANG_UP:
            request.transport.abort()
        return reply if isinstance(reply, web.StreamResponse) else web.json_response(reply)

    async def _models(self, request):
        return web.json_response({"data": [{"id": "small"}, {"id": "large"}]})

    async def _file(self, request):
        self.queries.append(request.query_string)
        content = self.files.get(request.match_info["name"])
        if callable(content):
            return content()
        return web.Response(status=404) if content is None else web.Response(text=content)

    async def _chat(self, request):
        body = await request.json()
        if self.limit and (wait := self.limit(time.monotonic(), self.in_flight)) is not None:
            self.refused += 1
            return refusal(429, **{"Retry-After": str(wait)})
        self.requests.append(body)
        self.queries.append(request.query_string)
        self.headers.append(request.headers)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            async with self.workers or nullcontext():
                await asyncio.sleep(self.delay)
            answer = self.answer(body)
        finally:
            self.in_flight -= 1
        if answer is HANG_UP:
            request.transport.abort()
        return answer if isinstance(answer, web.StreamResponse) else completion(answer)

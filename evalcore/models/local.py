"""The transport for `local/<name>`: a transformers model in this process, run in batches."""

import re
import time
from collections.abc import Iterator
from typing import Any

from evalcore.chat.messages import calls_of, json_in
from evalcore.domain.errors import InputError
from evalcore.domain.text import quoted
from evalcore.domain.tracks.requests import as_text
from evalcore.domain.tracks.tracks import LOCAL_PREFIX, TOOL_MODEL
from evalcore.models.compute import Batcher, in_thread
from evalcore.models.shelf import ModelVersion, Shelf, version_of
from evalcore.models.transport import Endpoint, Json, TransportError

BATCH_SIZE = 32
DEFAULT_MAX_TOKENS = 256
_PARAMETERS = ("temperature", "top_p", "max_tokens", "stop", "tools")
# How Granite, Qwen and Hermes write a call.
_CALL_TAG = "<tool_call>"
_CALL = re.compile(rf"{_CALL_TAG}(.*?)</tool_call>", re.S)
# Bounds a batch's memory when its prompts are long.
_BATCH_TOKENS = 3072
_USUAL_WINDOW = 16_384


class _Generator:
    def __init__(self, version: ModelVersion) -> None:
        from transformers import AutoModelForCausalLM, AutoTokenizer

        from evalcore.models.kernels import in_32_bits

        name, source = version.name, {"revision": version.revision, "trust_remote_code": False}
        self._tokenizer: Any = AutoTokenizer.from_pretrained(name, padding_side="left", **source)
        if not self._tokenizer.chat_template:
            raise ValueError("It is not a chat model: it has no chat template.")
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
        self._model: Any = in_32_bits(AutoModelForCausalLM.from_pretrained(name, **source))
        self.calls_tools = _CALL_TAG in str(self._tokenizer.chat_template)
        ends = self._model.generation_config.eos_token_id or self._tokenizer.eos_token_id
        self._ends = set(ends) if isinstance(ends, list) else {ends}
        self._window: int = getattr(self._model.config, "max_position_embeddings", _USUAL_WINDOW)

    def answer(self, requests: list[Json]) -> list[Json]:
        """Answer requests that share their parameters."""
        settings = requests[0]
        new_tokens = settings.get("max_tokens", DEFAULT_MAX_TOKENS)
        replies: dict[int, Json] = {}
        prompts: dict[int, list[int]] = {}
        for index, request in enumerate(requests):
            try:
                prompts[index] = self._encode(request, new_tokens)
            except Exception as error:
                replies[index] = {"rejected": str(error)}
        for group in _groups(prompts, new_tokens):
            answers = self._generate([prompts[index] for index in group], settings, new_tokens)
            replies.update(zip(group, answers, strict=True))
        return [replies[index] for index in range(len(requests))]

    def _encode(self, request: Json, new_tokens: int) -> list[int]:
        messages = list(map(_for_template, request["messages"]))
        if any(not isinstance(message["content"], str) for message in messages):
            raise ValueError("Embedded models do not take images")
        tokens: list[int] = self._tokenizer.apply_chat_template(
            messages, tools=request.get("tools"), add_generation_prompt=True, return_dict=False
        )
        if len(tokens) + new_tokens > self._window:
            raise ValueError(
                f"The prompt has {len(tokens):,} tokens and the answer may take {new_tokens:,}, "
                f"but the model reads {self._window:,} at most"
            )
        return tokens

    def _generate(self, prompts: list[list[int]], settings: Json, new_tokens: int) -> list[Json]:
        started = time.perf_counter()
        batch = self._tokenizer.pad({"input_ids": prompts}, return_tensors="pt")
        options: Json = {"do_sample": bool(settings.get("temperature"))}
        if options["do_sample"]:
            options.update(temperature=settings["temperature"], top_p=settings.get("top_p", 1.0), top_k=0)
        if stops := settings.get("stop", []):
            options.update(stop_strings=stops, tokenizer=self._tokenizer)
        generated = self._model.generate(
            **batch, **options, max_new_tokens=new_tokens, pad_token_id=self._tokenizer.pad_token_id
        )
        # The batch's time is shared out, so that it says what one more case would cost.
        seconds = (time.perf_counter() - started) / len(prompts)
        rows = generated[:, batch["input_ids"].shape[1] :].tolist()
        return [
            self._reply(len(prompt), row, stops) | {"seconds": seconds}
            for prompt, row in zip(prompts, rows, strict=True)
        ]

    def _reply(self, prompt_tokens: int, tokens: list[int], stops: list[str]) -> Json:
        ends = self._ends | {self._tokenizer.pad_token_id}
        length = next((index for index, token in enumerate(tokens) if token in ends), len(tokens))
        whole = text = self._tokenizer.decode(tokens[:length], skip_special_tokens=True)
        for stop in stops:
            text = text.split(stop)[0]
        reason = "length" if length == len(tokens) and text == whole else "stop"
        return {
            "choices": [{"message": {"content": text}, "finish_reason": reason}],
            "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": length},
            "known_cost": 0.0,
        }


# Runs on different models take turns, a batch each. Loading one again takes far less than a batch.
_generators = Shelf(_Generator, most=1)


def _for_template(message: Json) -> Json:
    """A template takes a call's arguments as an object, and a text in every message."""
    calls = [
        {"type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in calls_of(message)
    ]
    return message | {"content": message.get("content") or "", "tool_calls": calls} if calls else message


def with_calls(text: str) -> Json:
    """The message in a model's text. What is no readable call stays text, where it can be seen."""
    calls: list[Json] = []

    def taken(block: re.Match[str]) -> str:
        call = json_in(block[1])
        if not (isinstance(call, dict) and isinstance(call.get("name"), str)):
            return block[0]
        function = {"name": call["name"], "arguments": as_text(call.get("arguments", {}))}
        calls.append({"id": f"call{len(calls)}", "type": "function", "function": function})
        return ""

    said = _CALL.sub(taken, text)
    return {"role": "assistant", "content": said.strip() if calls else said, "tool_calls": calls}


def _groups(prompts: dict[int, list[int]], new_tokens: int) -> Iterator[list[int]]:
    """Prompts of similar length together, as every prompt is padded to its group's longest."""
    group: list[int] = []
    for index in sorted(prompts, key=lambda index: len(prompts[index])):
        if group and (len(prompts[index]) + new_tokens) * (len(group) + 1) > _BATCH_TOKENS:
            yield group
            group = []
        group.append(index)
    if group:
        yield group


class LocalTransport:
    def __init__(self, endpoint: Endpoint) -> None:
        self._name = endpoint.model.removeprefix(LOCAL_PREFIX)
        self._calls_tools = False
        self._batcher: Batcher[Json, Json] | None = None

    async def check(self, parameters: Json) -> None:
        if unknown := parameters.keys() - set(_PARAMETERS):
            raise InputError(f"Embedded models take {quoted(_PARAMETERS)}, not {quoted(sorted(unknown))}.")

    async def prepare(self) -> None:
        version = await version_of(self._name)
        await in_thread(version.download)
        self._calls_tools = await in_thread(lambda: _generators.use(version, lambda model: model.calls_tools))
        self._batcher = Batcher(
            lambda requests: _generators.use(version, lambda model: model.answer(requests)), BATCH_SIZE
        )

    async def send(self, request: Json) -> Json:
        assert self._batcher, "prepare() comes first"
        if "tools" in request and not self._calls_tools:
            raise TransportError("fatal", f"This model cannot call tools. One that can is {TOOL_MODEL}.")
        reply = await self._batcher.submit(request)
        if "rejected" in reply:
            raise TransportError("rejected", reply["rejected"])
        if "tools" in request:
            (choice,) = reply["choices"]
            choice["message"] = with_calls(choice["message"]["content"])
        return reply

"""The floor: nothing but the calls. `bare_loop.py aiohttp|litellm URL CASES AT_ONCE` prints how many pass."""

import asyncio
import json
import sys
from pathlib import Path

library, url, file, at_once = sys.argv[1:]
waiting = iter(json.loads(Path(file).read_text()))


async def with_aiohttp() -> list[int]:
    import aiohttp

    async def lane() -> int:
        passed = 0
        for case in waiting:
            body = {"model": "stand-in", "messages": [{"role": "user", "content": case["input"]}]}
            async with session.post(f"{url}/chat/completions", json=body) as reply:
                passed += (await reply.json())["choices"][0]["message"]["content"] == case["expected"]
        return passed

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        return await asyncio.gather(*(lane() for _ in range(int(at_once))))


async def with_litellm() -> list[int]:
    import litellm

    async def lane() -> int:
        passed = 0
        for case in waiting:
            messages = [{"role": "user", "content": case["input"]}]
            reply = await litellm.acompletion("openai/stand-in", messages, api_base=url, api_key="none")
            passed += reply.choices[0].message.content == case["expected"]
        return passed

    return await asyncio.gather(*(lane() for _ in range(int(at_once))))


print(sum(asyncio.run(with_aiohttp() if library == "aiohttp" else with_litellm())))
